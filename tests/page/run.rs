//! Stepping through a run, its output, and how it ended.

use crate::fixture::{Fixture, number};
use crate::{LISTING, SQUARES, common};

#[test]
fn a_run_is_stepped_through_in_both_directions() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("route.s", LISTING);
    let page = fixture.view(0, "route.s --target tiny");
    for _ in 0..4 {
        page.click("#forward");
    }
    assert!(page.text("#issuing").contains("21, 1 ⇒ e3 = 42"));
    assert_eq!(page.texts(".register.changed"), ["r021"]);
    assert_eq!(page.text("#output"), "");
    page.click("#to-end");
    assert_eq!(page.text("#output"), "42\n");
    for _ in 0..4 {
        page.press(",");
    }
    assert_eq!(page.text("#now h3"), "Cycle 1 issues bundle 1");
    assert_eq!(page.text("[data-register=e2]"), "e221");
    assert_eq!(page.text("#output"), "");
}

#[test]
fn of_an_endless_run_a_stretch_is_recorded() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("count.kc", "void f() { for (int i = 0;; i++) printLn(i); }");
    let page = fixture.view(0, "count.kc --max-cycles 50000");
    assert!(
        page.text("#extent")
            .contains("0 to 9,999 and 40,000 to 49,999")
    );
    let page = fixture.view(1, "count.kc --max-cycles 50000 --first-cycle 25000");
    page.press(".");
    assert!(page.text("#now h3").starts_with("Cycle 25,000 issues"));
}

#[test]
fn all_output_of_a_long_run_is_kept() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    let program = "void f() { for (int i = 0; i < 30000; i++) {
        printLn(i); printChar(0xc3); printChar(0xa9); } }";
    fixture.write("count.kc", program);
    let expected: String = (0..30000).map(|it| format!("{it}\né")).collect();
    for options in ["", " --first-cycle 50000"] {
        let page = fixture.view(0, &format!("count.kc{options}"));
        assert!(number(&page.text("#figures li")) > 60_000);
        page.click("#tab-Run");
        assert!(page.text("#output") == expected);
        // What was printed in the cycles that were not recorded is there too.
        page.click("#to-end");
        (0..10).for_each(|_| page.press(","));
        let so_far = page.text("#output");
        assert!((50_000..expected.len()).contains(&so_far.len()));
        assert!(expected.starts_with(so_far.trim_end_matches('\u{fffd}')));
    }
}

#[test]
fn the_outcome_and_a_fault_are_in_sight() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("answer.kc", "int f(int n) { return -7 * n; }");
    let page = fixture.view(0, "answer.kc -- 6");
    assert_eq!(page.text("#outcome"), "ended, and returned -42");
    assert!(page.shows_whole("#outcome .link"));

    fixture.write("a-program-with-a-rather-long-name.kc", SQUARES);
    let page = fixture.view(1, "a-program-with-a-rather-long-name.kc -- 3");
    for selector in ["#outcome .link", "#inspector .fault"] {
        assert!(page.text(selector).contains("zero"), "{selector}");
        assert!(page.shows_whole(selector), "{selector}");
    }
    page.click("#outcome .link");
    assert!(page.shows_whole("#now .fault"));
    assert!(page.text("#issuing").contains("idiv"));
    assert!(page.place("#output").is_some());
}

#[test]
fn stepping_is_left_by_a_button_or_a_key() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("route.s", LISTING);
    let page = fixture.view(0, "route.s --target tiny");
    let whole_run = page.texts(".readout");
    for by_key in [false, true] {
        page.press(".");
        page.press(".");
        assert_ne!(page.texts(".readout"), whole_run);
        assert_eq!(page.texts("#cursor.shown").len(), 1);
        match by_key {
            true => page.press("Escape"),
            false => page.click("#leave"),
        }
        assert_eq!(page.texts(".readout"), whole_run);
        assert_eq!(page.texts("#cursor.shown").len(), 0);
        assert_eq!(page.text("#output"), "42\n");
    }
}

#[test]
fn a_result_is_shown_in_its_own_type() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    if !common::available("clang", &["--version"]) {
        return;
    }
    for (result, expression, shown) in [
        ("unsigned long long", "-n", "18446744073709551613"),
        ("double", "n / 8.0", "0.375"),
    ] {
        fixture.write(
            "f.c",
            &format!("{result} f(int n) {{ return {expression}; }}"),
        );
        let page = fixture.view(0, "f.c --entry f -- 3");
        assert_eq!(
            page.text("#outcome"),
            format!("ended, and returned {shown}")
        );
    }
}

#[test]
fn standard_error_is_shown_apart_from_the_output() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    if !common::available("clang", &["--version"]) {
        return;
    }
    let program = r#"#include <stdio.h>
        int main(void) { puts("out"); fputs("no newline", stderr); }"#;
    fixture.write("both.c", program);
    let page = fixture.view(0, "both.c");
    page.click("#outcome .link");
    assert_eq!(page.texts("#output, #errors"), ["no newline", "out\n"]);
    assert!(page.shows_whole("#output pre, #errors pre"));
}

#[test]
fn streams_are_shown_side_by_side() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    let source = "int out[40];
        void orbits() {
          for (int i = 0; i < 40; i++) {
            int steps = 0;
            for (int n = i + 1; n != 1; steps++) if (n & 1) n = 3 * n + 1; else n = n >> 1;
            out[i] = steps;
          }
          printLn(out[26]);
        }";
    fixture.write("orbits.kc", source);
    let line = "orbits.kc --target ximd --map-eagerly";
    fixture.bowyer(0, &format!("run {line} --solver fast --report report.json"));
    let report = std::fs::read(fixture.folder.path().join("report.json")).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let page = fixture.view(0, line);
    assert_eq!(
        number(&page.texts("#figures li")[0]),
        report["cycles"].as_u64().unwrap()
    );
    (0..40).for_each(|_| page.press("."));
    assert_eq!(page.texts("#streams th").len(), 5);
    assert_eq!(page.texts("#streams .current td[title]").len(), 4);
    assert_eq!(page.texts(".cursor").len(), 3);
}
