//! Reads one operation, or one selection rule, of an ISA file.

use super::meaning::{self, Definitions, Helper, MeaningError, Signature};
use super::operands;
use crate::error::suggest;
use crate::grammar::{Identity, counterexample};
use crate::load::format::{self, LATENCY};
use crate::load::timing;
use crate::yaml::{Entry, Fields, Node, Reader, keys};
use bowyer_model::{
    Behaviour, DataType, Effect, Meaning, Name, OperandKind, Operation, State, StateId,
    UNPIPELINED, UnitType, UnitTypeId,
};
use std::collections::BTreeMap;
use std::sync::LazyLock;

static KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Operation>);
static RULE_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Rule>);
/// Instructions that every tile has, whatever its instruction set.
const RESERVED: &[&str] = &["wreg", "gl", "nop", "ret", "phi", "copy"];

/// The names that an operation or a rule can refer to.
#[derive(Clone, Default)]
pub struct Scope {
    pub unit_types: Vec<UnitType>,
    pub type_sets: BTreeMap<String, Vec<DataType>>,
    pub helpers: Vec<Helper>,
    pub states: Vec<State>,
    pub flags: Vec<Name>,
}

impl Scope {
    pub fn definitions(&self) -> Definitions<'_> {
        Definitions {
            helpers: &self.helpers,
            states: &self.states,
            flags: &self.flags,
        }
    }
}

pub fn read<'a>(reader: &mut Reader<'a>, scope: &Scope, entry: Entry<'a>) -> Option<Operation> {
    if RESERVED
        .iter()
        .any(|name| name.eq_ignore_ascii_case(entry.name))
    {
        reader
            .error(entry.key, format!("the name `{}` is reserved", entry.name))
            .help("choose another");
    }
    let fields = reader.fields(entry.value, "an operation", &KEYS)?;
    let summary = fields
        .get("summary")
        .and_then(|node| reader.text(node, "a sentence"));
    let listings_only = reader.flag(&fields, "listings_only", false);
    let unit_types = reader
        .required(&fields, "units", "[ALU]")
        .and_then(|node| unit_types(reader, scope, node));
    let mut signature = signature(reader, scope, &fields);
    let meaning = expression(
        reader,
        &fields,
        "meaning",
        signature.as_mut(),
        scope.definitions(),
    )?;
    let Signature { types, kinds, .. } = signature?;
    let mut operation = Operation {
        name: entry.name.to_owned().into(),
        unit_types: unit_types?.into(),
        types: types.into(),
        operands: kinds.into(),
        meaning,
        summary: summary
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .into(),
        listings_only,
        latency: None,
        occupancy: 1,
    };
    operation.listings_only |= operation.steers_streams();
    read_timing(reader, &fields, &mut operation);
    check_states(reader, scope, fields.get("meaning")?, &operation);
    Some(operation)
}

fn read_timing<'a>(reader: &mut Reader<'a>, fields: &Fields<'a>, operation: &mut Operation) {
    if let Some(node) = fields.get("latency") {
        operation.latency = reader.number(node, "a latency", LATENCY);
        if operation.effect() == Effect::Print && operation.meaning.results.is_empty()
            || operation.calls_grid()
        {
            let message = match operation.meaning.action {
                Behaviour::SetFlag { .. } => {
                    "a write to a sequencer's bit is visible after one cycle"
                }
                Behaviour::Grid { .. } => "a call of the grid takes as long as the grid does",
                _ => "a print has no latency",
            };
            reader.error(node, message).help("remove `latency`");
        }
    }
    if let Some(node) = fields.get("occupancy") {
        let occupancy = timing::occupancy(reader, node, operation, operation.latency);
        operation.occupancy = occupancy.unwrap_or(1);
        let least = occupancy.filter(|&cycles| cycles > 1 && cycles != UNPIPELINED);
        operation.latency = operation.latency.or(least);
    }
}

/// A state must have a register for each operand that reads it.
fn check_states(reader: &mut Reader, scope: &Scope, node: &Node, operation: &Operation) {
    for (id, state) in (0..).map(StateId).zip(&scope.states) {
        let name = &state.name;
        let reads = operation.operands.iter();
        let reads = reads.filter(|&&it| it == OperandKind::State(id)).count();
        if reads > state.registers.into() {
            let message = format!("this reads {reads} registers of `{name}`, which has fewer");
            (reader.error(node, message)).help("raise the state's `count`");
        }
    }
}

