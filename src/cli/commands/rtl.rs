//! `rtl`.

use crate::cli::build_options::Build;
use crate::cli::failure::Failure;
use crate::cli::outputs::Output;
use crate::cli::{files, program, terminal};
use bowyer::RunOptions;
use bowyer_workbench::rtl;
use clap::Args;
use std::fs;
use std::path::PathBuf;

#[derive(Args)]
pub struct Rtl {
    #[command(flatten)]
    build: Build,
    /// Write the files into this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Write the figures to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Have the testbench fail if the program needs more cycles than this
    #[arg(long, value_name = "CYCLES", default_value_t = RunOptions::default().cycle_limit)]
    max_cycles: u64,
    /// The program's arguments: numbers, and @FILE, zeros:N or null for a pointer
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<String>,
}

pub fn rtl(job: &Rtl) -> Result<(), Failure> {
    let folder = &job.output;
    if folder == "-" || folder.exists() && !folder.is_dir() {
        let cause = format!("the output {} must be a folder", folder.display());
        return Err(Failure::Usage(cause));
    }
    let arguments = program::parse_arguments(&job.arguments)?;
    let create = || fs::create_dir_all(folder).map_err(|cause| files::cannot_write(folder, &cause));
    if job.report.as_ref().is_some_and(|it| it.starts_with(folder)) {
        create()?;
    }
    // A folder that is yet to be made holds nothing to damage.
    let names = rtl::file_names().filter(|_| folder.is_dir());
    let paths = Vec::from_iter(names.map(|name| folder.join(name)));
    let outputs = paths.iter().map(|path| Some(Output::new(path, "v")));
    let outputs = outputs.chain([Output::of(&job.report, "json")]);
    let inputs = program::prepare(&job.build, &arguments, outputs)?;

    let program = program::load(&job.build, &inputs, &terminal::interrupt())?;
    let texts = rtl::folder(&program, &arguments, job.max_cycles)?;
    create()?;
    for (name, text) in texts {
        files::write(Some(&folder.join(name)), &text)?;
    }
    let report = program.report();
    if let Some(path) = &job.report {
        files::write(Some(path), &report.to_json())?;
    }
    terminal::tell(report);
    Ok(())
}
