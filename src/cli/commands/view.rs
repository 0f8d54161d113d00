//! `view`.

use crate::cli::build_options::Build;
use crate::cli::failure::Failure;
use crate::cli::outputs::Output;
use crate::cli::{files, host, program, terminal};
use bowyer::RunOptions;
use bowyer_runtime::inspect;
use bowyer_workbench::view::{self, Refusal, Run};
use clap::Args;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct View {
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    access: host::Access,
    /// Write the page to this file
    #[arg(short, long, value_name = "PAGE.html", required = true)]
    output: Option<PathBuf>,
    /// Record the run from this cycle on [default: its start and its end]
    #[arg(long, value_name = "CYCLE")]
    first_cycle: Option<u64>,
    /// Stop the run after this many cycles
    #[arg(long, value_name = "CYCLES", default_value_t = 100_000_000)]
    max_cycles: u64,
    /// Arguments for a run to step through: numbers, and @FILE, zeros:N or null for a pointer
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<String>,
}

pub fn view(job: &View) -> Result<(), Failure> {
    let arguments = program::parse_arguments(&job.arguments)?;
    let inputs = program::prepare(&job.build, &arguments, [Output::of(&job.output, "html")])?;
    let interrupt = terminal::interrupt();
    let program = program::load(&job.build, &inputs, &interrupt)?;
    let mut options = RunOptions::default();
    (options.cycle_limit, options.interrupt) = (job.max_cycles, interrupt);
    job.access.grant(&options, || inputs.files(&job.build))?;
    let host = options.host.clone();
    let is_asked_to_run = !arguments.is_empty() || job.first_cycle.is_some();
    let run = (is_asked_to_run || inspect::code(&program).arguments.is_empty())
        .then(|| Run::new(&program, &arguments, job.first_cycle, options))
        .transpose()?;
    _ = io::stderr().write_all(run.as_ref().map_or(&[], Run::errors));
    host::explain_refusals(&host);
    let page = view::page(&program, &inputs.sources, run.as_ref());
    files::write(job.output.as_deref(), &page)?;
    match run.map_or_else(|| Ok(program.report()), |run| run.ending) {
        Ok(report) => terminal::tell(report),
        Err(fault) => {
            terminal::tell(format!(
                "the page shows the run until it stopped: {}",
                fault.message()
            ));
            if is_asked_to_run {
                return Err(fault.into());
            }
        }
    }
    Ok(())
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Failure::message(match refusal {
            Refusal::Arguments(error) => return error.into(),
            Refusal::TooShort { cycles } => {
                format!("the run ends after {cycles} cycles, before `--first-cycle`")
            }
            Refusal::Unrepeatable => "the run could not be repeated to record it: it was \
                                      interrupted, or an array's file cannot be read twice"
                .into(),
        })
    }
}
