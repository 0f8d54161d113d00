//! Finds accesses outside their objects, by following where each address came from.
//!
//! Every value, and every word of memory, has a [`Provenance`]. An object's address plus a number
//! still belongs to that object, and an access through it must lie inside. Once an address has been
//! through other arithmetic, its object is unknown, and the access need only lie inside some object.
//! An address that owes nothing to any object must keep clear of all that the compiler has placed.

use super::memory::STACK_START;
use crate::Binary;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// What a value was computed from: the address of the object's first byte, or a constant below.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Provenance(u32);

impl Provenance {
    /// The value owes nothing to any object's address.
    pub const NUMBER: Self = Provenance(0);
    pub const UNKNOWN: Self = Provenance(1);

    pub fn object(start: u32) -> Self {
        Provenance(start)
    }

    pub fn is_object(self) -> bool {
        self.0 > Self::UNKNOWN.0
    }

    pub fn of_binary(op: Binary, a: Self, b: Self) -> Self {
        match (op, a, b) {
            _ if op.is_comparison() => Self::NUMBER,
            (Binary::Add, one, Self::NUMBER) | (Binary::Add, Self::NUMBER, one) => one,
            (Binary::Sub, one, Self::NUMBER) => one,
            (Binary::Sub, ..) if a == b && a != Self::UNKNOWN => Self::NUMBER,
            _ => Self::of_any([a, b]),
        }
    }

    /// The provenance of a value that is computed from these in any way.
    pub fn of_any(parts: impl IntoIterator<Item = Self>) -> Self {
        match parts.into_iter().all(|part| part == Self::NUMBER) {
            true => Self::NUMBER,
            false => Self::UNKNOWN,
        }
    }
}

/// A global or an array argument.
pub struct Object {
    /// As a message names it.
    pub name: String,
    pub size: u32,
    /// The size of an element, if it is known to be an array.
    pub stride: Option<u32>,
}

/// An access to check.
#[derive(Clone, Copy)]
pub struct Reach {
    /// Such as `load` or `store`.
    pub kind: &'static str,
    pub address: u32,
    pub bytes: u32,
}

#[derive(Default)]
pub struct Bounds {
    /// By address.
    pub objects: BTreeMap<u32, Object>,
    /// The same for common memory, where the bytes below the first object are the program's.
    pub common: BTreeMap<u32, Object>,
    /// What the program may address by number.
    pub reserved: Vec<Range<u32>>,
    /// Below this address, all else is the compiler's.
    pub compiler_end: u32,
    /// The sizes of frame objects and of the heap's blocks, by address.
    pub blocks: FxHashMap<u32, u32>,
    /// By aligned address, the words that do not hold a mere number.
    shadow: FxHashMap<u32, Provenance>,
}

impl Bounds {
    pub fn load(&self, reach: Reach) -> Provenance {
        let mut words = reach
            .words()
            .map(|word| self.shadow.get(&word).copied().unwrap_or_default());
        match reach.bytes {
            4 => words.next().unwrap_or_default(),
            _ => Provenance::of_any(words),
        }
    }

    pub fn store(&mut self, reach: Reach, value: Provenance) {
        let held = match reach.bytes {
            ..4 => Provenance::of_any([value, self.load(reach)]),
            4 => value,
            _ => Provenance::of_any([value]),
        };
        for word in reach.words() {
            match held {
                Provenance::NUMBER => self.shadow.remove(&word),
                _ => self.shadow.insert(word, held),
            };
        }
    }

    /// An `Err` says how an access through an address of this provenance is out of bounds.
    pub fn check(&self, reach: Reach, address: Provenance) -> Result<(), String> {
        let is_reserved = |range: &Range<u32>| reach.lies_in(range.start, range.end - range.start);
        match address {
            Provenance::NUMBER | Provenance::UNKNOWN if self.reserved.iter().any(is_reserved) => {
                Ok(())
            }
            Provenance::NUMBER => self.check_literal(reach),
            Provenance::UNKNOWN if reach.address >= STACK_START => Ok(()),
            Provenance::UNKNOWN => reach.check_in_any(&self.objects),
            Provenance(start) => match (self.objects.get(&start), self.blocks.get(&start)) {
                (Some(object), _) => reach.check_in(start, object),
                (_, Some(&size)) if !reach.lies_in(start, size) => Err(match (start, size) {
                    (STACK_START.., _) => reach.outside(start, "a local variable", size),
                    (_, 0) => format!(
                        "this {} is in a block of the heap that is empty or has been freed",
                        reach.kind
                    ),
                    _ => reach.outside(start, "a block of the heap", size),
                }),
                _ => Ok(()),
            },
        }
    }

    pub fn check_common(&self, reach: Reach) -> Result<(), String> {
        match self.common.keys().next() {
            Some(&first) if !reach.lies_in(0, first) => reach.check_in_any(&self.common),
            _ => Ok(()),
        }
    }

    fn check_literal(&self, reach: Reach) -> Result<(), String> {
        let Reach { kind, address, .. } = reach;
        let before = self
            .objects
            .range(..address.saturating_add(reach.bytes))
            .next_back();
        let hit = match before.filter(|(start, object)| address < *start + object.size) {
            Some((_, object)) => &object.name,
            None if address < 16 => return Err(format!("this {kind} goes through a null pointer")),
            None if address < self.compiler_end => "the compiler's frames, stack or spills",
            None => return Ok(()),
        };
        Err(format!(
            "this {kind} at the literal address {address} hits {hit}"
        ))
    }
}

impl Reach {
    fn words(self) -> impl Iterator<Item = u32> {
        (self.address & !3..self.address.saturating_add(self.bytes)).step_by(4)
    }

    fn lies_in(self, start: u32, size: u32) -> bool {
        u64::from(self.address.wrapping_sub(start)) + u64::from(self.bytes) <= size.into()
    }

    /// Blames the nearest object below.
    fn check_in_any(self, objects: &BTreeMap<u32, Object>) -> Result<(), String> {
        match (objects.range(..=self.address).next_back()).or(objects.first_key_value()) {
            Some((&start, object)) => self.check_in(start, object),
            None => Ok(()),
        }
    }

    fn check_in(self, start: u32, Object { name, size, stride }: &Object) -> Result<(), String> {
        match *stride {
            _ if self.lies_in(start, *size) => Ok(()),
            Some(stride) if self.bytes <= stride => Err(format!(
                "this {} of element {} is outside {name}, an array of {}",
                self.kind,
                (self.address.wrapping_sub(start) as i32).div_euclid(stride as i32),
                size / stride
            )),
            _ => Err(self.outside(start, name, *size)),
        }
    }

    fn outside(self, start: u32, name: &str, size: u32) -> String {
        let Reach { kind, bytes, .. } = self;
        let offset = self.address.wrapping_sub(start) as i32;
        format!(
            "this {bytes}-byte {kind} at offset {offset} is outside {name}, which has {size} bytes"
        )
    }
}
