use super::*;
use bowyer_front as read;
use bowyer_ir::diagnostics::Source;
use bowyer_random::{c, host};
use bowyer_testing::scalars;

const TOUR: &str = r#"
#include <stdint.h>
#define SIDE (1 + 1)
enum { LOW = -1, MID, HIGH = SIDE * 4 };
typedef uint8_t row[SIDE + 1];
static row grid[] = {{1, 2}, 3, 4, 5, [3][1] = 255};
const char *words[] = {"a\tb" "\x41\101", 0}, name[8] = "tile";
int *second = (int *) grid + 1;
void printLn(int);
int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
int next(void) { static int count = HIGH; return count++; }
void show(const char *text) { while (*text) putchar(*text++); printSep(); }
void last(row *rows, int n) { print(rows[n - 1][1]); printSep(); }
int main() {
  int unset, common = 2, (*whole)[3], three[3] = {7};
  char text[] = "hi";
  show(words[0]), show(name), show(text);
  last(grid, sizeof grid / sizeof *grid);
  whole = &three;
  print((*whole)[0] + 2[three] + unset + MID); printSep();
  print(&grid[3] - grid); printSep();
  print(-1 < 1u); print(-1 < (uint16_t) 1); print(-7 / common); print(-7 % 2); printSep();
  print(0u - 1); printSep();
  next(); sync();
  printLn(imax(next(), *second));
  return factorial(5);
}
"#;

#[test]
fn random_programs_print_what_the_host_compiler_makes_them_print() {
    for seed in bowyer_random::seeds(0..30) {
        let text = c::program(&mut fastrand::Rng::with_seed(seed));
        let arguments = [seed as i32, -77];
        let outcome = run("a.kc", &text, &scalars(&arguments));
        let (printed, _) = outcome.split_once(" -> ").unwrap_or((&outcome, ""));
        assert_eq!(printed, host::output(&text, &arguments).unwrap(), "{text}");
    }
}

#[test]
fn declarations_strings_and_built_in_functions() {
    let expected = "a\tbAA tile hi 255 7 3 01-3-1 4294967295 1284\n -> 120";
    assert_eq!(run("a.kc", TOUR, &[]), expected);
}

#[test]
fn narrow_parameters_of_the_entry_point_are_converted() {
    let text = "void f(char a, unsigned short b, _Bool c) { printLn(a); printLn(b); printLn(c); }";
    assert_eq!(
        run("a.kc", text, &scalars(&[200, -1, 256])),
        "-56\n65535\n1\n"
    );
}

#[test]
fn common_arrays_are_fetched() {
    let text =
        "common char table[2][2] = {{1}, {2, 100}};
        int f(common short *x) { short y[2]; cmGetD(y, x + 1, 4); sync(); return x[0] + y[1] + table[1][1]; }";
    let array = Input::Array {
        bytes: vec![0xff, 0xff, 2, 0, 30, 0],
        common: true,
    };
    assert_eq!(run("a.kc", text, &[array]), " -> 129");
}

#[test]
fn files_share_what_is_not_static() {
    let sources = [
        Source::new(
            "a.kc",
            "static int own = 1; int shared[2] = {10}; int get(void) { return own; }",
        ),
        Source::new(
            "b.kc",
            "static int own = 200; extern int shared[]; int get(); int f() { return own + *shared + get(); }",
        ),
    ];
    let program = read::read(&sources, &bowyer_front::Options::default(), &TILE).unwrap();
    assert_eq!(outcome(&program, &TILE, &[]), " -> 211");
}

#[test]
fn faults_name_their_line() {
    let program = read_text("a.kc", "int f(int n) {\n  n++;\n  return 1 / n;\n}", &TILE).unwrap();
    let limits = bowyer_ir::interpret::Limits {
        steps: 100,
        reserved: 0,
        interrupt: None,
    };
    let stop =
        bowyer_ir::interpret::interpret(&program, &TILE, &scalars(&[-1]), limits, &mut Vec::new())
            .unwrap_err();
    assert_eq!((&*stop.cause, stop.location.line), ("division by zero", 3));
    assert!(run("a.kc", "void f() { for (;;); }", &[]).contains("still running"));
    assert_eq!(
        run("a.kc", "void f() { int a[9999]; f(); }", &[]),
        " ! stack overflow"
    );
}

