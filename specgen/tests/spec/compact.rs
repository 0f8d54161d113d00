//! The compact form of a tile: repetition, and neighbours by rule.

use crate::{BLACK_ARROW, assert_refused, load};
use bowyer_model::Target;
use bowyer_specgen::{Error, Format, emit};

fn tile(rest: &str) -> Result<Target, Error> {
    load(&format!(
        "name: black-arrow\nisa: black-arrow-0.5\nbuses: 2\nregisters: 16\n{rest}"
    ))
}

/// Each unit's neighbours, as digits.
fn links(neighbours: &str, units: &str) -> String {
    let target = tile(&format!("neighbours: {neighbours}\nunits: [{units}]")).unwrap();
    let units = target.datapath.units.iter();
    let digits = units.map(|unit| {
        unit.neighbours
            .iter()
            .map(u16::to_string)
            .collect::<String>()
    });
    digits.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_pattern_of_the_thesis_gives_its_tile() {
    let compact = "neighbours: thesis
units:
  - BR
  - {type: MEM, latency: 2}
  - {repeat: 2, units: [ALU, DIST, ALU, SHIFT, DIST]}
  - ALU";
    assert!(tile(compact).unwrap() == load(BLACK_ARROW).unwrap());
}

#[test]
fn each_rule_gives_its_worked_links() {
    for (rule, expected) in [
        ("line", "01 012 123 234 34 4"),
        ("{radius: 0}", "0 1 2 3 4 "),
        ("{radius: 2}", "012 0123 01234 1234 234 34"),
        ("Ring", "01 012 123 234 34 04"),
        ("{rule: ring, radius: 2}", "0124 0123 01234 1234 0234 0134"),
        ("all", "01234 01234 01234 01234 01234 01234"),
        ("thesis", "012 012 0123 234 34 01234"),
        ("[4, 1, 1]", "14 14 14 14 14 14"),
        (
            "{rule: line, also: [0], except: [2]}",
            "01 01 013 034 034 04",
        ),
    ] {
        assert_eq!(
            links(rule, "MEM, {type: ALU, repeat: 3}, SHIFT, BR"),
            expected,
            "{rule}"
        );
    }
    assert_eq!(
        links("thesis", "DIST, BR, MEM, ALU, DIST"),
        "23 23 023 234 23"
    );
}

#[test]
fn a_unit_can_amend_or_replace_the_rule_of_the_tile() {
    let units = "BR, MEM, {type: ALU, neighbours: {also: [4], except: [1]}},
        {type: ALU, neighbours: [1]}, {type: SHIFT, neighbours: all}";
    assert_eq!(
        links("{radius: 1, also: [1], except: [4]}", units),
        "1 12 234 1 1234"
    );
}

#[test]
fn groups_nest_and_the_explicit_form_is_the_same_tile() {
    let target = tile(
        "neighbours: thesis
units: [BR, MEM, {repeat: 16, units: [{repeat: 3, units: [DIST, ALU]}, {type: SHIFT, repeat: 2, latency: 4}]}]",
    );
    let target = target.unwrap();
    assert_eq!(target.datapath.units.len(), 130);
    assert_eq!(
        (&*target.unit_type(129).name, target.unit(129).latency),
        ("SHIFT", 4)
    );
    assert_eq!(*target.unit(127).neighbours, [125, 126, 127, 128]);
    assert!(load(&emit(&target, Format::Tile)).unwrap() == target);
}

#[test]
fn each_slip_is_named_with_its_place() {
    let right = "neighbours: ring\nunits: [BR, MEM, {repeat: 2, units: [ALU, SHIFT]}]";
    let nested = format!(
        "{}ALU{}",
        "{repeat: 512, units: [".repeat(20),
        "]}".repeat(20)
    );
    let cases: &[(&str, &str, &[&str])] = &[
        ("ring", "rnig", &[":5:13", "did you mean `ring`?"]),
        ("ring", "{radios: 2}", &["did you mean `radius`?"]),
        ("ring", "{radius: -1}", &["a radius cannot be -1"]),
        ("ring", "{rule: all, radius: 2}", &["`all` has no radius"]),
        ("ring", "{also: [1]}", &["needs the key `rule`"]),
        (
            "ring",
            "{radius: 1, also: [6]}",
            &["neighbour 6 does not exist", "from 0 to 5"],
        ),
        (
            "ring",
            "{radius: 1, also: [2], except: [2]}",
            &["unit 2 is under both"],
        ),
        (
            "neighbours: ring",
            "",
            &["a unit needs the key `neighbours`", "`neighbours: thesis`"],
        ),
        ("repeat: 2", "repeat: 0", &[":6:27", "from 1 to 512"]),
        ("repeat: 2, ", "", &["a group needs the key `repeat`"]),
        (
            "repeat: 2",
            "repeat: 2, latency: 2",
            &["unknown key `latency` in a group"],
        ),
        ("2, units", "2, unit", &["did you mean `units`?"]),
        ("repeat: 2", "repeat: 256", &[":6:18", "the limit is 512"]),
        ("ALU", &nested, &["the limit is 512"]),
        ("ALU", "BR", &["more than one BR unit"]),
    ];
    for (old, new, phrases) in cases {
        assert_refused(tile(&right.replace(old, new)), phrases);
    }
    let repeated = tile(&right.replace("SHIFT", "SHFT"))
        .unwrap_err()
        .to_string();
    assert_eq!(repeated.matches("error:").count(), 1, "{repeated}");
}
