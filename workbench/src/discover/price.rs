//! Gives a candidate its latency, from what the cost model makes of the base with that operation alone added.

use super::bench::{Bench, Tile};
use super::definition::Definition;
use super::mine::{self, Candidate, Family};
use crate::space::Error;
use crate::synth::{Model, Report};
use bowyer_model::Effect;
use bowyer_specgen::design::LATENCY;

/// Stages are seldom even, so up to this many more are tried than the whole delay needs.
const MOST_EXTRA_STAGES: u16 = 3;

pub struct Pricer<'a> {
    bench: &'a Bench<'a>,
    pub model: &'a Model,
    /// The nanoseconds that an operation's logic may take in a cycle.
    pub cycle: f64,
}

impl<'a> Pricer<'a> {
    pub fn new(bench: &'a Bench<'a>, model: &'a Model) -> Result<Self, Error> {
        let mut pricer = Pricer {
            bench,
            model,
            cycle: 0.0,
        };
        pricer.cycle = match bench.space.period {
            Some(period) => period,
            None => {
                let product = mine::multiplication(&bench.space.base).ok_or_else(|| {
                    Error::new("the base has no unit that could run a new operation").help(
                        "it needs one with a file and a result, which neither loads nor branches",
                    )
                })?;
                pricer.delay(&product)?.0
            }
        };
        Ok(pricer)
    }

    /// Sets the least latency at which no stage is longer than a cycle, or else that with the shortest
    /// stages. Returns false for a candidate that the base cannot have.
    pub fn time(&self, candidate: &mut Candidate) -> bool {
        let has_latency = !matches!(candidate.family, Family::Access | Family::Branch);
        let definition = &mut candidate.definition;
        (definition.latency, definition.is_pipelined) = (has_latency.then_some(1), true);
        let Ok((whole, tile)) = self.delay(definition) else {
            return false;
        };
        let operation = tile.target.isa.operation(tile.opcodes[0]);
        // What decides an address or a branch cannot be put off to a later stage.
        if whole <= self.cycle || operation.effect() != Effect::Pure {
            return whole <= self.cycle;
        }
        definition.is_pipelined = !operation.divides();
        let (least, mut best) = ((whole / self.cycle).ceil() as u16, None::<(f64, u16)>);
        for latency in
            (least..=least.saturating_add(MOST_EXTRA_STAGES)).filter(|it| LATENCY.contains(it))
        {
            definition.latency = Some(latency);
            let Ok((stage, _)) = self.delay(definition) else {
                return false;
            };
            if best.is_none_or(|it| stage < it.0) {
                best = Some((stage, latency));
            }
            if stage <= self.cycle {
                break;
            }
        }
        definition.latency = best.map(|it| it.1);
        best.is_some()
    }

    /// That of its longest stage.
    pub fn delay(&self, definition: &Definition) -> Result<(f64, Tile), Error> {
        let tile = self.bench.tile(std::slice::from_ref(definition))?;
        let delay = stage_delay(&self.model.estimate(&tile.target), &tile);
        Ok((delay, tile))
    }
}

fn stage_delay(report: &Report, tile: &Tile) -> f64 {
    let name = tile.name(tile.opcodes[0]);
    let own = report.operations.iter().filter(|it| it.operation == name);
    own.map(|it| it.delay_ns).fold(0.0, f64::max)
}
