//! Tiles as CSV.

use super::findings::{Findings, first_line};
use crate::explore::candidate::Trial;
use crate::prose::one_line;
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
    let programs = findings.space.searched().iter();
    let headings = FIRST_COLUMNS.map(String::from).into_iter();
    let headings = headings.chain(programs.map(|it| text(&format!("cycles:{}", it.name))));
    let headings = headings.chain(
        last_cells(findings, &findings.trials[0])
            .into_iter()
            .map(|it| it.0),
    );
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
        Some(((tile.cost * 1e6).round() / 1e6).to_string()),
        cycles.map(|it| format!("{:.2}", it.mean)),
        cycles.map(|it| format!("{:.4}", findings.share(it))),
        cycles.map(|it| it.solver().into()),
        Some(findings.front.contains(&index).to_string()),
        Some(text(&findings.unit_mix(trial))),
        Some(tile.datapath.buses.to_string()),
        Some(tile.links().to_string()),
        Some(tile.registers().to_string()),
        Some(text(&tile.origin)),
        failure,
    ];
    let programs = 0..findings.space.searched().len();
    let each = programs.map(|program| cycles.map(|it| it.by_program[program].to_string()));
    let last = last_cells(findings, trial).into_iter().map(|it| it.1);
    let cells = first.into_iter().chain(each).chain(last);
    cells.map(Option::unwrap_or_default).collect()
}

/// The columns that only some explorations have, each with its heading.
fn last_cells(findings: &Findings, trial: &Trial) -> Vec<(String, Option<String>)> {
    let (figures, hardware, synthesis) =
        (trial.best().ok(), trial.hardware, findings.synthesis(trial));
    let number = |value: Option<f64>, decimals: usize| value.map(|it| format!("{it:.decimals$}"));
    let estimated = [
        (
            "estimated_logic_area",
            number(hardware.map(|it| it.logic_area), 0),
        ),
        (
            "estimated_memory_area",
            number(hardware.map(|it| it.memory_area), 0),
        ),
        (
            "estimated_period_ns",
            number(hardware.map(|it| it.period_ns), 4),
        ),
        (
            "estimated_time_ns",
            number(figures.map(|it| trial.time(it)), 2),
        ),
        (
            "estimated_area_time_of_base",
            number(figures.map(|it| findings.product_share(trial, it)), 4),
        ),
        (
            "estimated_energy_pj",
            number(figures.and_then(|it| it.energy_pj), 0),
        ),
        ("code_bytes", figures.map(|it| it.code_bytes.to_string())),
    ];
    let verdict =
        |it: &Result<(), String>| it.as_ref().map_or_else(|it| text(it), |()| "agrees".into());
    let measured = [
        (
            "synthesised_logic_area",
            number(synthesis.map(|it| it.logic_area), 0),
        ),
        (
            "synthesised_period_ns",
            number(synthesis.map(|it| it.period_ns), 4),
        ),
        ("verilog", findings.comparison(trial).map(verdict)),
    ];
    let own = &findings.journal.own;
    let is_measured = !own.syntheses.is_empty() || !own.comparisons.is_empty();
    let cells = (estimated.into_iter().filter(|_| findings.is_by_area()))
        .chain(measured.into_iter().filter(|_| is_measured));
    let checked = findings
        .space
        .checked()
        .iter()
        .enumerate()
        .map(|(place, program)| {
            let cell = |it: &Result<u64, String>| {
                it.as_ref()
                    .map_or_else(|it| text(first_line(it)), u64::to_string)
            };
            (
                text(&format!("checked:{}", program.name)),
                trial.checked.get(place).map(cell),
            )
        });
    cells
        .map(|(heading, cell)| (heading.into(), cell))
        .chain(checked)
        .collect()
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe leads.
fn text(words: &str) -> String {
    let words = one_line(words);
    match words.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{words}"),
        false => words,
    }
}
