//! `run`.

use super::compile::{self, CodeFormat, Compile};
use crate::cli::failure::Failure;
use crate::cli::files::{self, Pipe};
use crate::cli::outputs::Output;
use crate::cli::program::{self, Inputs};
use crate::cli::{cost, host, terminal, verilog};
use bowyer::{Argument, OptLevel, Program, RunOptions, Solver};
use bowyer_runtime::inspect;
use bowyer_workbench::analyze::Counts;
use bowyer_workbench::rtl;
use bowyer_workbench::synth::Activity;
use clap::Args;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    compile: Compile,
    #[command(flatten)]
    access: host::Access,
    /// Show each instruction as it issues, on standard error
    #[arg(long)]
    trace: bool,
    /// Compare the run with the interpreter's run of the unoptimised program
    #[arg(long)]
    verify: bool,
    /// Write how often each block ran to this file
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Write an estimate of the run's energy to this file, as JSON
    #[arg(long, value_name = "FILE")]
    energy: Option<PathBuf>,
    /// Estimate it with this model, from `synth --fit` [default: one fitted to osu018]
    #[arg(long, value_name = "FILE", requires = "energy")]
    model: Option<PathBuf>,
    /// After the run, write the array that is argument N, counted from 1, to a file
    #[arg(long, value_name = "N=FILE", value_parser = saving)]
    save: Vec<(usize, PathBuf)>,
    /// Exit with the low byte of what the program returned
    #[arg(long)]
    status: bool,
    /// Fault if the program needs more cycles than this
    #[arg(long, alias = "cycle-limit", value_name = "CYCLES", default_value_t = RunOptions::default().cycle_limit)]
    max_cycles: u64,
    /// The program's arguments: numbers, and @FILE, zeros:N or null for a pointer
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<String>,
    #[command(flatten)]
    comparison: verilog::Comparison,
}

/// Gives the exit status.
pub fn run(run: &Run) -> Result<u8, Failure> {
    let job = &run.compile;
    let arguments = program::parse_arguments(&run.arguments)?;
    check_usage(run, &arguments).map_err(Failure::Usage)?;
    (job.output.iter()).try_for_each(|path| compile::check_image_output(job, path))?;
    let saved = run
        .save
        .iter()
        .map(|(_, path)| Some(Output::new(path, "csv")));
    let outputs = saved.chain([&run.profile, &run.energy].map(|it| Output::of(it, "json")));
    let mut inputs = compile::prepare(job, &arguments, outputs)?;
    run.model.iter().try_for_each(|it| inputs.add(it))?;
    let model = run
        .energy
        .as_ref()
        .map(|_| cost::model(run.model.as_deref()));
    let model = model.transpose()?;
    if job.emit == CodeFormat::Bach && inputs.is_scheduled() {
        return Err(Failure::Usage(
            "`run` executes a listing as it stands; `compile` can give it Bach's format".into(),
        ));
    }
    let mut options = RunOptions::default();
    (options.cycle_limit, options.interrupt) = (run.max_cycles, terminal::interrupt());
    let comparison = run.comparison.prepare(&mut inputs, &options.interrupt)?;
    run.access.grant(&options, || inputs.files(&job.build))?;
    if run.profile.is_some() || run.energy.is_some() {
        options.host.repeat_first_run();
    }
    let program = program::load(&job.build, &inputs, &options.interrupt)?;
    if model.is_some() && inspect::grid(&program).tiles() > 1 {
        return Err(Failure::Usage("`--energy` is for one tile".into()));
    }
    if job.output.is_some() {
        compile::write_code(job, &program)?;
    }
    let report = match comparison {
        None => simulate(run, &options, |output, options| {
            program.run(&arguments, output, options)
        })?,
        Some(comparison) => {
            let first = simulate(run, &options, |output, options| {
                rtl::Run::new(&program, &arguments, output, options)
            })?;
            verilog::compare(first, comparison)?
        }
    };
    for (position, path) in &run.save {
        let array = report.arrays[position - 1]
            .as_ref()
            .expect("it was given as an array");
        files::write(Some(path), &array.to_file(path)?)?;
    }
    if let Some(path) = &run.profile {
        let compiled = compile_listing(job, &inputs)?;
        let counts = compiled
            .as_ref()
            .unwrap_or(&program)
            .profile(&arguments, &options)?;
        files::write(Some(path), &counts)?;
    }
    if let Some(model) = model {
        let (counts, _) = Counts::measure(&program, &arguments, &mut io::sink(), &options)?;
        let activity = Activity::new(&inputs.target, &inspect::code(&program), &counts);
        let energy = model.energy(&inputs.target, &activity);
        files::write(run.energy.as_deref(), &energy.to_json())?;
    }
    compile::write_figures(job, &report)?;
    Ok(if run.status { report.status() } else { 0 })
}

fn check_usage(run: &Run, arguments: &[Argument]) -> Result<(), String> {
    if run.compile.build.from.is_some() {
        return Err(
            "`run` executes a listing as it stands, on its `--target`; `--from` is for `compile`"
                .into(),
        );
    }
    let is_pipe = |it: &Argument| matches!(it, Argument::File(path) if files::is_stream(path));
    if run.energy.is_some() && arguments.iter().any(is_pipe) {
        return Err("`--energy` repeats the run, so its arrays must be files and not pipes".into());
    }
    for (position, _) in &run.save {
        let argument = arguments.get(position.wrapping_sub(1));
        if !matches!(argument, Some(Argument::File(_) | Argument::Zeros(_))) {
            return Err(format!(
                "`--save` needs an array, and argument {position} is not one; they count from 1"
            ));
        }
    }
    Ok(())
}

/// Runs the program with the `shared` options, and with its output and trace on this process's streams.
fn simulate<T>(
    run: &Run,
    shared: &RunOptions,
    start: impl FnOnce(&mut dyn Write, RunOptions) -> Result<T, bowyer::Error>,
) -> Result<T, Failure> {
    // Standard output already flushes each line, which only a terminal needs.
    let buffer = if io::stdout().is_terminal() {
        0
    } else {
        1 << 16
    };
    let mut output = BufWriter::with_capacity(buffer, Pipe(io::stdout().lock()));
    let mut trace = Pipe(io::stderr());
    let mut options = RunOptions::default();
    (options.cycle_limit, options.verify) = (shared.cycle_limit, run.verify);
    (options.interrupt, options.host) = (shared.interrupt.clone(), shared.host.clone());
    options.trace = run.trace.then_some(&mut trace);
    let outcome = start(&mut output, options);
    output
        .flush()
        .map_err(|cause| files::cannot_write("-".as_ref(), &cause))?;
    host::explain_refusals(&shared.host);
    Ok(outcome?)
}

/// A profile counts blocks, and a listing that runs as it stands has none until it is compiled.
fn compile_listing<'t>(job: &Compile, inputs: &'t Inputs) -> Result<Option<Program<'t>>, Failure> {
    let mut options = job.build.options();
    (options.solver, options.opt_level) = (Solver::Fast, OptLevel::O0);
    let compile = || bowyer::compile(&inputs.sources, &inputs.target, &options);
    Ok(inputs.is_scheduled().then(compile).transpose()?)
}

fn saving(text: &str) -> Result<(usize, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    (parts.and_then(|(position, path)| Some((position.parse().ok()?, path.into()))))
        .ok_or("expected an argument's position and a file, as in `2=out.csv`")
}
