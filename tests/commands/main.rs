//! The command line, as a user meets it: streams, files and exit statuses.

mod analyze;
mod arguments;
#[path = "../common/mod.rs"]
mod common;
mod discover;
mod explore;
mod explore_area;
mod formats;
mod grid;
mod images;
mod inside;
mod limits;
mod new;
mod outputs;
mod probe;
mod rtl;
mod scheduling;
mod synth;

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::path::PathBuf;
use std::process::{ChildStdout, Command, Stdio};

const SUM: &str = "void sum(short *a, int n, int start) {
  int i;
  for (i = 0; i < n; i++) start += a[i];
  printLn(start / n);
}";
const FOREVER: &str = "void forever() { while (1) printLn(1); }";

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        for (name, text) in [
            ("sum.kc", SUM),
            ("forever.kc", FOREVER),
            ("a.txt", "10, -20, 70\r\n"),
        ] {
            fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn put(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bowyer"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    /// Standard output and standard error of a command that must end with this status.
    fn expect(&self, status: i32, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}: {stderr}");
        (stdout, stderr)
    }
}

#[test]
fn a_program_runs_from_its_source_and_from_its_listing_alike() {
    let folder = Folder::new();
    let arguments = "-- @a.txt 3 -90";
    let (output, summary) = folder.expect(
        0,
        &format!("run sum.kc -O0 --verify --report run.json -o sum.s {arguments}"),
    );
    assert_eq!(output, "-10\n");
    assert!(
        summary.ends_with("proved optimal for these operations, verified\n")
            && summary.lines().count() == 1,
        "{summary}"
    );
    assert_eq!(
        folder.expect(0, "compile sum.kc -O0").0,
        folder.read("sum.s")
    );
    assert_eq!(
        folder
            .expect(0, &format!("run sum.s --report again.json {arguments}"))
            .0,
        "-10\n"
    );
    let [first, again] = ["run.json", "again.json"]
        .map(|name| folder.read(name).parse::<serde_json::Value>().unwrap());
    assert!(
        first["optimal"] == true
            && first["cost"] == first["lower_bound"]
            && again["optimal"] == false
    );
    for key in ["cycles", "bundles", "instructions"] {
        assert!(first[key].is_u64() && first[key] == again[key], "{key}");
    }
}

#[test]
fn a_listing_moves_to_another_tile() {
    let folder = Folder::new();
    folder.expect(
        0,
        "compile sum.kc --solver fast --target dual-port -o old.s",
    );
    assert!(
        folder
            .expect(1, "run old.s -- @a.txt 3 0")
            .1
            .contains("other units")
    );
    folder.expect(0, "compile old.s --solver fast --target tiny -o new.s");
    assert_eq!(
        folder.expect(0, "run new.s --target tiny -- @a.txt 3 0").0,
        "20\n"
    );
    assert!(
        folder
            .expect(1, "compile old.s --from tiny")
            .1
            .contains("other units")
    );
}

#[test]
fn bundled_mir_names_units_and_operand_kinds() {
    let (mir, _) = Folder::new().expect(
        0,
        "compile forever.kc --target tiny --solver fast -O1 --emit mir",
    );
    assert!(
        mir.starts_with("---\nname: forever\nbody: |\n  bb.0 (freq 1):\n"),
        "{mir}"
    );
    assert!(
        mir.contains("printLn.1s32_i_ALU_2_main 1\n") && mir.contains("_i_label_BR_0_main"),
        "{mir}"
    );
}

#[test]
fn a_built_in_tile_is_its_file() {
    let folder = Folder::new();
    assert!(
        folder
            .expect(0, "targets")
            .0
            .lines()
            .any(|name| name == "tiny")
    );
    folder.expect(0, "gen tiny --emit tile -o mine.yaml");
    assert!(
        folder
            .expect(0, "check mine.yaml")
            .0
            .starts_with("tiny is valid: 4 units, 1 bus\n")
    );
    let [by_name, by_path] = ["tiny", "mine.yaml"]
        .map(|tile| folder.expect(0, &format!("compile sum.kc --solver fast --target {tile}")));
    assert_eq!(by_name, by_path);
}

#[test]
fn failures_name_their_cause_and_leave_files_alone() {
    let folder = Folder::new();
    fs::write(folder.path("kept"), "kept").unwrap();
    for (status, line, cause) in [
        (1, "compile missing.kc -o kept", "cannot read missing.kc"),
        (
            1,
            "compile sum.kc --target tinny -o kept",
            "built-in tile (black-arrow",
        ),
        (
            1,
            "compile sum.kc --entry sun -o kept",
            "did you mean `sum`",
        ),
        (1, "compile sum.kc -o no/such.s", "cannot write no/such.s"),
        (
            1,
            "run sum.kc --solver fast --report kept -- @a.txt 0 0",
            "sum.kc:4",
        ),
        (
            1,
            "run sum.kc --solver fast --verify -- @a.txt 0 0",
            "the interpreter faults too",
        ),
        (
            1,
            "run sum.kc --solver fast -- @a.txt 3",
            "takes 3 arguments (ptr:s16 s32 s32), but got 2",
        ),
        (1, "run sum.kc -- a.txt 3 0", "not a number, `@FILE`"),
        (1, "run forever.kc --max-cycles 50", "cycle limit"),
        (2, "compile sum.kc --time-limit -1", "number of seconds"),
        (2, "compile sum.kc -O3", "possible values"),
        (2, "compile", "PROGRAM"),
    ] {
        let (_, error) = folder.expect(status, line);
        assert!(error.contains(cause), "{line}: {error}");
    }
    assert_eq!(
        (folder.read("kept"), folder.read("sum.kc")),
        ("kept".into(), SUM.into())
    );
}

/// Starts a program that never ends, and reads its first line. `then` gets its process and the rest.
fn while_printing(then: impl FnOnce(u32, Lines<BufReader<ChildStdout>>)) -> (Option<i32>, String) {
    let folder = Folder::new();
    let mut command = folder.command("run forever.kc");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "1");
    then(child.id(), lines);
    let output = child.wait_with_output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn a_closed_pipe_ends_a_run_quietly() {
    assert_eq!(
        while_printing(|_, lines| drop(lines)),
        (Some(0), String::new())
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_run() {
    let (status, error) = while_printing(|process, lines| {
        Command::new("sh")
            .args(["-c", &format!("kill -INT {process}")])
            .status()
            .unwrap();
        lines.for_each(drop);
    });
    assert!(
        status == Some(1) && error.contains("interrupted"),
        "{error}"
    );
}
