//! The page that `bowyer view` writes, as a user meets it in a browser.
#![cfg(unix)]

mod browser;
#[path = "../common/mod.rs"]
mod common;

use browser::Browser;
use serde_json::Value;
use std::fs;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tempfile::TempDir;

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

struct Desk {
    folder: TempDir,
    browser: Browser,
    _turn: MutexGuard<'static, ()>,
}

impl Desk {
    /// Without Chromium the test is skipped, but not in CI.
    fn new() -> Option<Desk> {
        /// One browser at a time keeps memory small on a machine of many cores.
        static TURN: Mutex<()> = Mutex::new(());
        if !common::available("chromium", &["--version"]) {
            return None;
        }
        Some(Desk {
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
            folder: tempfile::tempdir().unwrap(),
            browser: Browser::start(),
        })
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn bowyer(&self, status: i32, line: &str) -> Vec<u8> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bowyer"));
        command.args(line.split(' ')).current_dir(&self.folder);
        let output = command.output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}: {errors}");
        output.stdout
    }

    fn view(&mut self, status: i32, line: &str) -> &mut Browser {
        self.bowyer(status, &format!("view --solver fast -o page.html {line}"));
        self.browser.open(&self.folder.path().join("page.html"));
        &mut self.browser
    }
}

fn find(page: &mut Browser, text: &str) {
    page.press("/");
    page.type_text(text);
    page.press("Enter");
    page.press("Escape");
}

/// Opens each tab in turn, and returns all that they say.
fn all_panels(page: &mut Browser) -> String {
    for tab in page.texts("#tabs button") {
        page.click(&format!("#tab-{tab}"));
    }
    page.text("#panels")
}

#[test]
fn pointing_at_an_instruction_or_focusing_it_shows_its_route() {
    let Some(mut desk) = Desk::new() else { return };
    desk.write("route.s", LISTING);
    let page = desk.view(0, "route.s --target tiny");
    let boxes = page.texts("#datapath .box text:not(.readout)");
    assert_eq!(boxes, ["g0", "0 BR", "1 MEM", "2 ALU", "3 SHIFT"]);
    assert_eq!(
        page.texts(".readout"),
        ["20%", "idle", "idle", "60%", "20%"]
    );

    let shows_the_shift = |page: &mut Browser| {
        let routes = ["iadd @0 → e2 → g0 → r3_0", "e3 → printLn @4"];
        assert_eq!(page.texts("#inspector li"), routes);
        let lit = page.texts("#cells [data-lit=operand0] .name");
        assert_eq!(lit, ["iadd", "g0←", "r0←"]);
        assert_eq!(page.texts("#routes .wire").len(), 4);
        assert!(page.text("#source .current").contains("3 ishl s32"));
    };
    page.click("#instruction-0");
    for key in ["End", "ArrowUp"] {
        page.press(key);
    }
    shows_the_shift(page);
    page.press("Escape");
    assert!(page.texts("#routes .wire").is_empty());
    page.hover(".cell[aria-label*=ishl]");
    shows_the_shift(page);
}

