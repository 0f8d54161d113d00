//! Everything that the page's scripts are told.

use super::call_tree::{Node, Profile};
use super::output::Output;
use super::recording::{Recording, Run};
use super::sources::{self, File};
use crate::analyze::{Counts, Definition, Losses, ReachingDefinitions, Split, StallCycles, Usage};
use bowyer_model::{DataType, Opcode, OperandKind, Register, StateId, Storage, Target, UnitId};
use bowyer_runtime::inspect::{
    self, Code, Exit, Kind, Location, Operand, Region, RegionKind, RegisterWrite, Role,
};
use bowyer_runtime::{LoopReport, Program, Report, Source};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Serialize)]
struct Page<'a> {
    programs: Vec<String>,
    tile: Value,
    report: Report,
    files: Vec<File>,
    /// The names of those that a recording numbers.
    registers: Vec<String>,
    arguments: Vec<Option<String>>,
    instructions: Vec<Instruction<'a>>,
    blocks: Vec<Block<'a>>,
    loops: Vec<Loop<'a>>,
    regions: Vec<Value>,
    tree: Vec<Value>,
    issues: &'a [f64],
    /// Those that take none of the first stream's time.
    alongside: &'a [f64],
    jumps: &'a [f64],
    /// By bundle, of those that stall.
    stalls: BTreeMap<usize, StallCycles>,
    #[serde(rename = "hasUnknownTargets")]
    has_unknown_targets: bool,
    usage: Usage,
    /// Only a compiled program has them.
    split: Option<Split>,
    scarcest: Option<&'a str>,
    run: Option<RunData<'a>>,
}

#[derive(Serialize)]
struct Instruction<'a> {
    bundle: usize,
    /// `main`, `file` or `bus`.
    slot: &'static str,
    /// The number of the unit, or of the bus.
    owner: u16,
    /// `operation`, `move`, `spill` or `reload`.
    role: &'static str,
    text: &'a str,
    /// Registers' names and immediates. `g` operands are marked, as in `e9'`.
    operands: Vec<String>,
    /// By operand, the instructions that may have written it, with -1 for the program's start.
    origins: Vec<Vec<i64>>,
    latency: u32,
    region: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    opcode: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none", rename = "type")]
    data_type: Option<String>,
    /// That of each operand, unless they are all the instruction's.
    #[serde(skip_serializing_if = "Vec::is_empty", rename = "operandTypes")]
    operand_types: Vec<String>,
    /// Each register that it writes, with the latency and the type.
    writes: Vec<(String, u32, Option<String>)>,
    /// The later bundles in which it may still occupy its unit.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    occupies: BTreeSet<usize>,
    occupancy: u32,
    /// The index of the operand that is a branch's label.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<usize>,
    /// Where a branch may lead, as far as that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    targets: Option<&'a [usize]>,
    /// A file's index and a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<(usize, u32)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variable: Option<&'a str>,
}

#[derive(Serialize)]
struct Block<'a> {
    name: &'a str,
    start: usize,
    end: usize,
    runs: f64,
    region: u32,
    /// Whether it ends in a call or a return.
    #[serde(rename = "leavesFunction")]
    leaves_function: bool,
    /// Its first bundle, and the one after its last.
    kernel: Option<(usize, usize)>,
    split: Option<Split>,
}

#[derive(Serialize)]
struct Loop<'a> {
    #[serde(flatten)]
    report: &'a LoopReport,
    blocks: &'a [usize],
}

#[derive(Serialize)]
struct RunData<'a> {
    #[serde(flatten)]
    recording: &'a Recording,
    output: &'a Output,
    errors: &'a Output,
    /// As text, since a script's numbers hold only 53 bits.
    returned: Option<String>,
    stop: Option<Stop<'a>>,
}

/// Why a run stopped before its end.
#[derive(Serialize)]
struct Stop<'a> {
    message: &'a str,
    /// With the source line and any notes.
    text: String,
}

