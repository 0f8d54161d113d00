//! Translates one bundle to ops that change no register, for [`streams`](super::streams) to time.

use super::cells::{Cell, Cells};
use super::decode::{Code, Job, Step};
use super::fast_path::FastPath;
use super::ops::{Elapsed, Op, OpKind};
use super::superblock::{Site, Translation};
use bowyer_model::{Behaviour, Effect, Expr, Sequencers, Target, UnitId};

pub struct Unscheduled<'c, 'a> {
    pub steps: &'c [Step<'a>],
    /// Those whose units it uses, and the one whose unit branches.
    pub sequencers: Sequencers,
    pub leader: Option<u32>,
    /// It writes memory, addresses the host or reads the time.
    pub has_effects: bool,
    /// The steps that have no ops, since they keep their order with those of other streams.
    pub ordered: Vec<(UnitId, &'c Step<'a>)>,
    /// The ops end by giving 1 if they have jumped, and else 0.
    pub first_op: u32,
    pub outputs: Vec<(&'c Step<'a>, Gives)>,
}

/// Where a step has left its work.
#[derive(Clone, Copy)]
pub enum Gives {
    /// As the cells of a [`Flight`](super::superblock::Flight).
    Flight([Option<Cell>; 2]),
    /// Its branch is taken if the ops have jumped.
    Jump,
    /// Its branch leads to this cell's bundle, if that is defined.
    Target(Cell),
    Fork(Cell),
}

pub fn translate<'c, 'a>(
    out: &mut Translation<'c, 'a>,
    code: &'c Code<'a>,
    cells: &mut Cells,
    bundle: u32,
) -> Unscheduled<'c, 'a> {
    let target = code.target;
    let mut result = Unscheduled {
        steps: code.bundle(bundle as usize).expect("no stream has ended"),
        sequencers: 0,
        leader: None,
        has_effects: false,
        ordered: Vec::new(),
        first_op: out.ops.len() as u32,
        outputs: Vec::new(),
    };
    let mut builder = Builder {
        out,
        cells,
        bundle,
        temporaries: 0,
        jump: None,
    };
    for step in result.steps {
        let unit = step.instruction.and_then(|it| it.kind.unit());
        let sequencer = unit.map(|it| u32::from(target.unit(it).sequencer));
        result.sequencers |= sequencer.map_or(0, |it| 1 << it);
        result.leader = result.leader.or(sequencer.filter(|_| step.is_branch));
        result.has_effects |= has_effects(step, target);
        let is_ordered = step
            .instruction
            .is_some_and(|it| it.effect(target) == Effect::Print)
            && matches!(step.job, Job::Act { .. } | Job::Result(_));
        match unit.filter(|_| is_ordered) {
            Some(unit) => result.ordered.push((unit, step)),
            None if code.empties_bus(step) => {}
            None => result
                .outputs
                .extend(builder.step(step, target).map(|it| (step, it))),
        }
    }
    let jump = builder.jump;
    if let Some(jump) = jump {
        let to = out.ops.len() as u32 + 2;
        out.ops.push(Op { to, ..jump });
    }
    out.ops
        .extend([0, 1].map(|it| Op::new(OpKind::End, 0, [it; 3])));
    result
}

fn has_effects(step: &Step, target: &Target) -> bool {
    let operation = step.instruction.and_then(|it| it.operation(target));
    operation.is_some_and(|operation| {
        let mut nodes = operation.meaning.nodes.iter();
        operation.effect() == Effect::Store
            || matches!(
                operation.meaning.action,
                Behaviour::Print(_) | Behaviour::Host { .. }
            )
            || nodes.any(|it| matches!(it.expr, Expr::Cycle | Expr::Fetching))
    })
}

struct Builder<'b, 'c, 'a> {
    out: &'b mut Translation<'c, 'a>,
    cells: &'b mut Cells,
    bundle: u32,
    temporaries: usize,
    /// It comes after all the other ops.
    jump: Option<Op>,
}

impl<'c, 'a> Builder<'_, 'c, 'a> {
    fn temporary(&mut self) -> Cell {
        self.temporaries += 1;
        self.out.temporary(self.temporaries - 1, self.cells)
    }

    fn op(&mut self, kind: OpKind, step: &'c Step<'a>, stored: Option<Cell>) -> Op {
        let to = self.temporary();
        let site = Site {
            step,
            bundle: self.bundle,
            elapsed: Elapsed::default(),
            operands: step.operands.clone(),
            stored,
        };
        self.out.op(kind, to, step.sources, site)
    }

    fn emit(&mut self, kind: OpKind, step: &'c Step<'a>, stored: Option<Cell>) -> Cell {
        let op = self.op(kind, step, stored);
        self.out.ops.push(op);
        op.to
    }

    fn step(&mut self, step: &'c Step<'a>, target: &Target) -> Option<Gives> {
        if step.is_branch {
            return self.branch(step, target);
        }
        let kind = step.fast_path.op();
        Some(Gives::Flight(match (step.job, &step.fast_path) {
            (Job::Occupy(_) | Job::WritePort(_), _) => [None; 2],
            _ if step.result().is_some() => [Some(self.emit(kind, step, None)), None],
            _ if kind == OpKind::Address => {
                [self.emit(kind, step, None), step.sources[2]].map(Some)
            }
            _ => {
                let value = self.temporary();
                let extent = self.emit(OpKind::Evaluate, step, Some(value));
                step.is_store.then_some([extent, value].map(Some))?
            }
        }))
    }

    /// `None` if it is never taken.
    fn branch(&mut self, step: &'c Step<'a>, target: &Target) -> Option<Gives> {
        let jump = match step.fast_path {
            FastPath::Fixed(is_taken) => is_taken.then_some(OpKind::Jump)?,
            FastPath::Op(kind) if kind != OpKind::Dispatch => kind,
            _ => {
                let cell = self.emit(OpKind::Evaluate, step, None);
                let operation = step.instruction?.operation(target)?;
                return Some(match operation.meaning.action {
                    Behaviour::Fork { .. } => Gives::Fork(cell),
                    _ => Gives::Target(cell),
                });
            }
        };
        self.jump = Some(self.op(jump, step, None));
        Some(Gives::Jump)
    }
}
