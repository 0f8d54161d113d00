//! An analysis as tables for a terminal.

use super::analysis::{Analysis, BlockAnalysis, Lengths, OnTile, Operation};
use super::losses::Split;
use crate::columns::aligned;

impl Analysis {
    /// The summary comes last, where a terminal leaves it in sight.
    pub fn to_text(&self, with_operations: bool) -> String {
        let mut parts = Vec::new();
        if with_operations {
            let blocks = self.blocks.iter().filter(|it| !it.operations.is_empty());
            parts.extend(blocks.map(operations));
        }
        parts.extend([self.ideal_summary(), self.width_summary()]);
        if let Some(tile) = &self.tile {
            parts.extend([self.tile_summary(tile), self.verdict(tile)]);
        }
        parts.join("\n")
    }

    fn ideal_summary(&self) -> String {
        let ports = match self.machine.memory_ports {
            Some(ports) => format!(" and {}", counted(ports, "memory port")),
            None => String::new(),
        };
        let heading = format!(
            "On an ideal machine of {}{ports}, with the operations and latencies of {}\n",
            counted(self.machine.resources, "resource"),
            self.operations_of
        );
        let row = |start: [String; 3], it: Lengths| {
            let lengths = [it.serial, it.critical_path, it.list].map(figure);
            [start, lengths].concat()
        };
        let blocks = self.blocks.iter().filter(|it| !it.operations.is_empty());
        let rows = blocks.map(|it| {
            let size = it.operations.len().to_string();
            row([it.name.clone(), figure(it.frequency), size], it.lengths)
        });
        let total = row(["weighted total", "", ""].map(String::from), self.total);
        let frequency = if self.measured { "runs" } else { "frequency" };
        let titles = [
            "block",
            frequency,
            "operations",
            "serial",
            "critical path",
            "list",
        ];
        heading + &table(&titles, rows.chain([total]), &[0])
    }

    fn width_summary(&self) -> String {
        let rows = self.widths.iter();
        let rows = rows.map(|it| vec![it.resources.to_string(), figure(it.list)]);
        let heading = "With other numbers of resources, doubled until that gains nothing\n";
        heading.to_owned() + &table(&["resources", "list"], rows, &[])
    }

    fn tile_summary(&self, tile: &OnTile) -> String {
        let weights = match &self.result {
            Some(result) => format!("in the run, which returned {result}"),
            None if self.measured => "in the run".into(),
            None => "weighted by the blocks' frequencies".into(),
        };
        // A tile that never stalls gets no column for that.
        let columns = if tile.total.stalls.total() > 0.0 {
            6
        } else {
            5
        };
        let row = |name: String, it: Split| {
            let parts = [
                it.cycles,
                it.dependence_schedule,
                it.units(),
                it.routing(),
                it.stalls.total(),
            ];
            [name]
                .into_iter()
                .chain(parts.map(figure))
                .take(columns)
                .collect()
        };
        let rows = self.blocks.iter().filter_map(|block| {
            let split = block.tile.filter(|it| it.cycles > 0.0)?;
            let remark = if block.pipelined { ", pipelined" } else { "" };
            Some(row(format!("{}{remark}", block.name), split))
        });
        let other_operations = (tile.other_operations_saving > 0.0).then(|| {
            let moved = Split {
                dependence_schedule: -tile.other_operations_saving,
                ..Split::default()
            };
            row("other operations, given more units".into(), moved)
        });
        let rows = rows
            .chain(other_operations)
            .chain([row("total".into(), tile.total)]);
        let titles = [
            "block",
            "cycles",
            "dependences",
            "unit counts",
            "routing",
            "stalls",
        ];
        format!("On {}, cycles {weights}\n", self.operations_of)
            + &table(&titles[..columns], rows, &[0])
    }

    fn verdict(&self, tile: &OnTile) -> String {
        let it = tile.total;
        let scarcest = tile.scarcest.as_ref();
        let scarcest = scarcest.map(|name| format!("; {name} units are the scarcest"));
        let cycles = if self.measured {
            "cycles"
        } else {
            "weighted cycles"
        };
        let routing_covers = match tile.optimal && !self.measured {
            true => "moves, spills and waits for them",
            false => "moves, spills, waits for them, and whatever the search has missed",
        };
        let saving = tile.scarcest.as_ref().map(|name| {
            format!(
                "  More {name} units alone would save about {}.\n",
                figure(tile.scarcest_saving)
            )
        });
        let large = tile.large_tile_cycles.map(|it| {
            let it = figure(it);
            format!(
                "Compiled for a very large tile with every link, the program takes {it} {cycles}.\n"
            )
        });
        let stalls = (it.stalls.total() > 0.0).then(|| match self.measured {
            true => format!(
                "Counted: the tile stalls for {} cycles after taken branches, and {} in bank conflicts.{}\n",
                figure(it.stalls.branch),
                figure(it.stalls.bank),
                match it.stalls.grid {
0.0 => String::new(),
grid => format!(" It waits {} for the grid.", figure(grid)),
}
            ),
            false => format!(
                "Estimated: the tile stalls for {} {cycles} after taken branches.\n",
                figure(it.stalls.branch)
            ),
        });
        format!(
            "Proved: these operations need {} {cycles} on any number of units, and {} on this tile's,\n  \
             even with free routing and pipelined loops. So routing costs at most {}.\n  \
             This is about the operations and blocks that the compiler chose, not about the program.\n{}\
             Estimated, by a list schedule with free routing: unit counts cost {}{}.\n{}  \
             The other {} are {routing_covers}.\n{}",
            figure(it.dependences),
            figure(it.unit_bound),
            figure(it.issuing() - it.unit_bound),
            stalls.unwrap_or_default(),
            figure(it.units()),
            scarcest.unwrap_or_default(),
            saving.unwrap_or_default(),
            figure(it.routing()),
            large.unwrap_or_default(),
        )
    }
}

fn operations(block: &BlockAnalysis) -> String {
    let Lengths {
        serial,
        critical_path,
        list,
    } = block.lengths;
    let row = |it: &Operation| {
        let place = it.file.as_ref().zip(it.line);
        let place = place.map(|(file, line)| format!("{file}:{line}"));
        let times = [it.asap, it.alap, it.slack, it.list, it.latency].map(|it| it.to_string());
        [&times[..], &[it.text.clone(), place.unwrap_or_default()]].concat()
    };
    let titles = [
        "asap",
        "alap",
        "slack",
        "list",
        "latency",
        "operation",
        "source",
    ];
    format!(
        "{}: serial {serial}, critical path {critical_path}, list {list}\n{}",
        block.name,
        table(&titles, block.operations.iter().map(row), &[5, 6])
    )
}

/// The columns in `words` are aligned to the left, and the others to the right.
fn table(titles: &[&str], rows: impl Iterator<Item = Vec<String>>, words: &[usize]) -> String {
    let titles = titles.iter().map(|&title| title.to_owned()).collect();
    let rows: Vec<Vec<String>> = [titles].into_iter().chain(rows).collect();
    let lines = aligned(&rows, |column| !words.contains(&column));
    lines.iter().map(|line| format!("  {line}")).collect()
}

/// Rounds to two decimals. Adding 0 turns the -0 of a rounding error into 0.
fn figure(number: f64) -> String {
    ((number * 100.0).round() / 100.0 + 0.0).to_string()
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
