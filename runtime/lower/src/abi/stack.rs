//! The stack, which holds the frames of recursive functions and what `alloca` gives out.
//!
//! The stack grows down. At the bottom of a frame lie the values that must outlast a call which can
//! enter the function again, and above them the function's objects. `alloca` moves the area of saved
//! values down, and gives out the bytes above it.

use super::call_graph::CallGraph;
use super::call_sites::prepend_param;
use super::frames::pack_frame;
use super::liveness::live_into;
use super::self_calls::{invariant_params, moves_stack};
use crate::call_tables::table_footprint;
use bowyer_ir::layout::Layout;
use bowyer_ir::ranges::FRAME_ALIGNMENT;
use bowyer_ir::writer::{Writer, number, size_of};
use bowyer_ir::{
    Binary, Block, Cfg, Dominators, Footprint, FrameId, Function, FunctionId, Inst, Op, Operand,
    Program, Symbol, Terminator, Type, Value,
};
use bowyer_machine::asm::FaultAddress;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// The base of the footprints of saved values, which no address of the program has.
const SLOTS: u32 = u32::MAX - 1;
const LARGEST_MARGIN: u32 = 128;

/// Passes a stack pointer to every function that needs one, before its parameters, and has it returned
/// before the results. Gives those functions. The entry point is not one of them: it sets the stack up.
pub fn apply_stack(
    program: &mut Program,
    calls: &CallGraph,
    self_calling: &EntitySet<FunctionId>,
    layout: &mut Layout,
    optimise: bool,
) -> EntitySet<FunctionId> {
    let mut users = stack_users(program, calls);
    if users.contains(program.entry) {
        let mut stack = layout.allocate_stack(FRAME_ALIGNMENT);
        let spare = (stack.len() as u32 / 16).min(LARGEST_MARGIN) & !(FRAME_ALIGNMENT - 1);
        let margin = if optimise { spare } else { 0 };
        stack.start += margin;
        for &id in calls.order.iter().filter(|&&id| users.contains(id)) {
            let context = Context {
                id,
                is_entry: id == program.entry,
                is_self_calling: self_calling.contains(id),
                optimise,
                margin,
                calls,
                users: &users,
                stack: stack.clone(),
            };
            Rewriter::new(&mut program.functions[id], &context).run(&mut program.functions[id]);
        }
        users.remove(program.entry);
    }
    users
}

/// The functions that use the stack, those that call them, and those that share a table with them.
fn stack_users(program: &Program, calls: &CallGraph) -> EntitySet<FunctionId> {
    let mut users = EntitySet::new();
    loop {
        for component in calls.components().rev() {
            let uses_stack = |&id: &FunctionId| {
                calls.is_recursive(id)
                    || is_dynamic(&program.functions[id])
                    || calls.callees[id].iter().any(|&to| users.contains(to))
            };
            if component.iter().any(uses_stack) {
                users.extend(component.iter().copied());
            }
        }
        let mut has_grown = false;
        for table in calls.tables.tables.values() {
            if table.callees.iter().any(|&id| users.contains(id)) {
                (table.callees.iter()).for_each(|&id| has_grown |= users.insert(id));
            }
        }
        if !has_grown {
            return users;
        }
    }
}

fn is_dynamic(function: &Function) -> bool {
    function.insts().any(moves_stack)
}

struct Context<'a> {
    id: FunctionId,
    is_entry: bool,
    /// Whether its calls of itself will become branches.
    is_self_calling: bool,
    optimise: bool,
    calls: &'a CallGraph,
    users: &'a EntitySet<FunctionId>,
    stack: Range<u32>,
    /// The unused bytes below the stack, which a frame that overflows may write before it faults.
    margin: u32,
}

/// Rewrites one function. It assigns values more than once, and restores SSA form at the end.
struct Rewriter<'a> {
    context: &'a Context<'a>,
    cfg: Cfg,
    dominators: Dominators,
    /// The stack pointer as the function received it.
    base: Value,
    /// The stack pointer as `alloca` has moved it, in a function that has one.
    top: Option<Value>,
    /// By the block where a call resumes, the values to save across that call.
    saved: SecondaryMap<Block, Vec<Value>>,
    slots: FxHashMap<Value, u32>,
    saved_bytes: u32,
    objects: PrimaryMap<FrameId, u32>,
    frame_bytes: u32,
    /// The blocks that have stored each value, and those that have tested for overflow.
    stored_in: FxHashMap<Value, Vec<Block>>,
    tested_in: Vec<Block>,
}

