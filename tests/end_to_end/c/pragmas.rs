//! Loop pragmas and `__builtin_assume_aligned` reach the optimiser, and clang does not act on them.

use super::{Project, projects};

/// Each line's pragmas, with the hints that they give.
const PRAGMAS: [(&str, &str); 16] = [
    ("#pragma unroll", "unroll full"),
    ("#pragma unroll(4)", "unroll 4"),
    ("#pragma nounroll", "unroll never"),
    ("#pragma GCC unroll FOUR", "unroll 4"),
    ("#pragma GCC unroll 1", "unroll never"),
    ("#pragma GCC ivdep", "safe_distance any"),
    (
        "#pragma ivdep\n#pragma other\n#pragma unroll 2",
        "unroll 2, safe_distance any",
    ),
    (
        "#pragma clang loop unroll_count(3) vectorize(disable)",
        "unroll 3, vectorise never",
    ),
    (
        "#pragma clang loop vectorize(assume_safety)",
        "vectorise wanted, safe_distance any",
    ),
    (
        "#pragma clang loop vectorize_width(8) interleave_count(2)",
        "vectorise 8",
    ),
    ("#pragma clang loop distribute(enable)", ""),
    ("#pragma omp simd", "vectorise wanted, safe_distance any"),
    (
        "#pragma omp simd safelen(8), simdlen(FOUR) aligned(y: 4)",
        "vectorise 4, safe_distance 8",
    ),
    ("#pragma omp simd collapse(1)", "vectorise wanted"),
    ("#pragma omp parallel for", "safe_distance any, parallel"),
    ("#pragma GCC ivdep\n y[0] = 0;", ""),
];

/// What stands in each `hints(...)`. No pass of `-O1` acts on any.
fn hints(project: &Project, line: &str) -> Vec<String> {
    let ir = project.ir(&format!("-O1 {line}"));
    let lists = ir.split("hints(").skip(1);
    lists
        .map(|rest| rest.split(')').next().unwrap().into())
        .collect()
}

/// A program with a loop for each of [`PRAGMAS`], which prints 1216.
fn all_pragmas() -> String {
    let looped =
        |(pragma, _): &(&str, _)| format!("{pragma}\nfor (int i = 0; i < n; i++) y[i] += x[i];\n");
    let loops: String = PRAGMAS.iter().map(looped).collect();
    format!(
        "#define FOUR 4\nint a[40], b[40]; volatile int count = 37;
        int main(void) {{ int *x = a, *y = b, n = count; x[36] = 76;\n{loops} printLn(y[36]); return 0; }}"
    )
}

#[test]
fn each_pragma_becomes_hints() {
    let mut wanted = PRAGMAS.map(|it| it.1).to_vec();
    wanted.retain(|it| !it.is_empty());
    let program = all_pragmas();
    for project in projects(&[("a.c", &program)]) {
        assert_eq!(hints(&project, "a.c"), wanted, "{}", project.clang);
        project.prints("a.c", "1216\n");
    }
    let project = Project::new("no clang", &[("a.kc", &program)]);
    assert_eq!(hints(&project, "a.kc"), wanted);
    project.prints("a.kc", "1216\n");
    project.write("b.ir", project.ir("a.kc -O0"));
    assert_eq!(hints(&project, "b.ir"), wanted);
}

