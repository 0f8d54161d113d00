//! Does what synthesis could not across the borders of modules: propagates constants, and removes
//! the gates that nothing reads. The gates must be sorted, and stay so.

use super::netlist::{Gate, Netlist};
use crate::synth::liberty::{CellId, Function, Library};
use crate::synth::mapping::{FALSE, Net, TRUE};
use std::collections::HashMap;

pub fn simplify(netlist: &mut Netlist) {
    propagate(netlist);
    sweep(netlist);
}

/// The smallest cell for each function, with the function's input that each of its pins takes.
fn matches(library: &Library) -> HashMap<Function, (CellId, Vec<usize>)> {
    let mut matches = HashMap::new();
    let gates = (0..)
        .zip(&library.cells)
        .filter(|it| it.1.clocking.is_none());
    for (id, cell) in gates {
        let count = cell.inputs.len();
        for code in 0..count.pow(count as u32) {
            let order = Vec::from_iter((0..count).map(|it| code / count.pow(it as u32) % count));
            let pins = (0..count).map(|pin| order.iter().position(|&it| it == pin));
            if let Some(pins) = pins.collect() {
                let function = cell.function.reordered(&order);
                matches.entry(function).or_insert((id, pins));
            }
        }
    }
    matches
}

fn propagate(netlist: &mut Netlist) {
    let matches = matches(netlist.library);
    let mut same = Vec::from_iter(0..netlist.nets);
    // For the output of an inverter, its input.
    let mut inverse: Vec<Option<Net>> = netlist.by_net(None);
    for mut gate in std::mem::take(&mut netlist.gates) {
        (gate.inputs_mut().iter_mut()).for_each(|it| *it = same[*it as usize]);
        let (mut function, mut inputs) = (netlist.function(&gate), gate.inputs().to_vec());
        if inputs.iter().any(|&it| it <= TRUE) {
            for (pin, &net) in inputs.iter().enumerate().filter(|it| *it.1 <= TRUE) {
                function = function.with_constant(pin, net == TRUE);
            }
            let left = Vec::from_iter((0..inputs.len()).filter(|&it| function.depends_on(it)));
            function = function.reordered(&left);
            inputs = left.iter().map(|&it| inputs[it]).collect();
            if let Some((cell, pins)) = matches.get(&function) {
                let inputs = Vec::from_iter(pins.iter().map(|&it| inputs[it]));
                gate = Gate::new(*cell, &inputs, gate.output, gate.part);
            }
        }
        let output = gate.output as usize;
        match function {
            Function::FALSE => same[output] = FALSE,
            Function::TRUE => same[output] = TRUE,
            Function::BUFFER => same[output] = inputs[0],
            Function::INVERTER if let Some(net) = inverse[inputs[0] as usize] => same[output] = net,
            _ => {
                inverse[output] = (function == Function::INVERTER).then_some(inputs[0]);
                netlist.gates.push(gate);
            }
        }
    }
    let held = netlist.flip_flops.iter_mut().flat_map(Gate::inputs_mut);
    let ends = (netlist.boundaries.iter_mut()).flat_map(|it| it.reads.values_mut().flatten());
    held.chain(ends).for_each(|it| *it = same[*it as usize]);
    for boundary in &mut netlist.boundaries {
        let clock = boundary.reads.remove("clk");
        boundary.on_falling_edge = clock.is_some_and(|it| inverse[it[0] as usize].is_some());
    }
}

fn sweep(netlist: &mut Netlist) {
    let (mut drivers, mut is_read) = (netlist.by_net(None), netlist.by_net(false));
    (netlist.cells()).for_each(|it| drivers[it.output as usize] = Some(it));
    let mut open = Vec::from_iter(netlist.ends());
    while let Some(net) = open.pop() {
        if !std::mem::replace(&mut is_read[net as usize], true) {
            open.extend(drivers[net as usize].into_iter().flat_map(Gate::inputs));
        }
    }
    netlist.gates.retain(|it| is_read[it.output as usize]);
    netlist.flip_flops.retain(|it| is_read[it.output as usize]);
}
