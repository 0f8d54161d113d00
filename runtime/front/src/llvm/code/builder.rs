//! The function being written, and the operations that all the others are made of.

use super::promises::Promises;
use super::value::{UpperBits, Val, part_types};
use crate::llvm::text::types::Ty;
use bowyer_ir::writer::number;
use bowyer_ir::{
    Binary, Block, Edge, FrameObject, Function, Inst, Location, Op, Operand, Symbol, Terminator,
    Type,
};
use smallvec::SmallVec;

/// Appends instructions to the current block of a function.
pub struct Code {
    pub function: Function,
    pub block: Block,
    pub location: Location,
    /// Whether a vector that is computed lane by lane is still loaded and stored whole. That pays if
    /// it goes to or comes from an operation of the tile.
    pub moves_vectors_whole: bool,
    /// The accesses to an `I64` whose addresses are multiples of 8.
    pub aligned: Vec<(Block, usize)>,
    pub promises: Promises,
}

impl Code {
    pub fn new(name: &str, location: Location) -> Self {
        let mut function = Function {
            name: name.into(),
            location,
            ..Function::default()
        };
        let block = function.add_block();
        function.layout.push(block);
        Code {
            function,
            block,
            location,
            moves_vectors_whole: false,
            aligned: Vec::new(),
            promises: Promises::default(),
        }
    }

    pub fn finish(mut self) -> Function {
        self.function.remove_unreachable_blocks();
        self.function
    }

    pub fn start(&mut self, block: Block) {
        self.function.layout.push(block);
        self.block = block;
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let data = &mut self.function.blocks[self.block];
        (data.terminator, data.location) = (terminator, self.location);
    }

    /// Ends the block; whatever follows is unreachable.
    pub fn stop(&mut self, terminator: Terminator) {
        self.terminate(terminator);
        let rest = self.function.add_block();
        self.start(rest);
    }

    /// Runs `body` for each offset from 0 in steps of `step`, below a positive `end`.
    pub fn repeat(&mut self, end: u32, step: u32, body: impl FnOnce(&mut Self, Operand)) {
        let (head, after) = (self.function.add_block(), self.function.add_block());
        let offset = self.function.add_param(head, Type::I32).into();
        let enter = |offset| Edge::new(head, vec![offset]);
        self.terminate(Terminator::Jump(enter(Operand::ZERO)));
        self.start(head);
        body(self, offset);
        let next = self.binary(Binary::Add, offset, number(step));
        let condition = self.binary(Binary::Ne, next, number(end));
        self.terminate(Terminator::Branch {
            condition,
            then: enter(next),
            otherwise: Edge::to(after),
        });
        self.start(after);
    }

    /// Runs `body` only if an `i1` is 1, and gives its value, or else `otherwise`.
    pub fn when(
        &mut self,
        condition: &Val,
        (ty, otherwise): (&Ty, &Val),
        body: impl FnOnce(&mut Self) -> Val,
    ) -> Val {
        let (then, join) = (self.function.add_block(), self.function.add_block());
        let to_join = |code: &mut Self, value: &Val| {
            let mut edge = Edge::to(join);
            code.flatten(ty, value, &mut edge.args);
            edge
        };
        let branch = Terminator::Branch {
            condition: self.extended(1, condition, false),
            then: Edge::to(then),
            otherwise: to_join(self, otherwise),
        };
        self.terminate(branch);
        self.start(then);
        let value = body(self);
        let jump = Terminator::Jump(to_join(self, &value));
        self.terminate(jump);
        self.start(join);
        self.parameter(join, ty)
    }

    pub fn parameter(&mut self, block: Block, ty: &Ty) -> Val {
        let mut params = part_types(ty)
            .into_iter()
            .map(|ty| self.function.add_param(block, ty).into());
        Val::assemble(ty, &mut params)
    }

    pub fn frame_object(&mut self, size: u32, align: u32) -> Operand {
        let object = FrameObject {
            size: size.max(1),
            align: raised_alignment(size, align),
        };
        Operand::Address(Symbol::Frame(self.function.frame.push(object)), 0)
    }

    pub fn emit(&mut self, op: Op, args: &[Operand], types: &[Type]) -> SmallVec<[Operand; 1]> {
        let inst = Inst::new(op, args, None, self.location);
        self.function.append_inst(self.block, inst, types)
    }

