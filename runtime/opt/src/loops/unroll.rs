//! Writes out in full each loop of one block that runs a few times, known in advance.

use super::Context;
use super::survey::Survey;
use bowyer_ir::{Function, Inst, Op, Operand, Terminator, Value};
use rustc_hash::FxHashMap;

/// Past either limit a pipeline is about as quick, and far shorter.
const MOST_TRIPS: u32 = 8;
const MOST_INSTRUCTIONS: usize = 96;

/// Returns whether there was such a loop.
pub fn unroll_loops(function: &mut Function, context: &Context) -> bool {
    let mut is_changed = false;
    for induction in Survey::new(function, context).inner_loops(function) {
        let (block, data) = (induction.header, &function.blocks[induction.header]);
        let is_small = |&trips: &u32| {
            trips == 1
                || trips <= MOST_TRIPS && trips as usize * data.insts.len() <= MOST_INSTRUCTIONS
        };
        let Some(trips) = induction.trips().filter(is_small) else {
            continue;
        };
        if !induction.is_one_block() || data.insts.iter().any(|inst| inst.op == Op::Call) {
            continue;
        }
        let mut data = std::mem::take(&mut function.blocks[block]);
        let (back, exit): (Vec<_>, Vec<_>) = data.terminator.edges().partition(|e| e.to == block);
        let mut insts = Vec::new();
        // The last iteration keeps the loop's own names, which the code after it uses.
        let mut incoming: Vec<Value> = Vec::new();
        let mut names = FxHashMap::<Value, Value>::default();
        for trip in 1..=trips {
            let mut name = |value: Value| match trip == trips {
                true => value,
                false => function.values.push(function.values[value]),
            };
            let params: Vec<Value> = data.params.iter().map(|&param| name(param)).collect();
            if trip == 1 {
                incoming.clone_from(&params);
            } else {
                for (&param, &arg) in params.iter().zip(&back[0].args) {
                    let arg = renamed(arg, &names);
                    insts.push(Inst::new(Op::Copy, &[arg], Some(param), data.location));
                }
            }
            names.extend(data.params.iter().copied().zip(params));
            for mut inst in data.insts.iter().cloned() {
                inst.args
                    .iter_mut()
                    .for_each(|arg| *arg = renamed(*arg, &names));
                for result in &mut inst.results {
                    let own = name(*result);
                    names.insert(std::mem::replace(result, own), own);
                }
                insts.push(inst);
            }
        }
        data.terminator = Terminator::Jump(exit[0].clone());
        data.frequency = function.blocks[induction.preheader].frequency;
        (data.params, data.insts) = (incoming, insts);
        function.blocks[block] = data;
        is_changed = true;
    }
    is_changed
}

fn renamed(operand: Operand, names: &FxHashMap<Value, Value>) -> Operand {
    let name = operand.as_value().and_then(|value| names.get(&value));
    name.map_or(operand, |&name| name.into())
}
