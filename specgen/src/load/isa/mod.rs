//! Reads an ISA file, on top of any that it extends.

mod definitions;
mod meaning;
mod operands;
mod operation;
mod roles;

use crate::error::{Error, suggest};
use crate::grammar::Identity;
use crate::load::format;
use crate::yaml::{self, Document, Entry, Fields, Node, Reader, keys};
use bowyer_isas::BUILT_IN;
use bowyer_model::{DataType, Isa, Name, Opcode, Operation, Roles, UnitType, UnitTypeId};
use operation::Scope;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

const MAX_EXTENSIONS: usize = 8;
const MAX_UNIT_TYPES: usize = 64;
const MAX_OPERATIONS: usize = 1024;
const MAX_RULES: usize = 1024;
const MAX_FUNCTIONS: usize = 256;
const MAX_STATES: usize = 16;

static ISA_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::InstructionSet>);
static UNIT_TYPE_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::UnitType>);
static ROLE_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Roles>);
/// Each built-in set is read once, since a search loads hundreds of tiles.
static BUILT: LazyLock<Vec<OnceLock<IsaBuilder>>> =
    LazyLock::new(|| BUILT_IN.iter().map(|_| OnceLock::new()).collect());
const ROLES: [&str; 3] = ["copy", "load", "store"];
/// Each with the name of the operation that has it, if the files give it to none.
const PRINT_ROLES: [(&str, &str); 3] = [
    ("print", "print"),
    ("print_line", "printLn"),
    ("print_char", "printChar"),
];

/// The names that an instruction set gives to lists of types.
pub type TypeSets = BTreeMap<String, Vec<DataType>>;

/// What an instruction set's files hold besides the [`Isa`].
#[derive(Clone, Default)]
pub struct Sources {
    pub files: Vec<PathBuf>,
    /// By opcode, as `file:line`.
    pub operations: Vec<Name>,
    pub identities: Vec<Identity>,
    pub type_sets: TypeSets,
}

/// An instruction set as far as it has been read.
#[derive(Clone, Default)]
struct IsaBuilder {
    name: String,
    read_ports: u8,
    scope: Scope,
    operations: Vec<Operation>,
    roles: [Option<Opcode>; 3],
    print_roles: [Option<Opcode>; 3],
    hidden_arguments: Option<Vec<Name>>,
    sources: Sources,
}

/// Reads the instruction set that `reference` names in the file at `from`. A bad reference is noted
/// in `reader`, and errors in the ISA's own files are returned.
pub fn read<'a>(
    reader: &mut Reader<'a>,
    reference: &'a Node,
    from: &Path,
) -> Result<Option<(Isa, Sources)>, Error> {
    let Some(mut builder) = resolve(reader, reference, from, 0)? else {
        return Ok(None);
    };
    let [copy, load, store] = builder
        .roles
        .map(|role| role.expect("a missing role is an error"));
    let [print, print_line, print_char] = builder.print_roles;
    let default_hidden = || format::DEFAULT_HIDDEN_ARGUMENTS.map(Name::Borrowed).into();
    builder.sources.type_sets = builder.scope.type_sets;
    let isa = Isa {
        name: builder.name.into(),
        unit_types: builder.scope.unit_types.into(),
        states: builder.scope.states.into(),
        flags: builder.scope.flags.into(),
        operations: builder.operations.into(),
        read_ports: builder.read_ports,
        roles: Roles {
            copy,
            load,
            store,
            print,
            print_line,
            print_char,
        },
        hidden_arguments: builder
            .hidden_arguments
            .unwrap_or_else(default_hidden)
            .into(),
    };
    Ok(Some((isa, builder.sources)))
}

