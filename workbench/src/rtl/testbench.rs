//! Fills in what `testbench.v` must know of a tile.

use bowyer_model::Target;
use bowyer_runtime::inspect::{self, hardware::FaultAddress};
use bowyer_specgen::design::{memory_arrays, register_path};

pub fn text(target: &Target) -> String {
    let registers = inspect::registers(target);
    let compared = registers.iter().enumerate().filter_map(|(number, &it)| {
        let path = register_path(target, it)?;
        Some(format!("      `TRACE({number}, dut.{path})\n"))
    });
    let faults = FaultAddress::MEANINGS.map(|(address, meaning)| {
        let address = address as u32;
        format!("          32'h{address:x}: $fwrite(STDERR, \"{meaning}\");\n")
    });
    let arrays = memory_arrays(target).into_iter().map(|it| {
        format!(
            "        `TRACE_MEMORY(dut.{}, {}, {})\n",
            it.path, it.words, it.address
        )
    });
    let constants = format!("  localparam REGISTERS = {};\n", registers.len());
    include_str!("testbench.v")
        .replace("// <decimal>\n", include_str!("decimal.v"))
        .replace("// <faults>\n", &faults.concat())
        .replace("// <constants>\n", &constants)
        .replace("// <memory>\n", &arrays.collect::<String>())
        .replace("// <registers>\n", &compared.collect::<String>())
}