pub fn json(program: &Program, given: &[Source], run: Option<&Run>) -> String {
    let (target, code) = (inspect::target(program), inspect::code(program));
    let estimate = Counts::estimate(&code);
    let counts = run.map_or(&estimate, |run| &run.counts);
    let (flow, losses) = (
        ReachingDefinitions::new(&code),
        Losses::new(program, &code, counts),
    );
    let finished = run.and_then(|run| run.ending.clone().ok());
    let report = finished.unwrap_or_else(|| program.report());
    let is_compiled = report.cost.is_some();
    let tree = match run {
        Some(run) => run.profile.tree(&code),
        None => Profile::estimate(&code, counts).tree(&code),
    };
    let loops = code.loops.iter().map(|it| Loop {
        report: &it.report,
        blocks: &it.blocks,
    });
    let page = Page {
        programs: (given.iter().map(|it| it.path().display().to_string())).collect(),
        tile: tile(target),
        report,
        files: sources::files(&code, given),
        registers: (inspect::registers(target)
            .into_iter()
            .map(|it| target.register_name(it)))
        .collect(),
        arguments: (code.arguments.iter().map(|it| it.map(|it| it.to_string()))).collect(),
        instructions: instructions(&code, &flow, target),
        blocks: blocks(
            &code,
            counts,
            &losses,
            given.first().filter(|_| !is_compiled),
        ),
        loops: loops.collect(),
        regions: code.regions.values().map(region).collect(),
        tree: tree.iter().map(node).collect(),
        issues: &counts.issues,
        alongside: &counts.alongside,
        jumps: &counts.jumps,
        stalls: (counts.stalls.iter().copied().enumerate())
            .filter(|it| it.1.total() > 0.0)
            .collect(),
        has_unknown_targets: code.has_unknown_targets(),
        usage: Usage::with_definitions(&code, &flow, counts, target),
        split: is_compiled.then_some(losses.total),
        scarcest: losses.scarcest(target),
        run: run.map(run_data),
    };
    serde_json::to_string(&page).expect("a page is plain data")
}

fn run_data(run: &Run) -> RunData<'_> {
    let returned = run.ending.as_ref().ok().and_then(|it| it.result.as_ref());
    RunData {
        recording: &run.recording,
        output: &run.output,
        errors: &run.errors,
        returned: returned.map(|it| it.to_string()),
        stop: run.ending.as_ref().err().map(|error| Stop {
            message: error.message(),
            text: error.to_string(),
        }),
    }
}

/// The blocks of a `listing` that runs as it stands take their names from its comments.
fn blocks<'a>(
    code: &'a Code,
    counts: &Counts,
    losses: &Losses,
    listing: Option<&'a Source>,
) -> Vec<Block<'a>> {
    let labels = listing.map(sources::labels).unwrap_or_default();
    let block = |(index, it): (usize, &'a inspect::Block)| Block {
        name: labels.get(&it.bundles.start).copied().unwrap_or(&it.name),
        start: it.bundles.start,
        end: it.bundles.end,
        runs: counts.runs(it),
        region: it.region.as_u32(),
        leaves_function: it.exit != Exit::Local,
        kernel: (it.pipeline.as_ref()).map(|it| (it.kernel.start, it.kernel.end)),
        split: losses.blocks.get(index).copied(),
    };
    code.blocks.iter().enumerate().map(block).collect()
}

/// A file's index and a line.
fn place(location: Option<Location>) -> Option<(usize, u32)> {
    location.map(|it| (it.file, it.line))
}

fn region(region: &Region) -> Value {
    let (kind, name) = match &region.kind {
        RegionKind::Function { name } => ("function", Some(&**name)),
        RegionKind::Inlined { name, .. } => ("inlined", Some(&**name)),
        RegionKind::Loop => ("loop", None),
    };
    json!({
        "parent": region.parent.map(|it| it.as_u32()),
        "kind": kind,
        "name": name,
        "at": place(region.location),
        "site": place(region.site()),
    })
}

fn node(node: &Node) -> Value {
    json!({
        "parent": node.parent,
        "region": node.region.as_u32(),
        "ownCycles": node.own_cycles,
        "site": place(node.site),
        "calls": node.calls,
    })
}

fn tile(target: &Target) -> Value {
    let unit = |id| {
        let (unit, unit_type) = (target.unit(id), target.unit_type(id));
        let name = |opcode| &target.isa.operation(opcode).name;
        let own = || (target.isa.opcodes()).filter(|&it| unit.runs_at_some_type(&target.isa, it));
        let latencies = own().map(|it| (name(it), target.latency(id, it)));
        let occupancies = own().map(|it| (name(it), target.occupancy(id, it)));
        json!({
            "type": unit_type.name,
            "typeIndex": unit.unit_type,
            "sequencer": unit.sequencer,
            "registers": unit.registers,
            "latency": unit.latency,
            "latencies": latencies.filter(|it| it.1 != unit.latency).collect::<Vec<_>>(),
            "occupancies": occupancies.filter(|it| it.1 > 1).collect::<Vec<_>>(),
            "bits": unit.width.bits(),
            "states": states_of(id, target),
            "drivesBuses": unit_type.has_result && unit_type.drives_buses,
        })
    };
    let operations = target.isa.operations.iter();
    let operations = operations.map(|it| json!({"name": it.name, "summary": it.summary}));
    json!({
        "name": target.name,
        "units": (0..target.datapath.units.len() as UnitId).map(unit).collect::<Vec<_>>(),
        "buses": target.datapath.buses,
        "states": (inspect::registers(target).into_iter()).filter_map(|it| state_register(it, target)).collect::<Vec<_>>(),
        "operations": operations.collect::<Vec<_>>(),
    })
}

