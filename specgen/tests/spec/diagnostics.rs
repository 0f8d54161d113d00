//! Which tiles are accepted, and what is said about the rest.

use crate::{BLACK_ARROW, SMALL, assert_refused, extended, load};
use bowyer_specgen::Spec;

#[test]
fn several_faults_are_reported_at_once_as_rustc_would() {
    let text = SMALL
        .replace("buses: 1", "buses: 1\nbuses: 2")
        .replace("latency: 3", "latency: 0")
        .replace("SHIFT", "SHFT");
    let expected = "\
error: the key `buses` is repeated
 --> tile.yaml:4:1
  |
3 | buses: 1
  | ----- first given here
4 | buses: 2
  | ^^^^^ given again here
  |
  = help: keep one of them

error: a latency cannot be 0
 --> tile.yaml:8:46
  |
8 |   - {type: MEM, neighbours: [1, 2], latency: 0}
  |                                              ^ out of range
  |
  = help: use a number from 1 to 64

error: unknown unit type `SHFT`
  --> tile.yaml:10:12
   |
10 |   - {type: SHFT, neighbours: [2, 3]}
   |            ^^^^
   |
   = help: did you mean `SHIFT`?";
    assert_eq!(load(&text).unwrap_err().to_string(), expected);
}

#[test]
fn each_slip_is_named_with_its_place() {
    let cases: &[(&str, &str, &[&str])] = &[
        (
            "buses",
            "busses",
            &["unknown key `busses`", ":3:1", "did you mean `buses`?"],
        ),
        (
            "neighbours: [2]",
            "neighbors: [2]",
            &[":6:16", "did you mean `neighbours`?"],
        ),
        (
            "[2, 3]}",
            "[2, 4]}",
            &["neighbour 4 does not exist", ":9:35", "from 0 to 3"],
        ),
        ("[2, 3]}", "[-1]}", &["neighbour -1 does not exist"]),
        ("[2, 3]}", "[0]}", &["unit 0 (BR) has no result register"]),
        ("[2, 3]}", "2}", &["expected a list of unit numbers"]),
        (
            "registers: 4",
            "registers: 4000000000000",
            &[":4:12", "from 1 to 1024"],
        ),
        (
            "registers: 4",
            "registers: 4.5",
            &["expected a whole number"],
        ),
        ("registers: 4\n", "", &["needs the key `registers`"]),
        (
            "buses: 1",
            "buses: 1\nmemory: 99999999999",
            &["the size of memory cannot be"],
        ),
        (
            "latency: 3",
            "latencies: {imul: 2}",
            &["a MEM unit does not run `imul`"],
        ),
        ("latency: 3", "latencies: {lod: 2}", &["did you mean `ld`?"]),
        (
            "latency: 3",
            "latencies: {ld: 2, LD: 3}",
            &["`LD` is repeated"],
        ),
        ("0.5", "0.6", &[":2:6", "did you mean `black-arrow-0.5`?"]),
        ("  - {type: ALU", "\t- {type: ALU", &[":8:1", "not tabs"]),
        (
            "small",
            "sm\u{e4}ll\nn\u{e4}me: 1",
            &[":2:1", "did you mean `name`?"],
        ),
        ("[2, 3]}", "[2, 3", &["cannot read this as YAML"]),
        (SMALL, "", &["expected a tile"]),
    ];
    for (right, wrong, phrases) in cases {
        assert_refused(load(&SMALL.replace(right, wrong)), phrases);
    }
}

#[test]
fn a_datapath_that_strands_a_value_is_refused() {
    let unbussed = SMALL.replace("buses: 1", "buses: 0");
    load(&unbussed).unwrap();
    let cases = [
        (
            unbussed.replace("[1, 2, 3]", "[1, 2]"),
            "from unit 3 (SHIFT) to unit 1 (MEM)",
        ),
        (
            unbussed.replace("[2, 3]}", "[3]}"),
            "from unit 1 (MEM) to unit 3 (SHIFT)",
        ),
        (
            format!("{SMALL}  - {{type: DIST, neighbours: [2]}}"),
            "from unit 4 (DIST) to unit 1 (MEM)",
        ),
        (
            format!("{SMALL}  - {{type: BR, neighbours: []}}"),
            "more than one BR unit",
        ),
        (SMALL.replace("BR", "ALU"), "no BR unit"),
        (SMALL.replace("MEM", "ALU"), "add a MEM unit"),
        (
            SMALL.replace("registers: 4", "registers: 1"),
            "(MEM) cannot gather the 3 operands of",
        ),
    ];
    for (text, phrase) in cases {
        assert_refused(load(&text), &[phrase]);
    }
}

