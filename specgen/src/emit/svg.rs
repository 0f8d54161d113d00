//! Draws a datapath as a crossbar. Units stand in a row. Below them each result register drives a
//! wire, and a dot joins a wire to each unit that reads it. The buses run underneath.

use super::notes::notes;
use super::text::{joined, text};
use bowyer_model::{Effect, Target, UnitId, Width};

const MARGIN: usize = 48;
const PITCH: usize = 104;
const BOX: usize = 88;
const MEMORY_TOP: usize = 64;
const UNIT_TOP: usize = 116;
const UNIT_BOTTOM: usize = UNIT_TOP + 104;
const TRACK: usize = 14;
/// The height of a line of notes, and the most that a character of it is wide.
const NOTE_LINE: usize = 16;
const NOTE_CHARACTER: usize = 7;
/// Room for the heading and the key.
const LEAST_WIDTH: usize = 720;
const FILLS: [&str; 8] = [
    "#fde2c8", "#d5e8d4", "#d6e4f7", "#e8e8e8", "#e5d8ee", "#fff2bf", "#cdeeee", "#f8d7da",
];
const STYLE: &str = "text{font:13px sans-serif;fill:#222;text-anchor:middle}\
    .left{text-anchor:start}.bold{font-weight:bold}.small{font-size:11px}\
    rect,path{stroke:#555}path{fill:none}\
    path.result{stroke:#1f62b0;stroke-width:1.5}circle.result{fill:#1f62b0}\
    path.bus{stroke:#b3401f;stroke-width:2.5}circle.bus,path.driver{fill:#b3401f;stroke:none}";

pub fn drawing(target: &Target) -> String {
    let units = 0..target.datapath.units.len() as UnitId;
    let wires = wires(target);
    let tracks = wires.iter().map(|wire| wire.track + 1).max().unwrap_or(0);
    let bus_rows: Vec<usize> = (0..usize::from(target.datapath.buses))
        .map(|bus| track_y(tracks + 1 + bus))
        .collect();
    let bottom = bus_rows.last().copied().unwrap_or(track_y(tracks));
    let width = (left(units.end) + MARGIN - (PITCH - BOX)).max(LEAST_WIDTH);
    let notes = notes(target, (width - 2 * MARGIN) / NOTE_CHARACTER);
    let height = bottom + 56 + notes.len() * NOTE_LINE;
    let mut parts = frame(target, width, height);
    let note = |(line, words): (usize, &String)| {
        label(MARGIN, bottom + 32 + line * NOTE_LINE, "left small", words)
    };
    parts.extend(notes.iter().enumerate().map(note));
    parts.extend(memory(target));
    for id in units.clone() {
        parts.extend(unit(target, id));
        let read = wires
            .iter()
            .filter(|wire| wire.readers.contains(&id))
            .map(|wire| track_y(wire.track));
        let lowest = read.chain(bus_rows.last().copied()).max();
        parts.extend(lowest.map(|y| {
            format!(
                r#"<path d="M{} {y}V{UNIT_BOTTOM}m-4 7l4 -7l4 7"/>"#,
                input_x(id)
            )
        }));
    }
    parts.extend(wires.iter().flat_map(|wire| {
        wire.draw(
            bus_rows
                .last()
                .filter(|_| target.unit_type(wire.unit).drives_buses),
        )
    }));
    for (number, &y) in bus_rows.iter().enumerate() {
        parts.extend(bus(target, number, y));
    }
    parts.push("</svg>".into());
    text(parts)
}

/// The opening tag, the heading and the key.
fn frame(target: &Target, width: usize, height: usize) -> Vec<String> {
    vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        ),
        format!("<title>{}</title>", escaped(&target.name)),
        format!("<style>{STYLE}</style>"),
        format!(r#"<rect width="{width}" height="{height}" fill="white" style="stroke:none"/>"#),
        label(MARGIN, 28, "left bold", &target.name),
        label(
            MARGIN,
            46,
            "left small",
            &format!("instruction set {}", target.isa.name),
        ),
        label(
            MARGIN,
            height - 20,
            "left small",
            "A dot marks what a unit can read: a neighbour's result register (blue) or a bus (red). A triangle drives a bus.",
        ),
    ]
}

