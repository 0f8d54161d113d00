//! A computation cut out of a program. It names no value, so equal cones share one search.

use bowyer_ir::range::Range;
use bowyer_ir::{Binary, Function, Inst, Op, Type, VectorOp};
use smallvec::SmallVec;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cone {
    pub leaves: SmallVec<[Leaf; 4]>,
    /// Each reads only earlier ones. The last gives the result.
    pub steps: Vec<Step>,
    pub goal: Goal,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub ty: Type,
    /// It says nothing unless the type is an integer.
    pub range: Range,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Step {
    pub op: Op,
    pub args: SmallVec<[Arg; 3]>,
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arg {
    Leaf(u8),
    Step(u16),
    Constant(Type, u64),
}

/// What an instruction must do with a cone's result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Goal {
    /// Give a register that holds just that.
    Value,
    /// Give a 32-bit scalar with so many of its low bytes.
    LowBytes(u8),
    /// Store so many of its low bytes.
    Store(u8),
    /// Branch if it is zero, or else if it is not.
    Branch { if_zero: bool },
}

impl Cone {
    pub fn new(goal: Goal) -> Self {
        Cone {
            leaves: SmallVec::new(),
            steps: Vec::new(),
            goal,
        }
    }

    /// Adds a leaf that may be anything.
    pub fn unknown(&mut self, ty: Type) -> Arg {
        self.leaf(ty, Range::full(ty))
    }

    pub fn leaf(&mut self, ty: Type, range: Range) -> Arg {
        self.leaves.push(Leaf { ty, range });
        Arg::Leaf(self.leaves.len() as u8 - 1)
    }

    pub fn step(&mut self, op: Op, args: &[Arg], ty: Type) -> Arg {
        self.steps.push(Step {
            op,
            args: args.into(),
            ty,
        });
        Arg::Step(self.steps.len() as u16 - 1)
    }

    pub fn type_of(&self, arg: Arg) -> Type {
        match arg {
            Arg::Leaf(index) => self.leaves[usize::from(index)].ty,
            Arg::Step(index) => self.steps[usize::from(index)].ty,
            Arg::Constant(ty, _) => ty,
        }
    }

    pub fn result_type(&self) -> Type {
        self.steps[self.steps.len() - 1].ty
    }

    /// How many low bits of a register the goal is about.
    pub fn goal_bits(&self) -> u32 {
        match self.goal {
            Goal::Value => self.result_type().bits().max(32),
            Goal::LowBytes(bytes) | Goal::Store(bytes) => 8 * u32::from(bytes),
            Goal::Branch { .. } => 1,
        }
    }

    /// The goal's bits, for these contents of the leaves.
    pub fn evaluate(&self, leaves: &[u128]) -> Option<u128> {
        let mut results: SmallVec<[u128; 16]> = SmallVec::new();
        for step in &self.steps {
            let read = |&arg: &Arg| match arg {
                Arg::Leaf(index) => leaves[usize::from(index)],
                Arg::Step(index) => results[usize::from(index)],
                Arg::Constant(_, bits) => bits.into(),
            };
            let args: SmallVec<[u128; 3]> = step.args.iter().map(read).collect();
            results.push(
                step.op
                    .compute(self.type_of(step.args[0]), step.ty, &args)?,
            );
        }
        let result = *results.last()?;
        Some(match self.goal {
            Goal::Branch { if_zero } => ((result == 0) == if_zero).into(),
            _ => low_bits(result, self.goal_bits()),
        })
    }

    /// The operators of its steps, on scalars and on lanes alike.
    pub fn binaries(&self) -> impl Iterator<Item = (Binary, &[Arg])> {
        self.steps
            .iter()
            .filter_map(|step| Some((step.op.binary()?, &step.args[..])))
    }
}

pub fn low_bits(number: u128, count: u32) -> u128 {
    number & u128::MAX >> (128 - count)
}

/// Whether an instruction can be a step: it computes on integers, and cannot fault.
pub fn is_step(inst: &Inst, function: &Function) -> bool {
    let is_float = |ty| matches!(ty, Type::F32 | Type::F64);
    let computes = match inst.op {
        Op::Binary(op) if op.is_division() => {
            inst.args[1].as_const().is_some_and(u64::is_power_of_two)
        }
        Op::Vector(VectorOp::Binary(op)) => !op.is_division(),
        Op::Vector(VectorOp::Float(_)) => false,
        Op::Unary(_) | Op::Binary(_) | Op::Vector(_) | Op::Select => true,
        Op::Extend { .. } | Op::Convert { .. } | Op::Bitcast => true,
        _ => false,
    };
    computes
        && !is_float(function.values[inst.results[0]])
        && !inst.args.iter().any(|&arg| is_float(function.type_of(arg)))
}
