//! Images: writing, running and disassembling them, and the size of code memory.

use crate::Folder;
use serde_json::Value;
use std::fs;

const ARGUMENTS: &str = "-- @a.txt 3 -90";

#[test]
fn an_image_of_any_name_runs_and_disassembles_to_its_listing() {
    let folder = Folder::new();
    for (tile, name) in [("black-arrow", "a.img"), ("dsp", "a"), ("tiny", "a.c")] {
        let options = format!("--target {tile} --solver fast");
        let (listing, _) = folder.expect(0, &format!("compile sum.kc {options} --report 1.json"));
        folder.expect(
            0,
            &format!("compile sum.kc {options} --emit image -o {name}"),
        );
        let disassembled = folder.expect(0, &format!("compile {name} {options} --emit asm"));
        assert_eq!(disassembled.0, listing);
        let run = format!("run {name} {options} --report 2.json {ARGUMENTS}");
        assert_eq!(folder.expect(0, &run).0, "-10\n");
        let [compiled, read] =
            ["1.json", "2.json"].map(|it| folder.read(it).parse::<Value>().unwrap());
        assert!(read["code_bytes"].is_u64() && read["code_bytes"] == compiled["code_bytes"]);
    }
    folder.expect(0, &format!("view a.img -o page.html {ARGUMENTS}"));
    folder.expect(0, "analyze a.img");
    let moved =
        "compile a.img --from black-arrow --target tiny --solver fast --emit image -o b.img";
    folder.expect(0, moved);
    let run = format!("run b.img --target tiny {ARGUMENTS}");
    assert_eq!(folder.expect(0, &run).0, "-10\n");
}

#[test]
fn a_listing_is_assembled_as_it_stands_and_its_faults_show_their_line() {
    let folder = Folder::new();
    folder.put(
        "a.s",
        "1 1\n4 BR MEM ALU SHIFT\n0\n*\n*\n* 2 idiv u8 2 i 7 i 256\n",
    );
    folder.expect(0, "compile a.s --target tiny --as-is --emit image -o a.img");
    let (_, error) = folder.expect(1, "run a.img --target tiny");
    assert!(
        error.contains("| * 2 idiv u8 2 i 7 i 256") && error.contains("in cycle 2"),
        "{error}"
    );
    folder.expect(2, "compile sum.kc --as-is");
}

#[test]
fn a_damaged_image_and_another_tiles_are_refused() {
    let folder = Folder::new();
    folder.expect(
        0,
        "compile sum.kc --solver fast --target tiny --emit image -o a.img",
    );
    assert!(
        folder
            .expect(1, "run a.img")
            .1
            .contains("`tiny`, not for `black-arrow`")
    );
    folder.expect(0, "new --from tiny --name renamed -o same.yaml");
    folder.expect(0, &format!("run a.img --target same.yaml {ARGUMENTS}"));
    folder.expect(0, "new --from tiny --name tiny --buses 3 -o other.yaml");
    assert!(
        folder
            .expect(1, "run a.img --target other.yaml")
            .1
            .contains("of the same name")
    );

    let image = fs::read(folder.path("a.img")).unwrap();
    let flipped = |at: usize| [&image[..at], &[!image[at]], &image[at + 1..]].concat();
    for (bytes, cause) in [
        (flipped(0), "its first 8 bytes"),
        (flipped(17), "its checksum is wrong"),
        (image[..40].to_vec(), "bytes, not 40"),
        (Vec::new(), "is not an image"),
    ] {
        fs::write(folder.path("b.img"), bytes).unwrap();
        let (_, error) = folder.expect(1, "run b.img --target tiny");
        assert!(error.contains("b.img") && error.contains(cause), "{error}");
    }
}

#[test]
fn bachs_format_has_a_size_but_no_image() {
    let folder = Folder::new();
    let line = "compile sum.kc --solver fast --emit bach -o a.s --report -";
    assert!(folder.expect(0, line).0.parse::<Value>().unwrap()["code_bytes"].is_u64());
    let (_, error) = folder.expect(1, "compile a.s --as-is --emit image -o a.img");
    assert!(error.contains("no `g` operand"), "{error}");
}

#[test]
fn a_given_size_of_code_memory_binds_every_compile() {
    let folder = Folder::new();
    let (tile, _) = folder.expect(0, "gen tiny --emit tile");
    let compile = |status, bytes: u64| {
        folder.put("t.yaml", &format!("code_memory: {bytes}\n{tile}"));
        folder.expect(
            status,
            "compile sum.kc --solver fast --target t.yaml -o a.s --report -",
        )
    };
    let needed = compile(0, 60_000).0.parse::<Value>().unwrap()["code_bytes"]
        .as_u64()
        .unwrap();
    assert!(needed > 300, "addresses must keep their size");
    compile(0, needed);
    let (_, error) = compile(1, needed - 5);
    assert!(
        error.contains(&format!("needs {needed} bytes of code memory, 5 more")),
        "{error}"
    );
}

#[test]
fn the_default_size_binds_only_an_image() {
    let folder = Folder::new();
    let bundle = "* 2 constVec 8u16 8 i 1 i 2 i 3 i 4 i 5 i 6 i 7 i 8\n";
    folder.put(
        "a.s",
        &format!("1 1\n4 BR MEM ALU SHIFT\n0\n{}", bundle.repeat(60_000)),
    );
    folder.expect(0, "run a.s --target tiny");
    let (_, error) = folder.expect(1, "compile a.s --target tiny --as-is --emit image -o a.img");
    assert!(error.contains("more than the 1048576 of `tiny`"), "{error}");
}
