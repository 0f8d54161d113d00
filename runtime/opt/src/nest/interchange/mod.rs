//! Interchange of the two innermost loops of a perfect nest.
//!
//! `nest` finds the loops, `directions` says whether their dependences allow it, and `estimate` whether
//! it gains. All the nest's instructions go into the new inner loop, each loop keeps its own variables
//! and its own test, and `hoist` then moves out what has become invariant.

mod directions;
mod estimate;
mod nest;

use super::expand::before_loop;
use super::remarks::remark_on_both;
use crate::analysis::counted::Counted;
use crate::analysis::{Change, Context};
use bowyer_ir::writer::block_like;
use bowyer_ir::{Binary, Block, Edge, Function, Inst, Op, Operand, Terminator, Type, Value};
use directions::Accesses;
use nest::Nest;
use rustc_hash::FxHashMap;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(function);
    let is_nested = flow.loops.iter().any(|it| it.1.depth > 1);
    let Some(costs) = context.costs_for_speed().filter(|_| is_nested) else {
        return Change::None;
    };
    let (inductions, uses) = (context.inductions(function), function.use_counts());
    let by_id = FxHashMap::from_iter(inductions.iter().map(|it| (it.id, it)));
    let nests = inductions.iter().filter_map(|inner| {
        let outer = by_id[&flow.loops[inner.id].parent?];
        let nest = Nest::new(
            function,
            outer,
            Counted::new(function, inner, context)?,
            &uses,
            context,
        )?;
        let accesses = Accesses::new(function, &nest, context)?;
        let is_chosen =
            accesses.allow_interchange() && estimate::gains(function, &nest, &accesses, costs);
        is_chosen.then_some(nest)
    });
    let nests: Vec<_> = nests.collect();
    if nests.is_empty() {
        return Change::None;
    }
    nests.iter().for_each(|nest| interchange(function, nest));
    function.remove_unreachable_blocks();
    Change::ControlFlow
}

/// The parameters of a new loop, with what it is entered with and what goes round again.
#[derive(Default)]
struct Carried {
    params: Vec<Value>,
    initial: Vec<Operand>,
    next: Vec<Operand>,
}

impl Carried {
    fn add(&mut self, param: Value, initial: Operand, next: Operand) {
        self.params.push(param);
        self.initial.push(initial);
        self.next.push(next);
    }
}

fn interchange(function: &mut Function, nest: &Nest) {
    let (header, body, latch) = (nest.outer.header, nest.inner.header(), nest.latch());
    remark_on_both(function, [body, latch], "interchanged");
    let (outer, inner) = exchange_variables(function, nest);
    let insts = (nest.blocks.iter()).flat_map(|&it| std::mem::take(&mut function.blocks[it].insts));
    function.blocks[body].insts = insts.collect();
    let frequency = outer_frequency(function, nest);
    let (after, totals) = add_exit(function, nest);
    // What holds throughout the outer loop holds of both new ones.
    let hints = nest.back.hints;
    let repeat = |to, args| Edge {
        hints,
        ..Edge::new(to, args)
    };
    let repeat_inner = redirected(
        function,
        latch,
        header,
        [repeat(body, inner.next), Edge::to(latch)],
    );
    let repeat_outer = redirected(
        function,
        body,
        body,
        [repeat(header, outer.next), Edge::new(after, totals)],
    );
    let locations = [latch, body].map(|it| function.blocks[it].location);
    for (block, params, terminator, location) in [
        (
            header,
            outer.params,
            Terminator::Jump(Edge::new(body, inner.initial)),
            locations[1],
        ),
        (body, inner.params, repeat_inner, locations[0]),
        (latch, Vec::new(), repeat_outer, locations[1]),
    ] {
        let data = &mut function.blocks[block];
        (data.params, data.terminator, data.location) = (params, terminator, location);
    }
    function.blocks[header].frequency = frequency;
    function.blocks[latch].frequency = frequency;
    function.blocks[nest.outer.preheader].terminator =
        entry(nest, Edge::new(header, outer.initial), after);
}

/// What the new outer loop and the new inner one carry.
fn exchange_variables(function: &mut Function, nest: &Nest) -> (Carried, Carried) {
    let (mut outer, mut inner) = (Carried::default(), Carried::default());
    let [outer_params, inner_params] =
        [nest.outer.header, nest.inner.header()].map(|it| function.blocks[it].params.clone());
    for (position, &param) in outer_params.iter().enumerate() {
        let initial = nest.entry.args[position];
        match nest.totals.iter().find(|it| it.outer == position) {
            Some(total) => {
                outer.add(param, initial, total.next.into());
                inner.add(inner_params[total.inner], param.into(), total.next.into());
            }
            None => inner.add(param, initial, nest.back.args[position]),
        }
    }
    for (position, &param) in inner_params.iter().enumerate() {
        let initial = nest.inner.entry.args[position];
        match nest.inner.variable(param) {
            None => {}
            Some(_) if nest.outer.is_invariant(initial) => {
                outer.add(param, initial, nest.inner.back.args[position])
            }
            // It starts anew in each run, so only its distance from the start is carried.
            Some(variable) => {
                let step = before_loop(function, nest.outer, |code| code.expand(&variable.step));
                let distance = function.values.push(Type::I32);
                let data = &mut function.blocks[nest.inner.header()];
                let sum = Inst::new(
                    Op::Binary(Binary::Add),
                    &[initial, distance.into()],
                    Some(param),
                    data.location,
                );
                data.insts.insert(0, sum);
                let next =
                    function.append_binary(nest.inner.header(), Binary::Add, distance.into(), step);
                outer.add(distance, Operand::ZERO, next);
            }
        }
    }
    (outer, inner)
}

/// How often the new outer loop's blocks run: once for each iteration of a run of the old inner loop.
fn outer_frequency(function: &Function, nest: &Nest) -> Option<f64> {
    let frequency = |block| function.blocks[block].frequency;
    let runs = frequency(nest.inner.induction.preheader)?.max(f64::MIN_POSITIVE);
    let all = frequency(nest.inner.header())?;
    Some((frequency(nest.outer.preheader)? * all / runs).min(all))
}

/// A block where the ways through and past the nest meet, and the totals that the first passes it.
fn add_exit(function: &mut Function, nest: &Nest) -> (Block, Vec<Operand>) {
    let after = block_like(function, nest.outer.preheader);
    function.layout.push(after);
    let joined = nest
        .totals
        .iter()
        .filter_map(|it| Some((it.joined?, Operand::from(it.next))));
    let (params, totals) = joined.unzip();
    function.blocks[after].params = params;
    function.blocks[after].terminator = Terminator::Jump(nest.exit.clone());
    (after, totals)
}

/// The old inner loop's guard now guards the whole nest.
fn entry(nest: &Nest, enter: Edge, after: Block) -> Terminator {
    let Some(guard) = &nest.guard else {
        return Terminator::Jump(enter);
    };
    let initial = nest.totals.iter().map(|it| nest.entry.args[it.outer]);
    let skip = Edge::new(after, initial.collect());
    let (then, otherwise) = if guard.enters_if {
        (enter, skip)
    } else {
        (skip, enter)
    };
    Terminator::Branch {
        condition: guard.condition,
        then,
        otherwise,
    }
}

/// A latch's branch, with new edges for going round again and for leaving.
fn redirected(
    function: &Function,
    latch: Block,
    header: Block,
    [back, exit]: [Edge; 2],
) -> Terminator {
    let mut branch = function.blocks[latch].terminator.clone();
    for edge in branch.edges_mut() {
        edge.clone_from(if edge.to == header { &back } else { &exit });
    }
    branch
}