fn resolve<'a>(
    reader: &mut Reader<'a>,
    reference: &'a Node,
    from: &Path,
    depth: usize,
) -> Result<Option<IsaBuilder>, Error> {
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
    if let Some(((name, text), built)) = BUILT_IN
        .iter()
        .zip(&*BUILT)
        .find(|it| it.0.0.eq_ignore_ascii_case(name))
    {
        if built.get().is_none() {
            _ = built.set(read_file(Path::new(&format!("{name}.yaml")), text, 0)?);
        }
        return Ok(built.get().cloned());
    }
    let path = from.parent().unwrap_or(from).join(name);
    match yaml::read_text(&path) {
        Ok(text) => {
            let mut builder = read_file(&path, &text, depth)?;
            builder.sources.files.push(path);
            Ok(Some(builder))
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

fn read_file(path: &Path, text: &str, depth: usize) -> Result<IsaBuilder, Error> {
    let document = Document::parse(&path.display().to_string(), text)?;
    let mut reader = Reader::new(&document);
    reader.check_format(format::VERSION)?;
    let mut builder = None;
    if let Some(fields) = reader.fields(&document.root, "an instruction set", &ISA_KEYS) {
        builder = match fields.get("extends") {
            Some(base) => resolve(&mut reader, base, path, depth + 1)?,
            None => Some(IsaBuilder::default()),
        };
        if let Some(builder) = &mut builder {
            builder.extend(&mut reader, &fields)?;
        }
    }
    reader.check()?;
    Ok(builder.expect("a builder is missing only after an error"))
}

impl IsaBuilder {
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
        if let Some(node) = fields.get("hidden_arguments") {
            self.hidden_arguments = hidden_arguments(reader, node);
        }
        let mut also_runs = Vec::new();
        for entry in named_entries(reader, fields, "unit_types", MAX_UNIT_TYPES) {
            also_runs.extend(self.add_unit_type(reader, entry));
        }
        for entry in reader.entries_of(fields, "type_sets") {
            let types = operation::data_types(reader, &self.scope, entry.value);
            self.scope
                .type_sets
                .insert(entry.name.into(), types.unwrap_or_default());
        }
        for entry in named_entries(reader, fields, "functions", MAX_FUNCTIONS) {
            let helper = definitions::read_helper(reader, &self.scope, entry);
            self.scope.helpers.extend(helper);
        }
        for entry in named_entries(reader, fields, "state", MAX_STATES) {
            self.add_state(reader, entry);
        }
        // Meanings that use a function or a state that is wrong would report it again as unknown.
        if fields.get("functions").or(fields.get("state")).is_some() {
            reader.check()?;
        }
        for entry in named_entries(reader, fields, "operations", MAX_OPERATIONS) {
            let is_named = |it: Opcode| {
                self.operations[usize::from(it.0)]
                    .name
                    .eq_ignore_ascii_case(entry.name)
            };
            if let Some(state) =
                (self.scope.states.iter()).find(|it| is_named(it.get) || is_named(it.set))
            {
                let message = format!("the state `{}` has this operation already", state.name);
                reader.error(entry.key, message).help("choose another name");
            }
            if let Some(operation) = operation::read(reader, &self.scope, entry) {
                self.add_operation(operation, reader.document.origin(entry.key.id));
            }
        }
        self.read_rules(reader, fields);
        // The remaining steps look operations up, and would report an invalid one again as unknown.
        reader.check()?;
        for (unit_type, list) in also_runs {
            self.add_runs(reader, unit_type, list);
        }
        self.read_roles(reader, fields);
        self.check_storage(reader, fields);
        Ok(())
    }

    fn read_rules<'a>(&mut self, reader: &mut Reader<'a>, fields: &Fields<'a>) {
        let rules = fields
            .get("rules")
            .and_then(|node| reader.list(node, "rules"))
            .unwrap_or_default();
        if let Some(extra) = rules.get(MAX_RULES) {
            reader.error(extra, format!("a file can have at most {MAX_RULES} rules"));
        }
        for node in rules.iter().take(MAX_RULES) {
            let identity = operation::read_rule(reader, &self.scope, node);
            self.sources.identities.extend(identity);
        }
    }

    /// Gives the type's index with its `runs` list, if it has one.
    fn add_unit_type<'a>(
        &mut self,
        reader: &mut Reader<'a>,
        entry: Entry<'a>,
    ) -> Option<(UnitTypeId, &'a Node)> {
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
            .scope
            .unit_types
            .iter()
            .position(|known| known.name.eq_ignore_ascii_case(entry.name));
        let index = replace_or_push(&mut self.scope.unit_types, known, unit_type);
        Some((index as UnitTypeId, fields.get("runs")?))
    }

    fn add_state<'a>(&mut self, reader: &mut Reader<'a>, entry: Entry<'a>) {
        let Some(fields) = definitions::state_fields(reader, &self.scope, entry) else {
            return;
        };
        if reader.flag(&fields, "per_sequencer", false) {
            let checked = definitions::check_flag(reader, &self.scope, &fields);
            return (self.scope.flags).extend(checked.map(|()| entry.name.to_owned().into()));
        }
        let (get, named) = (Opcode(self.operations.len() as u16), (entry.name, fields));
        let Some(state) = definitions::read_state(reader, &self.scope, named, get) else {
            return;
        };
        self.scope.states.push(state);
        for operation in definitions::get_and_set(&self.scope) {
            let name = &operation.name;
            if (self.operations.iter()).any(|it| it.name.eq_ignore_ascii_case(name)) {
                let message = format!("this state needs the name `{name}`, which an operation has");
                reader.error(entry.key, message);
            }
            self.operations.push(operation);
            let origin = reader.document.origin(entry.key.id);
            self.sources.operations.push(origin.into());
        }
    }

    fn add_operation(&mut self, operation: Operation, origin: String) {
        let known = self
            .operations
            .iter()
            .position(|known| known.name.eq_ignore_ascii_case(&operation.name));
        replace_or_push(&mut self.operations, known, operation);
        replace_or_push(&mut self.sources.operations, known, origin.into());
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

    fn add_runs<'a>(&mut self, reader: &mut Reader<'a>, unit_type: UnitTypeId, list: &'a Node) {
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
        self.read_print_roles(reader, fields.as_ref());
        for (index, role) in ROLES.into_iter().enumerate() {
            let node = fields.as_ref().and_then(|fields| fields.get(role));
            if let Some(node) = node {
                let Some(opcode) = self.opcode(reader, node) else {
                    continue;
                };
                self.roles[index] = Some(opcode);
            }
            let operation = self.roles[index].map(|opcode| &self.operations[usize::from(opcode.0)]);
            roles::check(reader, node.unwrap_or(isa.node), role, operation);
        }
    }

    fn read_print_roles<'a>(&mut self, reader: &mut Reader<'a>, roles: Option<&Fields<'a>>) {
        for (index, (role, default)) in PRINT_ROLES.into_iter().enumerate() {
            let Some(node) = roles.and_then(|roles| roles.get(role)) else {
                let named = self
                    .operations
                    .iter()
                    .position(|it| it.name.eq_ignore_ascii_case(default));
                self.print_roles[index] =
                    self.print_roles[index].or(named.map(|it| Opcode(it as u16)));
                continue;
            };
            self.print_roles[index] = self.opcode(reader, node);
            if let Some(opcode) = self.print_roles[index] {
                roles::check_print(reader, node, role, &self.operations[usize::from(opcode.0)]);
            }
        }
    }

    fn check_storage(&self, reader: &mut Reader, fields: &Fields) {
        let operations = self.operations.iter();
        for message in operations.filter_map(|it| definitions::missing_storage(&self.scope, it)) {
            let entry = fields.entry("operations").or(fields.entry("state"));
            reader
                .error(entry.map_or(fields.node, |entry| entry.key), message)
                .help("run the operation on another unit type");
        }
    }
}

fn hidden_arguments<'a>(reader: &mut Reader<'a>, list: &'a Node) -> Option<Vec<Name>> {
    const MOST: usize = format::MAX_HIDDEN_ARGUMENTS;
    let nodes = reader.list(list, "names")?;
    if let Some(extra) = nodes.get(MOST) {
        reader.error(
            extra,
            format!("there can be at most {MOST} hidden arguments"),
        );
    }
    nodes
        .iter()
        .map(|node| Some(reader.name(node)?.to_owned().into()))
        .collect()
}

/// The entries under `key` with usable names that differ by more than letter case.
fn named_entries<'a>(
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

/// Replaces the item at `index`, or else adds one. Gives its index.
fn replace_or_push<T>(items: &mut Vec<T>, index: Option<usize>, item: T) -> usize {
    match index {
        Some(index) => items[index] = item,
        None => items.push(item),
    }
    index.unwrap_or(items.len() - 1)
}
