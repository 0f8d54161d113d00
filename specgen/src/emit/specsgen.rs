//! The instructions as the YAML of the thesis's Figure 5.1: each original instruction, then those
//! that are tied to a unit and inherit from it.

use super::joined;
use super::listing::{distinct_copies, originals};
use crate::load::scalar;
use bowyer_model::{
    ClassId, CopyInstruction, CopyKind, Effect, Instruction, OperandForm, ResourceId, Target,
};

pub fn description(target: &Target) -> String {
    let mut entries = Vec::new();
    for (opcode, data_type) in originals(target) {
        let instructions = target.instructions(opcode, data_type);
        let (parent, effect) = (
            target.operation_name(opcode, data_type),
            target.isa.operation(opcode).effect(),
        );
        let kind = if effect == Effect::Branch {
            "branch"
        } else {
            "linear"
        };
        entries.push(entry(
            &parent,
            Lineage::Root(kind, effect),
            &operands(target, &instructions[0]),
            None,
        ));
        entries.extend(instructions.iter().map(|instruction| {
            let subunit = Some(subunit(target, instruction.placement.resource));
            entry(
                &target.instruction_name(instruction),
                Lineage::Child(&parent),
                &operands(target, instruction),
                subunit,
            )
        }));
    }
    entries.extend(distinct_copies(target).flat_map(|copy| copy_entries(target, copy)));
    for (name, kind) in [("NOP", "linear"), ("RET", "branch")] {
        entries.push(entry(
            name,
            Lineage::Root(kind, Effect::Pure),
            &Operands::default(),
            Some(name),
        ));
    }
    entries.join("\n")
}

enum Lineage<'a> {
    /// States its own type and side effects.
    Root(&'a str, Effect),
    Child(&'a str),
}

#[derive(Default)]
struct Operands {
    definition: Option<String>,
    uses: Vec<String>,
}

fn subunit(target: &Target, resource: ResourceId) -> &str {
    &target.tables.resource(resource).name
}

fn register(target: &Target, role: &str, class: ClassId) -> String {
    format!("[register, {role}, {}]", target.tables.class(class).name)
}

fn operands(target: &Target, instruction: &Instruction) -> Operands {
    let used = |&form| match target.operand_class(&instruction.placement, form) {
        Some(class) => register(target, "use", class),
        None if form == OperandForm::Label => "label".into(),
        None => "bound".into(),
    };
    Operands {
        definition: instruction
            .placement
            .result
            .map(|class| register(target, "def", class)),
        uses: instruction.forms.iter().map(used).collect(),
    }
}

/// The pseudo instruction, and the linear one that it becomes unless that is listed already.
fn copy_entries(target: &Target, copy: &CopyInstruction) -> Vec<String> {
    let (pseudo, linear) = target.copy_names(copy);
    let itinerary = match copy.kind {
        CopyKind::Global(_) => "Global",
        _ => subunit(target, copy.resource),
    };
    let (definition, source) = (
        Some(register(target, "def", copy.destination)),
        register(target, "use", copy.source),
    );
    let moved = Operands {
        definition: definition.clone(),
        uses: vec![source.clone()],
    };
    let mut entries = vec![entry(
        &pseudo,
        Lineage::Root("copy", Effect::Pure),
        &moved,
        Some(itinerary),
    )];
    let slot = [
        "[register, use, StackPointerReg]".to_owned(),
        "bound".into(),
    ];
    let (effect, operands) = match copy.kind {
        CopyKind::Copy(_) => return entries,
        CopyKind::Write(_) | CopyKind::Global(_) => (Effect::Pure, moved),
        CopyKind::Store(_) => (
            Effect::Store,
            Operands {
                definition: None,
                uses: [&[source][..], &slot].concat(),
            },
        ),
        CopyKind::Load(_) => (
            Effect::Load,
            Operands {
                definition,
                uses: slot.into(),
            },
        ),
    };
    entries.push(entry(
        &linear,
        Lineage::Root("linear", effect),
        &operands,
        Some(itinerary),
    ));
    entries
}

fn entry(id: &str, lineage: Lineage, operands: &Operands, itinerary: Option<&str>) -> String {
    let mut lines = vec![match lineage {
        Lineage::Root(kind, _) => format!("type: {kind}"),
        Lineage::Child(parent) => format!("parent: {}", scalar(parent)),
    }];
    lines.push("operands:".into());
    lines.extend(
        operands
            .definition
            .iter()
            .map(|operand| format!("  - dst: {operand}")),
    );
    lines.extend(
        operands
            .uses
            .iter()
            .enumerate()
            .map(|(k, operand)| format!("  - src{k}: {operand}")),
    );
    lines.push(format!(
        "uses: [{}]",
        joined((0..operands.uses.len()).map(|k| format!("src{k}")), ", ")
    ));
    lines.push(format!(
        "defines: [{}]",
        operands.definition.as_ref().map_or("", |_| "dst")
    ));
    if let Lineage::Root(_, effect) = lineage {
        lines.extend(["size: 1".into(), "affects:".into()]);
        lines.extend((effect == Effect::Store).then(|| "  - mem: memory".into()));
        lines.push("affected-by:".into());
        lines.extend((effect == Effect::Load).then(|| "  - mem: memory".into()));
    }
    lines.push(itinerary.map_or("itinerary: NoItinerary".into(), |name| {
        format!("itinerary: {name}_itinerary")
    }));
    format!("- id: {}\n  {}\n", scalar(id), lines.join("\n  "))
}
