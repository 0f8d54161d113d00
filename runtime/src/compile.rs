//! The whole pipeline, one stage after another.

use crate::compiled::Compiled;
use crate::options::{OptLevel, Options};
use crate::program::{Program, measure_code};
use crate::{Error, optimise, profile};
use bowyer_front as read;
use bowyer_ir as ir;
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_judge::check;
use bowyer_lower as lower;
use bowyer_lower::link;
use bowyer_machine::lir;
use bowyer_model::Target;
use bowyer_schedule as schedule;

/// Runs a stage within a span of the log, which is also what times it.
macro_rules! stage {
    ($name:literal, $work:expr) => {
        tracing::info_span!(target: "stage", $name).in_scope(|| $work)
    };
}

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
        let reading = options.for_reading();
        let mut as_read = stage!("read", read::read(sources, &reading, target))?;
        if let Some(counts) = options.profile {
            let is_reshaped = reading.optimise && read::may_have_promises(sources, &reading);
            profile::apply(counts, &mut as_read, is_reshaped.then_some(sources))?;
        }
        let mut optimised = as_read.clone();
        stage!(
            "optimise",
            optimise::for_isa(&mut optimised, target, options)
        )?;
        Ok(Prepared {
            sources: sources.to_vec(),
            as_read,
            optimised,
        })
    }

    pub fn compile<'t>(self, target: &'t Target, options: &Options) -> Result<Program<'t>> {
        let lapsing = options
            .bach_format
            .then(|| bowyer_machine::asm::bach::without_holding(target))
            .transpose()?;
        let machine = lapsing.as_ref().unwrap_or(target);
        let (optimised, lowered) = self.optimise_and_lower(machine, options)?;
        let settings = options.for_scheduling();
        let schedule = stage!("schedule", schedule::schedule(&lowered, machine, &settings))
            .map_err(Error::new)?;
        let (mut listing, layout) =
            stage!("link", link::link(&lowered, &schedule.functions, machine))?;
        stage!("check", check::check(&lowered, &listing, &layout, machine))?;
        let code_size = measure_code(&listing, target)?;
        if options.bach_format {
            listing.name_bus_sources(machine, layout.successors(&lowered))?;
        }
        Ok(Program {
            target,
            listing,
            code_size,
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
        Ok(self.optimise_and_lower(target, options)?.1)
    }

    fn optimise_and_lower(
        &self,
        target: &Target,
        options: &Options,
    ) -> Result<(ir::Program, lir::Program)> {
        let (mut optimised, may_reorder) =
            (self.optimised.clone(), options.opt_level >= OptLevel::O1);
        stage!(
            "optimise",
            optimise::for_tile(&mut optimised, target, options)
        )?;
        let library = &|name: &str| optimise::routine(name, target);
        let lowered = stage!(
            "lower",
            lower::lower(&optimised, target, library, may_reorder)
        )?;
        Ok((optimised, lowered))
    }

    /// A text that changes with the program's code or data, headers included, but not its comments.
    pub fn content(&self) -> String {
        ir::text::print(&self.as_read)
    }
}
