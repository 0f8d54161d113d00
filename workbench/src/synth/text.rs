//! A report as tables for a person.

use super::report::{GridFigures, Report};
use crate::columns::aligned;
use crate::prose::amount;

/// The first column is set to the left, and the others to the right.
fn table(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading = Vec::from_iter(heading.iter().map(|&it| it.to_owned()));
    let rows = Vec::from_iter([heading].into_iter().chain(rows));
    aligned(&rows, |column| column > 0).concat()
}

impl Report {
    pub fn to_text(&self) -> String {
        let how = if self.estimate {
            "an estimate for"
        } else {
            "synthesised with"
        };
        let title = format!(
            "{}, {how} {}: area {}, period {:.2} ns ({:.0} MHz)\n",
            self.tile,
            self.library,
            amount(self.area),
            self.period_ns,
            1e3 / self.period_ns
        );
        let mut parts = vec![
            title,
            self.logic(),
            self.units(),
            self.memories(),
            self.path(),
        ];
        parts.extend(self.grid.as_ref().map(|it| self.whole_grid(it)));
        parts.join("\n")
    }

    /// Each operation's price, which only an estimate has.
    pub fn operations_text(&self) -> String {
        let rows = self.operations.iter().map(|it| {
            let units = Vec::from_iter(it.units.iter().map(ToString::to_string)).join(",");
            let (area, own) = (amount(it.area), amount(it.own_area));
            vec![
                it.operation.clone(),
                units,
                area,
                own,
                format!("{:.2}", it.delay_ns),
            ]
        });
        table(
            &["operation, an estimate", "units", "area", "its own", "ns"],
            rows,
        )
    }

    fn logic(&self) -> String {
        let areas = &self.areas;
        let parts = [
            ("units", areas.units),
            ("files", areas.files),
            ("states", areas.states),
            ("interconnect", areas.interconnect),
            ("fetch", areas.fetch),
            ("decode", areas.decode),
            ("memory ports", areas.memory_ports),
            ("control", areas.control),
        ];
        let row = |(name, area): (&str, f64)| {
            let share = format!("{:.0}%", 100.0 * area / self.area);
            vec![name.into(), amount(area), share]
        };
        let parts = parts.into_iter().filter(|it| it.1 > 0.0);
        table(&["logic", "area", "share"], parts.map(row))
    }

    fn units(&self) -> String {
        let rows = self.units.iter().map(|it| {
            let (name, operators) = (format!("{} {}", it.unit, it.r#type), it.operators.values());
            let operators = operators.fold(0.0, |sum, area| sum + area);
            vec![name, amount(it.area), amount(operators), amount(it.file)]
        });
        table(&["unit", "area", "in operators", "its file"], rows)
    }

    fn memories(&self) -> String {
        let common = self.grid.iter().map(|it| &it.common_memory);
        let rows = self.memories.iter().chain(common).map(|it| {
            let mut row = vec![it.name.clone()];
            row.extend([it.banks, it.words, it.bits, it.ports].map(|it| it.to_string()));
            row.extend([amount(it.area), format!("{:.2}", it.access_ns)]);
            row
        });
        let heading = [
            "SRAM, an estimate apart",
            "banks",
            "words",
            "bits",
            "ports",
            "area",
            "access, ns",
        ];
        table(&heading, rows)
    }

    fn whole_grid(&self, grid: &GridFigures) -> String {
        let tiles = grid.tiles as f64;
        let rows = [
            (
                format!("{} of the tile", grid.tiles),
                tiles * self.area,
                tiles * self.memory_area,
            ),
            ("the hub".into(), grid.hub_area, grid.common_memory.area),
            ("in all".into(), grid.area, grid.memory_area),
        ];
        let row = |(name, logic, memories)| vec![name, amount(logic), amount(memories)];
        table(&["grid", "logic", "memories"], rows.map(row))
    }

    fn path(&self) -> String {
        let path = &self.critical_path;
        let mut text = match (&path.operation, path.unit) {
            (Some(operation), Some(unit)) => format!("{operation} on unit {unit} sets the period"),
            _ => format!(
                "No operation sets the period, and {} takes most of it",
                path.part
            ),
        };
        if !path.shared_with.is_empty() {
            text += &format!(", as do {}", path.shared_with.join(", "));
        }
        if path.half_period {
            text += ".\nThe path has half a period, since a memory runs on the falling edge";
        }
        let rows = (path.steps.iter()).map(|it| vec![it.part.clone(), format!("{:.2}", it.ns)]);
        format!("{text}.\n\n{}", table(&["critical path", "ns"], rows))
    }
}
