//! Rewrites the instructions of one block, and splits blocks.

use crate::{
    Access, Binary, Block, Edge, Function, Inst, Location, MemoryOp, Op, Operand, Terminator, Type,
    Value,
};

/// Gathers the new instructions of a block.
pub struct Writer<'f> {
    pub function: &'f mut Function,
    pub location: Location,
    pub insts: Vec<Inst>,
}

impl<'f> Writer<'f> {
    /// Takes the block's instructions out of it, until [`Self::finish`] puts the new ones in.
    pub fn replacing(function: &'f mut Function, block: Block) -> (Self, Vec<Inst>) {
        let old = std::mem::take(&mut function.blocks[block].insts);
        let writer = Writer {
            location: function.blocks[block].location,
            insts: Vec::with_capacity(old.len()),
            function,
        };
        (writer, old)
    }

    /// Starts after the block's instructions.
    pub fn appending(function: &'f mut Function, block: Block) -> Self {
        let (mut writer, old) = Self::replacing(function, block);
        writer.insts = old;
        writer
    }

    pub fn finish(self, block: Block) {
        self.function.blocks[block].insts = self.insts;
    }

    pub fn push(&mut self, op: Op, args: &[Operand], result: Option<Value>) {
        self.insts.push(Inst::new(op, args, result, self.location));
    }

    pub fn compute(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        let result = self.function.values.push(ty);
        self.push(op, args, Some(result));
        result.into()
    }

    /// Gives an `I32`, folded if both operands are constants.
    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        if let (Operand::Const(Type::I32, a), Operand::Const(_, b)) = (a, b)
            && let Some(bits) = op.apply(32, a, b)
        {
            return Operand::Const(Type::I32, bits);
        }
        self.compute(Op::Binary(op), &[a, b], Type::I32)
    }

    /// Gives the operand itself if it has the type already.
    pub fn bitcast(&mut self, operand: Operand, ty: Type) -> Operand {
        match Op::Bitcast.fold(&[operand], ty) {
            _ if self.function.type_of(operand) == ty => operand,
            Some(constant) => constant,
            None => self.compute(Op::Bitcast, &[operand], ty),
        }
    }

    pub fn offset(&mut self, address: Operand, bytes: i32) -> Operand {
        match bytes {
            0 => address,
            _ => self.binary(Binary::Add, address, Operand::i32(bytes)),
        }
    }

    /// Gives what is loaded, which has this type.
    pub fn access(&mut self, parts: MemoryOp, loaded: Option<Type>) -> Option<Operand> {
        let result = loaded.map(|ty| self.function.values.push(ty));
        let mut inst = Inst::new(Op::Fence, &[], result, self.location);
        inst.set_memory_op(parts);
        self.insts.push(inst);
        result.map(Operand::from)
    }

    pub fn load_into(&mut self, result: Value, base: Operand, offset: u32) {
        let access = Access::plain(size_of(self.function.values[result]) as u8);
        self.push(Op::Load(access), &[base, number(offset)], Some(result));
    }

    pub fn store(&mut self, value: Operand, ty: Type, base: Operand, offset: u32) {
        let access = Access::plain(size_of(ty) as u8);
        // An edge or a call may pass an integer for a word, but a store takes only its own type.
        let value = match (self.function.type_of(value), ty) {
            (Type::I32, Type::Word) => self.compute(Op::Copy, &[value], ty),
            _ => value,
        };
        self.push(Op::Store(access), &[value, base, number(offset)], None);
    }

    /// Reads a word only for the fault that a misaligned address gives.
    pub fn probe(&mut self, address: Operand) {
        let access = Access {
            volatile: true,
            ..Access::plain(4)
        };
        self.compute(Op::Load(access), &[address, Operand::ZERO], Type::I32);
    }
}

pub fn number(number: u32) -> Operand {
    Operand::Const(Type::I32, number.into())
}

/// The bytes that a value takes when it is saved or passed in memory.
pub fn size_of(ty: Type) -> u32 {
    ty.bits().max(32) / 8
}

/// A new block with the location and frequency of `like`. It is not yet in the layout.
pub fn block_like(function: &mut Function, like: Block) -> Block {
    let block = function.add_block();
    function.blocks[block].location = function.blocks[like].location;
    function.blocks[block].frequency = function.blocks[like].frequency;
    block
}

/// Ends a block after each instruction that `ends` accepts, with a jump to a new one for the rest.
pub fn split_after(function: &mut Function, ends: impl Fn(&Inst) -> bool) {
    for mut block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        if !function.blocks[block].insts.iter().any(&ends) {
            continue;
        }
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let is_last = ends(&inst);
            function.blocks[block].insts.push(inst);
            if is_last {
                let rest = block_like(function, block);
                let jump = Terminator::Jump(Edge::to(rest));
                let terminator = std::mem::replace(&mut function.blocks[block].terminator, jump);
                function.blocks[rest].terminator = terminator;
                function.layout.push(rest);
                block = rest;
            }
        }
    }
}
