//! The stages of the pipeline that differ where loops are mapped to several streams.

use crate::options::{Objective, OptLevel, Options, Progress, Solver};
use bowyer_lower::Lowered;
use bowyer_lower::streams::{self, Scheduled, Stream};
use bowyer_machine::lir;
use bowyer_model::Target;
use bowyer_schedule::{self as schedule, Schedule, Settings};

/// How many streams mapped loops are to have. It is 1 for lockstep.
pub fn count(target: &Target, options: &Options) -> usize {
    let maps = options.opt_level >= OptLevel::O2
        && options.objective == Objective::Time
        && !options.bach_format;
    let count = target
        .clusters
        .len()
        .min(options.streams.map_or(usize::MAX, |it| it.get().into()));
    if maps && streams::ticket(target, count).is_some() {
        count
    } else {
        1
    }
}

/// Streams run side by side, so the cost is that of the lockstep code and of the dearest stream.
pub fn schedule(
    lowered: Lowered,
    target: &Target,
    settings: Settings,
) -> Result<(lir::Program, Schedule), String> {
    let Lowered { program, streams } = lowered;
    let Some((gate, streams)) = streams else {
        return schedule::schedule(&program, target, &settings).map(|it| (program, it));
    };
    let distinct = streams
        .iter()
        .filter(|it| matches!(it, Stream::Own(_)))
        .count();
    let quiet = Settings {
        time_limit: settings.time_limit.map(|it| it / 2 / distinct as u32),
        effort: match settings.solver {
            Solver::Optimal => settings.effort / distinct as f64,
            _ => settings.effort,
        },
        interrupt: settings.interrupt.clone(),
        on_progress: &|_| (),
        ..settings
    };
    let (mut parts, mut cost, mut bound) = (Vec::<Scheduled>::new(), 0.0, 0.0);
    for (stream, cluster) in streams.into_iter().zip(&*target.clusters) {
        parts.push(match stream {
            Stream::Like(earlier) => parts[earlier].clone(),
            Stream::Own(program) => {
                let own = schedule::schedule(&program, &target.cluster_tile(cluster), &quiet)?;
                (cost, bound) = (own.cost.max(cost), own.lower_bound.max(bound));
                Scheduled {
                    program,
                    code: own.functions,
                }
            }
        });
    }
    let on_progress = |mut progress: Progress| {
        (progress.cost, progress.lower_bound) =
            (progress.cost + cost, progress.lower_bound + bound);
        (settings.on_progress)(progress)
    };
    let time_limit = settings.time_limit.map(|it| it / 2);
    let own = schedule::schedule(
        &program,
        target,
        &Settings {
            time_limit,
            on_progress: &on_progress,
            ..settings
        },
    )?;
    let mut whole = Scheduled {
        program,
        code: own.functions,
    };
    let signalling = streams::join(&mut whole, gate, parts, target);
    let schedule = Schedule {
        functions: whole.code,
        cost: own.cost + cost + signalling,
        lower_bound: own.lower_bound + bound + signalling,
        optimal: own.optimal && cost == bound,
    };
    Ok((whole.program, schedule))
}
