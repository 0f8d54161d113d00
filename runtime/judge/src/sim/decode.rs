//! A listing prepared for running: every operand, immediates too, is an index into one array.
//!
//! An instruction becomes a step for its action and one for each further result, so that each can
//! take a fast path of its own. What only some tiles need, such as a test for a busy unit, is a step
//! too, and so costs the others nothing.

use super::cells::Cell;
use super::fast_path::{FastPath, Leaf, Shape};
use bowyer_machine::asm::{Instruction, Kind, Listing, Operand, RegisterNumbers, Successor};
use bowyer_model::{
    Behaviour, Contents, DataType, Effect, Environment, Opcode, Operation, Outcome, Register,
    Target, UnitId, Width,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub struct Code<'a> {
    pub target: &'a Target,
    steps: Vec<Step<'a>>,
    /// Where each bundle's steps start, and then where the last ends.
    starts: Vec<u32>,
    /// At the start: the registers, what `g` reads for each unit, each file's write port, a cell that
    /// stays undefined, and the immediates.
    pub cells: Vec<Contents>,
    /// How many of the cells can be written.
    pub registers: Cell,
    /// By bundle.
    pub successors: Vec<Successor>,
    needs_streams: Vec<bool>,
    /// At least the cycles of any bundle, with its stalls.
    pub slowest_bundle: u64,
}

#[derive(Clone)]
pub struct Step<'a> {
    pub fast_path: FastPath,
    /// The cells that the fast path reads.
    pub sources: [u32; 3],
    /// The cell that takes the result, or the bundle that a branch names.
    pub destination: u32,
    pub latency: u32,
    /// What its result fits.
    pub width: Width,
    /// It is the action of a store or a fetch, or of a branch.
    pub is_store: bool,
    pub is_branch: bool,
    /// It is an access that may meet another of its cycle in a bank.
    pub is_banked: bool,
    pub job: Job,
    /// Among the steps of its bundle.
    pub position: u32,
    /// The cells of all the instruction's operands.
    pub operands: SmallVec<[u32; 4]>,
    /// `None` for the move that a `g` operand implies, or that empties a bus.
    pub instruction: Option<&'a Instruction>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Job {
    /// Copies its operand, as far as the destination is wide.
    Move(Width),
    /// Does the operation's action. If there is none, or it has a response, this gives the first result.
    Act { gives_result: bool },
    /// Gives the result with this index.
    Result(usize),
    /// Takes the unit for `latency` cycles.
    Occupy(UnitId),
    /// Takes the unit's write port, which is `destination`, for a write that lands after `latency`.
    WritePort(UnitId),
}

impl<'a> Code<'a> {
    #[inline]
    pub fn bundle(&self, index: usize) -> Option<&[Step<'a>]> {
        let end = *self.starts.get(index + 1)?;
        Some(&self.steps[self.starts[index] as usize..end as usize])
    }

    pub fn needs_streams(&self, bundle: usize) -> bool {
        self.needs_streams.get(bundle) == Some(&true)
    }

    /// `None` for a bundle that no superblock can hold.
    pub fn lockstep_bundle(&self, index: usize) -> Option<&[Step<'a>]> {
        self.bundle(index).filter(|_| !self.needs_streams(index))
    }

    pub fn empties_bus(&self, step: &Step) -> bool {
        step.instruction.is_none() && step.sources[0] == self.registers
    }

    pub fn bundles(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Step<'_> {
    /// The index of its result among those of its instruction.
    pub fn result(&self) -> Option<usize> {
        match self.job {
            Job::Move(_) | Job::Act { gives_result: true } => Some(0),
            Job::Result(index) => Some(index),
            _ => None,
        }
    }

    fn new(job: Job, destination: u32, latency: u32) -> Self {
        Step {
            fast_path: FastPath::None,
            sources: [0; 3],
            destination,
            latency,
            width: Width::Word,
            is_store: false,
            is_branch: false,
            is_banked: false,
            job,
            position: 0,
            operands: SmallVec::new(),
            instruction: None,
        }
    }

    fn moving(source: u32, destination: u32, width: Width) -> Self {
        Step {
            fast_path: FastPath::Copy(width),
            width,
            sources: [source; 3],
            operands: smallvec![source],
            ..Step::new(Job::Move(width), destination, 1)
        }
    }
}

pub fn decode<'a>(listing: &'a Listing, target: &'a Target) -> Code<'a> {
    let mut decoder = Decoder::new(listing, target);
    let (mut steps, mut starts) = (Vec::new(), vec![0]);
    for index in 0..listing.bundles.len() {
        decoder.bundle(listing, index, &mut steps);
        starts.push(steps.len() as u32);
    }
    let slowest = |bundle: &[u32]| {
        let steps = &steps[bundle[0] as usize..bundle[1] as usize];
        let cycles = |step: &Step| {
            if step.is_branch {
                step.latency
            } else {
                step.is_banked.into()
            }
        };
        1 + steps.iter().map(cycles).sum::<u32>()
    };
    Code {
        slowest_bundle: u64::from(starts.windows(2).map(slowest).max().unwrap_or(1))
            * u64::from(target.datapath.sequencers()),
        target,
        successors: (0..listing.bundles.len())
            .map(|it| listing.successor(it, target))
            .collect(),
        needs_streams: (listing.bundles.iter())
            .map(|bundle| bundle.iter().any(|it| needs_streams(it, target)))
            .collect(),
        registers: decoder.undefined(),
        steps,
        starts,
        cells: decoder.cells,
    }
}

/// Whether it matters to the instruction which streams there are, or the run must pause after it.
fn needs_streams(instruction: &Instruction, target: &Target) -> bool {
    let unit = instruction.kind.unit();
    (instruction.operation(target).zip(unit)).is_some_and(|(operation, unit)| {
        operation.steers_streams()
            || operation.calls_grid()
            || operation.effect() == Effect::Branch && target.unit(unit).sequencer > 0
    })
}

struct Decoder<'t> {
    target: &'t Target,
    numbers: RegisterNumbers,
    cells: Vec<Contents>,
    constants: FxHashMap<u128, u32>,
    units: Vec<UnitUse>,
    /// By operation and type, for its action and for each result.
    shapes: FxHashMap<(Opcode, DataType, Option<usize>), Option<Shape>>,
}

