//! `schema` and `completions`: what editors and shells need to help a user type.

use crate::cli::failure::Failure;
use crate::cli::files;
use crate::cli::outputs::{self, Output};
use bowyer_specgen::design::{IsaSchema, TileSchema};
use bowyer_specgen::yaml;
use clap::{Args, ValueEnum};
use clap_complete::Shell;
use std::path::PathBuf;

#[derive(Args)]
pub struct Schema {
    /// The kind of file
    #[arg(ignore_case = true)]
    kind: FileKind,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FileKind {
    /// A datapath
    Tile,
    /// An instruction set
    Isa,
    /// What `discover` and `explore` search
    Space,
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn schema(job: &Schema) -> Result<(), Failure> {
    outputs::check(Output::of(&job.output, "json"), &[] as &[PathBuf])?;
    let text = match job.kind {
        FileKind::Tile => yaml::schema::<TileSchema>(),
        FileKind::Isa => yaml::schema::<IsaSchema>(),
        FileKind::Space => bowyer_workbench::space::Space::schema(),
    };
    files::write(job.output.as_deref(), &text)
}

pub fn completions(job: &Completions, mut grammar: clap::Command) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(job.shell, &mut grammar, "bowyer", &mut script);
    files::write(None, &script)
}
