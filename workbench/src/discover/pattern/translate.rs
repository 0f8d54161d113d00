//! Makes patterns of the compiler's cones.

use super::role::{Pattern, Role};
use super::term::{Element, Kind, Operand, Term};
use bowyer_runtime::inspect::dataflow::{
    Arg, Cone, Goal, Lanes, Op, Range, Type, VectorOp, sign_extend,
};

/// A cone that shares its steps can be far larger as a tree.
const MOST_TERMS: usize = 60;

/// The pattern that does in each lane what the cone does, and the number of lanes. There is none
/// if the cone moves values between lanes in a way that a short meaning cannot say.
pub fn translate(cone: &Cone, role: Role) -> Option<(Pattern, u32)> {
    let last = cone.steps.len() - 1;
    let shape = cone.result_type().lanes();
    let translator = Translator { cone, shape };
    let term = translator.step(last, &mut 0)?;
    let operands = term.operands();
    let has_floats = term
        .postorder()
        .iter()
        .any(|it| it.element == Element::Float);
    let element = match (shape, has_floats) {
        (_, true) => Element::Float,
        (Some(shape), _) => Element::Int(shape.bits),
        (None, _) => operands.iter().map(|it| it.1).min()?,
    };
    // Selection finds floats and divisions only as they are spelled, so these stay small.
    let is_alone = term.operators().len() == 1;
    let is_matched = |it: &&Term| match it.kind {
        Kind::Float(op) => is_alone || !op.is_comparison(),
        Kind::Binary(op) if op.is_division() => is_alone,
        _ => !has_floats,
    };
    let is_useful = !term.args.is_empty() || role == Role::Sum;
    (is_useful && !operands.is_empty() && term.operators().iter().all(is_matched)).then(|| {
        let pattern = Pattern {
            term: term.renumbered(),
            element,
            role,
        };
        (pattern, shape.map_or(1, |it| it.count.into()))
    })
}

/// The pattern of a scalar cone whose leaves have few bits, for vectors of just such lanes. It
/// computes as widely as the cone does.
pub fn in_narrow_lanes(cone: &Cone, role: Role, result: Option<Range>) -> Option<Pattern> {
    if cone.result_type() != Type::I32 || cone.leaves.iter().any(|it| it.ty != Type::I32) {
        return None;
    }
    let sign = |range: Range, bits: u8| {
        let fits = |&signed: &bool| range.is_within(Range::extended(signed, bits.into()));
        [bits == 16, bits != 16].into_iter().find(fits)
    };
    let holds_result = |bits: u8| match cone.goal {
        _ if role == Role::Sum => true,
        Goal::LowBytes(bytes) => 8 * bytes <= bits,
        _ => result.is_some_and(|it| sign(it, bits).is_some()),
    };
    let holds_leaves = |bits| cone.leaves.iter().all(|it| sign(it.range, bits).is_some());
    let bits = [8, 16]
        .into_iter()
        .find(|&it| holds_leaves(it) && holds_result(it))?;
    let (element, translator) = (Element::Int(bits), Translator { cone, shape: None });
    let wide = translator.step(cone.steps.len() - 1, &mut 0)?;
    let is_plain = |it: &&Term| {
        it.element != Element::Float && !matches!(it.kind, Kind::Binary(op) if op.is_division())
    };
    let term = wide.map_operands(&|operand, wide| {
        let signed = sign(cone.leaves[usize::from(operand.number)].range, bits);
        Term::operand(operand.number, element).to(wide, signed == Some(true))
    });
    let term = if role == Role::Sum {
        term
    } else {
        term.to(element, true)
    };
    wide.postorder().iter().all(is_plain).then(|| Pattern {
        term: term.renumbered(),
        element,
        role,
    })
}

struct Translator<'c> {
    cone: &'c Cone,
    /// That of every vector in the pattern.
    shape: Option<Lanes>,
}

impl Translator<'_> {
    fn element(&self, ty: Type) -> Option<Element> {
        match (ty, self.shape) {
            (Type::Vector(own), Some(shape)) if own == shape => Some(Element::Int(shape.bits)),
            (Type::I32, None) => Some(Element::Int(32)),
            (Type::I64, None) => Some(Element::Int(64)),
            (Type::F32, None) => Some(Element::Float),
            _ => None,
        }
    }

    fn arg(&self, arg: Arg, count: &mut usize) -> Option<Term> {
        let element = self.element(self.cone.type_of(arg))?;
        match arg {
            Arg::Leaf(number) => Some(Term::operand(number, element)),
            Arg::Step(index) => self.step(index.into(), count),
            // A float's constant has no place in a meaning that is to be matched by its spelling.
            Arg::Constant(Type::F32, _) => {
                *count += 1;
                Some(Term::operand(u8::MAX - *count as u8, element))
            }
            Arg::Constant(_, bits) => Some(constant(bits, element)),
        }
    }

    fn step(&self, index: usize, count: &mut usize) -> Option<Term> {
        *count += 1;
        let step = self
            .cone
            .steps
            .get(index)
            .filter(|_| *count <= MOST_TERMS)?;
        let element = self.element(step.ty)?;
        match (&step.op, step.args[0]) {
            (Op::Vector(VectorOp::Splat), Arg::Constant(_, bits)) => {
                return Some(constant(bits, element));
            }
            (Op::Vector(VectorOp::Splat), Arg::Leaf(number)) => {
                let operand = Operand {
                    number,
                    is_scalar: true,
                    is_immediate: false,
                };
                return Some(Term::leaf(Kind::Operand(operand), element));
            }
            // A register has no shape of its own.
            (Op::Bitcast, Arg::Leaf(number)) if self.shape.is_some() => {
                let from = self.cone.type_of(step.args[0]);
                let is_reread = index + 1 < self.cone.steps.len() && from.bits() == step.ty.bits();
                return is_reread.then(|| Term::operand(number, element));
            }
            _ => {}
        }
        let args = step.args.iter().map(|&it| self.arg(it, count));
        let mut args = args.collect::<Option<Vec<_>>>()?;
        let (own, are_integers) = (
            args[0].element,
            args[0].element.max(element) != Element::Float,
        );
        let kind = match step.op {
            Op::Copy => return args.pop(),
            Op::Bitcast if are_integers => return Some(args.pop()?.to(element, false)),
            Op::Convert { signed } => return Some(args.pop()?.to(element, signed)),
            Op::Extend { signed, bits } => {
                return Some(args.pop()?.to(Element::Int(bits), true).to(element, signed));
            }
            Op::Binary(op) if op.is_comparison() => {
                return Some(Term::apply(Kind::Binary(op), own, args).to(element, true));
            }
            Op::Binary(op) | Op::Vector(VectorOp::Binary(op)) => Kind::Binary(op),
            Op::Unary(op) => Kind::Unary(op),
            Op::Float(op) => Kind::Float(op),
            Op::Select | Op::Vector(VectorOp::Select) => Kind::Select,
            Op::Vector(VectorOp::Permute) => Kind::Permute,
            _ => return None,
        };
        let is_folded = args.iter().all(|it| it.constant().is_some());
        (!is_folded).then(|| Term::apply(kind, element, args))
    }
}

fn constant(bits: u64, element: Element) -> Term {
    Term::leaf(
        Kind::Constant(sign_extend(bits, element.bits().into())),
        element,
    )
}
