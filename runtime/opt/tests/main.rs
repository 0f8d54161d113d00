//! The optimiser's tests: small IR files for what each pass does, and random programs for what none
//! may change.

mod files;
mod random;

use bowyer_model::Target;
use bowyer_opt::{Costs, Optimiser, Settings};
use std::sync::LazyLock;

static TILE: LazyLock<Target> = LazyLock::new(|| bowyer_testing::tile("black-arrow"));

fn optimiser(for_speed: bool) -> Optimiser<'static> {
    static COSTS: LazyLock<Costs> = LazyLock::new(|| Costs::new(&TILE, |_| true));
    let settings = Settings {
        isa: &TILE.isa,
        for_speed,
        costs: Some(&COSTS),
    };
    Optimiser {
        settings,
        observer: None,
    }
}
