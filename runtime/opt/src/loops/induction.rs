//! An innermost loop's induction variables, its closing test and its trip count.

use super::linear::Linear;
use super::survey::Survey;
use bowyer_ir::{Binary, Block, Function, Loop, Operand, Terminator, Type, Value};

use rustc_hash::{FxHashMap, FxHashSet};

/// How many dominators above a loop are searched for the test that guards it.
const GUARD_REACH: usize = 12;

/// A loop with one way in and one edge back.
pub struct Induction {
    /// Jumps to the header.
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    pub blocks: Vec<Block>,
    pub test: Option<Test>,
    inside: FxHashSet<Value>,
    variables: FxHashMap<Value, Affine>,
}

/// `start + k * step` in iteration `k`, where `start` does not change in the loop.
#[derive(Clone)]
pub struct Affine {
    pub start: Linear,
    pub step: i32,
}

/// The latch goes round again while `moving op limit`. Unless `op` is `Ne`, they draw closer.
pub struct Test {
    pub op: Binary,
    pub moving: Affine,
    pub limit: Linear,
    /// Whether the test is known to hold one step before the start.
    pub is_guarded: bool,
}

impl Induction {
    pub fn new(function: &Function, survey: &Survey, cycle: &Loop) -> Option<Self> {
        let header = cycle.header;
        let [preheader, latch] = survey.nest.cfg.predecessors[header][..] else {
            return None;
        };
        let Terminator::Jump(entry) = &function.blocks[preheader].terminator else {
            return None;
        };
        let mut edges = function.blocks[latch].terminator.edges();
        let back = edges.find(|edge| edge.to == header)?;
        let mut variables = FxHashMap::default();
        for (index, &param) in function.blocks[header].params.iter().enumerate() {
            let next = survey.forms.of(back.args[index]);
            if function.values[param] == Type::I32
                && let Some(step) = next.plus(&Linear::term(param.into()), -1).as_constant()
            {
                let start = survey.forms.of(entry.args[index]);
                variables.insert(param, Affine { start, step });
            }
        }
        let mut inside = FxHashSet::default();
        for data in cycle.blocks.iter().map(|&block| &function.blocks[block]) {
            inside.extend(&data.params);
            inside.extend(data.insts.iter().flat_map(|inst| &inst.results));
        }
        let mut induction = Induction {
            preheader,
            header,
            latch,
            blocks: cycle.blocks.clone(),
            test: None,
            inside,
            variables,
        };
        induction.test = induction.find_test(function, survey);
        Some(induction)
    }

    pub fn is_one_block(&self) -> bool {
        self.header == self.latch
    }

    pub fn affine(&self, form: &Linear) -> Option<Affine> {
        let (mut start, mut step) = (Linear::default().offset(form.constant), 0i32);
        for &(atom, factor) in &form.terms {
            if let Some(value) = atom.as_value().filter(|value| self.inside.contains(value)) {
                let variable = self.variables.get(&value)?;
                start = start.plus(&variable.start, factor);
                step = step.wrapping_add(variable.step.wrapping_mul(factor));
            } else {
                start = start.plus(&Linear::term(atom), factor);
            }
        }
        Some(Affine { start, step })
    }

    /// How many iterations run, unless the loop is left early.
    pub fn trips(&self) -> Option<u32> {
        self.test.as_ref()?.trips()
    }

    /// Adds a parameter to the header. [`Self::renew`] must follow before the next is added.
    pub fn carry(&self, function: &mut Function, initial: Operand) -> Value {
        self.pass(function, self.preheader, initial);
        function.add_param(self.header, function.type_of(initial))
    }

    /// Says what the newest parameter holds in the next iteration.
    pub fn renew(&self, function: &mut Function, next: Operand) {
        self.pass(function, self.latch, next);
    }

    fn pass(&self, function: &mut Function, from: Block, argument: Operand) {
        let edges = function.blocks[from].terminator.edges_mut();
        for edge in edges.filter(|edge| edge.to == self.header) {
            edge.args.push(argument);
        }
    }

