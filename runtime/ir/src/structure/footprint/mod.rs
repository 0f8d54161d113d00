//! The bytes that an access touches, and the dependence tests between two accesses of one block.
//!
//! In iteration `k` an access starts at `base + offset + k * stride`, modulo 2^32. The base is
//! symbolic, so offsets can be compared only where the bases are the same.

#[cfg(test)]
mod tests;

use crate::{Block, FrameId, Function, FunctionId, GlobalId, LoopHints, Restrictions, Value};
use smallvec::SmallVec;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Between unequal strides, distances are tried one by one, up to this many. A dependence over more
/// iterations than that hardly constrains a pipeline.
const DISTANCES_TRIED: u32 = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    pub pointees: Pointees,
    /// What the source calls the array or the pointer.
    pub name: Option<Arc<str>>,
    /// Equal numbers stand for equal values.
    pub base: u32,
    pub offset: i32,
    pub size: u8,
    /// Present if the block repeats and the base is the same in all its iterations.
    pub stride: Option<i32>,
    /// The most iterations that the block can run in a row.
    pub trips: Option<u32>,
    /// Whether the address is sure to be aligned and within memory.
    pub cannot_fault: bool,
    /// Whether that also holds in the iterations that the source does not run.
    pub never_faults: bool,
    pub is_store: bool,
    /// See [`Access::writes_back`](crate::Access::writes_back).
    pub writes_back: bool,
    /// For a store: the fewest iterations after which a load can read what it wrote, if that is not
    /// in the same iteration. It is 0 unless [the loop's hints](crate::LoopHints) promise more.
    pub safe_distance: u32,
}

/// A piece of memory that pointer arithmetic cannot leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Object {
    Global(GlobalId),
    Frame(FunctionId, FrameId),
    /// What this `restrict` parameter of the current function points to.
    Restrict(Value),
    /// An array argument of the program, by position. Two of them may be the same array.
    Argument(u32),
}

/// The objects that an address may point into.
#[derive(Clone, Debug, PartialEq)]
pub struct Pointees {
    pub objects: SmallVec<[Object; 2]>,
    /// Whether it may also point into any object whose address has escaped.
    pub has_unknown: bool,
    /// Whether an unknown pointer can reach one of the pointees.
    pub has_escaped: bool,
    /// The parameters of the function that the address may be derived from.
    pub sources: Parameters,
    /// The parameters that some call gives the same object as one of the sources.
    pub aliases: Parameters,
    /// Those that hold throughout the function.
    pub restrictions: Restrictions,
    /// Those that hold within one run of the loop with this header. [`Self::intersects`] ignores them.
    pub restrictions_in_loop: Option<(Block, Restrictions)>,
}

/// A set of a function's parameters, with a bit for each position. The highest bit stands for all
/// later ones, and for any other source of an address.
pub type Parameters = u64;

impl Footprint {
    /// A lower bound on the dependence distance: the number of iterations, `least` or more, after
    /// which `later` can touch a byte of this access. `None` if it never does.
    pub fn overlap(&self, later: &Footprint, least: u32) -> Option<u32> {
        if self.base != later.base {
            return self.overlap_by_objects(later, least);
        }
        let pair = Pair {
            gap: later.offset.wrapping_sub(self.offset),
            window: 1 - i32::from(later.size)..=i32::from(self.size) - 1,
            last: self.trips.map(|trips| trips.saturating_sub(1)),
        };
        match (self.stride, later.stride) {
            (Some(own), Some(other)) if own == other => pair.with_equal_strides(own, least),
            (Some(own), Some(other)) => pair.with_unequal_strides(own, other, least),
            _ if least == 0 && !pair.window.contains(&pair.gap) => Some(1),
            _ => Some(least),
        }
    }

    fn overlap_by_objects(&self, later: &Footprint, least: u32) -> Option<u32> {
        // Bytes that are written back do not change, so only a store to them can be lost.
        if self.writes_back && later.is_store || later.writes_back && self.is_store {
            return Some(least);
        }
        let is_promised = least > 0 && !later.is_store;
        let distance = least.max(if is_promised { self.safe_distance } else { 0 });
        (self.pointees.intersects_in_loop(&later.pointees)).then_some(distance)
    }

    /// Whether the two can share a byte within one iteration.
    pub fn may_alias(&self, other: &Footprint) -> bool {
        self.overlap(other, 0) == Some(0)
    }

    /// The names of the two arrays, if `restrict` would tell them apart.
    pub fn confusable<'a>(&'a self, other: &'a Footprint) -> Option<(&'a str, &'a str)> {
        let names = (self.name.as_deref()?, other.name.as_deref()?);
        (names.0 != names.1 && self.pointees.intersects_in_loop(&other.pointees)).then_some(names)
    }
}

impl Object {
    pub fn may_be(self, other: Object) -> bool {
        self == other || matches!((self, other), (Object::Argument(_), Object::Argument(_)))
    }
}

