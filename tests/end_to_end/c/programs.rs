//! Whole programs, which must print what the host's build of them prints.

use super::{Project, projects};
use crate::harness::{Case, ROOT, assert_all_pass, available, printed, tile_file};
use std::fs;
use std::path::Path;

/// A project for each clang that holds one of the programs, and what it must print.
pub fn prepared(file: &str) -> impl Iterator<Item = (Project, String)> {
    let read = |name: &str| {
        fs::read_to_string(Path::new(ROOT).join("tests/programs/c").join(name)).unwrap()
    };
    let (program, header) = (read(file), read("check.h"));
    let projects: Vec<_> = projects(&[(file, &program), ("check.h", &header)]).collect();
    let compiler = if file.ends_with(".c") { "cc" } else { "c++" };
    let flags = format!("-w -fwrapv -fsigned-char -ffp-contract=off {file} -lm -o host");
    let expected = projects.first().map(|project| {
        printed(
            &project
                .tool(compiler)
                .args(flags.split(' '))
                .output()
                .unwrap(),
        )
        .unwrap();
        printed(&project.tool("./host").output().unwrap()).unwrap()
    });
    projects.into_iter().zip(expected.into_iter().cycle())
}

macro_rules! as_on_the_host {
    ($extension:literal: $($name:ident),*) => {$(
        #[test]
        fn $name() {
            let file = concat!(stringify!($name), $extension);
            prepared(file).for_each(|(project, expected)| project.prints(file, &expected));
        }
    )*};
}

as_on_the_host!(
    ".c": calls, floats, formats, halves, integers, jumps, lanes, layout, library, livermore, math, overlaps, recursion, runtime,
    scanning, special, vectors, wide, words
);
as_on_the_host!(".cpp": classes, headers);

#[test]
fn files() {
    for (project, expected) in prepared("files.c") {
        project.prints("files.c --files .", &expected);
    }
}

/// These targets pass structs in registers and align variable arguments, and `-O3` vectorises.
#[test]
fn ir_made_by_the_user_runs_too() {
    let cases = [
        ("calls.c", "--target=armv7-none-eabi -O1 -g"),
        ("calls.c", "--target=riscv32-unknown-elf -O0"),
        (
            "layout.c",
            "--target=i686-linux-gnu -msse2 -O3 -fno-discard-value-names",
        ),
        (
            "classes.cpp",
            "--target=i386-linux-gnu -std=c++17 -fno-exceptions -fsized-deallocation -O1",
        ),
        ("library.c", "--target=i686-linux-gnu -msse2 -O3"),
    ];
    for (name, flags) in cases {
        for (project, expected) in prepared(name) {
            let mut clang = project.tool(project.clang);
            let common =
                "-S -emit-llvm -fwrapv -fsigned-char -fno-builtin -nostdlibinc -o program.ll";
            clang
                .args(flags.split(' '))
                .args(common.split(' '))
                .arg(name);
            if name.ends_with(".cpp") {
                clang.arg(format!("-I{ROOT}/runtime/front/libc/c++"));
            }
            clang.arg(format!("-I{ROOT}/runtime/front/libc/include"));
            printed(&clang.output().unwrap()).unwrap();
            assert_eq!(
                printed(&project.run("program.ll")),
                Ok(expected),
                "{} {flags}",
                project.clang
            );
        }
    }
}

#[test]
fn kudzul_and_the_library_stay_within_the_referees_subset() {
    if !available("clang", &["--version"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let sets = ["set-a", "set-b", "set-w", "loops"]
        .map(|set| Path::new(ROOT).join("tests/programs").join(set));
    let files = sets
        .iter()
        .flat_map(|set| fs::read_dir(set).unwrap())
        .map(|file| file.unwrap().path());
    let as_c = |source: std::path::PathBuf| {
        let program = folder
            .path()
            .join(source.with_extension("c").file_name().unwrap());
        fs::copy(&source, &program).unwrap();
        Case::from_source(&program, &source)
    };
    let sources: std::collections::BTreeSet<_> = files
        .filter(|file| file.extension().is_some_and(|it| it == "kc"))
        .collect();
    let mut cases: Vec<_> = (sources.into_iter().step_by(bowyer_random::stride(4)))
        .map(as_c)
        .collect();
    for name in ["calls.c", "layout.c"] {
        let program = Path::new(ROOT).join(format!("tests/programs/c/{name}"));
        cases.extend(prepared(name).next().map(|(_, expected)| Case {
            program,
            arguments: Vec::new(),
            expected,
        }));
    }
    let judge = |case: &Case| {
        case.judge(&tile_file("black-arrow"), &["--solver", "fast"])
            .map(drop)
    };
    assert_all_pass(cases.iter().map(judge));
}