fn state_register(register: Register, target: &Target) -> Option<Value> {
    let Register::State(file, index) = register else {
        return None;
    };
    let state = target.isa.state(file.state);
    Some(json!({
        "name": target.register_name(register),
        "short": format!("{}{index}", state.name),
        "owner": file.owner,
        "type": format!("{:#}", state.data_type),
    }))
}

/// The names of the states' registers that a unit's operations read or write.
fn states_of(unit: UnitId, target: &Target) -> Vec<String> {
    let isa = &target.isa;
    let is_used = |state: StateId| {
        let own = isa
            .opcodes()
            .filter(|&it| target.unit(unit).runs_at_some_type(isa, it));
        own.map(|it| isa.operation(it)).any(|it| {
            it.operands.contains(&OperandKind::State(state))
                || (it.meaning.results.iter()).any(|it| it.storage == Storage::State(state))
        })
    };
    let mut names = Vec::new();
    for file in target.state_files() {
        if file == target.state_file(file.state, unit) && is_used(file.state) {
            let registers = 0..isa.state(file.state).registers;
            names.extend(registers.map(|it| target.register_name(Register::State(file, it))));
        }
    }
    names
}

fn instructions<'a>(
    code: &'a Code,
    flow: &ReachingDefinitions,
    target: &Target,
) -> Vec<Instruction<'a>> {
    let bundles = code.bundles.iter().enumerate();
    let all = bundles.flat_map(|(bundle, all)| all.iter().map(move |it| (bundle, it)));
    let describe =
        |((bundle, it), origins): ((_, &'a inspect::Instruction), &Vec<_>)| Instruction {
            occupies: following(code, bundle, it.occupancy - 1),
            ..instruction(bundle, it, origins, target)
        };
    all.zip(&flow.of_operands).map(describe).collect()
}

/// The bundles that may issue within so many after this one.
fn following(code: &Code, bundle: usize, count: u32) -> BTreeSet<usize> {
    let (mut found, mut latest) = (BTreeSet::new(), vec![bundle]);
    for _ in 0..count {
        let next = latest.iter().flat_map(|&it| code.successors(it));
        latest = next.filter(|&it| found.insert(it)).collect();
    }
    found
}

fn instruction<'a>(
    bundle: usize,
    it: &'a inspect::Instruction,
    origins: &[Vec<Definition>],
    target: &Target,
) -> Instruction<'a> {
    let (slot, owner, opcode, data_type) = match it.kind {
        Kind::Main {
            unit,
            opcode,
            data_type,
        } => ("main", unit, Some(opcode.0), Some(data_type)),
        Kind::Write { unit, .. } => ("file", unit, None, None),
        Kind::Global { bus } => ("bus", bus, None, None),
    };
    let operand = |operand: &Operand| match *operand {
        Operand::Register(register) => target.register_name(register),
        Operand::Earlier(unit) => format!("e{unit}'"),
        Operand::Immediate(bits) if data_type.is_some_and(DataType::is_signed) => {
            bits.cast_signed().to_string()
        }
        Operand::Immediate(bits) => bits.to_string(),
    };
    let origin = |origin: &Definition| match *origin {
        Definition::Start => -1,
        Definition::Instruction(index) => index as i64,
    };
    let operation = opcode
        .map(|it| target.isa.operation(Opcode(it)))
        .zip(data_type);
    let spelled = |data_type: DataType| format!("{data_type:#}");
    let mut operand_types: Vec<_> = (operation.iter())
        .flat_map(|&(it, own)| {
            it.meaning
                .parameters
                .iter()
                .map(move |it| it.data_type(own))
        })
        .collect();
    if operand_types.iter().all(|&it| Some(it) == data_type) {
        operand_types.clear();
    }
    let mut result_types = operation
        .into_iter()
        .flat_map(|(it, own)| it.result_types(own));
    let write = |it: &RegisterWrite| {
        (
            target.register_name(it.register),
            it.latency,
            result_types.next().map(spelled),
        )
    };
    Instruction {
        bundle,
        slot,
        owner,
        role: match it.role {
            Role::Operation => "operation",
            Role::Move => "move",
            Role::Spill(_) => "spill",
            Role::Reload(_) => "reload",
        },
        text: &it.text,
        operands: it.operands.iter().map(operand).collect(),
        origins: (origins.iter().map(|all| all.iter().map(origin).collect())).collect(),
        latency: it.latency,
        region: it.region.as_u32(),
        opcode,
        data_type: data_type.map(spelled),
        operand_types: operand_types.into_iter().map(spelled).collect(),
        writes: it.writes.iter().map(write).collect(),
        occupies: BTreeSet::new(),
        occupancy: it.occupancy,
        label: operation.and_then(|it| {
            it.0.operands
                .iter()
                .position(|&it| it == OperandKind::Label)
        }),
        targets: it.branch.as_ref().map(|it| &it.targets[..]),
        at: place(it.location),
        variable: it.variable.as_deref(),
    }
}
