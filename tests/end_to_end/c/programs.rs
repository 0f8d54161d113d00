//! Whole programs, which must print what the host's build of them prints.

use super::{Project, projects};
use crate::harness::{Case, ROOT, assert_all_pass, available, printed, tile_file};
use std::fs;
use std::path::Path;

/// A project for each clang that holds the program as `program.c`, and what it must print.
fn prepared(name: &str) -> impl Iterator<Item = (Project, String)> {
    let read = |name: &str| {
        fs::read_to_string(Path::new(ROOT).join("tests/programs/c").join(name)).unwrap()
    };
    let (program, header) = (read(&format!("{name}.c")), read("check.h"));
    let projects: Vec<_> = projects(&[("program.c", &program), ("check.h", &header)]).collect();
    projects.into_iter().map(|project| {
        let flags = "-w -fwrapv -fsigned-char -ffp-contract=off program.c -lm -o host";
        printed(&project.tool("cc").args(flags.split(' ')).output().unwrap()).unwrap();
        let expected = printed(&project.tool("./host").output().unwrap()).unwrap();
        (project, expected)
    })
}

macro_rules! as_on_the_host {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            prepared(stringify!($name)).for_each(|(project, expected)| project.prints("program.c", &expected));
        }
    )*};
}

as_on_the_host!(
    calls, floats, formats, integers, jumps, layout, library, math, runtime, scanning, special,
    vectors, wide
);

#[test]
fn files() {
    for (project, expected) in prepared("files") {
        project.prints("program.c --files .", &expected);
    }
}

/// These targets pass structs in registers and align variable arguments, and `-O3` vectorises.
#[test]
fn ir_made_by_the_user_runs_too() {
    let cases = [
        ("calls", "--target=armv7-none-eabi -O1 -g"),
        ("calls", "--target=riscv32-unknown-elf -O0"),
        (
            "layout",
            "--target=i686-linux-gnu -msse2 -O3 -fno-discard-value-names",
        ),
        ("library", "--target=i686-linux-gnu -msse2 -O3"),
    ];
    for (name, flags) in cases {
        for (project, expected) in prepared(name) {
            let mut clang = project.tool(project.clang);
            clang.args(flags.split(' ')).args(
                "-S -emit-llvm -fwrapv -fsigned-char -fno-builtin -nostdlibinc program.c"
                    .split(' '),
            );
            printed(
                &clang
                    .arg(format!("-I{ROOT}/runtime/front/libc/include"))
                    .output()
                    .unwrap(),
            )
            .unwrap();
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
    let mut cases: Vec<_> = files
        .filter(|file| file.extension().is_some_and(|it| it == "kc"))
        .map(as_c)
        .collect();
    for name in ["calls", "layout"] {
        let program = Path::new(ROOT).join(format!("tests/programs/c/{name}.c"));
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