fn bus(target: &Target, number: usize, y: usize) -> Vec<String> {
    let (units, mut parts) = (0..target.datapath.units.len() as UnitId, Vec::new());
    parts.push(label(MARGIN / 2, y + 4, "small", &format!("g{number}")));
    parts.push(format!(
        r#"<path class="bus" d="M{MARGIN} {y}H{}"/>"#,
        left(units.end - 1) + BOX
    ));
    parts.extend(units.clone().map(|id| dot(input_x(id), y, "bus")));
    let drivers = units
        .clone()
        .filter(|&id| target.unit_type(id).drives_buses);
    parts.extend(drivers.map(|id| {
        format!(
            r#"<path class="driver" d="M{} {y}l-5 -9h10z"/>"#,
            output_x(id)
        )
    }));
    parts
}

fn left(unit: UnitId) -> usize {
    MARGIN + usize::from(unit) * PITCH
}

fn input_x(unit: UnitId) -> usize {
    left(unit) + 18
}

fn output_x(unit: UnitId) -> usize {
    left(unit) + BOX - 22
}

fn track_y(track: usize) -> usize {
    UNIT_BOTTOM + 24 + track * TRACK
}

/// The wire from a result register to its readers. It spans `from` to `to` on a horizontal track.
struct Wire {
    unit: UnitId,
    readers: Vec<UnitId>,
    from: usize,
    to: usize,
    track: usize,
}

/// Assigns tracks by the left-edge algorithm, so wires that do not overlap share one.
fn wires(target: &Target) -> Vec<Wire> {
    let units = 0..target.datapath.units.len() as UnitId;
    let wire = |unit| {
        let readers: Vec<_> = units
            .clone()
            .filter(|&other| target.unit(other).neighbours.contains(&unit))
            .collect();
        let ends = readers.iter().map(|&reader| input_x(reader));
        let (from, to) = (
            ends.clone().fold(output_x(unit), usize::min),
            ends.fold(output_x(unit), usize::max),
        );
        Wire {
            unit,
            readers,
            from,
            to,
            track: 0,
        }
    };
    let mut wires: Vec<Wire> = units
        .clone()
        .filter(|&unit| target.unit_type(unit).has_result)
        .map(wire)
        .collect();
    wires.sort_by_key(|wire| wire.from);
    let mut track_ends: Vec<usize> = Vec::new();
    for wire in &mut wires {
        wire.track = track_ends
            .iter()
            .position(|&end| end < wire.from)
            .unwrap_or(track_ends.len());
        track_ends.resize(track_ends.len().max(wire.track + 1), 0);
        track_ends[wire.track] = wire.to;
    }
    wires
}

