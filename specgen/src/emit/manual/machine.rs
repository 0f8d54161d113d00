//! The sections on the datapath: its units, its storage, and its timing.

use super::html::{
    code, counted, data_type, definitions, grouped, heading, numbers, operation_links, paragraph,
    span, table,
};
use crate::emit::svg::{self, escaped};
use crate::hardware::Hub;
use bowyer_model::{
    AddressRange, BYTES_PER_DIRECTORY_ENTRY, Banks, CommonMemory, Effect, Immediates, MOST_COPIES,
    Register, StateFile, Target, UnitId,
};

/// The drawing has a dot for each result register and bus that a unit reads, so it can grow with the
/// square of the units.
const MOST_DOTS: usize = 8192;
/// The drawing of a longer row is scrolled, and not shrunk to the page.
const MOST_UNITS_IN_VIEW: usize = 16;

pub fn units(target: &Target) -> String {
    let units = &target.datapath.units;
    let row = |id: UnitId| {
        let (unit, unit_type) = (target.unit(id), target.unit_type(id));
        let result = match (unit_type.has_result, unit_type.drives_buses) {
            (false, _) => "none".into(),
            (true, false) => code(Register::Result(id)) + ", which no bus reads",
            (true, true) => code(Register::Result(id)),
        };
        let file = match unit.registers {
            0 => "none".into(),
            size => code(span(Register::File(id, 0), Register::File(id, size - 1))),
        };
        [
            id.to_string(),
            escaped(&unit_type.name),
            unit.width.bits().to_string(),
            result,
            file,
            numbers(&unit.neighbours),
            escaped(&target.origins.units[usize::from(id)]),
        ]
    };
    let headings = [
        "unit",
        "type",
        "bits",
        "result register",
        "file",
        "neighbours",
        "defined at",
    ];
    drawing(target)
        + &paragraph(
            "A unit reads its own file, the result registers of its neighbours, and every bus. \
             Its file and its result register have the bits given here.",
        )
        + &table(&headings, (0..units.len() as UnitId).map(row))
}

fn drawing(target: &Target) -> String {
    let (units, buses) = (&target.datapath.units, usize::from(target.datapath.buses));
    let dots: usize = units.iter().map(|it| it.neighbours.len() + buses).sum();
    if dots > MOST_DOTS {
        return paragraph(&format!(
            "The tile's {dots} links are too many to draw here. \
             <code>bowyer gen --emit svg</code> draws them."
        ));
    }
    let class = match units.len() <= MOST_UNITS_IN_VIEW {
        true => "fit",
        false => "scroll",
    };
    format!(
        "<figure class=\"{class}\">\n{}</figure>\n",
        svg::drawing(target)
    )
}

pub fn storage(target: &Target) -> String {
    let datapath = &target.datapath;
    let buses = match datapath.buses {
        0 => "There are none.".into(),
        count => format!(
            "{}. <code>gl</code> writes a bus from a result register, and every unit reads it. {}",
            code(span(Register::Bus(0), Register::Bus(count - 1))),
            match datapath.bus_holds {
                true => "It keeps its value until it is written again.",
                false => "Its value can be read in the next cycle only.",
            }
        ),
    };
    let files = format!(
        "Only its own unit reads a file, for at most {} of an instruction. It has one write \
         port, which <code>wreg</code> and an operation's destinations share.",
        counted(target.isa.read_ports, "operand")
    );
    let immediates = match datapath.immediates {
        None => "Each has up to 32 bits.".into(),
        Some(Immediates { bits, long }) => format!(
            "One is <em>long</em> unless it fits {bits} bits with its sign extended. At most \
             {long} of a bundle's may be long, with up to 32 bits. Branch targets do not count."
        ),
    };
    let sequencers = (datapath.sequencers() > 1).then(|| ("sequencers", sequencers(target)));
    let results = "Each keeps its unit's last result until the next one arrives.";
    definitions(
        [
            ("result registers", results.into()),
            ("register files", files),
            ("buses", buses),
            ("immediates", immediates),
            ("local memory", local_memory(target)),
            ("code memory", code_memory(target)),
        ]
        .into_iter()
        .chain(sequencers)
        .chain(Hub::of(target).map(|it| ("common memory", common_memory(it.memory)))),
    ) + &states(target)
}

