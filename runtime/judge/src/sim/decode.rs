//! A listing prepared for running: every operand, immediates too, is an index into one array.

use super::fast_path::FastPath;
use bowyer_machine::asm::{Instruction, Kind, Listing, Operand, RegisterNumbers};
use bowyer_model::{Contents, Effect, Register, Target, UnitId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub struct Code<'a> {
    steps: Vec<Step<'a>>,
    /// Where each bundle's steps start, and then where the last ends.
    starts: Vec<u32>,
    /// At the start: the registers, what `g` reads for each unit, a cell that stays undefined, and
    /// the immediates.
    pub cells: Vec<Contents>,
    pub longest_latency: u32,
}

pub struct Step<'a> {
    pub fast_path: FastPath,
    pub sources: SmallVec<[u32; 4]>,
    /// The cell that takes the result, or the bundle that a branch names.
    pub destination: u32,
    pub latency: u32,
    /// Nothing can tell if the result is written at once, so it need not wait for the cycle's end.
    pub at_once: bool,
    /// `None` for the move that a `g` operand implies, or that empties a bus.
    pub instruction: Option<&'a Instruction>,
}

impl<'a> Code<'a> {
    #[inline]
    pub fn bundle(&self, index: usize) -> Option<&[Step<'a>]> {
        let end = *self.starts.get(index + 1)?;
        Some(&self.steps[self.starts[index] as usize..end as usize])
    }
}

pub fn decode<'a>(listing: &'a Listing, target: &Target) -> Code<'a> {
    let numbers = RegisterNumbers::new(target);
    let cells = vec![None; numbers.count() as usize + target.datapath.units.len() + 1];
    let mut decoder = Decoder {
        target,
        numbers,
        cells,
        immediates: FxHashMap::default(),
    };
    let (mut steps, mut starts) = (Vec::new(), vec![0]);
    for (index, bundle) in listing.bundles.iter().enumerate() {
        // Moves mostly read what operations write, so with them first more is written at once.
        // Prints come next, so that they are written even if the bundle faults.
        let is_main = |it: &Instruction| matches!(it.kind, Kind::Main { .. });
        let mut ordered: Vec<&Instruction> = bundle.iter().collect();
        ordered.sort_by_key(|it| (is_main(it), it.effect(target) != Effect::Print));
        let sent = listing.sent_ahead(index, target).into_iter();
        steps.extend(sent.map(|unit| decoder.carry_on_bus(unit)));
        let lapsing = listing.lapsing_buses(index, target).into_iter();
        steps.extend(lapsing.map(|bus| decoder.clear_bus(bus)));
        steps.extend(ordered.iter().map(|instruction| decoder.step(instruction)));
        for at in starts[index] as usize..steps.len() {
            let cell = steps[at].destination;
            let read_later = steps[at + 1..]
                .iter()
                .any(|later| later.sources.contains(&cell));
            steps[at].at_once &= !read_later;
        }
        starts.push(steps.len() as u32);
    }
    let longest_latency = steps.iter().map(|step| step.latency).max().unwrap_or(1);
    Code {
        steps,
        starts,
        cells: decoder.cells,
        longest_latency,
    }
}

struct Decoder<'t> {
    target: &'t Target,
    numbers: RegisterNumbers,
    cells: Vec<Contents>,
    immediates: FxHashMap<u128, u32>,
}

impl Decoder<'_> {
    fn step<'a>(&mut self, instruction: &'a Instruction) -> Step<'a> {
        let target = self.target;
        let (fast_path, at_once) = match instruction.kind {
            Kind::Main {
                unit,
                opcode,
                data_type,
            } => {
                // A slower result of the same unit could land with this one, which is a fault.
                let unit = target.unit(unit);
                let is_single_cycle =
                    unit.latency == 1 && unit.latencies.iter().all(|&(_, cycles)| cycles == 1);
                (
                    FastPath::of(target.isa.operation(opcode), data_type),
                    is_single_cycle,
                )
            }
            Kind::Write { .. } | Kind::Global { .. } => (FastPath::Move, true),
        };
        let written = instruction
            .destination(target)
            .map(|register| self.numbers.of(register));
        Step {
            fast_path,
            sources: (0..instruction.operands.len())
                .map(|index| self.source(instruction, index))
                .collect(),
            destination: written.or(instruction.branch_target(target)).unwrap_or(0),
            latency: instruction.latency(target),
            at_once,
            instruction: Some(instruction),
        }
    }

    fn carry_on_bus<'a>(&self, unit: UnitId) -> Step<'a> {
        implied_move(self.numbers.of(Register::Result(unit)), self.earlier(unit))
    }

    fn clear_bus<'a>(&self, bus: u16) -> Step<'a> {
        let undefined = self.numbers.count() + self.target.datapath.units.len() as u32;
        implied_move(undefined, self.numbers.of(Register::Bus(bus)))
    }

    fn earlier(&self, unit: UnitId) -> u32 {
        self.numbers.count() + u32::from(unit)
    }

    fn source(&mut self, instruction: &Instruction, index: usize) -> u32 {
        match (instruction.operands[index], instruction.kind) {
            (Operand::Earlier(unit), _) => self.earlier(unit),
            (
                Operand::Immediate(value),
                Kind::Main {
                    opcode, data_type, ..
                },
            ) => {
                let bits = self
                    .target
                    .isa
                    .operation(opcode)
                    .immediate(data_type, index, value);
                *self.immediates.entry(bits).or_insert_with(|| {
                    self.cells.push(Some(bits));
                    self.cells.len() as u32 - 1
                })
            }
            (operand, _) => self
                .numbers
                .of(instruction.register(operand).expect("the listing is legal")),
        }
    }
}

fn implied_move<'a>(source: u32, destination: u32) -> Step<'a> {
    Step {
        fast_path: FastPath::Move,
        sources: smallvec![source],
        destination,
        latency: 1,
        at_once: true,
        instruction: None,
    }
}
