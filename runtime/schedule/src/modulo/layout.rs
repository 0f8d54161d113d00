//! Lays out a pipeline's stages, with a way out after each, in a size that is linear in their number.
//!
//! An early exit has an epilogue of its own, up to where that is the same as the kernel's, into which
//! it then jumps. That costs no cycle, but the size of all of them is still quadratic in the stages.
//! Where that is too much, the first exits *restart* instead: they wait for what is in flight, and
//! run a plain copy of the loop from its first iteration. They can if nothing has had an effect yet.
//!
//! ```text
//! stage 0, stage 1, ...    each leaves for the wait
//! the wait, the plain loop
//! stage k, its epilogue    which jumps into the last
//! ...
//! the kernel, its epilogue
//! ```

use super::kernel::{Pipeline, Refusal, Restart};
use super::steps::{Instruction, StepId};
use super::timeline::{Instance, Timeline};
use crate::problem::{Choice, ChoiceId, Issue, Move, Task};
use bowyer_machine::lir::Hop;
use bowyer_model::Effect;
use cranelift_entity::{EntityRef, PrimaryMap};

/// The early epilogues may take as many bundles as the square of the kernel's instructions, which
/// short latencies do not exceed, but within these multiples of an iteration's length.
const EPILOGUE_BUDGET: [usize; 2] = [4, 16];

/// What is known of the ways out of a loop.
pub struct Exits {
    /// A branch that is always taken.
    pub jump: Task,
    /// Whether each choice of the loop's branch has an inverse, and neither stalls.
    pub has_inverse: PrimaryMap<ChoiceId, bool>,
    /// How many iterations a run is expected to have.
    pub trips: usize,
    /// Whether the source or a profile says so.
    pub is_known: bool,
}

type Bundles = Vec<Vec<StepId>>;

struct Stage<'a> {
    /// Up to its branch.
    code: Bundles,
    /// Whether it or an earlier stage stores or prints.
    has_effect: bool,
    epilogue: WayOut<'a>,
    /// The wait for what is in flight.
    wait: WayOut<'a>,
}

/// What follows an exit: bundles of its own, the last of which jumps to the last `shared` of others.
struct WayOut<'a> {
    whole: Bundles,
    own: usize,
    jump: &'a Choice,
}

impl WayOut<'_> {
    fn shared(&self) -> usize {
        self.whole.len().saturating_sub(self.own)
    }
}

pub fn lay_out(timeline: &Timeline, exits: &Exits) -> Result<Pipeline, Refusal> {
    let last = stage(timeline, timeline.last_stage, &[], exits).ok_or(Refusal::NoRoute)?;
    let early = (0..timeline.last_stage).map(|it| stage(timeline, it, &last.epilogue.whole, exits));
    let early: Vec<Stage> = early.collect::<Option<_>>().ok_or(Refusal::NoRoute)?;
    let single_trip = match early.first() {
        Some(first) => first.code.len() + first.epilogue.own + first.epilogue.shared(),
        None => last.code.len() + last.epilogue.whole.len(),
    };
    let restarts = restarts(&early, timeline.kernel_steps, single_trip, exits)?;
    let Instruction::Issue(branch) =
        &timeline.steps[StepId::new(timeline.body.branch.index())].instruction
    else {
        return Err(Refusal::NoRoute);
    };
    let pipeline = Pipeline {
        interval: timeline.interval as u32,
        single_trip: single_trip as u32,
        stall: branch.choice(&timeline.body.tasks).stall,
        exit_stall: (early.get(exits.trips - 1)).map_or(0, |it| it.epilogue.jump.stall),
        ..Pipeline::default()
    };
    let mut writer = Writer { timeline, pipeline };
    writer.add_restarting(&early[..restarts], exits.has_inverse[branch.choice]);
    writer.add_finishing(&early[restarts..], &last);
    Ok(writer.pipeline)
}

/// How many of the early exits restart. One at a known trip count never does.
fn restarts(
    early: &[Stage],
    instructions: usize,
    length: usize,
    exits: &Exits,
) -> Result<usize, Refusal> {
    let [least, most] = EPILOGUE_BUDGET.map(|it| it * length);
    let budget = instructions.pow(2).clamp(least, most);
    let harmless = early.partition_point(|it| !it.has_effect);
    let allowed = harmless.min(if exits.is_known {
        exits.trips - 1
    } else {
        harmless
    });
    let size = |restarts: usize| {
        early[restarts..]
            .iter()
            .map(|it| it.epilogue.own)
            .sum::<usize>()
    };
    let fitting = [0, allowed].into_iter().find(|&it| size(it) <= budget);
    fitting.ok_or(Refusal::Oversized)
}

