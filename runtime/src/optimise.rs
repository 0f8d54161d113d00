//! Runs the optimiser's stages as the options ask, with legalisation between them.

use crate::options::{Objective, OptLevel, Options};
use crate::{Error, streams};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{FunctionId, Program, text};
use bowyer_lower as lower;
use bowyer_model::Target;
use bowyer_opt::{Costs, Optimiser, Settings, Streams, pass_names};

/// In [`Options::dump_after`], this stands for every pass.
const ALL_PASSES: &str = "all";

/// The part that depends only on the target's instruction set.
pub fn for_isa(program: &mut Program, target: &Target, options: &Options) -> Result<()> {
    let known = || pass_names().chain([ALL_PASSES]);
    if let Some(name) = (options.dump_after.iter()).find(|&name| !known().any(|it| it == name)) {
        let known = known().collect::<Vec<_>>().join(", ");
        return Err(Error::new(format!(
            "no pass is called `{name}`; choose from {known}"
        )));
    }
    with_optimiser(target, options, None, None, |optimiser| {
        match options.opt_level {
            OptLevel::O0 => optimiser.inline_required(program),
            _ => optimiser.optimise_scalars(program),
        }
    });
    Ok(())
}

/// The rest, which depends on the tile's units.
pub fn for_tile(program: &mut Program, target: &Target, options: &Options) -> Result<()> {
    for_tile_observed(program, target, options, |_| {})
}

/// `on_vectorised` is shown the program before legalisation takes its vectors and wide values apart.
pub fn for_tile_observed(
    program: &mut Program,
    target: &Target,
    options: &Options,
    on_vectorised: impl FnOnce(&Program),
) -> Result<()> {
    if options.opt_level == OptLevel::O0 {
        return Ok(());
    }
    let for_speed = options.objective == Objective::Time;
    let costs = (options.opt_level >= OptLevel::O2)
        .then(|| Costs::new(target, lower::estimator(target, for_speed)));
    let count = streams::count(target, options);
    let clusters = Vec::from_iter(
        target
            .clusters
            .iter()
            .take(count)
            .filter(|_| count > 1)
            .map(|it| target.cluster_tile(it)),
    );
    // The workers are optimised once, to suit the cluster with the fewest units.
    let least = clusters.iter().min_by_key(|it| it.datapath.units.len());
    let advice = least.map(|it| {
        (
            Costs::new(it, lower::estimator(it, for_speed)),
            lower::Adviser::new(it),
        )
    });
    let streams = advice
        .as_ref()
        .zip(lower::streams::ticket(target, count))
        .map(|((costs, selection), ticket)| Streams {
            count: count as u32,
            settings: Settings {
                isa: &target.isa,
                for_speed,
                costs: Some(costs),
                selection,
            },
            ticket,
            is_eager: options.maps_eagerly,
            has_narrow_stores: clusters.iter().all(lower::has_narrow_stores),
        });
    with_optimiser(
        target,
        options,
        costs.as_ref(),
        streams.as_ref(),
        |optimiser| {
            optimiser.optimise_nests(program);
            on_vectorised(program);
            let legalised =
                lower::legalise(program, target, &|name| routine(name, target), for_speed)?;
            optimiser.finish(program, &legalised);
            Ok(())
        },
    )
}

/// A support routine that a program turns out to need. It is optimised at every level, as the C
/// library is.
pub fn routine(name: &str, target: &Target) -> Option<Program> {
    let mut program = bowyer_front::support_routine(name, &target.isa)?;
    let optimise = |optimiser: Optimiser| optimiser.optimise_scalars(&mut program);
    with_optimiser(target, &Options::default(), None, None, optimise);
    Some(program)
}

fn with_optimiser<T>(
    target: &Target,
    options: &Options,
    costs: Option<&Costs>,
    streams: Option<&Streams>,
    work: impl FnOnce(Optimiser) -> T,
) -> T {
    let dump = |pass: &str, program: &Program, id: FunctionId| {
        let is_wanted = (options.dump_after.iter()).any(|it| it == pass || it == ALL_PASSES);
        if let Some(on_dump) = options.on_dump.filter(|_| is_wanted) {
            on_dump(&format!(
                "; after {pass}\n{}",
                text::print_function(program, id)
            ));
        }
    };
    let settings = Settings {
        isa: &target.isa,
        for_speed: options.objective == Objective::Time,
        costs,
        selection: &lower::Adviser::new(target),
    };
    work(Optimiser {
        settings,
        streams,
        observer: Some(&dump),
    })
}