pub fn read_rule<'a>(reader: &mut Reader<'a>, scope: &Scope, node: &'a Node) -> Option<Identity> {
    let fields = reader.fields(node, "a rule", &RULE_KEYS)?;
    let mut signature = signature(reader, scope, &fields);
    let definitions = Definitions {
        states: &[],
        flags: &[],
        ..scope.definitions()
    };
    let [pattern, replacement] = ["pattern", "replacement"]
        .map(|key| expression(reader, &fields, key, signature.as_mut(), definitions));
    let Signature { types, kinds, .. } = signature?;
    let identity = Identity {
        types,
        kinds,
        pattern: pattern?,
        replacement: replacement?,
    };
    if let Some(own) = identity
        .types
        .iter()
        .find(|&&own| identity.rewrite(own).is_none())
    {
        reader
            .error(
                node,
                format!("selection cannot use this rule at the type `{own}`"),
            )
            .help("each side must be an operation on scalars, or lane by lane on vectors");
    } else if let Some(example) = counterexample(&identity) {
        reader
            .error(node, "the two sides of this rule are not equal")
            .label(example);
    }
    Some(identity)
}

fn signature<'a>(reader: &mut Reader<'a>, scope: &Scope, fields: &Fields<'a>) -> Option<Signature> {
    let types = reader
        .required(fields, "types", "[1s32]")
        .and_then(|node| own_types(reader, scope, node));
    let operands = fields.get("operands").map_or(Some(Vec::new()), |node| {
        operands::read(reader, &scope.states, node)
    });
    let results = (fields.get("results")).map_or(Some(Vec::new()), |node| {
        operands::read_results(reader, node)
    });
    let (kinds, parameters) = operands?.into_iter().unzip();
    Some(Signature {
        types: types?,
        kinds,
        parameters,
        results: results?,
    })
}

fn expression<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    key: &str,
    signature: Option<&mut Signature>,
    definitions: Definitions,
) -> Option<Meaning> {
    let node = reader.required(fields, key, "a + b")?;
    let text = reader.text(node, "an expression")?;
    meaning::compile(text, signature?, definitions, key == "replacement")
        .map_err(|error| report(reader, node, text, error))
        .ok()
}

/// Notes an error in the text of a meaning, which is that of `node`.
pub fn report(reader: &mut Reader, node: &Node, text: &str, error: MeaningError) {
    let diagnostic = reader.error(node, error.message).part(text, error.span);
    if let Some(help) = error.help {
        diagnostic.help(help);
    }
}

pub fn unit_types<'a>(
    reader: &mut Reader<'a>,
    scope: &Scope,
    list: &'a Node,
) -> Option<Vec<UnitTypeId>> {
    let names = scope.unit_types.iter().map(|known| &*known.name);
    let nodes = reader.list(list, "unit types")?.iter();
    let mut indices: Vec<UnitTypeId> = nodes
        .filter_map(|node| reader.choice(node, "unit type", names.clone()))
        .collect();
    indices.sort_unstable();
    indices.dedup();
    Some(indices)
}

/// A list of types and sets of types, with each type once.
pub fn data_types<'a>(
    reader: &mut Reader<'a>,
    scope: &Scope,
    list: &'a Node,
) -> Option<Vec<DataType>> {
    let mut types = Vec::new();
    for node in reader.list(list, "data types")? {
        let name = reader.text(node, "a data type")?;
        let Some(named) = scope
            .type_sets
            .get(name)
            .cloned()
            .or_else(|| Some(vec![name.parse().ok()?]))
        else {
            let known = scope
                .type_sets
                .keys()
                .map(String::as_str)
                .chain(["1s32", "4u8", "1f32", "w", "none"]);
            reader
                .error(node, format!("unknown data type `{name}`"))
                .help(suggest(name, known));
            return None;
        };
        for data_type in named {
            if !types.contains(&data_type) {
                types.push(data_type);
            }
        }
    }
    Some(types)
}

fn own_types<'a>(reader: &mut Reader<'a>, scope: &Scope, list: &'a Node) -> Option<Vec<DataType>> {
    let types = data_types(reader, scope, list)?;
    let family = |data_type: &DataType| (data_type.is_float(), *data_type == DataType::None);
    let Some(first) = types.first() else {
        reader
            .error(list, "an operation needs a type")
            .help("write `[none]` if it works on no data");
        return None;
    };
    if let Some(other) = types.iter().find(|other| family(other) != family(first)) {
        reader
            .error(
                list,
                format!("one operation cannot have both the types `{first}` and `{other}`"),
            )
            .help("make it two operations");
        return None;
    }
    Some(types)
}
