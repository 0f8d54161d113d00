//! The bytes of objects to which a program only ever gives one value.

use super::places::Offsets;
use bowyer_ir::{Access, Global, GlobalId, Object, Operand, Symbol, Type, sign_extend};
use rustc_hash::FxHashMap;

/// An object with more stretches of varying bytes than this is taken to vary throughout.
const MOST_STRETCHES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Byte {
    Number(u8),
    /// Of a global's address plus an offset, counted from the lowest.
    Address(GlobalId, i32, u8),
    Varying,
}

impl Byte {
    /// Counts from the lowest.
    pub fn of(operand: Operand, index: u8) -> Self {
        match operand {
            Operand::Const(_, bits) if index < 8 => Byte::Number((bits >> (8 * index)) as u8),
            // A new mention of a function would make a call that the analyses have not seen.
            Operand::Address(Symbol::Global(id), offset) => Byte::Address(id, offset, index),
            _ => Byte::Varying,
        }
    }

    pub fn initial(global: &Global, offset: i64) -> Self {
        if !(0..global.size.into()).contains(&offset) {
            return Byte::Varying;
        }
        let offset = offset as u32;
        let mut relocations = global.relocations.iter();
        match relocations.find(|it| (it.offset..it.offset + 4).contains(&offset)) {
            Some(it) => Byte::of(
                Operand::Address(it.symbol, it.addend),
                (offset - it.offset) as u8,
            ),
            None => Byte::Number(global.bytes.get(offset as usize).copied().unwrap_or(0)),
        }
    }
}

/// Takes no account of the order of stores.
#[derive(Default)]
pub struct Contents {
    bytes: FxHashMap<(Object, i64), Byte>,
    varying: FxHashMap<Object, Vec<Offsets>>,
}

impl Contents {
    /// Notes one of the values that the byte may hold.
    pub fn add(&mut self, object: Object, offset: i64, byte: Byte) {
        let held = self.bytes.entry((object, offset)).or_insert(byte);
        if *held != byte {
            *held = Byte::Varying;
        }
    }

    /// Notes that these bytes may hold anything.
    pub fn vary(&mut self, object: Object, offsets: Offsets) {
        let stretches = self.varying.entry(object).or_default();
        let covers = |it: &Offsets| it.0 <= offsets.0 && offsets.1 <= it.1;
        if !stretches.iter().any(covers) {
            stretches.push(offsets);
        }
        if stretches.len() > MOST_STRETCHES {
            *stretches = vec![Offsets::ALL];
        }
    }

    /// What a load of a scalar gives, if that is always the same.
    pub fn load(&self, object: Object, offset: i64, access: Access, ty: Type) -> Option<Operand> {
        let byte = |index: u8| self.byte(object, offset + i64::from(index));
        if let Byte::Address(id, addend, _) = byte(0) {
            let address = Operand::Address(Symbol::Global(id), addend);
            let is_whole = (0..4).all(|index| byte(index) == Byte::of(address, index));
            return (is_whole && access.bytes == 4 && ty == Type::I32).then_some(address);
        }
        let mut bytes = (0..access.bytes).rev().map(byte);
        let bits = bytes.try_fold(0, |bits: u64, byte| match byte {
            Byte::Number(number) => Some(bits << 8 | u64::from(number)),
            _ => None,
        })?;
        let extended = sign_extend(bits, 8 * u32::from(access.bytes)) as u64;
        let bits = if access.signed { extended } else { bits };
        Some(Operand::constant(ty, bits))
    }

    fn byte(&self, object: Object, offset: i64) -> Byte {
        let mut stretches = self.varying.get(&object).into_iter().flatten();
        match self.bytes.get(&(object, offset)) {
            Some(&byte) if !stretches.any(|it| (it.0..=it.1).contains(&offset)) => byte,
            _ => Byte::Varying,
        }
    }
}
