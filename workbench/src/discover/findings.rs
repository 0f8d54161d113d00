//! The operations that were chosen, measured as a user will get them, and their text.

use super::bench::{Bench, Tile};
use super::definition::{Definition, distinct_names, isa_file};
use super::price::Pricer;
use crate::analyze::Counts;
use crate::columns::aligned;
use crate::prose::{amount, as_comment, one_line, percent};
use crate::space::{Effort, Error, Space, catch_failure};
use bowyer_runtime::inspect::{self, Kind};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::Path;

/// The table shows so many of an operation's lines, the hottest first.
const MOST_LINES: usize = 6;

pub struct Findings<'s> {
    space: &'s Space,
    definitions: Vec<Definition>,
    operations: Vec<Operation>,
    /// By program: on the base, and with the operations.
    cycles: Vec<(u64, u64)>,
    cycle: f64,
    library: String,
    /// Of the logic: the base's, and with the operations.
    areas: (f64, f64),
    tried: usize,
}

struct Operation {
    /// The share of the cycles that it saves, given the others.
    saving: f64,
    /// What it adds to the tile's, given the others.
    area: f64,
    stage_ns: f64,
    /// As `file:line`, the hottest first.
    lines: Vec<String>,
}

/// By added operation: for each line that has it, its issues as a share of the run's cycles.
type Lines = Vec<BTreeMap<String, f64>>;

impl<'s> Findings<'s> {
    pub(super) fn new(
        space: &'s Space,
        bench: &Bench,
        pricer: &Pricer,
        definitions: Vec<Definition>,
        tried: usize,
    ) -> Result<Self, Error> {
        let tile = bench.tile(&definitions)?;
        let verified: Vec<_> = (0..space.programs.len())
            .into_par_iter()
            .map(|it| verify(bench, &tile, it))
            .collect();
        bench.check_interrupt()?;
        let (runs, lines): (Vec<u64>, Vec<Lines>) =
            verified.into_iter().collect::<Result<_, _>>()?;
        let (before, after) = (
            pricer.model.estimate(&space.base),
            pricer.model.estimate(&tile.target),
        );
        let mean = space.mean(runs.iter().map(|&it| it as f64));
        let operation = |place: usize| {
            let without = bench.cycles_without(&definitions, place)?;
            let others = [&definitions[..place], &definitions[place + 1..]].concat();
            let mut own = BTreeMap::<_, f64>::new();
            for (line, share) in lines.iter().flat_map(|it| &it[place]) {
                *own.entry(line).or_default() += share;
            }
            let mut own = Vec::from_iter(own);
            own.sort_by(|a, b| b.1.total_cmp(&a.1));
            Ok(Operation {
                saving: 1.0 - mean / space.mean(without.into_iter().map(|it| it as f64)),
                area: after.area - pricer.model.estimate(&bench.tile(&others)?.target).area,
                stage_ns: pricer.delay(&definitions[place])?.0,
                lines: own.into_iter().map(|it| it.0.clone()).collect(),
            })
        };
        let operations: Vec<Result<_, Error>> = (0..definitions.len())
            .into_par_iter()
            .map(operation)
            .collect();
        Ok(Findings {
            space,
            operations: operations.into_iter().collect::<Result<_, _>>()?,
            cycles: (runs.iter().enumerate())
                .map(|(program, &it)| (bench.base_cycles(program), it))
                .collect(),
            cycle: pricer.cycle,
            library: after.library,
            areas: (before.area, after.area),
            definitions,
            tried,
        })
    }

    /// The text of the instruction set, for a file at this path. The table stands at its top.
    pub fn isa(&self, path: &Path) -> String {
        let (base, stem) = (
            &self.space.base,
            path.file_stem().unwrap_or_default().to_string_lossy(),
        );
        let name = if path == "-" || base.isa.name == stem {
            "discovered"
        } else {
            &stem
        };
        let name = String::from_iter(one_line(name).chars().take(16));
        let heading = format!(
            "Found by `bowyer discover` for {}.\n\n{}",
            one_line(&self.space.name),
            self.table()
        );
        as_comment(&heading).replace(" \n", "\n") + &isa_file(&name, self.space, &self.definitions)
    }

