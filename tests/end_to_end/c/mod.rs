//! C and LLVM IR, with each supported version of clang.

mod branches;
mod cpp;
mod driver;
mod inlining;
mod intrinsics;
mod ir;
mod kernels;
mod library;
mod pragmas;
mod programs;
mod restrict;
mod streams;
mod tile_header;

use crate::common::clangs;
use crate::harness::printed;
use std::fs;
use std::process::{Command, Output};
use tempfile::TempDir;

/// A folder in which `bowyer` runs, with one version of clang.
struct Project {
    clang: &'static str,
    folder: TempDir,
}

/// A project with these files for each version that is installed.
fn projects(files: &[(&str, &str)]) -> impl Iterator<Item = Project> {
    clangs().iter().map(|clang| Project::new(clang, files))
}

impl Project {
    fn new(clang: &'static str, files: &[(&str, &str)]) -> Self {
        let project = Project {
            clang,
            folder: TempDir::new().unwrap(),
        };
        files
            .iter()
            .for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env("BOWYER_CLANG", self.clang);
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    /// `bowyer run`, with the IR interpreter alongside.
    fn command(&self, line: &str) -> Command {
        let mut command = self.tool(env!("CARGO_BIN_EXE_bowyer"));
        command
            .args(["run", "--verify", "--solver", "fast"])
            .args(line.split_whitespace());
        command
    }

    fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// At the lowest and the highest level.
    #[track_caller]
    fn prints(&self, line: &str, expected: &str) {
        for level in ["-O0", "-O2"] {
            let output = printed(&self.run(&format!("{level} {line}")));
            assert_eq!(
                output.as_deref(),
                Ok(expected),
                "{} {level} {line}",
                self.clang
            );
        }
    }

    /// What a run that succeeds writes to standard error: its figures and its verdicts on loops.
    #[track_caller]
    fn explains(&self, line: &str) -> String {
        let output = self.run(&format!("--explain {line}"));
        printed(&output).unwrap();
        String::from_utf8(output.stderr).unwrap()
    }

    /// The IR that selection would receive.
    #[track_caller]
    fn ir(&self, line: &str) -> String {
        let mut command = self.tool(env!("CARGO_BIN_EXE_bowyer"));
        command.args(["compile", "--emit", "ir"]);
        printed(&command.args(line.split_whitespace()).output().unwrap()).unwrap()
    }

    #[track_caller]
    fn refuses(&self, line: &str, words: &[&str]) {
        assert_refusal(&self.run(line), words);
    }
}

#[track_caller]
fn assert_refusal(output: &Output, words: &[&str]) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{said}");
    assert!(
        words.iter().all(|word| said.contains(word)),
        "{words:?} are not all in:\n{said}"
    );
}
