//! The values at which arithmetic tends to go wrong.

use crate::choice::pick;
use bowyer_model::DataType;
use fastrand::Rng;

/// Zeros, infinities, NaNs, the ends of the subnormals and of each integer type, and halves that round.
const FLOATS: [u32; 24] = [
    0,
    1,
    2,
    0x007f_ffff,
    0x0080_0000,
    0x0080_0001,
    0x3380_0000,
    0x3eff_ffff,
    0x3f00_0000,
    0x3f7f_ffff,
    0x3f80_0000,
    0x3f80_0001,
    0x3fc0_0000,
    0x42ff_0000,
    0x4380_0000,
    0x4b80_0000,
    0x4eff_ffff,
    0x4f00_0000,
    0x4f80_0000,
    0x5f00_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7f80_0001,
    0x7fc0_0000,
];

/// The bits of one lane of this type. A word, or no type, has lanes of 32 bits.
pub fn lane(rng: &mut Rng, element: DataType) -> u64 {
    if element.is_float() {
        let magnitude = match rng.u8(..4) {
            0 => rng.u32(..),
            1 => rng.u32(0x3d00_0000..0x4300_0000) & u32::MAX << rng.u8(..23),
            _ => pick(rng, &FLOATS),
        };
        return (magnitude ^ u32::from(rng.bool()) << 31).into();
    }
    let bits = lane_bits(element);
    let near = match rng.u8(..8) {
        0 | 1 => 0,
        2 | 3 => 1 << (bits - 1),
        4 => pick(rng, &[bits / 2, bits]).into(),
        5 => 1 << rng.u32(..bits),
        6 => (rng.i64(..) >> rng.u32(64 - bits..64)).cast_unsigned(),
        _ => rng.u64(..),
    };
    near.wrapping_add_signed(pick(rng, &[-2, -1, -1, 0, 0, 1])) & u64::MAX >> (64 - bits)
}

/// A register full of lanes. Some have no lane of 0, so that they can be divisors.
pub fn vector(rng: &mut Rng, element: DataType) -> u128 {
    let (bits, least) = (lane_bits(element), rng.u64(..2));
    (0..128 / bits).fold(0, |vector, _| {
        vector << bits | u128::from(lane(rng, element).max(least))
    })
}

pub fn lane_bits(element: DataType) -> u32 {
    Some(element.bits())
        .filter(|it| (8..=64).contains(it))
        .unwrap_or(32)
}
