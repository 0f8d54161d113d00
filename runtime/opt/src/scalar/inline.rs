//! Inlining. A call stores every live value and returns through a chain of tests, so small
//! functions, and those with one caller, are worth copying in.

use crate::analysis::call_graph::for_each_symbol;
use crate::analysis::control_flow::ControlFlow;
use bowyer_ir::*;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use std::borrow::Cow;

/// Sizes count instructions and blocks. A callee this small is no larger than its call.
const TINY: usize = 8;
const SMALL: usize = 40;
const SMALL_IN_LOOP: usize = 120;
const LARGEST_CALLED_ONCE: usize = 1000;
/// How much a caller may grow by copies of functions that have other callers.
const GROWTH: usize = 1500;
/// Inlined frames add up, where called ones could share their bytes.
const LARGEST_FRAME: u64 = 1024;

pub struct Inliner {
    for_speed: bool,
    references: SecondaryMap<FunctionId, u32>,
    /// The sizes of the functions that are finished and can be inlined.
    sizes: SecondaryMap<FunctionId, Option<usize>>,
}

impl Inliner {
    pub fn new(program: &Program, live: &[FunctionId], for_speed: bool) -> Self {
        let mut references = SecondaryMap::new();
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
        Self {
            for_speed,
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
            self.sizes[id] = Some(function.insts().count() + function.layout.len());
        }
    }

    /// Returns whether it inlined any.
    pub fn inline_calls(
        &mut self,
        caller: &mut Function,
        functions: &PrimaryMap<FunctionId, Function>,
    ) -> bool {
        let is_offered = |id: FunctionId| self.sizes[id].is_some();
        if !caller.insts().filter_map(Inst::callee).any(is_offered) {
            return false;
        }
        let (flow, blocks) = (ControlFlow::new(caller), caller.blocks.len());
        let is_reducible = flow.cfg.is_reducible(&flow.dominators);
        let (mut growth, mut restrict_bits) = (0, caller.restrict_bits());
        for mut block in std::mem::take(&mut caller.layout) {
            let is_in_loop = flow.loops.depth(block) > 0;
            let small = if is_in_loop { SMALL_IN_LOOP } else { SMALL };
            caller.layout.push(block);
            for inst in std::mem::take(&mut caller.blocks[block].insts) {
                let Some(id) = inst.callee().filter(|&id| {
                    self.sizes[id].is_some()
                        && matches(caller, &inst, &functions[id])
                        && (functions[id].inlining == Inlining::Always
                            || self.is_worthwhile(id, small, &mut growth))
                }) else {
                    caller.blocks[block].insts.push(inst);
                    continue;
                };
                if self.references[id] > 1 {
                    let copied = functions[id].insts().filter_map(Inst::callee);
                    copied.for_each(|inner| self.references[inner] += 1);
                }
                let callee = with_restrictions(&functions[id], &mut restrict_bits);
                if is_reducible && !is_in_loop {
                    caller.restrict_once |= callee.restrict_once;
                }
                block = splice(caller, block, &inst, &callee);
            }
        }
        caller.remove_unreachable_blocks();
        caller.blocks.len() > blocks
    }

    /// Charges `growth` for a copy that makes the program larger.
    fn is_worthwhile(&self, id: FunctionId, small: usize, growth: &mut usize) -> bool {
        let size = self.sizes[id].expect("the callee has been offered");
        if size <= TINY || self.references[id] == 1 && size <= LARGEST_CALLED_ONCE {
            return true;
        }
        let fits = self.for_speed && size <= small && *growth + size <= GROWTH;
        *growth += if fits { size } else { 0 };
        fits
    }
}

/// C lets a call disagree with its function.
fn matches(caller: &Function, call: &Inst, callee: &Function) -> bool {
    let given = call.args[1..].iter().map(|&arg| caller.type_of(arg));
    let expected = call.results.iter().map(|&result| caller.values[result]);
    given.eq(callee.params().iter().map(|&param| callee.values[param]))
        && expected.eq(callee.results.iter().copied())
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
fn splice(caller: &mut Function, block: Block, call: &Inst, callee: &Function) -> Block {
    let rest = caller.add_block();
    caller.blocks[rest] = BlockData {
        params: call.results.to_vec(),
        insts: Vec::new(),
        terminator: std::mem::take(&mut caller.blocks[block].terminator),
        ..caller.blocks[block]
    };
    let first_object = caller.frame.len();
    callee
        .frame
        .values()
        .for_each(|&object| _ = caller.frame.push(object));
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
        data.terminator
            .edges_mut()
            .for_each(|edge| edge.to = new_block(edge.to));
        if let Terminator::Return(args) = data.terminator {
            data.terminator = Terminator::Jump(Edge::new(rest, args));
        }
        caller.blocks[new_block(old)] = data;
        caller.layout.push(new_block(old));
    }
    caller.blocks[block].terminator = Terminator::Jump(Edge::new(
        new_block(callee.entry()),
        call.args[1..].to_vec(),
    ));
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
