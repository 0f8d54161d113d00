//! The whole pipeline.

use crate::compiled::Compiled;
use crate::error::Result;
use crate::options::{OptLevel, Options};
use crate::program::Program;
use crate::source::Source;
use crate::{Error, check, ir, link, lir, lower, opt, profile, read, schedule};
use bowyer_model::Target;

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
        let mut as_read = read::read(sources, options, target)?;
        if let Some(counts) = options.profile {
            profile::apply(counts, &mut as_read)?;
        }
        let mut optimised = as_read.clone();
        if options.opt_level >= OptLevel::O1 {
            opt::optimise(&mut optimised, &target.isa, options.objective);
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
            .then(|| without_holding(target))
            .transpose()?;
        let machine = lapsing.as_ref().unwrap_or(target);
        let lowered = self.lower(machine, options)?;
        let settings = schedule::Settings::new(options);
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
                lowered,
                schedule,
                opt_level: options.opt_level,
                objective: options.objective,
            }),
        })
    }

    pub(crate) fn lower(&self, target: &Target, options: &Options) -> Result<lir::Program> {
        let mut optimised = self.optimised.clone();
        if options.opt_level >= OptLevel::O1 {
            let changed = lower::legalise(&mut optimised, target)?;
            opt::optimise_again(&mut optimised, &changed, &target.isa, options.objective);
        }
        if options.opt_level >= OptLevel::O2 {
            opt::loops::optimise(&mut optimised, target, options.objective);
        }
        lower::lower(&optimised, target, options.opt_level)
    }

    /// A text that changes with the program's code or data, headers included, but not its comments.
    pub fn content(&self) -> String {
        let it = &self.as_read;
        let promises = it.functions.values().map(|function| &function.restrict);
        let rest = (&it.globals, &it.parameters, &it.data, &it.common, it.entry);
        format!("{it}{:?}{rest:?}", promises.collect::<Vec<_>>())
    }
}

/// The tile as Bach's format sees it: a `g` operand cannot say that a value waits on a bus.
fn without_holding(target: &Target) -> Result<Target> {
    let mut lapsing = target.clone();
    lapsing.datapath.bus_holds = false;
    for (number, unit) in lapsing.datapath.units.iter().enumerate() {
        if let Some(operation) = lapsing.datapath.too_wide(&lapsing.isa, unit) {
            let cause = format!(
                "in Bach's format no value can wait on a bus, so unit {number} cannot gather the operands of `{}`",
                operation.name
            );
            return Err(Error::new(cause).help("give the unit more registers, or use `--emit asm`"));
        }
    }
    Ok(lapsing)
}
