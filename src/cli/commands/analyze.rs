//! `analyze`.

use crate::cli::build_options::Build;
use crate::cli::failure::Failure;
use crate::cli::outputs::Output;
use crate::cli::{files, host, program, terminal};
use bowyer::{Argument, Program, RunOptions, Solver};
use bowyer_runtime::inspect;
use bowyer_workbench::analyze::{Analysis, Counts, Machine};
use clap::Args;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(Args)]
#[command(mut_arg("target", |it| it.help("Also compile for this tile, and show where its cycles go")))]
pub struct Analyze {
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    access: host::Access,
    /// How many operations the ideal machine issues in a cycle
    #[arg(long, value_name = "N", default_value = "1")]
    resources: NonZeroUsize,
    /// How many of them may be loads and stores [default: all]
    #[arg(long, value_name = "N")]
    memory_ports: Option<NonZeroUsize>,
    /// Leave out the table of each block's operations
    #[arg(long)]
    summary: bool,
    /// Write the figures to this file, as JSON; with `-`, in place of the tables
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Fault if the run needs more cycles than this
    #[arg(long, value_name = "CYCLES", default_value_t = RunOptions::default().cycle_limit)]
    max_cycles: u64,
    /// Weigh the blocks by a run, with the arguments that follow `--`, if any
    #[arg(long, requires = "target")]
    run: bool,
    /// The arguments of that run, which they imply: numbers, and @FILE, zeros:N or null for a pointer
    #[arg(last = true, value_name = "ARG", requires = "target")]
    arguments: Vec<String>,
}

pub fn analyze(job: &Analyze) -> Result<(), Failure> {
    let arguments = program::parse_arguments(&job.arguments)?;
    let inputs = program::prepare(&job.build, &arguments, [Output::of(&job.report, "json")])?;
    let machine = Machine {
        resources: job.resources.get(),
        memory_ports: job.memory_ports.map(NonZeroUsize::get),
    };
    let analysis = if job.build.target.is_some() {
        on_tile(job, &inputs, &arguments, machine)?
    } else {
        let options = inputs.options(&job.build);
        let graphs = inspect::unscheduled_graphs(&inputs.sources, &inputs.target, &options)
            .map_err(|error| inputs.failure(error))?;
        Analysis::ideal(&graphs, &inputs.target, machine)
    };
    if let Some(path) = &job.report {
        files::write(Some(path), &analysis.to_json())?;
    }
    if job.report.as_ref().is_none_or(|path| path != "-") {
        files::write(None, &analysis.to_text(!job.summary))?;
    }
    Ok(())
}

fn on_tile(
    job: &Analyze,
    inputs: &program::Inputs,
    arguments: &[Argument],
    machine: Machine,
) -> Result<Analysis, Failure> {
    let mut options = RunOptions::default();
    (options.cycle_limit, options.interrupt) = (job.max_cycles, terminal::interrupt());
    job.access.grant(&options, || inputs.files(&job.build))?;
    options.host.repeat_first_run();
    let count = |program: &Program| {
        let run = || Counts::measure(program, arguments, &mut std::io::sink(), &options);
        (job.run || !arguments.is_empty()).then(run).transpose()
    };
    let program = program::build(&job.build, inputs, &options.interrupt)?;
    let run = count(&program);
    host::explain_refusals(&options.host);
    let (counts, report) = run?.unzip();
    let mut analysis = Analysis::on_tile(&program, counts.as_ref(), machine);
    if let Some(report) = report {
        analysis.add_result(&report);
    }

    let large_tile = bowyer_specgen::design::enlarged(&inputs.target);
    let mut quick = inputs.options(&job.build);
    (quick.solver, quick.on_warning, quick.on_dump) = (Solver::Fast, None, None);
    // A pipe cannot be read again. A listing, or a program that depends on its timing, may fail on
    // the other tile, which also has no streams. The analysis is true without that tile.
    let has_streams = inspect::code(&program)
        .blocks
        .iter()
        .any(|it| it.stream.is_some());
    let is_pipe = |it: &Argument| matches!(it, Argument::File(path) if !path.is_file());
    if !has_streams
        && !arguments.iter().any(is_pipe)
        && let Ok(program) = bowyer::compile(&inputs.sources, &large_tile, &quick)
        && let Ok(run) = count(&program)
    {
        analysis.add_large_tile(&program, run.as_ref().map(|(counts, _)| counts));
    }
    Ok(analysis)
}
