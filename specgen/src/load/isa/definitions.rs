//! Reads what an ISA file defines for its meanings to use: helper functions and state.

use super::meaning::{self, Helper, Signature};
use super::operands::QUALIFIERS;
use super::operation::{Scope, report, unit_types};
use crate::load::format::{self, LATENCY, STATE_REGISTERS};
use crate::yaml::{Entry, Fields, Node, Reader, is_identifier, keys};
use bowyer_model::{
    DataType, Element, LaneCount, MOST_FLAGS, Opcode, OperandKind, Operation, Parameter, State,
    StateId, Storage,
};

/// The words that a meaning reads as something else than a state.
const RESERVED: [&str; 6] = ["lane", "cycle", "fetching", "return_address", "let", "if"];

pub fn read_helper<'a>(reader: &mut Reader<'a>, scope: &Scope, entry: Entry<'a>) -> Option<Helper> {
    if meaning::is_built_in(entry.name) {
        (reader.error(entry.key, format!("`{}` is built in", entry.name)))
            .help("choose another name");
    }
    let fields = reader.fields(entry.value, "a function", &keys::<format::Function>())?;
    let list = reader.required(&fields, "operands", "[x]")?;
    let mut parameters: Vec<String> = Vec::new();
    for node in reader.list(list, "names")? {
        let name = reader.text(node, "a name")?;
        if !is_identifier(name) || parameters.iter().any(|other| other == name) {
            reader
                .error(node, format!("`{name}` cannot be an operand's name here"))
                .help("each is a different plain name, and takes the type of its argument");
            return None;
        }
        parameters.push(name.into());
    }
    let node = reader.required(&fields, "meaning", "min(x, 255)")?;
    let helper = Helper {
        name: entry.name.into(),
        parameters,
        text: reader.text(node, "an expression")?.into(),
    };
    let checked = meaning::check_helper(&helper, &scope.helpers);
    checked
        .map_err(|error| report(reader, node, &helper.text, error))
        .ok()?;
    Some(helper)
}

/// The keys of a state whose name is free.
pub fn state_fields<'a>(
    reader: &mut Reader<'a>,
    scope: &Scope,
    entry: Entry<'a>,
) -> Option<Fields<'a>> {
    let name = entry.name;
    let is_taken = |other: &str| other.eq_ignore_ascii_case(name);
    let states = scope.states.iter().map(|it| &it.name);
    // A listing writes a state's name where it has one letter for other operands.
    if name.len() == 1
        || meaning::is_built_in(name)
        || RESERVED.into_iter().chain(QUALIFIERS).any(is_taken)
        || states.chain(&scope.flags).any(|it| is_taken(it))
    {
        reader
            .error(entry.key, format!("a state cannot be called `{name}`"))
            .help("choose a name of two or more letters that means nothing else");
        return None;
    }
    reader.fields(entry.value, "a state", &keys::<format::State>())
}

/// A state with a bit for each sequencer has no more to say than that it is a `bool`.
pub fn check_flag<'a>(reader: &mut Reader<'a>, scope: &Scope, fields: &Fields<'a>) -> Option<()> {
    for key in ["units", "count", "shared", "latency"] {
        if let Some(entry) = fields.entry(key) {
            let message = format!("a state that is `per_sequencer` has no `{key}`");
            reader.error(entry.key, message).help("remove it");
        }
    }
    let node = reader.required(fields, "type", "bool")?;
    if state_type(reader, node)?.is_some() {
        reader.error(node, "a state that is `per_sequencer` is a `bool`");
    }
    if scope.flags.len() == MOST_FLAGS {
        let message = format!("at most {MOST_FLAGS} states can be `per_sequencer`");
        reader.error(fields.node, message);
        return None;
    }
    Some(())
}