    /// What each operation saves and costs and where it is used, and then each program's cycles.
    pub fn table(&self) -> String {
        let (space, base) = (self.space, one_line(&self.space.base.name));
        if self.definitions.is_empty() {
            return format!(
                "None of {} candidates saves enough cycles on {base}.\n",
                self.tried
            );
        }
        let mean =
            |side: fn(&(u64, u64)) -> u64| space.mean(self.cycles.iter().map(|it| side(it) as f64));
        let origin = match space.period {
            Some(_) => "as the space gives it",
            None => "the delay of a 32-bit multiplication",
        };
        let mut text = format!(
            "{}\n{}\n\
             These {} of {} candidates leave {} of the cycles of {base}, and add {} to its logic.\n\
             Cycles are a weighted geometric mean of verified runs with `--solver fast`.\n\
             An operation's saving and area are what leaving out that one would change.\n\
             * An estimate for {}. A cycle is {:.2} ns of logic, {origin}.\n",
            self.operations_table(),
            self.programs_table(),
            self.definitions.len(),
            self.tried,
            percent(mean(|it| it.1) / mean(|it| it.0)),
            percent(self.areas.1 / self.areas.0 - 1.0),
            one_line(&self.library),
            self.cycle,
        );
        if self.operations.iter().any(|it| it.stage_ns > self.cycle) {
            text += "Some stages are longer than that, since they cannot be divided.\n";
        }
        text
    }

    fn operations_table(&self) -> String {
        let isa = &self.space.base.isa;
        let headings = [
            "operation",
            "saves",
            "area*",
            "latency",
            "stage, ns*",
            "units",
            "used at",
        ];
        let names = distinct_names(&self.definitions, isa);
        let row = |((name, definition), it): ((String, &Definition), &Operation)| {
            let more = (it.lines.len() > MOST_LINES)
                .then(|| format!("and {} more", it.lines.len() - MOST_LINES));
            [
                name,
                percent(it.saving),
                amount(it.area),
                definition
                    .latency
                    .map_or("the unit's".into(), |it| it.to_string()),
                format!("{:.2}", it.stage_ns),
                definition.unit_names(isa).join(", "),
                Vec::from_iter(it.lines.iter().take(MOST_LINES).cloned().chain(more)).join(" "),
            ]
        };
        let rows = names
            .into_iter()
            .zip(&self.definitions)
            .zip(&self.operations)
            .map(row);
        let rows = Vec::from_iter([headings.map(String::from)].into_iter().chain(rows));
        aligned(&rows, |column| (1..=4).contains(&column)).concat()
    }

    fn programs_table(&self) -> String {
        let headings = ["program", "cycles before", "after", "left", ""].map(String::from);
        let rows =
            self.space
                .programs
                .iter()
                .zip(&self.cycles)
                .map(|(program, &(before, after))| {
                    [
                        one_line(&program.name),
                        before.to_string(),
                        after.to_string(),
                        percent(after.max(1) as f64 / before.max(1) as f64),
                        if program.share > 0.0 {
                            ""
                        } else {
                            "only checked"
                        }
                        .into(),
                    ]
                });
        aligned(
            &Vec::from_iter([headings].into_iter().chain(rows)),
            |column| (1..=3).contains(&column),
        )
        .concat()
    }
}

/// Reads the program again for the new instruction set, and compares its run with the interpreter's.
fn verify(bench: &Bench, tile: &Tile, program: usize) -> Result<(u64, Lines), Error> {
    let (workload, mut options) = (&bench.space.programs[program], bench.run_options(program));
    options.verify = true;
    let measure = || {
        let prepared = workload.text.prepare(&tile.target)?;
        let compiled = prepared.compile(&tile.target, &Effort::Fast.options(&bench.interrupt))?;
        let (counts, report) = Counts::measure(
            &compiled,
            &workload.arguments,
            &mut std::io::sink(),
            &options,
        )?;
        let (code, cycles) = (inspect::code(&compiled), report.cycles.unwrap_or_default());
        let mut lines: Lines = vec![BTreeMap::new(); tile.opcodes.len()];
        for (bundle, &issues) in code
            .bundles
            .iter()
            .zip(&counts.issues)
            .filter(|it| *it.1 > 0.0)
        {
            for instruction in bundle {
                if let (Kind::Main { opcode, .. }, Some(at)) =
                    (instruction.kind, instruction.location)
                    && let Some(place) = tile.opcodes.iter().position(|&it| it == opcode)
                {
                    let file = Path::new(&code.files[at.file])
                        .file_name()
                        .unwrap_or_default();
                    let line = one_line(&format!("{}:{}", file.display(), at.line));
                    *lines[place].entry(line).or_default() += issues / cycles as f64;
                }
            }
        }
        Ok((cycles, lines))
    };
    catch_failure(measure).map_err(|error| bench.failure(program, &error))
}
