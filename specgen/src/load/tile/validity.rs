//! Whether a datapath can carry every value wherever a program may need it.
//!
//! The router's last resort is to store each result and load each operand again, one operation at
//! a time. A tile is valid when that always works, for the widest value that each unit can have, and
//! with no file register needed on the way.

use crate::yaml::{Document, Node, Reader};
use bowyer_model::{
    Behaviour, DataType, Datapath, Effect, Isa, Opcode, Operation, Storage, UnitType, Width,
};

pub fn check(
    reader: &mut Reader,
    isa: &Isa,
    datapath: &Datapath,
    units_key: &Node,
    nodes: &[&Node],
) {
    let tile = Tile { isa, datapath };
    check_branch_unit(reader, &tile, units_key, nodes);
    let has_memory = |&unit: &usize| {
        [isa.roles.store, isa.roles.load]
            .into_iter()
            .all(|it| tile.spills(unit, it, Width::Scalar))
    };
    if tile.units().any(|unit| has_memory(&unit)) {
        for width in Width::ALL {
            check_routes(reader, &tile, nodes, width);
        }
    } else {
        let types = tile.type_names(isa.operation(isa.roles.store));
        reader
            .error(units_key, "the tile has no unit that stores and loads")
            .help(format!(
                "add a {types} unit: values that do not fit in registers go to memory"
            ));
    }
    for unit in tile.units() {
        check_operands(reader, &tile, unit, nodes[unit]);
        check_states(reader, &tile, unit, nodes[unit]);
    }
}

/// The same for a datapath that the document does not describe.
pub fn is_valid(document: &Document, isa: &Isa, datapath: &Datapath) -> bool {
    let (mut reader, root) = (Reader::new(document), &document.root);
    check(
        &mut reader,
        isa,
        datapath,
        root,
        &vec![root; datapath.units.len()],
    );
    !reader.has_errors()
}

struct Tile<'a> {
    isa: &'a Isa,
    datapath: &'a Datapath,
}

impl Tile<'_> {
    fn units(&self) -> std::ops::Range<usize> {
        0..self.datapath.units.len()
    }

    fn unit_type(&self, unit: usize) -> &UnitType {
        self.isa.unit_type(self.datapath.units[unit].unit_type)
    }

    fn runs(&self, unit: usize, opcode: Opcode) -> bool {
        self.datapath.units[unit].runs_at_some_type(self.isa, opcode)
    }

    fn spills(&self, unit: usize, role: Opcode, width: Width) -> bool {
        self.datapath.units[unit].spill_width(self.isa, role) >= Some(width)
    }

    fn copies(&self, unit: usize, width: Width) -> bool {
        let unit = &self.datapath.units[unit];
        unit.width >= width && unit.runs(self.isa, self.isa.roles.copy, DataType::Word)
    }

    fn operations(&self, unit: usize) -> impl Iterator<Item = &Operation> {
        let own = self
            .isa
            .opcodes()
            .filter(move |&opcode| self.runs(unit, opcode));
        own.map(|opcode| self.isa.operation(opcode))
    }

    fn name(&self, unit: usize) -> String {
        format!("unit {unit} ({})", self.unit_type(unit).name)
    }

    fn type_names(&self, operation: &Operation) -> String {
        let name = |&id| &*self.isa.unit_type(id).name;
        operation
            .unit_types
            .iter()
            .map(name)
            .collect::<Vec<_>>()
            .join(" or ")
    }

    /// Whether a result gets to a unit's inputs over a link or a bus, without a copy.
    fn feeds(&self, from: usize, to: usize) -> bool {
        self.datapath.buses > 0 && self.unit_type(from).drives_buses
            || self.datapath.units[to]
                .neighbours
                .binary_search(&(from as u16))
                .is_ok()
    }

    /// For each unit, whether `linked` leads to it from one that runs `start`, directly or through
    /// units that copy, all at this width.
    fn reachable(
        &self,
        start: Opcode,
        width: Width,
        linked: impl Fn(usize, usize) -> bool,
    ) -> Vec<bool> {
        let mut pending: Vec<usize> = self
            .units()
            .filter(|&unit| self.spills(unit, start, width))
            .collect();
        let mut reached = vec![false; self.units().len()];
        while let Some(unit) = pending.pop() {
            for other in self.units() {
                if !reached[other] && linked(unit, other) {
                    reached[other] = true;
                    pending.extend(self.copies(other, width).then_some(other));
                }
            }
        }
        reached
    }
}

fn check_branch_unit(reader: &mut Reader, tile: &Tile, units_key: &Node, nodes: &[&Node]) {
    let is_branch = |operation: &&Operation| operation.effect() == Effect::Branch;
    let mut branching = (tile.units()).filter(|&it| tile.datapath.units[it].branches(tile.isa));
    let Some(first) = branching.next() else {
        let types = tile
            .isa
            .operations
            .iter()
            .find(is_branch)
            .map(|branch| tile.type_names(branch));
        let types = types.unwrap_or_else(|| "branch".into());
        reader
            .error(units_key, format!("the tile has no {types} unit"))
            .help("add one: every tile has a unit that branches");
        return;
    };
    let is_fork = |it: &Operation| matches!(it.meaning.action, Behaviour::Fork { .. });
    for unit in branching.filter(|_| !tile.operations(first).any(is_fork)) {
        reader
            .error(
                nodes[unit],
                format!(
                    "the tile has more than one {} unit",
                    tile.unit_type(unit).name
                ),
            )
            .label(format!("unit {unit} branches too"))
            .other(nodes[first], "this one branches")
            .help("keep one, or let the first run an operation that forks, as in `isa: ximd-1.0`");
    }
}

