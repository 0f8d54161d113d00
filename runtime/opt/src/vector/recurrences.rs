//! What each parameter of a loop's header does from one iteration to the next.

use super::region::Region;
use crate::analysis::polynomial::Polynomial;
use bowyer_ir::{Binary, Op, Operand, Type, Value};

#[derive(Clone)]
pub struct Recurrence {
    pub param: Value,
    pub initial: Operand,
    pub next: Operand,
    pub kind: Class,
}

#[derive(Clone)]
pub enum Class {
    /// It grows by this step.
    Induction(Polynomial),
    Reduction(Chain),
    /// It is the best key or a payload of the choice with this index.
    Chosen(usize),
    /// Anything else. Each iteration takes it from the one before.
    Sequential,
}

/// A total that is combined with some terms, and that nothing else in the loop reads.
#[derive(Clone)]
pub struct Chain {
    pub op: Binary,
    /// Each with whether it is subtracted.
    pub terms: Vec<(Operand, bool)>,
    /// The extension that the total passes through in each iteration.
    pub after: Option<Op>,
}

/// Parameters that take new values when a condition holds.
pub struct Choice {
    pub condition: Operand,
    /// Whether they do so if it is not 0.
    pub if_true: bool,
    /// The parameter that the condition compares with a candidate, and whether it is a minimum or a maximum.
    pub key: Option<(Value, Binary)>,
    pub keeps_first: bool,
}

pub struct Recurrences {
    pub all: Vec<Recurrence>,
    pub choices: Vec<Choice>,
}

impl Recurrences {
    /// Without `may_reorder`, all but the induction variables are sequential.
    pub fn new(region: &Region, may_reorder: bool) -> Self {
        let params = &region.function.blocks[region.header()].params;
        let passed = region
            .entry_edge()
            .args
            .iter()
            .zip(&region.back_edge().args);
        let classify = |(&param, (&initial, &next)): (&Value, (&Operand, &Operand))| {
            let is_integer = matches!(region.function.values[param], Type::I32 | Type::I64);
            let chain = || chain(region, param.into(), next).filter(|_| may_reorder && is_integer);
            let kind = match region.affine(param.into()) {
                Some(affine) => Class::Induction(affine.step),
                None => chain().map_or(Class::Sequential, Class::Reduction),
            };
            Recurrence {
                param,
                initial,
                next,
                kind,
            }
        };
        let mut recurrences = Recurrences {
            all: params.iter().zip(passed).map(classify).collect(),
            choices: Vec::new(),
        };
        for index in (0..params.len()).filter(|_| may_reorder) {
            recurrences.find_choice(region, index);
        }
        recurrences
    }

    pub fn of(&self, param: Value) -> Option<&Recurrence> {
        self.all.iter().find(|it| it.param == param)
    }

    fn find_choice(&mut self, region: &Region, index: usize) -> Option<()> {
        let (condition, if_true) = self.all[index].as_payload(region)?;
        let is_payload = |it: &&Recurrence| it.as_payload(region) == Some((condition, if_true));
        let mut members: Vec<Value> = self
            .all
            .iter()
            .filter(is_payload)
            .map(|it| it.param)
            .collect();
        let key = self
            .all
            .iter()
            .find_map(|it| Some((it, it.as_key(region, condition, if_true)?)));
        let mut choice = Choice {
            condition,
            if_true,
            key: None,
            keeps_first: false,
        };
        if let Some((key, (op, keeps_first))) = key {
            let is_selected = region.definition(key.next)?.op == Op::Select;
            let readers = members.len() + usize::from(is_selected);
            (region.uses(condition) as usize == readers && !is_output(region, condition))
                .then_some(())?;
            (choice.key, choice.keeps_first) = (Some((key.param, op)), keeps_first);
            members.push(key.param);
        }
        for member in self.all.iter_mut().filter(|it| members.contains(&it.param)) {
            member.kind = Class::Chosen(self.choices.len());
        }
        self.choices.push(choice);
        Some(())
    }
}

impl Recurrence {
    /// Whether only so many instructions read the parameter, and only the back edge its next value.
    fn is_private(&self, region: &Region, readers: u32) -> bool {
        matches!(self.kind, Class::Sequential)
            && region.function.values[self.param] == Type::I32
            && (region.uses(self.param.into()), region.uses(self.next)) == (readers, 1)
            && !is_output(region, self.param.into())
    }

