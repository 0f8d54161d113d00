//! Replaces the operations on 32-bit scalars that the tile lacks, and products and quotients by
//! constants that other operations do sooner.

mod branches;
mod division;
mod identities;
mod native;
mod planner;
mod term;

pub use branches::fit_branches;
pub use division::reciprocal;
pub use planner::Planner;

use super::routines::Routines;
use crate::select::{Rules, missing, terminal};
use crate::unsupported::Unsupported;
use bowyer_ir::definitions::Definitions;
use bowyer_ir::range::Range;
use bowyer_ir::ranges::Ranges;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{
    Binary, Cfg, Cost, Function, Global, GlobalId, Inst, Op, Operand, Substitution, Type, Value,
};
use bowyer_machine::asm::FaultAddress;
use bowyer_model::{DataType, Operator};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::{Goal, Step, Term};

/// What an operation costs once this has run, if the tile has a way to do it.
pub fn estimate(
    op: &Op,
    constant: Option<u32>,
    planner: &mut Planner,
    rules: &mut Rules,
) -> Option<Cost> {
    Some(planner.plan(&(Step::Op(op.clone()), constant), rules)?.cost)
}

pub fn replace(
    function: &mut Function,
    planner: &mut Planner,
    rules: &mut Rules,
    globals: &PrimaryMap<GlobalId, Global>,
    routines: &mut Routines,
) -> Result<(), Unsupported> {
    let mut replaced = EntitySet::new();
    for inst in function.insts() {
        if goal_of(inst, function).is_some_and(|(goal, _)| is_replaced(&goal, planner, rules)) {
            replaced.insert(inst.results[0]);
        }
    }
    if replaced.is_empty() {
        return Ok(());
    }
    let in_branches = branches::covered_comparisons(function, rules);
    let cfg = Cfg::new(function);
    let ranges = Ranges::new(function, &cfg, &Definitions::new(function), globals).values;
    let mut substitution = Substitution::default();
    for block in cfg.order {
        let (writer, insts) = Writer::replacing(function, block);
        let mut replacer = Replacer {
            writer,
            planner,
            rules,
            routines,
            ranges: &ranges,
            flags: Vec::new(),
        };
        for inst in insts {
            match inst
                .result()
                .filter(|&it| replaced.contains(it) && !in_branches.contains(it))
            {
                Some(result) => substitution.insert(result, replacer.instruction(&inst)?),
                None => replacer.writer.insts.push(inst),
            }
        }
        replacer.writer.finish(block);
    }
    function.substitute(substitution);
    Ok(())
}

/// With the operands, of which a constant comes second if it can.
fn goal_of(inst: &Inst, function: &Function) -> Option<(Goal, SmallVec<[Operand; 3]>)> {
    let mut args = SmallVec::<[_; 3]>::from_slice(&inst.args);
    let op = match inst.op {
        Op::Binary(_) if function.type_of(args[0]) != Type::I32 => return None,
        Op::Binary(op) => match op.swapped().filter(|_| args[0].as_const().is_some()) {
            Some(swapped) => {
                args.swap(0, 1);
                Op::Binary(swapped)
            }
            None => Op::Binary(op),
        },
        Op::Select if function.values[inst.results[0]].bits() > 32 => return None,
        Op::Select | Op::Extend { .. } => inst.op.clone(),
        _ => return None,
    };
    Some((goal_with(Step::Op(op), &args), args))
}

fn goal_with(step: Step, args: &[Operand]) -> Goal {
    let constant = args.get(1).and_then(|it| it.as_const());
    (
        step,
        constant.filter(|_| args.len() == 2).map(|it| it as u32),
    )
}

fn terminal_of(op: &Op) -> Option<(Operator, DataType)> {
    match *op {
        Op::Extend { signed, bits } => Some((Operator::Extend, DataType::int(signed, bits))),
        _ => terminal(op),
    }
}

fn is_replaced(goal: &Goal, planner: &mut Planner, rules: &mut Rules) -> bool {
    let is_covered = matches!(&goal.0, Step::Op(op)
        if terminal_of(op).is_some_and(|(operator, ty)| rules.can_cover(operator, ty)));
    (!is_covered || planner.may_improve(goal))
        && planner
            .plan(goal, rules)
            .is_none_or(|plan| plan.term.is_some())
}

struct Replacer<'a, 't, 'l> {
    writer: Writer<'a>,
    planner: &'a mut Planner,
    rules: &'a mut Rules<'t>,
    routines: &'a mut Routines<'l>,
    ranges: &'a SecondaryMap<Value, Option<Range>>,
    /// The comparisons written in this block.
    flags: Vec<Operand>,
}

