//! Writes the two arms of a branch as straight code.
//!
//! The arm that the branch would not have taken must neither fault nor change memory. So its accesses
//! get a guard, and its divisions divide by 1.

use crate::analysis::bounds::Bounds;
use bowyer_ir::writer::Writer;
use bowyer_ir::{Binary, Block, Function, Inst, Op, Operand, Terminator, Type};

/// One way on from a branch: a block that only the branch leads to, or a bare edge.
pub struct Arm {
    pub block: Option<Block>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
}

/// What takes the place of a branch and its arms.
pub struct Merged {
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// Where both arms led.
    pub join: Block,
}

/// Arm 0 is the one taken when the condition holds. One arm must jump to a join, and the other must
/// jump or branch there, as the second test of `a && b` does. `None` for any other shape.
pub fn merge(
    function: &mut Function,
    head: Block,
    condition: Operand,
    arms: [&Arm; 2],
    bounds: Option<&Bounds>,
) -> Option<Merged> {
    let jumping = arms
        .iter()
        .position(|arm| matches!(arm.terminator, Terminator::Jump(_)))?;
    let (direct, other) = (
        arms[jumping].terminator.edges().next()?,
        &arms[1 - jumping].terminator,
    );
    let joins = other.successors().filter(|&to| to == direct.to).count();
    if joins != 1 || !matches!(other, Terminator::Jump(_) | Terminator::Branch { .. }) {
        return None;
    }
    let (location, mut terminator) = (function.blocks[head].location, other.clone());
    let mut merger = Merger {
        writer: Writer {
            function,
            location,
            insts: Vec::new(),
        },
        condition,
        guards: [Some(condition), None],
        bounds,
    };
    merger.speculate_both(arms.map(|arm| &arm.insts[..]));
    merger.writer.location = location;
    if let Terminator::Branch {
        condition, then, ..
    } = &mut terminator
    {
        let to_join = Operand::i32((then.to == direct.to).into());
        *condition = merger.select_nested(jumping, to_join, *condition);
    }
    let edge = terminator.edges_mut().find(|edge| edge.to == direct.to)?;
    edge.hints = edge.hints.common(direct.hints);
    for (arg, &other) in edge.args.iter_mut().zip(&direct.args) {
        let types = [*arg, other].map(|arg| merger.writer.function.type_of(arg));
        if *arg != other && (types[0] != types[1] || !matches!(types[0], Type::I32 | Type::F32)) {
            return None;
        }
        *arg = merger.select_nested(jumping, other, *arg);
    }
    Some(Merged {
        insts: merger.writer.insts,
        terminator,
        join: direct.to,
    })
}

struct Merger<'f> {
    writer: Writer<'f>,
    condition: Operand,
    /// For each arm, a value that is not 0 if the arm would have run. Made on demand.
    guards: [Option<Operand>; 2],
    bounds: Option<&'f Bounds<'f>>,
}

impl Merger<'_> {
    fn speculate_both(&mut self, arms: [&[Inst]; 2]) {
        let last_access = |arm: &[Inst]| arm.iter().rposition(|inst| inst.memory_op().is_some());
        // Where each arm ends by storing, one store does for both.
        let stores = last_access(arms[0])
            .zip(last_access(arms[1]))
            .map(<[usize; 2]>::from);
        let stores = stores
            .filter(|&[a, b]| arms[0][a].results.is_empty() && arms[0][a].op == arms[1][b].op);
        for (arm, insts) in arms.into_iter().enumerate() {
            for (index, inst) in insts.iter().enumerate() {
                if stores.is_none_or(|stores| stores[arm] != index) {
                    self.speculate(arm, inst.clone());
                }
            }
        }
        if let Some([a, b]) = stores {
            let mut store = arms[0][a].clone();
            store.restrictions = store.restrictions.common(arms[1][b].restrictions);
            for (arg, &other) in store.args.iter_mut().zip(&arms[1][b].args) {
                *arg = self.select_nested(0, *arg, other);
            }
            self.writer.insts.push(store);
        }
    }

    fn speculate(&mut self, arm: usize, mut inst: Inst) {
        self.writer.location = inst.location;
        if let Some(mut parts) = inst.memory_op() {
            let cannot_fault =
                |bounds: &Bounds| bounds.is_dereferenceable(self.writer.function, &parts);
            parts.guard = match parts.guard {
                _ if parts.stored.is_none() && self.bounds.is_some_and(cannot_fault) => None,
                Some(inner) => Some(self.select(arm, inner, Operand::ZERO)),
                None => Some(self.guard(arm)),
            };
            inst.set_memory_op(parts);
        } else if let (Op::Binary(op), [_, divisor]) = (&inst.op, &mut inst.args[..])
            && op.is_division()
            && divisor.as_const().unwrap_or(0) == 0
        {
            *divisor = self.select(arm, *divisor, Operand::i32(1));
        }
        self.writer.insts.push(inst);
    }

    fn guard(&mut self, arm: usize) -> Operand {
        let negate = || {
            self.writer
                .binary(Binary::Eq, self.condition, Operand::ZERO)
        };
        *self.guards[arm].get_or_insert_with(negate)
    }

    /// Like [`Self::select`]. Of two nested selects with a common operand, it puts this one inside,
    /// since its condition is known first.
    fn select_nested(&mut self, arm: usize, own: Operand, other: Operand) -> Operand {
        if own == other {
            return own;
        }
        let mut insts = self.writer.insts.iter();
        let inner = insts.rfind(|inst| inst.op == Op::Select && own == inst.results[0].into());
        if let Some(mut args) = inner.map(|inst| inst.args.clone())
            && let Some(kept) = args[1..].iter().position(|&arg| arg == other)
        {
            args[2 - kept] = self.select(arm, args[2 - kept], other);
            let ty = self.writer.function.type_of(own);
            return self.writer.compute(Op::Select, &args, ty);
        }
        self.select(arm, own, other)
    }

    /// `own` if the branch would have taken this arm, and otherwise `other`.
    fn select(&mut self, arm: usize, own: Operand, other: Operand) -> Operand {
        let mut args = [self.condition, own, other];
        args[1..].rotate_left(arm);
        let ty = self.writer.function.type_of(own);
        self.writer.compute(Op::Select, &args, ty)
    }
}
