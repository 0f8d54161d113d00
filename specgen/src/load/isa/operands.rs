//! Reads the `operands` and the `results` of an operation.

use super::meaning::{DeclaredResult, state_parameter, type_named};
use crate::error::suggest;
use crate::load::format::{MAX_OPERANDS, MAX_RESULTS};
use crate::yaml::{Node, Reader, is_identifier};
use bowyer_model::{Element, LaneCount, OperandKind, Parameter, State, StateId};

/// Each register operand doubles the number of instructions that an operation expands to.
const MAX_REGISTER_OPERANDS: usize = 6;
pub const QUALIFIERS: [&str; 5] = ["immediate", "label", "address", "scalar", "file"];

pub fn read<'a>(
    reader: &mut Reader<'a>,
    states: &[State],
    list: &'a Node,
) -> Option<Vec<(OperandKind, Parameter)>> {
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
        let (kind, parameter) = operand(reader, states, node)?;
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

pub fn read_results<'a>(reader: &mut Reader<'a>, list: &'a Node) -> Option<Vec<DeclaredResult>> {
    let nodes = reader.list(list, "results")?;
    if let Some(extra) = nodes.get(MAX_RESULTS) {
        reader
            .error(
                extra,
                format!("an operation can have at most {MAX_RESULTS} `results`"),
            )
            .help("one goes to the result register and one to the file; put others in `state`");
        return None;
    }
    let mut results: Vec<DeclaredResult> = Vec::new();
    for node in nodes {
        let (name, shape, words) = declaration(reader, node, "a result")?;
        if let Some(word) = words.iter().find(|&&word| word != "file") {
            return unknown(reader, node, word, ["file"]);
        }
        if results.iter().any(|other| other.name == name) {
            reader.error(node, format!("the result `{name}` is repeated"));
            return None;
        }
        results.push(DeclaredResult {
            name: name.into(),
            element: shape.element,
            lanes: shape.lanes,
            is_in_file: !words.is_empty(),
        });
    }
    Some(results)
}

fn operand<'a>(
    reader: &mut Reader<'a>,
    states: &[State],
    node: &'a Node,
) -> Option<(OperandKind, Parameter)> {
    let (name, mut shape, words) = declaration(reader, node, "an operand")?;
    let mut kind = OperandKind::Any;
    for &word in &words {
        match (word, states.iter().position(|state| state.name == word)) {
            (_, Some(_)) if words.len() > 1 || shape != Shape::default() => {
                reader.error(
                    node,
                    format!("an operand in `{word}` takes no other qualifier"),
                );
                return None;
            }
            (_, Some(index)) => {
                let kind = OperandKind::State(StateId(index as u8));
                return Some((kind, state_parameter(name, &states[index])));
            }
            ("immediate", _) => kind = OperandKind::Immediate,
            ("label", _) => (kind, shape) = (OperandKind::Label, ADDRESS),
            _ => {
                let states = states.iter().map(|state| &*state.name);
                return unknown(reader, node, word, states.chain(["immediate", "label"]));
            }
        }
    }
    let parameter = Parameter {
        name: name.to_owned().into(),
        element: shape.element.unwrap_or(Element::Own),
        scalar: shape.lanes == Some(LaneCount::ONE),
        lanes: shape.lanes.unwrap_or(LaneCount::Own),
    };
    Some((kind, parameter))
}

/// What qualifiers say of a value's type.
#[derive(Clone, Copy, Default, PartialEq)]
struct Shape {
    element: Option<Element>,
    lanes: Option<LaneCount>,
}

const ADDRESS: Shape = Shape {
    element: Some(Element::ADDRESS),
    lanes: Some(LaneCount::ONE),
};

/// Reads qualifiers and then a name, as in `immediate scalar u32 mask`. Gives the name, the shape,
/// and the qualifiers that say something else.
fn declaration<'a>(
    reader: &mut Reader<'a>,
    node: &'a Node,
    what: &str,
) -> Option<(&'a str, Shape, Vec<&'a str>)> {
    let text = reader.text(node, &format!("{what} such as `a` or `address base`"))?;
    let mut words = text.split_whitespace();
    let name = words.next_back().unwrap_or_default();
    if !is_identifier(name) {
        reader.error(node, format!("`{name}` cannot be {what}'s name"));
        return None;
    }
    let (mut shape, mut others) = (Shape::default(), Vec::new());
    for word in words {
        let said = match (word, type_named(word)) {
            (_, Some((element, lanes))) => (Some(element), lanes),
            ("scalar", _) => (None, Some(LaneCount::ONE)),
            ("address", _) => (ADDRESS.element, ADDRESS.lanes),
            _ => {
                others.push(word);
                continue;
            }
        };
        if said.1.zip(shape.lanes).is_some_and(|(new, old)| new != old) {
            reader.error(node, format!("`{name}` has two different numbers of lanes"));
            return None;
        }
        (shape.element, shape.lanes) = (said.0.or(shape.element), said.1.or(shape.lanes));
    }
    Some((name, shape, others))
}

fn unknown<'w, T>(
    reader: &mut Reader,
    node: &Node,
    word: &str,
    known: impl IntoIterator<Item = &'w str>,
) -> Option<T> {
    let shapes = ["address", "scalar", "s32", "u16", "f32", "8s16"];
    reader
        .error(node, format!("unknown qualifier `{word}`"))
        .help(suggest(word, known.into_iter().chain(shapes)));
    None
}
