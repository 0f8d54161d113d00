//! Writes a netlist as structural Verilog, for a simulator or another timing analysis.

use super::netlist::Netlist;
use crate::synth::mapping::{FALSE, Net, SRAM, TRUE};

fn net(net: Net) -> String {
    match net {
        FALSE => "1'b0".into(),
        TRUE => "1'b1".into(),
        _ => format!("n{net}"),
    }
}

/// One of the library's names, which may be any text.
fn escaped(name: &str) -> String {
    let visible = name.replace(|it: char| !it.is_ascii_graphic(), "_");
    format!("\\{visible} ")
}

/// The module `tile`. It instantiates the library's cells and `tile_sram`, and defines neither.
pub fn verilog(netlist: &Netlist) -> String {
    let (library, ports) = (netlist.library, &netlist.boundaries[0]);
    let names = ports.gives.keys().chain(ports.reads.keys());
    let names = Vec::from_iter(names.map(String::as_str)).join(", ");
    let mut lines = vec![format!("module tile ({names});")];
    let mut joins = Vec::new();
    for (direction, ports) in [("input", &ports.gives), ("output", &ports.reads)] {
        for (name, nets) in ports {
            let is_bus = nets.len() > 1;
            let range = is_bus.then(|| format!("[{}:0] ", nets.len() - 1));
            lines.push(format!(
                "  {direction} {}{name};",
                range.unwrap_or_default()
            ));
            for (index, &own) in nets.iter().enumerate() {
                let bit = if is_bus {
                    format!("{name}[{index}]")
                } else {
                    name.clone()
                };
                joins.push(match direction {
                    "input" => format!("  assign {} = {bit};", net(own)),
                    _ => format!("  assign {bit} = {};", net(own)),
                });
            }
        }
    }
    let given = (netlist.boundaries.iter()).flat_map(|it| it.gives.values().flatten().copied());
    let driven = given.chain(netlist.cells().map(|it| it.output));
    lines.extend(driven.map(|it| format!("  wire {};", net(it))));
    lines.extend(joins);
    for gate in netlist.cells() {
        let cell = library.cell(gate.cell);
        let inputs = cell.inputs.iter().zip(gate.inputs());
        let mut pins = Vec::from_iter(inputs.map(|(pin, &it)| (&pin.name, net(it))));
        pins.push((&cell.output, net(gate.output)));
        if let Some(clocking) = &cell.clocking {
            pins.push((&clocking.clock.name, "clk".into()));
            pins.extend((clocking.ties.iter()).map(|(pin, value)| (pin, net(Net::from(*value)))));
        }
        let pins = pins
            .iter()
            .map(|(pin, net)| format!(".{}({net})", escaped(pin)));
        let (name, pins) = (escaped(&cell.name), Vec::from_iter(pins).join(", "));
        lines.push(format!("  {name} g{} ({pins});", gate.output));
    }
    if netlist.boundaries.iter().any(|it| it.on_falling_edge) {
        lines.push("  wire inverted_clk;\n  assign inverted_clk = !clk;".into());
    }
    for (index, boundary) in netlist.boundaries.iter().enumerate() {
        let Some(sram) = &boundary.sram else {
            continue;
        };
        let values = (sram.parameters.iter()).map(|(name, value)| format!(".{name}({value})"));
        let ports = boundary.reads.iter().chain(&boundary.gives);
        let ports = ports.map(|(name, nets)| {
            let nets = Vec::from_iter(nets.iter().rev().map(|&it| net(it)));
            format!(".{name}({{{}}})", nets.join(", "))
        });
        lines.push(format!(
            "  {SRAM} #({}) {:?}{index} (.clk({}), {});",
            Vec::from_iter(values).join(", "),
            boundary.part,
            ["clk", "inverted_clk"][usize::from(boundary.on_falling_edge)],
            Vec::from_iter(ports).join(", ")
        ));
    }
    lines.join("\n") + "\nendmodule\n"
}
