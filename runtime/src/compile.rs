//! The whole pipeline, one stage after another.

use crate::compiled::Compiled;
use crate::options::{OptLevel, Options};
use crate::program::{Program, measure_code};
use crate::{Error, optimise, profile, streams};
use bowyer_front as read;
use bowyer_ir as ir;
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_judge::check;
use bowyer_lower as lower;
use bowyer_lower::link;
use bowyer_model::Target;
use std::fmt::Write;
use std::sync::Arc;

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
/// it serves every tile with the same memory and the same instruction set, or one that extends that.
#[doc(hidden)]
pub struct Prepared(pub(crate) Stage);

/// A program that has been optimised for a tile. It is right for any tile that a [`Prepared`] one
/// serves, and suits those with the same operations.
#[doc(hidden)]
pub struct Optimised(Stage);

/// A program in the operations of one tile, which are yet to be scheduled.
#[doc(hidden)]
pub struct Lowered {
    stage: Stage,
    pub(crate) code: lower::Lowered,
}

/// The IR at some point of the pipeline, with what it was made from.
#[derive(Clone)]
pub(crate) struct Stage {
    pub program: Arc<ir::Program>,
    pub as_read: Arc<ir::Program>,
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
        let mut program = as_read.clone();
        stage!("optimise", optimise::for_isa(&mut program, target, options))?;
        Ok(Prepared(Stage {
            program: Arc::new(program),
            as_read: Arc::new(as_read),
            sources: sources.to_vec(),
        }))
    }

    pub fn compile<'t>(&self, target: &'t Target, options: &Options) -> Result<Program<'t>> {
        let lapsing = options
            .bach_format
            .then(|| bowyer_machine::asm::bach::without_holding(target))
            .transpose()?;
        let machine = lapsing.as_ref().unwrap_or(target);
        let optimised = self.optimise(machine, options)?;
        let compile = |it: &Optimised, options: &Options| {
            it.lower(machine, options)?
                .schedule_as(machine, target, options)
        };
        match compile(&optimised, options) {
            // A cluster may lack an operation, and the memories may have no room for the streams.
            Err(error)
                if optimised
                    .0
                    .program
                    .functions
                    .values()
                    .any(|it| it.is_parallel)
                    && !error.is_internal() =>
            {
                tracing::debug!(%error, "compiling again for lockstep");
                let lockstep = options.in_lockstep();
                compile(&self.optimise(machine, &lockstep)?, &lockstep)
            }
            outcome => outcome,
        }
    }

    pub fn optimise(&self, target: &Target, options: &Options) -> Result<Optimised> {
        let mut program = ir::Program::clone(&self.0.program);
        stage!(
            "optimise",
            optimise::for_tile(&mut program, target, options)
        )?;
        Ok(Optimised(Stage {
            program: Arc::new(program),
            ..self.0.clone()
        }))
    }

    /// A text that changes with the program's code or data, headers included, but not its comments.
    pub fn content(&self) -> String {
        ir::text::print(&self.0.as_read)
    }
}

impl Optimised {
    pub fn lower(&self, target: &Target, options: &Options) -> Result<Lowered> {
        let library = &|name: &str| optimise::routine(name, target);
        let may_reorder = options.opt_level >= OptLevel::O1;
        let count = streams::count(target, options);
        let lower = || lower::lower(&self.0.program, target, library, may_reorder, count);
        Ok(Lowered {
            code: stage!("lower", lower())?,
            stage: self.0.clone(),
        })
    }

    /// Its IR, as text.
    pub fn content(&self) -> String {
        ir::text::print(&self.0.program)
    }
}

impl Lowered {
    /// A text that tells scheduling problems apart, among tiles that differ only in their operations.
    pub fn content(&self, target: &Target) -> String {
        let mut text = ir::text::print(&self.stage.program);
        let blocks = self
            .code
            .programs()
            .flat_map(|it| it.functions.values())
            .flat_map(|it| it.blocks.values());
        for operation in blocks.flat_map(|it| &it.operations) {
            for form in &operation.alternatives {
                let name = &target.isa.operation(form.opcode).name;
                _ = write!(text, "{name}.{} {:?}", form.data_type, form.operands);
                for it in target.placements(form.opcode, form.data_type) {
                    _ = write!(text, " {} {} {}", it.unit, it.latency, it.occupancy);
                }
            }
            text.push('\n');
        }
        text
    }

    /// The target must be the one that it was lowered for.
    pub fn schedule<'t>(self, target: &'t Target, options: &Options) -> Result<Program<'t>> {
        self.schedule_as(target, target, options)
    }

    /// `machine` is the target as the listing's format lets code use it.
    fn schedule_as<'t>(
        self,
        machine: &Target,
        target: &'t Target,
        options: &Options,
    ) -> Result<Program<'t>> {
        let settings = options.for_scheduling();
        let (lowered, schedule) =
            stage!("schedule", streams::schedule(self.code, machine, settings))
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
            sources: self.stage.sources,
            compiled: Some(Compiled {
                as_read: self.stage.as_read,
                optimised: self.stage.program,
                lowered,
                schedule,
                opt_level: options.opt_level,
                objective: options.objective,
            }),
        })
    }
}
