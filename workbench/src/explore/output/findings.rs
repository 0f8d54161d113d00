//! The result of an exploration, and the phrases that its tables and files share.

use crate::explore::candidate::{Cycles, Failure, Trial};
use crate::explore::evaluator::Statistics;
use crate::explore::front;
use crate::explore::space::{Space, count};

pub struct Findings<'s> {
    pub(super) space: &'s Space,
    /// The base first.
    pub(super) trials: Vec<Trial>,
    /// Indices of trials, cheapest first.
    pub(super) front: Vec<usize>,
    pub(super) statistics: Statistics,
}

impl<'s> Findings<'s> {
    pub(crate) fn new(space: &'s Space, trials: Vec<Trial>, statistics: Statistics) -> Self {
        let front = front::pareto(&front::points(space, &trials));
        Findings {
            space,
            front: front.iter().map(|point| point.index).collect(),
            trials,
            statistics,
        }
    }

    /// How much was done, in a line or two.
    pub fn summary(&self) -> String {
        let refined = self.trials.iter().filter(|it| it.refined.is_some());
        let statistics = &self.statistics;
        let mut text = format!(
            "{} tiles screened, {} refined, {} failed; {} runs made, {} found in the journal",
            self.trials.len(),
            refined.count(),
            self.failures().count(),
            statistics.made,
            statistics.recalled
        );
        if let Some((trial, failure)) = self.failures().next() {
            let (name, cause) = (&trial.tile.name, self.cause(failure));
            text += &format!("\nnote: the first to fail was {name}, in {cause}");
        }
        if statistics.has_other_compilers && statistics.made > 0 {
            text += "\nnote: another Bowyer or clang began this search; every figure is this one's";
        }
        if statistics.damaged > 0 {
            let lines = statistics.damaged;
            text += &format!("\nwarning: damaged lines of the journal were passed over: {lines}");
        }
        text
    }

    pub fn is_interrupted(&self) -> bool {
        self.statistics.interrupted
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = (&Trial, &Failure)> {
        (self.trials.iter()).filter_map(|trial| Some((trial, trial.best().err()?)))
    }

    pub(super) fn cause(&self, failure: &Failure) -> String {
        let cause = failure.error.lines().next().unwrap_or_default();
        let program = &self.space.programs[failure.program].name;
        one_line(&format!(
            "{program}: {}",
            cause.trim_start_matches("error: ")
        ))
    }

    /// The base always has figures, since the search stops if it fails screening.
    pub(super) fn baseline(&self) -> &Cycles {
        let base = &self.trials[0];
        (base.best().or(base.screened.as_ref()).ok()).expect("the base ran")
    }

    pub(super) fn share(&self, cycles: &Cycles) -> f64 {
        cycles.mean / self.baseline().mean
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

/// A file's name may hold anything, but YAML, XML and terminals give some characters a meaning.
pub(super) fn one_line(text: &str) -> String {
    let is_unfit = |c: char| c.is_control() || "\u{2028}\u{2029}\u{fffe}\u{ffff}".contains(c);
    text.replace(is_unfit, " ")
}
