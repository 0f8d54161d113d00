//! The figures of a compiled program, and of a run.

mod loops;

pub use loops::{LoopReport, loop_reports};

use serde::Serialize;
use std::fmt;

/// The version of the JSON form. Adding a key does not raise it.
const FORMAT: u32 = 1;

/// The figures of a program. It displays as a one-line summary.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The schedule's cost under the objective. A listing that runs as it stands has none.
    pub cost: Option<f64>,
    /// A cost that no schedule can beat.
    pub lower_bound: Option<f64>,
    /// Whether the cost is proved to be the least.
    pub optimal: bool,
    /// The length of the listing.
    pub bundles: usize,
    /// Those in the listing, `gl` and `wreg` included.
    pub instructions: usize,
    /// The innermost loops, in source order.
    pub loops: Vec<LoopReport>,
    /// How long the run took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<u64>,
    /// What the run's entry point returned, if it returns anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returned: Option<i32>,
    /// Whether the run was compared with the interpreter's, and agreed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub verified: bool,
}

impl Report {
    /// The text that `--report` writes.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Versioned<'a> {
            format: u32,
            #[serde(flatten)]
            report: &'a Report,
        }
        let versioned = Versioned {
            format: FORMAT,
            report: self,
        };
        serde_json::to_string_pretty(&versioned).expect("a report is plain data") + "\n"
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cycles) = self.cycles {
            write!(f, "{cycles} cycles, ")?;
        }
        if let Some(returned) = self.returned {
            write!(f, "returned {returned}, ")?;
        }
        write!(
            f,
            "{} bundles, {} instructions",
            self.bundles, self.instructions
        )?;
        if let (Some(cost), Some(bound)) = (self.cost, self.lower_bound) {
            let rounded = |figure: f64| (figure * 1000.0).round() / 1000.0;
            write!(
                f,
                ", cost {}, lower bound {}",
                rounded(cost),
                rounded(bound)
            )?;
        }
        f.write_str(if self.optimal { ", proved optimal" } else { "" })?;
        let pipelined = || self.loops.iter().filter(|it| it.pipelined);
        let (count, proved) = (
            pipelined().count(),
            pipelined().filter(|it| it.optimal).count(),
        );
        if count > 0 {
            let noun = if count == 1 { "loop" } else { "loops" };
            write!(
                f,
                ", {count} {noun} pipelined ({proved} at an II proved least)"
            )?;
        }
        f.write_str(if self.verified { ", verified" } else { "" })
    }
}
