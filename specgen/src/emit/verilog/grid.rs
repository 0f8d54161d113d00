//! The part of the top module that serves the grid, and the module `tile_grid` round several tiles.

use super::memory::MemoryArray;
use super::module::{Module, Role, joined, same};
use super::names;
use crate::hardware::{Design, Hub, Port};
use bowyer_model::{Target, UnitId};

/// Declares the ports that lead to the hub, and what control needs of the copier.
pub fn copier(top: &mut Module, target: &Target, design: &Design, hub: &Hub) {
    let (bytes, local) = (hub.bytes as usize, design.memory.address_bits() as usize);
    for (role, names, bits) in [
        (Role::Input, "frozen released granted", 1),
        (Role::Input, "round serving", 12),
        (Role::Input, "fetched", 8 * bytes),
        (Role::Output, "at_barrier asks wants is_last", 1),
        (Role::Output, "beat", hub.beat_bits() as usize),
    ] {
        for name in names.split(' ') {
            top.declare(role, &format!("grid_{name}"), bits);
        }
    }
    for (name, bits) in [
        ("blocked", 1),
        ("copy_fault", 3),
        ("copy_fault_address", 32),
        ("copy_loads", 1),
        ("copy_source", local),
        ("copy_stores", 1),
        ("copy_target", local),
        ("copy_mask", bytes),
    ] {
        top.declare(Role::Wire, name, bits);
    }
    top.section("Calls to the grid.");
    top.assign(Role::Output, "grid_waiting", 1, "waiting");
    top.assign(Role::Output, "grid_running", 1, "is_live");
    let signal = |unit, port| format!("{}_{}", names::unit(target, unit), names::port(port));
    let mut callers = Vec::from_iter(0..target.datapath.units.len() as UnitId);
    callers.retain(|&it| top.has(&signal(it, Port::CallsGrid)));
    let mut ports = same(
        "clk rst advance is_free at_end blocked copy_fault copy_fault_address copy_loads copy_source copy_loaded \
        copy_stores copy_target copy_mask grid_frozen grid_at_barrier grid_released grid_asks grid_round grid_serving \
        grid_wants grid_granted grid_is_last grid_beat",
    );
    for (name, port) in [("calls", Port::CallsGrid), ("operands", Port::GridCall)] {
        ports.push((name, joined(callers.iter().map(|&it| signal(it, port)))));
    }
    let parameters = [
        ("CALLERS", callers.len()),
        ("LOCAL", target.datapath.memory as usize),
        ("LOCAL_BITS", local),
        ("COMMON", hub.memory.bytes as usize),
        ("COMMON_BITS", hub.address_bits() as usize),
        ("LATENCY", hub.memory.latency as usize),
        ("BANDWIDTH", hub.memory.bandwidth as usize),
        ("BYTES", bytes),
        ("FALLING_EDGE", design.memory.on_falling_edge.into()),
    ];
    top.instance("tile_copier", &parameters, "copier", &ports);
}

pub fn module(hub: &Hub) -> String {
    let constants = hub
        .parameters()
        .map(|(name, value)| format!("{name} = {value}"));
    let constants = format!("  localparam {};", constants.join(", "));
    include_str!("parts/grid.v").replace("// <constants>", &constants)
}

/// Those of common memory, below the module `tile_grid`.
pub fn common_arrays(hub: &Hub) -> Vec<MemoryArray> {
    let array = |way| MemoryArray {
        path: format!("hub.common.ways[{way}].sram.words"),
        words: hub.rows,
        address: format!("(index * {} + {way}) * {}", hub.ways, hub.word),
    };
    (0..hub.ways).map(array).collect()
}
