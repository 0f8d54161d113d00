//! Listings that run each operation of a tile at each of its types, on each unit and on awkward values.
//!
//! The memory units load values from a table, and the buses and files spread them. Meanwhile every
//! other unit works through its operations, with operands from wherever it can read. So the listings
//! also use every link, and keep the pipelines full. They compute nothing of use, and never fault.

mod machine;
mod values;

use crate::choice::{percent, pick};
use bowyer_machine::asm::{Instruction, Kind, Listing, Operand, legal};
use bowyer_model::{
    BYTES_PER_DIRECTORY_ENTRY, DataType, Effect, Element, Expr, Opcode, OperandKind, Operation,
    SlotKind, Storage, Target, UnitId,
};
use fastrand::Rng;
use machine::{COMMON, Machine, SCRATCH};
use std::collections::{BTreeMap, BTreeSet};

/// The bytes of the table of values.
const TABLE: u32 = 2048;
const TRIES_PER_BUNDLE: usize = 40;
/// A unit gives an operation up if it has found no operands in so many bundles.
const PATIENCE: usize = 100;

/// An operation at a type.
type Form = (Opcode, DataType);

type Rounds<'a> = &'a dyn Fn(&mut Rng, &Operation) -> usize;

pub struct Exercise {
    /// As text. The tile needs at least 4 KiB of local memory, and room for some hundred bundles.
    pub listings: Vec<String>,
    /// How many of the units' operations and types are issued.
    pub issued: usize,
    /// Those for which no operands were found, as in `0 return none`.
    pub missed: Vec<String>,
}

/// Each unit runs each of its operations at each type, as often as `rounds` says.
pub fn exercise(rng: &mut Rng, target: &Target, rounds: Rounds) -> Exercise {
    let (mut listings, mut issued) = (Vec::new(), BTreeSet::new());
    let mut wanted = BTreeSet::new();
    for (element, mut waiting) in forms_by_element(rng, target, rounds) {
        for (unit, work) in (0..).zip(&waiting) {
            wanted.extend(work.iter().map(|&form| (unit, form)));
        }
        while waiting.iter().any(|it| !it.is_empty()) {
            let writer = Writer::new(rng, target, element, &mut issued);
            listings.push(writer.write(&mut waiting).display(target).to_string());
        }
    }
    let missed = wanted.difference(&issued).copied();
    let name = |(unit, (opcode, ty)): (UnitId, Form)| {
        format!("{unit} {} {ty:#}", target.isa.operation(opcode).name)
    };
    Exercise {
        listings,
        issued: issued.len(),
        missed: missed.map(name).collect(),
    }
}

fn forms(target: &Target) -> impl Iterator<Item = (UnitId, Form)> {
    let types = |opcode| {
        target
            .isa
            .operation(opcode)
            .types
            .iter()
            .map(move |&it| (opcode, it))
    };
    let all = move |unit| {
        target
            .isa
            .opcodes()
            .flat_map(types)
            .map(move |form| (unit, form))
    };
    let units = 0..target.datapath.units.len() as UnitId;
    // A listing runs in lockstep, where only the first sequencer branches.
    let is_for_lockstep = |unit, operation: &Operation| {
        let may_run = operation.effect() != Effect::Branch || target.unit(unit).sequencer == 0;
        may_run
            && !operation.steers_streams()
            && !operation.draws_ticket()
            && !operation.calls_grid()
    };
    units.flat_map(all).filter(move |&(unit, (opcode, ty))| {
        target.runs(unit, opcode, ty) && is_for_lockstep(unit, target.isa.operation(opcode))
    })
}

/// What is awkward depends on the lanes of the operands, so each kind of lane has listings of its own.
/// For each, this gives every unit's work.
fn forms_by_element(
    rng: &mut Rng,
    target: &Target,
    rounds: Rounds,
) -> BTreeMap<DataType, Vec<Vec<Form>>> {
    let mut groups = BTreeMap::new();
    for (unit, form @ (opcode, ty)) in forms(target) {
        let operation = target.isa.operation(opcode);
        let first = operation.meaning.parameters.first();
        let element = match first.map_or(ty, |it| it.data_type(ty)) {
            read if read.is_float() => DataType::F32,
            read => DataType::int(true, values::lane_bits(read) as u8),
        };
        let idle = || vec![Vec::new(); target.datapath.units.len()];
        groups.entry(element).or_insert_with(idle)[usize::from(unit)].extend(vec![
            form;
            rounds(
                rng, operation
            )
        ]);
    }
    groups.values_mut().flatten().for_each(|it| rng.shuffle(it));
    groups
}

struct Writer<'a> {
    rng: &'a mut Rng,
    target: &'a Target,
    element: DataType,
    machine: Machine<'a>,
    listing: Listing,
    /// The current bundle and an empty one, to check its legality.
    draft: Listing,
    /// The units that can fetch values from the table, each with its widest load.
    loaders: BTreeMap<UnitId, DataType>,
    issued: &'a mut BTreeSet<(UnitId, Form)>,
}

