//! `noinline` and `always_inline`, seen by the function that a loop is reported in.

use super::{Project, projects};

const TOTAL: &str = "int data[100];
    MARK int total(int *QUALIFIER p, int n) { int s = 0; for (int i = 0; i < n; i++) s += p[i]; return s; }";
const MAIN: &str = "int total(int *, int); extern int data[]; volatile int count = 100;
    int main(void) { return total(data, count); }";

#[track_caller]
fn assert_loop_in(project: &Project, line: &str, function: &str) {
    let said = project.explains(line);
    let wanted = format!("loop in `{function}`");
    assert!(said.contains(&wanted), "{} {line}: {said}", project.clang);
}

#[test]
fn noinline_counts_only_where_the_user_wrote_it() {
    for project in projects(&[("mark.h", "#define KEPT __attribute__((noinline))")]) {
        for qualifier in ["", "restrict"] {
            let marks = [
                ("", "main"),
                ("__attribute__((noinline, optnone))", "total"),
                ("\n#include \"mark.h\"\nKEPT", "total"),
            ];
            for (mark, function) in marks {
                let total = TOTAL.replace("MARK", mark).replace("QUALIFIER", qualifier);
                project.write("a.c", format!("{total}\n{MAIN}"));
                assert_loop_in(&project, "a.c -O1", function);
            }
        }
    }
}

#[test]
fn always_inline_reaches_across_files_at_every_level() {
    let total = TOTAL.replace("MARK", "__attribute__((always_inline))");
    let files = [
        ("total.c", &*total.replace("QUALIFIER", "")),
        ("main.c", MAIN),
    ];
    for project in projects(&files) {
        for level in ["-O0", "-O2"] {
            project.explains(&format!("total.c main.c {level} -o a.s"));
            let listing = std::fs::read_to_string(project.folder.path().join("a.s")).unwrap();
            assert!(
                listing.contains(": main ") && !listing.contains(": total "),
                "{listing}"
            );
        }
    }
}

#[test]
fn ir_may_ask_too_unless_it_was_made_without_optimising() {
    let program = "@n = global i32 9
        define i32 @total(i32 %n) #0 {
          br label %loop
        loop:
          %i = phi i32 [ 0, %0 ], [ %next, %loop ]
          %next = add i32 %i, 1
          store volatile i32 %i, ptr @n
          %more = icmp slt i32 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret i32 %i
        }
        define i32 @main() {
          %n = load volatile i32, ptr @n
          %r = call i32 @total(i32 %n)
          ret i32 %r
        }
        attributes #0 = { nounwind noinline }";
    let unoptimised = program.replace("noinline", "noinline optnone");
    let project = Project::new("no clang", &[("a.ll", program), ("b.ll", &unoptimised)]);
    assert_loop_in(&project, "a.ll", "total");
    assert_loop_in(&project, "b.ll", "main");
}
