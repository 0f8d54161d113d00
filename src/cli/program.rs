//! `compile` and `run`.

use super::arguments::{Build, CodeFormat, Compile, Run};
use super::files::{self, Pipe};
use super::outputs::{self, Output};
use super::terminal::{self, SearchStatus};
use super::{Failure, host, tile};
use bowyer::{Argument, OptLevel, Options, Program, Report, RunOptions, Solver, Source, Target};
use bowyer_runtime::inspect;
use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub fn compile(job: &Compile) -> Result<(), Failure> {
    let inputs = prepare_code(job, &[], [])?;
    let program = build(&job.build, &inputs, &terminal::interrupt())?;
    write_code(job, &program)?;
    conclude(job, &program.report())
}

/// Gives the exit status.
pub fn run(run: &Run) -> Result<u8, Failure> {
    let job = &run.compile;
    if job.build.from.is_some() {
        let cause =
            "`run` executes a listing as it stands, on its `--target`; `--from` is for `compile`";
        return Err(Failure::Usage(cause.into()));
    }
    if job.emit == CodeFormat::Bach && job.build.programs.iter().any(|it| is_listing(it)) {
        let cause = "`run` executes a listing as it stands; `compile` can give it Bach's format";
        return Err(Failure::Usage(cause.into()));
    }
    let arguments = parse_arguments(&run.arguments)?;
    let mut outputs = vec![Output::of(&run.profile, "json")];
    for (position, path) in &run.save {
        let argument = arguments.get(position.wrapping_sub(1));
        if !matches!(argument, Some(Argument::File(_) | Argument::Zeros(_))) {
            let cause = format!(
                "`--save` needs an array, and argument {position} is not one; they count from 1"
            );
            return Err(Failure::Usage(cause));
        }
        outputs.push(Some(Output::new(path, "csv")));
    }
    let inputs = prepare_code(job, &arguments, outputs)?;
    let mut trace = Pipe(io::stderr());
    let mut options = RunOptions::default();
    options.interrupt = terminal::interrupt();
    run.access.grant(&options, || inputs.files(&job.build))?;
    let (interrupt, host) = (options.interrupt.clone(), options.host.clone());
    if run.profile.is_some() {
        host.repeat_first_run();
    }
    let program = load(&job.build, &inputs, &interrupt)?;
    if job.output.is_some() {
        write_code(job, &program)?;
    }
    // Standard output already flushes each line, which only a terminal needs.
    let buffer = if io::stdout().is_terminal() {
        0
    } else {
        1 << 16
    };
    let mut output = BufWriter::with_capacity(buffer, Pipe(io::stdout().lock()));
    options.cycle_limit = run.max_cycles;
    options.trace = run.trace.then_some(&mut trace);
    options.verify = run.verify;
    let report = program.run(&arguments, &mut output, options);
    output
        .flush()
        .map_err(|cause| Failure::message(format!("cannot write standard output: {cause}")))?;
    host::explain_refusals(&host);
    let report = report?;
    for (position, path) in &run.save {
        let array = report.arrays[position - 1]
            .as_ref()
            .expect("it was given as an array");
        files::write(Some(path), &array.to_file(path)?)?;
    }
    if let Some(path) = &run.profile {
        let mut options = RunOptions::default();
        (options.cycle_limit, options.interrupt) = (run.max_cycles, interrupt);
        options.host = host;
        let blocks = read_blocks(&inputs, &job.build)?;
        let counts = blocks
            .as_ref()
            .unwrap_or(&program)
            .profile(&arguments, &options)?;
        files::write(Some(path), &counts)?;
    }
    conclude(job, &report)?;
    Ok(if run.status { report.status() } else { 0 })
}

/// A listing that ran as it stands has blocks only once it is compiled.
fn read_blocks<'t>(inputs: &'t Inputs, job: &Build) -> Result<Option<Program<'t>>, Failure> {
    let mut options = job.options();
    (options.solver, options.opt_level) = (Solver::Fast, OptLevel::O0);
    let compile = || bowyer::compile(&inputs.sources, &inputs.target, &options);
    Ok(is_listing(inputs.sources[0].path())
        .then(compile)
        .transpose()?)
}

fn is_listing(path: &Path) -> bool {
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
    bach_format: bool,
}

impl Inputs {
    /// Every file that the command reads or writes.
    pub fn files(&self, job: &Build) -> Result<Vec<PathBuf>, Failure> {
        Ok([self.files_read(job)?, self.outputs.clone()].concat())
    }

    fn files_read(&self, job: &Build) -> Result<Vec<PathBuf>, Failure> {
        let headers = inspect::headers(&self.sources, &self.target, &job.options())?;
        Ok([self.named.clone(), headers].concat())
    }

    pub fn options(&self, job: &Build) -> Options<'_> {
        let mut options = job.options();
        options.listing_tile = self.from.as_deref();
        options.bach_format = self.bach_format;
        options.profile = self.profile.as_ref();
        options.on_warning = Some(&|text| _ = std::io::stderr().write_all(text.as_bytes()));
        options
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
    };
    // Listing the headers takes a run of clang, and a file that does not exist is no input.
    let read = match outputs.iter().any(|it| it.path.is_file()) {
        true => inputs.files_read(job)?,
        false => Vec::new(),
    };
    outputs::check(outputs, &read)?;
    Ok(inputs)
}

/// As [`prepare`], for the code, the report and any `other` outputs.
fn prepare_code<'a>(
    job: &'a Compile,
    arguments: &[Argument],
    other: impl IntoIterator<Item = Option<Output<'a>>>,
) -> Result<Inputs, Failure> {
    let extension = match job.emit {
        CodeFormat::Asm | CodeFormat::Bach => "s",
        CodeFormat::Mir => "mir",
        CodeFormat::Ir => "ir",
    };
    let own = [
        Output::of(&job.output, extension),
        Output::of(&job.report, "json"),
    ];
    Ok(Inputs {
        bach_format: job.emit == CodeFormat::Bach,
        ..prepare(&job.build, arguments, own.into_iter().chain(other))?
    })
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
    let program = bowyer::compile(&inputs.sources, &inputs.target, &options)?;
    // That press was for the search. The run waits for another.
    interrupt.store(false, Ordering::Relaxed);
    Ok(program)
}

fn write_code(job: &Compile, program: &Program) -> Result<(), Failure> {
    let text = match job.emit {
        CodeFormat::Asm | CodeFormat::Bach => program.assembly(),
        CodeFormat::Mir => program.mir().ok_or_else(|| {
            Failure::Usage("a listing that runs as it stands has no MIR: use `compile`".into())
        })?,
        CodeFormat::Ir => program.ir().ok_or_else(|| {
            Failure::Usage("a listing that runs as it stands has no IR: use `compile`".into())
        })?,
    };
    files::write(job.output.as_deref(), &text)
}

fn conclude(job: &Compile, report: &Report) -> Result<(), Failure> {
    if let Some(path) = &job.report {
        files::write(Some(path), &report.to_json())?;
    }
    if job.explain {
        report.loops.iter().for_each(terminal::tell);
        if report.loops.is_empty() {
            terminal::tell("there is no compiled loop to explain");
        }
    }
    terminal::tell(report);
    Ok(())
}
