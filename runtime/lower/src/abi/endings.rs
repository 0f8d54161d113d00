//! Fences, and the ways in which a program ends: a return from the entry point, `exit` and faults.

use super::call_graph::CallGraph;
use bowyer_ir::writer::{Writer, block_like, number};
use bowyer_ir::{Edge, Function, Inst, Op, Operand, Program, ResultArea, Terminator, TileOp, Type};
use bowyer_machine::asm::FaultAddress;
use bowyer_model::{Behaviour, Expr, Isa, Target};

/// The branch that waits for fetches from common memory, if the program makes any.
pub fn fetch_wait(program: &Program, calls: &CallGraph, target: &Target) -> Option<TileOp> {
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

/// Gives each call of the grid a block of its own, so that no print or access shares its cycle.
pub fn fence_grid_calls(function: &mut Function, isa: &Isa) {
    let calls = |inst: &Inst| matches!(&inst.op, Op::Tile(op) if op.find(isa).is_some_and(|it| it.calls_grid()));
    for block in function
        .blocks
        .values_mut()
        .filter(|it| it.insts.iter().any(calls))
    {
        for inst in std::mem::take(&mut block.insts) {
            let fence = calls(&inst).then(|| Inst::new(Op::Fence, &[], None, inst.location));
            block
                .insts
                .extend(fence.clone().into_iter().chain([inst]).chain(fence));
        }
    }
}

/// Removes each fence, or makes it a loop that waits. It has ended its block, which is enough to
/// keep order, since nothing moves between blocks from here on.
pub fn lower_fences(function: &mut Function, wait: Option<&TileOp>) {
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

/// Stores the result or raises the fault, and then leaves an `Exit` that only marks the end.
pub fn lower_endings(function: &mut Function, is_entry: bool, result: Option<&ResultArea>) {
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