    fn find_test(&self, function: &Function, survey: &Survey) -> Option<Test> {
        let (op, a, b) = survey.condition(function, self.latch, self.header)?;
        let mut ways = function.blocks[self.latch].terminator.successors();
        ways.find(|block| !self.blocks.contains(block))?;
        let (a, b) = (self.affine(&a)?, self.affine(&b)?);
        let (op, moving, limit) = match (a.step, b.step) {
            (_, 0) => (op, a, b.start),
            (0, _) => (op.swapped()?, b, a.start),
            _ => return None,
        };
        let mut test = Test {
            op,
            moving,
            limit,
            is_guarded: false,
        };
        let step = test.moving.step;
        let is_sane = step != 0 && step != i32::MIN;
        if !is_sane || op == Binary::Eq || op != Binary::Ne && test.rises() != (step > 0) {
            return None;
        }
        let above =
            std::iter::successors(Some(self.preheader), |&b| survey.nest.dominators.parent(b));
        let mut facts = above.take(GUARD_REACH).filter_map(|block| {
            let [only] = survey.nest.cfg.predecessors[block][..] else {
                return None;
            };
            survey.condition(function, only, block)
        });
        let wanted = canonical((op, test.moving.at(-1), test.limit.clone()));
        test.is_guarded = facts.any(|fact| canonical(fact) == wanted);
        Some(test)
    }
}

/// One spelling for comparisons that say the same.
fn canonical((op, a, b): (Binary, Linear, Linear)) -> (Binary, Linear, Linear) {
    use Binary::*;
    let (strict, least) = if op == LeS { (LtS, i32::MIN) } else { (LtU, 0) };
    let greatest = least.wrapping_sub(1);
    match (op, a.as_constant(), b.as_constant()) {
        (GtS | GtU | GeS | GeU, ..) => canonical((op.swapped().unwrap_or(op), b, a)),
        (LeS | LeU, Some(low), _) if low != least => (strict, a.offset(-1), b),
        (LeS | LeU, _, Some(high)) if high != greatest => (strict, a, b.offset(1)),
        (Ne, _, Some(0)) => (LtU, b, a),
        _ => (op, a, b),
    }
}

impl Affine {
    pub fn at(&self, iteration: i32) -> Linear {
        self.start.clone().offset(self.step.wrapping_mul(iteration))
    }
}

impl Test {
    pub fn rises(&self) -> bool {
        matches!(
            self.op,
            Binary::LtS | Binary::LtU | Binary::LeS | Binary::LeU
        )
    }

    pub fn is_strict(&self) -> bool {
        matches!(
            self.op,
            Binary::LtS | Binary::LtU | Binary::GtS | Binary::GtU
        )
    }

    pub fn is_signed(&self) -> bool {
        matches!(
            self.op,
            Binary::LtS | Binary::LeS | Binary::GtS | Binary::GeS
        )
    }

    fn trips(&self) -> Option<u32> {
        let step = i64::from(self.moving.step);
        let way = self
            .limit
            .clone()
            .plus(&self.moving.start, -1)
            .as_constant()?;
        let ahead = i64::from(way.wrapping_mul(step.signum() as i32) as u32);
        if self.op == Binary::Ne || self.is_guarded && self.is_strict() && step.abs() == 1 {
            return u32::try_from(ahead / step.abs() + 1)
                .ok()
                .filter(|_| ahead % step == 0);
        }
        let number = |bits: i32| match self.is_signed() {
            true => i64::from(bits),
            false => i64::from(bits as u32),
        };
        let start = number(self.moving.start.as_constant()?);
        let room = (number(self.limit.constant) - start) * step.signum();
        let passes = (room + i64::from(!self.is_strict()) + step.abs() - 1).max(0) / step.abs();
        let end = start + passes * step;
        u32::try_from(passes + 1)
            .ok()
            .filter(|_| number(end as i32) == end)
    }
}
