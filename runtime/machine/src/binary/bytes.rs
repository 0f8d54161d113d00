//! Little-endian numbers in a row of bytes, and fields of bits within a slot.

use bowyer_model::Field;

/// What is wrong with some bytes.
pub type Damage = String;

pub fn push_number(bytes: &mut Vec<u8>, number: u32, size: u8) {
    bytes.extend(&number.to_le_bytes()[..size.into()]);
}

pub fn sign_extend(number: u32, bytes: u8) -> u32 {
    let unused = 32 - 8 * u32::from(bytes);
    (number.cast_signed() << unused >> unused).cast_unsigned()
}

pub fn bit(bytes: &[u8], index: usize) -> bool {
    bytes[index / 8] >> (index % 8) & 1 == 1
}

pub fn set_bit(bytes: &mut [u8], index: usize) {
    bytes[index / 8] |= 1 << (index % 8);
}

pub fn field(bytes: &[u8], Field { offset, bits }: Field) -> u32 {
    let set = (0..usize::from(bits)).filter(|it| bit(bytes, usize::from(offset) + it));
    set.map(|it| 1 << it).sum()
}

pub fn set_field(bytes: &mut [u8], Field { offset, bits }: Field, value: u32) {
    for index in (0..usize::from(bits)).filter(|it| value >> it & 1 == 1) {
        set_bit(bytes, usize::from(offset) + index);
    }
}

/// The bytes that are yet to be read.
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Damage> {
        (self.0.split_off(..count)).ok_or_else(|| "it ends too early".into())
    }

    pub fn number(&mut self, size: u8) -> Result<u32, Damage> {
        let bytes = self.take(size.into())?.iter();
        Ok(bytes.rfold(0, |number, &byte| number << 8 | u32::from(byte)))
    }
}
