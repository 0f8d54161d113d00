//! The routes of an instruction, in the grid and in words.

use crate::LISTING;
use crate::browser::Browser;
use crate::fixture::{Fixture, find};

/// For `tiny`. It counts down from 3, so the subtraction reads either of two results.
const COUNTDOWN: &str = "1 1
4 BR MEM ALU SHIFT
0
* 2 const s32 1 i 3
* 2 wreg 0 b 2
* 2 isub s32 2 r 0 i 1
* 2 wreg 0 b 2
  gl 0 b 2
* 0 brgz s32 2 G 0 i 2
";

#[test]
fn pointing_at_an_instruction_or_focusing_it_shows_its_route() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("route.s", LISTING);
    let page = fixture.view(0, "route.s --target tiny");
    let boxes = page.texts("#datapath .box text:not(.readout)");
    assert_eq!(boxes, ["g0", "0 BR", "1 MEM", "2 ALU", "3 SHIFT"]);
    assert_eq!(
        page.texts(".readout"),
        ["20%", "idle", "idle", "60%", "20%"]
    );

    let shows_the_shift = |page: &mut Browser| {
        let routes = ["iadd @0 → e2 → g0 → r3_0", "1 constant", "e3 → printLn @4"];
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
fn each_operand_has_one_row_whatever_its_sources() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("down.s", COUNTDOWN);
    let page = fixture.view(0, "down.s --target tiny");
    page.click(".cell[aria-label*=isub]");
    assert_eq!(page.texts("#inspector .tag"), ["in 1", "in 2", "out"]);
    let sources = ["isub @2 → e2 → r2_0", "or const @0 → e2 → r2_0"];
    assert_eq!(page.texts("#inspector .operand0 li"), sources);
    assert_eq!(page.texts("#inspector .operand1 li"), ["1 constant"]);
}

#[test]
fn the_keys_go_on_from_where_a_link_leads() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("route.s", LISTING);
    let page = fixture.view(0, "route.s --target tiny");
    find(page, "ishl");
    page.click("#inspector .result .link");
    assert!(page.text("#inspector h2").starts_with("printLn"));
    assert!(page.has_focus("#scroller"));
    page.press("ArrowUp");
    assert!(page.text("#inspector h2").starts_with("ishl"));

    page.click("#tab-Time");
    page.click("#inspector .place");
    assert!(page.has_focus("#line-8"));
    page.press("ArrowDown");
    assert!(page.has_focus("#line-9"));
}
