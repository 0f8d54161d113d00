//! The commonest operations on lanes, as functions of whole registers that the host can vectorise.

use bowyer_model::{BinaryOp, Comparison, DataType};

pub type Function = fn(u128, u128, u128) -> u128;

/// What is done to each lane of the operands.
#[derive(Clone, Copy)]
pub enum Lanewise {
    Binary(BinaryOp),
    Compare(Comparison),
    Select,
    /// The lane of the first operand that the second names, in a whole register.
    Shuffle,
}

macro_rules! functions {
    ($what:expr, $type:ty) => {{
        const SIZE: usize = size_of::<$type>();
        const LANES: usize = 16 / SIZE;

        #[inline(always)]
        fn split(register: u128) -> [$type; LANES] {
            let bytes = register.to_le_bytes();
            std::array::from_fn(|k| <$type>::from_le_bytes(bytes.as_chunks().0[k]))
        }

        #[inline(always)]
        fn join(lane: impl Fn(usize) -> $type) -> u128 {
            let mut bytes = [0; 16];
            (0..LANES).for_each(|k| bytes.as_chunks_mut().0[k] = lane(k).to_le_bytes());
            u128::from_le_bytes(bytes)
        }

        #[inline(always)]
        fn each(a: u128, b: u128, apply: impl Fn($type, $type) -> $type) -> u128 {
            let (a, b) = (split(a), split(b));
            join(|k| apply(a[k], b[k]))
        }

        let function: Function = match $what {
            Lanewise::Binary(BinaryOp::Add) => |a, b, _| each(a, b, <$type>::wrapping_add),
            Lanewise::Binary(BinaryOp::Sub) => |a, b, _| each(a, b, <$type>::wrapping_sub),
            Lanewise::Binary(BinaryOp::Mul) => |a, b, _| each(a, b, <$type>::wrapping_mul),
            Lanewise::Binary(BinaryOp::AddSat) => |a, b, _| each(a, b, <$type>::saturating_add),
            Lanewise::Binary(BinaryOp::SubSat) => |a, b, _| each(a, b, <$type>::saturating_sub),
            Lanewise::Binary(BinaryOp::Min) => |a, b, _| each(a, b, <$type>::min),
            Lanewise::Binary(BinaryOp::Max) => |a, b, _| each(a, b, <$type>::max),
            Lanewise::Binary(BinaryOp::And) => |a, b, _| a & b,
            Lanewise::Binary(BinaryOp::Or) => |a, b, _| a | b,
            Lanewise::Binary(BinaryOp::Xor) => |a, b, _| a ^ b,
            Lanewise::Binary(BinaryOp::Shl) => {
                |a, b, _| each(a, b, |a, b| a.wrapping_shl(b as u32))
            }
            Lanewise::Binary(BinaryOp::Shr) => {
                |a, b, _| each(a, b, |a, b| a.wrapping_shr(b as u32))
            }
            Lanewise::Binary(_) => return None,
            Lanewise::Compare(Comparison::Eq) => |a, b, _| each(a, b, |a, b| (a == b).into()),
            Lanewise::Compare(Comparison::Ne) => |a, b, _| each(a, b, |a, b| (a != b).into()),
            Lanewise::Compare(Comparison::Lt) => |a, b, _| each(a, b, |a, b| (a < b).into()),
            Lanewise::Compare(Comparison::Le) => |a, b, _| each(a, b, |a, b| (a <= b).into()),
            Lanewise::Compare(Comparison::Gt) => |a, b, _| each(a, b, |a, b| (a > b).into()),
            Lanewise::Compare(Comparison::Ge) => |a, b, _| each(a, b, |a, b| (a >= b).into()),
            Lanewise::Select => |condition, a, b| {
                let chosen = each(condition, 0, |it, _| if it == 0 { 0 } else { !0 });
                a & chosen | b & !chosen
            },
            Lanewise::Shuffle => |a, indices, _| {
                let (a, indices) = (split(a), split(indices));
                join(|k| a[indices[k] as usize % LANES])
            },
        };
        Some(function)
    }};
}

/// It computes every lane of a register, of which the caller keeps those that the type has.
pub fn function(what: Lanewise, data_type: DataType) -> Option<Function> {
    let DataType::Int { signed, bits, .. } = data_type else {
        return None;
    };
    match (signed, bits) {
        _ if matches!(what, Lanewise::Shuffle) && data_type.bytes() < 16 => None,
        (true, 8) => functions!(what, i8),
        (false, 8) => functions!(what, u8),
        (true, 16) => functions!(what, i16),
        (false, 16) => functions!(what, u16),
        (true, 32) => functions!(what, i32),
        (false, 32) => functions!(what, u32),
        (true, _) => functions!(what, i64),
        (false, _) => functions!(what, u64),
    }
}
