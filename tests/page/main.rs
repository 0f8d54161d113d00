//! The page that `bowyer view` writes, as a user meets it in a browser of 1280 by 720 pixels.
#![cfg(unix)]

mod browser;
#[path = "../common/mod.rs"]
mod common;
mod fixture;
mod inspector;
mod machine;
mod run;
mod source;
mod time;

use browser::Browser;
use fixture::{Fixture, all_panels, find};
use serde_json::Value;
use std::fs;

const SQUARES: &str = "int x[100];
void squares(int n) {
  for (int i = 0; i < n; i++)
    x[i] = i * i;
  printLn(x[n - 1]);
  if (n < 50) printLn(100 / (n - 3));
}";

/// For `tiny`. The sum goes over the bus, through a file and on to a print: (20 + 1) << 1.
const LISTING: &str = "1 1
4 BR MEM ALU SHIFT
0
* 2 iadd s32 2 i 20 i 1
* gl 0 b 2
  2 imul s32 2 i 5 i 5
* 3 wreg 0 G 0
* 3 ishl s32 2 r 0 i 1
* 2 printLn s32 1 b 3
";

#[test]
fn a_compiled_program_has_its_source_lines_loops_and_figures() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("squares.kc", SQUARES);
    let run = "run squares.kc --solver fast --report report.json -- 13";
    let printed = fixture.bowyer(0, run);
    let report = fs::read(fixture.folder.path().join("report.json")).unwrap();
    let report: Value = serde_json::from_slice(&report).unwrap();
    let page = fixture.view(0, "squares.kc -- 13");
    let figures = ["cycles", "bundles", "instructions"].map(|it| format!("{} {it}", report[it]));
    assert_eq!(page.texts("#figures li")[..3], figures);
    find(page, "idiv");
    let line = "squares.kc:6if (n < 50) printLn(100 / (n - 3));";
    assert_eq!(page.text("#inspector .quoted"), line);
    let panels = all_panels(page);
    for expected in [report["loops"][0]["limit"].as_str().unwrap(), "most live"] {
        assert!(panels.contains(expected), "{expected}: {panels}");
    }
    assert!(
        !panels.contains("NaN") && !panels.contains("undefined"),
        "{panels}"
    );
    page.click("#to-end");
    assert_eq!(page.text("#output").as_bytes(), printed);

    let page = fixture.view(0, "squares.kc");
    assert_eq!(page.place("#stepper"), None);
    assert!(all_panels(page).contains("Estimated from the blocks' frequencies"));

    let page = fixture.view(1, "squares.kc -- 3");
    page.click("#outcome .link");
    assert_eq!(page.text("#output"), "4\n");
    assert!(page.text("#now .fault").contains("zero"));
}

#[test]
fn users_text_stays_text() {
    const NAME: &str = r#"</script><hr>=1+1 a"b <!--<script> &lt; /* data */"#;
    const FILE: &str = r#"=1+1<hr>a"b'&amp;.kc"#;
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    let isa = format!(
        "name: '{NAME}'\nextends: black-arrow-0.5\noperations:
          imul: {{units: [ALU], types: [s32], operands: [a, b], meaning: a * b, summary: '{NAME}'}}"
    );
    fixture.write("isa.yaml", &isa);
    let tile = include_str!("../../specs/tiles/tiny.yaml").replace("black-arrow-0.5", "isa.yaml");
    fixture.write("tile.yaml", &tile.replace("tiny", &format!("'{NAME}'")));
    let prints: String = NAME.bytes().map(|it| format!("printChar({it});")).collect();
    let program =
        format!("void f(int n) {{\nwhile (--n) printLn(9 / (n * n)); // {NAME}\n{prints}");
    fixture.write(FILE, &format!("{program}sync(); printLn(1 / n); }}"));
    fixture.write(
        "labels.s",
        &LISTING.replace("\n0\n", &format!("\n0\n# 0: {NAME}\n")),
    );
    let has_no_markup = |page: &mut Browser| {
        assert_eq!(page.texts("hr").len(), 0);
        assert_eq!(page.texts("script").len(), 2);
    };

    let page = fixture.view(1, &format!("{FILE} --target tile.yaml -- 2"));
    assert_eq!(page.text("h1"), format!("{FILE} on {NAME}"));
    assert_eq!(page.text("head title"), format!("{FILE} on {NAME}"));
    find(page, "imul");
    let quoted = page.text("#inspector .quoted");
    assert!(
        quoted.starts_with(FILE) && quoted.ends_with(NAME),
        "{quoted}"
    );
    let hint = page.value("document.querySelector('#inspector h2').title");
    assert!(hint.as_str().unwrap().starts_with(NAME), "{hint}");
    all_panels(page);
    assert!(page.text("#panel-Loops").contains(FILE));
    page.click("#to-end");
    assert_eq!(page.text("#output"), format!("9\n{NAME}"));
    has_no_markup(page);

    let page = fixture.view(0, "labels.s --target tile.yaml");
    assert_eq!(page.text(".caption b"), NAME);
    assert!(all_panels(page).contains(NAME));
    has_no_markup(page);
}

#[test]
fn of_a_long_program_only_the_rows_in_sight_are_drawn() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    let (header, body) = LISTING.split_at(LISTING.find('*').unwrap());
    fixture.write("long.s", &(header.to_owned() + &body.repeat(400)));
    let page = fixture.view(0, "long.s --target tiny");
    assert!(page.text("#figures").contains("2,000 bundles"));
    for bundle in [1999, 1003] {
        find(page, &bundle.to_string());
        assert!(
            page.text("#inspector h2")
                .contains(&format!("bundle {bundle}"))
        );
        assert!(page.place(".cell[aria-selected=true]").is_some());
        assert!(page.texts(".row").len() < 100);
    }
}

#[test]
fn the_far_end_of_a_wide_tile_comes_into_sight_with_its_unit_and_its_bundle() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    let types = ["BR", "MEM", "SHIFT"].into_iter().chain(["ALU"; 61]);
    let unit = |(index, name)| {
        format!(
            "\n- {{type: {name}, neighbours: [{}]}}",
            usize::max(index, 1)
        )
    };
    let units: String = types.clone().enumerate().map(unit).collect();
    let tile = "name: wide\nisa: black-arrow-0.5\nbuses: 8\nregisters: 8\nunits:";
    fixture.write("wide.yaml", &format!("{tile}{units}"));
    let types = types.collect::<Vec<_>>().join(" ");
    let code = "* 3 iadd s32 2 i 1 i 2\n* gl 7 b 3\n* 63 printLn s32 1 G 7";
    fixture.write("far.s", &format!("1 1\n64 {types}\n0\n{code}\n"));
    let page = fixture.view(0, "far.s --target wide.yaml");
    let far_end = ".cell[aria-label^='63 ']";
    assert_eq!(page.place(far_end), None);
    find(page, "printLn");
    for selector in [far_end, ".box:not(:has(~ .box))", ".label .number"] {
        assert!(page.place(selector).is_some(), "{selector}");
    }
    page.click("#inspector .route .link");
    assert!(page.place(".cell[aria-label^='3 ']").is_some());
}
