//! The files of the results, and what becomes of those that an earlier run left.

use super::findings::{Findings, figure};
use super::{page, plot, sheet};
use crate::explore::candidate::{self, Failure, Figures, Trial};
use crate::explore::journal;
use crate::explore::request::Part;
use crate::prose::{as_comment, percent};
use crate::space::Error;
use bowyer_specgen::yaml::read_text;
use std::path::{Path, PathBuf};
use std::{fs, io};

const SUMMARIES: [&str; 4] = ["front.csv", "tiles.csv", "front.svg", "front.html"];
/// The tile of the front with the least area times run time.
const BEST: &str = "best.yaml";
const FRONT: &str = "front";
const FAILED: &str = "failed";
const FAILURES_KEPT: usize = 20;
/// Holds the digest of the compiler whose results the folder has.
const STAMP: &str = ".compiler";

/// What is left to do once a folder is ready for new results.
#[derive(Default)]
pub struct Results {
    /// Each file to write, with its text.
    pub files: Vec<(PathBuf, String)>,
    /// What to tell the user about the files that were there.
    pub notes: Vec<String>,
}

/// Refuses a folder in which files of the user's own would be replaced.
pub fn check_folder(folder: &Path) -> Result<(), Error> {
    let names = SUMMARIES.iter().chain(&[FRONT, FAILED, BEST]);
    match names.map(|name| folder.join(name)).find(|it| it.exists()) {
        Some(path) if journal::journals_in(folder)?.is_empty() => Err(Error::new(format!(
            "{} exists, and has no journal beside it",
            path.display()
        ))
        .help("give `-o` another folder")),
        _ => Ok(()),
    }
}

/// The files already in a folder that this part of an exploration might change, move or remove.
pub fn replaceable_files(folder: &Path, part: Part) -> Vec<PathBuf> {
    let names = SUMMARIES.iter().chain(&[STAMP, BEST]);
    let mut paths: Vec<_> = names.map(|name| folder.join(name)).collect();
    paths.push(journal::first_journal(folder, part));
    paths.extend(
        [FRONT, FAILED]
            .iter()
            .flat_map(|it| tile_files(&folder.join(it))),
    );
    paths.retain(|path| is_present(path));
    paths
}

