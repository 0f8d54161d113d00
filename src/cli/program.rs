//! Reads the files that a command names, and compiles its program.

use super::build_options::Build;
use super::failure::Failure;
use super::outputs::{self, HeaderGuard, Output};
use super::terminal::SearchStatus;
use super::tile;
use bowyer::{Argument, Options, Program, Source, Target};
use bowyer_runtime::inspect;
use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub fn is_listing(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("s"))
}

pub fn parse_arguments(texts: &[String]) -> Result<Vec<Argument>, bowyer::Error> {
    texts.iter().map(|text| text.parse()).collect()
}

pub struct Inputs {
    pub target: Cow<'static, Target>,
    from: Option<Cow<'static, Target>>,
    pub sources: Vec<Source>,
    /// The inputs that the command line names, with the instruction sets of its tiles.
    named: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
    profile: Option<Source>,
    pub bach_format: bool,
    headers: HeaderGuard,
}

impl Inputs {
    /// Every file that the command reads or writes.
    pub fn files(&self, job: &Build) -> Result<Vec<PathBuf>, Failure> {
        let headers = inspect::headers(&self.sources, &self.target, &job.options())?;
        Ok([self.named.clone(), headers, self.outputs.clone()].concat())
    }

    pub fn options(&self, job: &Build) -> Options<'_> {
        let mut options = job.options();
        options.listing_tile = self.from.as_deref();
        options.bach_format = self.bach_format;
        options.profile = self.profile.as_ref();
        options.on_warning = Some(&|text| _ = std::io::stderr().write_all(text.as_bytes()));
        options.check_header = self.headers.check();
        options
    }

    /// What an error in compiling with those options comes to.
    pub fn failure(&self, error: bowyer::Error) -> Failure {
        self.headers.refusal().unwrap_or_else(|| error.into())
    }
}

/// Reads the inputs and checks the outputs, so that a mistake is refused before a long search.
pub fn prepare<'a>(
    job: &Build,
    arguments: &[Argument],
    outputs: impl IntoIterator<Item = Option<Output<'a>>>,
) -> Result<Inputs, Failure> {
    let target = tile::find(job.target.as_deref().unwrap_or(tile::DEFAULT.as_ref()))?;
    let from = job.from.as_deref().map(tile::find).transpose()?;
    let arrays = arguments.iter().filter_map(|argument| match argument {
        Argument::File(path) => Some(path),
        _ => None,
    });
    let tiles = from.iter().chain([&target]).flat_map(|tile| &tile.files);
    let named = job
        .programs
        .iter()
        .chain(&job.use_profile)
        .chain(tiles)
        .chain(arrays);
    let outputs: Vec<_> = outputs.into_iter().flatten().collect();
    let inputs = Inputs {
        named: named.cloned().collect(),
        outputs: outputs.iter().map(|it| it.path.into()).collect(),
        target: target.target,
        from: from.map(|tile| tile.target),
        sources: (job.programs.iter().map(Source::read)).collect::<Result<_, _>>()?,
        profile: job.use_profile.as_ref().map(Source::read).transpose()?,
        bach_format: false,
        headers: HeaderGuard::new(&outputs),
    };
    if let Err(refusal) = outputs::check(outputs.clone(), &inputs.named) {
        // That the file is included is the better reason, and now worth a run of clang.
        let headers = inspect::headers(&inputs.sources, &inputs.target, &job.options());
        outputs::check(
            outputs,
            &[inputs.named, headers.unwrap_or_default()].concat(),
        )?;
        return Err(refusal);
    }
    Ok(inputs)
}

/// Takes a listing as it stands, unless it is from another tile, and compiles anything else.
pub fn load<'t>(
    job: &Build,
    inputs: &'t Inputs,
    interrupt: &Arc<AtomicBool>,
) -> Result<Program<'t>, Failure> {
    match &inputs.sources[..] {
        [listing] if is_listing(listing.path()) && inputs.from.is_none() => {
            Ok(Program::from_assembly(listing, &inputs.target)?)
        }
        _ => build(job, inputs, interrupt),
    }
}

/// Compiles, and shows the search's progress on a terminal.
pub fn build<'t>(
    job: &Build,
    inputs: &'t Inputs,
    interrupt: &Arc<AtomicBool>,
) -> Result<Program<'t>, Failure> {
    let status = SearchStatus::start();
    let show = |progress| status.show(progress);
    let mut options = inputs.options(job);
    options.interrupt = interrupt.clone();
    options.on_progress = Some(&show);
    let program = bowyer::compile(&inputs.sources, &inputs.target, &options)
        .map_err(|error| inputs.failure(error))?;
    // A Ctrl-C that ended the search must not also stop the run.
    interrupt.store(false, Ordering::Relaxed);
    Ok(program)
}