impl Pointees {
    /// Adds what `restrict` promises about an access, which is in the loop with this header and
    /// these hints if one is given.
    pub fn restricted(
        self,
        promised: Restrictions,
        function: &Function,
        around: Option<(Block, LoopHints)>,
    ) -> Self {
        Pointees {
            restrictions: promised.limited_to(function.restrict_once),
            restrictions_in_loop: around
                .map(|(header, it)| (header, promised.limited_to(it.restrict))),
            ..self
        }
    }

    pub fn are_globals(&self) -> bool {
        let is_global = |it: &Object| matches!(it, Object::Global(_));
        !self.has_unknown && !self.objects.is_empty() && self.objects.iter().all(is_global)
    }

    pub fn intersects(&self, other: &Pointees) -> bool {
        let is_shared = |own: &Object| other.objects.iter().any(|&it| own.may_be(it));
        let may_meet = self.has_unknown && other.has_escaped
            || other.has_unknown && self.has_escaped
            || self.aliases & other.sources != 0 && self.objects.iter().any(is_shared);
        may_meet && !self.restrictions.separates(other.restrictions)
    }

    /// The same within one run of the loop for which both were found.
    pub fn intersects_in_loop(&self, other: &Pointees) -> bool {
        let both = self.restrictions_in_loop.zip(other.restrictions_in_loop);
        self.intersects(other) && !both.is_some_and(|(a, b)| a.0 == b.0 && a.1.separates(b.1))
    }
}

/// Two accesses with one base.
struct Pair {
    /// How far the later starts above the earlier, both in the first iteration.
    gap: i32,
    /// The gaps at which they share a byte.
    window: RangeInclusive<i32>,
    /// The greatest number that an iteration can have.
    last: Option<u32>,
}

impl Pair {
    /// With equal strides the gap depends on the distance alone, which can be solved for.
    fn with_equal_strides(&self, stride: i32, least: u32) -> Option<u32> {
        let further = self.steps_to_meet(self.gap_at(stride, least), stride)?;
        let distance = least.saturating_add(further);
        self.is_reached(distance.into()).then_some(distance)
    }

    /// At one distance the gap depends on the iteration alone: the separability test.
    fn with_unequal_strides(&self, own: i32, other: i32, least: u32) -> Option<u32> {
        if !self.is_reached(least.into()) || self.is_ruled_out(own, other, least) {
            return None;
        }
        let meets = |&distance: &u32| {
            self.steps_to_meet(self.gap_at(other, distance), other.wrapping_sub(own))
                .is_some_and(|first| self.is_reached(u64::from(first) + u64::from(distance)))
        };
        let untried = least.saturating_add(DISTANCES_TRIED);
        let beyond = self.is_reached(untried.into()).then_some(untried);
        (least..untried).find(meets).or(beyond)
    }

    /// The GCD and Banerjee tests, for all distances from `least` up at once.
    fn is_ruled_out(&self, own: i32, other: i32, least: u32) -> bool {
        let [own, other, gap, least] = [own.into(), other.into(), self.gap.into(), least.into()];
        let divisor = gcd(own, other);
        let extremes = self.last.map(i128::from).map(|last| {
            let corners = [(0, least), (0, last), (last - least, last)];
            let gaps = corners.map(|(earlier, later)| gap + later * other - earlier * own);
            gaps.into_iter().fold((gaps[0], gaps[0]), |(low, high), g| {
                (low.min(g), high.max(g))
            })
        });
        let wraps = |&(low, high): &(i128, i128)| low.abs().max(high.abs()) >= 1 << 31;
        let (divisor, (low, high)) = match extremes.filter(|extremes| !wraps(extremes)) {
            Some(extremes) => (divisor, extremes),
            None => (gcd(divisor, 1 << 32), (i128::MIN, i128::MAX)),
        };
        let mut shared = self.window.clone().map(i128::from);
        !shared.any(|at| (low..=high).contains(&at) && (at - gap) % divisor == 0)
    }

    fn is_reached(&self, iteration: u64) -> bool {
        self.last.is_none_or(|last| iteration <= last.into())
    }

    fn gap_at(&self, stride: i32, distance: u32) -> i32 {
        self.gap.wrapping_add(stride.wrapping_mul(distance as i32))
    }

    /// The fewest steps that take the gap into the window, modulo 2^32.
    fn steps_to_meet(&self, gap: i32, step: i32) -> Option<u32> {
        if step == 0 || self.window.contains(&gap) {
            return self.window.contains(&gap).then_some(0);
        }
        let twos = step.trailing_zeros();
        let inverse = inverse(step as u32 >> twos);
        let lengths = self.window.clone().map(|at| at.wrapping_sub(gap) as u32);
        lengths
            .filter(|length| length.trailing_zeros() >= twos)
            .map(|length| (length >> twos).wrapping_mul(inverse) & u32::MAX >> twos)
            .min()
    }
}

/// The inverse of an odd number modulo 2^32, by Newton's method. The number is its own inverse in
/// the low three bits, and each step doubles the count of right bits.
fn inverse(odd: u32) -> u32 {
    (0..4).fold(odd, |x, _| {
        x.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(x)))
    })
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
