//! The C library: what reaches the host, and what a program must not pay for.

use super::{Project, assert_refusal, projects};
use crate::harness::printed;
use std::fs;
use std::io::{Seek, Write};
use std::process::{Command, Output};

/// For what does not depend on the version of clang.
fn project(program: &str) -> Option<Project> {
    let text = format!("#include <errno.h>\n#include <stdio.h>\n{program}");
    projects(&[("a.c", &text)]).next()
}

fn with_input(mut command: Command, input: &str) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    command.stdin(file).output().unwrap()
}

impl Project {
    fn text_of(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn bowyer(&self, line: &str) -> Command {
        let mut command = self.tool(env!("CARGO_BIN_EXE_bowyer"));
        command.args(line.split(' '));
        command
    }
}

#[test]
fn the_standard_streams_keep_their_order_up_to_a_fault() {
    let program = r#"#include <stdio.h>
        int main(void) {
          int sum = 0;
          for (int x; scanf("%d,", &x) == 1; sum += x) printf("out %d ", x), fprintf(stderr, "err %d ", x);
          fputs("last ", stderr);
          return 100 / (sum - 42);
        }"#;
    for project in projects(&[("a.c", program)]) {
        for level in ["-O0", "-O2"] {
            let output = with_input(project.command(&format!("a.c {level}")), "1,\r\n2");
            assert_eq!(output.stdout, b"out 1 out 2 ");
            assert!(
                output.stderr.starts_with(b"err 1 err 2 last "),
                "{output:?}"
            );
        }
        let both = fs::File::create(project.folder.path().join("both")).unwrap();
        let mut command = project.command("a.c");
        command.stdout(both.try_clone().unwrap()).stderr(both);
        with_input(command, "40, 2");
        let both = project.text_of("both");
        assert!(
            both.starts_with("out 40 err 40 out 2 err 2 last "),
            "{both}"
        );
        assert!(both.contains("division by zero"), "{both}");
    }
}

/// The exact solver may compute a value on two units, but must not ask the host twice.
#[test]
fn each_request_is_sent_once_on_every_tile() {
    let program = r#"int main(void) {
          for (int c; (c = getchar()) != EOF; putchar(c), fputc(c + 1, stderr))
            if (c == 'z') getchar(), getchar();
        }"#;
    let Some(project) = project(program) else {
        return;
    };
    for tile in ["tiny", "dual-port"] {
        let command = project.bowyer(&format!("run a.c --verify --target {tile}"));
        let output = printed(&with_input(command, "abzcdef"));
        assert_eq!(output.as_deref(), Ok("abzef"), "{tile}");
    }
}

#[test]
fn every_command_reads_input_and_writes_files_once() {
    let program = r#"int main(void) {
          FILE *log = fopen("log", "a");
          for (int c; (c = getchar()) != EOF;) fputc(c, log);
          fputs("<said>", stderr);
        }"#;
    let Some(project) = project(program) else {
        return;
    };
    let mut expected = String::new();
    for line in [
        "run a.c --verify --profile p.json -o a.s --solver fast",
        "run a.c --use-profile p.json --solver fast",
        "run a.s",
        "view a.c -o a.html --solver fast",
        "analyze a.c --target black-arrow --run --solver fast",
    ] {
        let output = with_input(project.bowyer(&format!("{line} --files .")), line);
        printed(&output).unwrap();
        expected += line;
        assert_eq!(project.text_of("log"), expected);
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(said.matches("<said>").count(), 1, "{line}: {said}");
    }
}

#[cfg(unix)]
#[test]
fn files_stay_inside_their_folder() {
    let program = r#"int main(void) {
          for (char name[200]; scanf("%199s", name) == 1; putchar(' ')) {
            printf("%d", !!fopen(name, "r")), printf("%d", !!fopen(name, "a"));
            printf("%d", !rename("spare", name)), printf("%d", !remove(name));
            fopen("spare", "w");
          }
        }"#;
    let Some(project) = project(program) else {
        return;
    };
    let root = project.folder.path();
    for name in ["outside", "box/sub/inside", "box/spare"] {
        project.write(name, "kept");
    }
    for (link, to) in [("up", ".."), ("link", "../outside"), ("dangling", "../new")] {
        std::os::unix::fs::symlink(to, root.join("box").join(link)).unwrap();
    }
    let absolute = root.join("outside");
    let names = format!(
        "../outside ../new up/outside sub/../../outside {} link dangling sub/../sub/inside",
        absolute.display()
    );
    let output = with_input(project.command("a.c --files box"), &names);
    // Renaming onto a link replaces the link, which lies inside.
    let expected = "0000 0000 0000 0000 0000 0011 0011 1111 ";
    assert_eq!(printed(&output).as_deref(), Ok(expected));
    assert_eq!(project.text_of("outside"), "kept");
    assert!(!root.join("new").exists());

    let output = with_input(project.command("a.c"), "outside");
    assert_eq!(output.stdout, b"0000 ");
    assert!(String::from_utf8_lossy(&output.stderr).contains("--files DIR"));
    project.refuses("a.c --files none", &["cannot open the folder none"]);
}

