//! A comment that tells apart tiles with the same units, on which one listing would run differently.

use bowyer_ir::diagnostics::Source;
use bowyer_model::Target;

pub const STAMP: &str = "# tile stamp ";

/// A digest of the latencies, the files' sizes and how buses behave. Listings are kept, so it must
/// never change: it is FNV-1a, and not a library's hash.
pub fn stamp(target: &Target) -> u32 {
    let mut facts = String::new();
    for unit in target.datapath.units.iter() {
        let exceptions = unit
            .latencies
            .iter()
            .filter(|&&(_, cycles)| cycles != unit.latency);
        let mut exceptions: Vec<_> = exceptions
            .map(|&(opcode, cycles)| format!("{}={cycles}", target.isa.operation(opcode).name))
            .collect();
        exceptions.sort();
        facts += &format!(
            "{} {} {};",
            unit.registers,
            unit.latency,
            exceptions.join(" ")
        );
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
