//! `discover`.

use crate::cli::failure::Failure;
use crate::cli::outputs::{self, Output};
use crate::cli::{cost, files, terminal};
use bowyer_workbench::discover::{self, Request};
use bowyer_workbench::space::Space;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Discover {
    /// The programs, and the tile to add operations to
    #[arg(value_name = "SPACE.yaml")]
    space: PathBuf,
    /// The most operations to add
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(0..=64))]
    count: u16,
    /// The file for the instruction set; with `-`, it goes to standard output in place of the table
    #[arg(short, long, value_name = "ISA.yaml")]
    output: PathBuf,
    /// Estimate area and delay with this model, from `synth --fit` [default: one fitted to osu018]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// How many programs to compile at once [default: one for each core]
    #[arg(short, long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

pub fn discover(job: &Discover) -> Result<(), Failure> {
    let model = cost::model(job.model.as_deref())?;
    let space = Space::load(&job.space, bowyer::targets(), None)?;
    let inputs = Vec::from_iter(space.files().into_iter().chain(&job.model));
    outputs::check([Output::new(&job.output, "isa")], &inputs)?;
    let request = Request {
        count: job.count.into(),
        model: &model,
        jobs: job.jobs.map(usize::from),
        interrupt: terminal::interrupt(),
        on_progress: &terminal::tell,
    };
    let findings = discover::discover(&space, &request)?;
    files::write(Some(&job.output), &findings.isa(&job.output))?;
    match files::is_stream(&job.output) {
        true => Ok(()),
        false => files::write(None, &findings.table()),
    }
}
