//! The range and the known bits of each integer value, by abstract interpretation.
//!
//! Ranges start empty and grow until nothing changes. Around a loop they are widened, to the bound
//! of the loop's test if that holds them, and a last sweep narrows them again.
//!
//! A value has one range wherever it is used. The only branch condition that counts is that of the
//! edge which passes a block its argument, so a range stays true when code is speculated.

use super::cfg::Cfg;
use super::definitions::Definitions;
use super::range::Range;
use crate::{
    Binary, Block, FrameId, FrameObject, Function, Global, GlobalId, Operand, Symbol, Type, Value,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};

/// After this many sweeps a range that still grows is given up, which bounds the time.
const MOST_SWEEPS: usize = 6;

/// What static frames, the stack and the interpreter all give an object that asks for it.
pub const FRAME_ALIGNMENT: u32 = 16;

#[derive(Clone)]
pub struct Ranges<'a> {
    globals: &'a PrimaryMap<GlobalId, Global>,
    frame: PrimaryMap<FrameId, FrameObject>,
    pub values: SecondaryMap<Value, Option<Range>>,
}

impl<'a> Ranges<'a> {
    /// Knows only about constants and addresses.
    pub fn trivial(function: &Function, globals: &'a PrimaryMap<GlobalId, Global>) -> Self {
        let (frame, values) = (function.frame.clone(), SecondaryMap::new());
        Ranges {
            globals,
            frame,
            values,
        }
    }

    pub fn new(
        function: &Function,
        cfg: &Cfg,
        definitions: &Definitions,
        globals: &'a PrimaryMap<GlobalId, Global>,
    ) -> Self {
        Self::with_params(function, cfg, definitions, globals, &[])
    }

    /// The same, given ranges for the function's first parameters.
    pub fn with_params(
        function: &Function,
        cfg: &Cfg,
        definitions: &Definitions,
        globals: &'a PrimaryMap<GlobalId, Global>,
        params: &[Range],
    ) -> Self {
        let mut solver = Solver {
            function,
            cfg,
            definitions,
            ranges: Self::trivial(function, globals),
        };
        for (&param, &range) in function.params().iter().zip(params) {
            solver.ranges.values[param] = Some(range);
        }
        let mut sweeps = 0;
        while solver.sweep(sweeps < MOST_SWEEPS) {
            sweeps += 1;
        }
        if sweeps > 0 {
            solver.narrow();
        }
        solver.ranges
    }

    /// A value that was made after the analysis may be anything.
    pub fn of(&self, operand: Operand, types: &PrimaryMap<Value, Type>) -> Range {
        match operand {
            Operand::Value(value) => {
                self.values[value].unwrap_or_else(|| Range::full(types[value]))
            }
            Operand::Const(ty @ (Type::I32 | Type::I64), bits) => Range::constant(ty, bits),
            Operand::Address(Symbol::Global(id), offset) => {
                Range::aligned(self.globals[id].align, offset)
            }
            Operand::Address(Symbol::Frame(id), offset) => {
                Range::aligned(self.frame[id].align.min(FRAME_ALIGNMENT), offset)
            }
            _ => Range::full(operand.type_in(types)),
        }
    }
}

struct Solver<'s, 'a> {
    function: &'s Function,
    cfg: &'s Cfg,
    definitions: &'s Definitions,
    ranges: Ranges<'a>,
}

impl Solver<'_, '_> {
    /// Returns whether a back edge made a range grow.
    fn sweep(&mut self, is_patient: bool) -> bool {
        let (function, cfg, mut has_grown) = (self.function, self.cfg, false);
        for &block in &cfg.order {
            self.evaluate(block);
            for edge in function.blocks[block].terminator.edges() {
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    let (passed, limit) = self.passed(block, edge.to, param, arg);
                    let known = self.ranges.values[param].unwrap_or(passed);
                    let mut grown = known.union(passed);
                    if grown != known && cfg.rank(edge.to) <= cfg.rank(block) {
                        has_grown = true;
                        grown = match is_patient {
                            true => known.widen(grown, limit),
                            false => Range::full(function.values[param]),
                        };
                    }
                    self.ranges.values[param] = Some(grown);
                }
            }
        }
        has_grown
    }

    fn narrow(&mut self) {
        let function = self.function;
        for &block in &self.cfg.order {
            let mut sources = self.cfg.predecessors[block].clone();
            sources.dedup();
            for (index, &param) in function.blocks[block].params.iter().enumerate() {
                let args = sources.iter().flat_map(|&from| {
                    let edges = function.blocks[from].terminator.edges();
                    (edges.filter(|edge| edge.to == block))
                        .map(move |edge| (from, edge.args[index]))
                });
                let passed = args.map(|(from, arg)| self.passed(from, block, param, arg).0);
                self.ranges.values[param] =
                    passed.reduce(Range::union).or(self.ranges.values[param]);
            }
            self.evaluate(block);
        }
    }

    fn evaluate(&mut self, block: Block) {
        for inst in &self.function.blocks[block].insts {
            if let Some(result) = inst.result() {
                let ty = self.function.values[result];
                let range = Range::of_result(&inst.op, ty, |index| self.of(inst.args[index]));
                self.ranges.values[result] = Some(range);
            }
        }
    }

    /// The range of an argument on an edge, and the limit that the edge's condition sets for it.
    fn passed(&self, from: Block, to: Block, param: Value, arg: Operand) -> (Range, Range) {
        let ty = self.function.values[param];
        let full = Range::full(ty);
        if self.function.type_of(arg) != ty {
            return (full, full);
        }
        let conditions = self.definitions.conditions(self.function, from, to);
        let limited = |operand: Operand| {
            let (op, other) = conditions.iter().find_map(|&(op, a, b)| match operand {
                _ if operand == a => Some((op, self.of(b))),
                _ => (operand == b).then(|| (op.swapped().unwrap_or(op), self.of(a))),
            })?;
            let range = self.of(operand);
            // A counter that runs until it equals a bound is expected to stay on its side of that.
            let side = match op {
                Binary::Ne if range.max < other.min => Binary::LtS,
                Binary::Ne => Binary::GtS,
                _ => op,
            };
            Some((range.satisfying(op, other), full.satisfying(side, other)))
        };
        // The test may be of the counter before its step.
        let stepped = || match self.definitions.binaries[arg.as_value()?]? {
            (Binary::Add, before, step @ Operand::Const(..)) => {
                let (range, limit) = limited(before)?;
                let after = |it: Range| it.apply(Binary::Add, self.of(step));
                Some((after(range), after(limit)))
            }
            _ => None,
        };
        (limited(arg).or_else(stepped)).unwrap_or((self.of(arg), full))
    }

    fn of(&self, operand: Operand) -> Range {
        self.ranges.of(operand, &self.function.values)
    }
}