#[test]
fn pragmas_come_through_headers_macros_and_templates() {
    let header = "#define TWICE(x) (2 * (x))\n#define COUNT TWICE(k)
        #define SIMD _Pragma(\"omp simd reduction(+: s)\")
        template <int k> int sum(int *p, int n) {
          int s = 0;
        #ifdef OFF
        #pragma nounroll
        #else
        #pragma unroll COUNT
        #endif
          SIMD for (int i = 0; i < n; i++) s += p[i];
          return s;
        }";
    let program = "#include <cstdio>\n#include \"sum.h\"
        int a[9] = {1, 2, 3}; volatile int n = 9;
        const char *volatile text = R\"(\n#define x\n#pragma unroll\nfor)\";
        int main() { int i386 = 1'000; std::printf(\"%d %c\\n\", i386 + sum<3>(a, n), text[2]); }";
    for project in projects(&[("sum.h", header), ("a.cpp", program)]) {
        for (line, unrolling) in [("a.cpp", "6"), ("a.cpp -D OFF", "never")] {
            let wanted = format!("unroll {unrolling}, vectorise wanted, safe_distance any");
            assert!(
                hints(&project, line).contains(&wanted),
                "{} {line}",
                project.clang
            );
        }
        project.prints("a.cpp", "1006 d\n");
    }
}

#[test]
fn a_pragma_is_found_where_the_file_itself_has_no_sign_of_it() {
    let program = "#include \"outer.h\"
        int a[40]; volatile int n = 37;
        int main(void) { int count = n; HINT for (int i = 0; i < count; i++) a[i] += i; return a[9]; }";
    let files = [
        ("outer.h", "#include \"the inner.h\""),
        ("the inner.h", "#define HINT _Pragma(\"GCC ivdep\")"),
        ("a.c", program),
    ];
    for project in projects(&files) {
        assert_eq!(hints(&project, "a.c"), ["safe_distance any"]);
        project.write(
            "the inner.h",
            "#define TEXT(x) #x\n#define SAY(x) _Pragma(TEXT(x))\n#define HINT SAY(WORD)",
        );
        assert_eq!(hints(&project, "a.c -D WORD=nounroll"), ["unroll never"]);
    }
}

#[test]
fn a_promise_stays_with_its_own_loop() {
    let nests = [
        // Clang 14 leaves the outer loop's metadata on the inner loop's branch.
        "_Pragma(\"ivdep\") while (*(volatile int *)y > 0) { do { y[n] = x[n]; } while (--n > 0); }",
        "again: _Pragma(\"ivdep\") for (int i = 0; i < 1; i++) y[n] = x[n]; if (--n > 0) goto again;",
        "int h[2] = {0}; _Pragma(\"omp simd reduction(+: h)\") for (; n > 0; n--) h[x[n]]++; *y = *h;",
        "_Pragma(\"ivdep\") while ((*++y = n--)) *x = x[n];",
    ];
    for project in projects(&[]) {
        for nest in nests {
            project.write("a.c", format!("void f(int *y, int *x, int n) {{ {nest} }}"));
            let ir = project.ir("a.c -O1");
            let blocks = ir.split("\nbb").filter(|it| it.contains("store"));
            let promised = blocks.filter(|it| it.contains("safe_distance"));
            assert_eq!(promised.count(), 0, "{}: {ir}", project.clang);
        }
    }
}

#[test]
fn diagnostics_and_lines_are_those_of_the_original_text() {
    let program = "int f(int *p, int n) {\n#pragma unroll 2\nfor (int i = 0; i < n; i++)\n n /= p[i];\n return WORD; }";
    for project in projects(&[("a.c", program), ("zero.txt", "0")]) {
        project.refuses("a.c -- @zero.txt 1", &["a.c:5:9", "return WORD;"]);
        let said = project.run("a.c -D WORD=n<<40 -- @zero.txt 1").stderr;
        let said = String::from_utf8(said).unwrap();
        assert_eq!(said.matches("warning: shift count").count(), 1, "{said}");
        let said = project.run("a.c -D WORD=n -- @zero.txt 1").stderr;
        let said = String::from_utf8(said).unwrap();
        assert!(said.contains("a.c:4"), "{said}");
    }
}

#[test]
fn ir_may_ask_with_the_standard_metadata() {
    let program = "define void @f(ptr %p, i32 %n) {
          br label %loop
        loop:
          %i = phi i32 [ 0, %0 ], [ %next, %loop ]
          %next = add i32 %i, 1
          store volatile i32 %i, ptr %p
          %more = icmp slt i32 %next, %n
          br i1 %more, label %loop, label %done, !llvm.loop !0
        done:
          ret void
        }
        !0 = distinct !{!0, !1, !2}
        !1 = !{!\"llvm.loop.unroll.count\", i32 4}
        !2 = !{!\"llvm.loop.vectorize.enable\", i1 true}";
    let disabled = program.replace("count\", i32 4", "disable\"");
    let project = Project::new("no clang", &[("a.ll", program), ("b.ll", &disabled)]);
    assert_eq!(hints(&project, "a.ll"), ["unroll 4, vectorise wanted"]);
    assert_eq!(hints(&project, "b.ll"), ["vectorise wanted"]);
}

#[test]
fn an_assumed_alignment_shows_in_the_accesses_that_follow() {
    let program = "typedef int loose __attribute__((aligned(1)));
        char bytes[64] __attribute__((aligned(16))) = {1, 2, 3, 4, 5, 6, 7, 8, 9};
        char *volatile pointers[2] = {bytes + 1, bytes + 4};
        __attribute__((noinline)) int get(char *p, int n) {
          if (n == 0) return *p;
          p = __builtin_assume_aligned(p, 16, 4);
          return ((long)p & 15) + ((loose *)p)[n - 1];
        }
        int main(void) { printLn(get(pointers[0], 0)); printLn(get(pointers[1], 2)); return 0; }";
    for project in projects(&[("a.c", program)]) {
        project.prints("a.c", "2\n13\n");
        let ir = project.ir("a.c -O1");
        assert!(
            ir.contains(", -16") && !ir.contains("load.u8"),
            "{}: {ir}",
            project.clang
        );
    }
}
