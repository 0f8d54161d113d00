//! The area of what a grid adds: each tile's copier, and the hub. It is priced as memory ports are.

use super::terms::{Sum, levels, shifter, when};
use bowyer_model::MOST_COPIES;
use bowyer_specgen::hardware::{Hub, LocalMemory};

/// A read port and a write port of so many bytes, on so many ways of so many words of so many bytes.
fn ports(bytes: u32, [ways, rows, word]: [u32; 3]) -> Sum {
    let rotation = shifter(bytes, ways * word, ways * word);
    let addresses = 4.0 * levels(rows) * f64::from(ways);
    Sum::of(
        "memory ports",
        [
            ("loads", rotation),
            ("stores", rotation),
            ("addresses", addresses),
        ],
    )
}

/// With its ports on local memory.
pub fn copier(hub: &Hub, local: &LocalMemory, callers: usize) -> Sum {
    let mut sum = ports(hub.bytes, [local.ways, local.rows, local.word]);
    let addresses = f64::from(2 * local.address_bits() + hub.address_bits());
    let queue = f64::from(MOST_COPIES) * (addresses + 14.0 + levels(hub.memory.latency));
    let early_data = when(local.on_falling_edge) * f64::from(8 * hub.bytes);
    let stages = 2.0 * (addresses + f64::from(hub.bytes)) + early_data;
    sum.add_flip_flops(queue + stages + 98.0 * callers as f64);
    sum.add(
        "copier",
        1.5 * queue + 15.0 * addresses + 1.5 * f64::from(hub.beat_bits()) + 800.0,
    );
    sum
}

pub fn hub(hub: &Hub, tiles: usize) -> Sum {
    let mut sum = ports(hub.bytes, [hub.ways, hub.rows, hub.word]);
    sum.add_flip_flops(40.0);
    sum.add(
        "hub",
        400.0 + tiles as f64 * f64::from(hub.beat_bits() + 50),
    );
    sum
}
