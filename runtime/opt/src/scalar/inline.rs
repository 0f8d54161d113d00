//! Inlining. A call ends two blocks and may return through a chain of tests, so a copy of the callee
//! pays if it is small for how often the call runs, or if the call is its only one.

use crate::analysis::call_graph::for_each_symbol;
use crate::analysis::chances::USUAL_TRIPS;
use crate::analysis::control_flow::ControlFlow;
use bowyer_ir::*;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;
use std::borrow::Cow;

/// Sizes count instructions and blocks. A callee this small is no larger than its call.
const TINY: usize = 8;
const SMALL: usize = 40;
/// For a call that runs as often as one in a loop, and as one in two loops.
const LARGEST_WARM: usize = 120;
const LARGEST_HOT: usize = 200;
const LARGEST_CALLED_ONCE: usize = 1000;
/// How much a caller may grow by copies of functions that have other callers.
const GROWTH: usize = 1500;
/// How much the whole program may grow by the copies that are not small, besides doubling.
const PROGRAM_GROWTH: usize = 3000;
/// The instructions that could have issued while a call and its return take their cycles.
const CALL_COST: usize = 16;
/// The size that goes with each way which a constant rules out.
const ARM: usize = 6;
/// Inlined frames add up, where called ones could share their bytes.
const LARGEST_FRAME: u64 = 1024;

pub struct Inliner {
    for_speed: bool,
    references: SecondaryMap<FunctionId, u32>,
    entries: SecondaryMap<FunctionId, f64>,
    /// What is left of the program's growth.
    room: usize,
    /// The sizes of the functions that are finished and can be inlined.
    sizes: SecondaryMap<FunctionId, Option<usize>>,
}

impl Inliner {
    pub fn new(program: &Program, live: &[FunctionId], for_speed: bool) -> Self {
        let mut references = SecondaryMap::<_, u32>::new();
        let mut count = |symbol| {
            if let Symbol::Function(id) = symbol {
                references[id] += 1;
            }
        };
        live.iter()
            .for_each(|&id| for_each_symbol(program, Symbol::Function(id), &mut count));
        program
            .globals
            .keys()
            .for_each(|id| for_each_symbol(program, Symbol::Global(id), &mut count));
        // A function is offered only once its calls of itself have become a loop.
        for &id in live {
            let own = program.functions[id]
                .insts()
                .filter(|it| it.callee() == Some(id));
            references[id] -= own.count() as u32;
        }
        let sizes = live.iter().map(|&id| size(&program.functions[id]));
        Self {
            for_speed,
            entries: entries(program, live),
            room: PROGRAM_GROWTH + sizes.sum::<usize>(),
            references,
            sizes: SecondaryMap::new(),
        }
    }

    /// Makes a finished function available to its callers.
    pub fn offer(&mut self, id: FunctionId, function: &Function) {
        let needs_own_frame = |inst: &Inst| inst.op == Op::Alloca || inst.callee() == Some(id);
        let frame: u64 = function
            .frame
            .values()
            .map(|object| u64::from(object.size))
            .sum();
        let is_allowed = match function.inlining {
            Inlining::Auto => frame <= LARGEST_FRAME,
            Inlining::Never => false,
            Inlining::Always => true,
        };
        if is_allowed && !function.insts().any(needs_own_frame) {
            self.sizes[id] = Some(size(function));
        }
    }

