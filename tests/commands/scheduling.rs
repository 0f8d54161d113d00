//! What scheduling must not change, and what it says of loops.

use crate::Folder;

#[test]
fn the_sat_solvers_own_variables_do_not_change_the_code() {
    let (folder, line) = (Folder::new(), "compile sum.kc -O0");
    let mut command = folder.command(line);
    command.envs([
        ("CADICAL_REVERSE", "1"),
        ("CADICAL_FORCEPHASE", "1"),
        ("CADICAL_SCORE", "0"),
        ("CADICAL_CHECK", "1"),
        ("CADICAL_LIDRUP_TRACE", "proof"),
    ]);
    let listing = command.output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&listing), folder.expect(0, line).0);
    assert!(!folder.path("proof").exists());
}

#[test]
fn both_streams_have_all_that_comes_before_a_fault() {
    let folder = Folder::new();
    let program = r#"#include <stdio.h>
        int f(int a, int b) {
          printf("before\n%d\n", a);
          fputc('!', stderr);
          int quotient = a / b;
          fputc('?', stderr);
          putchar('?');
          return quotient;
        }"#;
    folder.put("f.c", program);
    for level in 0..=2 {
        let line = format!("run f.c -O{level} --verify --time-limit 0.3 -- 3 0");
        let (output, errors) = folder.expect(1, &line);
        assert_eq!(output, "before\n3\n");
        assert!(
            errors.starts_with('!') && !errors.starts_with("!?"),
            "{errors}"
        );
        assert!(errors.contains("error: division by zero"), "{errors}");
    }
}

#[test]
fn each_limit_of_a_loop_is_named() {
    let folder = Folder::new();
    for (body, limit) in [
        (
            "z[i] = z[i] + x[i];",
            "3 accesses on the one MEM unit need 3 cycles.",
        ),
        (
            "y[i] = 37 * x[i];",
            "`x` and `y` may overlap, so their accesses keep their order",
        ),
        (
            "z[x[i]] += 1;",
            "iteration may touch the same part of `z` as an earlier one",
        ),
        (
            "s = (s * s + 1) * s;",
            "iteration waits for `s` from an earlier one",
        ),
        ("n = x[i];", "Every iteration needs a cycle for its branch"),
        (
            "n = x[i * s];",
            "iteration waits for the exit test of the one before",
        ),
        ("if (x[i]) printLn(i);", "It has a branch inside"),
    ] {
        let head = "int f(int *x, int *y, int *restrict z, int n, int s)";
        folder.put(
            "f.kc",
            &format!("{head} {{ for (int i = 0; i < n; i++) {{ {body} }} return s; }}"),
        );
        let (_, text) = folder.expect(0, "compile f.kc --solver fast --explain -o f.s");
        assert!(text.contains(limit), "{body}: {text}");
    }
}
