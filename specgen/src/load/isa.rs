//! Reads an ISA file, on top of any that it extends.

use super::format::{self, keys};
use super::operation;
use super::reader::{Entry, Fields, Reader};
use super::yaml::{self, Document, Node};
use crate::error::{Error, suggest};
use crate::grammar::Identity;
use bowyer_isas::BUILT_IN;
use bowyer_model::{
    Behaviour, BinaryOp, DataType, Expr, Isa, Name, Opcode, OperandKind, Operation, Roles, UnitType,
};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const MAX_EXTENSIONS: usize = 8;
const MAX_UNIT_TYPES: usize = 64;
const MAX_OPERATIONS: usize = 1024;
const MAX_RULES: usize = 1024;

static ISA_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::InstructionSet>);
static UNIT_TYPE_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::UnitType>);
static ROLE_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Roles>);
const ROLES: [&str; 3] = ["copy", "load", "store"];

/// What an instruction set's files hold besides the [`Isa`].
#[derive(Default)]
pub struct Sources {
    pub files: Vec<PathBuf>,
    /// By opcode, as `file:line`.
    pub operations: Vec<Name>,
    pub identities: Vec<Identity>,
}

/// An instruction set as far as it has been read.
#[derive(Default)]
pub struct Draft {
    name: String,
    read_ports: u8,
    pub unit_types: Vec<UnitType>,
    pub type_sets: BTreeMap<String, Vec<DataType>>,
    operations: Vec<Operation>,
    roles: [Option<Opcode>; 3],
    sources: Sources,
}

/// Reads the instruction set that `reference` names in the file at `from`. A bad reference is noted
/// in `reader`, and faults in the ISA's own files are returned.
pub fn read<'a>(
    reader: &mut Reader<'a>,
    reference: &'a Node,
    from: &Path,
) -> Result<Option<(Isa, Sources)>, Error> {
    let Some(draft) = follow(reader, reference, from, 0)? else {
        return Ok(None);
    };
    let [copy, load, store] = draft
        .roles
        .map(|role| role.expect("a missing role is a fault"));
    let isa = Isa {
        name: draft.name.into(),
        unit_types: draft.unit_types.into(),
        operations: draft.operations.into(),
        read_ports: draft.read_ports,
        roles: Roles { copy, load, store },
    };
    Ok(Some((isa, draft.sources)))
}

fn follow<'a>(
    reader: &mut Reader<'a>,
    reference: &'a Node,
    from: &Path,
    depth: usize,
) -> Result<Option<Draft>, Error> {
    let Some(name) = reader.text(reference, "the name or path of an instruction set") else {
        return Ok(None);
    };
    if depth > MAX_EXTENSIONS {
        reader
            .error(
                reference,
                format!("instruction sets extend each other more than {MAX_EXTENSIONS} deep"),
            )
            .help("check that they do not form a circle");
        return Ok(None);
    }
    if let Some((name, text)) = BUILT_IN
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))
    {
        return read_file(Path::new(&format!("{name}.yaml")), text, depth).map(Some);
    }
    let path = from.parent().unwrap_or(from).join(name);
    match yaml::read_text(&path) {
        Ok(text) => {
            let mut draft = read_file(&path, &text, depth)?;
            draft.sources.files.push(path);
            Ok(Some(draft))
        }
        Err(cause) => {
            let built_in = suggest(name, BUILT_IN.iter().map(|(name, _)| *name));
            reader
                .error(
                    reference,
                    format!("cannot find the instruction set `{name}`"),
                )
                .label(format!(
                    "not built in, and cannot read {}: {cause}",
                    path.display()
                ))
                .help(format!(
                    "a path is relative to this file; as for built-in sets, {built_in}"
                ));
            Ok(None)
        }
    }
}

fn read_file(path: &Path, text: &str, depth: usize) -> Result<Draft, Error> {
    let document = Document::parse(&path.display().to_string(), text)?;
    let mut reader = Reader::new(&document);
    reader.check_format(format::VERSION)?;
    let mut draft = None;
    if let Some(fields) = reader.fields(&document.root, "an instruction set", &ISA_KEYS) {
        draft = match fields.get("extends") {
            Some(base) => follow(&mut reader, base, path, depth + 1)?,
            None => Some(Draft::default()),
        };
        if let Some(draft) = &mut draft {
            draft.extend(&mut reader, &fields)?;
        }
    }
    reader.check()?;
    Ok(draft.expect("a draft is missing only after a fault"))
}

