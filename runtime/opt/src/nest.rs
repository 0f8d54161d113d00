//! A function's loops, each given a preheader: a block that only jumps to the loop's header, and by
//! which all control enters.

use bowyer_ir::*;
use cranelift_entity::SecondaryMap;

pub struct Nest {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    /// By loop.
    pub preheaders: Vec<Block>,
    /// By loop. A call loses every register, so keeping more values across one does not pay.
    pub has_calls: Vec<bool>,
    /// The block that defines each value.
    pub homes: SecondaryMap<Value, Option<Block>>,
    /// The values that binary operations define.
    pub binaries: SecondaryMap<Value, Option<(Binary, Operand, Operand)>>,
}

impl Nest {
    pub fn new(function: &mut Function) -> Self {
        let analyse = |function: &Function| {
            let cfg = Cfg::new(function);
            let dominators = Dominators::new(&cfg);
            let loops = Loops::new(&cfg, &dominators);
            (cfg, dominators, loops)
        };
        let (mut cfg, mut dominators, mut loops) = analyse(function);
        let blocks = function.blocks.len();
        let entered = |header: Block| {
            let outside = cfg.predecessors[header]
                .iter()
                .filter(|&&from| !dominators.dominates(header, from));
            (
                header,
                preheader(function, header, &outside.copied().collect::<Vec<_>>()),
            )
        };
        let by_header: rustc_hash::FxHashMap<_, _> = loops
            .loops
            .iter()
            .map(|each| each.header)
            .map(entered)
            .collect();
        if function.blocks.len() > blocks {
            (cfg, dominators, loops) = analyse(function);
        }
        let preheaders = loops
            .loops
            .iter()
            .map(|each| by_header[&each.header])
            .collect();
        let calls = |&block: &Block| {
            function.blocks[block]
                .insts
                .iter()
                .any(|inst| inst.op == Op::Call)
        };
        let has_calls = loops
            .loops
            .iter()
            .map(|each| each.blocks.iter().any(calls))
            .collect();
        let (mut homes, mut binaries) = (SecondaryMap::new(), SecondaryMap::new());
        for &block in &function.layout {
            let data = &function.blocks[block];
            data.params
                .iter()
                .for_each(|&param| homes[param] = Some(block));
            for inst in &data.insts {
                inst.results
                    .iter()
                    .for_each(|&result| homes[result] = Some(block));
                if let Op::Binary(op) = inst.op {
                    binaries[inst.results[0]] = Some((op, inst.args[0], inst.args[1]));
                }
            }
        }
        Self {
            cfg,
            dominators,
            loops,
            preheaders,
            has_calls,
            homes,
            binaries,
        }
    }

    pub fn is_invariant(&self, index: usize, operand: Operand) -> bool {
        operand.as_value().is_none_or(|value| {
            self.homes[value].is_some_and(|home| !self.loops.contains(index, home))
        })
    }

    /// The operation that makes `value` from one operand that varies in the loop and one that does
    /// not, in that order.
    pub fn as_update(&self, index: usize, value: Value) -> Option<(Binary, Value, Operand)> {
        match self.binaries[value]? {
            (op, a, b) if self.is_invariant(index, b) => Some((op, a.as_value()?, b)),
            (op, a, b) if self.is_invariant(index, a) => Some((op.swapped()?, b.as_value()?, a)),
            _ => None,
        }
    }
}

fn preheader(function: &mut Function, header: Block, outside: &[Block]) -> Block {
    if let &[only] = outside
        && matches!(function.blocks[only].terminator, Terminator::Jump(_))
    {
        return only;
    }
    let block = function.add_block();
    function.layout.push(block);
    let mut args = Vec::new();
    if outside.len() > 1 {
        for param in function.blocks[header].params.clone() {
            args.push(function.add_param(block, function.values[param]).into());
        }
    }
    for &from in outside {
        for edge in function.blocks[from]
            .terminator
            .edges_mut()
            .filter(|edge| edge.to == header)
        {
            edge.to = block;
            if outside.len() == 1 {
                args = std::mem::take(&mut edge.args);
            }
        }
    }
    let BlockData {
        location,
        frequency,
        ..
    } = function.blocks[outside[0]];
    let data = &mut function.blocks[block];
    (data.terminator, data.location, data.frequency) = (
        Terminator::Jump(Edge { to: header, args }),
        location,
        frequency,
    );
    block
}