impl Findings<'_> {
    /// Makes room in a folder for these findings, and gives the files to write there.
    pub fn prepare_folder(&self, folder: &Path) -> Result<Results, Error> {
        self.results(folder)
            .map_err(|cause| Error::on_file("write", folder, cause))
    }

    fn results(&self, folder: &Path) -> io::Result<Results> {
        let mut results = Results::default();
        let stamp = format!("{}\n", self.journal.compiler());
        let is_foreign = !self.journal.others.is_empty()
            && read_text(&folder.join(STAMP)).ok().as_ref() != Some(&stamp);
        if is_foreign && SUMMARIES.iter().any(|name| folder.join(name).exists()) {
            let archive = self.archive(folder)?;
            let note = format!(
                "the other compiler's results are now in {}",
                archive.display()
            );
            results.notes.push(note);
        }
        let all: Vec<_> = (0..self.trials.len()).collect();
        let summaries = [
            sheet::csv(self, &self.front),
            sheet::csv(self, &all),
            plot::svg(self),
            page::html(self),
        ];
        results.files.push((folder.join(STAMP), stamp));
        (results.files).extend(
            SUMMARIES
                .map(|name| folder.join(name))
                .into_iter()
                .zip(summaries),
        );
        self.add_front(&folder.join(FRONT), &mut results)?;
        self.add_best(&folder.join(BEST), &mut results)?;
        for (trial, failure) in self.failures().take(FAILURES_KEPT) {
            fs::create_dir_all(folder.join(FAILED))?;
            // One that is there already has this text, unless the user has changed it.
            let path = folder.join(FAILED).join(trial.tile.file_name());
            if !is_present(&path) {
                results.files.push((
                    path,
                    as_comment(&self.failure_comment(failure)) + &trial.tile.yaml(self.space),
                ));
            }
        }
        Ok(results)
    }

    /// Moves the results into a new subfolder, except for front tiles that the user has edited.
    fn archive(&self, folder: &Path) -> io::Result<PathBuf> {
        let mut names = (1..).map(|number| folder.join(format!("earlier-{number}")));
        let archive = names
            .find(|it| !is_present(it))
            .expect("the numbers do not end");
        fs::create_dir_all(archive.join(FRONT))?;
        for path in tile_files(&folder.join(FRONT)).filter(|it| self.is_unedited(it)) {
            fs::rename(
                &path,
                archive
                    .join(FRONT)
                    .join(path.file_name().unwrap_or_default()),
            )?;
        }
        for name in [FAILED]
            .iter()
            .chain(&SUMMARIES)
            .filter(|it| folder.join(it).exists())
        {
            fs::rename(folder.join(name), archive.join(name))?;
        }
        Ok(archive)
    }

    /// Replaces or removes only the tiles that are still as an earlier run wrote them.
    fn add_front(&self, folder: &Path, results: &mut Results) -> io::Result<()> {
        for (trial, figures) in self.front_figures() {
            fs::create_dir_all(folder)?;
            let text = self.front_comment(trial, figures) + &trial.tile.yaml(self.space);
            self.add_tile(folder.join(trial.tile.file_name()), text, results);
        }
        let has_left = |path: &PathBuf| results.files.iter().all(|it| it.0 != *path);
        let mut stale = tile_files(folder).filter(|it| has_left(it) && self.is_unedited(it));
        stale.try_for_each(fs::remove_file)
    }

    fn add_best(&self, path: &Path, results: &mut Results) -> io::Result<()> {
        let best = self
            .best_first()
            .first()
            .map(|&it| &self.trials[it])
            .filter(|_| self.is_by_area());
        match best.and_then(|it| Some((it, it.best().ok()?))) {
            Some((trial, figures)) => {
                let text = self.front_comment(trial, figures)
                    + &trial.tile.renamed(self.space).yaml(self.space);
                self.add_tile(path.into(), text, results);
            }
            None if self.is_unedited(path) => fs::remove_file(path)?,
            None => {}
        }
        Ok(())
    }

    fn add_tile(&self, path: PathBuf, text: String, results: &mut Results) {
        match is_present(&path) && !self.is_unedited(&path) {
            true => results.notes.push(format!(
                "{} has been edited, and is kept; delete it to get the tile that was measured",
                path.display()
            )),
            false => results.files.push((path, text)),
        }
    }

    /// Only the figures in a front tile's first line may differ from what would be written now.
    fn is_unedited(&self, path: &Path) -> bool {
        let without_figures =
            |line: &str| line.replace(|c: char| c.is_ascii_digit() || c == '.', "");
        let expected = without_figures(&self.front_comment(&self.trials[0], self.baseline()));
        let text = read_text(path).unwrap_or_default();
        let (comment, tile) = text.split_once('\n').unwrap_or_default();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        without_figures(comment).trim_end() == expected.trim_end()
            && candidate::is_unedited(self.space, (!path.ends_with(BEST)).then_some(&stem), tile)
    }

    fn front_comment(&self, trial: &Trial, figures: &Figures) -> String {
        let cost = match trial.hardware {
            Some(it) => format!(
                "area is {:.0} and its period {} ns",
                trial.tile.cost,
                figure(it.period_ns)
            ),
            None => format!("cost is {}", figure(trial.tile.cost)),
        };
        let (share, base) = (percent(self.share(figures)), &self.space.base.name);
        as_comment(&format!(
            "Found by `bowyer explore`. Its estimated {cost}, and it takes {share} of the cycles of {base}."
        ))
    }

    fn failure_comment(&self, failure: &Failure) -> String {
        let program = &self.space.programs[failure.program].name;
        format!(
            "The program {program} fails on this tile.\n{}",
            failure.error
        )
    }
}

fn tile_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    (entries.map(|entry| entry.path())).filter(|path| path.extension() == Some("yaml".as_ref()))
}

/// Unlike `Path::exists`, this is true of a link that leads nowhere.
fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
