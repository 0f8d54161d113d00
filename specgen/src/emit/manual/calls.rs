//! The section on the calling convention, which `bowyer-lower` applies.

use super::html::{code, definitions, heading, numbers, operation_links, paragraph};
use crate::emit::text::joined;
use bowyer_model::{Behaviour, BranchTarget, Expr, Meaning, Register, Target};

/// The order of the rest follows from these.
const MOST_REGISTERS_SHOWN: usize = 24;

pub fn section(target: &Target) -> String {
    let result = "It lies in local memory when the program ends, at the address that its image gives, \
        or its listing's <code>.result</code>.";
    let entry = [
        ("hidden arguments", hidden_arguments(target)),
        ("arguments", entry_arguments(target)),
        ("result", result.into()),
    ];
    let results = "They come back in the registers of the arguments, from the first, or else in the static area.";
    let calls = [
        ("arguments", call_arguments(target)),
        ("results", results.into()),
        ("stack pointer", stack_pointer(target)),
        ("way back", way_back(target)),
    ];
    heading("Starting a program")
        + &definitions(entry.into_iter().filter(|it| !it.1.is_empty()))
        + &heading("Calls")
        + &paragraph("The compiler sees the whole program, and calls its functions in this way.")
        + &definitions(calls)
        + include_str!("calls.html")
}

fn hidden_arguments(target: &Target) -> String {
    let (names, registers) = (&target.isa.hidden_arguments, &target.tables.arguments);
    if names.is_empty() {
        return String::new();
    }
    let places = names
        .iter()
        .enumerate()
        .map(|(k, name)| match registers.get(k) {
            Some(register) => format!("{} in {}", code(name), code(register)),
            None => format!("{} at address {}", code(name), 4 * (k - registers.len())),
        });
    format!("{}. Each is 0.", joined(places, ", "))
}

fn entry_arguments(target: &Target) -> String {
    let (hidden, all) = (target.isa.hidden_arguments.len(), &target.tables.arguments);
    let address = 4 * hidden.saturating_sub(all.len());
    let places = match all.get(hidden..).unwrap_or_default() {
        [] => format!("They lie in local memory from address {address}."),
        own => format!(
            "They arrive in {}. Any more lie in local memory from address {address}.",
            listed(target, own)
        ),
    };
    places + " Each is a 32-bit word: a number, or the address of an array or of a 64-bit number."
}

fn call_arguments(target: &Target) -> String {
    let in_memory = "a static area, which the other side reads at once. Variadic arguments lie in \
        the caller's frame, and a pointer to them is the last argument.";
    let arguments = &target.tables.arguments;
    if arguments.is_empty() {
        return format!("They lie in {in_memory}");
    }
    let stack_file = match target.tables.stack_pointer {
        Some(register @ Register::File(unit, _)) if arguments.contains(&register) => {
            format!(", and the last two of unit {unit}'s")
        }
        _ => String::new(),
    };
    format!(
        "They take the registers {}, skipping the last of each file{stack_file}. \
         Any more lie in {in_memory}",
        listed(target, arguments)
    )
}

/// Some of the registers that take arguments, up to the last.
fn listed(target: &Target, registers: &[Register]) -> String {
    let shown = joined(registers.iter().take(MOST_REGISTERS_SHOWN).map(code), ", ");
    if registers.len() <= MOST_REGISTERS_SHOWN {
        return shown;
    }
    let units = Vec::from_iter(target.tables.arguments.iter().filter_map(|it| match *it {
        Register::File(unit, 0) => Some(unit),
        _ => None,
    }));
    format!(
        "{shown} and so on (the units {} take turns, until their files are full)",
        numbers(&units)
    )
}

fn stack_pointer(target: &Target) -> String {
    let place = match target.tables.stack_pointer {
        Some(register @ Register::File(_, 1..)) => format!("It is passed in {}", code(register)),
        _ => "It is passed before all other arguments and results".into(),
    };
    place
        + ", and comes back unchanged, if the callee or anything that it calls uses the stack. \
           The stack grows down. Only recursion and <code>alloca</code> need one: other frames are static."
}

fn way_back(target: &Target) -> String {
    let runs = |&it: &_| !target.tables.placements_of(it).is_empty();
    let branches = |is_wanted: fn(&Meaning) -> bool| {
        let opcodes = target.isa.opcodes().filter(runs);
        operation_links(
            target,
            opcodes.filter(|&it| is_wanted(&target.isa.operation(it).meaning)),
        )
    };
    let computed = branches(|it| {
        it.results.is_empty()
            && matches!(
                it.action,
                Behaviour::Branch {
                    target: BranchTarget::Computed(_),
                    ..
                }
            )
    });
    let linking = branches(|it| it.nodes.iter().any(|it| it.expr == Expr::ReturnAddress));
    let by_number = "a call passes the number of its site before the arguments, and the function \
        returns by a tree of branches on that number.";
    let by_address = "passes the number of the bundle to return to before the arguments";
    let others = match (computed.is_empty(), linking.is_empty()) {
        (true, _) => format!("This tile cannot branch to a register, so for any other {by_number}"),
        (false, true) => format!(
            "For any other, a call {by_address}, and the function returns by a branch to it ({computed})."
        ),
        (false, false) => format!(
            "Any other is called by a branch that saves <code>return_address</code> ({linking}), in \
             register 0 if that goes to a state or a file, and returns by a branch to it ({computed}). \
             If no such call can be used, the caller {by_address}."
        ),
    };
    let exceptions = match computed.is_empty() {
        true => String::new(),
        false => format!(
            " That needs a branch that immediates can make unconditional, to an operand or the sum \
             of two. Without one, and above <code>-O0</code> for a function that calls itself, {by_number}"
        ),
    };
    format!(
        "A function with one call site is entered and left by plain jumps. {others}{exceptions}"
    )
}
