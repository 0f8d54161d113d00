//! Tells whether programs can reach each operation of a tile without naming it.
//!
//! The answers come from compiling: first a sampler of loops, calls and accesses, and then for each
//! operation a program that computes its meaning with generic operations.

mod program;

use crate::options::Options;
use crate::{Source, optimise};
use bowyer_ir as ir;
use bowyer_model::{DataType, Effect, Expr, Opcode, OperandKind, Operation, Target};
use std::collections::BTreeSet;
use std::fmt;

/// The constants that are tried for `immediate` operands, since some make a meaning trivial.
const IMMEDIATES: [i32; 3] = [3, 1, 8];

/// What must be written to get an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    PlainC,
    VectorCode,
    /// The compiler or the C library uses it for this.
    Purpose(&'static str),
    /// Only its intrinsic, for this reason.
    ByName(String),
    Never(&'static str),
}

/// One for each operation of the instruction set.
pub fn reach(target: &Target) -> Vec<Reach> {
    let sampler = Source::new("sampler.ir", include_str!("sampler.ir"));
    let sampler = ir::text::parse(&sampler, None, &target.isa).expect("the sampler is valid");
    let sampled = selected(sampler, target, true).unwrap_or_default();
    let of = |opcode| match fixed_reach(target, opcode) {
        Some(reach) => reach,
        None if sampled.contains(&opcode) => Reach::PlainC,
        None => match by_meaning(target, opcode, false) {
            Reach::ByName(_) if is_reached_in_state(target, opcode) => {
                Reach::Purpose("where its values stay in their state")
            }
            reach => reach,
        },
    };
    target.isa.opcodes().map(of).collect()
}

/// For the operations whose use does not depend on instruction selection.
fn fixed_reach(target: &Target, opcode: Opcode) -> Option<Reach> {
    let (isa, roles) = (&target.isa, &target.isa.roles);
    let operation = isa.operation(opcode);
    let moves_state = isa
        .states
        .iter()
        .any(|state| [state.get, state.set].contains(&opcode));
    let waits = operation
        .meaning
        .nodes
        .iter()
        .any(|node| node.expr == Expr::Fetching);
    Some(match operation.effect() {
        _ if operation.steers_streams() || operation.is_ticket() => Reach::Purpose("for streams"),
        _ if operation.calls_grid() => Reach::Purpose("for the grid"),
        _ if operation.listings_only => Reach::Never("it is only for listings"),
        _ if target.tables.placements_of(opcode).is_empty() => {
            Reach::Never("no unit of this tile runs it")
        }
        _ if opcode == roles.copy || moves_state => Reach::Purpose("to move values"),
        _ if [roles.print, roles.print_line, roles.print_char].contains(&Some(opcode)) => {
            Reach::Purpose("to print")
        }
        _ if operation.is_host_call() => Reach::Purpose("for input and files"),
        Effect::Branch if waits => Reach::ByName("it tests for a fetch, as `sync()` does".into()),
        Effect::Branch
            if operation
                .result_types(operation.types[0])
                .any(|it| it.bits() < 32) =>
        {
            Reach::ByName("a loop counter must have 32 bits".into())
        }
        Effect::Print => Reach::ByName("it prints or calls the host, but has no role".into()),
        _ => return None,
    })
}

fn is_reached_in_state(target: &Target, opcode: Opcode) -> bool {
    let mut states = target.isa.state_ids();
    states.any(|id| target.isa.operation(opcode).uses_state(id))
        && by_meaning(target, opcode, true) == Reach::PlainC
}

fn by_meaning(target: &Target, opcode: Opcode, in_state: bool) -> Reach {
    let operation = target.isa.operation(opcode);
    let types = operation
        .types
        .iter()
        .filter(|&&it| target.placements(opcode, it).next().is_some());
    let mut types = Vec::from_iter(types.copied());
    types.sort_by_key(|&it| (has_vectors(operation, it), it.bits() != 32));
    let immediates = if operation.operands.contains(&OperandKind::Immediate) {
        &IMMEDIATES[..]
    } else {
        &[0]
    };
    let mut instead = None;
    for (data_type, &immediate) in types
        .into_iter()
        .flat_map(|ty| immediates.iter().map(move |it| (ty, it)))
    {
        let programs = match program::of_meaning(target, operation, data_type, immediate, in_state)
        {
            Ok(programs) => programs,
            Err(what) => return Reach::ByName(format!("no generic operation can {what}")),
        };
        for opcodes in programs
            .into_iter()
            .filter_map(|it| selected(it, target, false))
        {
            if opcodes.contains(&opcode) {
                return if has_vectors(operation, data_type) {
                    Reach::VectorCode
                } else {
                    Reach::PlainC
                };
            }
            instead.get_or_insert(opcodes);
        }
    }
    Reach::ByName(instead.map_or(
        "the tile cannot do its meaning in any other way".into(),
        |it| replaced(target, operation, &it),
    ))
}

fn has_vectors(operation: &Operation, own: DataType) -> bool {
    let operands = operation
        .meaning
        .parameters
        .iter()
        .map(|it| it.data_type(own));
    operands
        .chain(operation.result_types(own))
        .any(|it| it.lanes() > 1 || it == DataType::Word)
}

/// Names what the meaning became, apart from the accesses and branches that every program has.
fn replaced(target: &Target, operation: &Operation, opcodes: &BTreeSet<Opcode>) -> String {
    let others = opcodes.iter().map(|&it| target.isa.operation(it));
    let others = others.filter(|it| [Effect::Pure, operation.effect()].contains(&it.effect()));
    match Vec::from_iter(others.map(|it| format!("`{}`", it.name))) {
        names if names.is_empty() => "its meaning needs no instruction".into(),
        names => format!("its meaning is selected as {}", names.join(", ")),
    }
}

/// The operations that the scheduler may choose among, if the program compiles.
fn selected(
    mut program: ir::Program,
    target: &Target,
    may_reorder: bool,
) -> Option<BTreeSet<Opcode>> {
    let options = Options::default().in_lockstep();
    optimise::for_isa(&mut program, target, &options).ok()?;
    optimise::for_tile(&mut program, target, &options).ok()?;
    let lowered = bowyer_lower::lower(
        &program,
        target,
        &|name| optimise::routine(name, target),
        may_reorder,
        1,
    )
    .ok()?
    .program;
    let blocks = lowered
        .functions
        .values()
        .flat_map(|function| function.blocks.values());
    let forms = blocks
        .flat_map(|block| &block.operations)
        .flat_map(|it| &it.alternatives);
    Some(forms.map(|form| form.opcode).collect())
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reach::PlainC => f.write_str("plain C"),
            Reach::VectorCode => f.write_str("vector code"),
            Reach::Purpose(purpose) => write!(f, "plain C, {purpose}"),
            Reach::ByName(why) => write!(f, "its name only: {why}"),
            Reach::Never(why) => write!(f, "nothing: {why}"),
        }
    }
}
