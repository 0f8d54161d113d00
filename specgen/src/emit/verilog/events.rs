//! Gathers what the units ask of the tile's control: requests for the host, and faults.

use super::module::{Module, Role, any_of, first_of, joined, line, number};
use super::names;
use crate::hardware::request::{DATA_BITS, DESCRIPTOR_BITS, Kind, descriptor};
use crate::hardware::{Design, Destination};
use bowyer_model::{Target, UnitId};

/// The causes that the register `FAULT` gives.
#[derive(Clone, Copy)]
enum Fault {
    DivisionByZero = 1,
    Misaligned,
    OutsideLocal,
    OutsideCommon,
    BranchOutside,
}

fn units(target: &Target) -> impl Iterator<Item = (UnitId, String)> {
    (0..target.datapath.units.len() as UnitId).map(|it| (it, names::unit(target, it)))
}

/// Declares `requests`, `serving` and the request that is being served. A copy from common memory
/// belongs to an earlier bundle, and so comes first.
pub fn requests(top: &mut Module, target: &Target, design: &Design, item_bits: usize) {
    top.section("Requests for the host.");
    let mut all: Vec<[String; 4]> = Vec::new();
    for (unit, name) in units(target) {
        let destinations = design
            .kind_of(unit)
            .map(|it| it.destinations())
            .unwrap_or_default();
        for copy in destinations
            .into_keys()
            .filter(|it| matches!(it, Destination::Fetch { .. }))
        {
            let name = format!("{name}_{}", names::destination(target, copy));
            let kind = number(DESCRIPTOR_BITS, descriptor(Kind::Copy, 32, 3));
            all.push([
                format!("{name}_valid"),
                kind,
                top.fit(&format!("{name}_value"), DATA_BITS),
                number(1, 1),
            ]);
        }
    }
    let mut answers = Vec::new();
    for (_, name) in units(target)
        .filter(|it| top.has(&format!("{}_requests", it.1)))
        .collect::<Vec<_>>()
    {
        let is_last = format!(
            "item == {}",
            top.fit(&format!("{name}_last_item"), item_bits)
        );
        answers.push((format!("{name}_answered"), all.len()));
        all.push([
            format!("!at_end && {name}_requests"),
            format!("{name}_request"),
            format!("{name}_request_data"),
            is_last,
        ]);
    }
    if all.is_empty() {
        all.push([1, DESCRIPTOR_BITS, DATA_BITS, 1].map(|bits| number(bits, 0)));
    }
    top.declare(Role::Wire, "serving", all.len());
    top.assign(
        Role::Wire,
        "requests",
        all.len(),
        &joined(all.iter().map(|it| it[0].clone())),
    );
    let serving = Vec::from_iter((0..all.len()).map(|it| top.part("serving", it, 1)));
    for (column, name, bits) in [
        (1, "request", DESCRIPTOR_BITS),
        (2, "request_data", DATA_BITS),
        (3, "is_last_item", 1),
    ] {
        let chosen = first_of(
            serving
                .iter()
                .cloned()
                .zip(all.iter().map(|it| it[column].clone())),
        );
        top.assign(Role::Wire, name, bits, &chosen.unwrap_or_default());
    }
    for (name, index) in answers {
        if top.has(&name) {
            line!(top, "assign {name} = answered && {};", serving[index]);
        }
    }
    let flags = units(target)
        .map(|it| format!("{}_is_fetching", it.1))
        .filter(|it| top.has(it));
    let fetching = any_of(flags);
    top.assign(Role::Wire, "fetching", 1, &fetching);
}

/// Declares `fault` and `fault_address`. The lowest unit's comes first.
pub fn faults(top: &mut Module, target: &Target) {
    top.section("Faults.");
    let mut all = Vec::new();
    for (_, name) in units(target) {
        let signal = |it: &str| format!("{name}_{it}");
        if top.has(&signal("divides_by_zero")) {
            all.push((
                signal("divides_by_zero"),
                Fault::DivisionByZero,
                number(32, 0),
            ));
        }
        if top.has(&signal("misaligned")) {
            all.push((signal("misaligned"), Fault::Misaligned, signal("address")));
            all.push((signal("outside"), Fault::OutsideLocal, signal("address")));
        }
        if top.has(&signal("fetches")) {
            if !top.has("common_bytes") {
                top.declare(Role::Register, "common_bytes", 32);
                top.line("always @(posedge clk) if (rst || common_write) common_bytes <= rst ? 32'd0 : wb_dat_i;");
            }
            let [local, common, bytes] =
                [0, 32, 64].map(|first| top.part(&signal("fetch"), first, 32));
            let passes = |start, size| {
                format!(
                    "{} && {{1'b0, {start}}} + {{1'b0, {bytes}}} > {size}",
                    signal("fetches")
                )
            };
            all.push((
                passes(&common, top.fit("common_bytes", 33)),
                Fault::OutsideCommon,
                common.clone(),
            ));
            all.push((
                passes(&local, number(33, target.datapath.memory.into())),
                Fault::OutsideLocal,
                local.clone(),
            ));
        }
        if top.has(&signal("taken")) && target.encoding.has_directory {
            let leaves = format!(
                "{} && {} && {} > {}",
                signal("taken"),
                signal("is_computed"),
                signal("target"),
                top.fit("bundles", 32)
            );
            all.push((leaves, Fault::BranchOutside, signal("target")));
        }
    }
    let cause = |(when, fault, address)| (when, format!("{{3'd{}, {address}}}", fault as u8));
    let chosen = first_of(
        all.into_iter()
            .map(cause)
            .chain([(String::new(), format!("{{3'd0, {}}}", number(32, 0)))]),
    );
    top.declare(Role::Wire, "fault", 3);
    top.declare(Role::Wire, "fault_address", 32);
    line!(
        top,
        "assign {{fault, fault_address}} = {};",
        chosen.unwrap_or_default()
    );
}
