//! What `gen` writes for a tile that uses state, several results and restricted units.

use crate::load;
use bowyer_model::Target;
use bowyer_specgen::{Format, Spec, emit};

const ISA: &str = r#"name: more
extends: black-arrow-0.5
state:
  acc: {type: s64, units: [ALU], count: 2}
operations:
  ldpi: {units: [MEM], types: [1s32], operands: [address at, address step], meaning: "load(at); at = at + step"}
  mac: {units: [ALU], types: [1s32], operands: [a, b], meaning: "acc = acc + s64(a) * s64(b)", latency: 2}
"#;

const TILE: &str = "name: varied
isa: more.yaml
buses: 2
registers: 8
banks: {count: 4, bytes: 8}
immediates: {bits: 12, long: 2}
neighbours: all
units:
  - {type: BR, width: 32}
  - {type: MEM, latency: 2}
  - {type: ALU, latencies: {idiv: 9, imul: 3}, occupancies: {idiv: all, imul: 2}}
  - {type: ALU, width: 64, without: [idiv, imul.2s32, 8u8]}
  - {type: ALU, only: [iadd, isub.1s32, icopy]}
  - {type: SHIFT, without: [vectors]}
";

fn varied(tile: &str) -> Target {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("more.yaml"), ISA).unwrap();
    Spec::parse(tile, folder.path().join("tile.yaml"))
        .unwrap()
        .into_target()
}

#[test]
fn a_tile_file_loads_as_the_tile_that_it_was_written_from() {
    for tile in [TILE, &TILE.replace("buses: 2", "buses: 2\nwidth: 64")] {
        let target = varied(tile);
        assert!(varied(&emit(&target, Format::Tile)) == target);
    }
    let dsp = load(include_str!("../../../specs/tiles/dsp.yaml")).unwrap();
    assert!(load(&emit(&dsp, Format::Tile)).unwrap() == dsp);
}

#[test]
fn each_form_shows_the_features() {
    let target = varied(TILE);
    let expectations: [(_, &[&str]); 5] = [
        (
            Format::Tile,
            &[
                "without: [idiv, ",
                "only: [",
                "occupancies: {imul: 2, idiv: all}",
            ],
        ),
        (Format::Classes, &["State_acc2: acc2_0 acc2_1\n"]),
        (
            Format::Instructions,
            &["mac.1s32_reg_reg_acc_ALU_3_main\n", "GET_ACC_ALU_2_main\n"],
        ),
        (
            Format::Specsgen,
            &[
                "dst1: [register, def, WregDstRegs1, 0]",
                "dst: [register, def, State_acc2, 1]",
                "ALU_2_main_for_9_itinerary",
            ],
        ),
        (
            Format::Svg,
            &[
                "in 4 banks 8 bytes wide",
                "8 × 64 bits",
                "State acc: 2 × s64",
                "busy for 9 cycles with idiv",
            ],
        ),
    ];
    for (format, phrases) in expectations {
        let text = emit(&target, format);
        for phrase in phrases {
            assert!(text.contains(phrase), "no `{phrase}` in {format:?}");
        }
    }
    let instructions = emit(&target, Format::Instructions);
    let names: std::collections::BTreeSet<_> = instructions.lines().collect();
    assert_eq!(names.len(), instructions.lines().count());
    assert!(
        names.contains("idiv.1s32_reg_reg_ALU_2_main")
            && !names.contains("idiv.1s32_reg_reg_ALU_3_main")
    );
}
