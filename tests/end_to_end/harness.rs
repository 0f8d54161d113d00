//! Runs the command under test and its judges.

use bowyer_random::{Input, host};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;
use tempfile::TempDir;

pub use crate::common::available;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn tile_file(name: &str) -> PathBuf {
    Path::new(ROOT).join(format!("specs/tiles/{name}.yaml"))
}

/// Runs `bowyer` from the top of the repository.
pub fn bowyer(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bowyer"));
    command.current_dir(ROOT).args(arguments).output().unwrap()
}

/// The standard output of a process that must succeed.
pub fn printed(output: &Output) -> Result<String, String> {
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(format!(
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )),
    }
}

/// A program with its arguments, and what it must print.
pub struct Case {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub expected: String,
}

pub struct Run {
    pub listing: String,
    pub report: serde_json::Value,
    folder: TempDir,
}

impl Case {
    /// Takes the arguments from the `args:` line of a C source, and the output from the host's build
    /// of it. `program` is that file, or the same program in another language.
    pub fn from_source(program: &Path, source: &Path) -> Case {
        let text = fs::read_to_string(source).unwrap();
        let line = text
            .split_once("args:")
            .and_then(|(_, rest)| rest.split("*/").next());
        let beside_source = |word: &str| match word.strip_prefix('@') {
            Some(file) => format!("@{}", source.with_file_name(file).display()),
            None => word.into(),
        };
        let arguments: Vec<String> = line
            .unwrap_or_default()
            .split_whitespace()
            .map(beside_source)
            .collect();
        Case {
            program: program.into(),
            expected: native(&text, &arguments),
            arguments,
        }
    }

    /// Compiles and simulates, with the IR interpreter alongside.
    pub fn run(&self, tile: &Path, options: &[&str]) -> Result<Run, String> {
        let folder = TempDir::new().unwrap();
        let (listing, report) = (
            folder.path().join("out.s"),
            folder.path().join("report.json"),
        );
        let mut words: Vec<&OsStr> =
            vec!["run".as_ref(), self.program.as_ref(), "--verify".as_ref()];
        for (option, path) in [("--target", tile), ("-o", &listing), ("--report", &report)] {
            words.extend([option.as_ref(), path.as_os_str()]);
        }
        words.extend(options.iter().chain(&["--"]).map(OsStr::new));
        words.extend(self.arguments.iter().map(OsStr::new));
        let result =
            printed(&bowyer(words)).and_then(|output| self.compare("the simulator", &output));
        result.map_err(|cause| self.failure(tile, options, &cause))?;
        Ok(Run {
            listing: fs::read_to_string(listing).unwrap(),
            report: serde_json::from_slice(&fs::read(report).unwrap()).unwrap(),
            folder,
        })
    }

    /// Like [`Case::run`], and the referee must then agree on the output and the figures.
    pub fn judge(&self, tile: &Path, options: &[&str]) -> Result<Run, String> {
        static HAS_REFEREE: OnceLock<bool> = OnceLock::new();
        let run = self.run(tile, options)?;
        let (cost, bound) = (
            run.report["cost"].as_f64().unwrap(),
            run.report["lower_bound"].as_f64().unwrap(),
        );
        if bound > cost || run.report["optimal"] == true && bound < cost {
            return Err(self.failure(
                tile,
                options,
                &format!("the bound does not fit: {}", run.report),
            ));
        }
        if *HAS_REFEREE.get_or_init(|| available("python3", &["-c", "import yaml"])) {
            self.referee(tile, &run)
                .map_err(|cause| self.failure(tile, options, &cause))?;
        }
        Ok(run)
    }

    fn referee(&self, tile: &Path, run: &Run) -> Result<(), String> {
        let mut command = Command::new("python3");
        command
            .arg(Path::new(ROOT).join("tools/referee.py"))
            .arg(tile)
            .arg(run.folder.path().join("out.s"));
        let output = command.args(&self.arguments).output().unwrap();
        self.compare(
            "the referee",
            &printed(&output).map_err(|cause| format!("the referee: {cause}"))?,
        )?;
        let theirs = String::from_utf8_lossy(&output.stderr);
        let ours =
            ["cycles", "bundles", "instructions"].map(|key| format!("{key}={}", run.report[key]));
        match theirs.split_whitespace().take(ours.len()).eq(&ours) {
            true => Ok(()),
            false => Err(format!(
                "the referee counts {theirs}, and the simulator {ours:?}"
            )),
        }
    }

    fn compare(&self, who: &str, output: &str) -> Result<(), String> {
        if output == self.expected {
            return Ok(());
        }
        let same = output
            .lines()
            .zip(self.expected.lines())
            .take_while(|(a, b)| a == b)
            .count();
        let (found, wanted) = (output.lines().nth(same), self.expected.lines().nth(same));
        Err(format!(
            "{who} prints {found:?} as line {}, and the host {wanted:?}",
            same + 1
        ))
    }

    fn failure(&self, tile: &Path, options: &[&str], cause: &str) -> String {
        let (program, tile) = (self.program.display(), tile.display());
        let (options, arguments) = (options.join(" "), self.arguments.join(" "));
        format!("bowyer run {program} --target {tile} {options} -- {arguments}\n{cause}")
    }
}

/// Fails with every failure, not only the first.
pub fn assert_all_pass(results: impl IntoIterator<Item = Result<(), String>>) {
    let results: Vec<_> = results.into_iter().collect();
    let failures: Vec<&str> = results
        .iter()
        .filter_map(|result| result.as_ref().err().map(String::as_str))
        .collect();
    assert!(!results.is_empty());
    assert!(
        failures.is_empty(),
        "{} of {} failed:\n\n{}",
        failures.len(),
        results.len(),
        failures.join("\n\n")
    );
}

/// What the source's last function prints when the host's C compiler builds it.
fn native(source: &str, arguments: &[String]) -> String {
    let in_c = |argument: &String| match argument.strip_prefix('@') {
        Some(file) => {
            let text = fs::read_to_string(file).unwrap();
            let numbers = text.split_whitespace().map(|it| it.parse().unwrap());
            Input::Array(numbers.collect()).to_string()
        }
        None => argument.clone(),
    };
    host::output(source, &Vec::from_iter(arguments.iter().map(in_c))).unwrap()
}
