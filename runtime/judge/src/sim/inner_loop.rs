//! Runs ops until one needs more than the cells and local memory.

use super::cells::Cells;
use super::clock::Clock;
use super::fast_path::FastPath;
use super::link::Linker;
use super::ops::{Extent, OpKind};

pub enum Pause {
    /// The op with this index is left to the caller. It has changed nothing.
    At(usize),
    /// The bundles that were asked for have issued, or the program has ended, at this entry.
    Entered(u32),
}

/// Starts at op `next`, and enters no superblock once `until` bundles have issued.
#[inline(never)]
pub fn run(
    cells: &mut Cells,
    memory: &mut [u8],
    clock: &mut Clock,
    linker: &Linker,
    mut next: usize,
    until: u64,
) -> Pause {
    let (ops, sites) = (&linker.translation.ops[..], &linker.translation.sites[..]);
    let mut cells = cells.view();
    loop {
        let op = &ops[next];
        let [a, b, c] = op.sources;
        next += 1;

        macro_rules! require {
            ($condition:expr) => {
                if !$condition {
                    std::hint::cold_path();
                    return Pause::At(next - 1);
                }
            };
        }
        macro_rules! scalar {
            ($type:ty, $apply:expr) => {{
                let apply: fn($type, $type) -> _ = $apply;
                let result = apply(cells.word(a) as $type, cells.word(b) as $type) as u32;
                cells.set(
                    op.to,
                    result.into(),
                    cells.is_defined(a) & cells.is_defined(b),
                );
            }};
        }
        macro_rules! divide {
            ($type:ty, $apply:expr) => {{
                require!(cells.word(b) != 0);
                scalar!($type, $apply)
            }};
        }
        macro_rules! jump_if {
            ($type:ty, $test:tt) => {{
                require!(cells.is_defined(a) & cells.is_defined(b));
                if (cells.word(a) as $type) $test (cells.word(b) as $type) {
                    next = op.to as usize;
                }
            }};
        }
        macro_rules! address {
            ($bytes:expr) => {{
                let address = cells.word(a).wrapping_add(cells.word(b));
                require!(
                    cells.is_defined(a)
                        & cells.is_defined(b)
                        & (address & u32::from(op.alignment) == 0)
                );
                require!(address as usize + $bytes <= memory.len());
                if op.is_banked {
                    clock.visit_banks(sites[op.site as usize].elapsed, address, op.bytes.into());
                }
                address
            }};
        }
        macro_rules! load {
            ($type:ty, $extended:ty) => {{
                let address = address!(size_of::<$type>()) as usize;
                let bytes = memory[address..][..size_of::<$type>()]
                    .try_into()
                    .expect("it has that length");
                cells.set(
                    op.to,
                    (<$type>::from_le_bytes(bytes) as $extended).into(),
                    true,
                );
            }};
        }
        macro_rules! store {
            ($type:ty, $address:expr, $bits:expr) => {
                memory[$address as usize..][..size_of::<$type>()]
                    .copy_from_slice(&($bits as $type).to_le_bytes())
            };
        }

        match op.kind {
            OpKind::Move => cells.set(op.to, cells.bits(a), cells.is_defined(a)),
            OpKind::Scalar => cells.set(op.to, cells.word(a).into(), cells.is_defined(a)),
            OpKind::Double => cells.set(op.to, cells.low(a).into(), cells.is_defined(a)),
            OpKind::Add => scalar!(u32, u32::wrapping_add),
            OpKind::Sub => scalar!(u32, u32::wrapping_sub),
            OpKind::Mul => scalar!(u32, u32::wrapping_mul),
            OpKind::MulAdd => {
                let sum = (cells.word(a).wrapping_mul(cells.word(b))).wrapping_add(cells.word(c));
                cells.set(
                    op.to,
                    sum.into(),
                    cells.is_defined(a) & cells.is_defined(b) & cells.is_defined(c),
                );
            }
            OpKind::Div => divide!(u32, u32::wrapping_div),
            OpKind::Rem => divide!(u32, u32::wrapping_rem),
            OpKind::SignedDiv => divide!(i32, i32::wrapping_div),
            OpKind::SignedRem => divide!(i32, i32::wrapping_rem),
            OpKind::And => scalar!(u32, |a, b| a & b),
            OpKind::Or => scalar!(u32, |a, b| a | b),
            OpKind::Xor => scalar!(u32, |a, b| a ^ b),
            OpKind::Min => scalar!(u32, u32::min),
            OpKind::Max => scalar!(u32, u32::max),
            OpKind::SignedMin => scalar!(i32, i32::min),
            OpKind::SignedMax => scalar!(i32, i32::max),
            OpKind::Shl => scalar!(u32, u32::wrapping_shl),
            OpKind::Shr => scalar!(u32, u32::wrapping_shr),
            OpKind::SignedShr => scalar!(i32, |a, b| a.wrapping_shr(b as u32)),
            OpKind::Equal => scalar!(u32, |a, b| a == b),
            OpKind::Unequal => scalar!(u32, |a, b| a != b),
            OpKind::Less => scalar!(u32, |a, b| a < b),
            OpKind::AtMost => scalar!(u32, |a, b| a <= b),
            OpKind::SignedLess => scalar!(i32, |a, b| a < b),
            OpKind::SignedAtMost => scalar!(i32, |a, b| a <= b),
            OpKind::Select => {
                let chosen = std::hint::select_unpredictable(cells.word(a) != 0, b, c);
                cells.set(
                    op.to,
                    cells.word(chosen).into(),
                    cells.is_defined(a) & cells.is_defined(chosen),
                );
            }
            OpKind::Vector => {
                require!(cells.is_defined(a) & cells.is_defined(b) & cells.is_defined(c));
                let FastPath::Vector(apply, mask) = sites[op.site as usize].step.fast_path else {
                    unreachable!("only that path gives this op");
                };
                cells.set(
                    op.to,
                    apply(cells.bits(a), cells.bits(b), cells.bits(c)) & mask,
                    true,
                );
            }
            OpKind::Load1 => load!(u8, u32),
            OpKind::Load2 => load!(u16, u32),
            OpKind::Load4 => load!(u32, u32),
            OpKind::Load8 => load!(u64, u64),
            OpKind::Load16 => load!(u128, u128),
            OpKind::SignedLoad1 => load!(i8, u32),
            OpKind::SignedLoad2 => load!(i16, u32),
            OpKind::Address => {
                let (address, bytes) = (address!(usize::from(op.bytes)), op.bytes.into());
                cells.set(op.to, Extent::Whole { address, bytes }.bits(), true);
            }
            OpKind::Land => match (Extent::of(cells.bits(a)), cells.is_defined(b)) {
                (Extent::Whole { address, bytes: 4 }, true) => store!(u32, address, cells.low(b)),
                (Extent::Whole { address, bytes: 16 }, true) => {
                    store!(u128, address, cells.bits(b))
                }
                (Extent::Whole { address, bytes: 1 }, true) => store!(u8, address, cells.low(b)),
                (Extent::Whole { address, bytes: 2 }, true) => store!(u16, address, cells.low(b)),
                (Extent::Whole { address, bytes: 8 }, true) => store!(u64, address, cells.low(b)),
                _ => return Pause::At(next - 1),
            },
            OpKind::Apart => match (Extent::of(cells.bits(a)), Extent::of(cells.bits(b))) {
                (
                    Extent::Whole {
                        address: a,
                        bytes: m,
                    },
                    Extent::Whole {
                        address: b,
                        bytes: n,
                    },
                ) => require!(a + m <= b || b + n <= a),
                _ => return Pause::At(next - 1),
            },
            OpKind::JumpIfEqual => jump_if!(u32, ==),
            OpKind::JumpIfUnequal => jump_if!(u32, !=),
            OpKind::JumpIfLess => jump_if!(u32, <),
            OpKind::JumpIfAtMost => jump_if!(u32, <=),
            OpKind::JumpIfSignedLess => jump_if!(i32, <),
            OpKind::JumpIfSignedAtMost => jump_if!(i32, <=),
            OpKind::Jump => next = op.to as usize,
            OpKind::DispatchIfTaken if !cells.is_defined(a) => {}
            OpKind::Dispatch | OpKind::DispatchIfTaken => {
                match linker.stubs.get(&(op.to, cells.word(a))) {
                    Some(&stub) if cells.is_defined(a) => next = stub as usize,
                    _ => return Pause::At(next - 1),
                }
            }
            OpKind::Enter => {
                for copy in &ops[next..][..op.site as usize] {
                    let from = copy.sources[0];
                    cells.set(copy.to, cells.bits(from), cells.is_defined(from));
                }
                clock.tick += u64::from(a);
                clock.stalls.branch += u64::from(b);
                if clock.tick >= until {
                    return Pause::Entered(c);
                }
                next = op.to as usize;
            }
            OpKind::End => return Pause::Entered(a),
            OpKind::Evaluate | OpKind::Fault | OpKind::Link => return Pause::At(next - 1),
        }
    }
}