impl<'a> Rewriter<'a> {
    fn new(function: &mut Function, context: &'a Context) -> Self {
        let cfg = Cfg::new(function);
        let mut resumes = EntitySet::new();
        resumes.extend(context.resumes(function));
        let mut saved = live_into(function, &cfg, &resumes);
        if context.is_self_calling {
            let kept = invariant_params(context.id, function);
            (saved.values_mut()).for_each(|values| values.retain(|it| !kept.contains(it)));
        }
        let base = function.values.push(Type::I32);
        let top = is_dynamic(function).then(|| function.values.push(Type::I32));
        if top.is_some() {
            resumes.iter().for_each(|block| saved[block].push(base));
        }

        let mut all: Vec<_> = saved.values().flatten().copied().collect();
        all.sort_by_key(|&value| (std::cmp::Reverse(size_of(function.values[value])), value));
        all.dedup();
        let mut end = 0;
        let slot = |value| {
            let start = end;
            end += size_of(function.values[value]);
            (value, start)
        };
        let slots = all.into_iter().map(slot).collect();
        let saved_bytes = end.next_multiple_of(FRAME_ALIGNMENT);
        let mut end = u64::from(saved_bytes);
        let objects = pack_frame(function, &mut end, FRAME_ALIGNMENT);
        Rewriter {
            context,
            dominators: Dominators::new(&cfg),
            cfg,
            base,
            top,
            saved,
            slots,
            saved_bytes,
            objects,
            frame_bytes: end.next_multiple_of(FRAME_ALIGNMENT.into()).min(1 << 30) as u32,
            stored_in: FxHashMap::default(),
            tested_in: Vec::new(),
        }
    }

    fn run(mut self, function: &mut Function) {
        for block in self.cfg.order.clone() {
            let (mut writer, insts) = Writer::replacing(function, block);
            match self.cfg.predecessors[block][..] {
                [] => self.enter(&mut writer, block),
                [from] => self.resume(&mut writer, from, block),
                _ => {}
            }
            for inst in insts {
                self.instruction(&mut writer, block, inst);
            }
            let mut terminator = std::mem::take(&mut writer.function.blocks[block].terminator);
            terminator.map_operands(|operand| self.operand(&mut writer, operand));
            if let Terminator::Return(results) = &mut terminator {
                results.insert(0, self.base.into());
            }
            writer.finish(block);
            function.blocks[block].terminator = terminator;
        }
        let mut pointers = EntitySet::new();
        pointers.extend(self.top.into_iter().chain([self.base]));
        function.restore_ssa(&pointers);
    }

    fn enter(&mut self, writer: &mut Writer, entry: Block) {
        let received = if self.context.is_entry {
            number(self.context.stack.end)
        } else {
            writer.function.results.insert(0, Type::I32);
            prepend_param(writer.function).into()
        };
        writer.push(Op::Copy, &[received], Some(self.base));
        // A frame of saved values alone is not touched before a call, which tests for itself.
        if self.frame_bytes > self.saved_bytes || self.top.is_some() {
            self.test_frame(writer, entry);
        }
        if self.top.is_some() {
            let bottom = self.frame_bottom(writer);
            writer.push(Op::Copy, &[bottom], self.top);
        }
    }

    /// After a call that can have entered the function again, reloads the stack pointer and the saved values.
    fn resume(&self, writer: &mut Writer, from: Block, block: Block) {
        let call = writer.function.blocks[from].insts.last();
        let Some(call) = call.filter(|call| self.context.reenters(call)) else {
            return;
        };
        let returned = Operand::Value(call.results[0]);
        let (pointer, value) = match self.top {
            Some(top) => (top, returned),
            None => (self.base, writer.offset(returned, self.frame_bytes as i32)),
        };
        writer.push(Op::Copy, &[value], Some(pointer));
        for value in &self.saved[block] {
            writer.load_into(*value, returned, self.slots[value]);
            self.note_slot(writer, *value);
        }
    }

    /// Tells the scheduler that the access just written touches only the value's slot, where no pointer
    /// of the program leads.
    fn note_slot(&self, writer: &mut Writer, value: Value) {
        let size = size_of(writer.function.values[value]) as u8;
        let is_fixed = self.context.optimise && self.top.is_none();
        if let Some(access) = writer.insts.last_mut().filter(|_| is_fixed) {
            access.footprint = Some(Arc::new(Footprint {
                base: SLOTS,
                offset: self.slots[&value] as i32,
                size,
                is_store: access.results.is_empty(),
                ..Footprint::clone(&table_footprint())
            }));
        }
    }

    fn instruction(&mut self, writer: &mut Writer, block: Block, mut inst: Inst) {
        writer.location = inst.location;
        for arg in &mut inst.args {
            *arg = self.operand(writer, *arg);
        }
        match (&inst.op, self.top.map(Operand::Value)) {
            (Op::Alloca, Some(top)) => {
                let room = writer.offset(top, -(self.context.stack.start as i32));
                let too_large = writer.binary(Binary::GtU, inst.args[0], room);
                fault_if(writer, too_large);
                let args = [
                    writer.binary(Binary::Sub, top, inst.args[0]),
                    number(!(FRAME_ALIGNMENT - 1)),
                ];
                writer.push(Op::Binary(Binary::And), &args, self.top);
                let object = writer.offset(top, self.saved_bytes as i32);
                writer.push(Op::Copy, &[object], inst.result());
            }
            (Op::StackSave, Some(top)) => writer.push(Op::Copy, &[top], inst.result()),
            (Op::StackRestore, _) => writer.push(Op::Copy, &inst.args, self.top),
            _ => {
                let callee = self.context.calls.callee(self.context.id, &inst);
                if callee.is_some_and(|to| self.context.users.contains(to)) {
                    self.pass_stack(writer, block, &mut inst);
                }
                writer.insts.push(inst);
            }
        }
    }

