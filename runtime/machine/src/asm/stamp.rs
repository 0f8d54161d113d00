//! A comment that tells apart tiles with the same units, on which one listing would run differently.

use bowyer_ir::diagnostics::Source;
use bowyer_model::{Target, Width};

pub const STAMP: &str = "# tile stamp ";

/// A digest of what decides a listing's results: the timing, the registers and how buses behave.
/// Listings are kept, so it must never change: it is FNV-1a, and not a library's hash, and a feature
/// adds to it only where a tile uses that feature.
pub fn stamp(target: &Target) -> u32 {
    let isa = &target.isa;
    let mut facts = String::new();
    for unit in target.datapath.units.iter() {
        let own = isa.opcodes();
        let own = own.filter(|&it| isa.operation(it).unit_types.contains(&unit.unit_type));
        let mut exceptions = Vec::new();
        for opcode in own {
            let name = &isa.operation(opcode).name;
            let (latency, occupancy) =
                (unit.latency_of(isa, opcode), unit.occupancy_of(isa, opcode));
            exceptions.extend((latency != unit.latency).then(|| format!("{name}={latency}")));
            exceptions.extend((occupancy > 1).then(|| format!("{name} occupies {occupancy}")));
        }
        exceptions.sort();
        exceptions
            .extend((unit.width != Width::Word).then(|| format!("{} bits", unit.width.bits())));
        facts += &format!(
            "{} {} {};",
            unit.registers,
            unit.latency,
            exceptions.join(" ")
        );
    }
    for state in isa.states.iter() {
        let sharing = if state.is_shared { "shared" } else { "own" };
        let (name, latency) = (&state.name, state.latency.unwrap_or(0));
        facts += &format!("{name} {} {sharing} {latency};", state.data_type);
    }
    if !target.datapath.bus_holds {
        facts += "buses lapse";
    }
    facts.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}

pub fn stamp_in(source: &Source) -> Option<u32> {
    let (_, rest) = source.text().split_once(STAMP)?;
    u32::from_str_radix(rest.split_whitespace().next()?, 16).ok()
}
