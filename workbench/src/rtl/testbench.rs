//! Fills in what `testbench.v` must know of a tile, and of how many there are.

use bowyer_model::Target;
use bowyer_runtime::Error;
use bowyer_runtime::inspect::{self, hardware::FaultAddress};
use bowyer_specgen::design::{MemoryArray, common_arrays, memory_arrays, register_path};
use bowyer_specgen::hardware::Hub;

pub fn text(target: &Target, tiles: usize) -> Result<String, Error> {
    let hub = Hub::of(target);
    if tiles > 1 {
        crate::hub::of(target)?;
    }
    let registers = inspect::registers(target);
    let compared = registers.iter().enumerate().filter_map(|(number, &it)| {
        let path = register_path(target, it)?;
        Some(format!("        `TRACE({number}, `TILE.{path})\n"))
    });
    let faults = FaultAddress::MEANINGS.map(|(address, meaning)| {
        let address = address as u32;
        format!("          32'h{address:x}: $fwrite(STDERR, \"{meaning}\");\n")
    });
    let count = registers.len();
    let mut constants = format!("  localparam TILES = {tiles}, REGISTERS = {count};\n");
    constants.extend(hub.map(|_| "  `define GRID\n"));
    let local = traced(
        "          `TRACE_MEMORY(number, `TILE",
        memory_arrays(target),
    );
    let common = hub.iter().flat_map(common_arrays).collect();
    Ok(include_str!("testbench.v")
        .replace("// <decimal>\n", include_str!("decimal.v"))
        .replace("// <order>\n", hub.map_or("", |_| include_str!("order.v")))
        .replace("// <faults>\n", &faults.concat())
        .replace("// <constants>\n", &constants)
        .replace("// <memory>\n", &local)
        .replace(
            "// <common>\n",
            &traced("      `TRACE_MEMORY(TILES, dut", common),
        )
        .replace("// <registers>\n", &compared.collect::<String>()))
}

fn traced(opening: &str, arrays: Vec<MemoryArray>) -> String {
    let line = |it: MemoryArray| format!("{opening}.{}, {}, {})\n", it.path, it.words, it.address);
    arrays.into_iter().map(line).collect()
}
