//! Derives the schedulers' tables from a datapath, as in the thesis's chapter 5.
//!
//! Links and buses become register classes: the class of a unit's operands is the set of registers
//! that the unit can read. Routing a value is then a series of copies from class to class.

use bowyer_model::{
    ClassId, ClassMember, CopyInstruction, CopyKind, DataType, Datapath, Effect, Isa, Opcode,
    Placement, Register, RegisterClass, Resource, ResourceId, StateFile, Storage, Tables, Unit,
    UnitId, UnitType, Width,
};
use std::collections::BTreeMap;

pub fn tables(isa: &Isa, datapath: &Datapath) -> Tables {
    let units: Vec<TypedUnit> = (0..)
        .zip(datapath.units.iter())
        .map(|(id, unit)| TypedUnit {
            id,
            unit,
            kind: isa.unit_type(unit.unit_type),
        })
        .collect();
    let stack_unit = units.iter().find(|it| it.kind.holds_stack);
    let stack_pointer = stack_unit.map(|it| Register::File(it.id, it.unit.registers - 1));
    let mut classes = Vec::new();
    let mut class_ids = Classes::new(&mut classes, &units, datapath.buses, stack_pointer);
    for file in datapath.state_files(isa) {
        let owner = file.owner.map(|it| it.to_string()).unwrap_or_default();
        let name = format!("State_{}{owner}", isa.state(file.state).name);
        let class = add_class(&mut classes, &name, [ClassMember::State(file)]);
        class_ids.states.insert(file, class);
    }
    let mut resources = Vec::new();
    let resource_ids = Resources::new(&mut resources, &units, datapath.buses);
    let placements = |opcode| placements(isa, opcode, &units, &class_ids, &resource_ids);
    let placements: Vec<Vec<Placement>> = isa.opcodes().map(placements).collect();
    Tables {
        classes: classes.into(),
        resources: resources.into(),
        copies: copies(isa, &units, &placements, &class_ids, &resource_ids).into(),
        placements: placements.into_iter().map(Into::into).collect(),
        arguments: arguments(&units).into(),
        stack_pointer,
    }
}

struct TypedUnit<'a> {
    id: UnitId,
    unit: &'a Unit,
    kind: &'a UnitType,
}

/// The classes of Table 5.4. The lists are by unit.
struct Classes {
    /// All that a unit reads.
    inputs: Vec<Option<ClassId>>,
    without_file: Vec<Option<ClassId>>,
    bus_sources: ClassId,
    results: Vec<Option<ClassId>>,
    files: Vec<Option<ClassId>>,
    buses: ClassId,
    memory: ClassId,
    states: BTreeMap<StateFile, ClassId>,
}

impl Classes {
    fn new(
        table: &mut Vec<RegisterClass>,
        units: &[TypedUnit],
        buses: u16,
        stack_pointer: Option<Register>,
    ) -> Classes {
        let result = |unit| ClassMember::Register(Register::Result(unit));
        let buses = (0..buses).map(|bus| ClassMember::Register(Register::Bus(bus)));
        let near = |it: &TypedUnit| {
            let neighbours = it.unit.neighbours.iter().copied().map(result);
            neighbours
                .chain(buses.clone())
                .collect::<Vec<_>>()
                .into_iter()
        };
        let file = |it: &TypedUnit| it.kind.has_file.then_some(ClassMember::File(it.id));
        let results = |wanted: fn(&UnitType) -> bool| {
            let chosen = units.iter().filter(move |it| wanted(it.kind));
            chosen.map(|it| result(it.id))
        };
        let classes = Classes {
            inputs: add_by_unit(table, "In", units, |it| Some(near(it).chain(file(it)))),
            without_file: add_by_unit(table, "ResGlob", units, |it| file(it).map(|_| near(it))),
            bus_sources: add_class(table, "GlobalSrcRegs", results(|kind| kind.drives_buses)),
            results: add_by_unit(table, "Result", units, |it| {
                it.kind.has_result.then_some([result(it.id)])
            }),
            files: add_by_unit(table, "WregDstRegs", units, |it| Some([file(it)?])),
            buses: add_class(table, "Globals", buses.clone()),
            memory: add_class(table, "BAMemory", [ClassMember::Memory]),
            states: BTreeMap::new(),
        };
        let stack_pointer = stack_pointer.map(ClassMember::Register);
        add_class(table, "StackPointerReg", stack_pointer);
        let all = results(|kind| kind.has_result).chain(buses);
        add_class(table, "AllRegs", all.chain(units.iter().filter_map(file)));
        classes
    }
}

fn add_class(
    table: &mut Vec<RegisterClass>,
    name: &str,
    members: impl IntoIterator<Item = ClassMember>,
) -> ClassId {
    table.push(RegisterClass {
        name: name.to_owned().into(),
        members: members.into_iter().collect(),
    });
    ClassId(table.len() as u16 - 1)
}

/// Adds a class for each unit for which `members` gives one.
fn add_by_unit<M: IntoIterator<Item = ClassMember>>(
    table: &mut Vec<RegisterClass>,
    prefix: &str,
    units: &[TypedUnit],
    members: impl Fn(&TypedUnit) -> Option<M>,
) -> Vec<Option<ClassId>> {
    let add = |it: &TypedUnit| {
        Some(add_class(
            table,
            &format!("{prefix}{}", it.id),
            members(it)?,
        ))
    };
    units.iter().map(add).collect()
}

/// One for each subunit and each bus, as in section 5.5.
struct Resources {
    main: Vec<ResourceId>,
    write: Vec<Option<ResourceId>>,
    buses: Vec<ResourceId>,
}