    /// Returns whether it inlined any.
    pub fn inline_calls(
        &mut self,
        id: FunctionId,
        caller: &mut Function,
        functions: &PrimaryMap<FunctionId, Function>,
    ) -> bool {
        let is_offered = |id: FunctionId| self.sizes[id].is_some();
        if !caller.insts().filter_map(Inst::callee).any(is_offered) {
            return false;
        }
        let (flow, blocks) = (ControlFlow::new(caller), caller.blocks.len());
        let is_reducible = flow.cfg.is_reducible(&flow.dominators);
        let chosen = self.choose(id, caller, &flow, functions);
        let mut restrict_bits = caller.restrict_bits();
        for original in std::mem::take(&mut caller.layout) {
            let mut block = original;
            caller.layout.push(block);
            let insts = std::mem::take(&mut caller.blocks[block].insts);
            for (index, inst) in insts.into_iter().enumerate() {
                let Some(id) = inst
                    .callee()
                    .filter(|_| chosen.contains(&(original, index)))
                else {
                    caller.blocks[block].insts.push(inst);
                    continue;
                };
                if self.references[id] > 1 {
                    let copied = functions[id].insts().filter_map(Inst::callee);
                    copied.for_each(|inner| self.references[inner] += 1);
                }
                let callee = with_restrictions(&functions[id], &mut restrict_bits);
                if is_reducible && flow.loops.depth(original) == 0 {
                    caller.restrict_once |= callee.restrict_once;
                }
                block = splice(caller, block, &inst, &callee);
            }
        }
        caller.remove_unreachable_blocks();
        caller.blocks.len() > blocks
    }

    /// The calls to inline, by block and index. Of those that make the program larger, the ones that
    /// save most for their size go first.
    fn choose(
        &mut self,
        id: FunctionId,
        caller: &Function,
        flow: &ControlFlow,
        functions: &PrimaryMap<FunctionId, Function>,
    ) -> FxHashSet<(Block, usize)> {
        let (mut chosen, mut optional) = (FxHashSet::default(), Vec::new());
        for &block in &caller.layout {
            for (index, call) in caller.blocks[block].insts.iter().enumerate() {
                let offered = call.callee().and_then(|it| Some((it, self.sizes[it]?)));
                let Some((callee, size)) =
                    offered.filter(|it| matches(caller, call, &functions[it.0]))
                else {
                    continue;
                };
                if functions[callee].inlining == Inlining::Always
                    || size <= TINY
                    || self.references[callee] == 1 && size <= LARGEST_CALLED_ONCE
                {
                    chosen.insert((block, index));
                } else if self.for_speed && size <= 2 * LARGEST_HOT {
                    let runs = runs(caller, block, flow, self.entries[id]);
                    let folded = folded(&functions[callee], call).min(size / 2);
                    let left = size - folded;
                    if left <= size_limit(runs) {
                        let gain = runs * (CALL_COST + call.args.len() + folded) as f64;
                        optional.push((gain / left as f64, left, (block, index)));
                    }
                }
            }
        }
        optional.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut room = GROWTH;
        for (_, size, position) in optional {
            let shared = if size > SMALL { size } else { 0 };
            if size <= room && shared <= self.room {
                (room, self.room) = (room - size, self.room - shared);
                chosen.insert(position);
            }
        }
        chosen
    }
}

/// In instructions and blocks.
pub fn size(function: &Function) -> usize {
    function.insts().count() + function.layout.len()
}

/// The largest callee that is worth a copy at a call which runs so often.
fn size_limit(runs: f64) -> usize {
    match runs {
        0.0 => TINY,
        ..USUAL_TRIPS => SMALL,
        _ if runs < USUAL_TRIPS * USUAL_TRIPS => LARGEST_WARM,
        _ => LARGEST_HOT,
    }
}

/// How often a block runs, in a function that is entered so often.
fn runs(function: &Function, block: Block, flow: &ControlFlow, entries: f64) -> f64 {
    let (data, depth) = (&function.blocks[block], flow.loops.depth(block));
    match data.terminator {
        Terminator::Trap | Terminator::Unreachable => 0.0,
        _ => (data.frequency)
            .unwrap_or((entries * USUAL_TRIPS.powi(depth as i32)).min(HIGHEST_FREQUENCY)),
    }
}

/// How often each function is entered, going by the loops around its calls. `live` has callees first.
fn entries(program: &Program, live: &[FunctionId]) -> SecondaryMap<FunctionId, f64> {
    let mut entries = SecondaryMap::<FunctionId, f64>::new();
    for &id in live.iter().rev() {
        let function = &program.functions[id];
        let callees = || function.insts().filter_map(Inst::callee);
        let repeats = if callees().any(|it| it == id) {
            USUAL_TRIPS
        } else {
            1.0
        };
        entries[id] = entries[id].max(1.0) * repeats;
        if callees().next().is_some() {
            let flow = ControlFlow::new(function);
            for &block in &function.layout {
                let (own, insts) = (
                    runs(function, block, &flow, entries[id]),
                    &function.blocks[block].insts,
                );
                for callee in insts.iter().filter_map(Inst::callee).filter(|&it| it != id) {
                    entries[callee] += own;
                }
            }
        }
    }
    entries
}

