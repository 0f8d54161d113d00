//! `analyze`, against schedules worked out by hand.

use crate::Folder;
use serde_json::Value;
use std::fs;

/// On `black-arrow`, an access takes two cycles and all else one.
const BLOCK: &str = "name: block
body: |
  bb.0:
    %a = ld.1s32 %r5_0, 4
    %b = ld.1s32 %r5_0, 8
    %d = isub.1s32 %r7_0, 1
    %p = imul.1s32 %a, %b
    %s = iadd.1s32 %p, %d
    st.1s32 %s, %r5_0, 0
    brnz.1s32 %d, %bb.0
  bb.1:
    RET
";

fn analysis(folder: &Folder, line: &str) -> Value {
    let (json, _) = folder.expect(0, &format!("analyze --report - {line}"));
    json.parse().unwrap()
}

#[test]
fn a_block_has_its_worked_schedules() {
    let folder = Folder::new();
    fs::write(folder.path("block.mir"), BLOCK).unwrap();
    let block = |options: &str| {
        let all = analysis(&folder, &format!("block.mir -O0 {options}"));
        let mut blocks = all["blocks"].as_array().unwrap().iter();
        let found = blocks.find(|it| it["operations"].as_array().unwrap().len() == 7);
        found.unwrap().clone()
    };
    let column = |block: &Value, key: &str| -> Vec<u64> {
        let operations = block["operations"].as_array().unwrap().iter();
        operations.map(|it| it[key].as_u64().unwrap()).collect()
    };
    let wide = block("--resources 3");
    assert_eq!(column(&wide, "asap"), [0, 0, 0, 2, 3, 4, 1]);
    assert_eq!(column(&wide, "alap"), [0, 0, 2, 2, 3, 4, 5]);
    assert_eq!(column(&wide, "slack"), [0, 0, 2, 0, 0, 0, 4]);
    assert_eq!(column(&wide, "list"), [0, 0, 0, 2, 3, 4, 5]);
    assert_eq!([&wide["serial"], &wide["critical_path"]], [10.0, 6.0]);
    let one_port = block("--resources 3 --memory-ports 1");
    assert_eq!(column(&one_port, "list"), [0, 1, 0, 3, 4, 5, 6]);
    assert_eq!(column(&block(""), "list"), [0, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_tiles_cycles_are_those_of_its_run_and_exceed_each_bound() {
    let folder = Folder::new();
    let line = "sum.kc --target tiny --solver fast";
    let tile = &analysis(&folder, &format!("{line} -- @a.txt 3 0"))["tile"];
    let (_, summary) = folder.expect(0, &format!("run {line} -- @a.txt 3 0"));
    let keys = ["dependences", "unit_bound", "unit_schedule", "cycles"];
    let cycles = keys.map(|key| tile[key].as_f64().unwrap());
    assert!(
        cycles.is_sorted() && 0.0 < cycles[0] && cycles[0] < cycles[3],
        "{tile}"
    );
    assert!(
        summary.starts_with(&format!("{} cycles", cycles[3])),
        "{summary}"
    );
}
