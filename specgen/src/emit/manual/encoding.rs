//! The section on the binary form of a bundle. Slots that differ only in their sources share a format.

use super::html::{
    code, counted, data_type, grouped, heading, link, numbers, operation_link, paragraph, span,
    table,
};
use crate::emit::svg::escaped;
use crate::emit::text::joined;
use bowyer_model::{
    DataType, Field, Opcode, Place, Register, Slot, SlotKind, Source, Storage, Target,
};
use std::mem::discriminant;

pub fn section(target: &Target) -> String {
    let encoding = &target.encoding;
    let slots = (0..).zip(&*encoding.slots);
    let formats = grouped(slots.map(|(number, slot): (u16, _)| {
        let fields = Vec::from_iter(fields(slot).map(|(name, it)| (name, it.bits)));
        let format = (discriminant(&slot.kind), fields, &slot.opcodes, &slot.types);
        (format, number)
    }));
    let formats = Vec::from_iter(formats.into_iter().map(|it| it.1));
    let mut text = include_str!("encoding.html").to_owned();
    text += &paragraph(&format!(
        "This tile has {}, so a header has {}. No bundle is longer than {} bytes. \
         A code address or a bundle's number takes {}.",
        counted(encoding.slots.len() as u64, "slot"),
        counted(encoding.header_bytes(), "byte"),
        encoding.longest,
        counted(encoding.address_bytes, "byte"),
    ));
    if encoding.has_directory {
        text += &paragraph(
            "A computed branch gives a bundle's number, counted from 0. The <em>directory</em>, which is \
             loaded with the code, holds the code address of each bundle and then that of the program's end.",
        );
    }
    text += &slot_table(target, &formats);
    text.extend((formats.iter().enumerate()).map(|(number, slots)| format(target, number, slots)));
    text
}

/// Each field with its name, from the lowest bit.
fn fields(slot: &Slot) -> impl Iterator<Item = (String, Field)> {
    let numbered = |name: &str, fields: &[Field]| {
        Vec::from_iter(
            (0..)
                .zip(fields)
                .map(|(k, &it)| (format!("{name} {k}"), it)),
        )
    };
    [
        ("opcode".into(), slot.opcode),
        ("type".into(), slot.data_type),
    ]
    .into_iter()
    .chain(numbered("select", &slot.selects))
    .chain(numbered("index", &slot.indices))
}

/// `formats` has the slots of each format.
fn slot_table(target: &Target, formats: &[Vec<u16>]) -> String {
    let mut rows = Vec::new();
    for (format, slots) in formats.iter().enumerate() {
        rows.extend(slots.iter().map(|&slot| (slot, format)));
    }
    rows.sort_unstable();
    let row = |(number, format): (u16, usize)| {
        let slot = &target.encoding.slots[usize::from(number)];
        let holds = match slot.kind {
            SlotKind::Main(unit) => {
                format!("unit {unit} ({})", escaped(&target.unit_type(unit).name))
            }
            SlotKind::Write(unit) => format!("<code>wreg</code> of unit {unit}"),
            SlotKind::Global(bus) => format!("<code>gl</code> of bus {bus}"),
        };
        [
            number.to_string(),
            holds,
            link(&format!("format-{format}"), &format.to_string()),
            slot.bytes.to_string(),
            select_codes(slot),
        ]
    };
    let headings = ["header bit", "slot", "format", "bytes", "codes of a select"];
    heading("Slots") + &table(&headings, rows.into_iter().map(row))
}

/// A code and what it stands for, or a run of each.
fn coded(codes: String, meaning: String) -> String {
    format!("<span class=\"coded\"><b>{codes}</b> {meaning}</span>")
}

fn select_codes(slot: &Slot) -> String {
    if slot.selects.is_empty() {
        return String::new();
    }
    let name = |source| match (source, slot.kind) {
        (Source::File(index), SlotKind::Main(unit)) => Register::File(unit, index).to_string(),
        (Source::File(_), _) => unreachable!("a move does not read a file"),
        (Source::Result(unit), _) => Register::Result(unit).to_string(),
        (Source::Bus(bus), _) => Register::Bus(bus).to_string(),
        (Source::Immediate(bytes), _) => format!("imm{}", 8 * bytes),
    };
    let sources = Vec::from_iter((0..).map_while(|code| Some((code, slot.source(code)?))));
    let runs = sources.chunk_by(|a, b| match (a.1, b.1) {
        (Source::File(a), Source::File(b))
        | (Source::Result(a), Source::Result(b))
        | (Source::Bus(a), Source::Bus(b)) => a + 1 == b,
        _ => false,
    });
    let runs = runs.map(|run| {
        let (first, last) = (run[0], run[run.len() - 1]);
        coded(
            span(first.0, last.0),
            code(span(name(first.1), name(last.1))),
        )
    });
    joined(runs, " ")
}

