//! What each operand of an instruction might be, for one cone.

use super::cone::{Arg, Cone, Leaf, low_bits};
use super::forms::{Form, Role, Slot};
use bowyer_ir::{Binary, Op, Type, VectorOp, sign_extend};
use bowyer_model::{Contents, Environment, Isa, OperandKind, Target};
use smallvec::{SmallVec, smallvec};

/// Only the first constants of a cone are tried as operands.
const MOST_LITERALS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Leaf(u8),
    /// A number for each lane, extended by its sign.
    Constant(i64),
}

/// The numbers that a cone mentions, extended by their signs.
pub fn literals(cone: &Cone) -> Vec<i64> {
    let mut numbers = Vec::new();
    for step in cone.steps.iter().rev() {
        let written = step.args.iter().filter_map(|&arg| match arg {
            Arg::Constant(ty, bits) => Some(sign_extend(
                bits,
                ty.lanes().map_or(ty.bits().min(64), |it| it.bits.into()),
            )),
            _ => None,
        });
        let implied = match step.op {
            Op::Extend { bits, .. } => Some(bits.into()),
            Op::Vector(VectorOp::Extract(lane)) if step.args.len() == cone.steps.len() => {
                Some(lane.into())
            }
            _ => None,
        };
        for number in written.chain(implied) {
            if numbers.len() < MOST_LITERALS && !numbers.contains(&number) {
                numbers.push(number);
            }
        }
    }
    numbers
}

