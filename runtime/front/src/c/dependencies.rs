//! What a C program depends on besides its own files: the headers that it includes, and clang.

use super::clang::{Clang, prerequisites};
use super::job::{Job, Purpose};
use super::language::Language;
use crate::llvm;
use crate::options::Options;
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_model::Target;
use std::path::PathBuf;
use std::process::Command;

/// Every file that the preprocessor reads for these sources.
pub fn headers(sources: &[Source], options: &Options, target: &Target) -> Result<Vec<PathBuf>> {
    let in_c = sources
        .iter()
        .filter(|source| Language::of(source).is_some());
    let jobs: Vec<_> = in_c.map(|it| (it, Job::new(Purpose::Headers))).collect();
    let rules = Clang::new(llvm::TRIPLE.into(), options, target).compile(&jobs)?;
    Ok(rules.iter().flat_map(|it| prerequisites(&it.ir)).collect())
}

/// How the clang that would compile these sources or their library names itself, if one would.
pub fn clang_version(sources: &[Source], target: &Target) -> Option<String> {
    (sources.iter()).find(|source| Language::of(source).is_some() || source.extension() == "ll")?;
    let options = Options::default();
    let clang = Clang::new(llvm::TRIPLE.into(), &options, target);
    let output = Command::new(clang.program().ok()?)
        .arg("--version")
        .output();
    // The later lines say where it is installed, which differs between machines.
    let text = String::from_utf8(output.ok()?.stdout).ok()?;
    text.lines().next().map(String::from)
}
