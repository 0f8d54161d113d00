//! The kinds of arithmetic that a cone has. They rule out most instructions at a glance, and seldom
//! one that is equal to the cone.

use super::cone::{Arg, Cone, Goal};
use super::forms::{Form, Role};
use bowyer_ir::Binary::*;
use bowyer_ir::{Op, Type, VectorOp};
use bowyer_model::Width;

/// The fewest steps in which scalar code treats a word as several lanes.
const LEAST_STEPS_ON_FIELDS: usize = 5;

pub struct Outline {
    multiplies: bool,
    multiplies_values: bool,
    /// It compares, saturates, counts bits, or spreads a sign.
    compares: bool,
    shifts_right: bool,
    /// The widths of its lanes, or of the fields that it treats as lanes, each as one bit.
    lane_widths: u32,
}

impl Outline {
    pub fn of(cone: &Cone, literals: &[i64]) -> Self {
        let any = |test: &dyn Fn(bowyer_ir::Binary) -> bool| cone.binaries().any(|it| test(it.0));
        let is_value =
            |arg: &Arg| !matches!(arg, Arg::Constant(..)) && cone.type_of(*arg).is_scalar();
        let mut products = cone
            .binaries()
            .filter(|it| matches!(it.0, Mul | MulHighS | MulHighU))
            .peekable();
        let compares = |op: &Op| match op.binary() {
            Some(MinS | MinU | MaxS | MaxU | AddSatS | AddSatU | SubSatS | SubSatU) => true,
            Some(op) => op.is_comparison(),
            None => matches!(
                op,
                Op::Select | Op::Unary(_) | Op::Vector(VectorOp::Select | VectorOp::Reduce(_))
            ),
        };
        let names_a_sign = literals.iter().any(|it| matches!(it, 7 | 15 | 31 | 63));
        let names_fields = |&it: &i64| {
            matches!(it, 8 | 16 | 24) || it as u16 == (it >> 16) as u16 && !matches!(it, 0 | -1)
        };
        let types = cone
            .leaves
            .iter()
            .map(|it| it.ty)
            .chain(cone.steps.iter().map(|it| it.ty));
        let has_fields =
            cone.steps.len() >= LEAST_STEPS_ON_FIELDS && literals.iter().any(names_fields);
        let fields = if has_fields { 8 | 16 } else { 0 };
        Outline {
            multiplies: products.peek().is_some()
                || any(&|op| op == Shl) && cone.result_type() == Type::I64,
            multiplies_values: products.any(|it| it.1.iter().all(is_value)),
            compares: cone.steps.iter().any(|step| compares(&step.op))
                || names_a_sign && any(&|op| op == ShrS),
            shifts_right: any(&|op| matches!(op, ShrS | ShrU | DivS | DivU | MulHighS | MulHighU)),
            lane_widths: types.filter(|ty| !ty.is_scalar()).fold(fields, |all, ty| {
                all | ty.lanes().map_or(8 | 16 | 32, |it| it.bits.into())
            }),
        }
    }

    pub fn admits(&self, form: &Form, cone: &Cone) -> bool {
        let serves = match (form.role, cone.goal) {
            (Role::Computes(_) | Role::Loads(..), Goal::Value | Goal::LowBytes(_)) => {
                Width::of(form.result_type).bits() == cone.goal_bits().max(32)
            }
            (Role::Stores(..), Goal::Store(bytes)) => form.data_type.bytes() == bytes.into(),
            (Role::Branches, Goal::Branch { .. }) => true,
            _ => false,
        };
        // A clamp that the operands' ranges make idle may be missing after a product or a shift.
        let may_compare =
            self.compares || form.multiplies || form.shifts_right && self.shifts_right;
        serves
            && cone.steps.len() <= form.most_steps
            && (if form.multiplies {
                self.multiplies
            } else {
                !self.multiplies_values
            })
            && (!form.compares || may_compare || form.role == Role::Branches)
            && (form.lane_widths == 0 || form.lane_widths & self.lane_widths != 0)
            && (1..=form.registers()).contains(&cone.leaves.len())
    }
}