/// Checks the units of this width.
fn check_routes(reader: &mut Reader, tile: &Tile, nodes: &[&Node], width: Width) {
    let roles = tile.isa.roles;
    let has_width = |unit: &usize| tile.datapath.units[*unit].width == width;
    let first = |opcode| tile.units().find(|&unit| tile.spills(unit, opcode, width));
    let (Some(store), Some(load)) = (first(roles.store), first(roles.load)) else {
        for unit in tile.units().filter(has_width) {
            let (name, bits) = (tile.name(unit), width.bits());
            reader
                .error(nodes[unit], format!("no unit stores and loads the {bits} bits of {name}"))
                .help("give this unit a smaller `width`, or a unit that stores and loads a greater one");
        }
        return;
    };
    let reaches_store = tile.reachable(roles.store, width, |to, from| tile.feeds(from, to));
    let reached_by_load = tile.reachable(roles.load, width, |from, to| tile.feeds(from, to));
    let or_a_bus = |from| match tile.unit_type(from).drives_buses {
        true => ", or add a bus".into(),
        false => format!("; no bus can read a {} unit", tile.unit_type(from).name),
    };
    let (store_name, load_name) = (tile.name(store), tile.name(load));
    let copy = tile.isa.operation(roles.copy);
    for (unit, &node) in nodes.iter().enumerate().filter(|it| has_width(&it.0)) {
        let (name, own) = (tile.name(unit), tile.unit_type(unit));
        let no_route = |what: &str, to: &str| format!("no route carries {what} to {to}");
        if own.has_result && !reaches_store[unit] {
            let (copiers, or_a_bus) = (tile.type_names(copy), or_a_bus(unit));
            reader
                .error(node, no_route(&format!("a value from {name}"), &store_name))
                .label("its result cannot reach memory")
                .help(format!(
                    "add {unit} to the neighbours of unit {store}, or of some {copiers} unit that \
                     reaches it{or_a_bus}"
                ));
        }
        if own.takes_arguments
            && !tile.copies(unit, width)
            && !tile.spills(unit, roles.store, width)
        {
            let argument = format!("an argument from the file of {name}");
            let help = format!("let this unit run `{}`", copy.name);
            reader
                .error(node, no_route(&argument, &store_name))
                .help(help);
        }
        if !reached_by_load[unit] {
            let or_a_bus = or_a_bus(load);
            reader
                .error(node, no_route(&format!("a value from {load_name}"), &name))
                .label("a loaded value cannot reach this unit")
                .help(format!("add {load} to this unit's neighbours{or_a_bus}"));
        }
    }
}

fn check_operands(reader: &mut Reader, tile: &Tile, unit: usize, node: &Node) {
    let Tile { isa, datapath } = *tile;
    let own = &datapath.units[unit];
    let Some(operation) = datapath.operation_over_capacity(isa, own) else {
        return;
    };
    let (needs, room) = (
        operation.register_operands(),
        datapath.operand_capacity(isa, own),
    );
    let from_file = own.registers.min(isa.read_ports.into());
    let buses = needs - usize::from(from_file);
    let mut help = format!("give the tile {buses} buses");
    if !datapath.bus_holds {
        help += " that hold their values";
    }
    if tile.unit_type(unit).has_file && from_file < isa.read_ports.into() {
        help += ", or this unit more registers";
    }
    let (name, widest) = (tile.name(unit), &operation.name);
    reader
        .error(
            node,
            format!("{name} cannot gather the {needs} operands of `{widest}`"),
        )
        .label(format!("at most {room} values can wait at its inputs"))
        .help(help);
}

/// The compiler must be able to save and restore each state that one of the unit's operations uses,
/// and to bring out what they leave in its file.
fn check_states(reader: &mut Reader, tile: &Tile, unit: usize, node: &Node) {
    let (isa, name) = (tile.isa, tile.name(unit));
    for id in isa.state_ids() {
        let state = isa.state(id);
        let Some(user) = tile.operations(unit).find(|it| it.uses_state(id)) else {
            continue;
        };
        let is_near = |other: &usize| state.is_shared || *other == unit;
        let is_had =
            |&opcode: &Opcode| tile.units().filter(is_near).any(|it| tile.runs(it, opcode));
        if let Some(&missing) = [state.get, state.set].iter().find(|it| !is_had(it)) {
            let missing = isa.operation(missing);
            let help = match state.is_shared {
                true => format!(
                    "the tile needs a {} unit that runs it",
                    tile.type_names(missing)
                ),
                false => "let this unit run it".into(),
            };
            let message = format!(
                "{name} runs `{}`, which needs `{}`",
                user.name, missing.name
            );
            reader.error(node, message).help(help);
        }
    }
    let width = tile.datapath.units[unit].width;
    let writes_file = |it: &&Operation| {
        it.meaning
            .results
            .iter()
            .any(|it| it.storage == Storage::File)
    };
    if let Some(writer) = tile.operations(unit).find(writes_file)
        && !tile.copies(unit, width)
        && !tile.spills(unit, isa.roles.store, width)
    {
        let (writer, copy) = (&writer.name, &isa.operation(isa.roles.copy).name);
        reader
            .error(
                node,
                format!("no route carries a result of `{writer}` out of the file of {name}"),
            )
            .help(format!(
                "let this unit run `{copy}`, or put that result in a shared `state`"
            ));
    }
}