#[test]
fn mistakes_are_named() {
    assert_refused(
        "a.kc",
        &[
            ("void f() {\n  int x\n  x = 1;\n}", 2, "expected `;`"),
            ("void f() {\n  y = 1;\n}", 2, "`y` is not declared"),
            ("void f() {\n  itn x;\n}", 2, "expected a type"),
            ("void f() {\n  int x, x;\n}", 2, "declared twice"),
            ("void f() {\n  if (1) {\n}", 1, "never closed"),
            ("void f() {}\n/* open", 2, "never ends"),
            ("\nfloat x;", 2, "no floating point"),
            ("struct s { int x; };", 1, "no structures"),
            ("#if 0", 1, "no `#if`"),
            ("int x = 09;", 1, "not an integer"),
            ("int x[2] = {1, 2, 3};", 1, "too many values"),
            ("int x[1 << 30];", 1, "2 GiB"),
            ("int x; int y = x;", 1, "must be constant"),
            ("void f(int n) { int a[n]; }", 1, "integer constant"),
            ("void f() { break; }", 1, "outside any loop"),
            ("void f() { return 1; }", 1, "returns `void`"),
            ("void f() { int x = f(); }", 1, "has no value"),
            ("void f(int n) { f(); }", 1, "takes 1 argument, not 0"),
            ("void f(int n) { n[0] = 1; }", 1, "needs an array"),
            ("void f(const int n) { n++; }", 1, "`const`"),
            ("void f(common int *p) { *p = 1; }", 1, "can only read"),
            (
                "void f(common int *p) { int *q = p; }",
                1,
                "different memories",
            ),
            ("void f() { printLn(1ll); }", 1, "at most 32 bits"),
            ("int g(void);\nint f() { return g(); }", 2, "never defined"),
            (
                "int f(int);\nint f(char c) { return c; }",
                2,
                "declared differently",
            ),
        ],
    );
}

#[test]
fn nesting_is_limited_but_length_is_not() {
    // Unoptimised, the deepest nesting needs more than a test's 2 MiB. A main thread has 8.
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    thread
        .spawn(try_deep_and_long_programs)
        .unwrap()
        .join()
        .unwrap();
}

fn try_deep_and_long_programs() {
    let nested = [
        ("(", "n", ")"),
        ("- ", "n", ""),
        ("n = ", "n", ""),
        ("n ? 1 : ", "n", ""),
        ("f(", "n", ")"),
        ("(n + n * ", "n", " || n)"),
        ("{", "n;", "}"),
        ("for (;n;) ", "n", ""),
        ("if (n) ", "n", ""),
    ];
    for (open, middle, close) in nested {
        let text = |depth| {
            format!(
                "int f(int n) {{ {}{middle}{}; }}",
                open.repeat(depth),
                close.repeat(depth)
            )
        };
        let deepest = (1..300)
            .take_while(|&depth| read_text("a.kc", &text(depth), &TILE).is_ok())
            .count();
        assert!(deepest >= 63, "{open}");
        assert_refused("a.kc", &[(&text(10_000), 1, "levels deep")]);
    }
    let long = format!(
        "int f(int n) {{ {} return n{}; }}",
        "if (n == 0) n = 1; else ".repeat(5000),
        " + n".repeat(19_999)
    );
    assert_eq!(run("a.kc", &long, &scalars(&[2])), " -> 40000");
    let doubling: String = (0..40)
        .map(|level| format!("#define M{} M{level} M{level}\n", level + 1))
        .collect();
    assert_refused("a.kc", &[(&(doubling + "M40"), 41, "macros expand")]);
}

#[test]
fn damaged_programs_are_survived() {
    assert_damage_is_survived("a.kc", TOUR);
    assert_damage_is_survived(
        "a.kc",
        include_str!("../../../../tests/programs/set-a/qs.kc"),
    );
}
