//! What an instruction costs on a tile. Lowering works it out, and the optimiser weighs code by it.

use bowyer_model::Placement;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// How many of the tile's operations it takes.
    pub operations: u32,
    /// The cycles from its operands to its result.
    pub latency: u32,
    /// The sum of its operations' latencies and occupancies, by which two ways to do it are ranked.
    pub work: u32,
    /// The least average time between two of them, which the units of its slowest part set.
    pub interval: f32,
    /// Whether it calls a support routine. The other figures are then rough.
    pub is_call: bool,
}

impl Cost {
    /// Of one operation that any of these units can run.
    pub fn of_placements<'a>(placements: impl Iterator<Item = &'a Placement>) -> Option<Cost> {
        let mut placements: Vec<_> = placements.collect();
        let work = |it: &Placement| u32::from(it.latency) + u32::from(it.occupancy);
        placements.sort_by_key(|it| (it.unit, work(it)));
        placements.dedup_by_key(|it| it.unit);
        let rate: f32 = placements
            .iter()
            .map(|it| 1.0 / f32::from(it.occupancy))
            .sum();
        let quickest = placements.into_iter().min_by_key(|it| work(it))?;
        Some(Cost {
            operations: 1,
            latency: quickest.latency.into(),
            work: work(quickest),
            interval: 1.0 / rate,
            is_call: false,
        })
    }

    /// With a further part, whose result is ready at this time.
    pub fn and(self, part: Cost, ready: u32) -> Cost {
        Cost {
            operations: self.operations.saturating_add(part.operations),
            latency: self.latency.max(ready),
            work: self.work.saturating_add(part.work),
            interval: self.interval.max(part.interval),
            is_call: self.is_call || part.is_call,
        }
    }
}
