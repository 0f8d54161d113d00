//! Reads which forms of its type's operations a unit leaves out.

use crate::error::suggest;
use crate::yaml::{Fields, Node, Reader};
use bowyer_model::{DataType, Isa, Opcode, UnitTypeId};
use std::collections::BTreeMap;

pub type TypeSets = BTreeMap<String, Vec<DataType>>;
type Form = (Opcode, DataType);

/// An entry of `without` or `only`: an operation, some types, or an operation at some types.
struct Pattern {
    opcode: Option<Opcode>,
    types: Option<Vec<DataType>>,
}

impl Pattern {
    fn matches(&self, (opcode, data_type): Form) -> bool {
        self.opcode.is_none_or(|it| it == opcode)
            && self.types.as_ref().is_none_or(|it| it.contains(&data_type))
    }
}

/// Sorted.
pub fn omitted<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    (isa, sets): (&Isa, &TypeSets),
    unit_type: UnitTypeId,
) -> Vec<Form> {
    if fields.get("without").or(fields.get("only")).is_none() {
        return Vec::new();
    }
    let own = (isa.opcodes()).filter(|&it| isa.operation(it).unit_types.contains(&unit_type));
    let at_types = |opcode| {
        isa.operation(opcode)
            .types
            .iter()
            .map(move |&it| (opcode, it))
    };
    let mut forms: Vec<Form> = own.flat_map(at_types).collect();
    let [without, only] = ["without", "only"].map(|key| {
        let nodes = fields
            .get(key)
            .and_then(|it| reader.list(it, "operations or types"));
        let read = |node: &'a Node| {
            let pattern = pattern(reader, node, isa, sets)?;
            if !forms.iter().any(|&form| pattern.matches(form)) {
                let name = &isa.unit_type(unit_type).name;
                reader.error(node, format!("a {name} unit runs nothing that this names"));
            }
            Some(pattern)
        };
        Vec::from_iter(nodes.unwrap_or_default().iter().filter_map(read))
    });
    let (operations, types): (Vec<_>, Vec<_>) = only.iter().partition(|it| it.opcode.is_some());
    let allows =
        |list: &[&Pattern], form| list.is_empty() || list.iter().any(|it| it.matches(form));
    forms.retain(|&form| {
        // Moves of whole registers, and operations without data, have no type to choose.
        let is_typeless = matches!(form.1, DataType::None | DataType::Word);
        let is_allowed = allows(&operations, form) && (is_typeless || allows(&types, form));
        !is_allowed || without.iter().any(|it| it.matches(form))
    });
    if let Some(node) = fields
        .get("only")
        .filter(|_| only.is_empty() && !reader.has_errors())
    {
        reader.error(node, "a unit must run something");
    }
    forms.sort_unstable();
    forms
}

fn pattern<'a>(
    reader: &mut Reader<'a>,
    node: &'a Node,
    isa: &Isa,
    sets: &TypeSets,
) -> Option<Pattern> {
    let text = reader.text(
        node,
        "an operation, a data type, or both, as in `imul.4s32`",
    )?;
    let types = |name: &str| {
        sets.get(name)
            .cloned()
            .or_else(|| Some(vec![name.parse().ok()?]))
    };
    let (name, suffix) = text
        .split_once('.')
        .map_or((text, None), |(a, b)| (a, Some(b)));
    let (opcode, types) = match (isa.opcode(name), suffix) {
        (Some(opcode), None) => (Some(opcode), None),
        (Some(opcode), Some(suffix)) if types(suffix).is_some() => (Some(opcode), types(suffix)),
        (None, None) if types(name).is_some() => (None, types(name)),
        (opcode, _) => {
            let unknown = opcode.and(suffix).unwrap_or(name);
            let operations = isa.operations.iter().map(|it| &*it.name);
            let known = sets.keys().map(String::as_str).chain(["1s32", "4u8"]);
            reader
                .error(node, format!("unknown operation or data type `{unknown}`"))
                .help(suggest(unknown, operations.chain(known)));
            return None;
        }
    };
    Some(Pattern { opcode, types })
}
