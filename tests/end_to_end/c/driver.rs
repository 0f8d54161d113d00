//! What surrounds the code: files, linking, the entry point, intrinsics and refusals.

use super::{Project, assert_refusal, projects};
use crate::harness::printed;
use std::fs;

#[test]
fn files_link_by_the_rules_of_c() {
    let main = "#include <scale.h>
        static int own(void) { return 1; }
        __attribute__((weak)) int tuned(void) { return 2; }
        extern int absent(void) __attribute__((weak));
        extern int shared;
        int main(void) { printLn(own() + other() * SCALE + tuned() + shared + !absent + EXTRA); }";
    let other = "static int own(void) { return 7; }
        int shared = 5000;
        int other(void) { return own(); }
        int tuned(void) { return 300; }";
    let files = [
        ("main.c", main),
        ("other.c", other),
        ("again.c", "\nint other(void) { return 0; }"),
        ("more/scale.h", "#define SCALE 10"),
    ];
    for project in projects(&files) {
        project.prints("main.c other.c -I more -D EXTRA=40000", "45372\n");
        project.refuses(
            "main.c other.c again.c -Imore -DEXTRA",
            &[
                "`other` is defined in both other.c and again.c",
                "again.c:2",
            ],
        );
        project.refuses(
            "main.c -Imore -DEXTRA",
            &["`other` is not defined", "main.c:6"],
        );
    }
}

#[test]
fn the_entry_point_is_the_last_function_in_the_text() {
    let program = "static int helper(int x);
        void first(void) { printLn(helper(1)); }
        static int helper(int x) { return x + 1; } static void last(const unsigned char *restrict bytes, short *halves, signed char n) {
          printLn(bytes[1] + halves[2] + helper(n));
        }";
    for project in projects(&[("a.c", program), ("a.txt", "1 200"), ("b.txt", "1 2 -3000")]) {
        project.prints("a.c -o a.s -- @a.txt @b.txt 255", "-2800\n");
        assert!(
            fs::read_to_string(project.folder.path().join("a.s"))
                .unwrap()
                .contains("3 ptr:u8 ptr:s16 s8")
        );
        project.prints("a.c --entry first", "2\n");
        project.prints("a.c --entry helper -- 4", "");
        project.refuses("a.c --entry frist", &["did you mean `first`"]);
    }
}

#[test]
fn print_follows_the_type_unless_the_program_has_its_own() {
    let files = [
        (
            "typed.c",
            "void f(int x) { print(x); printLn(x + 0u); printLn((unsigned char)x); printLn(x * 5000000000); }",
        ),
        (
            "own.c",
            "void print(const char *text) { while (*text) putchar(*text++); } int main() { print(\"x\"); printLn(-1u); }",
        ),
        (
            "real.c",
            "int main() { printLn((_Float16)2.5); printLn(0.5f); printLn(1.5L); }",
        ),
        ("declared.c", "void printLn(); int main() { printLn(-3); }"),
    ];
    for project in projects(&files) {
        project.prints("typed.c -- -1", "-14294967295\n255\n-5000000000\n");
        project.prints("own.c", "x4294967295\n");
        project.prints("real.c", "2.5\n0.5\n1.5\n");
        project.prints("declared.c", "-3\n");
    }
}

#[test]
fn old_c_is_called_as_it_is_defined() {
    let program = "int main() { printf(\"%d %s %x\\n\", twice(4, 99), \"and\", 255); exit(0); }
        int twice(x) short x; { return 2 * x; }";
    projects(&[("a.c", program)]).for_each(|project| project.prints("a.c", "8 and ff\n"));
}

#[test]
fn what_older_clangs_only_warn_of_still_compiles() {
    let program = "static count = 2;
        void set(int *p) { *p = 3; }
        int nothing(void) { return; }
        void something(void) { return 1; }
        int main(void) {
          long n;
          void (*call)(long *) = set;
          int address = &n;
          set(&n), call(address), later();
          printLn(n + count);
        }
        int later(void) { return 0; }";
    projects(&[("a.c", program)]).for_each(|project| project.prints("a.c", "5\n"));
}

#[test]
fn the_header_reaches_the_tiles_operations() {
    let program = "#include <tile.h>
        void f(common short *far, int n) {
          static tile_4s16 near;
          tile_cmGetD((unsigned)&near, (unsigned)far, sizeof near);
          sync();
          tile_4s16 sum = tile_iadds_4s16(near, (tile_4s16){1, 32000, 3, 4});
          tile_vprintLn_4s16(sum);
          tile_vprintLn_4s32(tile_dist_4s32(n, 5));
          printLn(tile_imaxr_4s16(near) + tile_iadds_u8(200, n) + tile_brlz_s32(-n));
        }";
    let variable = "#include <tile.h>\nint f(int n) { return tile_dist_4s32(1, n)[0]; }";
    for project in projects(&[
        ("a.c", program),
        ("b.c", variable),
        ("a.txt", "10 1000 -30 40"),
    ]) {
        project.prints("a.c -- @a.txt 100", "11 32767 -27 44\n100 0 100 0\n1256\n");
        project.refuses(
            "b.c -- 1",
            &["argument 2 of `tile_dist_4s32` must be a constant", "b.c:2"],
        );
    }
}

