//! The cycles of functions and loops, and the verdicts on loops.

use crate::browser::Browser;
use crate::common;
use crate::fixture::{Fixture, find, number};

/// `mix` is inlined, by clang in C and by Bowyer in Kudzul-C. `walk` is recursive and stores
/// before its test, so all of it is called.
const NEST: &str = "int x[64];
static int mix(int a, int b) {
  return (a ^ b) * 31 + (a >> 3);
}
int walk(int n) {
  x[63]++; return n < 2 ? x[n] : walk(n - 1) - 3 * walk(n - 2);
}
int nest(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++)
      x[j] = sum = mix(x[j], sum + i);
    sum += walk(i & 7) ^ walk(i & 3);
  }
  return sum;
}";

/// A row of the tree.
#[derive(Debug, serde::Deserialize)]
struct Row {
    depth: usize,
    label: String,
    cycles: u64,
}

/// Opens every node.
fn tree(page: &mut Browser) -> Vec<Row> {
    page.click("#tab-Time");
    let open = "document.querySelector('[aria-expanded=false] .twisty')";
    page.value(&format!("(() => {{ while ({open}) {open}.click(); }})()"));
    let rows = "[...document.querySelectorAll('#tree .node')].map(it => ({
        depth: Number(it.ariaLevel),
        label: it.querySelector('.what').textContent,
        cycles: Number(it.querySelector('.cycles').textContent.replaceAll(',', '')),
    }))";
    serde_json::from_value(page.value(rows)).unwrap()
}

/// The labels from the root to the first row with this label.
fn path<'a>(rows: &'a [Row], label: &str) -> Vec<&'a str> {
    let index = rows.iter().position(|it| it.label == label);
    let before = &rows[..=index.unwrap_or_else(|| panic!("{label}: {rows:#?}"))];
    let at_depth = |depth| &*before.iter().rfind(|it| it.depth == depth).unwrap().label;
    (1..=before.last().unwrap().depth).map(at_depth).collect()
}

#[test]
fn every_cycle_is_in_a_tree_of_functions_and_loops() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    let in_c = common::available("clang", &["--version"]).then_some("nest.c");
    for file in in_c.into_iter().chain(["nest.kc"]) {
        fixture.write(file, NEST);
        let page = fixture.view(0, &format!("{file} --entry nest -- 40"));
        let (total, rows) = (number(&page.text("#figures li")), tree(page));
        let roots = rows.iter().filter(|it| it.depth == 1);
        assert_eq!(roots.map(|it| it.cycles).sum::<u64>(), total);
        for (index, row) in rows.iter().enumerate() {
            let below = rows[index + 1..]
                .iter()
                .take_while(|it| it.depth > row.depth);
            let children = below.filter(|it| it.depth == row.depth + 1);
            let sum = children.map(|it| it.cycles).reduce(|a, b| a + b);
            assert_eq!(sum.unwrap_or(row.cycles), row.cycles, "{rows:#?}");
        }
        let [root, outer, inner, inlined, called] = [
            format!("nest {file}:8"),
            format!("loop {file}:10"),
            format!("loop {file}:11"),
            format!("mix inlined at {file}:12"),
            format!("walk called at {file}:13"),
        ];
        assert_eq!(path(&rows, &inlined), [&root, &outer, &inner, &inlined]);
        assert_eq!(path(&rows, &called), [&root, &outer, &called]);
        assert_eq!(rows.iter().filter(|it| it.label == called).count(), 1);

        let own_cycles = page.texts("#functions td:nth-child(2)");
        assert_eq!(own_cycles.iter().map(|it| number(it)).sum::<u64>(), total);
        let mut names = page.texts("#functions .link");
        names.sort();
        assert_eq!(names, ["mix", "nest", "walk"]);

        page.click("#tab-Loops");
        let costliest = page.text("#panel-Loops article:first-of-type h3");
        assert_eq!(costliest, "loop in nest100% of the cycles");
        assert_eq!(page.texts("#panel-Loops .place")[0], format!("{file}:10"));

        find(page, "mix");
        let origin = format!("from mix, inlined into nest at {file}:12");
        assert_eq!(page.text("#inspector .inlined"), origin);
        assert!(
            page.text("#inspector .quoted")
                .starts_with(&format!("{file}:3"))
        );
        assert!(page.place(".cell[aria-selected=true]").is_some());
    }
}

#[test]
fn a_long_verdict_on_a_loop_is_shown_whole() {
    let Some(mut fixture) = Fixture::new() else {
        return;
    };
    let [from, to] = [
        "the_samples_before_the_filter",
        "the_samples_after_the_filter",
    ];
    let program = format!(
        "void f(int *{from}, int *{to}, int n) {{
          for (int i = 0; i < n; i++) {to}[i] = {from}[i] * 3; }}"
    );
    fixture.write("copy.kc", &program);
    let page = fixture.view(0, "copy.kc");
    let verdict = page.text(".verdict .caption");
    assert!(
        verdict.len() > 110 && verdict.contains("restrict"),
        "{verdict}"
    );
    assert!(page.shows_whole(".verdict .caption"));
    page.click("#tab-Loops");
    // The loop has a second copy, for arrays that do not overlap.
    assert!(page.text("#panel-Loops .verdict").contains(&verdict));
    assert!(page.shows_whole("#panel-Loops .verdict"));
}
