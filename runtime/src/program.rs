//! A program that is ready to write out or to run.

use crate::compiled::Compiled;
use crate::report::{Report, distinct_loop_reports, reshaped_loops};
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_lower::link;
use bowyer_machine::asm::{Listing, read_legal};
use bowyer_machine::binary::{self, CodeSize};
use bowyer_model::Target;
use std::path::Path;

/// Legal code for one tile, from [`compile`](crate::compile), [`Program::from_assembly`] or
/// [`Program::from_image`].
pub struct Program<'t> {
    pub(crate) target: &'t Target,
    pub(crate) listing: Listing,
    /// The files that were given. Instructions may also name headers.
    pub(crate) sources: Vec<Source>,
    pub(crate) compiled: Option<Compiled>,
    pub(crate) code_size: Option<CodeSize>,
}

impl<'t> Program<'t> {
    /// Takes a listing as it stands, unless the tile could not issue one of its bundles.
    pub fn from_assembly(source: &Source, target: &'t Target) -> Result<Self> {
        Self::as_it_stands(read_legal(source, target)?, source.clone(), target)
    }

    /// Reads what [`image`](Self::image) wrote for the same tile. Errors call it `path`.
    pub fn from_image(path: impl AsRef<Path>, image: &[u8], target: &'t Target) -> Result<Self> {
        let (listing, source) = binary::read_image(path.as_ref(), image, target)?;
        Self::as_it_stands(listing, source, target)
    }

    fn as_it_stands(listing: Listing, source: Source, target: &'t Target) -> Result<Self> {
        Ok(Program {
            code_size: measure_code(&listing, target)?,
            target,
            listing,
            sources: vec![source],
            compiled: None,
        })
    }

    /// Makes it run on every tile of a grid. Its listing and its image then say so.
    pub fn set_grid(&mut self, grid: bowyer_model::Grid) {
        self.listing.grid = grid;
    }

    /// The listing, as text.
    pub fn assembly(&self) -> String {
        self.listing.display(self.target).to_string()
    }

    /// The program in binary form. It must fit the tile's code memory, and have no `g` operand.
    pub fn image(&self) -> Result<Vec<u8>> {
        binary::write_image(&self.listing, self.target)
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
            code_bytes: self.code_size.map(|size| size.total(self.target)),
            reshaped: self.compiled.iter().flat_map(reshaped_loops).collect(),
            loops: (self.compiled.iter())
                .flat_map(|it| distinct_loop_reports(it, self.target))
                .collect(),
            ..Report::default()
        }
    }
}

/// A size of code memory that the tile's file gives binds every program. The default binds only
/// those that are assembled, since the simulator needs no limit.
pub(crate) fn measure_code(listing: &Listing, target: &Target) -> Result<Option<CodeSize>> {
    let size = binary::size(listing, target);
    if let (Some(size), Some(_)) = (size, target.datapath.code_memory) {
        size.check(target)?;
    }
    Ok(size)
}
