//! Reads the files that a command names, and compiles its program.

use super::build_options::Build;
use super::failure::Failure;
use super::outputs::{self, HeaderGuard, Output};
use super::terminal::Status;
use super::tile;
use bowyer::{Argument, Options, Program, Source, Target};
use bowyer_runtime::inspect;
use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A file with one of these is meant as an image, even if it is too damaged to look like one.
const IMAGE_EXTENSIONS: [&str; 3] = ["img", "image", "bin"];

pub fn parse_arguments(texts: &[String]) -> Result<Vec<Argument>, bowyer::Error> {
    texts.iter().map(|text| text.parse()).collect()
}

pub struct Inputs {
    pub target: Cow<'static, Target>,
    from: Option<Cow<'static, Target>>,
    /// An image is among these as its listing.
    pub sources: Vec<Source>,
    image: Option<Vec<u8>>,
    /// The inputs that the command line names, with the instruction sets of its tiles.
    named: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
    profile: Option<Source>,
    pub bach_format: bool,
    headers: HeaderGuard,
}

impl Inputs {
    /// Whether the program is a listing or an image.
    pub fn is_scheduled(&self) -> bool {
        matches!(&self.sources[..], [only] if only.extension() == "s")
    }

    pub fn is_image(&self) -> bool {
        self.image.is_some()
    }

    /// Notes one more file that the command reads, unless it is also an output.
    pub fn add(&mut self, input: &Path) -> Result<(), Failure> {
        (self.outputs.iter()).try_for_each(|output| outputs::check_differs(output, input))?;
        self.named.push(input.into());
        Ok(())
    }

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
    let own_tile = &from.as_ref().unwrap_or(&target).target;
    let (sources, image) = read_programs(&job.programs, own_tile)?;
    let inputs = Inputs {
        sources,
        image,
        named: named.cloned().collect(),
        outputs: outputs.iter().map(|it| it.path.into()).collect(),
        target: target.target,
        from: from.map(|tile| tile.target),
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

/// An image is known by its content. It comes back as it is, and as its listing.
fn read_programs(
    paths: &[PathBuf],
    tile: &Target,
) -> Result<(Vec<Source>, Option<Vec<u8>>), Failure> {
    let mut sources = Vec::new();
    for path in paths {
        let bytes = Source::read_bytes(path)?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if !inspect::is_image(&bytes) && !IMAGE_EXTENSIONS.iter().any(|&it| extension == it) {
            sources.push(Source::decode(path, &bytes)?);
        } else if paths.len() == 1 {
            let listing = Program::from_image(path, &bytes, tile)?.assembly();
            return Ok((vec![Source::disassembled(path, listing)], Some(bytes)));
        } else {
            let cause = format!("the image {} is a whole program", path.display());
            return Err(Failure::message(cause + ", and takes no other file"));
        }
    }
    Ok((sources, None))
}

/// Takes a listing or an image as it stands, unless it is from another tile, and compiles anything else.
pub fn load<'t>(
    job: &Build,
    inputs: &'t Inputs,
    interrupt: &Arc<AtomicBool>,
) -> Result<Program<'t>, Failure> {
    if !inputs.is_scheduled() || inputs.from.is_some() {
        return build(job, inputs, interrupt);
    }
    let (source, target) = (&inputs.sources[0], &inputs.target);
    let mut program = match &inputs.image {
        Some(image) => Program::from_image(source.path(), image, target)?,
        None => Program::from_assembly(source, target)?,
    };
    job.tiles.into_iter().for_each(|it| program.set_grid(it));
    Ok(program)
}

/// Compiles, and shows the search's progress on a terminal.
pub fn build<'t>(
    job: &Build,
    inputs: &'t Inputs,
    interrupt: &Arc<AtomicBool>,
) -> Result<Program<'t>, Failure> {
    let status = Status::start("compiling");
    let show = |progress| status.show(progress);
    let mut options = inputs.options(job);
    options.interrupt = interrupt.clone();
    options.on_progress = Some(&show);
    let mut program = bowyer::compile(&inputs.sources, &inputs.target, &options)
        .map_err(|error| inputs.failure(error))?;
    job.tiles.into_iter().for_each(|it| program.set_grid(it));
    // A Ctrl-C that ended the search must not also stop the run.
    interrupt.store(false, Ordering::Relaxed);
    Ok(program)
}
