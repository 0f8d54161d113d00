//! How much each unit, link, bus and file of a tile is used.

use super::counts::{Counts, StallCycles};
use super::definitions::ReachingDefinitions;
use bowyer_model::{Register, Target, UnitId};
use bowyer_runtime::inspect::{Code, Instruction, Kind, Operand, Role};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Every figure is weighted by how often its bundle issues.
#[derive(Serialize)]
pub struct Usage {
    /// The stalls are among them. No unit works in those.
    pub cycles: f64,
    pub stalls: StallCycles,
    pub units: Vec<UnitUsage>,
    /// Every link of the tile, used or not.
    pub links: Vec<Link>,
    /// The cycles in which each bus is written.
    pub buses: Vec<f64>,
    /// Operands whose producer has no link to their consumer, the most frequent first.
    pub detours: Vec<Link>,
}

#[derive(Clone, Default, Serialize)]
pub struct UnitUsage {
    /// The cycles in which the unit runs one of the program's own operations.
    pub operations: f64,
    /// Those in which it only passes a value on.
    pub copies: f64,
    /// Those in which it spills or reloads a value.
    pub spills: f64,
    /// Those in which it starts nothing because an earlier operation still occupies it.
    pub occupied: f64,
    pub file_writes: f64,
    pub file_reads: f64,
    pub bus_reads: f64,
    /// How often its result is put on a bus.
    pub bus_writes: f64,
    /// The most registers of its file that are live at once, anywhere in the program.
    pub most_live: usize,
}

/// Unit `to` reads the results of unit `from`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Link {
    pub from: UnitId,
    pub to: UnitId,
    pub reads: f64,
}

type Reads = BTreeMap<(UnitId, UnitId), f64>;

impl Usage {
    pub fn new(code: &Code, counts: &Counts, target: &Target) -> Usage {
        Usage::with_definitions(code, &ReachingDefinitions::new(code), counts, target)
    }

    pub(crate) fn with_definitions(
        code: &Code,
        reaching: &ReachingDefinitions,
        counts: &Counts,
        target: &Target,
    ) -> Usage {
        let units = &target.datapath.units;
        let mut usage = Usage {
            cycles: counts.cycles(0..code.bundles.len()),
            stalls: counts.stalled(0..code.bundles.len()),
            units: vec![UnitUsage::default(); units.len()],
            links: Vec::new(),
            buses: vec![0.0; target.datapath.buses.into()],
            detours: Vec::new(),
        };
        let mut reads = Reads::new();
        for (to, unit) in (0..).zip(units.iter()) {
            reads.extend(unit.neighbours.iter().map(|&from| ((from, to), 0.0)));
        }
        for (bundle, &count) in code.bundles.iter().zip(&counts.issues) {
            (bundle.iter()).for_each(|it| usage.add(it, count, &mut reads));
            usage.add_implied_moves(bundle, count);
        }
        for (&unit, live) in &reaching.live {
            usage.unit(unit).most_live = live.iter().max().map_or(0, |&most| most.into());
        }
        usage.detours = detours(code, reaching, counts, &reads);
        usage.links = links(reads);
        usage
    }

    fn unit(&mut self, unit: UnitId) -> &mut UnitUsage {
        &mut self.units[usize::from(unit)]
    }

    fn add(&mut self, instruction: &Instruction, count: f64, reads: &mut Reads) {
        *match (instruction.kind, instruction.role) {
            (Kind::Main { unit, .. }, Role::Operation) => &mut self.unit(unit).operations,
            (Kind::Main { unit, .. }, Role::Move) => &mut self.unit(unit).copies,
            (Kind::Main { unit, .. }, _) => &mut self.unit(unit).spills,
            (Kind::Write { unit, .. }, _) => &mut self.unit(unit).file_writes,
            (Kind::Global { bus }, _) => &mut self.buses[usize::from(bus)],
        } += count;
        if let Kind::Main { unit, .. } = instruction.kind {
            let mut written = instruction.writes.iter().map(|it| it.register);
            let usage = self.unit(unit);
            usage.occupied += count * f64::from(instruction.occupancy - 1);
            if written.any(|it| matches!(it, Register::File(..))) {
                usage.file_writes += count;
            }
        }
        for &operand in &instruction.operands {
            *match (operand, instruction.kind.unit()) {
                (Operand::Register(Register::Result(from)), Some(to)) => {
                    reads.entry((from, to)).or_default()
                }
                (Operand::Register(Register::Result(from)), None) => {
                    &mut self.unit(from).bus_writes
                }
                (Operand::Register(Register::File(unit, _)), _) => &mut self.unit(unit).file_reads,
                (Operand::Register(Register::Bus(_)) | Operand::Earlier(_), Some(unit)) => {
                    &mut self.unit(unit).bus_reads
                }
                _ => continue,
            } += count;
        }
    }

    /// Each unit that a `g` operand names takes a bus, and the listing does not say which.
    fn add_implied_moves(&mut self, bundle: &[Instruction], count: f64) {
        let operands = bundle.iter().flat_map(|it| &it.operands);
        let senders = operands.filter_map(|operand| match operand {
            Operand::Earlier(unit) => Some(usize::from(*unit)),
            _ => None,
        });
        for (bus, unit) in self.buses.iter_mut().zip(BTreeSet::from_iter(senders)) {
            *bus += count;
            self.units[unit].bus_writes += count;
        }
    }
}

/// Where an operand has several possible producers, each is taken to be as likely as it is frequent.
fn detours(
    code: &Code,
    reaching: &ReachingDefinitions,
    counts: &Counts,
    linked: &Reads,
) -> Vec<Link> {
    let bundles = code.bundles.iter().zip(&counts.issues);
    let (all, counts): (Vec<_>, Vec<f64>) = bundles
        .flat_map(|(bundle, &count)| bundle.iter().map(move |it| (it, count)))
        .unzip();
    let mut detours = Reads::new();
    for (index, reader) in all.iter().enumerate() {
        if reader.role != Role::Operation || counts[index] == 0.0 {
            continue;
        }
        for operand in 0..reader.operands.len() {
            let mut producers = reaching.producers(&all, index, operand);
            producers.retain(|&producer| counts[producer] > 0.0);
            // A value that is made once and read often travels only once.
            let made: f64 = producers.iter().map(|&producer| counts[producer]).sum();
            let share = (counts[index] / made).min(1.0);
            // A destination puts a value where it is read, with no need of a link.
            let is_direct = |producer: usize| {
                let mut writes = all[producer].writes.iter();
                writes.any(|it| Operand::Register(it.register) == reader.operands[operand])
            };
            for producer in producers.into_iter().filter(|&it| !is_direct(it)) {
                let ends = all[producer].kind.unit().zip(reader.kind.unit());
                if let Some(ends) = ends.filter(|ends| !linked.contains_key(ends)) {
                    *detours.entry(ends).or_default() += counts[producer] * share;
                }
            }
        }
    }
    let mut detours = links(detours);
    detours.sort_by(|a, b| b.reads.total_cmp(&a.reads));
    detours
}

fn links(reads: Reads) -> Vec<Link> {
    let link = |((from, to), reads)| Link { from, to, reads };
    reads.into_iter().map(link).collect()
}