    fn pass_stack(&mut self, writer: &mut Writer, block: Block, call: &mut Inst) {
        let resume = writer.function.blocks[block].terminator.successors().next();
        let mut unsaved = resume.map_or(Vec::new(), |it| self.saved[it].clone());
        unsaved.retain(|&value| {
            let stored_in = self.stored_in.entry(value).or_default();
            let is_due =
                self.top.is_some() || !is_dominated_by_any(&self.dominators, stored_in, block);
            stored_in.extend(is_due.then_some(block));
            is_due
        });
        let is_scalar = |it: &mut Value| writer.function.values[*it].is_scalar();
        let saving_tests = self.frame_bytes <= self.context.margin
            && self.frame_bytes == self.saved_bytes
            && self.top.is_none()
            && self.context.stack.end < 1 << 30
            && self.needs_test(block);
        let testing = unsaved.pop_if(|it| saving_tests && is_scalar(it));
        if testing.is_none() {
            self.test_frame(writer, block);
        }
        let passed = match self.top {
            Some(top) => top.into(),
            None => self.frame_bottom(writer),
        };
        call.args.insert(1, passed);
        call.results
            .insert(0, writer.function.values.push(Type::I32));
        for value in unsaved {
            let ty = writer.function.values[value];
            writer.store(value.into(), ty, passed, self.slots[&value]);
            self.note_slot(writer, value);
        }
        if let Some(value) = testing {
            self.save_and_test(writer, block, value);
        }
    }

    /// Saves a value at an address that is the overflow's if the stack is full, which spares a load.
    fn save_and_test(&mut self, writer: &mut Writer, block: Block, value: Value) {
        self.tested_in.push(block);
        let lowest = self.context.stack.start + self.frame_bytes;
        let room = writer.offset(self.base.into(), -(lowest as i32));
        let offset = self.context.stack.start + self.slots[&value];
        let fault = number(FaultAddress::StackOverflow as u32 - offset);
        let clamped = writer.binary(Binary::MinU, room, fault);
        writer.store(value.into(), writer.function.values[value], clamped, offset);
        self.note_slot(writer, value);
    }

    fn needs_test(&self, block: Block) -> bool {
        self.frame_bytes > 0 && !is_dominated_by_any(&self.dominators, &self.tested_in, block)
    }

    fn operand(&self, writer: &mut Writer, operand: Operand) -> Operand {
        let Operand::Address(Symbol::Frame(object), offset) = operand else {
            return operand;
        };
        let start = self.objects[object].wrapping_sub(self.frame_bytes) as i32;
        writer.offset(self.base.into(), start.wrapping_add(offset))
    }

    fn frame_bottom(&self, writer: &mut Writer) -> Operand {
        writer.offset(self.base.into(), -(self.frame_bytes as i32))
    }

    fn test_frame(&mut self, writer: &mut Writer, block: Block) {
        if self.needs_test(block) {
            self.tested_in.push(block);
            let least = number(self.context.stack.start.saturating_add(self.frame_bytes));
            let too_low = writer.binary(Binary::LtU, self.base.into(), least);
            fault_if(writer, too_low);
        }
    }
}

impl Context<'_> {
    fn reenters(&self, inst: &Inst) -> bool {
        self.calls.call_reenters(self.id, inst)
    }

    /// The blocks where the calls resume that can enter the function again.
    fn resumes(&self, function: &Function) -> impl Iterator<Item = Block> {
        let blocks = function.layout.iter().map(|&block| &function.blocks[block]);
        let calling = blocks.filter(|data| data.insts.last().is_some_and(|i| self.reenters(i)));
        calling.flat_map(|data| data.terminator.successors())
    }
}

/// Only the latest blocks of `earlier` are tried, which bounds the time. A wrong "no" only repeats work.
fn is_dominated_by_any(dominators: &Dominators, earlier: &[Block], block: Block) -> bool {
    let mut latest = earlier.iter().rev().take(16);
    latest.any(|&above| dominators.dominates(above, block))
}

/// Raises a stack overflow without a branch, by a load that is from address 0 if all is well.
fn fault_if(writer: &mut Writer, overflows: Operand) {
    let choices = [
        overflows,
        number(FaultAddress::StackOverflow as u32),
        Operand::ZERO,
    ];
    let address = writer.compute(Op::Select, &choices, Type::I32);
    writer.probe(address);
}
