//! The accesses of a nest as `base + i * steps[INNER] + j * steps[OUTER]`, and the directions of the
//! dependences between them.

use super::nest::Nest;
use crate::analysis::Context;
use crate::analysis::dependence::Reference;
use crate::analysis::induction::Induction;
use crate::analysis::polynomial::Polynomial;
use bowyer_ir::Function;

pub const INNER: usize = 0;
pub const OUTER: usize = 1;

/// More distances than this along the longer stride are not tried one by one.
const MOST_DISTANCES: i64 = 64;
/// More accesses are not compared, which bounds the time.
const MOST_ACCESSES: usize = 32;
/// In a larger span an address could wrap round to another.
const LARGEST_SPAN: i64 = 1 << 30;

pub struct Access {
    pub reference: Reference,
    /// Present if the address is affine in both loops.
    pub walk: Option<Walk>,
}

#[derive(PartialEq)]
pub struct Walk {
    pub base: Polynomial,
    pub steps: [Polynomial; 2],
}

pub struct Accesses<'a> {
    pub all: Vec<Access>,
    nest: &'a Nest<'a>,
    memory: u32,
}

impl<'a> Accesses<'a> {
    pub fn new(function: &Function, nest: &'a Nest<'a>, context: &Context) -> Option<Self> {
        let (dependences, forms) = (context.dependences(function), context.forms(function));
        let walk = |reference: &Reference| {
            let inner = nest
                .inner
                .induction
                .affine(&forms.address(reference.parts.address));
            let inner = inner.filter(|it| nest.is_fixed(&it.step))?;
            let outer = nest.outer.affine(&inner.start)?;
            Some(Walk {
                base: outer.start,
                steps: [inner.step, outer.step],
            })
        };
        let references = (nest.blocks.iter())
            .flat_map(|&it| dependences.references(function, it, Some(nest.outer)));
        let all: Vec<_> = references
            .map(|reference| Access {
                walk: walk(&reference),
                reference,
            })
            .collect();
        let memory = context.costs()?.memory;
        (all.len() <= MOST_ACCESSES).then_some(Accesses { all, nest, memory })
    }

    /// Each store with each access that may be to the same object, itself included.
    pub fn conflicts(&self) -> impl Iterator<Item = (&Access, &Access)> {
        let stores = self.all.iter().filter(|it| it.reference.is_store());
        let pairs = stores.flat_map(|store| self.all.iter().map(move |other| (store, other)));
        pairs.filter(|(a, b)| {
            let has_same_base = a
                .walk
                .as_ref()
                .zip(b.walk.as_ref())
                .is_some_and(|(a, b)| a.base.terms == b.base.terms);
            has_same_base
                || (a.reference.footprint.pointees)
                    .intersects_in_loop(&b.reference.footprint.pointees)
        })
    }

    /// Whether no dependence leads forwards in one loop and backwards in the other.
    pub fn allow_interchange(&self) -> bool {
        self.conflicts().all(|(store, other)| {
            // A load outside the inner loop would run again after stores that it did not see.
            other.reference.block == self.nest.inner.header()
                && store
                    .gap_to(other)
                    .is_some_and(|gap| self.keep_order(store, other, gap))
        })
    }

    fn keep_order(&self, store: &Access, other: &Access, gap: i32) -> bool {
        let Some(Walk { steps, .. }) = &store.walk else {
            return false;
        };
        let loops = [self.nest.inner.induction, self.nest.outer];
        let sizes = [store, other].map(|it| i64::from(it.reference.footprint.size));
        // An access that always happens stays within memory, so its address cannot wrap.
        let is_certain = !store.reference.is_guarded()
            && !other.reference.is_guarded()
            && i64::from(self.memory) <= LARGEST_SPAN;
        let axis = |index: usize| {
            let stride = i64::from(steps[index].as_constant()?);
            let most = is_certain.then(|| i64::from(self.memory) / stride.abs().max(1) + 1);
            let trips = loops[index].trips().map(i64::from).or(most)?;
            (trips * stride.abs() <= LARGEST_SPAN).then_some(Axis { stride, trips })
        };
        match (axis(INNER), axis(OUTER)) {
            (Some(inner), Some(outer)) => !may_cross([inner, outer], gap.into(), sizes),
            _ => {
                let fills =
                    |row: usize| fills_rows(loops[row], &steps[row], &steps[1 - row], sizes);
                is_certain && gap == 0 && (fills(INNER) || fills(OUTER))
            }
        }
    }
}

impl Access {
    /// How far the other lies above this one, if that is the same in all iterations.
    pub fn gap_to(&self, other: &Access) -> Option<i32> {
        let (own, other) = (self.walk.as_ref()?, other.walk.as_ref()?);
        let gap = other.base.clone().plus(&own.base, -1).as_constant();
        gap.filter(|_| own.steps == other.steps)
    }
}

/// How one loop moves an address.
#[derive(Clone, Copy)]
struct Axis {
    stride: i64,
    /// An upper bound.
    trips: i64,
}

/// Whether the accesses can share a byte at distances of opposite signs in the two loops.
fn may_cross(mut axes: [Axis; 2], gap: i64, [first, second]: [i64; 2]) -> bool {
    axes.sort_by_key(|it| it.stride.abs());
    let [short, long] = axes;
    let reach = gap.abs() + first.max(second) + (short.trips - 1) * short.stride.abs();
    let furthest = (reach / long.stride.abs().max(1)).min(long.trips - 1);
    let meets = |distance: i64| {
        (1 - second..first).any(|at| {
            let rest = at - gap - distance * long.stride;
            match rest.checked_div(short.stride) {
                Some(steps) => {
                    rest % short.stride == 0 && steps * distance < 0 && steps.abs() < short.trips
                }
                None => rest == 0,
            }
        })
    };
    furthest > MOST_DISTANCES || (1..=furthest).any(|it| meets(it) || meets(-it))
}

/// Whether the loop runs through the elements of one row, and `pitch` leads to the next row.
fn fills_rows(of: &Induction, step: &Polynomial, pitch: &Polynomial, sizes: [i64; 2]) -> bool {
    let counter = of.test.as_ref().filter(|it| it.step.abs() == 1);
    let row = counter.and_then(|it| it.distance()).zip(step.as_constant());
    row.is_some_and(|(distance, stride)| {
        let length = distance.offset(1).times(stride);
        sizes.iter().all(|&it| it <= i64::from(stride).abs())
            && (*pitch == length || *pitch == length.times(-1))
    })
}
