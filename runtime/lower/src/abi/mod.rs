//! The calling convention, applied to the IR.
//!
//! Afterwards a call is the last instruction of its block, which jumps to where it resumes. The
//! parameters, arguments and results that remain travel in [`Linkage::registers`]. No operand names
//! a frame object, and `Exit` only marks where the program ends.

mod overflow;
mod stack;

use super::call_graph::CallGraph;
use super::switch;
use bowyer_ir::layout::Layout;
use bowyer_ir::writer::{Writer, block_like, number, split_after};
use bowyer_ir::{
    Block, Edge, Function, FunctionId, Inst, Op, Operand, Program, ResultArea, Terminator, TileOp,
    Type, Value,
};
use bowyer_machine::asm::FaultAddress;
use bowyer_model::{Behaviour, Expr, Register, Target};
use cranelift_entity::SecondaryMap;
use overflow::Overflow;
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Linkage {
    /// Where the function's parameters arrive and its results leave, in order.
    pub registers: Vec<Register>,
    /// For each block that returns, the function and block that it returns to.
    pub returns: FxHashMap<Block, Site>,
    /// How many values the function had before the convention added its own.
    pub own_values: usize,
}

/// A calling function, and the block where it resumes.
type Site = (FunctionId, Block);

pub fn apply(
    program: &mut Program,
    calls: &CallGraph,
    target: &Target,
    layout: &mut Layout,
) -> SecondaryMap<FunctionId, Linkage> {
    let mut linkage = SecondaryMap::<FunctionId, Linkage>::new();
    let wait = fetch_wait(program, calls, target);
    for &id in &calls.order {
        let function = &mut program.functions[id];
        linkage[id].own_values = function.values.len();
        split_after(function, |inst| matches!(inst.op, Op::Call | Op::Fence));
        lower_fences(function, wait.as_ref());
        lower_endings(function, id == program.entry, layout.result.as_ref());
    }
    let sites = number_sites(program, calls);
    let takes_stack = stack::apply(program, calls, layout);

    let shared = argument_registers(target);
    let stack_pointer = target.tables.stack_pointer;
    let stack_pointer = stack_pointer.filter(|&register| leaves_one_free(register, 1, target));
    for &id in &calls.order {
        let first = stack_pointer.filter(|_| takes_stack.contains(id));
        linkage[id].registers = first.into_iter().chain(shared.iter().copied()).collect();
    }
    let own_arguments = target
        .tables
        .arguments
        .iter()
        .skip(target.isa.hidden_arguments.len());
    linkage[program.entry].registers = own_arguments.copied().collect();

    let overflow = Overflow::new(program, calls, &linkage, target, layout);
    for &id in &calls.order {
        let function = &mut program.functions[id];
        overflow.rewrite(id, function, sites[id].len() > 1);
        linkage[id].returns = dispatch_returns(function, &sites[id]);
    }
    linkage
}

/// The branch that waits for fetches from common memory, if the program makes any.
fn fetch_wait(program: &Program, calls: &CallGraph, target: &Target) -> Option<TileOp> {
    let isa = &target.isa;
    let fetches = |inst: &Inst| match &inst.op {
        Op::Tile(op) => isa.opcode(&op.name).is_some_and(|opcode| {
            matches!(
                isa.operation(opcode).meaning.action,
                Behaviour::Fetch { .. }
            )
        }),
        _ => false,
    };
    let insts = || {
        calls
            .order
            .iter()
            .flat_map(|&id| program.functions[id].insts())
    };
    if !insts().any(|inst| inst.op == Op::Fence) || !insts().any(fetches) {
        return None;
    }
    let waits = isa.operations.iter().find(|operation| {
        matches!(operation.meaning.action, Behaviour::Branch { condition, .. }
            if operation.meaning.node(condition).expr == Expr::Fetching)
    })?;
    Some(TileOp::new(&waits.name, waits.types[0]))
}

/// A fence has ended its block, and nothing moves between blocks from here on.
fn lower_fences(function: &mut Function, wait: Option<&TileOp>) {
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let fence = function.blocks[block]
            .insts
            .pop_if(|inst| inst.op == Op::Fence);
        if let (Some(_), Some(wait)) = (fence, wait) {
            let spin = block_like(function, block);
            let jump = Terminator::Jump(Edge::to(spin));
            let rest = std::mem::replace(&mut function.blocks[block].terminator, jump);
            function.blocks[spin].terminator = Terminator::TileBranch {
                op: wait.clone(),
                args: Vec::new(),
                taken: Edge::to(spin),
                next: rest.edges().next().cloned(),
            };
            function.layout.push(spin);
        }
    }
}

fn lower_endings(function: &mut Function, is_entry: bool, result: Option<&ResultArea>) {
    for block in function.layout.clone() {
        let (values, fault) = match &function.blocks[block].terminator {
            Terminator::Return(results) if is_entry => (results.clone(), None),
            Terminator::Exit(status) => (vec![*status], None),
            Terminator::Trap => (Vec::new(), Some(FaultAddress::Trap)),
            Terminator::Unreachable => (Vec::new(), Some(FaultAddress::Unreachable)),
            _ => continue,
        };
        let exits = matches!(function.blocks[block].terminator, Terminator::Exit(_));
        let mut writer = Writer::appending(function, block);
        if let Some(area) = result {
            for (offset, value) in (0..area.bytes()).step_by(4).zip(values) {
                writer.store(value, Type::I32, number(area.address + offset), 0);
            }
            if let Some(flag) = area.exit_flag().filter(|_| exits) {
                writer.store(number(1), Type::I32, number(area.address + flag), 0);
            }
        }
        if let Some(fault) = fault {
            writer.probe(number(fault as u32));
        }
        writer.finish(block);
        function.blocks[block].terminator = Terminator::Exit(Operand::ZERO);
    }
}

