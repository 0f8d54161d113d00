//! A program that is ready to write out or to run.

use crate::compiled::Compiled;
use crate::report::{Report, loop_reports, reshaped_loops};
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_lower::link;
use bowyer_machine::asm::{Listing, read_legal};
use bowyer_model::Target;

/// Legal code for one tile, from [`compile`](crate::compile) or [`Program::from_assembly`].
pub struct Program<'t> {
    pub(crate) target: &'t Target,
    pub(crate) listing: Listing,
    /// The files that were given. Instructions may also name headers.
    pub(crate) sources: Vec<Source>,
    pub(crate) compiled: Option<Compiled>,
}

impl<'t> Program<'t> {
    /// Takes a listing as it stands, unless the tile could not issue one of its bundles.
    pub fn from_assembly(source: &Source, target: &'t Target) -> Result<Self> {
        let listing = read_legal(source, target)?;
        Ok(Program {
            target,
            listing,
            sources: vec![source.clone()],
            compiled: None,
        })
    }

    /// The listing, as text.
    pub fn assembly(&self) -> String {
        self.listing.display(self.target).to_string()
    }

    /// The schedule as bundled MIR. Only a compiled program has it.
    pub fn mir(&self) -> Option<String> {
        let Compiled {
            lowered, schedule, ..
        } = self.compiled.as_ref()?;
        Some(link::bundled_mir(lowered, &schedule.functions, self.target).to_string())
    }

    /// The optimised IR, as the text of a `.ir` file. Only a compiled program has it.
    pub fn ir(&self) -> Option<String> {
        Some(bowyer_ir::text::print(&self.compiled.as_ref()?.optimised))
    }

    /// The figures that are known without a run.
    pub fn report(&self) -> Report {
        let schedule = self.compiled.as_ref().map(|compiled| &compiled.schedule);
        Report {
            cost: schedule.map(|schedule| schedule.cost),
            lower_bound: schedule.map(|schedule| schedule.lower_bound),
            optimal: schedule.is_some_and(|schedule| schedule.optimal),
            bundles: self.listing.bundles.len(),
            instructions: self.listing.instructions().count(),
            reshaped: self.compiled.iter().flat_map(reshaped_loops).collect(),
            loops: (self.compiled.iter())
                .flat_map(|it| loop_reports(it, self.target))
                .collect(),
            ..Report::default()
        }
    }
}
