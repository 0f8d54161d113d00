//! Whether a loop's iterations may run together, and what must be tested at run time for that.
//!
//! In each block, widened code makes all its loads and then all its stores. So a load must not
//! follow closely on a store to the same bytes, and two streams of stores must never meet.

use super::graph::StreamId;
use super::region::{Refusal, Region, at_line, is_sunk};
use super::streams::{Member, Path, Stream, Streams};
use crate::analysis::polynomial::gcd;
use bowyer_ir::{Binary, Footprint, LoopHints, Object};

/// Each costs a few operations before the loop.
const MOST_CHECKS: usize = 16;
pub const MOST_ITERATIONS: usize = 64;

#[derive(Default)]
pub struct Legality {
    pub checks: Vec<Check>,
    pub flows: Vec<Flow>,
    /// For an outer loop, how many of its iterations may run together.
    pub most_together: usize,
    /// Whether some loads and stores go through one array, and are only told apart by their offsets.
    pub shares_arrays: bool,
    /// Whether some loads and stores may go through one array.
    pub has_aliases: bool,
}

#[derive(Clone, Copy)]
pub enum Check {
    /// The loads must not trail the stores closely. They move at one speed.
    Distance(Flow),
    /// The two must have no byte in common.
    Apart(StreamId, StreamId),
    /// These loads have guards, and must not fault without them.
    InMemory(StreamId),
}

/// Loads that may read what stores wrote, so many iterations later or more.
#[derive(Clone, Copy)]
pub struct Flow {
    pub store: StreamId,
    pub load: StreamId,
    pub distance: u32,
}

impl Legality {
    pub fn new(region: &Region, streams: &Streams) -> Result<Self, Refusal> {
        let mut legality = Legality {
            most_together: MOST_ITERATIONS,
            ..Legality::default()
        };
        for (id, store) in streams.streams.iter().filter(|it| it.1.is_store) {
            let others = streams
                .streams
                .iter()
                .filter(|it| !it.1.is_store || it.0 >= id);
            for (other_id, other) in others.filter(|it| store.pointees.intersects(&it.1.pointees)) {
                legality.has_aliases |= !other.is_store;
                if !store.pointees.intersects_in_loop(&other.pointees) {
                    continue;
                }
                let pair = Pair {
                    region,
                    ids: [id, other_id],
                    store,
                    other,
                };
                let is_legal = match region.is_inner_loop() {
                    true => legality.add_inner(&pair),
                    false => legality.add_outer(&pair),
                };
                is_legal.ok_or_else(|| pair.refusal())?;
            }
        }
        for (id, stream) in streams
            .streams
            .iter()
            .filter(|it| !it.1.is_store && it.1.stride.is_some())
        {
            let is_unsafe = |it: &Member| {
                it.parts.guard.is_some() && streams.load_beside((stream.block, it.index)).is_none()
            };
            if region.is_inner_loop() && stream.accesses.iter().any(is_unsafe) {
                legality.checks.push(Check::InMemory(id));
            }
        }
        match legality.checks.len() {
            ..=MOST_CHECKS => Ok(legality),
            _ => Err("too many of its arrays may overlap".into()),
        }
    }

    fn add_inner(&mut self, pair: &Pair) -> Option<()> {
        let &Pair {
            region,
            ids: [store_id, other_id],
            store,
            other,
        } = pair;
        let is_moved = store.stride == Some(0);
        (!is_moved || pair.all_sunk()).then_some(())?;
        let flow = |distance| Flow {
            store: store_id,
            load: other_id,
            distance,
        };
        if store_id == other_id {
            return store
                .stride
                .is_none_or(|it| it == 0 || store.span <= it.abs())
                .then_some(());
        } else if pair.has_one_base() && store.stride.is_some() && other.stride.is_some() {
            let is_parallel = store.stride == other.stride && !is_moved;
            match pair.least_distance(is_parallel && !other.is_store) {
                Some(distance @ 2..) if is_parallel && !other.is_store => {
                    self.flows.push(flow(distance))
                }
                // Stores a whole row apart only meet if the loop is longer than a row.
                Some(17..) if is_parallel && region.induction?.trips().is_none() => {
                    self.checks.push(Check::Apart(store_id, other_id))
                }
                Some(_) => return None,
                None => {}
            }
            return Some(());
        }
        let is_private = |it: &Object| matches!(it, Object::Frame(..));
        let promised = region.back_edge().hints.safe_distance;
        let may_trust = !other.is_store
            && !is_moved
            && pair.loads_first()
            && (store.stride.is_some() || !store.pointees.objects.iter().any(is_private));
        if may_trust && promised == LoopHints::INDEPENDENT {
        } else if may_trust
            && promised > 1
            && store.stride.is_some()
            && store.stride == other.stride
        {
            self.flows.push(flow(promised.into()));
        } else if !other.is_store
            && !is_moved
            && store.stride.is_some()
            && store.stride == other.stride
        {
            self.checks
                .push(Check::Distance(flow(pair.loads_first().into())));
        } else {
            store.path.as_ref().and(other.path.as_ref())?;
            self.checks.push(Check::Apart(store_id, other_id));
        }
        Some(())
    }

