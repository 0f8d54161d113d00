//! A kernel as one list of instructions, each of which knows the instructions that it reads.

use super::body::Body;
use super::kernel::Kernel;
use crate::problem::{Binding, Issue, Move, Network, Reservation, index_types};
use cranelift_entity::PrimaryMap;
use smallvec::{SmallVec, smallvec};

index_types! {
    /// The tasks come first, with their own numbers, and then the moves.
    StepId;
}

pub type Steps = PrimaryMap<StepId, Step>;

/// Cycles are signed, since the iterations before the first have some too.
#[derive(Clone)]
pub struct Step {
    pub instruction: Instruction,
    pub cycle: i64,
    /// When all that it writes has landed, and its unit is free.
    pub ends: i64,
    pub reservation: Reservation,
    /// Each with the cycle in which it lands.
    pub writes: SmallVec<[(Binding, i64); 2]>,
    /// The writes that it reads, each so many iterations back.
    pub reads: SmallVec<[(Write, i64); 3]>,
}

#[derive(Clone)]
pub enum Instruction {
    Issue(Issue),
    Move(Move),
}

/// One of a step's `writes`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write {
    pub step: StepId,
    pub index: usize,
}

impl Step {
    pub fn moving(copy: Move, cycle: i64, network: &Network) -> Self {
        let transfer = &network.transfers[copy.transfer];
        let ends = cycle + i64::from(transfer.latency);
        Step {
            instruction: Instruction::Move(copy),
            cycle,
            ends,
            reservation: transfer.reservation.clone(),
            writes: smallvec![(copy.writes(), ends)],
            reads: SmallVec::new(),
        }
    }
}

/// Every write, with what it lands in which cycle.
pub fn writes(steps: &Steps) -> impl Iterator<Item = (Write, Binding, i64)> + '_ {
    steps.iter().flat_map(|(step, data)| {
        let writes = data.writes.iter().enumerate();
        writes.map(move |(index, &(binding, lands))| (Write { step, index }, binding, lands))
    })
}

pub fn steps(body: &Body, kernel: &Kernel, network: &Network) -> Option<Steps> {
    let (tasks, code) = (&body.tasks, &kernel.code);
    let (mut steps, mut reads) = (Steps::new(), Vec::new());
    for it in &code.issues {
        let id = steps.push(Step {
            instruction: Instruction::Issue(it.clone()),
            cycle: it.cycle.into(),
            ends: it.lands(tasks).into(),
            reservation: it.choice(tasks).reservation.clone(),
            writes: it.writes(tasks).map(|(it, at)| (it, at.into())).collect(),
            reads: SmallVec::new(),
        });
        reads.extend(it.reads(tasks).map(|read| (id, read)));
    }
    for &it in &code.moves {
        let id = steps.push(Step::moving(it, it.cycle.into(), network));
        reads.push((id, it.reads()));
    }
    for (reader, read) in reads {
        let Some(source) = body.source(read.value) else {
            continue;
        };
        let (value, distance) = (source.value, i64::from(source.distance));
        let cycle = steps[reader].cycle + distance * i64::from(kernel.interval);
        let in_time =
            writes(&steps).filter(|it| it.1 == Binding { value, ..read } && it.2 <= cycle);
        let (write, ..) = in_time.max_by_key(|it| it.2)?;
        steps[reader].reads.push((write, distance));
    }
    Some(steps)
}
