//! A listing with what the compiler knows of each instruction, block and loop.

use super::location::Location;
use super::regions::{Region, RegionBuilder, RegionId, RegionKind, Regions};
use crate::compiled::Compiled;
use crate::options::Objective;
use crate::program::Program;
use crate::report::{LoopReport, loop_reports};
use bowyer_machine::asm::{self, Kind};
use bowyer_machine::lir::{self, Hop};
use bowyer_model::{Effect, Register, Target, UnitId};
use cranelift_entity::SecondaryMap;
use std::collections::BTreeSet;
use std::ops::Range;

pub struct Code {
    /// The paths that locations index.
    pub files: Vec<String>,
    pub bundles: Vec<Vec<Instruction>>,
    /// In order of address. Some may be empty.
    pub blocks: Vec<Block>,
    /// The innermost loops of a compiled program, in source order.
    pub loops: Vec<Loop>,
    /// A listing that runs as it stands is one function without a name.
    pub regions: Regions,
    /// For each of the program's own arguments, its register, unless it arrives in memory.
    pub arguments: Vec<Option<Register>>,
}

pub struct Instruction {
    pub kind: Kind,
    pub role: Role,
    /// As the listing spells it.
    pub text: String,
    pub operands: Vec<Operand>,
    pub writes: Option<Register>,
    pub latency: u32,
    pub branch: Option<Branch>,
    pub location: Option<Location>,
    /// The innermost function, inlined call or loop that it comes from.
    pub region: RegionId,
    /// The source's variable that takes the result, where that is known.
    pub variable: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The program's own work.
    Operation,
    /// Only passes a value from one register to another.
    Move,
    /// Stores its first operand in the spill slot at this address.
    Spill(u32),
    /// Loads the spill slot at this address.
    Reload(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// What a result register held one cycle ago.
    Earlier(UnitId),
    Immediate(u32),
}

#[derive(Clone, Copy)]
pub struct Branch {
    pub to: usize,
    /// Whether it is taken, if that never varies.
    pub taken: Option<bool>,
}

pub struct Block {
    /// Such as `main bb2`. In a listing that runs as it stands, it is empty.
    pub name: String,
    pub bundles: Range<usize>,
    /// How often the compiler expects it to run; of a pipelined loop, its iterations.
    pub frequency: f64,
    /// The innermost loop that holds it, or else its function.
    pub region: RegionId,
    pub exit: Exit,
    pub repetition: Option<Repetition>,
    pub pipeline: Option<Pipeline>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Local,
    /// Control comes back at the block with this index.
    Call(usize),
    Return,
}

pub struct Pipeline {
    pub kernel: Range<usize>,
    /// The bundles that hold the loop's own branch, which issues once in each iteration.
    pub tests: Vec<usize>,
}

/// Describes a block that is a whole loop, and whose iterations may overlap.
pub struct Repetition {
    /// How often the compiler expects the loop to be entered.
    pub entries: f64,
    /// No interval is shorter, even if every result reaches every unit at once.
    pub recurrence_bound: u32,
    /// Whether the pipeliner tries this loop, and so might succeed on a better tile.
    pub is_pipelinable: bool,
}

pub struct Loop {
    pub report: LoopReport,
    /// Indices into [`Code::blocks`], the header first.
    pub blocks: Vec<usize>,
}

pub fn code(program: &Program) -> Code {
    let (listing, target) = (&program.listing, program.target);
    let bundle = |bundle: &Vec<_>| bundle.iter().map(|it| instruction(it, target)).collect();
    let mut registers = asm::argument_registers(target).skip(target.isa.hidden_arguments.len());
    let mut code = Code {
        files: Vec::new(),
        bundles: listing.bundles.iter().map(bundle).collect(),
        blocks: Vec::new(),
        loops: Vec::new(),
        regions: Regions::new(),
        arguments: listing.arguments.iter().map(|_| registers.next()).collect(),
    };
    match &program.compiled {
        Some(compiled) => code.annotate(compiled, listing, target),
        None => {
            let paths = program.sources.iter().map(|it| it.path().display());
            code.files = paths.map(|path| path.to_string()).collect();
            code.regions.push(Region {
                parent: None,
                kind: RegionKind::Function { name: "".into() },
                location: None,
            });
            code.blocks = blocks_between_branches(&code.bundles);
        }
    }
    code
}

/// All that can be told without the compiler.
fn instruction(instruction: &asm::Instruction, target: &Target) -> Instruction {
    let operand = |&operand: &asm::Operand| match operand {
        asm::Operand::Immediate(value) => Operand::Immediate(value),
        asm::Operand::Earlier(unit) => Operand::Earlier(unit),
        _ => Operand::Register(instruction.register(operand).expect("the listing is legal")),
    };
    let operands: Vec<_> = instruction.operands.iter().map(operand).collect();
    let is_move = match instruction.kind {
        Kind::Main { opcode, .. } => {
            opcode == target.isa.roles.copy && !matches!(operands[..], [Operand::Immediate(_)])
        }
        Kind::Write { .. } | Kind::Global { .. } => true,
    };
    Instruction {
        kind: instruction.kind,
        role: if is_move { Role::Move } else { Role::Operation },
        text: instruction.display(target).to_string(),
        operands,
        writes: instruction.destination(target),
        latency: instruction.latency(target),
        branch: instruction.branch_target(target).map(|to| Branch {
            to: to as usize,
            taken: instruction.fixed_direction(target, None),
        }),
        location: Location::known(instruction.location),
        region: RegionId::FIRST,
        variable: None,
    }
}

fn blocks_between_branches(bundles: &[Vec<Instruction>]) -> Vec<Block> {
    let mut borders = BTreeSet::from([0, bundles.len()]);
    for (index, bundle) in bundles.iter().enumerate() {
        for branch in bundle.iter().filter_map(|it| it.branch) {
            borders.extend([index + 1, branch.to.min(bundles.len())]);
        }
    }
    let block = |(&start, &end)| Block {
        name: String::new(),
        bundles: start..end,
        frequency: 1.0,
        region: RegionId::FIRST,
        exit: Exit::Local,
        repetition: None,
        pipeline: None,
    };
    let ends = borders.iter().skip(1);
    borders.iter().zip(ends).map(block).collect()
}

impl Code {
    fn annotate(&mut self, compiled: &Compiled, listing: &asm::Listing, target: &Target) {
        self.files.clone_from(&compiled.as_read.files);
        let mut first_blocks = SecondaryMap::<lir::FunctionId, usize>::new();
        for (id, function) in &compiled.lowered.functions {
            first_blocks[id] = self.blocks.len();
            let variables = variables(function);
            let mut regions = RegionBuilder::new(&mut self.regions, function);
            for (block, data) in &function.blocks {
                let scheduled = &compiled.schedule.functions[id].blocks[block];
                let start = self.blocks.last().map_or(0, |it| it.bundles.end);
                let bundles = start..start + scheduled.length as usize;
                let ours = self.bundles[bundles.clone()].iter_mut().flatten();
                for (ours, linked) in ours.zip(listing.bundles[bundles.clone()].iter().flatten()) {
                    let operation =
                        (linked.claim).map(|it| &data.operations[it.operation as usize]);
                    let variable = operation.and_then(|it| variables[it.result?]);
                    ours.variable = variable.map(str::to_owned);
                    ours.region = regions.of_operation(block, linked.location);
                    ours.role = match operation {
                        Some(_) => Role::Operation,
                        None => added_role(linked, target),
                    };
                }
                self.blocks.push(Block {
                    name: format!("{} {block}", function.name),
                    bundles,
                    frequency: data.frequency,
                    region: regions.of_block(block),
                    exit: match data.exit {
                        lir::Exit::Call { resume, .. } => {
                            Exit::Call(first_blocks[id] + resume.as_u32() as usize)
                        }
                        lir::Exit::Return { .. } => Exit::Return,
                        _ => Exit::Local,
                    },
                    repetition: repetition(data, scheduled, compiled.objective),
                    pipeline: pipeline(scheduled, start),
                });
            }
        }
        for report in loop_reports(compiled, target) {
            let index = |&(id, block): &(_, lir::Block)| first_blocks[id] + block.as_u32() as usize;
            let blocks = report.blocks.iter().map(index).collect();
            self.loops.push(Loop { report, blocks });
        }
    }
}

/// Only parameters have names, so a result takes that of one to which it is passed.
fn variables(function: &lir::Function) -> SecondaryMap<lir::Value, Option<&str>> {
    let mut variables = SecondaryMap::new();
    for edge in function.blocks.values().flat_map(|it| it.exit.edges()) {
        for (&argument, &param) in edge.arguments.iter().zip(&function.blocks[edge.to].params) {
            variables[argument] = function.names[param].as_deref().or(variables[argument]);
        }
    }
    variables
}

/// What an instruction that the scheduler added is for.
fn added_role(instruction: &asm::Instruction, target: &Target) -> Role {
    match (instruction.effect(target), &instruction.operands[..]) {
        (Effect::Store, &[_, asm::Operand::Immediate(address), _]) => Role::Spill(address),
        (Effect::Load, &[asm::Operand::Immediate(address), _]) => Role::Reload(address),
        (Effect::Branch, _) => Role::Operation,
        _ => Role::Move,
    }
}

fn repetition(
    data: &lir::BlockData,
    code: &lir::BlockCode,
    objective: Objective,
) -> Option<Repetition> {
    let outcome = code.outcome.as_ref();
    Some(Repetition {
        entries: data.repeat.as_ref()?.entries.min(data.frequency),
        recurrence_bound: outcome.map_or(1, |it| it.unrouted_recurrence_bound),
        is_pipelinable: outcome.is_some() && objective == Objective::Time,
    })
}

fn pipeline(code: &lir::BlockCode, start: usize) -> Option<Pipeline> {
    let tests = code.hops().iter().filter_map(|hop| match *hop {
        Hop::Branch { cycle, to } => Some((start + cycle as usize, start + to as usize)),
        Hop::Leave { .. } => None,
    });
    let (last, first) = tests.clone().find(|(bundle, to)| to <= bundle)?;
    Some(Pipeline {
        kernel: first..last + 1,
        tests: tests.map(|(bundle, _)| bundle).collect(),
    })
}