/// The call that ends a block, its callee, and the block where it resumes.
fn closing_call(function: &mut Function, block: Block) -> Option<(&mut Inst, FunctionId, Block)> {
    let data = &mut function.blocks[block];
    let call = data.insts.last_mut()?;
    let callee = call.callee()?;
    Some((call, callee, data.terminator.successors().next()?))
}

/// Lists each function's call sites. One with several takes the site's number as its first
/// parameter, and names it after its results when it returns.
///
/// Calls also come to match their callees, as C's calls without a prototype need not.
fn number_sites(program: &mut Program, calls: &CallGraph) -> SecondaryMap<FunctionId, Vec<Site>> {
    let mut sites = SecondaryMap::<FunctionId, Vec<Site>>::new();
    let mut shapes = SecondaryMap::<FunctionId, (usize, Vec<Type>, usize)>::new();
    for &id in &calls.order {
        let function = &program.functions[id];
        (shapes[id].0, shapes[id].1) = (function.params().len(), function.results.clone());
        for callee in function.insts().filter_map(Inst::callee) {
            shapes[callee].2 += 1;
        }
    }
    for &id in &calls.order {
        let function = &mut program.functions[id];
        for block in function.layout.clone() {
            let Some((call, callee, resume)) = closing_call(function, block) else {
                continue;
            };
            let (params, results, site_count) = &shapes[callee];
            call.args.resize(1 + params, Operand::ZERO);
            if *site_count > 1 {
                call.args.insert(1, number(sites[callee].len() as u32));
            }
            sites[callee].push((id, resume));
            fit_results(function, block, resume, results);
        }
        if shapes[id].2 > 1 {
            let site = prepend_param(function);
            for &block in &function.layout {
                if let Terminator::Return(results) = &mut function.blocks[block].terminator {
                    results.push(site.into());
                }
            }
        }
    }
    sites
}

fn fit_results(function: &mut Function, block: Block, resume: Block, types: &[Type]) {
    let Some(call) = function.blocks[block].insts.last_mut() else {
        return;
    };
    let (taken, location) = (call.results.len(), call.location);
    let ignored = types.iter().skip(taken);
    call.results
        .extend(ignored.map(|&ty| function.values.push(ty)));
    let missing: Vec<_> = call.results.drain(types.len()..).collect();
    let zero = |result| Inst::new(Op::Copy, &[Operand::ZERO], Some(result), location);
    function.blocks[resume]
        .insts
        .splice(..0, missing.into_iter().map(zero));
}

fn prepend_param(function: &mut Function) -> Value {
    let (entry, param) = (function.entry(), function.values.push(Type::I32));
    function.blocks[entry].params.insert(0, param);
    param
}

/// The registers that calls use: those of the entry point's arguments, less one in each file.
fn argument_registers(target: &Target) -> Vec<Register> {
    let usable = |&register: &Register| match register {
        Register::File(unit, index) => {
            let stack_pointer = target.tables.stack_pointer;
            let holds_stack = matches!(stack_pointer, Some(Register::File(own, _)) if own == unit);
            leaves_one_free(register, index + 1 + u16::from(holds_stack), target)
        }
        _ => false,
    };
    target
        .tables
        .arguments
        .iter()
        .copied()
        .filter(usable)
        .collect()
}

/// Whether the register's file has more than `pinned` registers.
fn leaves_one_free(register: Register, pinned: u16, target: &Target) -> bool {
    matches!(register, Register::File(unit, _) if target.unit(unit).registers > pinned)
}

/// Leaves each returning block with one site to return to.
fn dispatch_returns(function: &mut Function, sites: &[Site]) -> FxHashMap<Block, Site> {
    let returns =
        |&block: &Block| matches!(function.blocks[block].terminator, Terminator::Return(_));
    let returning: Vec<_> = function.layout.iter().copied().filter(returns).collect();
    let (Some(&first), [_, _, ..]) = (returning.first(), sites) else {
        return returning.iter().map(|&block| (block, sites[0])).collect();
    };
    let mut operands = function.blocks[first].terminator.operands().to_vec();
    let mut switch = first;
    if returning.len() > 1 {
        switch = block_like(function, first);
        function.layout.push(switch);
        for operand in &mut operands {
            *operand = function
                .add_param(switch, function.type_of(*operand))
                .into();
        }
        for block in returning {
            let args = function.blocks[block].terminator.operands().to_vec();
            function.blocks[block].terminator = Terminator::Jump(Edge { to: switch, args });
        }
    }
    let value = operands.pop().expect("a return names its site last");
    let (mut cases, mut leaves) = (Vec::new(), FxHashMap::default());
    for (case, &site) in (0..).zip(sites) {
        let leaf = block_like(function, switch);
        function.blocks[leaf].terminator = Terminator::Return(operands.clone());
        function.layout.push(leaf);
        cases.push((case, Edge::to(leaf)));
        leaves.insert(leaf, site);
    }
    function.blocks[switch].terminator = Terminator::Switch {
        value,
        cases,
        default: Edge::to(function.add_block()),
    };
    switch::expand(function);
    leaves
}