    /// The condition on which it takes a new value, and whether that must hold or fail.
    fn as_payload(&self, region: &Region) -> Option<(Operand, bool)> {
        let inst = region
            .definition(self.next)
            .filter(|it| it.op == Op::Select)?;
        let kept = inst.args[1..]
            .iter()
            .position(|&it| it == self.param.into())?;
        self.is_private(region, 1)
            .then_some((inst.args[0], kept == 1))
    }

    /// The operator by which it is the best so far, and whether an equal candidate loses.
    fn as_key(&self, region: &Region, condition: Operand, if_true: bool) -> Option<(Binary, bool)> {
        use Binary::*;
        let (test, best) = (region.definition(condition)?, Operand::from(self.param));
        let (op, candidate) = match (test.op.binary()?, &test.args[..]) {
            (op, &[candidate, other]) if other == best => (op, candidate),
            (op, &[other, candidate]) if other == best => (op.swapped()?, candidate),
            _ => return None,
        };
        let (extreme, keeps_first) = match if if_true { op } else { op.negated()? } {
            op @ (LtS | LeS) => (MinS, op == LtS),
            op @ (LtU | LeU) => (MinU, op == LtU),
            op @ (GtS | GeS) => (MaxS, op == GtS),
            op @ (GtU | GeU) => (MaxU, op == GtU),
            _ => return None,
        };
        let update = region.definition(self.next)?;
        let sides = if if_true {
            [candidate, best]
        } else {
            [best, candidate]
        };
        let is_update = match update.op {
            Op::Select => update.args[0] == condition && update.args[1..] == sides,
            Op::Binary(op) => op == extreme && sides.iter().all(|it| update.args.contains(it)),
            _ => false,
        };
        (is_update && self.is_private(region, 2)).then_some((extreme, keeps_first))
    }
}

fn is_output(region: &Region, operand: Operand) -> bool {
    region.outputs().any(|it| it == operand)
}

/// The operand and the operation, if the value is an extension or a mask that does the same.
fn extension(region: &Region, operand: Operand) -> Option<(Operand, Op)> {
    let inst = region.definition(operand)?;
    let op = match (&inst.op, inst.args.last()?) {
        (Op::Extend { .. }, _) => inst.op.clone(),
        (Op::Binary(Binary::And), &Operand::Const(Type::I32, mask @ (0xff | 0xffff))) => {
            Op::Extend {
                signed: false,
                bits: mask.count_ones() as u8,
            }
        }
        _ => return None,
    };
    Some((inst.args[0], op))
}

fn chain(region: &Region, param: Operand, next: Operand) -> Option<Chain> {
    let is_private = |it| region.uses(it) == 1 && !is_output(region, it);
    let (root, after) = extension(region, next).map_or((next, None), |it| (it.0, Some(it.1)));
    let op = match region.definition(root)?.op.binary()? {
        Binary::Sub => Binary::Add,
        op => Some(op).filter(|it| it.can_reduce())?,
    };
    let mut terms = region.terms(root, op, is_private);
    let bits = |op: &Op| {
        if let Op::Extend { bits, .. } = *op {
            bits
        } else {
            0
        }
    };
    let keeps_enough = |(inner, op): (Operand, Op)| {
        inner == param && after.as_ref().is_some_and(|it| bits(it) <= bits(&op))
    };
    let is_total = |term| {
        term == param || is_private(term) && extension(region, term).is_some_and(keeps_enough)
    };
    terms.remove(
        terms
            .iter()
            .position(|&(term, is_negated)| !is_negated && is_total(term))?,
    );
    // An extension must do the same at the end as it does in each iteration.
    let is_extreme = matches!(
        op,
        Binary::MinS | Binary::MinU | Binary::MaxS | Binary::MaxU
    );
    let is_sound = after.is_none() || !is_extreme && is_private(root);
    let fits = region.function.type_of(param) == Type::I32 || op == Binary::Add;
    (is_sound && fits && is_private(param) && region.uses(next) == 1).then_some(Chain {
        op,
        terms,
        after,
    })
}
