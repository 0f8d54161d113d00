//! The section on the operations that the tile runs, with an entry for each.

use super::html::{
    code, data_type, definitions, grouped, link, numbers, operation_anchor, operation_links,
    paragraph, table,
};
use crate::emit::svg::escaped;
use crate::emit::text::joined;
use bowyer_model::{
    Assignment, DataType, Effect, Element, LaneCount, Opcode, OperandKind, Operation, Parameter,
    Storage, Target, UnitId,
};

pub fn section(target: &Target) -> String {
    let slots = || target.encoding.slots.iter();
    let mut opcodes = Vec::from_iter(slots().flat_map(|it| it.opcodes.iter().copied()));
    opcodes.sort_by_key(|&it| &target.isa.operation(it).name);
    opcodes.dedup();
    let mut text = index(target, &opcodes) + include_str!("moves.html");
    text.extend(opcodes.iter().map(|&it| entry(target, it)));
    text
}

fn units(target: &Target) -> impl Iterator<Item = UnitId> + use<> {
    0..target.datapath.units.len() as UnitId
}

/// The operations by the type of unit that runs them.
fn index(target: &Target, opcodes: &[Opcode]) -> String {
    let types = grouped(units(target).map(|it| (target.unit(it).unit_type, it)));
    let rows = types.iter().map(|(unit_type, units)| {
        let runs = |&opcode: &Opcode| {
            (units.iter()).any(|&it| target.unit(it).runs_at_some_type(&target.isa, opcode))
        };
        [
            escaped(&target.isa.unit_type(*unit_type).name),
            operation_links(target, opcodes.iter().copied().filter(runs)),
        ]
    });
    table(&["unit type", "operations"], rows)
        + &paragraph(&format!(
            "Besides these, the {} <code>wreg</code> and <code>gl</code> fill the files and the buses.",
            link("moves", "moves")
        ))
}

fn entry(target: &Target, opcode: Opcode) -> String {
    let operation = target.isa.operation(opcode);
    let meaning = &operation.meaning;
    let operands = (operation.operands.iter().zip(&*meaning.parameters))
        .map(|(&kind, parameter)| code(operand(target, kind, parameter)));
    let results = (meaning.results.iter()).map(|it| result(target, operation, it));
    let facts = [
        ("operands", joined(operands, ", ")),
        ("meaning", format!("<pre>{}</pre>", escaped(&meaning.text))),
        ("writes", joined(results, ", then ")),
    ];
    let remark = match operation.listings_only {
        true => " The compiler never chooses it.",
        false => "",
    };
    format!(
        "<article id=\"{}\">\n<header><h3>{}</h3><span>{}{remark}</span><cite>{}</cite></header>\n{}{}</article>\n",
        operation_anchor(opcode),
        code(&operation.name),
        escaped(&operation.summary),
        escaped(&target.origins.operations[usize::from(opcode.0)]),
        definitions(facts.into_iter().filter(|it| !it.1.is_empty())),
        timing(target, opcode),
    )
}

/// As an ISA file declares it.
fn operand(target: &Target, kind: OperandKind, parameter: &Parameter) -> String {
    let mut words = Vec::new();
    match kind {
        OperandKind::Label => words.push("label".into()),
        OperandKind::State(state) => {
            let name = &target.isa.state(state).name;
            words.extend((*name != parameter.name).then(|| name.to_string()));
        }
        OperandKind::Any | OperandKind::Immediate => {
            words.extend((kind == OperandKind::Immediate).then(|| "immediate".into()));
            words.extend(qualifiers(parameter.element, parameter.lanes));
        }
    }
    words.push(parameter.name.to_string());
    words.join(" ")
}

/// How a value's type differs from the instruction's.
fn qualifiers(element: Element, lanes: LaneCount) -> Option<String> {
    let own = element == Element::Own;
    let element = element.resolve(DataType::None);
    Some(match (lanes, own) {
        (LaneCount::Own, true) => return None,
        (LaneCount::Own, false) => format!("{element:#}"),
        (LaneCount::ONE, true) => "scalar".into(),
        (LaneCount::ONE, false) => format!("scalar {element:#}"),
        (LaneCount::Fixed(count), true) => format!("{count} lanes"),
        (LaneCount::Fixed(count), false) => format!("{count}{element:#}"),
    })
}

fn result(target: &Target, operation: &Operation, assignment: &Assignment) -> String {
    let element = operation.meaning.node(assignment.value).element;
    let its_type = qualifiers(element, assignment.lanes).map(|it| format!(" ({})", code(it)));
    let its_type = its_type.unwrap_or_default();
    match assignment.storage {
        Storage::Result => format!("the result register{its_type}"),
        Storage::File => format!("a register of the file{its_type}"),
        Storage::State(state) => format!("a register of {}", code(&target.isa.state(state).name)),
    }
}

/// How some units run an operation.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Timing {
    types: Vec<DataType>,
    latency: u16,
    occupancy: u16,
    /// The latency of each destination.
    destinations: Vec<u16>,
}

fn timing(target: &Target, opcode: Opcode) -> String {
    let operation = target.isa.operation(opcode);
    let destinations = operation.meaning.destinations();
    let on_unit = |unit| {
        let types = operation.types.iter().copied();
        let types = Vec::from_iter(types.filter(|&it| target.runs(unit, opcode, it)));
        let latency = |it: &Assignment| target.destination_latency(unit, opcode, it.storage);
        let timing = (!types.is_empty()).then(|| Timing {
            types,
            latency: target.latency(unit, opcode),
            occupancy: target.occupancy(unit, opcode),
            destinations: destinations.iter().map(latency).collect(),
        });
        Some((timing?, unit))
    };
    let is_branch = operation.effect() == Effect::Branch;
    let mut headings = vec!["units", "types", "latency", "occupancy"];
    headings.extend((!destinations.is_empty()).then_some("latency of destinations"));
    let rows = grouped(units(target).filter_map(on_unit)).into_iter();
    let rows = rows.map(|(timing, units)| {
        let latency = match timing.latency {
            cycles @ 2.. if is_branch => {
                format!("{cycles}, so it stalls for {} if taken", cycles - 1)
            }
            cycles => cycles.to_string(),
        };
        let mut cells = vec![
            numbers(&units),
            joined(timing.types.into_iter().map(data_type), " "),
            latency,
            timing.occupancy.to_string(),
        ];
        cells.extend((!destinations.is_empty()).then(|| joined(timing.destinations, ", ")));
        cells
    });
    table(&headings, rows)
}
