//! Programs that run on several tiles.

use crate::Folder;
use crate::common::{available, clangs};
use serde_json::{Value, json};
use std::fs;
use std::process::Command;

const TILE: &str = "{name: t, isa: grid-1.0, buses: 1, registers: 8, neighbours: all,
    common_memory: {bytes: 4096, latency: 10, bandwidth: 4}, units: [BR, {type: MEM, latency: 3}, ALU, SHIFT]}";

/// Runs a listing for so many tiles of [`TILE`]. `;` breaks a line.
fn run_listing(status: i32, tiles: &str, body: &str) -> (String, String) {
    let folder = Folder::new();
    folder.put("t.yaml", TILE);
    let body = body.replace(';', "\n");
    folder.put("a.s", &format!("{tiles}\n4 BR MEM ALU SHIFT\n0\n{body}"));
    folder.expect(status, "run a.s --target t.yaml --report -")
}

/// Verifies the body of a C function on two tiles. Gives `None` if there is no clang.
fn run_c(status: i32, body: &str) -> Option<(String, String)> {
    clangs().first()?;
    let folder = Folder::new();
    folder.put("t.yaml", TILE);
    let opening =
        "#include <stdio.h>\n#include <tile.h>\nint own[4];\nvoid run(common int *shared) {";
    folder.put("a.c", &format!("{opening}\n{body}\n}}"));
    let line = "run a.c --target t.yaml --tiles 2x1 --solver fast --verify -- zeros:8";
    Some(folder.expect(status, line))
}

#[test]
fn copies_take_turns_and_overlap_with_computing() {
    let body = "* 1 cmGet none 3 i 0 i 0 i 30; *; *; * 1 cmWait none 1 i 0; * 1 cmBarrier none 0";
    let report: Value = run_listing(0, "2 1", body).0.parse().unwrap();
    // The turns are cycles 1 to 9 and 9 to 17. Each tile asks to wait at the end of cycle 3.
    let tiles = json!([
        {"cycles": 28, "copy_waits": 15, "barrier_waits": 8},
        {"cycles": 28, "copy_waits": 23, "barrier_waits": 0},
    ]);
    assert_eq!(
        (&report["tiles"], &report["common_busy"]),
        (&tiles, &json!(16))
    );
}

#[test]
fn a_ninth_copy_waits_for_the_first_and_the_end_for_all() {
    let report = |copies| {
        let body = "* 1 cmPut none 3 i 0 i 0 i 4;".repeat(copies) + &"*;".repeat(20);
        run_listing(0, "1 1", &body).0.parse::<Value>().unwrap()
    };
    assert_eq!(report(8)["cycles"], 28);
    // The first is complete in cycle 12, and the ninth is asked for in cycle 9.
    assert_eq!(report(9)["cycles"], 32);
    let last: Value = run_listing(0, "1 1", "* 1 cmPut none 3 i 0 i 0 i 4")
        .0
        .parse()
        .unwrap();
    assert_eq!(last["cycles"], 12);
}

#[test]
fn what_goes_wrong_is_named_with_its_tile() {
    let first_alone = "* 2 hostCall u32 2 i 12 i 0; * 0 brnz u32 2 b 2 i 3; * 1 cmBarrier none 0";
    for (tiles, body, phrase) in [
        (
            "1 2",
            first_alone,
            "tile 0 waits at the barrier, but tile 1 has ended",
        ),
        (
            "1 2",
            "* 1 cmGet none 3 i 0 i 4090 i 7",
            "outside common memory",
        ),
        ("1 2", "* 2 idiv s32 2 i 1 i 0", "on tile 0"),
        // Tile 0 runs first, but faults a cycle later.
        (
            "1 2",
            "* 2 hostCall u32 2 i 12 i 0; * 0 brnz u32 2 b 2 i 3; *; * 2 idiv s32 2 i 1 i 0",
            "on tile 1",
        ),
        (
            "1 2",
            "* 1 cmGetD none 3 i 0 i 0 i 0; *; *",
            "must use `tile_get`",
        ),
        ("0 2", "*", "a grid has 1 to 256 tiles"),
        ("2x2", "*", "tiles across and down"),
    ] {
        let (_, error) = run_listing(1, tiles, body);
        assert!(error.contains(phrase), "{error}");
    }
}

