//! The front as one HTML page, which needs no script and no other file.

use super::differences::{differences, names};
use super::findings::{Findings, first_line};
use super::plot;
use super::table::Rows;
use crate::explore::candidate::{Figures, Trial};
use crate::prose::{amount, one_line, percent};
use bowyer_specgen::design::{escaped, html};
use bowyer_specgen::{Format, emit};

pub fn html(findings: &Findings) -> String {
    let title = text(&findings.space.name);
    // A drawing's style sheet would reach the plot, unless that stands in a tree of its own.
    let mut main = format!(
        "<h1>{title}</h1>\n<section id=\"front\">\n<h2>The front</h2>\n\
         <div class=\"scroll\"><template shadowrootmode=\"open\">{}</template></div>\n{}",
        plot::svg(findings),
        linked_table(findings.front_rows())
    );
    for (heading, rows) in [
        ("Programs that were only checked", findings.checked_rows()),
        ("Measured by outside tools", findings.confirmed_rows()),
    ] {
        main.extend(rows.map(|it| html::heading(heading) + &linked_table(it)));
    }
    main += &html::paragraph(&text(&findings.sentences().join(" ")));
    main += "</section>\n";
    let mut links = html::link("front", "The front");
    for (label, trial, figures) in findings.labelled() {
        links += &html::link(&anchor(&label), &label);
        main += &section(findings, &label, trial, figures);
    }
    html::document(&format!("{title}: the front"), &links, &main)
}

fn text(words: &str) -> String {
    escaped(&one_line(words))
}

fn anchor(label: &str) -> String {
    format!("tile-{label}")
}

fn table<Row: IntoIterator<Item = String>>(
    headings: &[&str],
    rows: impl IntoIterator<Item = Row>,
) -> String {
    html::table(
        headings,
        rows.into_iter()
            .map(|row| row.into_iter().map(|it| text(&it))),
    )
}

/// Each row starts with a tile's label and its name, which leads to its section.
fn linked_table(rows: Rows) -> String {
    let headings = Vec::from_iter(rows[0].iter().map(|it| text(it)));
    let row = |cells: &Vec<String>| {
        let mut texts = Vec::from_iter(cells.iter().map(|it| text(it)));
        texts[1] = html::link(&anchor(&cells[0]), &texts[1]);
        texts
    };
    html::table(
        &Vec::from_iter(headings.iter().map(String::as_str)),
        rows[1..].iter().map(row),
    )
}

fn section(findings: &Findings, label: &str, trial: &Trial, figures: &Figures) -> String {
    let (space, tile) = (findings.space, &trial.tile);
    let mut content = html::paragraph(&text(&overview(findings, trial, figures)));
    if let Ok(target) = tile.target(space) {
        content += &format!(
            "<figure class=\"fit\">{}</figure>\n",
            emit(&target, Format::Svg)
        );
    }
    let changes = differences(
        &space.base.isa,
        &findings.trials[0].tile.datapath,
        &tile.datapath,
    );
    if !changes.is_empty() {
        content += &(html::heading("Its difference from the base")
            + &table(&["", "base", "this tile"], changes));
    }
    content += &(html::heading("By program") + &programs(findings, trial, figures));
    content += &format!(
        "<details><summary>Its units</summary>\n{}</details>\n",
        units(findings, trial)
    );
    format!(
        "<section id=\"{}\">\n<h2>{label}: {}</h2>\n{content}</section>\n",
        anchor(label),
        text(&tile.name)
    )
}

fn overview(findings: &Findings, trial: &Trial, figures: &Figures) -> String {
    let hardware = trial.hardware.map(|it| {
        let (logic, memories) = (amount(it.logic_area), amount(it.memory_area));
        format!(" By estimate its logic has an area of {logic}, its memories {memories}, and its period is {:.2} ns.", it.period_ns)
    });
    let how = match trial.verified {
        Some(_) => format!(
            "They were measured with the {} solver, and each run was verified.",
            figures.solver()
        ),
        None => "They were only counted.".into(),
    };
    let share = percent(findings.share(figures));
    format!(
        "{}.{} It takes {share} of the base's cycles. {how}",
        findings.unit_mix(trial),
        hardware.unwrap_or_default()
    )
}

fn programs(findings: &Findings, trial: &Trial, figures: &Figures) -> String {
    let runs = |trial: &Trial, figures: &Figures| {
        Vec::from_iter(
            figures
                .by_program
                .iter()
                .map(|&it| Ok(it))
                .chain(trial.checked.clone()),
        )
    };
    let (base, own) = (&findings.trials[0], runs(trial, figures));
    let period = |it: &Trial| it.hardware.map(|it| it.period_ns);
    let rows = (findings
        .space
        .programs
        .iter()
        .zip(own)
        .zip(runs(base, findings.baseline())))
    .map(|((program, own), before)| {
        let share = own
            .as_ref()
            .ok()
            .zip(before.ok())
            .map(|(&own, before)| own.max(1) as f64 / before.max(1) as f64);
        let mut cells = vec![
            format!(
                "{}{}",
                program.name,
                if program.share > 0.0 {
                    ""
                } else {
                    " (only checked)"
                }
            ),
            own.as_ref()
                .map_or_else(|it| first_line(it).into(), |&it| amount(it as f64)),
            share.map(percent).unwrap_or_default(),
        ];
        if let Some((own_period, base_period)) = period(trial).zip(period(base)) {
            cells.push(
                own.map(|it| format!("{:.2}", it as f64 * own_period / 1e3))
                    .unwrap_or_default(),
            );
            cells.push(
                share
                    .map(|it| percent(it * own_period / base_period))
                    .unwrap_or_default(),
            );
        }
        cells
    });
    let headings = [
        "program",
        "cycles",
        "of the base's",
        "time, us*",
        "of the base's*",
    ];
    table(&headings[..if findings.is_by_area() { 5 } else { 3 }], rows)
}

fn units(findings: &Findings, trial: &Trial) -> String {
    let isa = &findings.space.base.isa;
    let rows = trial
        .tile
        .datapath
        .units
        .iter()
        .enumerate()
        .map(|(number, unit)| {
            [
                format!("{number} {}", isa.unit_type(unit.unit_type).name),
                unit.width.bits().to_string(),
                unit.registers.to_string(),
                names(
                    isa,
                    isa.opcodes().filter(|&it| unit.runs_at_some_type(isa, it)),
                ),
            ]
        });
    table(&["unit", "bits", "registers", "operations"], rows)
}