impl Replacer<'_, '_, '_> {
    fn instruction(&mut self, inst: &Inst) -> Result<Operand, Unsupported> {
        self.writer.location = inst.location;
        let (goal, args) = goal_of(inst, self.writer.function).expect("it was chosen");
        // A select also chooses between floats.
        let args: Vec<_> = args
            .iter()
            .map(|&it| self.writer.bitcast(it, Type::I32))
            .collect();
        let bits = self.step(goal, &args)?;
        let ty = self.writer.function.values[inst.results[0]];
        Ok(self.writer.bitcast(bits, ty))
    }

    /// Within a plan, the goal must be the one that was planned for, or the plans could go in circles.
    fn step(&mut self, goal: Goal, args: &[Operand]) -> Result<Operand, Unsupported> {
        if let Some(simpler) = self.shortcut(&goal.0, args) {
            return Ok(simpler);
        }
        let Some(plan) = self.planner.plan(&goal, self.rules) else {
            return Err(self.lacking(&goal.0));
        };
        let result = match (plan.term, &goal.0) {
            (Some(term), _) => self.term(&term, args, &mut FxHashMap::default())?,
            (None, Step::Op(op)) => self.writer.compute(op.clone(), args, Type::I32),
            (None, &Step::HalfProduct { signed }) => self.half_product(signed, args),
            (None, &Step::Routine(op)) => self.call(op, args)?,
        };
        if matches!(goal.0, Step::Op(Op::Binary(op)) if op.is_comparison()) {
            self.flags.push(result);
        }
        Ok(result)
    }

    /// Uses what is known of the operands.
    fn shortcut(&mut self, step: &Step, args: &[Operand]) -> Option<Operand> {
        let numbers = args.iter().map(|it| it.as_const().map(|bits| bits as u32));
        if let Some(result) = numbers
            .collect::<Option<Vec<_>>>()
            .and_then(|it| step.compute(&it))
        {
            return Some(number(result));
        }
        match (step, args) {
            (Step::Op(Op::Binary(Binary::Ne)), &[flag, Operand::ZERO]) => {
                (self.flags.contains(&flag) || self.fits(flag, false, 1)).then_some(flag)
            }
            (Step::Op(Op::Binary(Binary::Mul)), _) => {
                [false, true].into_iter().find_map(|signed| {
                    let goal = goal_with(Step::HalfProduct { signed }, args);
                    let is_enough = args.iter().all(|&it| self.fits(it, signed, 16))
                        && !self
                            .rules
                            .can_cover(Binary::Mul.operator().0, DataType::U32)
                        && self.planner.plan(&goal, self.rules).is_some();
                    is_enough.then(|| self.half_product(signed, args))
                })
            }
            _ => None,
        }
    }

    fn fits(&self, operand: Operand, signed: bool, bits: u32) -> bool {
        let range = match operand {
            Operand::Value(value) => self.ranges[value],
            Operand::Const(ty, bits) => Some(Range::constant(ty, bits)),
            Operand::Address(..) => None,
        };
        range.is_some_and(|range| range.is_within(Range::extended(signed, bits)))
    }

    fn term<'t>(
        &mut self,
        term: &'t Term,
        args: &[Operand],
        written: &mut FxHashMap<&'t Term, Operand>,
    ) -> Result<Operand, Unsupported> {
        match term {
            &Term::Arg(index) => Ok(args[index]),
            &Term::Number(bits) => Ok(number(bits)),
            _ if written.contains_key(term) => Ok(written[term]),
            Term::Apply(_, children) => {
                let children = children.iter().map(|child| self.term(child, args, written));
                let children: Vec<_> = children.collect::<Result<_, _>>()?;
                let result = self.step(term.goal().expect("it has a step"), &children)?;
                written.insert(term, result);
                Ok(result)
            }
        }
    }

    /// In the form that selection covers with one instruction.
    fn half_product(&mut self, signed: bool, args: &[Operand]) -> Operand {
        let extend = Op::Extend { signed, bits: 16 };
        let [a, b] = [args[0], args[1]].map(|arg| {
            let folded = extend.fold(&[arg], Type::I32);
            folded.unwrap_or_else(|| self.writer.compute(extend.clone(), &[arg], Type::I32))
        });
        self.writer.binary(Binary::Mul, a, b)
    }

    /// The caller tests a divisor, so that a fault names the line of the division.
    fn call(&mut self, op: Binary, args: &[Operand]) -> Result<Operand, Unsupported> {
        if op.is_division() && args[1].as_const().is_none_or(|bits| bits == 0) {
            let fault = number(FaultAddress::DivisionByZero as u32);
            let address = self.step(
                (Step::Op(Op::Select), None),
                &[args[1], Operand::ZERO, fault],
            )?;
            self.writer.probe(address);
        }
        let name = match op {
            Binary::Mul => "__mulsi3",
            Binary::DivU => "__udivsi3",
            Binary::RemU => "__umodsi3",
            _ => "__lshrsi3",
        };
        let routine = self.routines.address(name, self.writer.location)?;
        Ok((self.writer).compute(Op::Call, &[routine, args[0], args[1]], Type::I32))
    }

    fn lacking(&self, step: &Step) -> Unsupported {
        let terminal = match step {
            Step::Op(op) => terminal_of(op),
            _ => None,
        };
        let (operator, data_type) = terminal.expect("a plan has only steps that can be done");
        let message = missing::for_operator(self.rules.target, operator, data_type);
        Unsupported::at(self.writer.location, format!("{message}, and {CORE}"))
    }
}

const CORE: &str = "it lacks part of what every program needs at 32 bits: a subtraction, \
    an `and` or an `or`, and a comparison or a right shift";
