//! The expansion of the thesis's tile against the tables of its chapter 5, and the other outputs.

use crate::{BLACK_ARROW, SMALL, assert_refused, load};
use bowyer_model::{CopyKind, Register};
use bowyer_specgen::{Format, Spec, emit};
use std::collections::BTreeSet;

fn lines(format: Format) -> Vec<String> {
    emit(&load(BLACK_ARROW).unwrap(), format)
        .lines()
        .map(String::from)
        .collect()
}

#[test]
fn an_addition_gives_the_twenty_instructions_of_table_5_1() {
    let forms = ["reg_reg", "i_reg", "reg_i", "i_i"];
    let expected = forms
        .map(|forms| [2, 4, 7, 9, 12].map(|unit| format!("iadd.1s32_{forms}_ALU_{unit}_main")));
    let mut names = lines(Format::Instructions);
    names.retain(|name| name.starts_with("iadd.1s32"));
    assert_eq!(names, expected.concat());
}

#[test]
fn names_are_distinct_and_include_copies_and_port_limits() {
    let names = lines(Format::Instructions);
    let set: BTreeSet<&str> = names.iter().map(String::as_str).collect();
    assert_eq!(set.len(), names.len());
    let present = "CP_reg_SHIFT_10_main icopy.w_reg_SHIFT_10_main WRITE_resglob_BR_0_write \
        wreg.w_resglob_BR_0_write GLOBAL gl.w STORE st.w_sp LOAD ld.w_sp NOP RET brz.w_reg_label_BR_0_main \
        st.1s32_resglob_reg_reg_MEM_1_main blend.4s16_reg_reg_resglob_SHIFT_5_main dist.16u8_reg_i_DIST_3_main";
    for name in present.split_whitespace() {
        assert!(set.contains(name), "{name}");
    }
    for name in [
        "st.1s32_reg_reg_reg_MEM_1_main",
        "WRITE_resglob_DIST_3_write",
        "idtx.1s32_i_i_ALU_2_main",
    ] {
        assert!(!set.contains(name), "{name}");
    }
}

#[test]
fn classes_are_those_of_table_5_4() {
    let classes = lines(Format::Classes);
    let file: String = (0..16).map(|index| format!(" r2_{index}")).collect();
    let expected = [
        &format!("In2: e1 e2 e4 g0 g1{file}"),
        &format!("WregDstRegs2:{file}"),
        "In3: e2 e4 e5 g0 g1",
        "ResGlob2: e1 e2 e4 g0 g1",
        "GlobalSrcRegs: e1 e2 e4 e5 e7 e9 e10 e12",
        "Result3: e3",
        "Globals: g0 g1",
        "StackPointerReg: r1_15",
    ];
    for line in expected {
        assert!(classes.iter().any(|class| class == line), "{line}");
    }
    // In, ResGlob, Result and WregDstRegs for each unit that has one, and five others.
    assert_eq!(classes.len(), 13 + 9 + 12 + 9 + 5);
}

#[test]
fn resources_latencies_and_arguments_follow_the_tile() {
    let target =
        load(&BLACK_ARROW.replace("latency: 2", "latency: 2, latencies: {st: 5}")).unwrap();
    let tables = &target.tables;
    assert_eq!(tables.resources.len(), 24);
    let latency = |kind| {
        tables
            .copies
            .iter()
            .find(|copy| copy.kind == kind)
            .unwrap()
            .latency
    };
    assert_eq!(
        [CopyKind::Load(1), CopyKind::Store(1), CopyKind::Write(1)].map(latency),
        [2, 5, 1]
    );
    let homes: Vec<_> = tables.arguments[..8]
        .iter()
        .map(Register::to_string)
        .collect();
    assert_eq!(homes.join(" "), "r2_0 r4_0 r5_0 r7_0 r9_0 r10_0 r12_0 r2_1");
}

#[test]
fn the_explicit_form_loads_as_the_same_target() {
    let varied = SMALL.replace("latency: 3", "registers: 9, latencies: {st: 2, ld: 4}")
        + "memory: 4096\nbus_holds: false";
    for target in [BLACK_ARROW, &varied].map(|text| load(text).unwrap()) {
        assert!(load(&emit(&target, Format::Tile)).unwrap() == target);
    }
}

#[test]
fn generated_rust_cites_the_lines_that_it_came_from() {
    let source = emit(&load(SMALL).unwrap(), Format::Rust);
    assert!(source.contains("/// Unit 2 (ALU), from tile.yaml:8."));
    let isa = include_str!("../../../specs/isa/black-arrow-0.5.yaml");
    let line = isa.lines().position(|line| line == "  iadd:").unwrap() + 1;
    assert!(source.contains(&format!("/// `iadd`, from black-arrow-0.5.yaml:{line}.")));
}

#[test]
fn the_drawing_has_a_dot_for_every_link() {
    let target = load(BLACK_ARROW).unwrap();
    let drawing = emit(&target, Format::Svg);
    let links: usize = target
        .datapath
        .units
        .iter()
        .map(|unit| unit.neighbours.len())
        .sum();
    assert_eq!(drawing.matches("<circle class=\"result\"").count(), links);
    assert_eq!(drawing.matches("<circle class=\"bus\"").count(), 13 * 2);
}

#[test]
fn any_name_stays_text_in_every_output() {
    let names = [
        "fn",
        "3 \"<b>\" & */ #: x",
        "\u{202e}\u{65e5}",
        "</script>",
        "=1+1",
        "a\"b",
        "[a], \\",
        "true",
    ];
    for name in names {
        let target = load(&SMALL.replace("small", &format!("'{name}'"))).unwrap();
        let source = emit(&target, Format::Rust);
        assert_eq!(syn::parse_file(&source).unwrap().items.len(), 3);
        assert!(!source.contains('\u{202e}'));
        let title = name
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        let drawing = emit(&target, Format::Svg);
        assert!(drawing.contains(&format!("<title>{title}</title>")));
        assert!(!drawing.contains("<b>") && !drawing.contains("script>"));
        assert_eq!(load(&emit(&target, Format::Tile)).unwrap().name, name);
    }
    for name in [r#""a\nb""#, r#""a\uffff""#] {
        assert_refused(load(&SMALL.replace("small", name)), &["a name is one line"]);
    }
}

#[cfg(unix)]
#[test]
fn odd_file_names_and_summaries_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let isa = "name: <script>\nextends: black-arrow-0.5\noperations:
      new: {summary: \"*/ <script>\\n```\", units: [ALU], types: [1u32], operands: [a], meaning: a}";
    std::fs::write(folder.path().join("a,\r\n*\".yaml"), isa).unwrap();
    let text = SMALL.replace("black-arrow-0.5", r#""a,\r\n*\".yaml""#);
    let path = folder.path().join("b\r\n<script>.yaml");
    let target = Spec::parse(&text, &path).unwrap().into_target();
    let source = emit(&target, Format::Rust);
    syn::parse_file(&source).unwrap();
    let mut comments = source
        .lines()
        .filter(|line| line.trim_start().starts_with("///"));
    assert_eq!(
        comments
            .clone()
            .filter(|line| line.contains(r"\<script>"))
            .count(),
        6
    );
    assert!(comments.all(|line| !line.replace(r"\<", "").contains("<script")));
    assert!(!source.contains('\r') && !emit(&target, Format::Svg).contains("<script"));
    assert!(
        Spec::parse(&emit(&target, Format::Tile), &path)
            .unwrap()
            .into_target()
            == target
    );
}
