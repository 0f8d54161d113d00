//! Full unrolling of each loop of one block that runs a few times, known in advance.

use crate::analysis::induction::Induction;
use crate::analysis::{Change, Context};
use bowyer_ir::{Edge, Function, Inst, Op, Operand, Terminator, Value};
use rustc_hash::FxHashMap;

/// Past either limit a pipeline is about as quick, and far shorter.
const MOST_TRIPS: u32 = 8;
const MOST_OPERATIONS: usize = 96;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = context.costs_for_speed() else {
        return Change::None;
    };
    let inductions = context.inductions(function);
    let trips = |it: &Induction| {
        let trips = it
            .trips()
            .filter(|_| it.is_one_block() && !context.has_calls(function, it.id))?;
        let size: usize = it
            .insts(function)
            .map(|inst| costs.operations(inst, function))
            .sum();
        (trips == 1 || trips <= MOST_TRIPS && trips as usize * size <= MOST_OPERATIONS)
            .then_some(trips)
    };
    let chosen: Vec<_> = inductions
        .iter()
        .filter_map(|it| Some((it, trips(it)?)))
        .collect();
    for &(induction, trips) in &chosen {
        unroll(function, induction, trips);
    }
    Change::ControlFlow.when(!chosen.is_empty())
}

fn unroll(function: &mut Function, induction: &Induction, trips: u32) {
    let block = induction.header;
    let mut data = std::mem::take(&mut function.blocks[block]);
    let (back, exit): (Vec<&Edge>, Vec<_>) = data.terminator.edges().partition(|it| it.to == block);
    let (mut insts, mut first_params) = (Vec::new(), Vec::new());
    let mut names = FxHashMap::<Value, Value>::default();
    for trip in 1..=trips {
        // The last iteration keeps the loop's own values, which the code after it uses.
        let mut rename = |value: Value| match trip == trips {
            true => value,
            false => function.values.push(function.values[value]),
        };
        let params: Vec<Value> = data.params.iter().map(|&param| rename(param)).collect();
        if trip == 1 {
            first_params.clone_from(&params);
        } else {
            for (&param, &arg) in params.iter().zip(&back[0].args) {
                insts.push(Inst::new(
                    Op::Copy,
                    &[renamed(arg, &names)],
                    Some(param),
                    data.location,
                ));
            }
        }
        names.extend(data.params.iter().copied().zip(params));
        for mut inst in data.insts.iter().cloned() {
            inst.args
                .iter_mut()
                .for_each(|arg| *arg = renamed(*arg, &names));
            for result in &mut inst.results {
                let own = rename(*result);
                names.insert(std::mem::replace(result, own), own);
            }
            insts.push(inst);
        }
    }
    data.terminator = Terminator::Jump(exit[0].clone());
    data.frequency = function.blocks[induction.preheader].frequency;
    (data.params, data.insts) = (first_params, insts);
    function.blocks[block] = data;
}

fn renamed(operand: Operand, names: &FxHashMap<Value, Value>) -> Operand {
    let name = operand.as_value().and_then(|value| names.get(&value));
    name.map_or(operand, |&name| name.into())
}