impl Form<'_> {
    /// The leaves that a slot can take, and then the constants that are worth a try.
    pub(super) fn choices(
        &self,
        slot: &Slot,
        cone: &Cone,
        literals: &[i64],
        isa: &Isa,
    ) -> Vec<Binding> {
        let leaves = (0..)
            .zip(&cone.leaves)
            .filter(|(_, leaf)| self.takes(slot, leaf, isa));
        let mut choices = Vec::from_iter(leaves.map(|(index, _)| Binding::Leaf(index)));
        if slot.operand.is_none() || self.slots.len() == cone.leaves.len() {
            return choices;
        }
        for number in self.constants(slot, cone, literals) {
            let number = sign_extend(number as u64, slot.data_type.bits());
            let is_immediate = i32::try_from(number).is_ok();
            let is_allowed = match slot.kind {
                OperandKind::State(id)
                    if slot.data_type.lanes() > 1
                        || slot.data_type.bits() < 32
                        || isa.state(id).is_predicate =>
                {
                    number == 0
                }
                _ => is_immediate || slot.kind != OperandKind::Immediate && slot.is_wide_scalar(),
            };
            if is_allowed && !choices.contains(&Binding::Constant(number)) {
                choices.push(Binding::Constant(number));
            }
        }
        choices
    }

    fn takes(&self, slot: &Slot, leaf: &Leaf, isa: &Isa) -> bool {
        let (held, read) = (leaf.ty.bits().max(32), (8 * slot.data_type.bytes()).max(32));
        let is_exact = held == read || leaf.ty == Type::I32 && slot.is_wide_scalar();
        match slot.kind {
            OperandKind::Any => {
                is_exact || held > read && (leaf.ty == Type::I64 || held <= self.width.bits())
            }
            OperandKind::State(id) => {
                let fits = |number: i64| match isa.state(id).is_predicate {
                    true => matches!(number, 0 | 1),
                    false => {
                        slot.data_type.to_register(number as u128) == u128::from(number as u32)
                    }
                };
                let is_narrow = slot.data_type.bytes() < 4 || isa.state(id).is_predicate;
                is_exact
                    && (!is_narrow
                        || leaf.ty == Type::I32 && fits(leaf.range.min) && fits(leaf.range.max))
            }
            _ => false,
        }
    }

    fn constants(&self, slot: &Slot, cone: &Cone, literals: &[i64]) -> Vec<i64> {
        let mut numbers = vec![0];
        let counts = self.slots.iter().filter(|slot| slot.most_count.is_some());
        if let Some(most) = slot.most_count.map(i64::from) {
            if counts.count() == 1 {
                return (0..=most).collect();
            }
            numbers.extend(likely_counts(literals, most).filter(|it| (0..=most).contains(it)));
            return numbers;
        }
        numbers.extend(literals.iter().flat_map(|&it| [it, it.wrapping_neg()]));
        if self.compares {
            numbers.extend(
                literals
                    .iter()
                    .flat_map(|&it| [it.wrapping_sub(1), it.wrapping_add(1)]),
            );
        }
        if self.multiplies {
            let shifts = cone.binaries().filter_map(|it| match it {
                (Binary::Shl, &[_, Arg::Constant(_, count)]) => Some(1 << (count % 64)),
                _ => None,
            });
            numbers.extend(shifts.chain([1]));
        }
        numbers
    }

    /// The register that a constant stands for in a slot.
    pub(super) fn contents(&self, slot: &Slot, number: i64) -> u128 {
        match slot.operand {
            Some(index) if !slot.is_wide_scalar() => {
                self.operation
                    .immediate(self.data_type, index.into(), number as u32)
            }
            _ => (number as u64).into(),
        }
    }

    /// Whether it gives the goal's `expected` bits for these contents of the leaves.
    pub(super) fn gives(
        &self,
        expected: u128,
        cone: &Cone,
        bindings: &[Binding],
        leaves: &[u128],
    ) -> bool {
        let mut operands: SmallVec<[Contents; 6]> =
            smallvec![Some(0); self.operation.operands.len()];
        let mut environment = Environment::default();
        for (slot, binding) in self.slots.iter().zip(bindings) {
            let contents = match *binding {
                Binding::Leaf(index) => leaves[usize::from(index)],
                Binding::Constant(number) => self.contents(slot, number),
            };
            match slot.operand {
                Some(index) => operands[usize::from(index)] = Some(contents),
                None => environment.response = contents,
            }
        }
        let (own, result) = (self.data_type, self.result_type);
        let lane = |k| {
            self.operation
                .meaning
                .lane_of(self.node, k, own, &operands)
                .ok()
                .flatten()
        };
        let register = match self.role {
            Role::Loads(..) => self
                .operation
                .result(0, own, &operands, environment)
                .ok()
                .flatten(),
            Role::Branches => lane(0).map(|it| (it != 0).into()),
            _ if result.lanes() == 1 => lane(0).map(|it| result.to_register(it)),
            // The first lane rules out most bindings.
            _ => (0..result.lanes()).try_fold(0, |lower, k| {
                let known = lower | lane(k)? << (k * result.bits());
                let bits = cone.goal_bits().min((k + 1) * result.bits());
                (low_bits(known ^ expected, bits) == 0).then_some(known)
            }),
        };
        register.is_some_and(|it| low_bits(it, cone.goal_bits()) == expected)
    }

    /// Whether a bundle can hold the constants that no register can stand in for.
    pub(super) fn fits_bundle(&self, bindings: &[Binding], target: &Target) -> bool {
        let is_long =
            |(slot, binding): &(&Slot, &Binding)| match (slot.kind, slot.operand, **binding) {
                (OperandKind::Immediate, Some(index), Binding::Constant(it)) => {
                    target.is_long(self.opcode, self.data_type, index.into(), it as u32)
                }
                _ => false,
            };
        let long = self.slots.iter().zip(bindings).filter(is_long).count();
        target
            .datapath
            .immediates
            .is_none_or(|limit| long <= limit.long.into())
    }
}

/// The positions and lengths of bit fields that shifts and masks by these numbers could stand for.
fn likely_counts(literals: &[i64], width: i64) -> impl Iterator<Item = i64> {
    literals.iter().flat_map(move |&number| {
        let masks = [number, !number].map(|it| {
            [
                it.trailing_zeros(),
                it.count_ones() % 32,
                it.count_ones() % 32 + 1,
            ]
        });
        let differences = literals
            .iter()
            .chain([&width])
            .map(move |it| it.wrapping_sub(number));
        let differences = Vec::from_iter(differences);
        masks
            .into_iter()
            .flatten()
            .map(i64::from)
            .chain([number])
            .chain(differences)
    })
}
