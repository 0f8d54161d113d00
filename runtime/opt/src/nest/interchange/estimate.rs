//! Whether a nest would run faster with its loops exchanged.

use super::directions::{Access, Accesses, INNER, OUTER};
use super::nest::Nest;
use crate::analysis::costs::Costs;
use crate::analysis::induction::Induction;
use bowyer_ir::Function;

/// How often a loop of a nest is taken to run when nothing says.
const USUAL_TRIPS: f64 = 32.0;
/// An inner loop that runs no more often than this is unrolled in full.
const FEW_TRIPS: u32 = 8;
/// Iterations that are further apart than this hardly wait for each other.
const NEAR_ITERATIONS: i32 = 16;
/// The estimates are rough, so the new order must be this much faster.
const LEAST_GAIN: f64 = 1.5;

pub fn gains(function: &Function, nest: &Nest, accesses: &Accesses, costs: &Costs) -> bool {
    let loops = [nest.inner.induction, nest.outer];
    let is_unrolled = loops.map(|it| it.trips().is_some_and(|it| it <= FEW_TRIPS));
    let trips = loops.map(|it| expected_trips(function, it));
    let length = f64::from(costs.length(nest.inner.induction.insts(function), &[]));
    let around = nest.around().flat_map(|it| &function.blocks[it].insts);
    let outside = around.filter(|it| it.memory_op().is_none()).count();
    let cycles = |inner: usize| {
        // The outer loop's own arithmetic moves inwards, but about a counter and an address are free.
        let moved = if inner == OUTER {
            outside.saturating_sub(4)
        } else {
            0
        };
        let interval = interval(
            accesses,
            inner,
            nest.inner.arithmetic + moved,
            length,
            costs,
        );
        let filling = if is_unrolled[inner] {
            0.0
        } else {
            2.0 * length
        };
        trips[1 - inner] * (filling + trips[inner] * interval)
    };
    !is_unrolled[INNER] && LEAST_GAIN * cycles(OUTER) <= cycles(INNER)
}

fn expected_trips(function: &Function, of: &Induction) -> f64 {
    let frequency = |block| function.blocks[block].frequency.filter(|&it| it > 0.0);
    let measured = frequency(of.header).zip(frequency(of.preheader));
    (of.trips().map(f64::from))
        .or(measured.map(|(inside, outside)| inside / outside))
        .unwrap_or(USUAL_TRIPS)
}

/// The cycles of one iteration, if the loop with this index is innermost.
fn interval(
    accesses: &Accesses,
    inner: usize,
    arithmetic: usize,
    length: f64,
    costs: &Costs,
) -> f64 {
    let stride = |it: &Access| it.walk.as_ref()?.steps[inner].as_constant();
    // What stays at one address is kept in a register.
    let moving = Vec::from_iter(accesses.all.iter().filter(|it| stride(it) != Some(0)));
    let resources = costs.least_interval(moving.len(), arithmetic + 1) as f64;
    let flows = accesses.conflicts().filter(|it| !it.1.reference.is_store());
    let distances = flows.filter_map(|(store, load)| {
        let (gap, stride) = (store.gap_to(load)?, stride(store)?);
        let distance = gap.checked_neg()?.checked_div(stride)?;
        (gap % stride == 0 && (1..=NEAR_ITERATIONS).contains(&distance)).then_some(distance)
    });
    if let Some(distance) = distances.min() {
        return resources.max(length / f64::from(distance));
    }
    let size = |it: &Access| u32::from(it.reference.footprint.size);
    let is_dense = moving
        .iter()
        .all(|it| stride(it).map(i32::unsigned_abs) == Some(size(it)));
    let widest = moving.iter().map(|it| size(it)).max().filter(|_| is_dense);
    let lanes = (costs.vector_bytes.zip(widest)).map_or(1, |(vector, size)| vector / size);
    resources / f64::from(lanes.max(1))
}