impl Wire {
    fn draw(&self, last_bus: Option<&usize>) -> Vec<String> {
        let (x, y) = (output_x(self.unit), track_y(self.track));
        let (from, to, lowest) = (self.from, self.to, last_bus.unwrap_or(&y));
        let mut parts = vec![
            format!(
                "<g><title>e{}, read by units [{}]</title>",
                self.unit,
                joined(&self.readers, ", ")
            ),
            format!(r#"<path class="result" d="M{x} {UNIT_BOTTOM}V{lowest}M{from} {y}H{to}"/>"#),
        ];
        if from < to {
            parts.push(format!(
                r##"<path d="M{x} {}l4 4l-4 4l-4 -4z" style="fill:white;stroke:#1f62b0"/>"##,
                y - 4
            ));
        }
        parts.extend(
            self.readers
                .iter()
                .map(|&reader| dot(input_x(reader), y, "result")),
        );
        parts.push("</g>".into());
        parts
    }
}

fn memory(target: &Target) -> Vec<String> {
    let count = target.datapath.units.len() as UnitId;
    let width = left(count - 1) + BOX - MARGIN;
    let banks = (target.datapath.banks)
        .map(|it| format!(", in {} banks {} bytes wide", it.count, it.bytes));
    let mut parts = vec![
        rectangle(MARGIN, MEMORY_TOP, width, 28, "#f6f6f6"),
        label(
            MARGIN + width / 2,
            MEMORY_TOP + 19,
            "",
            &format!(
                "local memory, {} bytes{}",
                target.datapath.memory,
                banks.unwrap_or_default()
            ),
        ),
    ];
    let accesses = |&unit: &UnitId| {
        let is_access = |opcode| {
            matches!(
                target.isa.operation(opcode).effect(),
                Effect::Load | Effect::Store
            )
        };
        target.isa.opcodes().any(|opcode| {
            is_access(opcode) && target.unit(unit).runs_at_some_type(&target.isa, opcode)
        })
    };
    let port = |unit| {
        format!(
            r#"<path d="M{} {}V{UNIT_TOP}" stroke-width="4"/>"#,
            left(unit) + BOX / 2,
            MEMORY_TOP + 28
        )
    };
    parts.extend((0..count).filter(accesses).map(port));
    parts
}

fn unit(target: &Target, id: UnitId) -> Vec<String> {
    let (unit, unit_type) = (target.unit(id), target.unit_type(id));
    let (x, middle) = (left(id), left(id) + BOX / 2);
    let own = (target.isa.opcodes()).filter(|&it| unit.runs_at_some_type(&target.isa, it));
    let latencies = own.map(|it| target.latency(id, it)).chain([unit.latency]);
    let (least, most) = latencies.fold((u16::MAX, 0), |(least, most), it| {
        (least.min(it), most.max(it))
    });
    let latency = if least == most {
        format!("latency {least}")
    } else {
        format!("latency {least} to {most}")
    };
    let fill = FILLS[usize::from(unit.unit_type) % FILLS.len()];
    let mut parts = vec![
        rectangle(x, UNIT_TOP, BOX, UNIT_BOTTOM - UNIT_TOP, fill),
        label(
            middle,
            UNIT_TOP + 20,
            "bold",
            &format!("{id} {}", unit_type.name),
        ),
        label(middle, UNIT_TOP + 38, "small", &latency),
    ];
    if unit_type.has_file {
        let plural = if unit.registers == 1 { "" } else { "s" };
        parts.push(rectangle(x + 4, UNIT_TOP + 48, BOX - 8, 22, "white"));
        parts.push(label(
            middle,
            UNIT_TOP + 63,
            "small",
            &match unit.width {
                Width::Word => format!("{} register{plural}", unit.registers),
                width => format!("{} × {} bits", unit.registers, width.bits()),
            },
        ));
    }
    let states = (target.isa.states.iter()).filter(|it| it.unit_types.contains(&unit.unit_type));
    if let names @ [first, ..] = &states.map(|it| &*it.name).collect::<Vec<_>>()[..] {
        let name = if names.len() == 1 && first.len() <= 5 {
            first
        } else {
            "state"
        };
        parts.push(rectangle(x + 4, UNIT_TOP + 76, 40, 22, "white"));
        parts.push(label(x + 24, UNIT_TOP + 91, "small", name));
    }
    if unit_type.has_result {
        parts.push(rectangle(
            output_x(id) - 18,
            UNIT_BOTTOM - 22,
            36,
            22,
            "white",
        ));
        parts.push(label(
            output_x(id),
            UNIT_BOTTOM - 7,
            "small",
            &format!("e{id}"),
        ));
    }
    parts
}

fn rectangle(x: usize, y: usize, width: usize, height: usize, fill: &str) -> String {
    format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="3" fill="{fill}"/>"#)
}

fn dot(x: usize, y: usize, class: &str) -> String {
    format!(r#"<circle class="{class}" cx="{x}" cy="{y}" r="4"/>"#)
}

fn label(x: usize, y: usize, class: &str, words: &str) -> String {
    format!(
        r#"<text x="{x}" y="{y}" class="{class}">{}</text>"#,
        escaped(words)
    )
}

/// As the text of an XML element.
pub fn escaped(words: &str) -> String {
    words
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
