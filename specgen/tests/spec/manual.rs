//! The reference manual of a tile.

use crate::{SMALL, extended, load};
use bowyer_model::Target;
use bowyer_specgen::{Format, emit};

fn dsp() -> Target {
    load(include_str!("../../../specs/tiles/dsp.yaml")).unwrap()
}

/// The words of some HTML, with a bar after each cell.
fn words(html: &str) -> String {
    let html = html
        .replace("</td>", " | ")
        .replace("</d", " </d")
        .replace("</small>", " ");
    let pieces = html
        .split('<')
        .map(|it| it.split_once('>').map_or(it, |it| it.1));
    let text = String::from_iter(pieces)
        .replace("&lt;", "<")
        .replace("&gt;", ">");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[track_caller]
fn assert_says(target: &Target, phrases: &[&str]) {
    let text = words(&emit(target, Format::Manual));
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in:\n{text}");
    }
}

#[test]
fn each_operation_that_runs_has_an_entry_and_each_link_a_target() {
    let lean = SMALL.replace("type: ALU,", "type: ALU, without: [idiv],");
    for target in [dsp(), load(&lean).unwrap()] {
        let page = emit(&target, Format::Manual);
        for opcode in target.isa.opcodes() {
            let mut units = target.datapath.units.iter();
            let runs = units.any(|it| it.runs_at_some_type(&target.isa, opcode));
            let name = &target.isa.operation(opcode).name;
            let heading = format!("<h3><code>{name}</code></h3>");
            assert_eq!(page.matches(&heading).count(), usize::from(runs), "{name}");
        }
        for link in page.split("href=\"").skip(1) {
            let anchor = link[..link.find('"').unwrap()].strip_prefix('#').unwrap();
            assert_eq!(page.matches(&format!(" id=\"{anchor}\"")).count(), 1);
        }
    }
}

#[test]
fn an_entry_has_all_that_its_meaning_needs() {
    let isa = r#"state:
  acc: {type: s64, units: [ALU], count: 2, latency: 1}
functions:
  wide: {operands: [x], meaning: s64(x)}
  times: {operands: [x, y], meaning: "let w = wide(x)\nw * wide(y)"}
operations:
  mac:
    summary: Accumulates.
    units: [ALU]
    types: [1s32]
    operands: [a, immediate s16 b]
    meaning: |
      let sum = acc
        + times(a, b)
      acc = sum
      own(sum)
    latency: 3
    occupancy: 2
"#;
    assert_says(
        &extended(isa).unwrap(),
        &[
            "more.yaml:9",
            "operands a, immediate s16 b, acc meaning",
            "let sum = acc + times(a, b); acc = sum; own(sum) where wide(x) = s64(x) \
             where times(x, y) = { let w = wide(x); w * wide(y) }",
            "the result register, then a register of acc",
            "2 | s32 | 3 | 2 | 1 |",
            "mac | a: select 0; b: select 1; acc: index 0; destination in acc: index 1 |",
            "acc | s64 | 2 | each of the units 2 |",
        ],
    );
}

#[test]
fn the_encoding_and_the_convention_are_the_tiles_own() {
    assert_says(
        &load(SMALL).unwrap(),
        &[
            "4 | unit 2 (ALU) | 4 | 3 | 0–3 r2_0–r2_3 4–6 e1–e3 7 g0 8 imm8 9 imm16 10 imm32 |",
            "Format 3: wregslots 3, 5, 7 7–4 0 3–2 index 0 1–0 select 0",
            "local_base in r2_0, self in r3_0",
            "It is passed in r1_3",
            "This tile cannot branch to a register",
            "This tile has no stalls",
        ],
    );
    assert_says(
        &dsp(),
        &[
            "(the units 3, 4, 7, 8, 10–12 take turns, until their files are full). Any more lie in local",
            "saves return_address (call, callr)",
            "a branch to it (jr, return)",
            "return_address: fixed bytes 3–5",
        ],
    );
    let slow = SMALL.replace("type: BR,", "type: BR, latency: 3,") + "banks: {count: 2}\n";
    assert_says(
        &load(&slow).unwrap(),
        &["3, so it stalls for 2 if taken", "a bank conflict |"],
    );
}

#[test]
fn names_and_summaries_stay_text() {
    let attack = "</pre></title><script>\"&";
    let isa = format!(
        "operations:\n  say: {{summary: '{attack}', units: [ALU], types: [none], meaning: 'print(\"<script>  \")'}}\n"
    );
    let mut target = extended(&isa).unwrap();
    (target.name, target.isa.name) = (attack.into(), attack.into());
    target.isa.hidden_arguments.to_mut()[0] = attack.into();
    target.isa.unit_types.to_mut()[0].name = attack.into();
    target.origins.units.to_mut()[0] = attack.into();
    target.origins.operations.to_mut()[0] = attack.into();
    let page = emit(&target, Format::Manual);
    assert!(!page.contains("<script"));
    assert!(page.contains("<span>&lt;/pre&gt;&lt;/title&gt;&lt;script&gt;\"&amp;</span>"));
    assert!(page.contains("print(\"&lt;script&gt;  \")"));
}

#[test]
fn the_page_of_the_largest_tile_stays_small() {
    let tile = "name: large\nisa: dsp-1.0\nbuses: 8\nregisters: 16\nneighbours: all\n\
        units: [BR, MEM, {repeat: 170, units: [ALU, MAC, SHIFT]}]\n";
    let page = emit(&load(tile).unwrap(), Format::Manual);
    assert!(page.len() < 1 << 20, "{} bytes", page.len());
    assert!(page.matches("<h3>Format ").count() < 10);
}
