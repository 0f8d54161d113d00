//! Frames, the stack, and the values that must outlast a call which can enter their function again.
//!
//! A function that cannot be entered twice has its frame at a constant address. The others' lie on
//! a stack that grows down. Such a frame has the saved values at its bottom and objects above them;
//! `alloca` moves the saved values' area down, and gives out the bytes above it.

use super::prepend_param;
use crate::ir::{
    Binary, Block, Cfg, Dominators, FrameId, Function, FunctionId, Inst, Op, Operand, Program,
    Symbol, Terminator, Type, Value,
};
use crate::lower::call_graph::CallGraph;
use crate::lower::edit::{Writer, number, size_of};
use crate::lower::layout::{FaultAddress, Layout};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::ops::Range;

const ALIGNMENT: u32 = 16;

/// Gives the functions that take the stack pointer before their parameters, and return it before
/// their results. The entry point is not one of them.
pub fn apply(
    program: &mut Program,
    calls: &CallGraph,
    layout: &mut Layout,
) -> EntitySet<FunctionId> {
    place_static_frames(program, calls, layout);
    let mut users = EntitySet::new();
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
    if users.contains(program.entry) {
        let stack = layout.allocate_stack(ALIGNMENT);
        for &id in calls.order.iter().filter(|&&id| users.contains(id)) {
            let context = Context {
                id,
                is_entry: id == program.entry,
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

fn is_dynamic(function: &Function) -> bool {
    let moves_stack = |op: &Op| matches!(op, Op::Alloca | Op::StackSave | Op::StackRestore);
    function.insts().any(|inst| moves_stack(&inst.op))
}

/// Puts a frame's objects one after another from `end`, and moves that past them.
fn pack(function: &Function, end: &mut u64, most_aligned: u32) -> PrimaryMap<FrameId, u32> {
    let objects = function.frame.values();
    let place = |object: &crate::ir::FrameObject| {
        let start = end.next_multiple_of(object.align.clamp(1, most_aligned).into());
        *end = start + u64::from(object.size);
        start as u32
    };
    objects.map(place).collect()
}

/// Functions that are never active together share their bytes.
fn place_static_frames(program: &mut Program, calls: &CallGraph, layout: &mut Layout) {
    let first = u64::from(layout.allocate(0, 1));
    let mut starts = SecondaryMap::with_default(first);
    let mut last = first;
    for component in calls.components() {
        let mut end = component.iter().map(|&id| starts[id]).fold(first, u64::max);
        if let &[id] = component
            && !calls.is_recursive(id)
        {
            let function = &mut program.functions[id];
            let addresses = pack(function, &mut end, u32::MAX);
            function.map_operands(|operand| match operand {
                Operand::Address(Symbol::Frame(object), offset) => {
                    number(addresses[object].wrapping_add_signed(offset))
                }
                other => other,
            });
            function.frame.clear();
        }
        for &callee in component.iter().flat_map(|&id| &calls.callees[id]) {
            starts[callee] = starts[callee].max(end);
        }
        last = last.max(end);
    }
    layout.allocate(u32::try_from(last - first).unwrap_or(u32::MAX), 1);
}

struct Context<'a> {
    id: FunctionId,
    is_entry: bool,
    calls: &'a CallGraph,
    users: &'a EntitySet<FunctionId>,
    stack: Range<u32>,
}

/// What stands for each carried value at one point of the function.
type Current = FxHashMap<Value, Operand>;

struct Rewriter<'a> {
    context: &'a Context<'a>,
    cfg: Cfg,
    dominators: Dominators,
    /// Stands for the stack pointer as the function received it.
    base: Value,
    /// Stands for the stack pointer as `alloca` has moved it, in a function that has one.
    top: Option<Value>,
    /// The values live into each block that get a new definition somewhere: a reload, or a moved
    /// stack pointer.
    carried: SecondaryMap<Block, Vec<Value>>,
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
        let (mut carried, mut saved) = find_saved(function, &cfg, context);
        let base = function.values.push(Type::I32);
        let top = is_dynamic(function).then(|| function.values.push(Type::I32));
        let recursive = context.calls.is_recursive(context.id);
        for &block in &function.layout {
            carried[block].extend(recursive.then_some(base).into_iter().chain(top));
        }
        saved.extend((recursive && top.is_some()).then_some(base));

        saved.sort_by_key(|&value| function.values[value] != Type::Word);
        let mut end = 0;
        let slot = |value| {
            let start = end;
            end += size_of(function.values[value]);
            (value, start)
        };
        let slots = saved.into_iter().map(slot).collect();
        let saved_bytes = end.next_multiple_of(ALIGNMENT);
        let mut end = u64::from(saved_bytes);
        let objects = pack(function, &mut end, ALIGNMENT);
        Rewriter {
            context,
            dominators: Dominators::new(&cfg),
            cfg,
            base,
            top,
            carried,
            slots,
            saved_bytes,
            objects,
            frame_bytes: end.next_multiple_of(ALIGNMENT.into()).min(1 << 30) as u32,
            stored_in: FxHashMap::default(),
            tested_in: Vec::new(),
        }
    }

    fn run(mut self, function: &mut Function) {
        let received = if self.context.is_entry {
            number(self.context.stack.end)
        } else {
            function.results.insert(0, Type::I32);
            prepend_param(function).into()
        };
        let mut at_end = SecondaryMap::<Block, Current>::new();
        for block in self.cfg.order.clone() {
            let mut current = Current::from_iter([(self.base, received)]);
            let (mut writer, insts) = Writer::replacing(function, block);
            match self.cfg.predecessors[block][..] {
                [] => self.enter(&mut writer, block, &mut current),
                [from] => {
                    let inherited = |&value: &Value| (value, look_up(&at_end[from], value));
                    current.extend(self.carried[block].iter().map(inherited));
                    self.resume(&mut writer, from, block, &mut current);
                }
                _ => {
                    for &value in &self.carried[block] {
                        let ty = writer.function.values[value];
                        current.insert(value, writer.function.add_param(block, ty).into());
                    }
                }
            }
            for inst in insts {
                self.instruction(&mut writer, block, inst, &mut current);
            }
            self.leave(&mut writer, block, &current);
            writer.finish(block);
            at_end[block] = current;
        }
    }

    fn enter(&mut self, writer: &mut Writer, entry: Block, current: &mut Current) {
        // A frame of saved values alone is not touched before a call, which tests for itself.
        if self.frame_bytes > self.saved_bytes || self.top.is_some() {
            self.test_frame(writer, entry, current);
        }
        if let Some(top) = self.top {
            let bottom = self.frame_bottom(writer, current);
            current.insert(top, bottom);
        }
    }

    /// After a call that can have entered the function again, brings back what it needs.
    fn resume(&self, writer: &mut Writer, from: Block, block: Block, current: &mut Current) {
        let call = writer.function.blocks[from].insts.last();
        let Some(call) = call.filter(|call| self.context.reenters(call)) else {
            return;
        };
        let returned = Operand::Value(call.results[0]);
        match self.top {
            Some(top) => current.insert(top, returned),
            None => current.insert(self.base, writer.offset(returned, self.frame_bytes as i32)),
        };
        for value in &self.carried[block] {
            if let Some(&slot) = self.slots.get(value) {
                let reloaded = writer.function.values.push(writer.function.values[*value]);
                writer.load_into(reloaded, returned, slot);
                current.insert(*value, reloaded.into());
            }
        }
    }

    fn instruction(
        &mut self,
        writer: &mut Writer,
        block: Block,
        mut inst: Inst,
        current: &mut Current,
    ) {
        writer.location = inst.location;
        for arg in &mut inst.args {
            *arg = self.operand(writer, *arg, current);
        }
        match (&inst.op, self.top) {
            (Op::Alloca, Some(top)) => {
                let room = writer.offset(current[&top], -(self.context.stack.start as i32));
                let too_large = writer.binary(Binary::GtU, inst.args[0], room);
                fault_if(writer, too_large);
                let lowered = writer.binary(Binary::Sub, current[&top], inst.args[0]);
                let aligned = writer.binary(Binary::And, lowered, number(!(ALIGNMENT - 1)));
                current.insert(top, aligned);
                let args = [aligned, number(self.saved_bytes)];
                writer.push(Op::Binary(Binary::Add), &args, inst.result());
            }
            (Op::StackSave, Some(top)) => writer.push(Op::Copy, &[current[&top]], inst.result()),
            (Op::StackRestore, Some(top)) => {
                current.insert(top, inst.args[0]);
            }
            _ => {
                if inst
                    .callee()
                    .is_some_and(|to| self.context.users.contains(to))
                {
                    self.pass_stack(writer, block, &mut inst, current);
                }
                writer.insts.push(inst);
            }
        }
    }

    fn pass_stack(
        &mut self,
        writer: &mut Writer,
        block: Block,
        call: &mut Inst,
        current: &Current,
    ) {
        self.test_frame(writer, block, current);
        let passed = match self.top {
            Some(top) => current[&top],
            None => self.frame_bottom(writer, current),
        };
        call.args.insert(1, passed);
        call.results
            .insert(0, writer.function.values.push(Type::I32));
        if !self.context.reenters(call) {
            return;
        }
        let resume = writer.function.blocks[block].terminator.successors().next();
        for &value in resume.iter().flat_map(|&resume| &self.carried[resume]) {
            let Some(&slot) = self.slots.get(&value) else {
                continue;
            };
            let stored_in = self.stored_in.entry(value).or_default();
            if self.top.is_some() || !follows_one(&self.dominators, stored_in, block) {
                stored_in.push(block);
                let ty = writer.function.values[value];
                writer.store(look_up(current, value), ty, passed, slot);
            }
        }
    }

    fn leave(&self, writer: &mut Writer, block: Block, current: &Current) {
        let mut terminator = std::mem::take(&mut writer.function.blocks[block].terminator);
        terminator.map_operands(|operand| self.operand(writer, operand, current));
        if let Terminator::Return(results) = &mut terminator {
            results.insert(0, current[&self.base]);
        }
        for edge in terminator.edges_mut() {
            if self.cfg.predecessors[edge.to].len() > 1 {
                let carried = self.carried[edge.to].iter();
                edge.args
                    .extend(carried.map(|&value| look_up(current, value)));
            }
        }
        writer.function.blocks[block].terminator = terminator;
    }

    fn operand(&self, writer: &mut Writer, operand: Operand, current: &Current) -> Operand {
        match operand {
            Operand::Value(value) => look_up(current, value),
            Operand::Address(Symbol::Frame(object), offset) => {
                let start = self.objects[object].wrapping_sub(self.frame_bytes) as i32;
                writer.offset(current[&self.base], start.wrapping_add(offset))
            }
            other => other,
        }
    }

    fn frame_bottom(&self, writer: &mut Writer, current: &Current) -> Operand {
        writer.offset(current[&self.base], -(self.frame_bytes as i32))
    }

    fn test_frame(&mut self, writer: &mut Writer, block: Block, current: &Current) {
        if self.frame_bytes > 0 && !follows_one(&self.dominators, &self.tested_in, block) {
            self.tested_in.push(block);
            let least = number(self.context.stack.start.saturating_add(self.frame_bytes));
            let too_low = writer.binary(Binary::LtU, current[&self.base], least);
            fault_if(writer, too_low);
        }
    }
}

impl Context<'_> {
    fn reenters(&self, inst: &Inst) -> bool {
        inst.callee()
            .is_some_and(|to| self.calls.reenters(self.id, to))
    }
}