#[test]
fn a_barrier_orders_copies_and_prints() {
    let body = "int me = tile_number(), got;
        own[0] = 7 + me;
        tile_put(shared + me, own, 4);
        if (me == 1) puts(\"first\");
        tile_barrier();
        tile_get(&got, shared + 1 - me, 4);
        tile_wait(0);
        if (me == 0) printf(\"%d of %d\\n\", got, tile_count());";
    if let Some((output, _)) = run_c(0, body) {
        assert_eq!(output, "first\n8 of 2\n");
    }
}

#[test]
fn races_are_named_with_their_lines() {
    for (body, phrase) in [
        (
            "tile_put(shared + tile_number(), own, 4);\ntile_wait(0); tile_get(own, shared, 8);",
            "a race: tiles",
        ),
        (
            "tile_get(own, shared, 16);\nputchar(own[3]);",
            "a race: this load",
        ),
        (
            "tile_put(shared + 4 * tile_number(), own, 16);\nown[1] = 2;",
            "a race: this store",
        ),
    ] {
        if let Some((_, error)) = run_c(1, body) {
            assert!(error.contains(phrase) && error.contains("a.c:6"), "{error}");
        }
    }
}

#[test]
fn the_example_blurs_alike_on_any_grid() {
    if clangs().is_empty() {
        return;
    }
    let (folder, width, rows) = (Folder::new(), 256, 64);
    let image = Vec::from_iter((0..width * (rows + 2)).map(|it| (it * it / 7 + it) as u8));
    fs::write(folder.path("in.raw"), &image).unwrap();
    folder.put("blur.c", include_str!("../../examples/grid/blur.c"));
    let blurred = |at: usize| {
        let (row, x) = (at - at % width, at % width);
        let column = |x: usize| [0, 1, 1, 2].map(|y| u32::from(image[row + y * width + x]));
        let near = [x.saturating_sub(1), x, x, (x + 1).min(width - 1)];
        ((near.into_iter().flat_map(column).sum::<u32>() + 8) / 16) as u8
    };
    let expected = Vec::from_iter((0..width * rows).map(blurred));
    let cycles = |program: &str| {
        let options = "--target grid --report - --save 2=out.raw -- @in.raw zeros:16384 16";
        let (report, _) = folder.expect(0, &format!("run {program} {options}"));
        assert!(
            fs::read(folder.path("out.raw")).unwrap() == expected,
            "{program}"
        );
        report.parse::<Value>().unwrap()["cycles"].as_f64().unwrap()
    };
    let four = cycles("blur.c --solver fast --tiles 2x2 --verify --emit image -o blur.img");
    assert_eq!(cycles("blur.img"), four);
    assert!(cycles("blur.img --tiles 1x1") > 3.2 * four);
    cycles("blur.img --tiles 7x3");
}

#[test]
fn copies_are_verified_without_their_padding_and_within_their_objects() {
    let padded = "volatile int junk[4] = {-1, -1, -1, -1};
        struct { char c; int i; } own = {1, junk[0]};
        tile_put(shared + 2 * tile_number(), &own, 8);
        tile_wait(0);";
    for (status, body, phrase) in [
        (0, padded, "verified"),
        (
            1,
            "int more[4]; tile_get(more, shared, 16);",
            "a race: this return",
        ),
        (1, "tile_get(own, own + 2, 4);", "takes a local object"),
    ] {
        if let Some((_, said)) = run_c(status, body) {
            assert!(said.contains(phrase), "{said}");
        }
    }
}

/// A folder with a tile that Icarus builds quickly, and a listing for 2x2 of them. `None` if Icarus is missing.
fn for_verilog(body: &str) -> Option<Folder> {
    let folder = available("iverilog", &["-V"]).then(Folder::new)?;
    let alu = "{type: ALU, only: [icopy, const, iadd.1s32, print, printLn, hostCall]}";
    let small = format!("{alu}], width: 32, memory: 256, code_memory: 256}}");
    folder.put("t.yaml", &TILE.replace("ALU, SHIFT]}", &small));
    let opening = "2 2;3 BR MEM ALU;0;.data 0 0102030405;* 2 hostCall u32 2 i 12 i 0";
    folder.put("a.s", &format!("{opening};{body}").replace(';', "\n"));
    Some(folder)
}

fn testbench(folder: &Folder) -> [String; 2] {
    folder.expect(0, "rtl a.s --target t.yaml -o out");
    let mut command = Command::new("sh");
    command.args(["-c", "iverilog -g2012 tile.v testbench.v && vvp -n a.out"]);
    let output = command.current_dir(folder.path("out")).output().unwrap();
    [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap())
}

#[test]
fn the_testbench_keeps_the_order_of_prints_and_names_a_deadlock() {
    let prints = "* 2 print s32 1 b 2; *; * 2 printLn s32 1 b 2";
    // Tile 0 waits longest, since its copy comes last.
    let copies =
        "* 0 brnz u32 2 b 2 i 7; *; *; * 1 cmPut none 3 i 0 b 2 i 5; * 1 cmWait none 1 i 0";
    let Some(folder) = for_verilog(&format!("{prints}; {copies}; {prints}")) else {
        return;
    };
    let (output, summary) = folder.expect(0, "run a.s --target t.yaml --rtl");
    assert_eq!(output, "00\n11\n22\n33\n11\n22\n33\n00\n");
    let cycles = summary.split(' ').next().unwrap();
    assert_eq!(testbench(&folder)[0], format!("{output}cycles={cycles}\n"));

    let folder = for_verilog("* 0 brnz u32 2 b 2 i 3; * 1 cmBarrier none 0").unwrap();
    assert!(testbench(&folder)[1].starts_with("error: deadlock"));
}

#[test]
fn a_broken_arbiter_or_copier_fails_the_comparison() {
    let Some(folder) = for_verilog("* 1 cmPut none 3 i 0 b 2 i 5") else {
        return;
    };
    let (verilog, _) = folder.expect(0, "gen t.yaml --emit verilog");
    for (right, wrong, phrase) in [
        ("WAIT = LATENCY - 1", "WAIT = LATENCY", "count of cycles"),
        (
            "{data, mask,",
            "{~data, mask,",
            "the byte at common address 0",
        ),
        ("wants & -wants", "wants", "of tile 1"),
    ] {
        assert!(verilog.contains(right));
        folder.put("broken.v", &verilog.replace(right, wrong));
        let (_, error) = folder.expect(1, "run a.s --target t.yaml --rtl-file broken.v");
        assert!(error.contains(phrase), "{error}");
    }
}

#[test]
fn only_a_tile_that_calls_the_grid_has_its_hardware_and_its_price() {
    let folder = Folder::new();
    folder.put("a.s", "2 1\n4 BR MEM ALU SHIFT\n0\n*");
    for line in [
        "rtl a.s --target tiny -o out",
        "synth tiny --estimate --tiles 2x2",
    ] {
        assert!(
            folder
                .expect(1, line)
                .1
                .contains("cannot be part of a grid")
        );
    }
    let (report, _) = folder.expect(0, "synth grid --estimate --tiles 3x2 --report -");
    let report: Value = report.parse().unwrap();
    let figure = |path| report.pointer(path).unwrap().as_f64().unwrap();
    let common = &report["grid"]["common_memory"];
    let bits = ["banks", "words", "bits"].map(|it| common[it].as_u64().unwrap());
    assert_eq!(bits.iter().product::<u64>(), 8 << 24);
    for [whole, own, shared] in [
        ["/grid/area", "/area", "/grid/hub_area"],
        [
            "/grid/memory_area",
            "/memory_area",
            "/grid/common_memory/area",
        ],
    ] {
        assert!(figure(shared) > 0.0);
        assert!((figure(whole) - 6.0 * figure(own) - figure(shared)).abs() < 1.0);
    }
}

#[test]
fn a_fault_is_named_though_another_tile_never_ends() {
    let Some(folder) = for_verilog("* 0 brz u32 2 b 2 i 1; * 1 cmGet none 3 i 0 i 4090 i 7") else {
        return;
    };
    let (_, error) = folder.expect(1, "run a.s --target t.yaml --max-cycles 50 --rtl");
    for phrase in [
        "outside common memory",
        "on tile 1",
        "agrees up to this error",
    ] {
        assert!(error.contains(phrase), "{error}");
    }
}