#[test]
fn a_program_cannot_overwrite_the_inputs_of_its_run() {
    let program = r#"#include "k.h"
        int main(void) { char name[9]; scanf("%8s", name); fopen(name, "w"); }"#;
    let Some(project) = project(program) else {
        return;
    };
    project.write("k.h", "/* kept */");
    for name in ["a.c", "k.h"] {
        let before = project.text_of(name);
        let output = with_input(project.command("a.c --files ."), name);
        assert_refusal(&output, &["may not change", name]);
        assert_eq!(project.text_of(name), before);
    }
}

#[test]
fn standard_output_can_be_reopened() {
    let program = r#"int main(void) { puts("a"); freopen("b", "w", stdout); printf("%d", 5); }"#;
    if let Some(project) = project(program) {
        project.prints("a.c --files .", "a\n");
        assert_eq!(project.text_of("b"), "5");
    }
}

#[test]
fn a_program_links_only_the_parts_that_it_needs() {
    let program = r#"#include <math.h>
        int main(void) {
          int x;
          sscanf("4", "%d", &x), fprintf(stdout, "%5d\n", (int)sqrt(x)), fwrite("a", 1, 1, stdout);
          fputs("b", stdout), fflush(stdout);
          return ferror(stdout) EXTRA;
        }"#;
    let Some(project) = project(program) else {
        return;
    };
    let parts = ["hostCall", "seek_argument"];
    for (extra, needed) in [
        ("+0", ""),
        ("+fputc(1,stderr)", "hostCall"),
        (r#"+printf("%1$d",1)"#, "seek_argument"),
    ] {
        let line = format!("compile a.c -O0 --solver fast -DEXTRA={extra}");
        let listing = printed(&project.bowyer(&line).output().unwrap()).unwrap();
        for part in parts {
            assert_eq!(listing.contains(part), part == needed, "{part}, {extra}");
        }
    }
}

#[test]
fn formats_are_traced_through_wrappers() {
    let program = r#"#include <stdarg.h>
        volatile int yes = 1;
        __attribute__((noinline)) void say(const char *format, ...) {
          va_list list;
          va_start(list, format), vprintf(format, list);
        }
        void (*volatile pointer)(const char *, ...) = say;
        char built[] = "%2$d";
        int main(void) { say(yes ? "%3d" : "%x", 1); EXTRA; }"#;
    let Some(project) = project(program) else {
        return;
    };
    for (extra, expected) in [
        ("0", "  1"),
        (r#"say(yes?"%2$d":"%d",1,2)"#, "  12"),
        (r#"pointer("%2$d",1,2)"#, "  12"),
        ("say(built,1,2)", "  12"),
    ] {
        let output = printed(&project.run(&format!("a.c -o a.s -DEXTRA={extra}")));
        assert_eq!(output.as_deref(), Ok(expected), "{extra}");
        let is_full = project.text_of("a.s").contains("seek_argument");
        assert_eq!(is_full, extra != "0", "{extra}");
    }
}

#[test]
fn a_rounding_mode_is_never_ignored_in_silence() {
    let program = "#include <fenv.h>\nint main(void) { USE(fesetround(FE_UPWARD)); }";
    if let Some(project) = project(program) {
        project.prints("a.c -DUSE(x)=printLn(!x)", "0\n");
        project.refuses("a.c -DUSE=", &["rounds to nearest", "a.c:4"]);
    }
}

#[test]
fn every_function_of_the_standard_links() {
    let program = include_str!("../../programs/c/names.c");
    for project in projects(&[("a.c", program)]) {
        printed(&project.bowyer("analyze a.c -O0").output().unwrap()).unwrap();
    }
}