#[test]
fn operands_cannot_wait_on_buses_that_do_not_hold() {
    let cramped = SMALL
        .replace("registers: 4", "registers: 1")
        .replace("buses: 1", "buses: 2");
    load(&cramped).unwrap();
    assert_refused(
        load(&(cramped + "bus_holds: false")),
        &[
            "cannot gather the 3 operands",
            "2 buses that hold their values, or this unit more registers",
        ],
    );
    assert!(
        !load(&format!("{SMALL}bus_holds: false"))
            .unwrap()
            .datapath
            .bus_holds
    );
}

#[test]
fn a_newer_format_is_refused_and_nothing_else_is_blamed() {
    assert!(load(&format!("{SMALL}format: 1")).unwrap() == load(SMALL).unwrap());
    let newer = "format: 2\nnew_key: 1";
    for result in [load(&format!("{SMALL}{newer}")), extended(newer)] {
        let message = result.unwrap_err().to_string();
        assert!(
            message.contains("has format 2, and this Bowyer reads up to 1"),
            "{message}"
        );
        assert!(!message.contains("unknown key"), "{message}");
    }
    assert_refused(load(&format!("{SMALL}format: 0")), &["counted from 1"]);
}

#[test]
fn four_units_a_bus_and_three_registers_suffice_with_no_links() {
    let units = ["shift", "Alu", "BR", "mem"]
        .map(|kind| format!("{{type: {kind}, neighbours: [], latency: 64}}"));
    let text = format!(
        "{{name: bare, isa: black-arrow-0.5, buses: 1, registers: 3, units: [{}]}}",
        units.join(",")
    );
    assert_eq!(load(&text).unwrap().unit_type(0).name, "SHIFT");
}

#[test]
fn the_limits_are_accepted_and_more_is_refused() {
    let with_units = |count: usize| {
        let more = "  - {type: ALU, neighbours: [1]}\n".repeat(count - 4);
        load(
            &(SMALL
                .replace("registers: 4", "registers: 1024")
                .replace("buses: 1", "buses: 256")
                + &more),
        )
    };
    assert_eq!(with_units(512).unwrap().datapath.units.len(), 512);
    assert_refused(with_units(513), &["the limit is 512"]);
}

#[test]
fn text_that_expands_without_bound_is_refused() {
    let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let aliases = format!("k0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
    assert_refused(load(&aliases), &["limit"]);
    let strings = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(100));
    assert_refused(load(&strings), &["limit"]);
    assert_refused(load("a: &a [*a]"), &["limit"]);
    assert_refused(load(&"[".repeat(1_000_000)), &["brackets nest"]);
}

#[test]
fn only_brackets_that_open_a_collection_count_as_nesting() {
    let (open, close) = ("[{".repeat(40), "]".repeat(80));
    let operation = "units: [ALU]\n    types: [1s32]\n    operands: [a]\n    meaning: a";
    for summary in [
        format!("x # {open}"),
        format!("\"\\\"{open}\""),
        format!("'it''s {open}'"),
        format!(">-\n      {open}"),
        format!("x{open}"),
    ] {
        let text = format!("operations:\n  same:\n    summary: {summary}\n    {operation}");
        crate::extended(&format!("# é's {open}\n{text}")).unwrap();
    }
    let hidden = format!("# é\na: {}", format!("[ # {close}\n").repeat(65));
    assert_refused(load(&hidden), &["brackets nest", "tile.yaml:66:"]);
}

#[test]
fn a_file_saved_by_windows_is_the_same_tile() {
    let text = format!("\u{feff}{}", BLACK_ARROW.replace('\n', "\r\n"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        assert!(Spec::load(&file).unwrap().into_target() == load(BLACK_ARROW).unwrap());
    }
}

#[test]
fn anchors_and_merge_keys_are_expanded() {
    let merged = SMALL.replace("{type: ALU", "&alu {type: ALU").replace(
        "{type: SHIFT, neighbours: [2, 3]}",
        "{<<: *alu, type: SHIFT}",
    );
    assert!(load(&merged).unwrap() == load(&SMALL.replace("[2, 3]}", "[1, 2, 3]}")).unwrap());
}