#[test]
fn what_cannot_be_compiled_is_named_with_its_line() {
    let cases = [
        (
            "int main() {\n  __asm__(\"nop\");\n}",
            ["inline assembly", "a.c:2"],
        ),
        (
            "void *popen();\nint main() {\n  return !popen(\"a\", \"r\");\n}",
            ["`popen` is not defined", "a.c:3"],
        ),
        (
            "volatile __float128 x;\nint main() { return x > 0; }",
            ["float128", "a.c:"],
        ),
        (
            "volatile char big[2000000];\nint main() { return big[1]; }",
            ["`big` needs 2000000 bytes", "a.c:2"],
        ),
        (
            "int main() {\n  return 1 +;\n}",
            ["expected expression", "a.c:2:13"],
        ),
        ("\nvoid f(int x, ...) {}", ["cannot start in `f`", "a.c:2"]),
        ("int x;", ["a.c", "defines no function"]),
        (
            "#include <assert.h>\nint main() { assert(1 > 2); }",
            ["failed assertion", "a.c:2"],
        ),
        (
            "int f(volatile int n) { return f(n + 1) + n; }\nint main() { return f(0); }",
            ["stack overflow", "a.c"],
        ),
    ];
    for project in projects(&[]) {
        for (program, words) in cases {
            project.write("a.c", program);
            project.refuses("a.c", &words);
        }
    }
}

#[test]
fn a_file_may_have_any_name_and_encoding() {
    let program = "#include \"near.h\"\r\nint main() { printLn(NEAR + __LINE__); }\r\n";
    let utf16: Vec<_> = format!("\u{feff}{program}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for project in projects(&[
        ("in/near.h", "#define NEAR 40"),
        ("near.h", "#error"),
        ("in/-o.c", program),
    ]) {
        project.write("in/@$(a);\"b\\.C", format!("\u{feff}{program}"));
        project.write("in/wide.c", &utf16);
        project.write("latin.c", b"int main() { printLn(sizeof \"\xe9\"); }");
        for name in ["in/-o.c", "in/@$(a);\"b\\.C", "in/wide.c"] {
            project.prints(name, "42\n");
        }
        project.prints("latin.c", "2\n");
        // A name that starts with `@` is compiled as a copy, which must know what it is called.
        let name = "@é \t\n\x01\"\\1??).c";
        project.write(name, "int main() { puts(__FILE__); }");
        let output = project.command("").arg(name).output().unwrap();
        assert_eq!(printed(&output), Ok(format!("{name}\n")));
    }
}

#[test]
fn the_cache_is_only_a_help() {
    for project in projects(&[(
        "a.c",
        "int puts(const char *); int main() { puts(\"cached\"); }",
    )]) {
        let run = |cache: &str| {
            printed(
                &project
                    .command("a.c")
                    .env("XDG_CACHE_HOME", project.folder.path().join(cache))
                    .output()
                    .unwrap(),
            )
        };
        assert_eq!(run("cache").unwrap(), "cached\n");
        let files: Vec<_> = fs::read_dir(project.folder.path().join("cache/bowyer"))
            .unwrap()
            .collect();
        assert_eq!(files.len(), 1);
        fs::write(files[0].as_ref().unwrap().path(), "; damaged\n").unwrap();
        assert_eq!(run("cache").unwrap(), "cached\n");
        assert_eq!(run("a.c/cannot exist").unwrap(), "cached\n");
    }
}

#[test]
fn without_clang_the_error_says_how_to_get_it() {
    let project = Project::new("", &[("a.c", "int main() {}")]);
    assert_refusal(
        &project.command("a.c").env("PATH", "").output().unwrap(),
        &["apt install clang"],
    );
    assert_refusal(
        &project
            .command("a.c")
            .env("BOWYER_CLANG", "no/clang")
            .output()
            .unwrap(),
        &["no/clang"],
    );
}

/// The profile has the blocks of release 0.1.0's library, and of the program as clang 14 gives it.
#[test]
fn a_stored_profile_outlives_the_library_that_it_was_recorded_with() {
    let program = include_str!("../../formats/1/squares.c");
    let profile = include_str!("../../formats/1/squares-profile.json");
    let changed = program.replace("i * i", "i * i + 1");
    let files = [("a.c", program), ("b.c", &changed), ("a.json", profile)];
    for project in projects(&files).filter(|it| it.clang == "clang-14") {
        let output = project.run("a.c -O0 --use-profile a.json");
        assert_eq!(printed(&output).unwrap(), "20540 10270.0\ndone\n");
        project.refuses(
            "b.c -O0 --use-profile a.json",
            &["`main` differs near line 12"],
        );
    }
}
