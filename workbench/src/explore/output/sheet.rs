//! Tiles as CSV.

use super::findings::{Findings, one_line};
use csv::{QuoteStyle, WriterBuilder};

const FIRST_COLUMNS: [&str; 12] = [
    "tile",
    "estimated_cost",
    "cycles",
    "share_of_base",
    "solver",
    "on_front",
    "units",
    "buses",
    "links",
    "registers",
    "origin",
    "failure",
];

/// Text is always quoted, so that a spreadsheet which splits at semicolons leaves it whole.
pub fn csv(findings: &Findings, trials: &[usize]) -> String {
    let programs = findings.space.programs.iter();
    let headings = FIRST_COLUMNS.map(String::from).into_iter();
    let headings = headings.chain(programs.map(|it| text(&format!("cycles:{}", it.name))));
    let mut writer = (WriterBuilder::new().quote_style(QuoteStyle::NonNumeric)).from_writer(vec![]);
    let rows = trials.iter().map(|&index| row(findings, index));
    for row in [headings.collect()].into_iter().chain(rows) {
        writer.write_record(row).expect("the rows are alike");
    }
    let bytes = writer.into_inner().expect("memory takes any write");
    String::from_utf8_lossy(&bytes).into()
}

fn row(findings: &Findings, index: usize) -> Vec<String> {
    let trial = &findings.trials[index];
    let (tile, cycles) = (&trial.tile, trial.best().ok());
    let failure = trial.best().err().map(|it| text(&findings.cause(it)));
    let first = [
        Some(text(&tile.name)),
        Some(tile.cost.to_string()),
        cycles.map(|it| format!("{:.2}", it.mean)),
        cycles.map(|it| format!("{:.4}", findings.share(it))),
        cycles.map(|it| it.solver.into()),
        Some(findings.front.contains(&index).to_string()),
        Some(text(&findings.unit_mix(trial))),
        Some(tile.datapath.buses.to_string()),
        Some(tile.links().to_string()),
        Some(tile.registers().to_string()),
        Some(text(&tile.origin)),
        failure,
    ];
    let programs = 0..findings.space.programs.len();
    let each = programs.map(|program| cycles.map(|it| it.by_program[program].to_string()));
    let cells = first.into_iter().chain(each);
    cells.map(Option::unwrap_or_default).collect()
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe leads.
fn text(words: &str) -> String {
    let words = one_line(words);
    match words.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{words}"),
        false => words,
    }
}
