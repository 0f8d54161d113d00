//! The front as tables and sentences, for a terminal and for the page.

use super::findings::{Findings, figure, first_line};
use crate::columns::aligned;
use crate::explore::candidate::{Figures, Trial};
use crate::prose::{amount, one_line, percent};
use crate::space::Effort;

/// Rows of cells. The first has the headings.
pub type Rows = Vec<Vec<String>>;

/// The headings of the columns that are set to the left.
const WORDS: [&str; 5] = ["tile", "solver", "units", "library", "Verilog"];

impl Findings<'_> {
    /// The front, for a terminal.
    pub fn table(&self) -> String {
        let text = |rows: Rows| {
            aligned(&rows, |column| !WORDS.contains(&rows[0][column].as_str())).concat()
        };
        let mut parts = vec![text(self.front_rows())];
        parts.extend(
            [self.checked_rows(), self.confirmed_rows()]
                .into_iter()
                .flatten()
                .map(text),
        );
        let results = self.space.programs.iter().zip(&self.baseline().returned);
        let results = results.filter_map(|(program, it)| {
            Some(format!(
                "On the base, {} returned {}.",
                one_line(&program.name),
                it.as_ref()?
            ))
        });
        parts.push(
            results
                .chain(self.sentences())
                .map(|it| it + "\n")
                .collect(),
        );
        parts.join("\n")
    }

    /// The tiles of the front by their numbers, and then the base.
    pub(super) fn labelled(&self) -> impl Iterator<Item = (String, &Trial, &Figures)> {
        let front = self
            .front_figures()
            .zip(1..)
            .map(|((trial, figures), number)| (format!("{number}"), trial, figures));
        front.chain([("base".into(), &self.trials[0], self.baseline())])
    }

    fn rows(
        &self,
        cells: impl Fn(&Trial, &Figures) -> Option<Vec<(String, String)>>,
    ) -> Option<Rows> {
        let mut rows: Rows = Vec::new();
        for (label, trial, figures) in self.labelled() {
            let first = [
                (String::new(), label),
                ("tile".into(), one_line(&trial.tile.name)),
            ];
            let Some(cells) = cells(trial, figures) else {
                continue;
            };
            let (headings, row) = first.into_iter().chain(cells).unzip();
            rows.extend(rows.is_empty().then_some(headings));
            rows.push(row);
        }
        (!rows.is_empty()).then_some(rows)
    }

    pub(super) fn front_rows(&self) -> Rows {
        let cells = |trial: &Trial, figures: &Figures| {
            let (tile, cycles) = (&trial.tile, ("cycles", format!("{:.0}", figures.mean)));
            let mut cells = match trial.hardware {
                None => vec![
                    ("cost*", figure(tile.cost)),
                    cycles,
                    ("of base", percent(self.share(figures))),
                    ("solver", figures.solver().into()),
                    ("buses", tile.datapath.buses.to_string()),
                    ("links", tile.links().to_string()),
                    ("registers", tile.registers().to_string()),
                ],
                Some(hardware) => vec![
                    ("area*", amount(tile.cost)),
                    ("period, ns*", format!("{:.2}", hardware.period_ns)),
                    cycles,
                    ("time, us*", format!("{:.2}", trial.time(figures) / 1e3)),
                    ("area x time*", percent(self.product_share(trial, figures))),
                    (
                        "energy, uJ*",
                        format!("{:.3}", figures.energy_pj.unwrap_or_default() / 1e6),
                    ),
                    ("code bytes", figures.code_bytes.to_string()),
                    ("solver", figures.solver().into()),
                ],
            };
            cells.push(("units", self.unit_mix(trial)));
            Some(
                cells
                    .into_iter()
                    .map(|(heading, cell)| (heading.into(), cell))
                    .collect(),
            )
        };
        self.rows(cells).expect("the base has a row")
    }

    /// What the programs that are only checked take, beside the base.
    pub(super) fn checked_rows(&self) -> Option<Rows> {
        let programs = self.space.checked();
        let base = &self.trials[0].checked;
        self.rows(|trial, _| {
            let is_whole =
                !programs.is_empty() && [trial.checked.len(), base.len()] == [programs.len(); 2];
            let cells =
                programs
                    .iter()
                    .zip(&trial.checked)
                    .zip(base)
                    .map(|((program, own), base)| {
                        let cell = match (own, base) {
                            (&Ok(own), &Ok(base)) => format!(
                                "{own} ({})",
                                percent(own.max(1) as f64 / base.max(1) as f64)
                            ),
                            (Ok(own), Err(_)) => own.to_string(),
                            (Err(_), _) => "fails".into(),
                        };
                        (format!("cycles of {}", one_line(&program.name)), cell)
                    });
            is_whole.then(|| cells.collect())
        })
    }

    /// What synthesis and the Verilog have shown.
    pub(super) fn confirmed_rows(&self) -> Option<Rows> {
        self.rows(|trial, figures| {
            let (synthesis, comparison) = (self.synthesis(trial), self.comparison(trial));
            let cells = [
                (
                    "synthesised logic",
                    synthesis.map(|it| amount(it.logic_area)),
                ),
                ("memories*", synthesis.map(|it| amount(it.memory_area))),
                (
                    "synthesised period, ns",
                    synthesis.map(|it| format!("{:.2}", it.period_ns)),
                ),
                (
                    "area x time",
                    self.synthesised_share(trial, figures).map(percent),
                ),
                ("library", synthesis.map(|it| one_line(&it.library))),
                (
                    "Verilog",
                    comparison.map(|it| if it.is_ok() { "agrees" } else { "differs" }.into()),
                ),
            ];
            let cells = cells.map(|(heading, cell)| (heading.into(), cell.unwrap_or("-".into())));
            (synthesis.is_some() || comparison.is_some()).then(|| cells.into())
        })
    }

    /// What the tables' figures are, and the verdict.
    pub(super) fn sentences(&self) -> Vec<String> {
        let mean = "Cycles are a weighted geometric mean over the programs.";
        let mut sentences = vec![match self.is_by_area() {
            true => format!("* An estimate. {mean} Area is that of logic and memories."),
            false => format!("* Costs are estimates. {mean}"),
        }];
        let (base, name) = (&self.trials[0].tile, one_line(&self.trials[0].tile.name));
        if self.is_by_area() {
            let (local, code) = (base.datapath.memory, base.datapath.code_capacity());
            sentences.push(format!(
                "Here {name} has {local} bytes of local memory and {code} of code memory."
            ));
        }
        if self.labelled().any(|it| it.2.effort == Effort::Draft) {
            sentences.push("A row that says `counted` has not been run.".into());
        }
        for (_, trial, _) in self.labelled() {
            let mut runs = self.space.checked().iter().zip(&trial.checked);
            if let Some((program, error)) =
                runs.find_map(|it| Some((&it.0.name, it.1.as_ref().err()?)))
            {
                sentences.push(one_line(&format!(
                    "On {}, {program} fails: {}.",
                    trial.tile.name,
                    first_line(error)
                )));
            }
        }
        sentences.push(self.verdict(&name));
        sentences
    }

    fn verdict(&self, base: &str) -> String {
        let pick = match self.is_by_area() {
            true => self.best_first().first().map(|&it| &self.trials[it]),
            false => (self.front_figures().map(|it| it.0))
                .filter(|it| it.tile.cost <= self.trials[0].tile.cost)
                .last(),
        };
        let pick = pick.filter(|it| it.tile.id != self.trials[0].tile.id);
        match (
            pick.and_then(|it| Some((it, it.best().ok()?))),
            self.is_by_area(),
        ) {
            _ if self.front.is_empty() => "No tile within the limits ran every program.".into(),
            (Some((trial, figures)), true) => {
                let share = percent(self.product_share(trial, figures));
                format!(
                    "The least area times run time is that of {}: {share} of that of {base}.",
                    trial.tile.name
                )
            }
            (Some((trial, figures)), false) => {
                let share = percent(self.share(figures));
                format!(
                    "At no more cost than {base}, {} takes {share} of its cycles.",
                    trial.tile.name
                )
            }
            (None, true) => format!("No tile was found to beat {base} in area times run time."),
            (None, false) => format!("No tile was found to beat {base} at its cost."),
        }
    }
}
