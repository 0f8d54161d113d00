//! `.ir` files as programs.

use crate::harness::{ROOT, assert_all_pass, bowyer, printed};
use std::fs;
use tempfile::TempDir;

/// Programs that take no arguments, or these.
const PROGRAMS: [(&str, &[&str]); 6] = [
    ("c/calls.c", &[]),
    ("c/jumps.c", &[]),
    ("c/layout.c", &[]),
    ("c/vectors.c", &[]),
    ("set-a/fib.mir", &["10"]),
    ("set-a/fib.kc", &["10"]),
];

fn without_comments(text: &str) -> Vec<&str> {
    let code = text.lines().map(|line| line.split("  ; ").next().unwrap());
    code.collect()
}

#[test]
fn emitted_ir_reads_back_and_runs_as_its_source_does() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("emitted.ir");
    let file = file.to_str().unwrap();
    assert_all_pass(PROGRAMS.map(|(program, arguments)| {
        let run = |path: &str, options: &[&str]| {
            let words = [&["run", path, "--solver=fast"], options, &["--"], arguments];
            printed(&bowyer(words.concat())).map_err(|cause| format!("{program}: {cause}"))
        };
        let source = format!("{ROOT}/tests/programs/{program}");
        _ = fs::remove_file(file);
        let expected = run(&source, &["--emit=ir", "-o", file])?;
        assert_eq!(run(file, &["--verify"])?, expected, "{program}");
        let again = printed(&bowyer([
            "compile",
            file,
            "--solver=fast",
            "-O0",
            "--emit=ir",
        ]))?;
        let emitted = fs::read_to_string(file).unwrap();
        assert_eq!(
            without_comments(&again),
            without_comments(&emitted),
            "{program}"
        );
        Ok(())
    }));
}
