//! What a random tile and its instruction set may have beyond what `black-arrow` has.

use fastrand::Rng;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Stepping,
    Results,
    Accumulators,
    Predicates,
    Counters,
    CompareBranch,
    Indirect,
    Calls,
    Guarded,
    Unaligned,
    Nonfaulting,
    Wide,
    Bits,
    Lanes,
    Fused,
    Latencies,
    Occupancy,
    SlowBranch,
    Without,
    Narrow,
    Immediates,
    Banks,
    Simd,
}

use Feature::*;

/// Each feature with its name, and the name of its group.
const NAMES: [(Feature, &str, &str); 23] = [
    (Stepping, "stepping", "memory"),
    (Guarded, "guarded", "memory"),
    (Unaligned, "unaligned", "memory"),
    (Nonfaulting, "nonfaulting", "memory"),
    (Accumulators, "accumulators", "state"),
    (Predicates, "predicates", "state"),
    (Counters, "counters", "state"),
    (CompareBranch, "compare-branch", "control"),
    (Indirect, "indirect", "control"),
    (Calls, "calls", "control"),
    (Results, "results", "meanings"),
    (Wide, "wide", "meanings"),
    (Bits, "bits", "meanings"),
    (Lanes, "lanes", "meanings"),
    (Simd, "simd", "meanings"),
    (Fused, "fused", "meanings"),
    (Latencies, "latencies", "timing"),
    (Occupancy, "occupancy", "timing"),
    (SlowBranch, "slow-branch", "timing"),
    (Banks, "banks", "timing"),
    (Without, "without", "size"),
    (Narrow, "narrow", "size"),
    (Immediates, "immediates", "size"),
];

/// A set of features. It is read from names with commas between: of features, of groups, `all` or
/// `none`. A name after `no-` is taken away again, as in `all,no-calls`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u32);

impl Features {
    pub const NONE: Features = Features(0);
    pub const ALL: Features = Features((1 << NAMES.len()) - 1);

    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        NAMES.iter().map(|it| it.0).filter(move |&it| self.has(it))
    }

    /// Some of these, and at least one if there is any. A tile with few shows each feature by
    /// itself, and one with many shows how they meet.
    pub fn some(self, rng: &mut Rng) -> Features {
        if self == Features::NONE {
            return self;
        }
        let share = crate::pick(rng, &[0.1, 0.25, 0.4, 0.8]);
        let certain = rng.choice(Vec::from_iter(self.iter()));
        (self.iter().filter(|_| rng.f64() < share).chain(certain)).collect()
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Features(features.into_iter().fold(0, |set, it| set | 1 << it as u32))
    }
}

impl FromStr for Features {
    type Err = String;

    fn from_str(text: &str) -> Result<Features, String> {
        let mut set = 0;
        for word in text.split(',').filter(|&word| word != "none") {
            let name = word.strip_prefix("no-").unwrap_or(word);
            let named = NAMES
                .iter()
                .filter(|it| [it.1, it.2, "all"].contains(&name));
            match named.map(|it| it.0).collect() {
                Features::NONE => {
                    let known = NAMES.map(|(_, name, group)| format!("{name} ({group})"));
                    return Err(format!("`{name}` is not one of {}", known.join(", ")));
                }
                Features(named) if name == word => set |= named,
                Features(named) => set &= !named,
            }
        }
        Ok(Features(set))
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut own = NAMES.iter().filter(|it| it.0 == *self);
        own.try_for_each(|it| f.write_str(it.1))
    }
}
