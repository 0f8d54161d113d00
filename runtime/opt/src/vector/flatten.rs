//! Decides which loops to write out before vectorising, by trying it on a copy of the function.
//!
//! Writing out an inner loop lets the loop around it be pipelined or vectorised. Writing out those
//! that index a local array turns the array into registers. Writing out an outer loop may give the
//! loops within it constant counts.

use super::machine::Machine;
use super::survey::Survey;
use crate::analysis::effects::Effect;
use crate::analysis::induction::Induction;
use crate::analysis::{Change, Context};
use crate::nest::{close, hoist, preheaders, unroll};
use crate::scalar::{dead_stores, forward, if_convert, promote, simplify};
use bowyer_ir::{Block, Function, LoopId, LoopRole, Object, Unrolling};
use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashMap;

/// In instructions, before any are simplified away.
const LARGEST_FLAT_BODY: usize = 700;
const LARGEST_WRITTEN_OUT: usize = 1000;
const MOST_OUTER_TRIPS: u32 = 16;
/// In bytes.
const LARGEST_LOCAL_ARRAY: u32 = 128;
/// How many instructions a function may gain in all, or times its size if that is more.
const GROWTH: usize = 4000;
const DEEPEST: usize = 4;
const WORTHWHILE: f32 = 0.9;

type Pass = fn(&mut Function, &mut Context) -> Change;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    if context.costs_for_speed().is_none() || context.flow(function).loops.is_empty() {
        return Change::None;
    }
    let mut is_changed = write_out(function, context);
    let mut whole = Vec::new();
    for find in [indexing_local_arrays, bounding_inner_loops] {
        whole.push(find(function, context));
    }
    // The function as it would be without the next trial.
    let mut rival = None;
    for headers in whole.into_iter().filter(|it| !it.is_empty()) {
        let (mut trial, mut own) = (function.clone(), context.fork());
        mark(&mut trial, &mut own, &headers);
        write_out(&mut trial, &mut own);
        flatten_nests(&mut trial, &mut own);
        let (cycles, _) = rival.get_or_insert_with(|| {
            let (mut copy, mut own) = (function.clone(), context.fork());
            let is_flatter = flatten_nests(&mut copy, &mut own);
            (total(&copy, &own), is_flatter.then_some(copy))
        });
        if total(&trial, &own) < WORTHWHILE * *cycles {
            (*function, is_changed, rival) = (trial, true, None);
            context.invalidate(Change::ControlFlow);
        }
    }
    match rival {
        Some((_, Some(flatter))) => (*function, is_changed) = (flatter, true),
        Some((_, None)) => {}
        None => is_changed |= flatten_nests(function, context),
    }
    Change::ControlFlow.when(is_changed)
}

fn total(function: &Function, context: &Context) -> f32 {
    let (closed, context) = close::closed(function, context);
    Machine::new(&context).map_or(0.0, |machine| {
        Survey::new(&closed, &context, machine).total()
    })
}

/// Unrolls the loops that are marked for it, and cleans up. Returns whether there were any.
fn write_out(function: &mut Function, context: &mut Context) -> bool {
    (0..2 * DEEPEST)
        .take_while(|_| write_out_innermost(function, context))
        .count()
        > 0
}

fn write_out_innermost(function: &mut Function, context: &mut Context) -> bool {
    let mut apply = |pass: Pass, needs_preheaders: bool| {
        if needs_preheaders {
            let change = preheaders::insert(function, context);
            context.invalidate(change);
        }
        let change = pass(function, context);
        context.invalidate(change);
        change != Change::None
    };
    apply(unroll::run_requested, true) && {
        let passes: [(Pass, bool); 8] = [
            (simplify::run, false),
            (promote::run, false),
            (forward::run, false),
            (simplify::run, false),
            (dead_stores::run, false),
            (hoist::run, true),
            (if_convert::run, true),
            (simplify::run, false),
        ];
        passes
            .into_iter()
            .for_each(|(pass, needs_preheaders)| _ = apply(pass, needs_preheaders));
        apply(|_, _| Change::None, true);
        true
    }
}

fn mark(function: &mut Function, context: &mut Context, headers: &[Block]) {
    for induction in context
        .inductions(function)
        .iter()
        .filter(|it| headers.contains(&it.header))
    {
        let edges = function.blocks[induction.latches[0]].terminator.edges_mut();
        edges
            .filter(|it| it.to == induction.header)
            .for_each(|it| it.hints.unrolling = Unrolling::Full);
    }
}

