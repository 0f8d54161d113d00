//! What a tile offers loops, found from its meanings: accesses that step their own address, and a
//! branch that steps its own counter. A loop that is written in these forms gets them in selection.

use bowyer_ir::{Access, Binary};
use bowyer_model::{
    Behaviour, BinaryOp, BranchTarget, DataType, Effect, Expr, Meaning, NodeId, Opcode,
    OperandKind, Operator, Storage, Target,
};

#[derive(Default)]
pub struct LoopHardware {
    stepping: Vec<SteppingAccess>,
    pub counted: Option<CountedBranch>,
}

#[derive(Clone, Copy)]
pub struct SteppingAccess {
    is_store: bool,
    bytes: u32,
    is_unaligned: bool,
    step: Step,
    /// It accesses the stepped address.
    pub steps_first: bool,
    /// How many pointers it has registers for.
    pub pointers: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Fixed(i32),
    Immediate,
    Any,
}

/// It adds `step` to its counter, and is taken if `counter op limit`.
#[derive(Clone, Copy)]
pub struct CountedBranch {
    /// 1 or -1.
    pub step: i32,
    pub op: Binary,
    pub limit: i32,
    /// It tests the counter after the step.
    pub steps_first: bool,
    /// The first tested value at which it is not taken.
    pub last: i32,
    /// Whether it stalls for less than any other branch.
    pub is_quickest: bool,
}

impl LoopHardware {
    pub fn new(target: &Target) -> Self {
        let mut hardware = LoopHardware::default();
        for opcode in target.isa.opcodes() {
            let operation = target.isa.operation(opcode);
            if operation.listings_only || operation.meaning.destinations().is_empty() {
                continue;
            }
            let types = operation.types.iter().copied();
            for own in types.filter(|&it| target.placements(opcode, it).next().is_some()) {
                hardware
                    .stepping
                    .extend(stepping_access(target, opcode, own));
                hardware.counted = hardware.counted.or(counted_branch(target, opcode, own));
            }
        }
        hardware
    }

    /// `stride` is `None` if it is not a constant.
    pub fn stepping(
        &self,
        is_store: bool,
        access: Access,
        stride: Option<i32>,
    ) -> Option<SteppingAccess> {
        self.stepping.iter().copied().find(|it| {
            let can_step = match it.step {
                Step::Fixed(step) => stride == Some(step),
                Step::Immediate => stride.is_some(),
                Step::Any => true,
            };
            (it.is_store, it.bytes) == (is_store, access.bytes.into())
                && it.is_unaligned == access.is_under_aligned()
                && can_step
        })
    }
}

/// A node as a 32-bit operand plus a constant.
fn offset_operand(meaning: &Meaning, id: NodeId, own: DataType) -> Option<(u8, i32)> {
    let (node, expr) = (meaning.node(id), |id| meaning.node(id).expr);
    if !matches!(node.element.resolve(own), DataType::S32 | DataType::U32) {
        return None;
    }
    let (op, a, b) = match node.expr {
        Expr::Operand(index) => return Some((index, 0)),
        Expr::Binary(op, a, b) => (op, expr(a), expr(b)),
        _ => return None,
    };
    match (op, a, b) {
        (BinaryOp::Add, Expr::Operand(index), Expr::Constant(number))
        | (BinaryOp::Add, Expr::Constant(number), Expr::Operand(index)) => {
            Some((index, number as i32))
        }
        (BinaryOp::Sub, Expr::Operand(index), Expr::Constant(number)) => {
            Some((index, (number as i32).wrapping_neg()))
        }
        _ => None,
    }
}

fn stepping_access(target: &Target, opcode: Opcode, own: DataType) -> Option<SteppingAccess> {
    let (operation, meaning) = (
        target.isa.operation(opcode),
        &target.isa.operation(opcode).meaning,
    );
    let access = (meaning.access()).filter(|it| it.guard.is_none() && !it.never_faults)?;
    let ([next], expr) = (meaning.destinations(), |id| meaning.node(id).expr) else {
        return None;
    };
    let operand = |id| match expr(id) {
        Expr::Operand(index) => Some(index),
        _ => None,
    };
    // The nodes of an address and of a destination may differ only in their numbers of lanes.
    let sum = |id| match (offset_operand(meaning, id, own), expr(id)) {
        (Some((base, step)), _) => Some((base, Step::Fixed(step), None)),
        (_, Expr::Binary(BinaryOp::Add, base, step)) => {
            let (base, step) = (operand(base)?, operand(step)?);
            Some(match operation.operands[usize::from(step)] {
                OperandKind::Any => (base, Step::Any, Some(step)),
                OperandKind::Immediate => (base, Step::Immediate, Some(step)),
                _ => return None,
            })
        }
        _ => None,
    };
    let ((base, step, by), accessed) = (sum(next.value)?, sum(access.address)?);
    let steps_first = accessed == (base, step, by);
    let has_own_offset = accessed.2.is_some() && accessed.2 != by;
    let is_base = accessed.0 == base && (accessed.1 == Step::Fixed(0) || has_own_offset);
    let files = target
        .placements(opcode, own)
        .map(|it| target.unit(it.unit).registers);
    let pointers = match next.storage {
        Storage::State(state) => target.isa.state(state).registers,
        // Some registers must stay free for the stack pointer and for values on their way.
        _ => files.min()?.saturating_sub(3),
    };
    (steps_first || is_base).then_some(SteppingAccess {
        is_store: operation.effect() == Effect::Store,
        bytes: own.bytes(),
        is_unaligned: access.is_unaligned,
        step,
        steps_first,
        pointers: pointers.into(),
    })
}

fn counted_branch(target: &Target, opcode: Opcode, own: DataType) -> Option<CountedBranch> {
    let meaning = &target.isa.operation(opcode).meaning;
    let (
        Behaviour::Branch {
            condition,
            target: BranchTarget::Label(_),
        },
        [next],
    ) = (&meaning.action, &*meaning.results)
    else {
        return None;
    };
    let (counter, step) = offset_operand(meaning, next.value, own).filter(|it| it.1.abs() == 1)?;
    let (op, tested, limit) = match meaning.node(*condition).expr {
        Expr::Compare(comparison, tested, limit) => {
            let is_signed = meaning.node(tested).element.resolve(own).is_signed();
            let Expr::Constant(limit) = meaning.node(limit).expr else {
                return None;
            };
            (
                Binary::of(Operator::Compare(comparison), is_signed)?,
                tested,
                limit as i32,
            )
        }
        _ => (Binary::Ne, *condition, 0),
    };
    let steps_first = match offset_operand(meaning, tested, own)? {
        tested if tested == (counter, 0) => false,
        tested if tested == (counter, step) => true,
        _ => return None,
    };
    let is_taken = |value: i32| {
        op.apply(
            32,
            value.cast_unsigned().into(),
            limit.cast_unsigned().into(),
        ) == Some(1)
    };
    let before = |last: i32, steps: i32| is_taken(last.wrapping_sub(step * steps));
    let mut candidates = [limit, limit.wrapping_add(step)].into_iter();
    let last = candidates.find(|&it| !is_taken(it) && before(it, 1) && before(it, 1 << 30))?;
    let latency = |opcode| {
        target
            .tables
            .placements_of(opcode)
            .first()
            .map(|it| it.latency)
    };
    let mut plain = (target.isa.opcodes())
        .filter(|&it| target.isa.operation(it).meaning.plain_branch().is_some());
    Some(CountedBranch {
        step,
        op,
        limit,
        steps_first,
        last,
        is_quickest: plain.all(|it| latency(it).is_none_or(|it| Some(it) > latency(opcode))),
    })
}