    /// Folds constants, which is also how constant expressions are evaluated.
    pub fn compute(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        match (&op, args) {
            (Op::Binary(Binary::Add), &[Operand::Address(symbol, a), Operand::Const(_, b)])
            | (Op::Binary(Binary::Add), &[Operand::Const(_, b), Operand::Address(symbol, a)]) => {
                return Operand::Address(symbol, a.wrapping_add(b as i32));
            }
            (Op::Binary(Binary::Sub), &[Operand::Address(symbol, a), Operand::Const(_, b)]) => {
                return Operand::Address(symbol, a.wrapping_sub(b as i32));
            }
            (Op::Binary(Binary::Sub), &[Operand::Address(one, a), Operand::Address(other, b)])
                if one == other =>
            {
                return Operand::i32(a.wrapping_sub(b));
            }
            (Op::Select, &[Operand::Const(_, condition), a, b]) => {
                return if condition != 0 { a } else { b };
            }
            _ => {}
        }
        let constants = args.iter().map(|arg| arg.as_const().map(u128::from));
        let constants: Option<SmallVec<[_; 3]>> = constants.collect();
        let from = args.first().map_or(ty, |&arg| self.function.type_of(arg));
        match constants
            .and_then(|args| op.compute(from, ty, &args))
            .map(u64::try_from)
        {
            Some(Ok(bits)) => Operand::Const(ty, bits),
            _ => self.emit(op, args, &[ty])[0],
        }
    }

    /// Leaves out an operation that changes nothing, such as adding 0. It is for the operations that
    /// the translation itself adds; those that the program wrote are kept as they are.
    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        use Binary::*;
        match (op, a.as_const(), b.as_const()) {
            (Add | Sub | Or | Xor | Shl | ShrS | ShrU, _, Some(0)) | (Mul, _, Some(1)) => a,
            (Add | Or | Xor, Some(0), _) | (And | Mul, _, Some(0)) => b,
            _ => self.binary_unsimplified(op, a, b),
        }
    }

    pub(super) fn binary_unsimplified(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let ty = if op.is_comparison() {
            Type::I32
        } else {
            self.function.type_of(a)
        };
        self.compute(Op::Binary(op), &[a, b], ty)
    }

    pub fn reinterpret(&mut self, operand: Operand, ty: Type) -> Operand {
        if self.function.type_of(operand) == ty {
            return operand;
        }
        self.compute(Op::Bitcast, &[operand], ty)
    }

    /// Appends operands of the [`part_types`].
    pub fn flatten(&mut self, ty: &Ty, value: &Val, parts: &mut Vec<Operand>) {
        match (ty, value) {
            (Ty::Int(1), _) => parts.push(self.extended(1, value, false)),
            (Ty::Int(_), Val::Many(limbs)) => parts.extend(limbs.iter().map(Val::operand)),
            (Ty::Int(_) | Ty::Float(_) | Ty::Half(_), _) => parts.push(value.operand()),
            _ => match ty.lanes() {
                Some(lanes) => parts.push(self.word(lanes, value)),
                None => {
                    for (index, (member, _)) in (0..).zip(ty.members()) {
                        let value = self.member(value, index);
                        self.flatten(member, &value, parts);
                    }
                }
            },
        }
    }

    /// The condition is an `i1`.
    pub fn select(&mut self, ty: &Ty, condition: &Val, a: &Val, b: &Val) -> Val {
        let condition = self.extended(1, condition, false);
        let mut parts = [Vec::new(), Vec::new()];
        self.flatten(ty, a, &mut parts[0]);
        self.flatten(ty, b, &mut parts[1]);
        let mut chosen =
            parts[0]
                .iter()
                .zip(&parts[1])
                .map(|(&a, &b)| match (ty, a.as_const(), b.as_const()) {
                    (Ty::Int(1), _, Some(0)) => self.binary(Binary::And, condition, a),
                    (Ty::Int(1), Some(1), _) => self.binary(Binary::Or, condition, b),
                    _ => self.compute(Op::Select, &[condition, a, b], self.function.type_of(a)),
                });
        match (Val::assemble(ty, &mut chosen), a, b) {
            (Val::One(chosen, _), Val::One(_, a), Val::One(_, b)) if *ty != Ty::BOOL => Val::One(
                chosen,
                UpperBits {
                    zeros: a.zeros && b.zeros,
                    signs: a.signs && b.signs,
                },
            ),
            (chosen, ..) => chosen,
        }
    }
}

/// Aligns an object of four bytes or more to a word. Programs cast byte arrays to words, which
/// works by luck on machines that allow misaligned accesses.
pub fn raised_alignment(size: u32, align: u32) -> u32 {
    align.max(1 << size.clamp(1, 4).ilog2())
}
