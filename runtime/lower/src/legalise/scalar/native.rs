//! Asks instruction selection what it would make of an expression.

use super::term::{Goal, Step, Term};
use crate::select::{Labeller, Rules, Shape, terminal};
use bowyer_ir::{Cost, Op};
use bowyer_machine::lir::{Operand, Value};
use bowyer_model::{BinaryOp, DataType, Operator};
use cranelift_entity::{EntitySet, SecondaryMap};

/// What the goal costs if the grammar covers it.
pub fn cost(rules: &mut Rules, (step, constant): &Goal) -> Option<Cost> {
    let mut args: Vec<_> = (0..step.arity()).map(Term::Arg).collect();
    if let Some(number) = *constant {
        args[1] = Term::Number(number);
    }
    let mut labeller = Labeller::new(rules);
    match add(&mut labeller, &Term::Apply(step.clone(), args.into()))? {
        Operand::Value(root) => cost_of_cover(&labeller, root),
        _ => None,
    }
}

/// Whether the grammar covers a branch that is taken if the condition is not 0.
pub fn can_branch_on(rules: &mut Rules, condition: &Term) -> bool {
    let mut labeller = Labeller::new(rules);
    add(&mut labeller, condition).is_some_and(|condition| {
        let root = labeller.add(Shape::new(Operator::Branch, DataType::None, &[condition]));
        cost_of_cover(&labeller, root).is_some()
    })
}

fn add(labeller: &mut Labeller, term: &Term) -> Option<Operand> {
    let (step, args) = match term {
        Term::Arg(_) => return Some(Operand::Value(labeller.dag.opaque(None))),
        &Term::Number(number) => return Some(Operand::Immediate(number)),
        Term::Apply(step, args) => (step, args),
    };
    let mut args = args.to_vec();
    let (operator, data_type) = match *step {
        Step::Op(Op::Extend { signed, bits }) => (Operator::Extend, DataType::int(signed, bits)),
        Step::Op(ref op) => terminal(op)?,
        Step::HalfProduct { signed } => {
            args.iter_mut()
                .for_each(|arg| *arg = arg.extended(signed, 16));
            (Operator::Binary(BinaryOp::Mul), DataType::U32)
        }
        Step::Routine(_) => return None,
    };
    let inputs: Option<Vec<_>> = args.iter().map(|arg| add(labeller, arg)).collect();
    Some(Operand::Value(
        labeller.add(Shape::new(operator, data_type, &inputs?)),
    ))
}

fn cost_of_cover(labeller: &Labeller, root: Value) -> Option<Cost> {
    let mut needed = EntitySet::new();
    needed.insert(root);
    labeller.dag.reduce(&mut needed).ok()?;
    let (mut total, mut ready) = (Cost::default(), SecondaryMap::<Value, u32>::new());
    for node in needed.iter() {
        let covers = &labeller.dag.nodes[node].covers;
        let target = labeller.rules.target;
        let placements = covers
            .iter()
            .flat_map(|it| target.placements(it.opcode, it.data_type));
        if let Some(own) = Cost::of_placements(placements) {
            let start = covers[0].values().map(|input| ready[input]).max();
            ready[node] = start.unwrap_or(0) + own.latency;
            total = total.and(own, ready[node]);
        }
    }
    Some(total)
}