/// Its operations are to have the opcode `get` and the one after.
pub fn read_state<'a>(
    reader: &mut Reader<'a>,
    scope: &Scope,
    (name, fields): (&str, Fields<'a>),
    get: Opcode,
) -> Option<State> {
    let data_type = (reader.required(&fields, "type", "s64")).and_then(|it| state_type(reader, it));
    let units = reader.required(&fields, "units", "[ALU]")?;
    let unit_types = unit_types(reader, scope, units)?;
    if unit_types.is_empty() {
        reader.error(
            units,
            "a state needs a type of unit that can save and restore it",
        );
    }
    let mut number = |key, what, range| {
        fields
            .get(key)
            .and_then(|it| reader.number(it, what, range))
    };
    let registers = number("count", "the number of registers", STATE_REGISTERS);
    let latency = number("latency", "a latency", LATENCY);
    Some(State {
        name: name.to_owned().into(),
        data_type: data_type?.unwrap_or(DataType::U32),
        is_predicate: data_type?.is_none(),
        registers: registers.unwrap_or(1),
        unit_types: unit_types.into(),
        is_shared: reader.flag(&fields, "shared", false),
        latency,
        get,
        set: Opcode(get.0 + 1),
    })
}

/// The inner `None` stands for `bool`.
fn state_type<'a>(reader: &mut Reader<'a>, node: &'a Node) -> Option<Option<DataType>> {
    let name = reader.text(node, "a data type")?;
    match name.parse() {
        Ok(data_type @ (DataType::Int { .. } | DataType::Float { .. })) => Some(Some(data_type)),
        _ if name.eq_ignore_ascii_case("bool") => Some(None),
        _ => {
            reader
                .error(node, format!("a state cannot have the type `{name}`"))
                .help("write one such as `u32`, `s64`, `4s32` or `bool`");
            None
        }
    }
}

/// The operations that read and write the scope's last state.
pub fn get_and_set(scope: &Scope) -> [Operation; 2] {
    let state = scope.states.last().expect("it has just been added");
    let name = &state.name;
    let operation = |verb: &str, text: String, summary: String, parameters: Vec<Parameter>| {
        let mut signature = Signature {
            types: vec![state.data_type],
            kinds: vec![OperandKind::Any; parameters.len()],
            parameters,
            results: Vec::new(),
        };
        let meaning = meaning::compile(&text, &mut signature, scope.definitions(), false);
        Operation {
            name: format!("{verb}_{name}").into(),
            unit_types: state.unit_types.clone(),
            types: signature.types.into(),
            operands: signature.kinds.into(),
            meaning: meaning.ok().expect("a state can be copied"),
            latency: None,
            occupancy: 1,
            summary: summary.into(),
            listings_only: false,
        }
    };
    let value = Parameter {
        name: "a".into(),
        element: Element::Own,
        scalar: false,
        lanes: LaneCount::Own,
    };
    [
        operation("get", name.to_string(), format!("Reads `{name}`."), vec![]),
        operation(
            "set",
            format!("{name} = a"),
            format!("Writes `{name}`."),
            vec![value],
        ),
    ]
}

/// Says why a unit of one of the operation's types has no place for one of its values, if so.
pub fn missing_storage(scope: &Scope, operation: &Operation) -> Option<String> {
    let read = operation.operands.iter().filter_map(|kind| match *kind {
        OperandKind::State(id) => Some(Storage::State(id)),
        _ => None,
    });
    let used = read.chain(operation.meaning.results.iter().map(|it| it.storage));
    let mut pairs = used.flat_map(|it| operation.unit_types.iter().map(move |&id| (it, id)));
    pairs.find_map(|(storage, id)| {
        let unit_type = &scope.unit_types[usize::from(id)];
        let lacking = match storage {
            Storage::Result => (!unit_type.has_result).then(|| "register for the result".into()),
            Storage::File => (!unit_type.has_file).then(|| "file for a result".into()),
            Storage::State(StateId(index)) => {
                let state = &scope.states[usize::from(index)];
                let has_it = state.is_shared || state.unit_types.contains(&id);
                (!has_it).then(|| format!("`{}`, which is not `shared`, for the use", state.name))
            }
        };
        let lacking: String = lacking?;
        Some(format!(
            "a {} unit has no {lacking} of `{}`",
            unit_type.name, operation.name
        ))
    })
}
