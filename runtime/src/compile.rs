//! The whole pipeline.

use crate::compiled::Compiled;
use crate::options::{Objective, OptLevel, Options};
use crate::program::Program;
use crate::{Error, profile};
use bowyer_front as read;
use bowyer_ir as ir;
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_judge::check;
use bowyer_lower as lower;
use bowyer_lower::link;
use bowyer_machine::lir;
use bowyer_model::Target;
use bowyer_opt as opt;
use bowyer_schedule as schedule;

/// Compiles a program for a tile. The files' extensions tell their language.
///
/// The code has passed the checker, whichever solver made it.
pub fn compile<'t>(
    sources: &[Source],
    target: &'t Target,
    options: &Options,
) -> Result<Program<'t>> {
    Prepared::new(sources, target, options)?.compile(target, options)
}

/// A program that has been read and has had its scalar optimisation. Unless it came from a listing,
/// it serves every tile with the same instruction set and memory.
#[doc(hidden)]
#[derive(Clone)]
pub struct Prepared {
    pub(crate) as_read: ir::Program,
    optimised: ir::Program,
    sources: Vec<Source>,
}

impl Prepared {
    pub fn new(sources: &[Source], target: &Target, options: &Options) -> Result<Self> {
        let mut as_read = read::read(sources, &options.for_reading(), target)?;
        if let Some(counts) = options.profile {
            profile::apply(counts, &mut as_read)?;
        }
        let mut optimised = as_read.clone();
        if options.opt_level >= OptLevel::O1 {
            opt::optimise(
                &mut optimised,
                &target.isa,
                options.objective == Objective::Time,
            );
        } else {
            opt::inline_required(&mut optimised);
        }
        Ok(Prepared {
            sources: sources.to_vec(),
            as_read,
            optimised,
        })
    }

    pub fn compile<'t>(self, target: &'t Target, options: &Options) -> Result<Program<'t>> {
        let lapsing = options
            .bach_format
            .then(|| bowyer_machine::bach::without_holding(target))
            .transpose()?;
        let machine = lapsing.as_ref().unwrap_or(target);
        let optimised = self.optimise_for(machine, options)?;
        let lowered = lower::lower(&optimised, machine, options.opt_level >= OptLevel::O1)?;
        let settings = options.for_scheduling();
        let schedule = schedule::schedule(&lowered, machine, &settings).map_err(Error::new)?;
        let (mut listing, layout) = link::link(&lowered, &schedule.functions, machine)?;
        check::check(&lowered, &listing, &layout, machine)?;
        if options.bach_format {
            listing.name_bus_sources(machine)?;
        }
        Ok(Program {
            target,
            listing,
            sources: self.sources,
            compiled: Some(Compiled {
                as_read: self.as_read,
                optimised,
                lowered,
                schedule,
                opt_level: options.opt_level,
                objective: options.objective,
            }),
        })
    }

    pub(crate) fn lower(&self, target: &Target, options: &Options) -> Result<lir::Program> {
        let optimised = self.optimise_for(target, options)?;
        lower::lower(&optimised, target, options.opt_level >= OptLevel::O1)
    }

    /// The optimisation that depends on the tile.
    fn optimise_for(&self, target: &Target, options: &Options) -> Result<ir::Program> {
        let mut optimised = self.optimised.clone();
        if options.opt_level >= OptLevel::O1 {
            let changed = lower::legalise(&mut optimised, target)?;
            opt::optimise_again(
                &mut optimised,
                &changed,
                &target.isa,
                options.objective == Objective::Time,
            );
        }
        if options.opt_level >= OptLevel::O2 {
            opt::loops::optimise(
                &mut optimised,
                target,
                lower::can_do,
                options.objective == Objective::Time,
            );
        }
        Ok(optimised)
    }

    /// A text that changes with the program's code or data, headers included, but not its comments.
    pub fn content(&self) -> String {
        ir::text::print(&self.as_read)
    }
}
