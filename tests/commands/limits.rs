//! Input past a limit, and output that cannot be written.
#![cfg(unix)]

use crate::Folder;
use std::fs;
use std::process::Command;

impl Folder {
    /// Standard error of a command that must be refused under a limit that `ulimit` sets.
    fn refusal_under(&self, limit: &str, line: &str) -> String {
        let script = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" {line}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_bowyer")]);
        let output = shell.current_dir(&self.0).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(1), "{line}: {said}");
        said
    }
}

#[test]
fn input_past_a_limit_is_refused_within_a_gigabyte() {
    let folder = Folder::new();
    let doubling = |i| format!("#define M{i} M{0} + M{0}\n", i - 1);
    let macros: String = (1..40).map(doubling).collect();
    let alias = |i| format!("a{i}: &a{i} [*a{0}, *a{0}, *a{0}, *a{0}]\n", i - 1);
    let aliases: String = (1..30).map(alias).collect();
    let units = "{name: a, isa: black-arrow-0.5, buses: 1, registers: 4, units: [{repeat: 512, units: [{repeat: 512, units: [{repeat: 512, type: ALU}]}]}]}";
    let cases = [
        (
            "compile a.kc",
            format!("int f() {{ return {}", "(".repeat(1 << 20)),
            "256",
        ),
        (
            "compile a.kc",
            format!("#define M0 1\n{macros}int f() {{ return M39; }}"),
            "macros",
        ),
        (
            "compile a.kc",
            "char a[2000000000]; int f(int i) { return a[i]; }".into(),
            "memory",
        ),
        (
            "compile a.il",
            format!("function f local_base self\n{}", "do\n".repeat(1 << 16)),
            "256",
        ),
        (
            "compile a.ll",
            format!("@a = global {}", "[1 x ".repeat(1 << 16))
                + "\ndefine ptr @f() {\nret ptr @a\n}",
            "error",
        ),
        ("check a.yaml", format!("a0: &a0 [x]\n{aliases}"), "a.yaml"),
        ("check a.yaml", "[".repeat(1 << 20), "64"),
        ("check a.yaml", units.into(), "512"),
    ];
    for (line, text, word) in cases {
        fs::write(folder.path(line.split_once(' ').unwrap().1), text).unwrap();
        let said = folder.refusal_under("-d 1000000", line);
        assert!(said.contains(word), "{word}: {said}");
    }
    for (line, word) in [
        ("check /dev/zero", "2 MiB"),
        ("run sum.kc --solver fast -- @/dev/zero 1 1", "64 MiB"),
    ] {
        let said = folder.refusal_under("-d 1000000", line);
        assert!(said.contains(word), "{word}: {said}");
    }
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    fs::write(folder.path("out"), "old").unwrap();
    let count = || fs::read_dir(&folder.0).unwrap().count();
    let before = count();
    for line in [
        "gen tiny --emit rust",
        "view sum.kc --solver fast",
        "compile sum.kc --solver fast",
        "new --force",
    ] {
        let said = folder.refusal_under("-f 0", &format!("{line} -o out"));
        assert!(said.contains("cannot write out"), "{said}");
        assert_eq!((&*folder.read("out"), count()), ("old", before));
    }
}