#[test]
fn a_run_is_stepped_through_in_both_directions() {
    let Some(mut desk) = Desk::new() else { return };
    desk.write("route.s", LISTING);
    let page = desk.view(0, "route.s --target tiny");
    for _ in 0..4 {
        page.click("#forward");
    }
    assert!(page.text("#now").contains("21, 1 ⇒ e3 = 42"));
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
fn a_compiled_program_has_its_source_lines_loops_and_figures() {
    let Some(mut desk) = Desk::new() else { return };
    desk.write("squares.kc", SQUARES);
    let run = "run squares.kc --solver fast --report report.json -- 13";
    let printed = desk.bowyer(0, run);
    let report = fs::read(desk.folder.path().join("report.json")).unwrap();
    let report: Value = serde_json::from_slice(&report).unwrap();
    let page = desk.view(0, "squares.kc -- 13");
    let figures = ["cycles", "bundles", "instructions"].map(|it| format!("{} {it}", report[it]));
    assert_eq!(page.texts("#figures li")[..3], figures);
    find(page, "idiv");
    let line = "squares.kc:6if (n < 50) printLn(100 / (n - 3));";
    assert_eq!(page.text("#inspector .quoted"), line);
    let panels = all_panels(page);
    for expected in [report["loops"][0]["limit"].as_str().unwrap(), "most live"] {
        assert!(panels.contains(expected), "{expected}: {panels}");
    }
    page.click("#to-end");
    assert_eq!(page.text("#output").as_bytes(), printed);

    let page = desk.view(0, "squares.kc");
    assert_eq!(page.place("#stepper"), None);
    assert!(all_panels(page).contains("Estimated from the blocks' frequencies"));

    let page = desk.view(1, "squares.kc -- 3");
    page.click("#figures .link");
    assert_eq!(page.text("#output"), "4\n");
    assert!(page.text("#now .fault").contains("zero"));
}

#[test]
fn of_an_endless_run_a_stretch_is_recorded() {
    let Some(mut desk) = Desk::new() else { return };
    desk.write("count.kc", "void f() { for (int i = 0;; i++) printLn(i); }");
    let page = desk.view(0, "count.kc --max-cycles 50000");
    assert!(
        page.text("#extent")
            .contains("0 to 9,999 and 40,000 to 49,999")
    );
    let page = desk.view(1, "count.kc --max-cycles 50000 --first-cycle 25000");
    page.press(".");
    assert!(page.text("#now h3").starts_with("Cycle 25,000 issues"));
}

#[test]
fn users_text_stays_text() {
    const NAME: &str = r#"</script><hr>=1+1 a"b <!--<script> &lt; /* data */"#;
    const FILE: &str = r#"=1+1<hr>a"b'&amp;.kc"#;
    let Some(mut desk) = Desk::new() else { return };
    let isa = format!(
        "name: '{NAME}'\nextends: black-arrow-0.5\noperations:
          imul: {{units: [ALU], types: [s32], operands: [a, b], meaning: a * b, summary: '{NAME}'}}"
    );
    desk.write("isa.yaml", &isa);
    let tile = include_str!("../../specs/tiles/tiny.yaml").replace("black-arrow-0.5", "isa.yaml");
    desk.write("tile.yaml", &tile.replace("tiny", &format!("'{NAME}'")));
    let prints: String = NAME.bytes().map(|it| format!("printChar({it});")).collect();
    let program =
        format!("void f(int n) {{\nwhile (--n) printLn(9 / (n * n)); // {NAME}\n{prints}");
    desk.write(FILE, &format!("{program}sync(); printLn(1 / n); }}"));
    desk.write(
        "labels.s",
        &LISTING.replace("\n0\n", &format!("\n0\n# 0: {NAME}\n")),
    );
    let has_no_markup = |page: &mut Browser| {
        assert_eq!(page.texts("hr").len(), 0);
        assert_eq!(page.texts("script").len(), 2);
    };

    let page = desk.view(1, &format!("{FILE} --target tile.yaml -- 2"));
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

    let page = desk.view(0, "labels.s --target tile.yaml");
    assert_eq!(page.text(".caption b"), NAME);
    assert!(all_panels(page).contains(NAME));
    has_no_markup(page);
}

#[test]
fn of_a_long_program_only_the_rows_in_sight_are_drawn() {
    let Some(mut desk) = Desk::new() else { return };
    let (header, body) = LISTING.split_at(LISTING.find('*').unwrap());
    desk.write("long.s", &(header.to_owned() + &body.repeat(400)));
    let page = desk.view(0, "long.s --target tiny");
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
    let Some(mut desk) = Desk::new() else { return };
    let types = ["BR", "MEM", "SHIFT"].into_iter().chain(["ALU"; 61]);
    let unit = |(index, name)| {
        format!(
            "\n- {{type: {name}, neighbours: [{}]}}",
            usize::max(index, 1)
        )
    };
    let units: String = types.clone().enumerate().map(unit).collect();
    let tile = "name: wide\nisa: black-arrow-0.5\nbuses: 8\nregisters: 8\nunits:";
    desk.write("wide.yaml", &format!("{tile}{units}"));
    let types = types.collect::<Vec<_>>().join(" ");
    let code = "* 3 iadd s32 2 i 1 i 2\n* gl 7 b 3\n* 63 printLn s32 1 G 7";
    desk.write("far.s", &format!("1 1\n64 {types}\n0\n{code}\n"));
    let page = desk.view(0, "far.s --target wide.yaml");
    let far_end = ".cell[aria-label^='63 ']";
    assert_eq!(page.place(far_end), None);
    find(page, "printLn");
    for selector in [far_end, ".box:not(:has(~ .box))", ".label .number"] {
        assert!(page.place(selector).is_some(), "{selector}");
    }
    page.click("#inspector .link");
    assert!(page.place(".cell[aria-label^='3 ']").is_some());
}
