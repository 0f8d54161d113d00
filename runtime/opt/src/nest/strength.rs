//! Strength reduction: an induction variable times an invariant becomes an induction variable of
//! its own. That saves no operation, but takes the multiplication off the path to an access.
//!
//! Each phi and each addition on the variable's cycle gets a scaled copy, so this also works for a
//! variable that only some paths step.

use crate::analysis::control_flow::ControlFlow;
use crate::analysis::definitions::Definitions;
use crate::analysis::induction::Induction;
use crate::analysis::{Change, Context};
use bowyer_ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// Each new variable holds a register throughout the loop.
const MOST_NEW_VARIABLES: usize = 6;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let inductions = context.inductions(function);
    let spares_calls = context.costs().is_some_and(|it| it.multiplies_by_call());
    let suits = |it: &&Induction| {
        context.settings.for_speed && (spares_calls || !context.has_calls(function, it.id))
    };
    let loops: Vec<_> = inductions.iter().filter(suits).collect();
    if loops.is_empty() {
        return Change::None;
    }
    let mut reducer = Reducer {
        flow: &context.flow(function),
        definitions: &context.definitions(function),
        function,
        updates: SecondaryMap::new(),
        substitution: Substitution::default(),
    };
    loops
        .into_iter()
        .for_each(|induction| reducer.reduce(induction));
    let Reducer {
        mut updates,
        substitution,
        ..
    } = reducer;
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        for inst in std::mem::take(insts) {
            let copies = inst
                .result()
                .map(|result| std::mem::take(&mut updates[result]));
            insts.push(inst);
            insts.extend(copies.into_iter().flatten());
        }
    }
    Change::Instructions.when(function.substitute(substitution))
}

fn as_product(induction: &Induction, value: Value) -> Option<(Value, Operand)> {
    match induction.as_update(value)? {
        (Binary::Mul, variable, factor) => Some((variable, factor)),
        (Binary::Shl, variable, Operand::Const(Type::I32, count)) => {
            Some((variable, Operand::i32(1i32.wrapping_shl(count as u32))))
        }
        _ => None,
    }
}

struct Reducer<'a> {
    function: &'a mut Function,
    flow: &'a ControlFlow,
    definitions: &'a Definitions,
    /// The instructions to put after each value's definition.
    updates: SecondaryMap<Value, Vec<Inst>>,
    substitution: Substitution,
}

impl Reducer<'_> {
    fn reduce(&mut self, induction: &Induction) {
        let params = self.function.blocks[induction.header].params.iter();
        let cycles: Vec<_> = params
            .filter_map(|&it| induction.cycle(self.function, it))
            .collect();
        let cycle_of: FxHashMap<_, _> = (cycles.iter())
            .flat_map(|cycle| cycle.iter().map(move |&member| (member, cycle)))
            .collect();
        let results = induction.insts(self.function).filter_map(Inst::result);
        let products: Vec<_> = results
            .filter_map(|it| Some((it, as_product(induction, it)?)))
            .collect();
        let (mut scaled, mut added) = (FxHashMap::default(), 0);
        for (product, (variable, factor)) in products {
            let Some(cycle) = cycle_of.get(&variable) else {
                continue;
            };
            if !scaled.contains_key(&(variable, factor)) && added < MOST_NEW_VARIABLES {
                added += 1;
                let copies = self.scale(induction, cycle, factor).into_iter();
                scaled.extend(copies.map(|(member, copy)| ((member, factor), copy)));
            }
            if let Some(&copy) = scaled.get(&(variable, factor)) {
                self.substitution.insert(product, copy.into());
            }
        }
    }

    /// Gives each member of the cycle a copy that is `factor` times as large.
    fn scale(
        &mut self,
        induction: &Induction,
        cycle: &[Value],
        factor: Operand,
    ) -> FxHashMap<Value, Value> {
        let (function, preheader) = (&mut *self.function, induction.preheader);
        let copies: FxHashMap<_, _> = cycle
            .iter()
            .map(|&it| (it, function.values.push(Type::I32)))
            .collect();
        let scaled = |function: &mut Function, operand: Operand| match operand
            .as_value()
            .and_then(|it| copies.get(&it))
        {
            Some(&copy) => copy.into(),
            None => function.append_binary(preheader, Binary::Mul, operand, factor),
        };
        for &member in cycle {
            if let Some((op, source, step)) = induction.as_update(member) {
                let args = [source.into(), step].map(|arg| scaled(function, arg));
                let location = function.blocks[induction.latches[0]].location;
                self.updates[member].push(Inst::new(
                    Op::Binary(op),
                    &args,
                    Some(copies[&member]),
                    location,
                ));
                continue;
            }
            let block = self.definitions.blocks[member].expect("a member is defined in the loop");
            let params = &mut function.blocks[block].params;
            let position = params.iter().position(|&param| param == member);
            let position = position.expect("a member is an update or a phi");
            params.push(copies[&member]);
            let mut predecessors = self.flow.cfg.predecessors[block].clone();
            predecessors.dedup();
            for from in predecessors {
                let mut terminator = std::mem::take(&mut function.blocks[from].terminator);
                for edge in terminator.edges_mut().filter(|edge| edge.to == block) {
                    edge.args.push(scaled(function, edge.args[position]));
                }
                function.blocks[from].terminator = terminator;
            }
        }
        copies
    }
}
