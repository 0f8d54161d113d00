//! The instructions as the YAML that Unison's `specsgen` reads: each operation, then the
//! instructions that tie it to a unit and inherit from it, and then the copies.
//!
//! `specsgen` gives every result a latency of 1, plus a number that may end the operand's list. A
//! child can replace only the keys that its parent has, so every parent states them all. An
//! instruction that occupies its subunit for N cycles has an itinerary of its own, `SUBUNIT_for_N`.

use super::listing::{distinct_copies, typed_operations};
use super::text::{joined, text};
use bowyer_model::{
    Assignment, ClassId, CopyInstruction, CopyKind, Effect, Instruction, OperandForm, ResourceId,
    Storage, Target,
};

pub fn description(target: &Target) -> String {
    let mut tied = Vec::new();
    for (opcode, data_type) in typed_operations(target) {
        let instructions = target.instructions(opcode, data_type);
        let parent = target.operation_name(opcode, data_type);
        let effect = target.isa.operation(opcode).effect();
        let typical = operands(target, &instructions[0]);
        tied.push(entry(&parent, Inheritance::Root(effect), &typical, None));
        tied.extend(instructions.iter().map(|instruction| {
            entry(
                &target.instruction_name(instruction),
                Inheritance::Child(&parent),
                &operands(target, instruction),
                Some(&subunit(
                    target,
                    instruction.placement.resource,
                    instruction.placement.occupancy,
                )),
            )
        }));
    }
    let copies = distinct_copies(target).flat_map(|copy| copy_entries(target, copy));
    let pseudo = [("NOP", Effect::Pure), ("RET", Effect::Branch)].map(|(id, effect)| {
        entry(
            id,
            Inheritance::Root(effect),
            &Operands::default(),
            Some(id),
        )
    });
    let groups = [
        ("operations", tied),
        ("copies", copies.collect()),
        ("pseudo", pseudo.into()),
    ];
    let groups = groups.map(|(name, entries)| {
        format!(
            "  - group: {name}\n    instructions:\n{}",
            entries.join("\n")
        )
    });
    format!("---\ninstruction-set:\n{}", groups.join("\n"))
}

enum Inheritance<'a> {
    /// States its own type and side effects.
    Root(Effect),
    /// A pseudo instruction that only moves a value.
    Copy,
    Child(&'a str),
}

#[derive(Default)]
struct Operands {
    definitions: Vec<String>,
    uses: Vec<String>,
}

fn subunit(target: &Target, resource: ResourceId, occupancy: u16) -> String {
    let name = &target.tables.resource(resource).name;
    match occupancy {
        1 => name.to_string(),
        _ => format!("{name}_for_{occupancy}"),
    }
}

fn used(target: &Target, class: ClassId) -> String {
    format!("[register, use, {}]", target.tables.class(class).name)
}

fn defined(target: &Target, class: ClassId, latency: u16) -> String {
    let (class, extra) = (&target.tables.class(class).name, i32::from(latency) - 1);
    format!("[register, def, {class}, {extra}]")
}

fn operands(target: &Target, instruction: &Instruction) -> Operands {
    let placement = &instruction.placement;
    let operand = |&form| match target.operand_class(placement, form) {
        Some(class) => used(target, class),
        None if form == OperandForm::Label => "label".into(),
        None => "bound".into(),
    };
    let definition = |it: &Assignment| {
        let class = match it.storage {
            Storage::Result => placement.result,
            Storage::State(state) => target.operand_class(placement, OperandForm::State(state)),
            Storage::File => (target.tables.copies.iter())
                .find(|copy| copy.kind == CopyKind::Write(placement.unit))
                .map(|copy| copy.destination),
        };
        let latency = target.destination_latency(placement.unit, instruction.opcode, it.storage);
        defined(target, class.expect("the unit has that storage"), latency)
    };
    let results = &target.isa.operation(instruction.opcode).meaning.results;
    Operands {
        definitions: results.iter().map(definition).collect(),
        uses: instruction.forms.iter().map(operand).collect(),
    }
}

/// The pseudo instruction, and the linear one that it becomes unless that is listed already.
fn copy_entries(target: &Target, copy: &CopyInstruction) -> Vec<String> {
    let (pseudo, linear) = target.copy_names(copy);
    let subunit = match copy.kind {
        CopyKind::Global(_) => "Global".into(),
        _ => subunit(target, copy.resource, copy.occupancy),
    };
    let itinerary = Some(&*subunit);
    let mut operands = Operands {
        definitions: vec![defined(target, copy.destination, copy.latency)],
        uses: vec![used(target, copy.source)],
    };
    let pseudo = entry(&pseudo, Inheritance::Copy, &operands, itinerary);
    let slot = ["[register, use, StackPointerReg]", "bound"].map(String::from);
    let effect = match copy.kind {
        CopyKind::Copy(_) | CopyKind::Get(..) | CopyKind::Set(..) => return vec![pseudo],
        CopyKind::Write(_) | CopyKind::Global(_) => Effect::Pure,
        CopyKind::Store(_) => {
            operands.definitions.clear();
            operands.uses.extend(slot);
            Effect::Store
        }
        CopyKind::Load(_) => {
            operands.uses = slot.into();
            Effect::Load
        }
    };
    let linear = entry(&linear, Inheritance::Root(effect), &operands, itinerary);
    vec![pseudo, linear]
}

/// Names are quoted, since `specsgen` would take one such as `on` for a Boolean.
fn entry(id: &str, inheritance: Inheritance, operands: &Operands, subunit: Option<&str>) -> String {
    let mut lines = match inheritance {
        Inheritance::Root(Effect::Branch) => properties("branch", Effect::Branch),
        Inheritance::Root(effect) => properties("linear", effect),
        Inheritance::Copy => properties("copy", Effect::Pure),
        Inheritance::Child(parent) => vec![format!("parent: \"{parent}\"")],
    };
    let sources = (0..operands.uses.len()).map(|index| format!("src{index}"));
    let results = (0..operands.definitions.len()).map(|index| match index {
        0 => "dst".to_owned(),
        _ => format!("dst{index}"),
    });
    let all =
        (results.clone().zip(&operands.definitions)).chain(sources.clone().zip(&operands.uses));
    lines.push("operands:".into());
    lines.extend(all.map(|(name, it)| format!("  - {name}: {it}")));
    lines.extend([
        format!("uses: [{}]", joined(sources, ", ")),
        format!("defines: [{}]", joined(results, ", ")),
        format!("itinerary: {}", itinerary(subunit)),
    ]);
    let fields = lines.iter().map(|line| format!("        {line}"));
    format!("      - id: \"{id}\"\n{}", text(fields))
}

/// Unison keeps the order of instructions that touch the same memory, so the output is one too.
fn properties(kind: &str, effect: Effect) -> Vec<String> {
    let (writes, reads) = match effect {
        Effect::Store => (" [{mem: memory}]", ""),
        Effect::Load => ("", " [{mem: memory}]"),
        Effect::Print => (" [{output: memory}]", " [{output: memory}]"),
        _ => ("", ""),
    };
    vec![
        format!("type: {kind}"),
        "size: 1".into(),
        format!("affects:{writes}"),
        format!("affected-by:{reads}"),
    ]
}

/// It becomes a constructor in Haskell as it is written, and so must start with a capital.
fn itinerary(subunit: Option<&str>) -> String {
    subunit.map_or("NoItinerary".into(), |name| {
        let (first, rest) = name.split_at(1);
        format!("{}{rest}_itinerary", first.to_ascii_uppercase())
    })
}
