//! What the tile's ports and widths allow a new operation.

use bowyer_model::Target;

/// How many operands of a new operation may be registers: what every unit that computes can be given
/// at once, and at most two more than it reads from its file.
pub fn most_registers(tile: &Target) -> usize {
    let units = tile.datapath.units.iter().filter(|it| it.registers > 0);
    let capacities = units.map(|it| tile.datapath.operand_capacity(&tile.isa, it));
    (capacities.max().unwrap_or(0))
        .min(usize::from(tile.isa.read_ports) + 2)
        .min(4)
}

/// The bits of the widest vector that the tile loads and computes on, if it has any.
pub fn vector_bits(tile: &Target) -> Option<u32> {
    let widest = |opcode| {
        let units = tile.tables.placements_of(opcode).iter();
        units.map(|it| tile.unit(it.unit).width.bits()).max()
    };
    (widest(tile.isa.roles.load).min(widest(tile.isa.roles.copy))).filter(|&bits| bits > 32)
}