/// What a listing does with one unit.
#[derive(Clone, Copy, Default)]
struct UnitUse {
    /// Some operation takes it for several cycles.
    may_be_busy: bool,
    /// Some write to its file takes several cycles, and so may meet one of another bundle.
    has_slow_write: bool,
    /// Some `g` operand names it.
    is_read_earlier: bool,
}

impl<'t> Decoder<'t> {
    fn new(listing: &Listing, target: &'t Target) -> Self {
        let mut units = vec![UnitUse::default(); target.datapath.units.len()];
        for instruction in listing.instructions() {
            if let Some(unit) = instruction.kind.unit() {
                let unit = &mut units[usize::from(unit)];
                unit.may_be_busy |= instruction.occupancy(target) > 1;
                unit.has_slow_write |= instruction.file_write(target).is_some_and(|it| it.1 > 1);
            }
            for operand in &instruction.operands {
                if let Operand::Earlier(unit) = *operand {
                    units[usize::from(unit)].is_read_earlier = true;
                }
            }
        }
        let numbers = RegisterNumbers::new(target);
        Decoder {
            target,
            cells: vec![None; numbers.count() as usize + 2 * units.len() + 1],
            numbers,
            constants: FxHashMap::default(),
            units,
            shapes: FxHashMap::default(),
        }
    }

