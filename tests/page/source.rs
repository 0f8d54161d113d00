//! Source lines, and Find.

use crate::SQUARES;
use crate::browser::Browser;
use crate::fixture::{Fixture, number};

/// The source line of each cell that is lit as one of a group.
fn lit_lines(page: &mut Browser) -> Vec<String> {
    page.texts("#cells [data-lit=group] .line")
}

fn search(page: &mut Browser, text: &str) -> String {
    page.press("Escape");
    page.press("/");
    page.type_text(text);
    page.text("#matches")
}

#[test]
fn a_line_that_is_clicked_keeps_all_its_instructions_lit() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("squares.kc", SQUARES);
    let page = fixture.view(0, "squares.kc -O1");
    page.click("#line-4");
    page.hover("h1");
    let mut of_line = page.texts("#cells .line");
    of_line.retain(|it| it == "4");
    assert!(of_line.len() > 1);
    assert_eq!(lit_lines(page), of_line);
    let count = format!("squares.kc:4 {} instructions lit", of_line.len());
    assert_eq!(page.text("#group-title"), count);

    page.press("n");
    assert!(page.text("#inspector .quoted").starts_with("squares.kc:4"));
    assert_eq!(page.text("#group-title"), count);
    page.press("Escape");
    assert_eq!(lit_lines(page), [""; 0]);
}

#[test]
fn lines_take_the_keyboard_focus() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("squares.kc", SQUARES);
    let page = fixture.view(0, "squares.kc -O1");
    page.click("#tab-Use");
    page.click("#tab-Source");
    for _ in page.texts("#tabs button") {
        page.press("Tab");
    }
    assert!(page.has_focus("#source .used"));
    for key in ["End", "ArrowUp", "Enter"] {
        page.press(key);
    }
    assert!(page.has_focus("#line-5"));
    let lines = lit_lines(page);
    assert!(
        !lines.is_empty() && lines.iter().all(|it| it == "5"),
        "{lines:?}"
    );
}

#[test]
fn find_takes_a_file_and_a_line_and_counts_its_matches() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    fixture.write("squares.kc", SQUARES);
    let page = fixture.view(0, "squares.kc -O1");
    assert_eq!(search(page, "printLn"), "2 matches");
    assert_eq!(search(page, "idiv"), "1 match");
    for absent in ["nothing", "other.kc:4", "squares.kc:1", "squares.kc:99"] {
        assert_eq!(search(page, absent), "no matches", "{absent}");
    }
    for place in ["squares.kc:4", "./Squares.kc:4:7:", ":4"] {
        let count = number(&search(page, place));
        for index in 1..=2 {
            page.press("Enter");
            assert_eq!(page.text("#matches"), format!("{index} of {count} matches"));
            assert!(page.text("#inspector .quoted").starts_with("squares.kc:4"));
            assert!(page.place(".cell[aria-selected=true]").is_some());
        }
        assert!(page.text("#source .current").contains("x[i] = i * i;"));
    }
}
