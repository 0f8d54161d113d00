//! Lists the pieces of a function that one new instruction could do.
//!
//! They are the cones of the same cuts that selection matches, so an instruction that is made from
//! one will be found there.

pub use crate::cuts::{Arg, Cone, Goal, Leaf, Step};
pub use bowyer_ir::range::Range;
pub use bowyer_ir::{Access, Binary, FloatBinary, Lanes, Op, Type, Unary, VectorOp, sign_extend};

use crate::adviser::Adviser;
use crate::cuts::{Cuts, Limits, Piece, is_step};
use bowyer_ir::selection::{Given, Selection, Signature};
use bowyer_ir::{Block, Function, Global, GlobalId, Inst, MemoryOp, Operand, Terminator, Value};
use cranelift_entity::{EntitySet, PrimaryMap};

const MOST_STEPS: usize = 14;
/// About the operations of a support routine, which has no price.
const ROUTINE: u32 = 40;
/// How far a value is followed through moves of lanes.
const MOST_MOVES: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    /// The cone's goal says what becomes of its result.
    Computation(Cone),
    /// A computation whose result is added to a sum that a loop carries.
    Term(Cone),
    /// A load or a store of a value of this type.
    Access {
        is_store: bool,
        ty: Type,
        access: Access,
        mode: Mode,
    },
}

/// What an access could do besides.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Nothing that the function shows.
    Plain,
    /// Compute a part of its address.
    Indexed(Box<Cone>),
    /// Step its address.
    Stepping,
    /// Take any address.
    Unaligned,
    /// Test a guard.
    Guarded,
    /// Give any value where it would fault.
    Speculative,
}

pub struct Occurrence {
    pub shape: Shape,
    /// About how many of the tile's operations one instruction would spare.
    pub saving: u32,
    /// Some step of it is more than one operation by itself.
    pub has_costly_step: bool,
}

pub struct Finder<'f> {
    function: &'f Function,
    cuts: Cuts<'f>,
    adviser: &'f Adviser<'f>,
}

impl<'f> Finder<'f> {
    pub fn new(
        function: &'f Function,
        globals: &'f PrimaryMap<GlobalId, Global>,
        adviser: &'f Adviser<'f>,
        leaves: usize,
    ) -> Self {
        let limits = Limits {
            leaves,
            steps: MOST_STEPS,
            is_step: computes,
        };
        Finder {
            function,
            cuts: Cuts::within(limits, function, globals, &[]),
            adviser,
        }
    }

    pub fn in_block(&self, block: Block) -> Vec<Occurrence> {
        let (data, terms) = (&self.function.blocks[block], self.terms(block));
        let mut found = Vec::new();
        for inst in &data.insts {
            if let Some(parts) = inst.memory_op() {
                found.extend(self.accesses(block, inst, parts));
            }
            let Some(value) = inst.result() else { continue };
            let pieces = self.cuts.pieces(value, self.cuts.goal(value));
            found.extend(pieces.map(|it| self.occurrence(it, 1, Shape::Computation)));
            if terms.contains(value) {
                let pieces = self
                    .cuts
                    .pieces(value, Goal::Value)
                    .chain([self.itself(value)]);
                found.extend(pieces.map(|it| self.occurrence(it, 0, Shape::Term)));
            }
        }
        if let Terminator::Branch {
            condition: Operand::Value(condition),
            ..
        } = data.terminator
        {
            found.extend(self.branches(condition));
        }
        found
    }

    /// The tile's operations for one instruction.
    pub fn price(&self, inst: &Inst) -> u32 {
        let given = |&arg: &Operand| match arg {
            Operand::Const(ty, bits) => Given::Constant(ty, bits.into()),
            _ => Given::Value(self.function.type_of(arg)),
        };
        let results = inst.results.iter().map(|&it| self.function.values[it]);
        let price = self.adviser.price(&Signature {
            op: inst.op.clone(),
            args: inst.args.iter().map(given).collect(),
            results: results.collect(),
        });
        let unpriced = if computes(inst, self.function) {
            ROUTINE
        } else {
            1
        };
        price.map_or(unpriced, |it| {
            it.operations.iter().map(|it| u32::from(it.cycles)).sum()
        })
    }

    /// `left` is how many operations would remain of the piece.
    fn occurrence(&self, piece: Piece, left: u32, shape: impl FnOnce(Cone) -> Shape) -> Occurrence {
        let spared = match piece.values.last() {
            Some(&last) => [self.cuts.spared(&piece), vec![last]].concat(),
            None => Vec::new(),
        };
        let insts = spared.into_iter().filter_map(|it| self.cuts.definition(it));
        let prices = Vec::from_iter(insts.map(|it| self.price(it)));
        Occurrence {
            saving: prices.iter().sum::<u32>().max(1) - left,
            has_costly_step: prices.iter().any(|&it| it > 1),
            shape: shape(piece.cone),
        }
    }

    /// The value with no computation.
    fn itself(&self, value: Value) -> Piece {
        let (mut cone, ty) = (Cone::new(Goal::Value), self.function.values[value]);
        let leaf = cone.leaf(ty, self.cuts.range(value.into()));
        cone.step(Op::Copy, &[leaf], ty);
        Piece {
            cone,
            leaves: [value.into()].into_iter().collect(),
            values: Default::default(),
        }
    }