fn sequencers(target: &Target) -> String {
    let sentence = |own: u16| {
        let units = 0..target.datapath.units.len() as UnitId;
        let units = Vec::from_iter(units.filter(|&it| target.unit(it).sequencer == own));
        format!("Sequencer {own} has the units {}. ", numbers(&units))
    };
    String::from_iter((0..target.datapath.sequencers()).map(sentence))
        + "All start as one stream, which a fork parts. The lowest sequencer of a stream branches \
           for all of it. A stall holds up every stream."
}

fn local_memory(target: &Target) -> String {
    let datapath = &target.datapath;
    let mut text = format!("{} bytes from address 0, little-endian.", datapath.memory);
    if let Some(Banks { count, bytes }) = datapath.banks {
        text += &format!(
            " It has {}, and each run of {} lies in the next one.",
            counted(count, "bank"),
            counted(bytes, "byte")
        );
    }
    if let range @ AddressRange { start, bytes: 1.. } = datapath.reserved {
        let last = range.end() - 1;
        text +=
            &format!(" The compiler and the loader put nothing at addresses {start} to {last}.");
    }
    text
}

fn common_memory(memory: CommonMemory) -> String {
    format!(
        "{} bytes, which the tiles of a grid reach by copies. It serves one at a time, at {} a cycle, and \
         that is complete {} cycles after its turn. A tile has up to {MOST_COPIES} in flight.",
        memory.bytes,
        counted(memory.bandwidth, "byte"),
        memory.latency
    )
}

fn code_memory(target: &Target) -> String {
    let bytes = target.datapath.code_capacity();
    let mut text = format!("{bytes} bytes, which a program cannot read or write.");
    if target.encoding.has_directory {
        let entries = bytes / BYTES_PER_DIRECTORY_ENTRY;
        text += &format!(" The directory of bundles has {entries} entries.");
    }
    text
}

fn states(target: &Target) -> String {
    let files = target.state_files();
    if files.is_empty() {
        return String::new();
    }
    let row = |files: &[StateFile]| {
        let state = target.isa.state(files[0].state);
        let owners = Vec::from_iter(files.iter().filter_map(|it| it.owner));
        let uses_it = |&opcode: &_| {
            target.isa.operation(opcode).uses_state(files[0].state)
                && (target.encoding.slots.iter()).any(|it| it.opcodes.contains(&opcode))
        };
        [
            code(&state.name),
            match state.is_predicate {
                true => "0 or 1; any other value is written as 1".into(),
                false => data_type(state.data_type),
            },
            state.registers.to_string(),
            match state.is_shared {
                true => "the tile".into(),
                false => format!("each of the units {}", numbers(&owners)),
            },
            operation_links(target, target.isa.opcodes().filter(uses_it)),
        ]
    };
    heading("States")
        + &paragraph(
            "A state is a small register file that operations use by name. It takes no read port.",
        )
        + &table(
            &["state", "holds", "registers", "belongs to", "used by"],
            files.chunk_by(|a, b| a.state == b.state).map(row),
        )
}

pub fn timing(target: &Target) -> String {
    let mut stalls = Vec::new();
    let branches = (target.isa.opcodes())
        .filter(|&it| target.isa.operation(it).effect() == Effect::Branch)
        .filter_map(|it| Some((target.tables.placements_of(it).first()?.latency - 1, it)));
    for (cycles, opcodes) in grouped(branches.filter(|it| it.0 > 0)) {
        let cause = format!("a taken {}", operation_links(target, opcodes));
        stalls.push([cause, cycles.to_string()]);
    }
    if target.datapath.banks.is_some() {
        let cycles = "The loads and stores of the bundle at its busiest bank, less 1. An access \
            counts at each bank that it touches, and not at all if its guard is 0 in every lane.";
        stalls.push(["a bank conflict".into(), cycles.into()]);
    }
    let stalls = match stalls.is_empty() {
        true => paragraph("This tile has no stalls: each bundle takes one cycle."),
        false => {
            paragraph(
                "A stall freezes the whole tile, with all that is in flight. Only the count of \
                 cycles moves, so latencies count bundles.",
            ) + &table(&["cause", "cycles"], stalls)
        }
    };
    [include_str!("timing.html"), &heading("Stalls"), &stalls].concat()
}