    fn add_outer(&mut self, pair: &Pair) -> Option<()> {
        let (own, other) = (pair.store.path.as_ref()?, pair.other.path.as_ref()?);
        if !pair.has_one_base() || own.step != other.step {
            let has_count = |&(index, _): &(usize, _)| {
                let test = pair.region.inductions[index].test.as_ref();
                test.is_some_and(|it| match it.op {
                    Binary::Ne => pair
                        .region
                        .is_invariant(&it.limit.clone().plus(&it.start, -1)),
                    _ => pair.region.is_invariant(&it.limit) && pair.region.is_invariant(&it.start),
                })
            };
            own.inner
                .iter()
                .chain(&other.inner)
                .all(has_count)
                .then_some(())?;
            self.checks.push(Check::Apart(pair.ids[0], pair.ids[1]));
            return Some(());
        }
        let stride = i64::from(pair.store.stride?);
        let reach = pair.inner_reach(own, other)?;
        let gap = i64::from(other.start.constant.wrapping_sub(own.start.constant));
        let meets = |iterations: i64| {
            let shared = 1 - i64::from(pair.other.span)..i64::from(pair.store.span);
            shared
                .into_iter()
                .any(|at| reach.contains(at - gap - iterations * stride))
        };
        let is_reordered = pair.ids[0] != pair.ids[1]
            && pair.store.block == pair.other.block
            && (pair.other.is_store || !pair.loads_first());
        (!is_reordered || !meets(0)).then_some(())?;
        let nearest = (1..self.most_together as i64).find(|&it| meets(it) || meets(-it));
        self.most_together = nearest.map_or(self.most_together, |it| it as usize);
        self.shares_arrays |= !pair.other.is_store;
        (self.most_together > 1).then_some(())
    }
}

struct Pair<'p, 'a> {
    region: &'p Region<'a>,
    ids: [StreamId; 2],
    store: &'p Stream,
    other: &'p Stream,
}

/// The multiples of a number that lie between two bounds.
struct Reach {
    divisor: i64,
    low: i64,
    high: i64,
}

impl Reach {
    fn contains(&self, number: i64) -> bool {
        (self.low..=self.high).contains(&number)
            && number.checked_rem(self.divisor).unwrap_or(number) == 0
    }
}

impl Pair<'_, '_> {
    fn has_one_base(&self) -> bool {
        let paths = self.store.path.as_ref().zip(self.other.path.as_ref());
        paths.is_some_and(|(a, b)| a.start.terms == b.start.terms)
    }

    fn all_sunk(&self) -> bool {
        let insts = &self.region.function.blocks[self.store.block].insts;
        (self.store.accesses.iter()).all(|it| {
            self.region
                .induction
                .is_some_and(|own| is_sunk(&insts[it.index], own))
        })
    }

    fn loads_first(&self) -> bool {
        let indices = |stream: &Stream| Vec::from_iter(stream.accesses.iter().map(|it| it.index));
        indices(self.other).iter().max() < indices(self.store).iter().min()
    }

    /// The fewest iterations between two accesses to the same byte: from a store to a load if
    /// `is_flow`, and else in any order.
    fn least_distance(&self, is_flow: bool) -> Option<u32> {
        let trips = self.region.induction.and_then(|it| it.trips());
        let footprint = |stream: &Stream, member: &Member| Footprint {
            pointees: stream.pointees.clone(),
            name: None,
            base: 0,
            offset: stream
                .path
                .as_ref()
                .map_or(0, |it| it.start.constant)
                .wrapping_add(member.offset),
            size: member.parts.access.bytes,
            stride: stream.stride,
            trips: trips.or(Some(1 << 30)),
            cannot_fault: false,
            is_store: stream.is_store,
            never_faults: false,
            writes_back: false,
            safe_distance: 0,
        };
        let pairs = self
            .store
            .accesses
            .iter()
            .flat_map(|a| self.other.accesses.iter().map(move |b| (a, b)));
        let distance = |(a, b): (&Member, &Member)| {
            let (own, other) = (footprint(self.store, a), footprint(self.other, b));
            // No run is so long that an address wraps round to meet the other.
            let is_real = |it: &u32| {
                u64::from(*it) * u64::from(own.stride.unwrap_or(0).unsigned_abs()) < 1 << 30
            };
            let forward = own
                .overlap(&other, u32::from(is_flow && b.index < a.index))
                .filter(is_real);
            let backward = other.overlap(&own, 0).filter(|it| !is_flow && is_real(it));
            forward.into_iter().chain(backward).min()
        };
        pairs.filter_map(distance).min()
    }

    /// How far the inner loops can move the other access relative to the store.
    fn inner_reach(&self, own: &Path, other: &Path) -> Option<Reach> {
        let mut reach = Reach {
            divisor: 0,
            low: 0,
            high: 0,
        };
        let steps = own
            .inner
            .iter()
            .map(|it| (it, -1))
            .chain(other.inner.iter().map(|it| (it, 1)));
        for ((index, step), sign) in steps {
            let step = sign * i64::from(step.as_constant()?);
            let repeats = self.region.inductions[*index]
                .trips()
                .map_or(1 << 30, |it| i64::from(it) - 1);
            let moved = (step * repeats).clamp(-1 << 40, 1 << 40);
            reach = Reach {
                divisor: gcd(reach.divisor, step),
                low: reach.low + moved.min(0),
                high: reach.high + moved.max(0),
            };
        }
        Some(reach)
    }

    fn refusal(&self) -> Refusal {
        let [store, other] = [self.store, self.other].map(|it| at_line(it.accesses[0].location));
        match (self.ids[0] == self.ids[1], self.other.is_store) {
            (true, _) => format!("the store{store} may write the same bytes in several iterations"),
            (_, true) => format!("the store{store} and the store{other} may write the same bytes"),
            _ => format!("the load{other} may read what the store{store} has just written"),
        }
    }
}
