//! Loop-closed SSA form: the values of a loop with one exit leave it only as that edge's arguments.
//! Another way to the exit then need only pass its own.

use super::preheaders;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::{Change, Context};
use bowyer_ir::writer::block_like;
use bowyer_ir::{Block, Edge, Function, LoopId, Operand, Terminator, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// A copy of the function in that form, with preheaders, and a context for it.
pub fn closed<'a>(function: &Function, context: &Context<'a>) -> (Function, Context<'a>) {
    let (mut function, mut context) = (function.clone(), context.fork());
    let change = preheaders::insert(&mut function, &context);
    context.invalidate(change);
    let flow = context.flow(&function);
    let mut exits = FxHashMap::default();
    for (id, data) in flow.loops.iter() {
        exits.extend(split_exit(&mut function, &flow, id).map(|it| (data.header, it)));
    }
    context.invalidate(Change::ControlFlow);
    let mut closer = Closer {
        flow: &context.flow(&function),
        homes: context.definitions(&function).blocks.clone(),
        exits,
        passed: FxHashMap::default(),
    };
    for block in function.layout.clone() {
        let mut read = Vec::new();
        function.blocks[block].for_each_operand(|operand| read.extend(operand.as_value()));
        let seen: FxHashMap<_, _> = read
            .into_iter()
            .map(|it| (it, closer.seen_from(&mut function, block, it)))
            .collect();
        function.blocks[block].map_operands(|it| {
            it.as_value()
                .and_then(|it| seen.get(&it))
                .map_or(it, |&it| it.into())
        });
    }
    context.invalidate(Change::Instructions);
    (function, context)
}

/// Gives the latch, and the new block that only it leads to.
fn split_exit(function: &mut Function, flow: &ControlFlow, id: LoopId) -> Option<(Block, Block)> {
    let is_outside = |to: Block| !flow.loops.contains(id, to) && flow.cfg.is_reachable(to);
    let sources = flow.loops[id].blocks.iter().flat_map(|&from| {
        let leaving = function.blocks[from]
            .terminator
            .successors()
            .filter(|&to| is_outside(to));
        leaving.map(move |_| from)
    });
    let [latch] = Vec::from_iter(sources)[..] else {
        return None;
    };
    (flow.loops.innermost(latch) == Some(id)).then_some(())?;
    let exit = block_like(function, flow.preheader(id));
    let edge = function.blocks[latch]
        .terminator
        .edges_mut()
        .find(|it| is_outside(it.to))?;
    function.blocks[exit].terminator = Terminator::Jump(std::mem::replace(edge, Edge::to(exit)));
    let place = function.layout.iter().position(|&it| it == latch)?;
    function.layout.insert(place + 1, exit);
    Some((latch, exit))
}

struct Closer<'c> {
    flow: &'c ControlFlow,
    homes: SecondaryMap<Value, Option<Block>>,
    /// By header.
    exits: FxHashMap<Block, (Block, Block)>,
    /// The parameter that each value becomes at an exit.
    passed: FxHashMap<(Block, Value), Value>,
}

impl Closer<'_> {
    fn seen_from(&mut self, function: &mut Function, block: Block, mut value: Value) -> Value {
        let loops = &self.flow.loops;
        let left = self.homes[value]
            .into_iter()
            .flat_map(|it| loops.around(it))
            .take_while(|&id| !loops.contains(id, block));
        for &(latch, exit) in Vec::from_iter(left)
            .iter()
            .filter_map(|&id| self.exits.get(&loops[id].header))
        {
            value = *self.passed.entry((exit, value)).or_insert_with(|| {
                let edges = function.blocks[latch].terminator.edges_mut();
                edges
                    .filter(|it| it.to == exit)
                    .for_each(|it| it.args.push(Operand::from(value)));
                let param = function.add_param(exit, function.values[value]);
                function.pass_name(value, param);
                param
            });
        }
        value
    }
}
