//! Which seeds a test tries.

use std::ops::Range;

/// Whether tests are to make their longer sweeps, as they do in CI.
pub fn thorough() -> bool {
    std::env::var_os("BOWYER_THOROUGH").is_some()
}

/// The seeds for a test: the usual ones, unless `BOWYER_SEEDS` names others.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    std::env::var("BOWYER_SEEDS").map_or(usual, |text| parse_seeds(&text).expect("BOWYER_SEEDS"))
}

/// The seeds for a test that tries `quick` cases, or `long` in a [`thorough`] run.
pub fn sweep(quick: u64, long: u64) -> Range<u64> {
    seeds(0..if thorough() { long } else { quick })
}

/// A step for [`Iterator::step_by`]: a test tries every `nth` of its cases, or all in a [`thorough`] run.
pub fn stride(nth: usize) -> usize {
    if thorough() { 1 } else { nth }
}

/// Reads a count, or a range such as `100..500`.
pub fn parse_seeds(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    let (start, end) = text.split_once("..").unwrap_or(("0", text));
    Ok(start.parse()?..end.parse()?)
}
