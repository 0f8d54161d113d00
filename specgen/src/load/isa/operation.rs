//! Reads one operation, or one selection rule, of an ISA file.

use super::meaning::{self, Signature};
use super::syntax::MeaningError;
use crate::error::suggest;
use crate::grammar::{Identity, counterexample};
use crate::load::format::{self, MAX_OPERANDS};
use crate::yaml::{Entry, Fields, Node, Reader, is_identifier, keys};
use bowyer_model::{
    DataType, Element, Meaning, OperandKind, Operation, Parameter, UnitType, UnitTypeId,
};
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Each register operand doubles the number of instructions that an operation expands to.
const MAX_REGISTER_OPERANDS: usize = 6;
static KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Operation>);
static RULE_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Rule>);
/// Instructions that every tile has, whatever its instruction set.
const RESERVED: &[&str] = &["wreg", "gl", "nop", "ret", "phi", "copy"];

/// The names that an operation or a rule can refer to.
#[derive(Default)]
pub struct Scope {
    pub unit_types: Vec<UnitType>,
    pub type_sets: BTreeMap<String, Vec<DataType>>,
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
    let signature = signature(reader, scope, &fields);
    let meaning = expression(reader, &fields, "meaning", signature.as_ref())?;
    let Signature { types, kinds, .. } = signature?;
    Some(Operation {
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
    })
}

pub fn read_rule<'a>(reader: &mut Reader<'a>, scope: &Scope, node: &'a Node) -> Option<Identity> {
    let fields = reader.fields(node, "a rule", &RULE_KEYS)?;
    let signature = signature(reader, scope, &fields);
    let [pattern, replacement] =
        ["pattern", "replacement"].map(|key| expression(reader, &fields, key, signature.as_ref()));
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
    let operands = fields
        .get("operands")
        .map_or(Some(Vec::new()), |node| operands(reader, node));
    let (kinds, parameters) = operands?.into_iter().unzip();
    Some(Signature {
        types: types?,
        kinds,
        parameters,
    })
}

fn expression<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    key: &str,
    signature: Option<&Signature>,
) -> Option<Meaning> {
    let node = reader.required(fields, key, "a + b")?;
    let text = reader.text(node, "an expression")?;
    let report = |error: MeaningError| {
        let diagnostic = reader.error(node, error.message).part(text, error.span);
        if let Some(help) = error.help {
            diagnostic.help(help);
        }
    };
    let may_ignore_operands = key == "replacement";
    meaning::compile(text, signature?, may_ignore_operands)
        .map_err(report)
        .ok()
}

fn unit_types<'a>(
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

fn operands<'a>(reader: &mut Reader<'a>, list: &'a Node) -> Option<Vec<(OperandKind, Parameter)>> {
    let nodes = reader.list(list, "operands")?;
    if nodes.len() > MAX_OPERANDS {
        reader.error(
            list,
            format!("an operation can have at most {MAX_OPERANDS} operands"),
        );
        return None;
    }
    let mut operands: Vec<(OperandKind, Parameter)> = Vec::new();
    for node in nodes {
        let (kind, parameter) = operand(reader, node)?;
        if operands
            .iter()
            .any(|(_, other)| other.name == parameter.name)
        {
            reader.error(
                node,
                format!("the operand `{}` is repeated", parameter.name),
            );
            return None;
        }
        operands.push((kind, parameter));
    }
    if operands
        .iter()
        .filter(|(kind, _)| *kind == OperandKind::Any)
        .count()
        > MAX_REGISTER_OPERANDS
    {
        reader
            .error(
                list,
                format!("at most {MAX_REGISTER_OPERANDS} operands can be registers"),
            )
            .help("mark the others `immediate`");
    }
    Some(operands)
}

/// Qualifiers, then a name: `immediate scalar u32 mask`.
fn operand<'a>(reader: &mut Reader<'a>, node: &'a Node) -> Option<(OperandKind, Parameter)> {
    let mut words = reader
        .text(node, "an operand such as `a` or `address base`")?
        .split_whitespace();
    let name = words.next_back().unwrap_or_default();
    if !is_identifier(name) {
        reader.error(node, format!("`{name}` cannot be an operand's name"));
        return None;
    }
    let mut kind = OperandKind::Any;
    let mut parameter = Parameter {
        name: name.to_owned().into(),
        element: Element::Own,
        scalar: false,
    };
    for word in words {
        match (word, meaning::element_named(word)) {
            (_, Some(element)) => parameter.element = element,
            ("immediate", _) => kind = OperandKind::Immediate,
            ("scalar", _) => parameter.scalar = true,
            ("address", _) => (parameter.element, parameter.scalar) = (Element::ADDRESS, true),
            ("label", _) => {
                (kind, parameter.element, parameter.scalar) =
                    (OperandKind::Label, Element::ADDRESS, true)
            }
            _ => {
                let known = [
                    "immediate",
                    "label",
                    "address",
                    "scalar",
                    "s32",
                    "u16",
                    "f32",
                ];
                reader
                    .error(node, format!("unknown qualifier `{word}`"))
                    .help(suggest(word, known));
                return None;
            }
        }
    }
    Some((kind, parameter))
}