/// About how much of a callee would fold away, given the constants that a call passes.
fn folded(callee: &Function, call: &Inst) -> usize {
    let passed = callee.params().iter().zip(&call.args[1..]);
    let constants = passed.filter(|it| it.1.as_value().is_none());
    let (mut known, mut count) = (EntitySet::new(), 0);
    known.extend(constants.map(|it| *it.0));
    for data in callee.layout.iter().map(|&it| &callee.blocks[it]) {
        for inst in data
            .insts
            .iter()
            .filter(|it| matches!(it.op, Op::Binary(_) | Op::Extend { .. } | Op::Select))
        {
            if (inst.args.iter()).all(|it| it.as_value().is_none_or(|it| known.contains(it))) {
                known.insert(inst.results[0]);
                count += 1;
            }
        }
        let tested = data
            .terminator
            .operands()
            .first()
            .and_then(|it| it.as_value());
        if tested.is_some_and(|it| known.contains(it)) {
            count += ARM * data.terminator.edges().count().saturating_sub(1);
        }
    }
    count
}

/// C lets a call disagree with its function. A support routine takes the bits of a float as an integer.
fn matches(caller: &Function, call: &Inst, callee: &Function) -> bool {
    let as_bits = |ty| if ty == Type::F32 { Type::I32 } else { ty };
    let given = call.args[1..]
        .iter()
        .map(|&arg| as_bits(caller.type_of(arg)));
    let expected = call.results.iter().map(|&it| as_bits(caller.values[it]));
    given.eq(callee.params().iter().map(|&it| as_bits(callee.values[it])))
        && expected.eq(callee.results.iter().copied().map(as_bits))
}

/// The callee with the promises of its `restrict` parameters on its accesses. Its pointers take the
/// bits that follow those `taken` in the caller, since each copy is a scope of its own.
fn with_restrictions<'f>(callee: &'f Function, taken: &mut u32) -> Cow<'f, Function> {
    let first = callee.restrict_bits();
    if first == 0 && callee.restrict.is_empty() {
        return Cow::Borrowed(callee);
    }
    let scope = |&param| RestrictScope {
        start: callee.entry(),
        pointers: vec![param],
    };
    let scopes: Vec<_> = callee.restrict.iter().map(scope).collect();
    let end = (first + scopes.len() as u32).min(RestrictSet::BITS);
    let params = (first..end).fold(0, |set: RestrictSet, bit| set | 1 << bit);
    let mut copy = callee.clone();
    for inst in copy.blocks.values_mut().flat_map(|data| &mut data.insts) {
        inst.restrictions.avoids |= params;
    }
    copy.declare_restrict(&scopes, first);
    copy.shift_restrict(*taken);
    *taken = taken.saturating_add(end);
    Cow::Owned(copy)
}

