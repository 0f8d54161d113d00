//! Moves each argument and result that only accesses read to the file of the unit that holds the stack,
//! where they can read it at once. That is done for the functions that are only called directly.

use bowyer_machine::lir::{Block, Callee, Exit, Function, FunctionId, Pin, Program, Value, Width};
use bowyer_model::{Effect, Register, Target, UnitId};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

/// The file takes more values only while it keeps so many registers free.
const SPARE_REGISTERS: u16 = 6;
const MOST_MOVED: u16 = 4;

type Site = (FunctionId, Block);

/// For each value that arrives and is read, whether the unit can run all that reads it.
type Suited = FxHashMap<(FunctionId, Value), bool>;

pub fn assign(program: &mut Program, target: &Target) {
    let Some(Register::File(unit, _)) = target.tables.stack_pointer else {
        return;
    };
    let mut calls = SecondaryMap::<FunctionId, Vec<(Site, Site)>>::new();
    let mut suited = Suited::default();
    for (id, function) in &program.functions {
        for (block, data) in &function.blocks {
            if let Exit::Call {
                callee: Callee::Direct(callee),
                resume,
                ..
            } = data.exit
            {
                calls[callee].push(((id, block), (id, resume)));
            }
        }
        note_readers(id, function, unit, target, &mut suited);
    }
    for table in program.call_tables.values() {
        table.entries.iter().for_each(|&id| calls[id].clear());
    }
    for (id, sites) in calls.iter().filter(|it| !it.1.is_empty()) {
        let (calling, resuming): (Vec<_>, Vec<_>) = sites.iter().copied().unzip();
        let blocks = program.functions[id].blocks.iter();
        let returning = blocks.filter(|it| matches!(it.1.exit, Exit::Return { .. }));
        let returning = Vec::from_iter(returning.map(|it| (id, it.0)));
        relocate(
            program,
            &calling,
            &[(id, Block::from_u32(0))],
            &suited,
            unit,
            target,
        );
        relocate(program, &returning, &resuming, &suited, unit, target);
    }
}

/// A value that an edge or a pin passes on does not suit the unit, which may be unable to copy.
fn note_readers(
    id: FunctionId,
    function: &Function,
    unit: UnitId,
    target: &Target,
    suited: &mut Suited,
) {
    let mut arriving = EntitySet::new();
    arriving.extend(
        function
            .blocks
            .values()
            .flat_map(|it| &it.arrivals)
            .map(|it| it.value),
    );
    for data in function.blocks.values() {
        for form in data.operations.iter().map(|it| &it.alternatives[0]) {
            for value in form.values().filter(|&it| arriving.contains(it)) {
                let is_access = matches!(
                    target.isa.operation(form.opcode).effect(),
                    Effect::Load | Effect::Store
                );
                let mut placements = target.placements(form.opcode, form.data_type);
                *suited.entry((id, value)).or_insert(true) &=
                    is_access && placements.any(|it| it.unit == unit);
            }
        }
        let passed = data.exit.edges().flat_map(|it| &it.arguments);
        let passed = passed.chain(data.exit.pins().iter().map(|it| &it.value));
        suited.extend(
            passed
                .filter(|&&it| arriving.contains(it))
                .map(|&it| ((id, it), false)),
        );
    }
}

/// The blocks of `from` pin the values that arrive in those of `to`.
fn relocate(
    program: &mut Program,
    from: &[Site],
    to: &[Site],
    suited: &Suited,
    unit: UnitId,
    target: &Target,
) {
    let block = |&(id, block): &Site| &program.functions[id].blocks[block];
    let pins = from.iter().flat_map(|it| block(it).exit.pins());
    let mut taken = Vec::from_iter(pins.map(|it| it.register));
    taken.sort_unstable();
    taken.dedup();
    let mut moves = FxHashMap::default();
    for old in taken
        .clone()
        .into_iter()
        .filter(|&it| Some(it) != target.tables.stack_pointer)
    {
        let named = |site: &Site, pins: &[Pin]| {
            Some((site.0, pins.iter().find(|it| it.register == old)?.value))
        };
        let arriving = Vec::from_iter(to.iter().filter_map(|it| named(it, &block(it).arrivals)));
        let leaving = from
            .iter()
            .filter_map(|it| named(it, block(it).exit.pins()));
        let mut values = arriving.iter().copied().chain(leaving);
        let is_scalar =
            values.all(|(id, value)| program.functions[id].values[value] == Width::Scalar);
        let verdicts = arriving.iter().filter_map(|it| suited.get(it).copied());
        let is_suited = is_scalar && verdicts.reduce(|a, b| a & b) == Some(true);
        let room = target.unit(unit).registers.saturating_sub(SPARE_REGISTERS);
        let mut registers = (0..room.min(MOST_MOVED)).map(|it| Register::File(unit, it));
        if let Some(new) = registers.find(|it| is_suited && !taken.contains(it)) {
            taken.push(new);
            moves.insert(old, new);
        }
    }
    let rename =
        |pin: &mut Pin| pin.register = moves.get(&pin.register).copied().unwrap_or(pin.register);
    for &(id, block) in from {
        if let Exit::Call { pins, .. } | Exit::Return { pins, .. } =
            &mut program.functions[id].blocks[block].exit
        {
            pins.iter_mut().for_each(rename);
        }
    }
    for &(id, block) in to {
        program.functions[id].blocks[block]
            .arrivals
            .iter_mut()
            .for_each(rename);
    }
}
