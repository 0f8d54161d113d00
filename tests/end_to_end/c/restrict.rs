//! `restrict` counts on local pointers and after inlining, and only within one execution of its scope.

use super::{Project, projects};
use crate::harness::printed;

const BODY: &str = "for (int i = 0; i < n; i++) { y[i] = x[i] * 3; z[i] = x[i + 1] + 1; }";

/// The ways of giving [`BODY`] its three pointers. `R` stands for the qualifier.
const FORMS: [&str; 4] = [
    "void f(int *a, int *b, int *c, int n) { int *R y = a, *R z = b + 1; const int *R x = c; BODY }",
    "static void g(int *R y, int *R z, int *R x, int n) { BODY }
    void f(int *a, int *b, int *c, int n) { g(a, b, c, n); }",
    "static void g(int *R y, int *R z, int *R x, int n) { BODY }
    void f(int *a, int *b, int *c, int n) { for (int k = 0; k < n; k++) g(a + k, b + k, c + k, n); }",
    "void f(int *a, int *b, int *x, int n) {
      for (int k = 0; k < n; k++) { int *R y = a + k; int *R z = b + k; BODY } }",
];

fn assert_forms_are_apart(project: &Project, file: &str) {
    project.write("ramp.txt", "1 ".repeat(50));
    for form in FORMS {
        project.write(file, form.replace("BODY", BODY).replace('R', "__restrict "));
        let said = project.explains(&format!("{file} -- @ramp.txt @ramp.txt @ramp.txt 20"));
        let is_inlined = said.contains("loop in `f`") || !project.ir(file).contains("call ");
        assert!(
            is_inlined && !said.contains("overlap"),
            "{} {form}: {said}",
            project.clang
        );
        let ir = project.ir(&format!("{file} -O1"));
        let mut stores = ir.lines().filter(|it| it.contains("store"));
        assert!(
            stores.all(|it| it.contains("through")),
            "{} {form}: {ir}",
            project.clang
        );
    }
}

#[test]
fn restrict_counts_on_local_pointers_and_after_inlining() {
    for project in projects(&[]) {
        assert_forms_are_apart(&project, "a.c");
        assert_forms_are_apart(&project, "a.cpp");
    }
    assert_forms_are_apart(&Project::new("no clang", &[]), "a.kc");
}

/// Each function is right, though its pointers meet outside one execution of their scope.
const MEETINGS: &str = "int pool[64]; int *volatile start = pool; int *volatile kept; volatile int count = 9;
    static void step(int *restrict to, int *restrict from) { *to = *from * 3 + 1; }
    static void pair(int *restrict to, int *restrict from) { for (int i = 0; i < 2; i++) to[i] = from[i] * 5; }
    void calls(int *a, int *b, int n) { for (int i = 0; i < n; i++) step(a + i + 1, b + i); }
    void pairs(int *a, int *b, int n) { for (int i = 0; i < n; i++) pair(a + 2 * i + 2, b + 2 * i); }
    void twice(int *a, int *b) { step(a + 1, b); step(a + 2, b + 1); b[3] = b[2]; }
    void blocks(int *a, int *b, int n) {
      for (int i = 0; i < n; i++) { int *restrict to = a + i + 1; int *restrict from = b + i; *to = *from * 7; }
    }
    void after(int *a, int *b) { { int *restrict p = a; *p = *p * 9 + 1; } b[1] = *b; }
    void derived(int *a, int m, int n) {
      int *restrict p = a; int *q = p + m;
      for (int i = 0; i < n; i++) q[i] = p[i] * 3;
    }
    void stored(int *a, int n) {
      int *restrict p = a; kept = p; int *q = kept;
      for (int i = 0; i < n; i++) p[i + 1] = q[i] * 5;
    }
    void moved(int *a, int *b, int n) {
      int *restrict p = a;
      for (int i = 0; i < n; i++) { p[i + 1] = 0; }
      p = b;
      for (int i = 0; i < n; i++) p[i + 1] = p[i] + 2;
    }
    void show(void) { int s = 0; for (int i = 0; i < 64; i++) s = s * 31 + pool[i]; printLn(s); }
    int main(void) {
      calls(start, start, count); show(); pairs(start, start, count); show();
      twice(start, start); show(); blocks(start, start, count); show();
      after(start, start); show(); derived(start, count - 8, count); show();
      stored(start, count); show(); moved(start + 32, start, count); show();
      return 0;
    }";

#[test]
fn the_promise_ends_with_each_execution_of_the_scope() {
    let kudzul = Project::new("no clang", &[("a.kc", MEETINGS)]);
    let expected = printed(&kudzul.run("a.kc -O0")).unwrap();
    kudzul.prints("a.kc", &expected);
    for project in projects(&[("a.c", MEETINGS)]) {
        project.prints("a.c", &expected);
    }
}

#[test]
fn a_jump_into_the_scope_costs_only_the_promise() {
    let program = "int a[9]; volatile int n = 9;
        int main(void) {
          if (n == 0) goto done;
          int *restrict p = a;
        #pragma unroll 3
          for (int i = 0; i < n; i++) p[i] = i;
        done:
          printLn(a[8]); return 0;
        }";
    for project in projects(&[("a.c", program)]) {
        project.prints("a.c", "8\n");
        assert!(project.ir("a.c -O1").contains("hints(unroll 3)"));
    }
}

/// Release 0.1.0 recorded it, and kept clang from inlining in a file with `restrict`.
#[test]
fn a_stored_profile_is_matched_by_function_and_line() {
    let program = include_str!("../../formats/1/scale.c");
    let profile = include_str!("../../formats/1/scale-profile.json");
    let renamed = program.replace("clip", "limit");
    let moved = format!("{}{program}", "\n".repeat(30));
    let files = [
        ("a.c", program),
        ("b.c", &renamed),
        ("c.c", &moved),
        ("a.json", profile),
    ];
    for project in projects(&files) {
        assert_eq!(
            printed(&project.run("a.c --use-profile a.json")).unwrap(),
            "17494\n"
        );
        let ir = project.ir("a.c -O1 --use-profile a.json");
        assert!(
            ir.contains("frequency 200\n") && ir.contains("frequency 50\n"),
            "{ir}"
        );
        project.refuses("b.c --use-profile a.json", &["`clip` differs"]);
        project.refuses("c.c --use-profile a.json", &["differs near line"]);
    }
}
