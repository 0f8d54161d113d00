//! A kernel as one list of instructions, each of which knows the instructions that it reads.

use super::body::Body;
use super::kernel::Kernel;
use crate::problem::{Binding, Issue, Move, Network, index_types};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

index_types! {
    /// The tasks come first, with their own numbers, and then the moves.
    StepId;
}

pub type Steps = PrimaryMap<StepId, Step>;

/// Cycles are signed, since the iterations before the first have some too.
pub struct Step {
    pub instruction: Instruction,
    pub cycle: i64,
    pub lands: i64,
    pub writes: Option<Binding>,
    /// The steps whose writes it reads, each so many iterations back.
    pub reads: SmallVec<[(StepId, i64); 3]>,
}

#[derive(Clone)]
pub enum Instruction {
    Issue(Issue),
    Move(Move),
}

pub fn steps(body: &Body, kernel: &Kernel, network: &Network) -> Option<Steps> {
    let (tasks, code) = (&body.tasks, &kernel.code);
    let step = |instruction, cycle: u32, lands: u32, writes| Step {
        instruction,
        cycle: cycle.into(),
        lands: lands.into(),
        writes,
        reads: SmallVec::new(),
    };
    let (mut steps, mut reads) = (Steps::new(), Vec::new());
    for it in &code.issues {
        let instruction = Instruction::Issue(it.clone());
        let id = steps.push(step(
            instruction,
            it.cycle,
            it.lands(tasks),
            it.writes(tasks),
        ));
        reads.extend(it.reads(tasks).map(|read| (id, read)));
    }
    for it in &code.moves {
        let instruction = Instruction::Move(*it);
        let id = steps.push(step(
            instruction,
            it.cycle,
            it.lands(network),
            Some(it.writes()),
        ));
        reads.push((id, it.reads()));
    }
    for (reader, read) in reads {
        let Some(source) = body.source(read.value) else {
            continue;
        };
        let (value, distance) = (source.value, i64::from(source.distance));
        let cycle = steps[reader].cycle + distance * i64::from(kernel.interval);
        let writers = steps
            .iter()
            .filter(|it| it.1.writes == Some(Binding { value, ..read }));
        let in_time = writers.filter(|it| it.1.lands <= cycle);
        let (writer, _) = in_time.max_by_key(|it| it.1.lands)?;
        steps[reader].reads.push((writer, distance));
    }
    Some(steps)
}
