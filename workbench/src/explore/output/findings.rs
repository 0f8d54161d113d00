//! The result of an exploration, and the phrases that its tables and files share.

use crate::explore::candidate::{Failure, Figures, Trial};
use crate::explore::evaluator::Statistics;
use crate::explore::front;
use crate::explore::journal::Journal;
use crate::explore::measurements::{Proposal, Synthesis};
use crate::prose::one_line;
use crate::space::{Measure, Space, count};

pub struct Findings<'s> {
    pub(crate) space: &'s Space,
    /// The base first.
    pub(crate) trials: Vec<Trial>,
    pub(crate) journal: Journal,
    /// Indices of trials, cheapest first.
    pub(super) front: Vec<usize>,
    statistics: Statistics,
}

impl<'s> Findings<'s> {
    pub(crate) fn new(
        space: &'s Space,
        trials: Vec<Trial>,
        journal: Journal,
        statistics: Statistics,
    ) -> Self {
        Findings {
            space,
            front: front::members(space, &trials),
            trials,
            journal,
            statistics,
        }
    }

    /// How much was done, in a line or two.
    pub fn summary(&self) -> String {
        let count = |has: fn(&Trial) -> bool| self.trials.iter().filter(|it| has(it)).count();
        let statistics = &self.statistics;
        let mut text = format!(
            "{} tiles screened, {} verified, {} refined, {} failed; {} runs made, {} found in the journal",
            self.trials.len(),
            count(|it| it.verified.is_some()),
            count(|it| it.refined.is_some()),
            self.failures().count(),
            statistics.made,
            statistics.recalled
        );
        if let Some((trial, failure)) = self.failures().next() {
            let (name, cause) = (&trial.tile.name, self.cause(failure));
            text += &format!("\nnote: the first to fail was {name}, in {cause}");
        }
        let mut refusals = self
            .journal
            .own
            .proposals
            .values()
            .filter_map(|it| match it {
                Proposal::Skipped(failure) => failure.as_ref(),
                Proposal::Tile { .. } => None,
            });
        if let Some(failure) = refusals.next() {
            let (turns, cause) = (1 + refusals.count(), self.cause(failure));
            text += &format!(
                "\nnote: {turns} turns found no new tile that compiles every program, as in {cause}"
            );
        }
        if !self.journal.others.is_empty() && statistics.made > 0 {
            text += "\nnote: another Bowyer or clang began this search; every figure is this one's";
        }
        if self.journal.damaged > 0 {
            let lines = self.journal.damaged;
            text += &format!("\nwarning: damaged lines of the journal were passed over: {lines}");
        }
        text
    }

    pub fn is_interrupted(&self) -> bool {
        self.statistics.interrupted
    }

    /// The first tile of the front whose Verilog differs from the simulator, and how.
    pub fn verilog_difference(&self) -> Option<String> {
        self.front
            .iter()
            .map(|&it| &self.trials[it])
            .find_map(|trial| {
                let difference = self.comparison(trial)?.as_ref().err()?;
                Some(format!(
                    "the Verilog of {} differs from the simulator in {difference}",
                    trial.tile.name
                ))
            })
    }

    pub(super) fn is_by_area(&self) -> bool {
        self.space.measure == Measure::Area
    }

    /// The front, by cost times time.
    pub(crate) fn best_first(&self) -> Vec<usize> {
        let front = front::pareto(&front::points(self.space, &self.trials));
        front::by_product(front).iter().map(|it| it.index).collect()
    }

    /// The trials of the front, each with its figures.
    pub(super) fn front_figures(&self) -> impl Iterator<Item = (&Trial, &Figures)> {
        (self.front.iter().map(|&it| &self.trials[it])).filter_map(|it| Some((it, it.best().ok()?)))
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = (&Trial, &Failure)> {
        (self.trials.iter()).filter_map(|trial| Some((trial, trial.best().err()?)))
    }

    pub(super) fn cause(&self, failure: &Failure) -> String {
        let program = self
            .space
            .programs
            .get(failure.program)
            .map_or("", |it| &it.name);
        one_line(&format!("{program}: {}", first_line(&failure.error)))
    }

    /// The base always has figures, since the search stops if it fails before it is refined.
    pub(super) fn baseline(&self) -> &Figures {
        let base = &self.trials[0];
        let mut earlier = base.verified.iter().chain([&base.screened]).flatten();
        base.best().ok().or(earlier.next()).expect("the base ran")
    }

    /// Of the base's cycles.
    pub(super) fn share(&self, figures: &Figures) -> f64 {
        figures.mean / self.baseline().mean
    }

    /// Of the base's area times its run time.
    pub(super) fn product_share(&self, trial: &Trial, figures: &Figures) -> f64 {
        let base = &self.trials[0];
        trial.tile.cost * trial.time(figures) / (base.tile.cost * base.time(self.baseline()))
    }

    pub(super) fn synthesis(&self, trial: &Trial) -> Option<&Synthesis> {
        self.journal.own.syntheses.get(&trial.tile.id)
    }

    pub(super) fn comparison(&self, trial: &Trial) -> Option<&Result<(), String>> {
        self.journal.own.comparisons.get(&trial.tile.id)
    }

    /// The same as [`Self::product_share`], if both were synthesised with one library.
    pub(super) fn synthesised_share(&self, trial: &Trial, figures: &Figures) -> Option<f64> {
        let (own, base) = (self.synthesis(trial)?, self.synthesis(&self.trials[0])?);
        let product = |it: &Synthesis| (it.logic_area + it.memory_area) * it.period_ns;
        (own.library == base.library).then(|| product(own) / product(base) * self.share(figures))
    }

    /// Such as `BR, 2 MEM, 5 ALU`.
    pub(super) fn unit_mix(&self, trial: &Trial) -> String {
        let types = (0..).zip(self.space.base.isa.unit_types.iter());
        let counted = types.filter_map(|(index, it)| match count(&trial.tile.datapath, index) {
            0 => None,
            1 => Some(it.name.to_string()),
            count => Some(format!("{count} {}", it.name)),
        });
        counted.collect::<Vec<_>>().join(", ")
    }
}

/// With two decimals at most, and no zeros at the end.
pub(super) fn figure(number: f64) -> String {
    ((number * 100.0).round() / 100.0).to_string()
}

/// The cause that an error's text starts with.
pub(super) fn first_line(error: &str) -> &str {
    error
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("error: ")
}