impl<'a> Writer<'a> {
    fn new(
        rng: &'a mut Rng,
        target: &'a Target,
        element: DataType,
        issued: &'a mut BTreeSet<(UnitId, Form)>,
    ) -> Self {
        let table = Vec::from_iter(
            (0..TABLE / 16).flat_map(|_| values::vector(rng, element).to_le_bytes()),
        );
        let load = |(id, unit): (UnitId, &bowyer_model::Unit)| {
            Some((
                id,
                unit.spill_width(&target.isa, target.isa.roles.load)?
                    .spill_type(),
            ))
        };
        Writer {
            machine: Machine::new(target, table.clone()),
            listing: Listing {
                data: vec![(SCRATCH, table)],
                common: (0..COMMON).map(|_| rng.u8(..)).collect(),
                ..Listing::default()
            },
            draft: Listing {
                bundles: vec![Vec::new(); 2],
                ..Listing::default()
            },
            loaders: (0..)
                .zip(target.datapath.units.iter())
                .filter_map(load)
                .collect(),
            rng,
            target,
            element,
            issued,
        }
    }

    /// Takes as much of each unit's work as fits in code memory.
    fn write(mut self, waiting: &mut [Vec<Form>]) -> Listing {
        /// These bundles only fill the files.
        const OPENING: u32 = 24;
        let target = self.target;
        let most = target.datapath.code_capacity()
            / target.encoding.longest.max(BYTES_PER_DIRECTORY_ENTRY);
        let mut failures = vec![0; waiting.len()];
        while waiting.iter().any(|it| !it.is_empty()) && self.machine.bundle < most / 2 {
            for (unit, (work, failures)) in (0..).zip(waiting.iter_mut().zip(&mut failures)) {
                let load = self.loaders.get(&unit).copied();
                let works = self.machine.bundle >= OPENING && (load.is_none() || self.rng.bool());
                match (work.last(), load) {
                    _ if !self.machine.is_free(unit) => {}
                    (Some(&form), _) if works => {
                        let is_issued =
                            (0..TRIES_PER_BUNDLE).any(|_| self.try_operation(unit, form));
                        *failures = if is_issued {
                            0
                        } else {
                            (*failures + 1) % PATIENCE
                        };
                        work.pop_if(|_| *failures == 0);
                        if !is_issued {
                            self.try_setting_state(unit, form);
                        }
                    }
                    (_, Some(ty)) => self.try_load(unit, ty),
                    _ => {}
                }
            }
            self.moves();
            self.end_bundle();
        }
        // A label may name the bundle after the next.
        self.end_bundle();
        while self.machine.is_storing() {
            self.end_bundle();
        }
        self.listing.sort_bundles();
        self.listing
    }

    fn end_bundle(&mut self) {
        let mut bundle = std::mem::take(&mut self.draft.bundles[0]);
        for instruction in &mut bundle {
            self.move_labels(instruction);
        }
        self.listing.bundles.push(bundle);
        self.machine.advance();
        self.listing
            .bundles
            .resize(self.machine.bundle as usize, Vec::new());
    }

    /// Labels count from the draft's bundle until that takes its place in the listing.
    fn move_labels(&self, instruction: &mut Instruction) {
        let kinds = instruction
            .operation(self.target)
            .map_or(&[][..], |it| &it.operands);
        for pair in kinds.iter().zip(&mut instruction.operands) {
            if let (OperandKind::Label, Operand::Immediate(label)) = pair {
                *label += self.machine.bundle;
            }
        }
    }

    fn try_instruction(
        &mut self,
        kind: Kind,
        operands: &[Operand],
        destinations: &[Operand],
    ) -> bool {
        let mut instruction = Instruction {
            kind,
            operands: operands.into(),
            destinations: destinations.into(),
            location: Default::default(),
            claim: None,
        };
        self.draft.bundles[0].push(instruction.clone());
        self.move_labels(&mut instruction);
        let is_issued =
            legal(&self.draft, self.target).is_ok() && self.machine.issue(&instruction).is_some();
        self.draft.bundles[0].pop_if(|_| !is_issued);
        is_issued
    }

    fn try_load(&mut self, unit: UnitId, data_type: DataType) {
        let kind = Kind::Main {
            unit,
            opcode: self.target.isa.roles.load,
            data_type,
        };
        let address = SCRATCH + self.rng.u32(..TABLE / data_type.bytes()) * data_type.bytes();
        self.try_instruction(
            kind,
            &[Operand::Immediate(address), Operand::Immediate(0)],
            &[],
        );
    }

