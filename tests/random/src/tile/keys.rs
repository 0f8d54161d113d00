//! Gives a plain design some [`Features`]. The result may be invalid.

use super::design::{Design, Unit};
use super::scale::Scale;
use crate::choice::{pick, several};
use crate::features::{Feature, Features};
use crate::isa::{self, Occupancy};
use fastrand::Rng;

pub fn add(design: &mut Design, features: Features, rng: &mut Rng, scale: &Scale) {
    let outside = if design.bus_holds {
        design.buses.max(1)
    } else {
        1
    };
    let computers = design
        .units
        .iter()
        .filter(|it| !["BR", "DIST"].contains(&it.kind));
    let from_file = computers.map(|it| it.registers).fold(2, usize::min);
    design.extension = isa::random(rng, features, from_file + outside);
    if design.extension.has_mac_unit() {
        (0..rng.u8(1..=2)).for_each(|_| add_unit(design, "MAC", "ALU", rng));
    }
    if design.extension.branch_unit_copies {
        let branch_unit = design.units.iter().position(|it| it.kind == "BR");
        for unit in design.units.iter_mut().filter(|_| rng.bool()) {
            unit.neighbours.extend(branch_unit);
        }
    }
    if features.has(Feature::Banks) {
        add_unit(design, "MEM", "MEM", rng);
        design.banks = Some((pick(rng, &[1, 2, 2, 4, 8]), pick(rng, &[4, 4, 8, 16, 64])));
    }
    if features.has(Feature::Immediates) {
        design.immediates = Some((
            pick(rng, &[4, 5, 8, 8, 12, 16]),
            pick(rng, &[1, 1, 1, 2, 3]),
        ));
    }
    if features.has(Feature::SlowBranch) {
        slow_branches(design, rng, scale);
    }
    if features.has(Feature::Without) {
        leave_out(design, rng);
    }
    if features.has(Feature::Occupancy) {
        occupy(design, rng, scale);
    }
    if features.has(Feature::Narrow) {
        narrow(design, rng);
    }
}

/// It is wired as the first unit of the type `like` is.
fn add_unit(design: &mut Design, kind: &'static str, like: &str, rng: &mut Rng) {
    let units = &mut design.units;
    let model = units.iter().position(|it| it.kind == like);
    let model = model.or_else(|| units.iter().position(|it| it.kind == "MEM"));
    let (model, added) = (model.expect("every tile has a MEM unit"), units.len());
    units.push(Unit {
        kind,
        neighbours: units[model].neighbours.clone(),
        registers: units[model].registers,
        latency: rng.usize(1..=units[model].latency),
        ..Unit::default()
    });
    for unit in units.iter_mut().filter(|it| it.neighbours.contains(&model)) {
        unit.neighbours.push(added);
    }
}

fn slow_branches(design: &mut Design, rng: &mut Rng, scale: &Scale) {
    let longest = scale.longest_exception.min(6);
    for unit in design.units.iter_mut().filter(|it| it.kind == "BR") {
        unit.latency = rng.usize(2..=longest);
        if rng.u8(..3) == 0 {
            let name = pick(rng, &["brz", "brnz", "brlz", "brgz"]);
            unit.latencies.push((name.into(), rng.usize(1..=longest)));
        }
    }
}

/// A tile may lack these altogether, since other operations or routines can do their work.
fn dispensable(kind: &str) -> &'static str {
    match kind {
        "ALU" => {
            "imul imul imul idiv idiv idiv idiv.1s32 imul.4s32 imin imax imask blend iadds isubs \
             inot ior ixor isub igtr igtrEq ilessEq iequal vectors 16u8 4s32"
        }
        "SHIFT" => "blend shuffle ishl ishr ishr.1s32 vectors 8s16",
        "MEM" => "cmGetD 16u8 4s32 ld.8s16",
        "BR" => "brlz brlez brgz brgez brz brgout",
        _ => "",
    }
}

fn leave_out(design: &mut Design, rng: &mut Rng) {
    for kind in ["ALU", "SHIFT", "MEM", "BR"] {
        let choices = Vec::from_iter(dispensable(kind).split_whitespace());
        let common = (kind == "ALU" || rng.u8(..3) == 0).then(|| several(rng, &choices, 4));
        let units = design.units.iter_mut().filter(|it| it.kind == kind);
        for (earlier, unit) in units.enumerate() {
            // The first unit of its type runs what a program cannot do without.
            match (kind, if earlier > 0 { rng.u8(..3) } else { 0 }) {
                (_, 0) => unit.without = common.clone().unwrap_or_default(),
                ("ALU", 1) => {
                    unit.only = several(rng, &["iadd", "isub", "imul", "idiv", "iless"], 3);
                    unit.only.extend(rng.bool().then_some("icopy"));
                }
                ("MEM", 1) => unit.without = vec![pick(rng, &["ld", "st", "1s16", "1u8"])],
                _ => unit.without = several(rng, &choices, 6),
            }
            unit.without.sort_unstable();
            unit.without.dedup();
            let mut latencies = std::mem::take(&mut unit.latencies);
            latencies.retain(|it| runs(unit, &it.0));
            unit.latencies = latencies;
        }
    }
}

fn runs(unit: &Unit, name: &str) -> bool {
    !unit.without.contains(&name) && (unit.only.is_empty() || unit.only.contains(&name))
}

fn occupy(design: &mut Design, rng: &mut Rng, scale: &Scale) {
    for unit in &mut design.units {
        let built_in: &[&str] = match unit.kind {
            "ALU" => &["idiv", "idiv", "imul", "imul", "iadd", "icopy"],
            "MEM" => &["ld", "st"],
            "SHIFT" => &["ishl", "ishr", "icopy"],
            "MAC" => &["icopy"],
            _ => continue,
        };
        let own = design.extension.operations.iter();
        let own = own.filter(|it| it.units.contains(unit.kind));
        let names = Vec::from_iter(own.map(|it| &*it.name).chain(built_in.iter().copied()));
        for name in several(rng, &names, 3) {
            if rng.u8(..3) == 0 || !runs(unit, name) {
                continue;
            }
            let latency = pick(rng, &[2, 2, 3, 4, 16]).min(scale.longest_exception);
            unit.latencies.retain(|it| it.0 != name);
            unit.latencies.push((name.into(), latency));
            unit.occupancies.retain(|it| it.0 != name);
            (unit.occupancies).push((name.into(), Occupancy::random(rng, latency)));
        }
    }
}

fn narrow(design: &mut Design, rng: &mut Rng) {
    design.width = pick(rng, &[None, None, None, Some(32), Some(64)]);
    let share = if design.width.is_some() { 0.15 } else { 0.6 };
    for unit in &mut design.units {
        let is_likely_needed_wide = unit.kind == "MEM" && rng.u8(..4) > 0;
        if rng.f64() < share && !is_likely_needed_wide {
            unit.width = Some(pick(rng, &[32, 32, 64]));
        }
    }
}