/// Ends `block` with a copy of the callee, and returns the block that continues after it.
pub fn splice(caller: &mut Function, block: Block, call: &Inst, callee: &Function) -> Block {
    let (mut args, mut params, mut insts) =
        (call.args[1..].to_vec(), call.results.to_vec(), Vec::new());
    let bitcast = |from, to| Inst::new(Op::Bitcast, &[from], Some(to), call.location);
    for (arg, ty) in args
        .iter_mut()
        .zip(callee.params().iter().map(|&it| callee.values[it]))
    {
        if caller.type_of(*arg) != ty {
            let passed = caller.values.push(ty);
            caller.blocks[block]
                .insts
                .push(bitcast(std::mem::replace(arg, passed.into()), passed));
        }
    }
    for (result, &ty) in params.iter_mut().zip(&callee.results) {
        if caller.values[*result] != ty {
            let returned = caller.values.push(ty);
            insts.push(bitcast(
                returned.into(),
                std::mem::replace(result, returned),
            ));
        }
    }
    let rest = caller.add_block();
    caller.blocks[rest] = BlockData {
        params,
        insts,
        terminator: std::mem::take(&mut caller.blocks[block].terminator),
        ..caller.blocks[block]
    };
    let first_object = caller.frame.len();
    callee
        .frame
        .values()
        .for_each(|&object| _ = caller.frame.push(object));
    // The copy's objects are dead round the caller's loops. Round its own, those without a scope are live.
    let own_objects = callee.frame.keys().fold(0, |all, it| all | frame_bit(it));
    let shifted = |objects: FrameSet| objects.unbounded_shl(first_object as u32);
    caller.scoped |= shifted(own_objects);
    let blocks: SecondaryMap<_, _> = callee
        .layout
        .iter()
        .map(|&old| (old, Some(caller.add_block())))
        .collect();
    let new_block = |old: Block| blocks[old].expect("edges lead to blocks of the layout");
    let mut values = SecondaryMap::<Value, Option<Value>>::new();
    let mut new_value =
        |old: Value| *values[old].get_or_insert_with(|| caller.values.push(callee.values[old]));
    let mut relocator = Relocator::new(&mut caller.inlined, call.location, callee);
    for &old in &callee.layout {
        let mut data = callee.blocks[old].clone();
        data.map_operands(|operand| match operand {
            Operand::Value(value) => new_value(value).into(),
            Operand::Address(Symbol::Frame(id), offset) => Operand::Address(
                Symbol::Frame(FrameId::new(first_object + id.index())),
                offset,
            ),
            other => other,
        });
        let locations = data.insts.iter_mut().map(|inst| &mut inst.location);
        for location in locations.chain([&mut data.location]) {
            *location = relocator.relocate(*location);
        }
        let results = data.insts.iter_mut().flat_map(|inst| &mut inst.results);
        data.params
            .iter_mut()
            .chain(results)
            .for_each(|value| *value = new_value(*value));
        for edge in data.terminator.edges_mut() {
            edge.to = new_block(edge.to);
            let live = |it: FrameSet| !shifted(own_objects & callee.scoped & !it);
            edge.hints.live_objects = edge.hints.live_objects.map(live);
            edge.hints.is_parallel &= own_objects & !callee.scoped == 0;
        }
        if let Terminator::Return(args) = data.terminator {
            data.terminator = Terminator::Jump(Edge::new(rest, args));
        }
        caller.blocks[new_block(old)] = data;
        caller.layout.push(new_block(old));
    }
    caller.blocks[block].terminator = Terminator::Jump(Edge::new(new_block(callee.entry()), args));
    caller.layout.push(rest);
    rest
}

/// Turns the locations of a callee into those of its copy in the caller.
struct Relocator<'a> {
    caller: &'a mut InlinedCalls,
    callee: &'a InlinedCalls,
    /// Where the call stood, as a location inside the copy.
    site: Location,
    /// The copies of the calls that were inlined into the callee, for those that still have code.
    copies: SecondaryMap<InlinedCallId, Option<InlinedCallId>>,
}

impl<'a> Relocator<'a> {
    fn new(caller: &'a mut InlinedCalls, site: Location, callee: &'a Function) -> Self {
        let call = InlinedCall {
            callee: callee.name.as_str().into(),
            definition: callee.location,
            site,
        };
        let inlined = caller.add(call).into();
        Relocator {
            caller,
            callee: &callee.inlined,
            site: Location { inlined, ..site },
            copies: SecondaryMap::new(),
        }
    }

    fn relocate(&mut self, location: Location) -> Location {
        let inlined = match location.inlined.expand() {
            Some(id) => self.copy(id).into(),
            None => self.site.inlined,
        };
        // The library has no lines, so a fault in it is shown at the call.
        let line = if location.line == 0 {
            self.site
        } else {
            location
        };
        Location { inlined, ..line }
    }

    fn copy(&mut self, id: InlinedCallId) -> InlinedCallId {
        if let Some(copy) = self.copies[id] {
            return copy;
        }
        let mut call = self.callee.0[id].clone();
        call.site = self.relocate(call.site);
        *self.copies[id].insert(self.caller.add(call))
    }
}
