//! Compares a claimed tile file with what was measured.

use super::error::Result;
use super::findings::Findings;
use super::outline::Outline;
use bowyer_model::{Target, UnitId};
use std::collections::BTreeMap;
use std::fmt::Display;

impl Outline {
    /// Refuses a claim about other units or another instruction set, which no listing could test.
    pub fn check_claim(&self, claim: &Target) -> Result<()> {
        let (claimed, name) = (Outline::of(claim), &claim.name);
        if claimed.isa != self.isa {
            let (theirs, ours) = (&claimed.isa.name, &self.isa.name);
            Err(format!(
                "the instruction set of `{name}` ({theirs}) is not the machine's ({ours})"
            ))
        } else if claimed != *self {
            let (theirs, ours) = (claimed.unit_list(), self.unit_list());
            Err(format!(
                "the units of `{name}` ({theirs}) are not the machine's ({ours})"
            ))
        } else {
            Ok(())
        }
    }
}

impl Findings<'_> {
    /// A line for each measured fact that the claim contradicts.
    pub fn differences(&self, claim: &Target) -> Result<Vec<String>> {
        self.outline.check_claim(claim)?;
        let claimed = &claim.datapath;
        let mut lines = Vec::new();
        lines.extend(differs("buses", claimed.buses, self.wiring.buses));
        if let Some(holds) = self.bus_holds.filter(|_| claimed.buses > 0) {
            lines.extend(differs("bus_holds", claimed.bus_holds, holds));
        }
        if !self.memory.contains(&claimed.memory) {
            lines.extend(differs("memory", claimed.memory, *self.memory.start()));
        }
        for unit in self.outline.units() {
            let name = self.outline.unit_name(unit);
            let own = self.unit_differences(unit, claim);
            lines.extend(own.iter().map(|line| format!("{name}: {line}")));
        }
        Ok(lines)
    }

    fn unit_differences(&self, unit: UnitId, claim: &Target) -> Vec<String> {
        let (claimed, index) = (claim.unit(unit), usize::from(unit));
        let mut lines = Vec::new();
        lines.extend(differs(
            "registers",
            claimed.registers,
            self.wiring.registers[index],
        ));
        if let Some(found) = &self.wiring.neighbours[index] {
            let missing = claimed.neighbours.iter().filter(|it| !found.contains(it));
            lines.extend(missing.map(|it| format!("neighbour {it}: claimed, but not found")));
            let extra = found.iter().filter(|it| !claimed.neighbours.contains(it));
            lines.extend(extra.map(|it| format!("neighbour {it}: found, but not claimed")));
        }
        // One wrong number for a whole unit is one difference, however many operations show it.
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (opcode, latency) in self.measured(unit) {
            let pair = (claimed.latency_of(opcode), latency);
            alike.entry(pair).or_default().push(opcode);
        }
        let is_whole = alike.len() == 1;
        lines.extend(alike.into_iter().filter_map(|((claimed, found), opcodes)| {
            let subject = match is_whole {
                true => "latency".into(),
                false => format!("latency of {}", self.names(opcodes)),
            };
            differs(&subject, claimed, found)
        }));
        lines
    }
}

fn differs<T: PartialEq + Display>(subject: &str, claimed: T, found: T) -> Option<String> {
    (claimed != found).then(|| format!("{subject}: claimed {claimed}, measured {found}"))
}