    fn try_operation(&mut self, unit: UnitId, form @ (opcode, data_type): Form) -> bool {
        let operation = self.target.isa.operation(opcode);
        let operands = (0..operation.operands.len()).map(|it| self.operand(unit, operation, it));
        let operands = Vec::from_iter(operands);
        let destinations = operation
            .meaning
            .destinations()
            .iter()
            .map(|it| match it.storage {
                Storage::State(id) => {
                    Operand::State(id, self.rng.u16(..self.target.isa.state(id).registers))
                }
                _ => Operand::File(self.rng.u16(..self.target.unit(unit).registers)),
            });
        let destinations = Vec::from_iter(destinations);
        let kind = Kind::Main {
            unit,
            opcode,
            data_type,
        };
        self.try_instruction(kind, &operands, &destinations) && {
            self.issued.insert((unit, form));
            true
        }
    }

    /// Gives a new value to a state that the operation reads, since that may be what it lacks. The
    /// value of one that a branch reads is a bundle not far ahead.
    fn try_setting_state(&mut self, unit: UnitId, (opcode, _): Form) {
        let (target, operation) = (self.target, self.target.isa.operation(opcode));
        let states = operation.operands.iter().filter_map(|kind| match *kind {
            OperandKind::State(id) => Some(id),
            _ => None,
        });
        let Some(id) = self.rng.choice(Vec::from_iter(states)) else {
            return;
        };
        let state = target.isa.state(id);
        let (opcode, data_type) = (state.set, target.isa.operation(state.set).types[0]);
        let value = match operation.effect() {
            Effect::Branch => self.machine.bundle + 24,
            _ => self.rng.u32(..4) * 16,
        };
        let register = Operand::State(id, self.rng.u16(..state.registers));
        let units = 0..target.datapath.units.len() as UnitId;
        for unit in units.filter(|&it| state.is_shared || it == unit) {
            let kind = Kind::Main {
                unit,
                opcode,
                data_type,
            };
            if self.machine.is_free(unit)
                && self.try_instruction(kind, &[Operand::Immediate(value)], &[register])
            {
                break;
            }
        }
    }

    fn operand(&mut self, unit: UnitId, operation: &Operation, index: usize) -> Operand {
        let parameter = &operation.meaning.parameters[index];
        let is_address = parameter.scalar && parameter.element == Element::ADDRESS;
        let rng = &mut *self.rng;
        match (operation.operands[index], operation.effect()) {
            (OperandKind::State(id), _) => {
                Operand::State(id, rng.u16(..self.target.isa.state(id).registers))
            }
            // The machine does not count cycles, so a branch that reads them must lead nowhere else.
            (OperandKind::Label, _) => {
                let reads_cycle = operation
                    .meaning
                    .nodes
                    .iter()
                    .any(|it| it.expr == Expr::Cycle);
                Operand::Immediate(if reads_cycle { 1 } else { 2 })
            }
            (_, Effect::Branch) if is_address => {
                Operand::Immediate(self.machine.bundle + rng.u32(1..4))
            }
            (_, Effect::Load | Effect::Store) if is_address && percent(rng, 70) => {
                Operand::Immediate(
                    rng.u32(..SCRATCH) >> pick(rng, &[0, 1, 2])
                        & u32::MAX << pick(rng, &[0, 1, 2, 4, 4]),
                )
            }
            (OperandKind::Any, _) if percent(rng, 85) => self.register(unit, true),
            _ => Operand::Immediate(values::lane(rng, self.element) as u32),
        }
    }

    /// One that the unit may be able to read. Most come from the table, rather than from a neighbour.
    fn register(&mut self, unit: UnitId, may_be_own: bool) -> Operand {
        let (own, buses, rng) = (
            self.target.unit(unit),
            self.target.datapath.buses,
            &mut *self.rng,
        );
        if may_be_own && own.registers > 0 && percent(rng, 60) {
            Operand::File(rng.u16(..own.registers))
        } else if buses > 0 && percent(rng, if may_be_own { 50 } else { 85 }) {
            Operand::Bus(rng.u16(..buses))
        } else {
            Operand::Result(rng.choice(own.neighbours.iter().copied()).unwrap_or(unit))
        }
    }

    /// Tries a `wreg` on every unit, and a `gl` on every bus.
    fn moves(&mut self) {
        let units = self.target.datapath.units.len() as UnitId;
        for slot in self.target.encoding.slots.iter() {
            let (kind, source) = match slot.kind {
                SlotKind::Main(_) => continue,
                SlotKind::Write(unit) => {
                    let register = self.rng.u16(..self.target.unit(unit).registers);
                    (Kind::Write { unit, register }, self.register(unit, false))
                }
                SlotKind::Global(bus) => {
                    let loader = self
                        .rng
                        .choice(self.loaders.keys())
                        .filter(|_| percent(self.rng, 75));
                    let unit = loader.copied().unwrap_or_else(|| self.rng.u16(..units));
                    (Kind::Global { bus }, Operand::Result(unit))
                }
            };
            if percent(self.rng, 90) {
                self.try_instruction(kind, &[source], &[]);
            }
        }
    }
}