    /// Moves come first, and then prints, so that they are written even if the bundle faults.
    fn bundle<'a>(&mut self, listing: &'a Listing, index: usize, steps: &mut Vec<Step<'a>>) {
        let (target, bundle, first) = (self.target, &listing.bundles[index], steps.len());
        for unit in listing.sent_ahead(index, target) {
            if self.units[usize::from(unit)].is_read_earlier {
                let result = self.numbers.of(Register::Result(unit));
                steps.push(Step::moving(result, self.earlier(unit), Width::Word));
            }
        }
        for bus in listing.lapsing_buses(index, target) {
            let bus = self.numbers.of(Register::Bus(bus));
            steps.push(Step::moving(self.undefined(), bus, Width::Word));
        }
        let is_access = |it: &Instruction| {
            (it.operation(target)).is_some_and(|operation| operation.meaning.access().is_some())
        };
        let is_banked = target.datapath.banks.is_some()
            && (bundle.iter().filter(|it| is_access(it)).count() > 1
                || target.datapath.sequencers() > 1);
        for instruction in bundle {
            let start = steps.len();
            self.instruction(instruction, index as u32, steps);
            steps[start].is_banked = is_banked && is_access(instruction);
            self.hazards(instruction, steps);
            (steps[start..].iter_mut()).for_each(|step| step.instruction = Some(instruction));
        }
        let prints =
            |step: &Step| step.instruction.map(|it| it.effect(target)) == Some(Effect::Print);
        steps[first..].sort_by_key(|step| match step.job {
            Job::Move(_)
                if step
                    .instruction
                    .is_none_or(|it| it.operation(target).is_none()) =>
            {
                0
            }
            Job::Act { .. } | Job::Result(_) if prints(step) => 1,
            Job::Occupy(_) | Job::WritePort(_) => 2,
            _ => 3,
        });
        (steps[first..].iter_mut().zip(0..)).for_each(|(step, position)| step.position = position);
    }

    fn instruction(&mut self, instruction: &Instruction, bundle: u32, steps: &mut Vec<Step>) {
        let target = self.target;
        let operands: SmallVec<[u32; 4]> = (0..instruction.operands.len())
            .map(|index| self.source(instruction, index))
            .collect();
        let writes = instruction.writes(target);
        let (opcode, data_type) = match instruction.kind {
            Kind::Main {
                opcode, data_type, ..
            } if (opcode, data_type) != (target.isa.roles.copy, DataType::Word) => {
                (opcode, data_type)
            }
            kind => {
                let width = kind.unit().map_or(Width::Word, |it| target.unit(it).width);
                return steps.push(Step {
                    latency: writes[0].latency,
                    ..Step::moving(operands[0], self.numbers.of(writes[0].register), width)
                });
            }
        };
        let operation = target.isa.operation(opcode);
        let gives_result = !writes.is_empty()
            && matches!(
                operation.meaning.action,
                Behaviour::None
                    | Behaviour::Load(_)
                    | Behaviour::Host { .. }
                    | Behaviour::Ticket { .. }
            );
        let further = (usize::from(gives_result)..writes.len()).map(Job::Result);
        for job in [Job::Act { gives_result }].into_iter().chain(further) {
            let label = instruction.branch_target(target).unwrap_or(0);
            let mut step = Step::new(job, label, instruction.latency(target));
            if let Some(write) = step.result().map(|index| writes[index]) {
                (step.destination, step.latency) = (self.numbers.of(write.register), write.latency);
            }
            let result = if let Job::Result(index) = job {
                Some(index)
            } else {
                None
            };
            let recognise = || FastPath::of(operation, data_type, result);
            let shape = self
                .shapes
                .entry((opcode, data_type, result))
                .or_insert_with(recognise);
            if let Some((fast_path, leaves)) = shape.clone() {
                step.fast_path = fast_path;
                step.sources = leaves.map(|leaf| match leaf {
                    Leaf::Operand(index) => operands[usize::from(index)],
                    Leaf::Constant(bits) => self.constant(bits.into()),
                });
            }
            let effect = if result.is_none() {
                operation.effect()
            } else {
                Effect::Pure
            };
            (step.is_store, step.is_branch) = (effect == Effect::Store, effect == Effect::Branch);
            let mut widths = operation.result_types(data_type).map(Width::of);
            step.width = step
                .result()
                .and_then(|it| widths.nth(it))
                .unwrap_or(Width::Word);
            step.operands.clone_from(&operands);
            if !operation.meaning.is_volatile() && (effect == Effect::Pure || step.is_branch) {
                self.fold(&mut step, operation, data_type, bundle);
            }
            steps.push(step);
        }
    }

    /// Makes a constant of a result, or a fixed jump of a branch, that the immediates alone decide.
    fn fold(&mut self, step: &mut Step, operation: &Operation, data_type: DataType, bundle: u32) {
        let values = SmallVec::<[Contents; 4]>::from_iter(
            step.operands.iter().map(|&it| self.cells[it as usize]),
        );
        // With other operands it might fault.
        if operation.divides() && values.contains(&None) {
            return;
        }
        let environment = Environment {
            next_bundle: bundle + 1,
            ..Environment::default()
        };
        let meaning = &operation.meaning;
        match step.result() {
            Some(index) if meaning.reads_response(meaning.results[index].value) => {}
            Some(index) => {
                if let Ok(Some(bits)) = operation.result(index, data_type, &values, environment) {
                    (step.fast_path, step.sources) =
                        (FastPath::Copy(Width::Word), [self.constant(bits); 3]);
                }
            }
            None => {
                if let Ok(Outcome::Branch(is_taken)) =
                    operation.evaluate(data_type, &values, environment)
                {
                    step.fast_path = FastPath::Fixed(is_taken);
                }
            }
        }
    }

    /// The steps that fault if the instruction needs what one of an earlier bundle has taken.
    fn hazards(&self, instruction: &Instruction, steps: &mut Vec<Step>) {
        if let Kind::Main { unit, .. } = instruction.kind
            && self.units[usize::from(unit)].may_be_busy
        {
            let cycles = instruction.occupancy(self.target);
            steps.push(Step::new(Job::Occupy(unit), 0, cycles));
        }
        if let Some((unit, latency)) = instruction.file_write(self.target)
            && self.units[usize::from(unit)].has_slow_write
        {
            steps.push(Step::new(Job::WritePort(unit), self.port(unit), latency));
        }
    }

    fn earlier(&self, unit: UnitId) -> u32 {
        self.numbers.count() + u32::from(unit)
    }

    fn port(&self, unit: UnitId) -> u32 {
        self.earlier(unit) + self.units.len() as u32
    }

    fn undefined(&self) -> u32 {
        self.numbers.count() + 2 * self.units.len() as u32
    }

    fn constant(&mut self, bits: u128) -> u32 {
        *self.constants.entry(bits).or_insert_with(|| {
            self.cells.push(Some(bits));
            self.cells.len() as u32 - 1
        })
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
                let operation = self.target.isa.operation(opcode);
                self.constant(operation.immediate(data_type, index, value))
            }
            (operand, _) => {
                let register = instruction.register(operand, self.target);
                self.numbers.of(register.expect("the listing is legal"))
            }
        }
    }
}