    /// The values that are added, directly or in a tree of sums, to a parameter of the block.
    fn terms(&self, block: Block) -> EntitySet<Value> {
        let data = &self.function.blocks[block];
        let (mut sums, mut terms) = (EntitySet::new(), EntitySet::new());
        sums.extend(data.params.iter().copied());
        let additions = data
            .insts
            .iter()
            .filter(|it| it.op == Op::Binary(Binary::Add));
        let values = |inst: &'f Inst| inst.args.iter().filter_map(|it| it.as_value());
        for inst in additions.clone() {
            if values(inst).any(|it| sums.contains(it)) {
                terms.extend(values(inst).filter(|&it| !sums.contains(it)));
                sums.extend(inst.result());
            }
        }
        for inst in additions.rev() {
            if inst.result().is_some_and(|it| terms.contains(it)) {
                terms.extend(values(inst));
            }
        }
        terms
    }

    fn accesses(&self, block: Block, inst: &Inst, parts: MemoryOp) -> Vec<Occurrence> {
        let moved = parts.stored.or(inst.result().map(Operand::Value));
        let Some(ty) = moved.map(|it| self.function.type_of(it)) else {
            return Vec::new();
        };
        let shape = |mode| Shape::Access {
            is_store: parts.stored.is_some(),
            ty,
            access: parts.access,
            mode,
        };
        let is_realigned = match parts.stored {
            Some(value) => parts.access.writes_back || self.is_permuted(value, MOST_MOVES),
            None => moved.is_some_and(|it| self.gets_permuted(block, it, MOST_MOVES)),
        };
        let is_speculative = parts.access.speculation == Some(bowyer_ir::Speculation::Anywhere);
        let extra = self.price(inst).saturating_sub(1);
        let modes = [
            (Mode::Plain, true, 0),
            (
                Mode::Stepping,
                parts.address.iter().any(|&it| self.is_stepped(block, it)),
                1,
            ),
            (Mode::Unaligned, parts.access.is_under_aligned(), extra),
            (Mode::Unaligned, is_realigned && !ty.is_scalar(), 2),
            (Mode::Guarded, parts.guard.is_some(), extra),
            (Mode::Speculative, is_speculative, extra),
        ];
        let occurrence = |(mode, _, saving)| Occurrence {
            shape: shape(mode),
            saving,
            has_costly_step: false,
        };
        let addends = parts.address.into_iter().filter_map(Operand::as_value);
        let pieces = addends.flat_map(|it| self.cuts.pieces(it, Goal::Value));
        let indexed =
            pieces.map(|it| self.occurrence(it, 0, |it| shape(Mode::Indexed(Box::new(it)))));
        (modes
            .into_iter()
            .filter(|it| it.1)
            .map(occurrence)
            .chain(indexed))
        .collect()
    }

    /// Whether it is a parameter of the block, which adds a constant to it.
    fn is_stepped(&self, block: Block, operand: Operand) -> bool {
        let data = &self.function.blocks[block];
        let steps = |inst: &Inst| {
            inst.op == Op::Binary(Binary::Add)
                && inst.args[0] == operand
                && inst.args[1].as_const().is_some()
        };
        operand
            .as_value()
            .is_some_and(|it| data.params.contains(&it))
            && data.insts.iter().any(steps)
    }

    fn is_permuted(&self, operand: Operand, moves: usize) -> bool {
        let inst = operand.as_value().and_then(|it| self.cuts.definition(it));
        inst.is_some_and(|inst| {
            permutes(inst)
                || moves > 0
                    && passes_lanes(inst)
                    && inst.args.iter().any(|&it| self.is_permuted(it, moves - 1))
        })
    }

    fn gets_permuted(&self, block: Block, operand: Operand, moves: usize) -> bool {
        let insts = self.function.blocks[block].insts.iter();
        insts.filter(|it| it.args.contains(&operand)).any(|inst| {
            let passes_on = |it: Value| self.gets_permuted(block, it.into(), moves - 1);
            permutes(inst)
                || moves > 0 && passes_lanes(inst) && inst.result().is_some_and(passes_on)
        })
    }

    /// Lowering may turn a branch round, so both senses count.
    fn branches(&self, condition: Value) -> impl Iterator<Item = Occurrence> {
        let goals = [false, true].map(|if_zero| Goal::Branch { if_zero });
        let pieces = goals
            .into_iter()
            .flat_map(move |it| self.cuts.pieces(condition, it));
        pieces.map(|it| self.occurrence(it, 0, Shape::Computation))
    }
}

/// Floats and divisions count too. Selection finds those by their patterns.
fn computes(inst: &Inst, function: &Function) -> bool {
    is_step(inst, function)
        || matches!(
            inst.op,
            Op::Binary(_) | Op::Float(_) | Op::Convert { .. } | Op::Vector(VectorOp::Float(_))
        )
}

fn permutes(inst: &Inst) -> bool {
    matches!(
        inst.op,
        Op::Vector(VectorOp::Permute | VectorOp::Shuffle(_))
    )
}

fn passes_lanes(inst: &Inst) -> bool {
    matches!(inst.op, Op::Bitcast | Op::Vector(VectorOp::Select))
}
