//! The front as aligned text.

use super::findings::{Findings, figure, one_line};
use crate::columns::aligned;
use crate::explore::candidate::Cycles;

/// Each heading, and whether its column is set to the right.
const COLUMNS: [(&str, bool); 10] = [
    ("", true),
    ("tile", false),
    ("cost*", true),
    ("cycles", true),
    ("of base", true),
    ("solver", false),
    ("buses", true),
    ("links", true),
    ("registers", true),
    ("units", false),
];

impl Findings<'_> {
    /// The front, for a terminal.
    pub fn table(&self) -> String {
        let mut rows = vec![COLUMNS.map(|(heading, _)| heading.to_owned())];
        let (base, mut pick) = (&self.trials[0].tile, None);
        for (&index, number) in self.front.iter().zip(1..) {
            let trial = &self.trials[index];
            if let Ok(cycles) = trial.best() {
                rows.push(self.row(number.to_string(), index, cycles));
                if trial.tile.cost <= base.cost {
                    pick = Some((trial, cycles));
                }
            }
        }
        rows.push(self.row("base".into(), 0, self.baseline()));
        let mut text = aligned(&rows, |column| COLUMNS[column].1).concat();
        text +=
            "\n* Costs are estimates. Cycles are a weighted geometric mean over the programs.\n";
        for (program, result) in self.space.programs.iter().zip(&self.baseline().returned) {
            if let Some(result) = result {
                text += &format!(
                    "On the base, {} returned {result}.\n",
                    one_line(&program.name)
                );
            }
        }
        text + &match pick {
            _ if self.front.is_empty() => "No tile within the limits ran every program.\n".into(),
            Some((trial, cycles)) if trial.tile.id != base.id => format!(
                "At no more cost than {}, {} takes {:.1}% of its cycles.\n",
                base.name,
                trial.tile.name,
                100.0 * self.share(cycles)
            ),
            _ => format!("No tile was found to beat {} at its cost.\n", base.name),
        }
    }

    fn row(&self, label: String, index: usize, cycles: &Cycles) -> [String; 10] {
        let trial = &self.trials[index];
        [
            label,
            one_line(&trial.tile.name),
            figure(trial.tile.cost),
            format!("{:.0}", cycles.mean),
            format!("{:.1}%", 100.0 * self.share(cycles)),
            cycles.solver.into(),
            trial.tile.datapath.buses.to_string(),
            trial.tile.links().to_string(),
            trial.tile.registers().to_string(),
            self.unit_mix(trial),
        ]
    }
}