impl Resources {
    fn new(table: &mut Vec<Resource>, units: &[TypedUnit], buses: u16) -> Resources {
        let mut add = |name: String| {
            table.push(Resource { name: name.into() });
            ResourceId(table.len() as u16 - 1)
        };
        let name = |it: &TypedUnit, subunit| format!("{}_{}_{subunit}", it.kind.name, it.id);
        Resources {
            main: units.iter().map(|it| add(name(it, "main"))).collect(),
            write: units
                .iter()
                .map(|it| it.kind.has_file.then(|| add(name(it, "write"))))
                .collect(),
            buses: (0..buses).map(|bus| add(format!("Global_{bus}"))).collect(),
        }
    }
}

fn placements(
    isa: &Isa,
    opcode: Opcode,
    units: &[TypedUnit],
    classes: &Classes,
    resources: &Resources,
) -> Vec<Placement> {
    let operation = isa.operation(opcode);
    let place = |it: &TypedUnit| {
        let index = usize::from(it.id);
        let types = operation.types.iter().enumerate();
        let types = types.filter(|&(_, &data_type)| it.unit.runs(isa, opcode, data_type));
        let writes_file = (operation.meaning.results.iter()).any(|it| it.storage == Storage::File);
        Placement {
            unit: it.id,
            types: types.map(|(bit, _)| 1 << bit).sum(),
            resource: resources.main[index],
            latency: it.unit.latency_of(isa, opcode),
            occupancy: it.unit.occupancy_of(isa, opcode),
            write_port: resources.write[index].filter(|_| writes_file),
            operands: classes.inputs[index].expect("every unit has inputs"),
            result: classes.results[index].filter(|_| operation.has_result()),
        }
    };
    // In lockstep the first sequencer branches for all.
    let may_run = |it: &&TypedUnit| it.unit.sequencer == 0 || operation.effect() != Effect::Branch;
    units
        .iter()
        .filter(|it| operation.unit_types.contains(&it.unit.unit_type))
        .filter(may_run)
        .map(place)
        .filter(|placement| placement.types != 0)
        .collect()
}

/// The rows of Tables 5.2 and 5.3, and then the moves into and out of each state.
fn copies(
    isa: &Isa,
    units: &[TypedUnit],
    placements: &[Vec<Placement>],
    classes: &Classes,
    resources: &Resources,
) -> Vec<CopyInstruction> {
    let unit = |id: UnitId| units[usize::from(id)].unit;
    let on_main = |opcode: Opcode, kind: &dyn Fn(UnitId) -> CopyKind| {
        let copy = |placement: &Placement| {
            let (kind, own) = (kind(placement.unit), unit(placement.unit));
            let state = |id| classes.states[&isa.state_file(id, placement.unit)];
            let mut copy = CopyInstruction {
                kind,
                resource: placement.resource,
                latency: placement.latency,
                occupancy: placement.occupancy,
                width: own.width,
                source: placement.operands,
                destination: placement.result.unwrap_or(classes.memory),
            };
            match kind {
                CopyKind::Store(_) => copy.width = own.spill_width(isa, opcode)?,
                CopyKind::Load(_) => {
                    (copy.source, copy.width) = (classes.memory, own.spill_width(isa, opcode)?)
                }
                CopyKind::Get(id, _) => copy.source = state(id),
                CopyKind::Set(id, _) => {
                    copy.destination = state(id);
                    copy.latency = own.destination_latency(isa, opcode, Storage::State(id));
                }
                _ if !own.runs(isa, opcode, DataType::Word) => return None,
                _ => {}
            }
            Some(copy)
        };
        Vec::from_iter(placements[usize::from(opcode.0)].iter().filter_map(copy))
    };
    let of_states = isa.state_ids().flat_map(|id| {
        let gets = on_main(isa.state(id).get, &|unit| CopyKind::Get(id, unit));
        gets.into_iter()
            .chain(on_main(isa.state(id).set, &|unit| CopyKind::Set(id, unit)))
    });
    let writes = (0..classes.files.len()).filter_map(|unit| {
        Some(CopyInstruction {
            kind: CopyKind::Write(unit as UnitId),
            resource: resources.write[unit]?,
            latency: 1,
            occupancy: 1,
            width: units[unit].unit.width,
            source: classes.without_file[unit]?,
            destination: classes.files[unit]?,
        })
    });
    let globals = (0..)
        .zip(&resources.buses)
        .map(|(bus, &resource)| CopyInstruction {
            kind: CopyKind::Global(bus),
            resource,
            latency: 1,
            occupancy: 1,
            width: Width::Word,
            source: classes.bus_sources,
            destination: classes.buses,
        });
    on_main(isa.roles.copy, &CopyKind::Copy)
        .into_iter()
        .chain(writes)
        .chain(globals)
        .chain(on_main(isa.roles.store, &CopyKind::Store))
        .chain(on_main(isa.roles.load, &CopyKind::Load))
        .chain(of_states)
        .collect()
}

/// The registers in which arguments arrive: register 0 of each file that takes some, then register 1
/// of each, and so on.
fn arguments(units: &[TypedUnit]) -> Vec<Register> {
    let units = units.iter().filter(|it| it.kind.takes_arguments);
    let mut registers: Vec<_> = units
        .flat_map(|it| (0..it.unit.registers).map(|index| (index, it.id)))
        .collect();
    registers.sort_unstable();
    registers
        .into_iter()
        .map(|(index, unit)| Register::File(unit, index))
        .collect()
}
