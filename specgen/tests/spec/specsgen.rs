//! `--emit specsgen`, read by the rules of Unison's `specsgen` (its `SimpleYaml`, `HsGen` and
//! `OperandInfoGen` modules).

use crate::{BLACK_ARROW, load};
use bowyer_specgen::{Format, emit};
use serde_yaml::Value;
use std::collections::BTreeMap;

/// By name, with each child filled in from its parent.
fn instructions(tile: &str) -> BTreeMap<String, Value> {
    let text = emit(&load(tile).unwrap(), Format::Specsgen);
    let file: Value = serde_yaml::from_str(&text).unwrap();
    let mut all = BTreeMap::<String, Value>::new();
    let groups = list(&file["instruction-set"]).iter();
    for written in groups.flat_map(|group| list(&group["instructions"])) {
        let parent = written["parent"].as_str().map(|name| &all[name]);
        let mut whole = parent.unwrap_or(written).clone();
        for (key, value) in whole.as_mapping_mut().unwrap() {
            *value = written.get(key).unwrap_or(value).clone();
        }
        let id = written["id"].as_str().unwrap();
        assert!(all.insert(id.into(), whole).is_none(), "{id} is repeated");
    }
    all
}

fn list(value: &Value) -> &[Value] {
    value.as_sequence().map_or(&[], Vec::as_slice)
}

fn operand<'a>(instruction: &'a Value, name: &Value) -> &'a Value {
    let mut operands = list(&instruction["operands"]).iter();
    operands.find_map(|it| it.get(name)).unwrap()
}

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

#[test]
fn every_instruction_has_what_specsgen_asks_of_it() {
    let all = instructions(BLACK_ARROW);
    let names = emit(&load(BLACK_ARROW).unwrap(), Format::Instructions);
    assert!(names.lines().all(|name| all.contains_key(name)));
    for (id, it) in &all {
        assert!(["linear", "branch", "copy"].contains(&it["type"].as_str().unwrap()));
        let itinerary = it["itinerary"].as_str().unwrap();
        assert!(itinerary.starts_with(char::is_uppercase), "{id}");
        for (key, role) in [("uses", "use"), ("defines", "def")] {
            for operand in list(&it[key]).iter().map(|name| operand(it, name)) {
                let is_register = operand[0] == "register" && operand[1] == role;
                assert!(is_register || operand == "bound" || operand == "label");
            }
        }
    }
}

#[test]
fn an_instruction_has_its_units_classes_and_latency_and_its_operations_effects() {
    let slower = BLACK_ARROW.replace("latency: 2", "latency: 5");
    let all = instructions(&slower);
    let add = "{id: iadd.1s32_i_reg_ALU_2_main, type: linear, size: 1, affects: ~, affected-by: ~,
        operands: [dst: [register, def, Result2, 0], src0: bound, src1: [register, use, In2]],
        uses: [src0, src1], defines: [dst], itinerary: ALU_2_main_itinerary}";
    assert_eq!(all["iadd.1s32_i_reg_ALU_2_main"], yaml(add));
    let (memory, output) = (yaml("[mem: memory]"), yaml("[output: memory]"));
    for load in ["ld.1s32_reg_i_MEM_1_main", "ld.w_sp"] {
        let result = operand(&all[load], &"dst".into());
        assert_eq!(*result, yaml("[register, def, Result1, 4]"));
        assert_eq!(all[load]["affected-by"], memory);
    }
    assert_eq!(all["st.1s32_reg_reg_i_MEM_1_main"]["affects"], memory);
    assert_eq!(all["printLn.1s32_reg_ALU_2_main"]["affects"], output);
}
