//! Expands a datapath into the classes, resources and placements of the thesis's chapter 5.

use bowyer_model::{
    ClassId, ClassMember, CopyInstruction, CopyKind, Datapath, Isa, Opcode, Placement, Register,
    RegisterClass, Resource, ResourceId, Tables, Unit, UnitId, UnitType,
};

pub fn tables(isa: &Isa, datapath: &Datapath) -> Tables {
    let units: Vec<Member> = (0..)
        .zip(datapath.units.iter())
        .map(|(id, unit)| Member {
            id,
            unit,
            kind: &isa.unit_types[usize::from(unit.unit_type)],
        })
        .collect();
    let stack_unit = units.iter().find(|member| member.kind.holds_stack);
    let stack_pointer =
        stack_unit.map(|member| Register::File(member.id, member.unit.registers - 1));
    let mut classes = Vec::new();
    let class_ids = Classes::new(&mut classes, &units, datapath.buses, stack_pointer);
    let mut resources = Vec::new();
    let resource_ids = Resources::new(&mut resources, &units, datapath.buses);
    let placements = |opcode| placements(isa, opcode, &units, &class_ids, &resource_ids);
    let placements: Vec<Vec<Placement>> = isa.opcodes().map(placements).collect();
    Tables {
        classes: classes.into(),
        resources: resources.into(),
        copies: copies(isa, &placements, &class_ids, &resource_ids).into(),
        placements: placements.into_iter().map(Into::into).collect(),
        arguments: arguments(&units).into(),
        stack_pointer,
    }
}

struct Member<'a> {
    id: UnitId,
    unit: &'a Unit,
    kind: &'a UnitType,
}

/// The classes of Table 5.4. The lists are by unit.
struct Classes {
    inputs: Vec<ClassId>,
    without_file: Vec<Option<ClassId>>,
    bus_sources: ClassId,
    results: Vec<Option<ClassId>>,
    files: Vec<Option<ClassId>>,
    buses: ClassId,
    memory: ClassId,
}

impl Classes {
    fn new(
        table: &mut Vec<RegisterClass>,
        units: &[Member],
        buses: u16,
        stack_pointer: Option<Register>,
    ) -> Classes {
        let mut add = |name: String, members: Vec<ClassMember>| {
            table.push(RegisterClass {
                name: name.into(),
                members: members.into(),
            });
            ClassId(table.len() as u16 - 1)
        };
        let result = |unit| ClassMember::Register(Register::Result(unit));
        let buses = (0..buses).map(|bus| ClassMember::Register(Register::Bus(bus)));
        let near = |m: &Member| {
            m.unit
                .neighbours
                .iter()
                .copied()
                .map(result)
                .chain(buses.clone())
                .collect::<Vec<_>>()
        };
        let file = |m: &Member| m.kind.has_file.then_some(ClassMember::File(m.id));
        let results = |wanted: fn(&UnitType) -> bool| {
            units
                .iter()
                .filter(move |m| wanted(m.kind))
                .map(|m| result(m.id))
        };
        let each = units.iter();
        let classes = Classes {
            inputs: each
                .clone()
                .map(|m| {
                    add(
                        format!("In{}", m.id),
                        near(m).into_iter().chain(file(m)).collect(),
                    )
                })
                .collect(),
            without_file: each
                .clone()
                .map(|m| file(m).map(|_| add(format!("ResGlob{}", m.id), near(m))))
                .collect(),
            bus_sources: add(
                "GlobalSrcRegs".into(),
                results(|kind| kind.drives_buses).collect(),
            ),
            results: each
                .clone()
                .map(|m| {
                    m.kind
                        .has_result
                        .then(|| add(format!("Result{}", m.id), vec![result(m.id)]))
                })
                .collect(),
            files: each
                .clone()
                .map(|m| file(m).map(|file| add(format!("WregDstRegs{}", m.id), vec![file])))
                .collect(),
            buses: add("Globals".into(), buses.clone().collect()),
            memory: add("BAMemory".into(), vec![ClassMember::Memory]),
        };
        add(
            "StackPointerReg".into(),
            stack_pointer
                .into_iter()
                .map(ClassMember::Register)
                .collect(),
        );
        add(
            "AllRegs".into(),
            results(|kind| kind.has_result)
                .chain(buses)
                .chain(each.filter_map(file))
                .collect(),
        );
        classes
    }
}

/// One for each subunit and each bus, as in section 5.5.
struct Resources {
    main: Vec<ResourceId>,
    write: Vec<Option<ResourceId>>,
    buses: Vec<ResourceId>,
}

impl Resources {
    fn new(table: &mut Vec<Resource>, units: &[Member], buses: u16) -> Resources {
        let mut add = |name: String| {
            table.push(Resource { name: name.into() });
            ResourceId(table.len() as u16 - 1)
        };
        let name = |m: &Member, subunit| format!("{}_{}_{subunit}", m.kind.name, m.id);
        Resources {
            main: units.iter().map(|m| add(name(m, "main"))).collect(),
            write: units
                .iter()
                .map(|m| m.kind.has_file.then(|| add(name(m, "write"))))
                .collect(),
            buses: (0..buses).map(|bus| add(format!("Global_{bus}"))).collect(),
        }
    }
}

fn placements(
    isa: &Isa,
    opcode: Opcode,
    units: &[Member],
    classes: &Classes,
    resources: &Resources,
) -> Vec<Placement> {
    let operation = isa.operation(opcode);
    let place = |member: &Member| {
        let index = usize::from(member.id);
        Placement {
            unit: member.id,
            resource: resources.main[index],
            latency: member.unit.latency_of(opcode),
            operands: classes.inputs[index],
            result: classes.results[index].filter(|_| operation.has_result()),
        }
    };
    units
        .iter()
        .filter(|member| operation.unit_types.contains(&member.unit.unit_type))
        .map(place)
        .collect()
}

/// The rows of Tables 5.2 and 5.3.
fn copies(
    isa: &Isa,
    placements: &[Vec<Placement>],
    classes: &Classes,
    resources: &Resources,
) -> Vec<CopyInstruction> {
    let on_main = |role: Opcode, kind: fn(UnitId) -> CopyKind| {
        placements[usize::from(role.0)]
            .iter()
            .map(move |placement| CopyInstruction {
                kind: kind(placement.unit),
                resource: placement.resource,
                latency: placement.latency,
                source: if role == isa.roles.load {
                    classes.memory
                } else {
                    placement.operands
                },
                destination: placement.result.unwrap_or(classes.memory),
            })
    };
    let writes = (0..classes.files.len()).filter_map(|unit| {
        Some(CopyInstruction {
            kind: CopyKind::Write(unit as UnitId),
            resource: resources.write[unit]?,
            latency: 1,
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
            source: classes.bus_sources,
            destination: classes.buses,
        });
    on_main(isa.roles.copy, CopyKind::Copy)
        .chain(writes)
        .chain(globals)
        .chain(on_main(isa.roles.store, CopyKind::Store))
        .chain(on_main(isa.roles.load, CopyKind::Load))
        .collect()
}

/// Dealt round the files that take arguments: register 0 of each, then register 1.
fn arguments(units: &[Member]) -> Vec<Register> {
    let takers = units.iter().filter(|member| member.kind.takes_arguments);
    let mut homes: Vec<_> = takers
        .flat_map(|m| (0..m.unit.registers).map(|index| (index, m.id)))
        .collect();
    homes.sort_unstable();
    homes
        .into_iter()
        .map(|(index, unit)| Register::File(unit, index))
        .collect()
}