fn format(target: &Target, number: usize, slots: &[u16]) -> String {
    let slot = &target.encoding.slots[usize::from(slots[0])];
    let (name, content) = match slot.kind {
        SlotKind::Main(unit) => (
            escaped(&target.unit_type(unit).name),
            type_codes(&slot.types) + &opcode_table(target, slot),
        ),
        SlotKind::Write(_) => (
            code("wreg"),
            paragraph("Select 0 is the source, and index 0 the register of the file."),
        ),
        SlotKind::Global(_) => (code("gl"), paragraph("Select 0 is the source.")),
    };
    format!(
        "<article id=\"format-{number}\">\n<header><h3>Format {number}: {name}</h3><span>slot{} {}</span></header>\n{}{content}</article>\n",
        if slots.len() == 1 { "" } else { "s" },
        numbers(slots),
        diagram(slot),
    )
}

/// The fields in a row, with bit 0 at the right.
fn diagram(slot: &Slot) -> String {
    let mut fields = Vec::from_iter(fields(slot).filter(|it| it.1.bits > 0));
    let Some(&(_, Field { offset, bits })) = fields.last() else {
        return paragraph("There is nothing to choose, so the slot has no fields.");
    };
    let offset = offset + u16::from(bits);
    let bits = (8 * u16::from(slot.bytes) - offset) as u8;
    fields.extend((bits > 0).then(|| ("0".into(), Field { offset, bits })));
    let cell = |(name, Field { offset, bits }): (String, Field)| {
        let range = span(offset + u16::from(bits) - 1, offset);
        format!("<div style=\"flex-grow:{bits}\"><small>{range}</small>{name}</div>")
    };
    let cells = String::from_iter(fields.into_iter().rev().map(cell));
    format!("<div class=\"fields\">{cells}</div>\n")
}

fn type_codes(types: &[DataType]) -> String {
    let codes = (0..)
        .zip(types)
        .map(|(code, &it): (u32, _)| coded(code.to_string(), data_type(it)));
    paragraph(&format!("Types: {}", joined(codes, " ")))
}

fn opcode_table(target: &Target, slot: &Slot) -> String {
    let rows = slot.opcodes.iter().enumerate().map(|(code, &opcode)| {
        [
            code.to_string(),
            operation_link(target, opcode),
            places(target, slot, opcode),
        ]
    });
    table(&["opcode", "operation", "where its operands lie"], rows)
}

fn places(target: &Target, slot: &Slot, opcode: Opcode) -> String {
    let (isa, address_bytes) = (&target.isa, target.encoding.address_bytes);
    let meaning = &isa.operation(opcode).meaning;
    let layout = slot.layout(isa, opcode, address_bytes);
    let described = |place| match place {
        Place::Select(number) => format!("select {number}"),
        Place::Index(number) => format!("index {number}"),
        Place::Fixed { offset, bytes: 1 } => format!("fixed byte {offset}"),
        Place::Fixed { offset, bytes } => format!("fixed bytes {offset}–{}", offset + bytes - 1),
    };
    let operands = (meaning.parameters.iter().map(|it| code(&it.name))).zip(layout.operands);
    let destinations = meaning.destinations().iter().map(|it| match it.storage {
        Storage::State(state) => format!("destination in {}", code(&isa.state(state).name)),
        Storage::File | Storage::Result => "destination in the file".into(),
    });
    let destinations = destinations.zip((layout.first_destination..).map(Place::Index));
    let way_back = layout.return_address.map(|offset| {
        let bytes = address_bytes;
        (code("return_address"), Place::Fixed { offset, bytes })
    });
    let parts = operands.chain(destinations).chain(way_back);
    joined(
        parts.map(|(name, place)| format!("{name}: {}", described(place))),
        "; ",
    )
}
