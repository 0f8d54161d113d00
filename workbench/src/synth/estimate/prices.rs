//! What each operation costs in area and delay.

use super::terms::{Sum, Weights};
use super::tile::Tile;
use super::{operators, paths, unit};
use crate::synth::liberty::Technology;
use crate::synth::part::Part;
use crate::synth::report::{OperationPrice, rounded};
use bowyer_model::Opcode;
use bowyer_specgen::hardware::{Signal, Sink, UnitDesign};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct Price {
    area: f64,
    own_area: f64,
    delay: f64,
}

pub fn prices(
    tile: &Tile,
    areas: &BTreeMap<Part, Sum>,
    area: &Weights,
    delay: &Weights,
    technology: &Technology,
) -> Vec<OperationPrice> {
    let mut all = Vec::new();
    for design in tile.kinds.iter().map(|it| it.design) {
        let mut prices = BTreeMap::<Opcode, Price>::new();
        for (form, time) in design.forms.iter().zip(delays(design, delay)) {
            let price = prices.entry(form.opcode).or_default();
            price.delay = time.max(price.delay);
        }
        for index in 0..design.operators.len() {
            let users = design
                .forms
                .iter()
                .filter(|it| it.operators.contains(&index));
            let users = BTreeSet::from_iter(users.map(|it| it.opcode));
            let gates = areas[&Part::Operator(design.members[0], index)].value(area);
            for &opcode in &users {
                let price = prices.entry(opcode).or_default();
                price.area += gates;
                price.own_area += if users.len() == 1 { gates } else { 0.0 };
            }
        }
        for (&sink, mux) in &design.muxes {
            // The arms share the multiplexer's area by their widths.
            let bits: usize = mux.arms.iter().map(Vec::len).sum();
            let per_bit = unit::mux_area(sink, mux).value(area) / bits.max(1) as f64;
            let mut users = vec![BTreeSet::new(); mux.arms.len()];
            (mux.choices.iter())
                .for_each(|&(form, arm)| _ = users[arm].insert(design.forms[form].opcode));
            for (users, arm) in users.iter().zip(&mux.arms) {
                for &opcode in users {
                    let (price, gates) = (
                        prices.entry(opcode).or_default(),
                        per_bit * arm.len() as f64,
                    );
                    price.area += gates;
                    price.own_area += if users.len() == 1 { gates } else { 0.0 };
                }
            }
        }
        all.extend(prices.into_iter().map(|(opcode, price)| OperationPrice {
            operation: tile.target.isa.operation(opcode).name.to_string(),
            units: design.members.clone(),
            area: rounded(price.area * technology.gate_area),
            own_area: rounded(price.own_area * technology.gate_area),
            delay_ns: rounded(price.delay * technology.fo4_ns),
        }));
    }
    all
}

/// For each form, the longest stage of its own operators and of the multiplexers before them.
fn delays(design: &UnitDesign, weights: &Weights) -> Vec<f64> {
    let stages = |operator| {
        let delays = operators::delays(operator);
        let stages = delays
            .stages
            .map_or(Vec::from_iter(delays.through), Vec::from);
        Vec::from_iter(stages.iter().map(|it| it.value(weights)))
    };
    let stages = Vec::from_iter(design.operators.iter().map(stages));
    // For a form and one of its operators: each input's delay, and the operators that it reads in time.
    let mut inputs = BTreeMap::<_, Vec<_>>::new();
    for (&sink, mux) in &design.muxes {
        let Sink::Input(operator, _) = sink else {
            continue;
        };
        let time = paths::mux_delay(mux).value(weights);
        for &(form, arm) in &mux.choices {
            let sources = mux.arms[arm].iter().filter_map(|bit| match bit.signal()? {
                signal @ Signal::Output(source, _) if design.stage_of(signal) == mux.stage => {
                    Some(source as usize)
                }
                _ => None,
            });
            let mut sources = Vec::from_iter(sources);
            sources.dedup();
            inputs
                .entry((form, operator as usize))
                .or_default()
                .push((time, sources));
        }
    }
    let delay = |form: usize| {
        let (mut outputs, mut longest) = (BTreeMap::new(), 0.0);
        for &operator in &design.forms[form].operators {
            let arrival = |(time, sources): &(f64, Vec<usize>)| {
                time + sources
                    .iter()
                    .filter_map(|it| outputs.get(it).copied())
                    .fold(0.0, f64::max)
            };
            let own = inputs.get(&(form, operator)).into_iter().flatten();
            let mut stages = stages[operator].clone();
            stages[0] += own.map(arrival).fold(0.0, f64::max);
            outputs.insert(operator, stages[stages.len() - 1]);
            longest = stages.into_iter().fold(longest, f64::max);
        }
        longest
    };
    (0..design.forms.len()).map(delay).collect()
}