/// The instructions of one iteration once the loops within it are written out, if they all can be.
fn flat_size(function: &Function, induction: &Induction, context: &Context) -> Option<usize> {
    let (flow, inductions) = (context.flow(function), context.inductions(function));
    let size = |&block: &Block| {
        let mut inner = flow
            .loops
            .around(block)
            .take_while(|&it| it != induction.id);
        inner.try_fold(function.blocks[block].insts.len(), |size, id| Some(size.saturating_mul(own_trips(function, &inductions[id.index()], context)? as usize)))
    };
    induction
        .blocks()
        .iter()
        .try_fold(0usize, |sum, block| Some(sum.saturating_add(size(block)?)))
}

fn own_trips(function: &Function, induction: &Induction, context: &Context) -> Option<u32> {
    let hints = induction.hints(function);
    let is_free = hints.unrolling == Unrolling::Auto
        && hints.role == LoopRole::Whole
        && !context.has_calls(function, induction.id);
    unroll::constant_trips(function, induction, context).filter(|_| is_free)
}

/// Writes out the loops within each loop that gains by it, or by whose parent's doing so it gains less.
fn flatten_nests(function: &mut Function, context: &mut Context) -> bool {
    let (flow, inductions) = (context.flow(function), context.inductions(function));
    let mut room = GROWTH.max(function.insts().count());
    let mut fits = |it: &&Induction| {
        let size =
            flat_size(function, it, context).filter(|&size| size <= LARGEST_FLAT_BODY.min(room));
        let is_wanted = !it.is_innermost()
            && it.hints(function).role == LoopRole::Whole
            && !context.has_calls(function, it.id);
        size.filter(|_| is_wanted)
            .inspect(|size| room -= size)
            .is_some()
    };
    let candidates = Vec::from_iter(inductions.iter().filter(|it| fits(it)));
    let Some(machine) = (!candidates.is_empty())
        .then(|| Machine::new(context))
        .flatten()
    else {
        return false;
    };
    let within = |parents: &[&Induction]| {
        let inner = inductions.iter().filter(|it| {
            parents
                .iter()
                .any(|parent| parent.id != it.id && parent.contains(it.header))
        });
        Vec::from_iter(inner.map(|it| it.header))
    };
    let headers = Vec::from_iter(candidates.iter().map(|it| it.header));
    let nested = cycles_of(function, context, machine, |it| {
        headers.contains(&it.header)
    });
    let (mut trial, mut own, mut flat) = (function.clone(), context.fork(), FxHashMap::default());
    mark(&mut trial, &mut own, &within(&candidates));
    while write_out_innermost(&mut trial, &mut own) {
        let is_new = |it: &Induction| {
            headers.contains(&it.header) && it.is_innermost() && !flat.contains_key(&it.header)
        };
        flat.extend(cycles_of(&trial, &own, machine, is_new));
    }
    let (mut savings, mut chosen) = (FxHashMap::<LoopId, f32>::default(), Vec::new());
    for &induction in &candidates {
        let below =
            savings.get(&induction.id).copied().unwrap_or(0.0) * induction.expected_trips(function);
        let (own, flat) = (nested[&induction.header], flat.get(&induction.header));
        tracing::trace!(
            line = function.blocks[induction.latches[0]].location.line,
            own,
            below,
            ?flat,
            "flattened"
        );
        let flat = flat.filter(|&&it| it < WORTHWHILE * (own - below));
        chosen.extend(flat.map(|_| induction));
        if let Some(parent) = flow.loops[induction.id].parent {
            *savings.entry(parent).or_default() += flat.map_or(below, |it| own - it);
        }
    }
    if !chosen.is_empty() && within(&chosen) == within(&candidates) {
        *function = trial;
        context.invalidate(Change::ControlFlow);
        return true;
    }
    mark(function, context, &within(&chosen));
    write_out(function, context)
}

/// By header.
fn cycles_of<'a>(
    function: &Function,
    context: &Context<'a>,
    machine: Machine<'a>,
    is_wanted: impl Fn(&Induction) -> bool,
) -> FxHashMap<Block, f32> {
    let (closed, context) = close::closed(function, context);
    let mut survey = Survey::new(&closed, &context, machine);
    let inductions = survey.inductions.clone();
    inductions
        .iter()
        .filter(|it| is_wanted(it))
        .map(|it| (it.header, survey.cycles(it.id)))
        .collect()
}