impl Draft {
    fn extend<'a>(&mut self, reader: &mut Reader<'a>, fields: &Fields<'a>) -> Result<(), Error> {
        let name = reader
            .required(fields, "name", "my-isa")
            .and_then(|node| reader.name(node));
        self.name = name.unwrap_or_default().into();
        if fields.get("extends").is_none() {
            reader.required(fields, "read_ports", "2");
        }
        if let Some(node) = fields.get("read_ports") {
            self.read_ports = reader
                .number(node, "the number of read ports", format::READ_PORTS)
                .unwrap_or(1);
        }
        let mut also_runs = Vec::new();
        for entry in distinct(reader, fields, "unit_types", MAX_UNIT_TYPES) {
            also_runs.extend(self.add_unit_type(reader, entry));
        }
        for entry in reader.entries_of(fields, "type_sets") {
            let types = operation::data_types(reader, self, entry.value);
            self.type_sets
                .insert(entry.name.into(), types.unwrap_or_default());
        }
        for entry in distinct(reader, fields, "operations", MAX_OPERATIONS) {
            if let Some(operation) = operation::read(reader, self, entry) {
                self.add_operation(operation, reader.document.origin(entry.key.id));
            }
        }
        let rules = fields
            .get("rules")
            .and_then(|node| reader.list(node, "rules"))
            .unwrap_or_default();
        if let Some(extra) = rules.get(MAX_RULES) {
            reader.error(extra, format!("a file can have at most {MAX_RULES} rules"));
        }
        for node in rules.iter().take(MAX_RULES) {
            let identity = operation::read_rule(reader, self, node);
            self.sources.identities.extend(identity);
        }
        // What follows names operations, and would blame a faulty one again.
        reader.check()?;
        for (unit_type, list) in also_runs {
            self.add_runs(reader, unit_type, list);
        }
        self.read_roles(reader, fields);
        self.check_results(reader, fields);
        Ok(())
    }

    /// Gives the type's index with its `runs` list, if it has one.
    fn add_unit_type<'a>(
        &mut self,
        reader: &mut Reader<'a>,
        entry: Entry<'a>,
    ) -> Option<(u16, &'a Node)> {
        let fields = reader.fields(entry.value, "a unit type", &UNIT_TYPE_KEYS)?;
        let has_result = reader.flag(&fields, "result", true);
        let unit_type = UnitType {
            name: entry.name.to_owned().into(),
            has_result,
            has_file: reader.flag(&fields, "file", true),
            drives_buses: reader.flag(&fields, "buses", true) && has_result,
            takes_arguments: reader.flag(&fields, "arguments", false),
            holds_stack: reader.flag(&fields, "stack", false),
        };
        if !unit_type.has_file && (unit_type.takes_arguments || unit_type.holds_stack) {
            reader.error(
                entry.key,
                "a unit type with no file cannot hold arguments or the stack pointer",
            );
        }
        let known = self
            .unit_types
            .iter()
            .position(|known| known.name.eq_ignore_ascii_case(entry.name));
        let index = put(&mut self.unit_types, known, unit_type);
        Some((index as u16, fields.get("runs")?))
    }

    fn add_operation(&mut self, operation: Operation, origin: String) {
        let known = self
            .operations
            .iter()
            .position(|known| known.name.eq_ignore_ascii_case(&operation.name));
        put(&mut self.operations, known, operation);
        put(&mut self.sources.operations, known, origin.into());
    }

    fn opcode<'a>(&self, reader: &mut Reader<'a>, node: &'a Node) -> Option<Opcode> {
        reader
            .choice(
                node,
                "operation",
                self.operations.iter().map(|operation| &*operation.name),
            )
            .map(Opcode)
    }

    fn add_runs<'a>(&mut self, reader: &mut Reader<'a>, unit_type: u16, list: &'a Node) {
        for node in reader.list(list, "operations").unwrap_or_default() {
            let Some(opcode) = self.opcode(reader, node) else {
                continue;
            };
            let unit_types = self.operations[usize::from(opcode.0)].unit_types.to_mut();
            if !unit_types.contains(&unit_type) {
                unit_types.push(unit_type);
            }
        }
    }

    fn read_roles<'a>(&mut self, reader: &mut Reader<'a>, isa: &Fields<'a>) {
        let fields = isa
            .get("roles")
            .and_then(|node| reader.fields(node, "`roles`", &ROLE_KEYS));
        for (index, role) in ROLES.into_iter().enumerate() {
            let node = fields.as_ref().and_then(|fields| fields.get(role));
            if let Some(node) = node {
                let Some(opcode) = self.opcode(reader, node) else {
                    continue;
                };
                self.roles[index] = Some(opcode);
            }
            let operation = self.roles[index].map(|opcode| &self.operations[usize::from(opcode.0)]);
            let (fits, shape) = operation.map_or((false, ""), |operation| plays(operation, role));
            let node = node.unwrap_or(isa.node);
            match operation {
                None => reader
                    .error(node, format!("no operation has the role `{role}`"))
                    .help("name them, as in `roles: {copy: icopy, load: ld, store: st}`"),
                Some(operation) if !fits => reader
                    .error(
                        node,
                        format!("`{}` cannot have the role `{role}`", operation.name),
                    )
                    .help(format!(
                        "it must have the types `w` and `1u32`, and {shape}"
                    )),
                Some(_) => continue,
            };
        }
    }

    fn check_results(&self, reader: &mut Reader, fields: &Fields) {
        for operation in self
            .operations
            .iter()
            .filter(|operation| operation.has_result())
        {
            let types = operation
                .unit_types
                .iter()
                .map(|&index| &self.unit_types[usize::from(index)]);
            for unit_type in types.filter(|unit_type| !unit_type.has_result) {
                let message = format!(
                    "a {} unit has no register for the result of `{}`",
                    unit_type.name, operation.name
                );
                let place = fields
                    .entry("operations")
                    .map_or(fields.node, |entry| entry.key);
                reader
                    .error(place, message)
                    .help("run the operation on another unit type");
            }
        }
    }
}

