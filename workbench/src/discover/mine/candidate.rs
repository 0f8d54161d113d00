//! An operation that might be worth adding.

use crate::discover::definition::Definition;
use crate::discover::pattern::Pattern;
use std::collections::BTreeMap;

#[derive(Clone)]
pub struct Candidate {
    pub definition: Definition,
    pub family: Family,
    /// What a computation was defined from.
    pub pattern: Option<Pattern>,
    /// By program: an estimate of the share of its operations that the candidate would spare.
    pub promise: BTreeMap<usize, f64>,
}

/// The estimates can be compared only within a family.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// Operations that selection gets one by one.
    Fused,
    /// Work that legalisation would take apart, on 64 bits or floats for example.
    Costly,
    /// Wide work on narrow lanes.
    Widening,
    Reduction,
    CrossLane,
    Access,
    Branch,
}

impl Candidate {
    pub(super) fn new(
        definition: Definition,
        family: Family,
        program: usize,
        promise: f64,
    ) -> Self {
        Candidate {
            definition,
            family,
            pattern: None,
            promise: BTreeMap::from([(program, promise)]),
        }
    }

    /// The same with immediates for all its constants, if it has any.
    pub fn with_immediates(&self) -> Option<Candidate> {
        let pattern = self.pattern.as_ref()?.with_immediates(|_| true);
        let definition = Definition {
            units: self.definition.units.clone(),
            ..pattern.define(self.definition.types.clone())
        };
        (Some(&pattern) != self.pattern.as_ref()).then(|| Candidate {
            definition,
            pattern: Some(pattern),
            ..self.clone()
        })
    }

    /// Candidates of one class tend to be variants of each other, so few of each are tried.
    pub(super) fn class(&self) -> (Family, usize, usize) {
        let size = |it: &Pattern| it.size().clamp(1, 8).ilog2() as usize;
        let measures = self.pattern.as_ref().map(|it| (it.registers(), size(it)));
        let (registers, size) = measures.unwrap_or_default();
        (self.family, registers, size)
    }
}