/// The loops that stand between a small local array and fixed addresses.
fn indexing_local_arrays(function: &Function, context: &Context) -> Vec<Block> {
    let mut headers = Vec::new();
    for (frame, _) in function
        .frame
        .iter()
        .filter(|it| (1..=LARGEST_LOCAL_ARRAY).contains(&it.1.size))
    {
        let (dependences, inductions) =
            (context.dependences(function), context.inductions(function));
        let object = dependences
            .points_to
            .of(bowyer_ir::Operand::Address(
                bowyer_ir::Symbol::Frame(frame),
                0,
            ))
            .objects[0];
        let may_touch =
            |it: &bowyer_ir::MemoryOp| dependences.footprint(it).pointees.objects.contains(&object);
        let addresses = function
            .insts()
            .filter_map(bowyer_ir::Inst::memory_op)
            .filter(may_touch)
            .flat_map(|it| it.address);
        let is_private =
            matches!(object, Object::Frame(..)) && dependences.points_to.is_private(object);
        let loops = is_private
            .then(|| deciding_loops(function, addresses.collect(), context))
            .flatten();
        let size = |id: LoopId| {
            let induction = &inductions[id.index()];
            let inner = context.flow(function);
            let trips = |block: Block| {
                inner
                    .loops
                    .around(block)
                    .filter(|it| loops.as_ref().is_some_and(|all| all.contains(*it)))
                    .map(|it| {
                        own_trips(function, &inductions[it.index()], context).map(|it| it as usize)
                    })
                    .product::<Option<usize>>()
            };
            induction
                .blocks()
                .iter()
                .map(|&it| trips(it)?.checked_mul(function.blocks[it].insts.len()))
                .sum::<Option<usize>>()
        };
        let total = loops
            .as_ref()
            .and_then(|all| all.iter().map(size).sum::<Option<usize>>());
        if total.is_some_and(|it| it <= LARGEST_WRITTEN_OUT) {
            headers.extend(
                loops
                    .iter()
                    .flat_map(EntitySet::iter)
                    .map(|it| inductions[it.index()].header),
            );
        }
    }
    headers
}

/// The loops whose counters decide these values. `None` if anything else has a part in them.
fn deciding_loops(
    function: &Function,
    mut pending: Vec<bowyer_ir::Operand>,
    context: &Context,
) -> Option<EntitySet<LoopId>> {
    let (flow, definitions, incoming) = (
        context.flow(function),
        context.definitions(function),
        function.incoming_edges(),
    );
    let (mut loops, mut seen) = (EntitySet::new(), EntitySet::new());
    while let Some(operand) = pending.pop() {
        let Some(value) = operand.as_value().filter(|&it| seen.insert(it)) else {
            continue;
        };
        let data = &function.blocks[definitions.blocks[value]?];
        match data.params.iter().position(|&it| it == value) {
            Some(position) => {
                let block = definitions.blocks[value]?;
                let id = flow
                    .loops
                    .innermost(block)
                    .filter(|&it| flow.loops[it].header == block)?;
                own_trips(function, &context.inductions(function)[id.index()], context)
                    .filter(|&it| it <= LARGEST_LOCAL_ARRAY)?;
                loops.insert(id);
                pending.extend(incoming[block].iter().map(|it| it.args[position]));
            }
            None => {
                let inst = data.insts.iter().find(|it| it.results.contains(&value))?;
                pending.extend((context.effect(inst) == Effect::Pure).then_some(&inst.args)?);
            }
        }
    }
    Some(loops)
}

/// The short outer loops whose counters decide the counts of loops within them.
fn bounding_inner_loops(function: &Function, context: &Context) -> Vec<Block> {
    let inductions = context.inductions(function);
    let bounds = |inner: &Induction| {
        let test = inner.test.as_ref().filter(|_| inner.trips().is_none())?;
        let distance = test.limit.clone().plus(&test.start, -1);
        let loops =
            Vec::from_iter(deciding_loops(function, distance.factors().collect(), context)?.iter());
        let outer = &inductions[loops.first().filter(|_| loops.len() == 1)?.index()];
        let trips = own_trips(function, outer, context)
            .filter(|&it| it <= MOST_OUTER_TRIPS && outer.contains(inner.header))?;
        (trips as usize * outer.insts(function).count() <= LARGEST_WRITTEN_OUT)
            .then_some(outer.header)
    };
    inductions.iter().filter_map(bounds).collect()
}
