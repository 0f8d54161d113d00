//! What a print or a call asks of the host, in the form that docs/host-port.md gives.

use super::bits::{Bits, constant};
use super::lower::Lowering;
use bowyer_model::{DataType, NodeId, PrintItem};

pub const DESCRIPTOR_BITS: usize = 13;
pub const DATA_BITS: usize = 128;

#[derive(Clone, Copy)]
pub enum Kind {
    Bytes,
    Unsigned,
    Signed,
    Float,
    Call,
    Copy,
}

pub fn descriptor(kind: Kind, lane_bits: usize, lanes: usize) -> u128 {
    let size = (lane_bits / 8).ilog2() as usize;
    (lanes << 8 | size << 4 | kind as usize) as u128
}

pub struct Request {
    pub descriptor: Bits,
    pub data: Bits,
}

fn request(kind: Kind, lanes: &[Bits]) -> Request {
    Request {
        descriptor: constant(
            descriptor(kind, lanes[0].len(), lanes.len()),
            DESCRIPTOR_BITS,
        ),
        data: lanes.concat(),
    }
}

pub fn of_call(words: Bits) -> Request {
    request(Kind::Call, &[words[..32].into(), words[32..].into()])
}

/// The nodes that are printed, each with its number of lanes.
pub fn printed(items: &[PrintItem], lanes: usize) -> impl Iterator<Item = (NodeId, usize)> {
    items.iter().filter_map(move |item| match *item {
        PrintItem::Number(id) | PrintItem::Byte(id) => Some((id, 1)),
        PrintItem::Lanes(id) => Some((id, lanes)),
        PrintItem::Literal(_) => None,
    })
}

pub fn of_print(items: &[PrintItem], lanes: usize, lowering: &mut Lowering) -> Vec<Request> {
    let is_byte = |it: &PrintItem| matches!(it, PrintItem::Byte(_) | PrintItem::Literal(_));
    let mut requests = Vec::new();
    for run in items.chunk_by(|a, b| is_byte(a) && is_byte(b)) {
        match run[0] {
            PrintItem::Number(id) => requests.extend(numbers(id, 1, lowering)),
            PrintItem::Lanes(id) => requests.extend(numbers(id, lanes, lowering)),
            PrintItem::Byte(_) | PrintItem::Literal(_) => {
                let bytes = Vec::from_iter(run.iter().filter_map(|item| match *item {
                    PrintItem::Byte(id) => Some(lowering.value(id, 1)[0][..8].to_vec()),
                    PrintItem::Literal(byte) => Some(constant(byte.into(), 8)),
                    _ => None,
                }));
                requests.extend(
                    bytes
                        .chunks(DATA_BITS / 8)
                        .map(|it| request(Kind::Bytes, it)),
                );
            }
        }
    }
    requests
}

/// Lanes that one request cannot hold take several, with a space between.
fn numbers(id: NodeId, lanes: usize, lowering: &mut Lowering) -> Vec<Request> {
    let element = lowering.element(id);
    let kind = match element {
        DataType::Float { .. } => Kind::Float,
        _ if element.is_signed() => Kind::Signed,
        _ => Kind::Unsigned,
    };
    let lanes = lowering.value(id, lanes);
    let parts = lanes.chunks(DATA_BITS / element.bits() as usize);
    let space = || request(Kind::Bytes, &[constant(b' '.into(), 8)]);
    let spaced = parts.flat_map(|part| [space(), request(kind, part)]);
    spaced.skip(1).collect()
}
