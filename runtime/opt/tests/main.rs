//! The optimiser's tests: small IR files for what each pass does, and random programs for what none
//! may change.

mod fields;
mod files;
mod nests;
mod random;

use bowyer_lower::{Adviser, estimator};
use bowyer_model::Target;
use bowyer_opt::{Costs, Optimiser, Settings};
use std::sync::LazyLock;

static TILE: LazyLock<Target> = LazyLock::new(|| bowyer_testing::tile("black-arrow"));

/// What an optimiser for one tile borrows.
struct Bench<'t> {
    target: &'t Target,
    costs: Costs,
    adviser: Adviser<'t>,
}

impl<'t> Bench<'t> {
    fn new(target: &'t Target) -> Self {
        Bench {
            target,
            costs: Costs::new(target, estimator(target, true)),
            adviser: Adviser::new(target),
        }
    }

    fn optimiser(&self, for_speed: bool) -> Optimiser<'_> {
        let settings = Settings {
            isa: &self.target.isa,
            for_speed,
            costs: Some(&self.costs),
            selection: &self.adviser,
        };
        Optimiser {
            settings,
            streams: None,
            observer: None,
        }
    }
}
