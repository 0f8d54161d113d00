//! Gives every block its frequency in the whole run, so that a function weighs as much as its callers
//! make it. What a profile or the source has given stays.

use crate::analysis::call_graph::Reachable;
use crate::analysis::chances::USUAL_TRIPS;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::frequencies::propagate;
use bowyer_ir::{FunctionId, HIGHEST_FREQUENCY, Op, Program};
use cranelift_entity::SecondaryMap;

/// A guess is never so sure that a block's length does not matter.
const LOWEST_FREQUENCY: f64 = 1.0 / 64.0;

/// The branches must have their chances.
pub fn run(program: &mut Program, reachable: &Reachable) {
    let (recursive, pointed_to) = (
        reachable.recursive(program),
        reachable.address_taken(program),
    );
    let (mut calls, mut indirect) = (SecondaryMap::<FunctionId, f64>::new(), 0.0);
    for &id in reachable.functions.iter().rev() {
        if pointed_to.contains(&id) {
            calls[id] += indirect / pointed_to.len() as f64;
        }
        let entries = match calls[id] {
            0.0 => 1.0,
            calls if recursive.contains(id) => calls * USUAL_TRIPS,
            calls => calls,
        };
        let function = &mut program.functions[id];
        let is_measured = function.blocks[function.entry()].frequency.is_some();
        let frequencies = propagate(function, &ControlFlow::new(function));
        for &block in &function.layout {
            let data = &mut function.blocks[block];
            if !is_measured {
                let estimate = entries * frequencies[block];
                data.frequency = Some(rounded(estimate.clamp(LOWEST_FREQUENCY, HIGHEST_FREQUENCY)));
            }
            for call in data.insts.iter().filter(|it| it.op == Op::Call) {
                *call.callee().map_or(&mut indirect, |it| &mut calls[it]) +=
                    data.frequency.unwrap_or(1.0);
            }
        }
    }
}

/// Drops the noise of the arithmetic, so that a known count comes out whole.
fn rounded(frequency: f64) -> f64 {
    match frequency {
        8.0.. => frequency.round(),
        _ => (frequency / LOWEST_FREQUENCY).round() * LOWEST_FREQUENCY,
    }
}
