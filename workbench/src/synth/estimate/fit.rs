//! Fits a model to a library, by synthesising single operators and some sample tiles.

use super::model::{FORMAT, Model};
use super::regression::{Observation, solve};
use super::terms::{Arrival, Sum};
use super::tile::Tile;
use super::{operators, paths, samples};
use crate::synth::gates::{self, Timing};
use crate::synth::mapping::{Event, Flow, Source, Variant};
use crate::synth::measure::{Synthesis, sizes};
use crate::synth::part::{Part, Path};
use bowyer_model::Target;
use bowyer_runtime::Error;
use bowyer_specgen::design::LIBRARY;
use bowyer_specgen::hardware::Operator;
use std::collections::{BTreeMap, BTreeSet};

/// Errors count as shares of what was measured, plus so many gates or FO4 delays.
const LEAST_AREA: f64 = 500.0;
const LEAST_DELAY: f64 = 10.0;

/// Below 1, so that a large part counts for more than a small one, as it does in a tile's area.
const AREA_POWER: f64 = 0.75;

/// Which paths are the longest depends on the weights, so the delays are fitted again and again.
const ROUNDS: usize = 6;

struct Fit<'a> {
    flow: &'a Flow<'a>,
    areas: Vec<Observation>,
    delays: Vec<Observation>,
    /// Summed over the tiles.
    gates: f64,
    switching_pj: f64,
    leakage_nw: f64,
}

impl Model {
    pub fn fit(targets: &[Target], flow: &Flow) -> Result<Model, Error> {
        let mut fit = Fit {
            flow,
            areas: Vec::new(),
            delays: Vec::new(),
            gates: 0.0,
            switching_pj: 0.0,
            leakage_nw: 0.0,
        };
        let (all, technology) = (targets.len() + 1, &flow.library.technology);
        (flow.on_event)(Event::Sample { done: 0, all });
        fit.operators(&samples::operators())?;
        let mut measured = Vec::new();
        for (done, target) in (1..).zip(targets) {
            (flow.on_event)(Event::Sample { done, all });
            let synthesis = Synthesis::new(target, flow)?;
            fit.tile(target, &synthesis);
            measured.push((synthesis.timing.worst_paths(), synthesis.design));
        }
        let mut delay = solve(&fit.delays);
        for _ in 0..ROUNDS {
            let mut observations = fit.delays.clone();
            for (target, (paths, design)) in targets.iter().zip(&measured) {
                let estimated = paths::worst_paths(&Tile::new(target, design), &delay, technology);
                observations.extend(compare(paths, &estimated, technology.fo4_ns));
            }
            delay = solve(&observations);
        }
        Ok(Model {
            format: FORMAT,
            technology: technology.clone(),
            switching_pj: fit.switching_pj / fit.gates,
            leakage_nw: fit.leakage_nw / fit.gates,
            area: solve(&fit.areas),
            delay,
        })
    }
}

impl Fit<'_> {
    fn area(&mut self, sum: Sum, area: f64) {
        let measured = area / self.flow.library.technology.gate_area;
        self.areas.push(Observation {
            counts: sum.counts,
            measured,
            scale: LEAST_AREA * (1.0 + measured / LEAST_AREA).powf(AREA_POWER),
        });
    }

    fn tile(&mut self, target: &Target, synthesis: &Synthesis) {
        let (netlist, library) = (&synthesis.netlist, self.flow.library);
        let sizes = sizes(netlist);
        for (part, sum) in Tile::new(target, &synthesis.design).areas() {
            self.area(sum, sizes.get(&part).map_or(0.0, |it| it.area));
        }
        for gate in netlist.cells() {
            self.gates += library.cell(gate.cell).area / library.technology.gate_area;
            self.switching_pj += synthesis.timing.switching_pj(netlist, gate);
            self.leakage_nw += library.cell(gate.cell).leakage;
        }
    }

    fn operators(&mut self, samples: &[Operator]) -> Result<(), Error> {
        /// In nanoseconds: so late or so early that only some paths count.
        const FAR: f64 = 1e9;
        let variant = |it: &Operator| Variant {
            module: format!("tile_{}", it.kind.name()),
            parameters: (it
                .parameters()
                .into_iter()
                .map(|(name, it)| (name, it as u64)))
            .collect(),
        };
        let (variants, library) = (
            Vec::from_iter(samples.iter().map(variant)),
            self.flow.library,
        );
        let source = Source::new(&String::from_iter(LIBRARY.iter().map(|it| it.1)));
        let modules = self.flow.map(&source, &variants)?;
        for (operator, variant) in samples.iter().zip(&variants) {
            let part = Part::Operator(0, 0);
            let netlist = gates::link(library, &modules, (variant, part), &|_, _| part)?;
            self.area(
                operators::area(operator, None),
                sizes(&netlist).values().map(|it| it.area).sum(),
            );
            let longest = |start: f64, end| {
                let paths = Timing::new(&netlist, &|_| start).worst_paths();
                paths
                    .get(&end)
                    .map_or(0.0, |it| it.period() - start.max(0.0))
            };
            let delays = operators::delays(operator);
            let stages = [
                longest(FAR, part),
                longest(-FAR, part),
                longest(-FAR, Part::Control),
            ];
            let stages = delays.stages.into_iter().flatten().zip(stages);
            for (sum, time) in stages.chain(delays.through.zip(Some(longest(FAR, Part::Control)))) {
                let measured = time.max(0.0) / library.technology.fo4_ns;
                self.delays.push(Observation {
                    counts: sum.counts,
                    measured,
                    scale: measured + LEAST_DELAY,
                });
            }
        }
        Ok(())
    }
}

/// Compares the worst paths to each part: as wholes, and where they pass the same parts, in each.
/// Paths count for more the nearer they come to setting the period.
fn compare(
    measured: &BTreeMap<Part, Path>,
    estimated: &BTreeMap<Part, Arrival>,
    fo4_ns: f64,
) -> Vec<Observation> {
    let mut observations = Vec::new();
    let period = measured.values().map(Path::period).fold(0.0, f64::max);
    for (path, arrival) in measured
        .iter()
        .filter_map(|it| Some((it.1, estimated.get(it.0)?)))
    {
        let factor = if arrival.has_half_period { 2.0 } else { 1.0 };
        let scale =
            period / fo4_ns * period / path.period().max(arrival.period() * fo4_ns).min(period);
        let counts = |is_counted: &dyn Fn(Part) -> bool| {
            let steps = arrival.steps.iter().filter(|it| is_counted(it.0));
            steps
                .map(|&(_, term, count)| (term, count * factor))
                .collect()
        };
        observations.push(Observation {
            counts: counts(&|_| true),
            measured: path.period() / fo4_ns,
            scale,
        });
        let parts = BTreeSet::from_iter(arrival.steps.iter().map(|it| it.0));
        if parts == path.steps.iter().map(|it| it.0).collect() {
            observations.extend(parts.into_iter().map(|part| {
                let times = path.steps.iter().filter(|it| it.0 == part).map(|it| it.1);
                Observation {
                    counts: counts(&|it| it == part),
                    measured: factor * times.sum::<f64>() / fo4_ns,
                    scale,
                }
            }));
        }
    }
    observations
}