fn look_up(current: &Current, value: Value) -> Operand {
    current.get(&value).copied().unwrap_or(value.into())
}

/// Whether every path to `block` has passed through one of `earlier`, as far as the latest show.
fn follows_one(dominators: &Dominators, earlier: &[Block], block: Block) -> bool {
    let mut latest = earlier.iter().rev().take(16);
    latest.any(|&above| dominators.dominates(above, block))
}

/// Takes no branch: the load is from address 0 if all is well.
fn fault_if(writer: &mut Writer, overflows: Operand) {
    let choices = [
        overflows,
        number(FaultAddress::StackOverflow as u32),
        Operand::ZERO,
    ];
    let address = writer.compute(Op::Select, &choices, Type::I32);
    writer.probe(address);
}

/// The values that are live after a call which can enter the function again, and for each block,
/// those of them that are live into it.
fn find_saved(
    function: &Function,
    cfg: &Cfg,
    context: &Context,
) -> (SecondaryMap<Block, Vec<Value>>, Vec<Value>) {
    let mut resumes = EntitySet::new();
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    let mut users = SecondaryMap::<Value, Vec<Block>>::new();
    for &block in &function.layout {
        let data = &function.blocks[block];
        data.params
            .iter()
            .for_each(|&param| homes[param] = Some(block));
        for inst in &data.insts {
            let resume = data
                .terminator
                .successors()
                .next()
                .filter(|_| inst.op == Op::Call);
            resumes.extend(resume.filter(|_| context.reenters(inst)));
            for &result in &inst.results {
                homes[result] = resume.or(Some(block));
            }
        }
        data.for_each_operand(|operand| {
            if let Operand::Value(value) = operand {
                users[value].push(block);
            }
        });
    }

    let (mut carried, mut saved) = (SecondaryMap::<Block, Vec<Value>>::new(), Vec::new());
    if resumes.is_empty() {
        return (carried, saved);
    }
    let mut visitor = SecondaryMap::<Block, Option<Value>>::new();
    for (value, pending) in users.iter_mut() {
        let mut live_into = Vec::new();
        while let Some(block) = pending.pop() {
            if homes[value] != Some(block) && visitor[block].replace(value) != Some(value) {
                live_into.push(block);
                pending.extend(&cfg.predecessors[block]);
            }
        }
        if live_into.iter().any(|&block| resumes.contains(block)) {
            saved.push(value);
            live_into
                .iter()
                .for_each(|&block| carried[block].push(value));
        }
    }
    (carried, saved)
}
