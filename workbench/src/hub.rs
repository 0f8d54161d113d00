//! Refuses a grid of tiles whose hardware has no way to the others.

use bowyer_model::Target;
use bowyer_runtime::Error;
use bowyer_specgen::hardware::Hub;

pub fn of(target: &Target) -> Result<Hub, Error> {
    Hub::of(target).ok_or_else(|| {
        Error::new(format!(
            "the hardware of {} cannot be part of a grid, since no unit has an operation for one",
            target.name
        ))
        .help("give it an instruction set that extends `grid-1.0`")
    })
}
