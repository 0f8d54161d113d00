//! The figures of a compiled program, and of a run.

mod loops;
mod remarks;

pub use loops::{LoopReport, distinct_loop_reports, loop_reports};
pub use remarks::{ReshapedLoop, reshaped_loops};

use crate::arguments::{Array, as_double};
use bowyer_ir::{Number, Returned};
use serde::{Serialize, Serializer};
use std::fmt;

/// The version of the JSON form. Adding a key does not raise it.
const FORMAT: u32 = 1;

/// The figures of a program. It displays as a one-line summary.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The schedule's cost under the objective. A listing that runs as it stands has none.
    pub cost: Option<f64>,
    /// No schedule of the operations that the compiler chose costs less on this tile. Other
    /// operations for the same program may.
    pub lower_bound: Option<f64>,
    /// Whether the cost equals the lower bound, and so is proved least for those operations.
    pub optimal: bool,
    /// The length of the listing.
    pub bundles: usize,
    /// Those in the listing, `gl` and `wreg` included.
    pub instructions: usize,
    /// The size of the binary code, with its directory. A listing with `g` operands that runs as it
    /// stands has none.
    pub code_bytes: Option<u64>,
    /// The innermost loops, in source order.
    pub loops: Vec<LoopReport>,
    /// The source's other loops that the optimiser has changed, in source order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reshaped: Vec<ReshapedLoop>,
    /// How long the run took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<u64>,
    /// Those of the run's cycles in which the tile stood still.
    #[serde(skip_serializing_if = "Stalls::is_empty")]
    pub stalls: Stalls,
    /// Each tile's part in a run on a grid. The stalls and the result are the first one's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiles: Vec<TileReport>,
    /// Those of that run's cycles in which common memory moved bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub common_busy: Option<u64>,
    /// The run's [`result`](Self::result) as an `int`, if it is an integer that has a signed or an
    /// unsigned form of 32 bits.
    #[serde(skip)]
    pub returned: Option<i32>,
    /// What the entry point returned, in its own type, or else the status that was given to `exit`.
    #[serde(
        rename = "returned",
        serialize_with = "result_as_json",
        skip_serializing_if = "Option::is_none"
    )]
    pub result: Option<Returned>,
    /// For each of the run's arguments that is an array, what it holds at the end.
    #[serde(skip)]
    pub arrays: Vec<Option<Array>>,
    /// Whether the run was compared with the interpreter's, and agreed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub verified: bool,
    /// The tool under which the tile's Verilog did all that the simulator did, if they were compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rtl: Option<&'static str>,
}

/// Cycles in which no bundle issues, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stalls {
    /// A taken branch waits for its latency.
    pub branch: u64,
    /// Accesses of one bundle take turns at a bank of local memory.
    pub bank: u64,
    /// The tile waits for a copy to or from common memory, or at the barrier.
    #[serde(skip_serializing_if = "is_zero")]
    pub grid: u64,
}

fn is_zero(cycles: &u64) -> bool {
    *cycles == 0
}

/// One tile of a grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TileReport {
    /// When it ended.
    pub cycles: u64,
    /// Those of them in which it waited for its copies.
    pub copy_waits: u64,
    /// Those in which it waited for other tiles.
    pub barrier_waits: u64,
}

impl Stalls {
    fn is_empty(&self) -> bool {
        *self == Stalls::default()
    }
}

impl Report {
    pub(crate) fn with_result(self, result: Option<Returned>) -> Self {
        let returned = match result {
            Some(Returned::Number(Number::Integer(value))) => {
                (i32::try_from(value).or(u32::try_from(value).map(u32::cast_signed))).ok()
            }
            _ => None,
        };
        Report {
            returned,
            result,
            ..self
        }
    }

    /// The low byte of the result, as `run --status` exits with it. A floating-point number is
    /// truncated first, and a struct gives its first member's.
    pub fn status(&self) -> u8 {
        match self.result.as_ref().map(|result| result.numbers()[0]) {
            Some(Number::Integer(value)) => value as u8,
            Some(float) => as_double(float) as i128 as u8,
            None => 0,
        }
    }

    /// The result as that text has it, for other reports to include.
    #[doc(hidden)]
    pub fn result_as_json(&self) -> Option<serde_json::Value> {
        result_as_json(&self.result, serde_json::value::Serializer)
            .ok()
            .filter(|it| !it.is_null())
    }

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

/// JSON has no infinity and no NaN, so those are strings. A struct is an array.
fn result_as_json<S: Serializer>(result: &Option<Returned>, to: S) -> Result<S::Ok, S::Error> {
    let json = |number: &Number| {
        let text = number.to_string();
        match *number {
            Number::Integer(_) => text.parse().expect("an integer has at most 64 bits"),
            // Through the text, so that a `float` gains no digits.
            _ => (text.parse().ok().and_then(serde_json::Number::from_f64))
                .map_or(text.into(), serde_json::Value::Number),
        }
    };
    match result {
        Some(Returned::Number(number)) => json(number).serialize(to),
        Some(Returned::Members(numbers)) => to.collect_seq(numbers.iter().map(json)),
        None => to.serialize_none(),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cycles) = self.cycles {
            write!(f, "{cycles} cycles, ")?;
        }
        if let Some(returned) = &self.result {
            write!(f, "returned {returned}, ")?;
        }
        let stalls = [
            (self.stalls.branch, "branch stall"),
            (self.stalls.bank, "bank stall"),
        ];
        for (cycles, noun) in stalls.into_iter().filter(|it| it.0 > 0) {
            write!(f, "{}, ", counted(cycles as usize, noun))?;
        }
        if let Some((busy, cycles)) = self.common_busy.zip(self.cycles) {
            let waits: u64 = self
                .tiles
                .iter()
                .map(|it| it.copy_waits + it.barrier_waits)
                .sum();
            let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
            write!(
                f,
                "{} waiting {:.0}% of the time, common memory busy {:.0}%, ",
                counted(self.tiles.len(), "tile"),
                percent(waits, cycles * self.tiles.len() as u64),
                percent(busy, cycles)
            )?;
        }
        write!(f, "{}, ", counted(self.bundles, "bundle"))?;
        f.write_str(&counted(self.instructions, "instruction"))?;
        if let (Some(cost), Some(bound)) = (self.cost, self.lower_bound) {
            let rounded = |figure: f64| (figure * 1000.0).round() / 1000.0;
            write!(
                f,
                ", cost {}, lower bound {}",
                rounded(cost),
                rounded(bound)
            )?;
            f.write_str(if self.optimal { ", proved optimal" } else { "" })?;
            f.write_str(" for these operations")?;
        }
        let pipelined = || self.loops.iter().filter(|it| it.pipelined);
        let (count, proved) = (
            pipelined().count(),
            pipelined().filter(|it| it.optimal).count(),
        );
        if count > 0 {
            let loops = counted(count, "loop");
            write!(
                f,
                ", {loops} pipelined ({proved} at an II proved least for the loop's operations)"
            )?;
        }
        f.write_str(if self.verified { ", verified" } else { "" })?;
        (self.rtl).map_or(Ok(()), |tool| {
            write!(f, ", the Verilog agrees under {tool}")
        })
    }
}