/// The entries under `key` with usable names that differ by more than letter case.
fn distinct<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    key: &str,
    limit: usize,
) -> Vec<Entry<'a>> {
    let mut entries = reader.entries_of(fields, key);
    if let Some(extra) = entries.get(limit) {
        reader.error(
            extra.key,
            format!("a file can have at most {limit} entries under `{key}`"),
        );
        entries.truncate(limit);
    }
    let mut seen = BTreeMap::new();
    entries.retain(|&entry| {
        if let Some(first) = seen.insert(entry.name.to_ascii_lowercase(), entry.key) {
            reader
                .error(entry.key, format!("the name `{}` is repeated", entry.name))
                .other(first, "first given here")
                .help("names match in any letter case");
        }
        reader.identifier(entry).is_some()
    });
    entries
}

/// Replaces the item at `index`, or else adds one, and says where it is.
fn put<T>(items: &mut Vec<T>, index: Option<usize>, item: T) -> usize {
    match index {
        Some(index) => items[index] = item,
        None => items.push(item),
    }
    index.unwrap_or(items.len() - 1)
}

/// Whether the compiler can move values with the operation, and the shape that the role asks for.
fn plays(operation: &Operation, role: &str) -> (bool, &'static str) {
    let meaning = &operation.meaning;
    let is_operand = |id, index| meaning.node(id).expr == Expr::Operand(index);
    let is_sum = |id, first| matches!(meaning.node(id).expr, Expr::Binary(BinaryOp::Add, a, b) if is_operand(a, first) && is_operand(b, first + 1));
    let (operands, fits, shape) = match role {
        "copy" => (
            1,
            matches!(meaning.action, Behaviour::Compute { value, .. } if is_operand(value, 0)),
            "the operands `[a]` with the meaning `a`",
        ),
        "load" => (
            2,
            matches!(meaning.action, Behaviour::Load { address } if is_sum(address, 0)),
            "the operands `[address base, address offset]` with the meaning `load(base + offset)`",
        ),
        _ => (
            3,
            matches!(meaning.action, Behaviour::Store { address, value } if is_sum(address, 1) && is_operand(value, 0)),
            "the operands `[value, address base, address offset]` with the meaning `store(base + offset, value)`",
        ),
    };
    let typed = [DataType::Word, DataType::U32]
        .iter()
        .all(|needed| operation.types.contains(needed));
    (
        fits && typed && *operation.operands == vec![OperandKind::Any; operands],
        shape,
    )
}
