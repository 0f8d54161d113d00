//! What an exploration found, as text for the terminal and as files.

mod plot;
mod sheet;
mod table;

use super::candidate::{self, Cycles, Failure, Trial};
use super::lab::Tally;
use super::space::{Space, count};
use super::{Error, front, journal};
use std::fs;
use std::path::{Path, PathBuf};

const SUMMARIES: [&str; 3] = ["front.csv", "tiles.csv", "front.svg"];
/// The tiles of the front, and some that failed.
const TILE_FOLDERS: [&str; 2] = ["front", "failed"];
const FAILURES_KEPT: usize = 20;

pub struct Findings<'s> {
    space: &'s Space,
    /// The base first.
    trials: Vec<Trial>,
    /// Indices of trials, cheapest first.
    front: Vec<usize>,
    tally: Tally,
}

/// Refuses a folder in which files of the user's own would be replaced.
pub fn check_folder(folder: &Path) -> Result<(), Error> {
    let names = SUMMARIES.iter().chain(&TILE_FOLDERS);
    match names.map(|name| folder.join(name)).find(|it| it.exists()) {
        Some(path) if journal::journals_in(folder)?.is_empty() => Err(Error::new(format!(
            "{} exists, and has no journal beside it",
            path.display()
        ))
        .help("give `-o` another folder")),
        _ => Ok(()),
    }
}

impl<'s> Findings<'s> {
    pub(super) fn new(space: &'s Space, trials: Vec<Trial>, tally: Tally) -> Self {
        let front = front::pareto(&front::points(space, &trials));
        Findings {
            space,
            front: front.iter().map(|point| point.index).collect(),
            trials,
            tally,
        }
    }

    /// The front, for a terminal.
    pub fn table(&self) -> String {
        table::front(self)
    }

    /// How much was done, in a line or two.
    pub fn summary(&self) -> String {
        let refined = self.trials.iter().filter(|it| it.refined.is_some());
        let tally = &self.tally;
        let mut text = format!(
            "{} tiles screened, {} refined, {} failed; {} runs made, {} found in the journal",
            self.trials.len(),
            refined.count(),
            self.failures().count(),
            tally.made,
            tally.recalled
        );
        if let Some((trial, failure)) = self.failures().next() {
            let (name, cause) = (&trial.tile.name, self.cause(failure));
            text += &format!("\nnote: the first to fail was {name}, in {cause}");
        }
        if tally.damaged > 0 {
            let lines = tally.damaged;
            text += &format!("\nwarning: damaged lines of the journal were passed over: {lines}");
        }
        text
    }

    pub fn is_interrupted(&self) -> bool {
        self.tally.interrupted
    }

    /// Each file of the results, with its text. The folders that they go in are made ready.
    pub fn files(&self, folder: &Path) -> Result<Vec<(PathBuf, String)>, Error> {
        let all: Vec<_> = (0..self.trials.len()).collect();
        let summaries = [
            sheet::csv(self, &self.front),
            sheet::csv(self, &all),
            plot::svg(self),
        ];
        let paths = SUMMARIES.map(|name| folder.join(name));
        let mut files: Vec<_> = paths.into_iter().zip(summaries).collect();
        let front = self.front.iter().map(|&it| &self.trials[it]).collect();
        let failed = self.failures().take(FAILURES_KEPT).map(|it| it.0).collect();
        for (name, trials) in TILE_FOLDERS.into_iter().zip::<[Vec<_>; 2]>([front, failed]) {
            let folder = folder.join(name);
            let file = |it: &Trial| (folder.join(it.tile.file_name()), self.tile_file(it));
            let tiles: Vec<_> = trials.into_iter().map(file).collect();
            clear(&folder, &tiles).map_err(|cause| Error::on_file("write", &folder, cause))?;
            files.extend(tiles);
        }
        Ok(files)
    }

    fn tile_file(&self, trial: &Trial) -> String {
        let comment = match trial.best() {
            Ok(cycles) => format!(
                "Found by `bowyer explore`. Its estimated cost is {}, and it takes {:.1}% of the \
                 cycles of {}.",
                figure(trial.tile.cost),
                100.0 * self.share(cycles),
                self.space.base.name
            ),
            Err(failure) => {
                let program = &self.space.programs[failure.program].name;
                format!(
                    "The program {program} fails on this tile.\n{}",
                    failure.error
                )
            }
        };
        let lines = comment.lines().map(|it| format!("# {}\n", one_line(it)));
        lines.collect::<String>() + &trial.tile.yaml(self.space)
    }

    fn failures(&self) -> impl Iterator<Item = (&Trial, &Failure)> {
        (self.trials.iter()).filter_map(|trial| Some((trial, trial.best().err()?)))
    }

    fn cause(&self, failure: &Failure) -> String {
        let cause = failure.error.lines().next().unwrap_or_default();
        let program = &self.space.programs[failure.program].name;
        one_line(&format!(
            "{program}: {}",
            cause.trim_start_matches("error: ")
        ))
    }

    /// Nothing is explored unless the base passes screening.
    fn baseline(&self) -> &Cycles {
        let base = &self.trials[0];
        (base.best().or(base.screened.as_ref()).ok()).expect("the base ran")
    }

    fn share(&self, cycles: &Cycles) -> f64 {
        cycles.mean / self.baseline().mean
    }

    /// Such as `BR, 2 MEM, 5 ALU`.
    fn unit_mix(&self, trial: &Trial) -> String {
        let types = (0..).zip(self.space.base.isa.unit_types.iter());
        let counted = types.filter_map(|(index, it)| match count(&trial.tile.datapath, index) {
            0 => None,
            1 => Some(it.name.to_string()),
            count => Some(format!("{count} {}", it.name)),
        });
        counted.collect::<Vec<_>>().join(", ")
    }
}

/// Removes the tiles that an earlier run left, unless someone has changed them.
fn clear(folder: &Path, wanted: &[(PathBuf, String)]) -> std::io::Result<()> {
    if !wanted.is_empty() {
        fs::create_dir_all(folder)?;
    }
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let (entry, is_wanted) = (entry?, |path: &Path| wanted.iter().any(|it| it.0 == path));
        let text = bowyer_specgen::yaml::read_text(&entry.path()).unwrap_or_default();
        let name = entry.file_name();
        if candidate::is_unedited(&name.to_string_lossy(), &text) && !is_wanted(&entry.path()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// With two decimals at most, and no zeros at the end.
fn figure(number: f64) -> String {
    ((number * 100.0).round() / 100.0).to_string()
}

/// A file's name may hold anything, but YAML, XML and terminals give some characters a meaning.
fn one_line(text: &str) -> String {
    let is_unfit = |c: char| c.is_control() || "\u{2028}\u{2029}\u{fffe}\u{ffff}".contains(c);
    text.replace(is_unfit, " ")
}
