//! The whole pipeline.

use crate::error::Result;
use crate::options::{OptLevel, Options};
use crate::program::{Compiled, Program};
use crate::source::Source;
use crate::{Error, check, link, lower, opt, profile, read, schedule};
use bowyer_model::Target;

/// Compiles a program for a tile. The files' extensions tell their language.
///
/// The code has passed the checker, whichever solver made it.
pub fn compile<'t>(
    sources: &[Source],
    target: &'t Target,
    options: &Options,
) -> Result<Program<'t>> {
    let mut as_read = read::read(sources, options, target)?;
    if let Some(counts) = options.profile {
        profile::apply(counts, &mut as_read)?;
    }
    let mut optimised = as_read.clone();
    if options.opt_level >= OptLevel::O1 {
        opt::optimise(&mut optimised, &target.isa, options.objective);
    }
    if options.opt_level >= OptLevel::O2 {
        opt::loops::optimise(&mut optimised, target, options.objective);
    }
    let lowered = lower::lower(&optimised, target, options.opt_level)?;
    let schedule = schedule::schedule(&lowered, target, &options.search()).map_err(Error::new)?;
    let (listing, layout) = link::link(&lowered, &schedule.functions, target)?;
    check::check(&lowered, &listing, &layout, target)?;
    Ok(Program {
        target,
        listing,
        source: only_source(sources, &as_read.files),
        compiled: Some(Compiled {
            as_read,
            lowered,
            schedule,
            opt_level: options.opt_level,
            objective: options.objective,
        }),
    })
}

/// An instruction knows its line but not its file, so lines can be shown only if there is one file.
fn only_source(sources: &[Source], files: &[String]) -> Option<Source> {
    match (sources, files) {
        ([source], [file]) if source.path() == file.as_str() => Some(source.clone()),
        _ => None,
    }
}