/// `last` is the kernel's epilogue. Returns nothing if no unit can jump.
fn stage<'a>(
    timeline: &Timeline,
    index: i64,
    last: &[Vec<StepId>],
    exits: &'a Exits,
) -> Option<Stage<'a>> {
    let branch = timeline.branch(index);
    let before = timeline.running(timeline.start()..=branch);
    let way_out = |after: Vec<Instance>, others: Option<&[Vec<StepId>]>| {
        let all = [&before[..], &after].concat();
        let end = all.iter().map(|&it| timeline.ends(it)).max()?;
        let whole = bundles(timeline, &after, branch + 1, end);
        let pairs = whole
            .iter()
            .rev()
            .zip(others.unwrap_or(&whole).iter().rev());
        let least = whole.len() - pairs.take_while(|(a, b)| a == b).count();
        let (own, jump) = (least.max(1)..=whole.len() + 1).find_map(|own| {
            let fits = |it: &&Choice| timeline.has_room(&it.reservation, branch + own as i64, &all);
            Some((
                own,
                exits
                    .jump
                    .choices
                    .values()
                    .filter(fits)
                    .min_by_key(|it| it.stall)?,
            ))
        })?;
        Some(WayOut { whole, own, jump })
    };
    let has_effect = |&(step, _): &Instance| match &timeline.steps[step].instruction {
        Instruction::Issue(it) => matches!(
            timeline.body.tasks[it.task].effect,
            Effect::Store | Effect::Print
        ),
        Instruction::Move(_) => false,
    };
    Some(Stage {
        code: match index {
            0 => first_bundles(timeline, &before),
            _ => bundles(
                timeline,
                &before,
                branch + 1 - timeline.interval,
                branch + 1,
            ),
        },
        has_effect: before.iter().any(has_effect),
        epilogue: way_out(timeline.epilogue(index).into_iter().collect(), Some(last))?,
        wait: way_out(Vec::new(), None)?,
    })
}

/// Those of the instances that issue from the cycle `start` and before `end`.
fn bundles(timeline: &Timeline, instances: &[Instance], start: i64, end: i64) -> Bundles {
    let mut bundles = vec![Vec::new(); (end - start) as usize];
    for &it in instances.iter().filter(|&&it| timeline.time(it) >= start) {
        bundles[(timeline.time(it) - start) as usize].push(it.0);
    }
    bundles
}

/// The first stage, without the idle cycles among the moves that precede its operations and the kernel.
fn first_bundles(timeline: &Timeline, instances: &[Instance]) -> Bundles {
    let is_issue =
        |it: &&Instance| matches!(timeline.steps[it.0].instruction, Instruction::Issue(_));
    let issues = instances
        .iter()
        .filter(is_issue)
        .map(|&it| timeline.time(it));
    let first = issues.fold(timeline.kernel_start(), i64::min);
    let is_busy = |cycle| {
        (instances.iter()).any(|&it| (timeline.time(it)..timeline.ends(it)).contains(&cycle))
    };
    let all = bundles(
        timeline,
        instances,
        timeline.start(),
        timeline.branch(0) + 1,
    );
    let kept = (timeline.start()..)
        .zip(all)
        .filter(|&(cycle, _)| cycle >= first || is_busy(cycle));
    kept.map(|(_, bundle)| bundle).collect()
}

struct Writer<'a> {
    timeline: &'a Timeline<'a>,
    pipeline: Pipeline,
}

impl Writer<'_> {
    /// With an inverse, each branch but the last leaves when it is taken, and needs no jump after it.
    fn add_restarting(&mut self, stages: &[Stage], has_inverse: bool) {
        let Some((last, others)) = stages.split_last() else {
            return;
        };
        let mut jumps = Vec::new();
        for stage in others {
            let cycle = self.add(&stage.code);
            jumps.push(if has_inverse {
                self.pipeline.hops.push(Hop::Exit { cycle, to: 0 });
                (self.pipeline.hops.len() - 1, stage.wait.whole.len())
            } else {
                self.add_way_out(cycle, &stage.wait)
            });
        }
        let cycle = self.add(&last.code);
        let wait = stages.iter().map(|it| it.wait.whole.len()).max();
        self.pipeline.code.length += wait.unwrap_or(0) as u32;
        let to = self.pipeline.code.length;
        self.pipeline.hops.push(Hop::Branch { cycle, to });
        self.pipeline.restart = Some(Restart {
            cycle: to,
            trips: stages.len() as u32,
        });
        self.link(&jumps);
    }

    fn add_finishing(&mut self, early: &[Stage], last: &Stage) {
        let mut jumps = Vec::new();
        for stage in early {
            let cycle = self.add(&stage.code);
            jumps.push(self.add_way_out(cycle, &stage.epilogue));
        }
        let cycle = self.add(&last.code);
        let to = cycle + 1 - self.pipeline.interval;
        self.pipeline.hops.push(Hop::Branch { cycle, to });
        self.add(&last.epilogue.whole);
        self.link(&jumps);
    }

    /// Adds the own bundles of a way out, over which the branch in `cycle` leads. Returns the index of
    /// their jump among the hops, and how many bundles they share.
    fn add_way_out(&mut self, cycle: u32, way: &WayOut) -> (usize, usize) {
        self.add(&way.whole[..way.own.min(way.whole.len())]);
        let (to, unit) = (cycle + 1 + way.own as u32, way.jump.unit);
        self.pipeline.code.length = to;
        self.pipeline.hops.extend([
            Hop::Branch { cycle, to },
            Hop::Leave {
                cycle: to - 1,
                unit,
                to: 0,
            },
        ]);
        (self.pipeline.hops.len() - 1, way.shared())
    }

    /// Leads each of these hops to so many bundles before the end of the code so far.
    fn link(&mut self, jumps: &[(usize, usize)]) {
        for &(hop, shared) in jumps {
            let [_, to] = self.pipeline.hops[hop].ends_mut();
            *to = self.pipeline.code.length - shared as u32;
        }
    }

    /// Returns the last cycle of the code so far.
    fn add(&mut self, bundles: &[Vec<StepId>]) -> u32 {
        let code = &mut self.pipeline.code;
        for bundle in bundles {
            let cycle = code.length;
            for &step in bundle {
                match self.timeline.steps[step].instruction.clone() {
                    Instruction::Issue(issue) => code.issues.push(Issue { cycle, ..issue }),
                    Instruction::Move(copy) => code.moves.push(Move { cycle, ..copy }),
                }
            }
            code.length += 1;
        }
        code.length - 1
    }
}
