//! Compares a claimed tile file with what was measured.

use super::error::Result;
use super::findings::Findings;
use super::measure::Evidence;
use super::outline::{Form, Outline};
use bowyer_model::{Banks, Behaviour, Expr, Immediates, Isa, Meaning, Opcode, Target, UnitId};
use std::collections::BTreeMap;
use std::fmt::Display;

impl Outline {
    /// Refuses a claim about other units or another instruction set, which no listing could test.
    pub fn check_claim(&self, claim: &Target) -> Result<()> {
        let (claimed, name) = (Outline::of(claim), &claim.name);
        if untimed(&claimed.isa) != untimed(&self.isa) {
            let (theirs, ours) = (&claimed.isa.name, &self.isa.name);
            Err(format!(
                "the instruction set of `{name}` ({theirs}) is not the machine's ({ours})"
            ))
        } else if claimed.unit_types != self.unit_types {
            let (theirs, ours) = (claimed.unit_list(), self.unit_list());
            Err(format!(
                "the units of `{name}` ({theirs}) are not the machine's ({ours})"
            ))
        } else {
            Ok(())
        }
    }
}

/// Operations' own latencies and occupancies are measured, so a claim may differ in them.
fn untimed(isa: &Isa) -> Isa {
    let mut isa = isa.clone();
    for operation in isa.operations.to_mut() {
        (operation.latency, operation.occupancy) = (None, 1);
    }
    isa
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
        lines.extend(self.immediate_differences(claimed.immediates));
        if let Some(found) = self
            .conflicts
            .as_ref()
            .filter(|it| !it.agree_with(claimed.banks))
        {
            let spell = |it: Option<Banks>| {
                it.map_or("none".into(), |it| {
                    format!("{} of {} bytes", it.count, it.bytes)
                })
            };
            lines.extend(differs("banks", spell(claimed.banks), spell(found.banks())));
        }
        for unit in self.outline.units() {
            let name = self.outline.unit_name(unit);
            let own = self.unit_differences(unit, claim);
            lines.extend(own.iter().map(|line| format!("{name}: {line}")));
        }
        Ok(lines)
    }

    /// The names of the operations that the claim has, but which are not held against it.
    pub fn uncompared(&self, claim: &Target) -> String {
        let units = claim.datapath.units.iter();
        let is_claimed = |&it: &Opcode| {
            units
                .clone()
                .any(|unit| unit.runs_at_some_type(&claim.isa, it))
        };
        self.outline
            .names(self.absent_io().into_iter().filter(is_claimed))
    }

    /// The operations for the world outside the tile that no unit runs. A prototype or another
    /// simulator often lacks some, though its datapath is the tile's.
    fn absent_io(&self) -> Vec<Opcode> {
        let (outline, isa) = (self.outline, &self.outline.isa);
        let is_io = |&opcode: &Opcode| {
            let Meaning { action, nodes, .. } = &isa.operation(opcode).meaning;
            matches!(
                action,
                Behaviour::Print(_)
                    | Behaviour::Host { .. }
                    | Behaviour::Fetch { .. }
                    | Behaviour::Grid { .. }
            ) || nodes.iter().any(|it| it.expr == Expr::Fetching)
        };
        let is_absent = |&it: &Opcode| {
            outline
                .units()
                .all(|unit| self.repertoire.simplest(unit, it).is_none())
        };
        isa.opcodes().filter(is_io).filter(is_absent).collect()
    }

    fn immediate_differences(&self, claimed: Option<Immediates>) -> Option<String> {
        let spell = |it: Option<Immediates>| {
            it.map_or("no limit".into(), |it| {
                format!("{} bits with {} long", it.bits, it.long)
            })
        };
        let shown = claimed.filter(|it| u32::from(it.long) < self.immediates.operands);
        let found = self.immediates.limit;
        differs("immediates", spell(claimed), spell(found)).filter(|_| shown != found)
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
        lines.extend(self.form_differences(unit, claim));
        let is_claimed = |it: &(Opcode, u16)| claimed.runs_at_some_type(&claim.isa, it.0);
        let latencies = self.latencies_of(unit).filter(is_claimed);
        lines.extend(self.timing_differences("latency", latencies, |it| claim.latency(unit, it)));
        let occupancies = self.occupancies_of(unit).filter(is_claimed);
        lines.extend(
            self.timing_differences("occupancy", occupancies, |it| claim.occupancy(unit, it)),
        );
        lines
    }

    /// A wrong width is one difference, however many forms show it.
    fn form_differences(&self, unit: UnitId, claim: &Target) -> Vec<String> {
        let (outline, claimed) = (self.outline, claim.unit(unit).width);
        let (found, evidence) = self.widths[usize::from(unit)];
        let is_claimed = |it: Form| claim.runs(unit, it.opcode, it.data_type);
        let excused = self.absent_io();
        let is_disputed = |&it: &Form| {
            is_claimed(it) != self.repertoire.runs(it) && !excused.contains(&it.opcode)
        };
        let (narrow, wide): (Vec<_>, Vec<_>) =
            (outline.forms_of(unit)).partition(|&it| outline.width(it) <= claimed.min(found));
        let mut lines = Vec::new();
        if evidence == Evidence::Copy || wide.iter().any(is_disputed) {
            lines.extend(differs("width", claimed.bits(), found.bits()));
        }
        for (claimed, verdict) in [
            (true, "claimed, but not found"),
            (false, "found, but not claimed"),
        ] {
            let has_it = |&it: &Form| {
                if claimed {
                    is_claimed(it)
                } else {
                    self.repertoire.runs(it)
                }
            };
            let had = Vec::from_iter(narrow.iter().copied().filter(has_it));
            let names = self.form_names(&had, |it| is_disputed(&it));
            lines.extend((!names.is_empty()).then(|| format!("{}: {verdict}", names.join(", "))));
        }
        lines
    }

    /// Names the chosen forms as `without` would: whole operations, whole types, and then the rest.
    fn form_names(&self, all: &[Form], is_chosen: impl Fn(Form) -> bool) -> Vec<String> {
        let (chosen, others): (Vec<_>, Vec<_>) = all.iter().partition(|&&it| is_chosen(it));
        let mut names = Vec::new();
        for &&form in &chosen {
            let (operation, data_type) = (&self.outline.operation(form).name, form.data_type);
            let name = if others.iter().all(|it| it.opcode != form.opcode) {
                operation.to_string()
            } else if others.iter().all(|it| it.data_type != data_type) {
                data_type.to_string()
            } else {
                format!("{operation}.{data_type}")
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// One wrong number for a whole unit is one difference, however many operations show it.
    fn timing_differences(
        &self,
        subject: &str,
        measured: impl Iterator<Item = (Opcode, u16)>,
        claimed: impl Fn(Opcode) -> u16,
    ) -> Vec<String> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (opcode, cycles) in measured {
            alike
                .entry((claimed(opcode), cycles))
                .or_default()
                .push(opcode);
        }
        let is_whole = alike.len() == 1;
        let line = |((claimed, found), opcodes)| match is_whole {
            true => differs(subject, claimed, found),
            false => differs(
                &format!("{subject} of {}", self.outline.names(opcodes)),
                claimed,
                found,
            ),
        };
        alike.into_iter().filter_map(line).collect()
    }
}

fn differs<T: PartialEq + Display>(subject: &str, claimed: T, found: T) -> Option<String> {
    (claimed != found).then(|| format!("{subject}: claimed {claimed}, measured {found}"))
}
