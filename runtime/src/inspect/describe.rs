//! Makes a program's [`Code`].

use super::code::{
    Block, Branch, Code, Exit, Instruction, Loop, Operand, Pipeline, Repetition, Role,
};
use super::location::Location;
use super::regions::{Region, RegionBuilder, RegionId, RegionKind, Regions};
use crate::compiled::Compiled;
use crate::options::Objective;
use crate::program::Program;
use crate::report::loop_reports;
use bowyer_machine::asm::{self, Kind};
use bowyer_machine::lir::{self, Hop};
use bowyer_model::{Effect, Target};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::collections::BTreeSet;

/// Describes a compiled program, or a listing that runs as it stands.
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
        Some(compiled) => annotate(&mut code, compiled, listing, target),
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

/// What the listing alone tells of an instruction.
fn instruction(instruction: &asm::Instruction, target: &Target) -> Instruction {
    let operand = |&operand: &asm::Operand| match operand {
        asm::Operand::Immediate(value) => Operand::Immediate(value),
        asm::Operand::Earlier(unit) => Operand::Earlier(unit),
        _ => Operand::Register(
            instruction
                .register(operand, target)
                .expect("the listing is legal"),
        ),
    };
    let operands: Vec<_> = instruction.operands.iter().map(operand).collect();
    let is_move = match instruction.kind {
        Kind::Main { opcode, .. } => {
            let mut states = target.isa.states.iter();
            (opcode == target.isa.roles.copy || states.any(|it| [it.get, it.set].contains(&opcode)))
                && !matches!(operands[..], [Operand::Immediate(_)])
        }
        Kind::Write { .. } | Kind::Global { .. } => true,
    };
    let label = instruction.branch_target(target).map(|to| to as usize);
    Instruction {
        kind: instruction.kind,
        role: if is_move { Role::Move } else { Role::Operation },
        text: instruction.display(target).to_string(),
        operands,
        writes: instruction.writes(target).to_vec(),
        latency: instruction.latency(target),
        occupancy: instruction.occupancy(target),
        branch: (instruction.effect(target) == Effect::Branch).then(|| Branch {
            label,
            targets: label.into_iter().collect(),
            taken: instruction.fixed_direction(target, None),
        }),
        location: Location::known(instruction.location),
        region: RegionId::FIRST,
        variable: None,
    }
}

fn blocks_between_branches(bundles: &[Vec<Instruction>]) -> Vec<Block> {
    let mut boundaries = BTreeSet::from([0, bundles.len()]);
    for (index, bundle) in bundles.iter().enumerate() {
        for branch in bundle.iter().filter_map(|it| it.branch.as_ref()) {
            boundaries.extend(branch.label.into_iter().chain([index + 1]));
        }
    }
    let block = |(&start, &end)| Block {
        name: String::new(),
        bundles: start..end,
        frequency: 1.0,
        taken: 0.0,
        region: RegionId::FIRST,
        stream: None,
        exit: Exit::Local,
        repetition: None,
        pipeline: None,
    };
    let ends = boundaries.iter().skip(1);
    boundaries.iter().zip(ends).map(block).collect()
}

/// Adds what the compiler knows: roles, variables, regions, blocks and loops.
fn annotate(code: &mut Code, compiled: &Compiled, listing: &asm::Listing, target: &Target) {
    code.files.clone_from(&compiled.as_read.files);
    let mut first_blocks = SecondaryMap::<lir::FunctionId, usize>::new();
    for id in compiled.lowered.functions.keys() {
        first_blocks[id] = code.blocks.len();
        add_function(code, compiled, id, listing, target);
    }
    add_computed_targets(code, &compiled.lowered, &first_blocks);
    for report in loop_reports(compiled, target) {
        let index = |&(id, block): &(_, lir::Block)| first_blocks[id] + block.index();
        let blocks = report.blocks.iter().map(index).collect();
        code.loops.push(Loop { report, blocks });
    }
}

/// Tells each computed branch where its block's exit may lead.
fn add_computed_targets(
    code: &mut Code,
    program: &lir::Program,
    first_blocks: &SecondaryMap<lir::FunctionId, usize>,
) {
    let resumptions = resumptions(program);
    for (id, function) in &program.functions {
        for (block, data) in &function.blocks {
            let bundles =
                |id, block: lir::Block| &code.blocks[first_blocks[id] + block.index()].bundles;
            let closing = code.bundles[bundles(id, block).clone()].last_mut();
            let branch = closing.and_then(|all| all.iter_mut().find_map(|it| it.branch.as_mut()));
            if let Some(branch) = branch.filter(|it| it.label.is_none()) {
                let targets: Vec<_> = match &data.exit {
                    lir::Exit::Call { callee, .. } => (program.callees(callee).iter())
                        .map(|&it| (it, lir::Block::new(0)))
                        .collect(),
                    lir::Exit::Return { to: Some(to), .. } => vec![*to],
                    lir::Exit::Return { to: None, .. } => resumptions[id].clone(),
                    exit => exit.edges().map(|edge| (id, edge.to)).collect(),
                };
                let starts = targets.into_iter().map(|(id, to)| bundles(id, to).start);
                branch.targets = BTreeSet::from_iter(starts).into_iter().collect();
                if branch.targets.is_empty() {
                    branch
                        .targets
                        .push(code.blocks.last().map_or(0, |it| it.bundles.end));
                }
            }
        }
    }
}

/// By function, the blocks that resume after a call of it.
fn resumptions(
    program: &lir::Program,
) -> SecondaryMap<lir::FunctionId, Vec<(lir::FunctionId, lir::Block)>> {
    let mut resumptions = SecondaryMap::<_, Vec<_>>::new();
    for (id, function) in &program.functions {
        for data in function.blocks.values() {
            if let lir::Exit::Call { callee, resume, .. } = &data.exit {
                for &callee in program.callees(callee) {
                    resumptions[callee].push((id, *resume));
                }
            }
        }
    }
    resumptions
}

/// Appends a function's blocks, and annotates their instructions.
fn add_function(
    code: &mut Code,
    compiled: &Compiled,
    id: lir::FunctionId,
    listing: &asm::Listing,
    target: &Target,
) {
    let (function, first_block) = (&compiled.lowered.functions[id], code.blocks.len());
    let variables = variables(function);
    let mut regions = RegionBuilder::new(&mut code.regions, function);
    for (block, data) in &function.blocks {
        let scheduled = &compiled.schedule.functions[id].blocks[block];
        let start = code.blocks.last().map_or(0, |it| it.bundles.end);
        let bundles = start..start + scheduled.length as usize;
        let instructions = code.bundles[bundles.clone()].iter_mut().flatten();
        let linked = listing.bundles[bundles.clone()].iter().flatten();
        for (instruction, linked) in instructions.zip(linked) {
            let operation = (linked.claim).map(|it| &data.operations[it.operation as usize]);
            let variable = operation.and_then(|it| variables[it.results().next()?]);
            instruction.variable = variable.map(str::to_owned);
            instruction.region = regions.of_operation(block, linked.location);
            instruction.role =
                operation.map_or_else(|| added_role(linked, target), |_| Role::Operation);
        }
        code.blocks.push(Block {
            name: format!("{} {block}", function.title()),
            bundles,
            frequency: data.frequency,
            taken: data.taken,
            region: regions.of_block(block),
            stream: function.stream,
            exit: match data.exit {
                lir::Exit::Call { resume, .. } => Exit::Call(first_block + resume.index()),
                // The first stream goes on from function to function, until it joins the others.
                lir::Exit::Return {
                    to: Some((_, to)), ..
                } if to.index() == 0 => Exit::Local,
                lir::Exit::Return { .. } | lir::Exit::Fork { next: None, .. } => Exit::Return,
                _ => Exit::Local,
            },
            repetition: repetition(data, scheduled, compiled.objective),
            pipeline: pipeline(scheduled, start),
        });
    }
}

/// The source's variable for each value. Only block parameters have names, so a value takes the
/// name of a parameter that it is passed to.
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
    let branches = code
        .hops()
        .iter()
        .filter(|it| !matches!(it, Hop::Leave { .. }));
    let mut tests: Vec<_> = branches.map(|it| start + it.ends().0 as usize).collect();
    let (last, first) = code.hops().last()?.ends();
    let restart = code.pipeline.as_ref()?.restart.map(|cycle| {
        let earlier = tests.partition_point(|&it| it < start + cycle as usize);
        (earlier, tests.remove(earlier))
    });
    Some(Pipeline {
        kernel: start + first as usize..start + last as usize + 1,
        tests,
        restart,
    })
}
