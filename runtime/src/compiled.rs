//! What a listing was made from, kept for reports, profiles and verification.

use crate::options::{Objective, OptLevel};
use crate::schedule::Schedule;
use crate::{ir, lir};

pub struct Compiled {
    /// Before any optimisation, since it is what a run is verified against.
    pub as_read: ir::Program,
    pub lowered: lir::Program,
    pub schedule: Schedule,
    pub opt_level: OptLevel,
    pub objective: Objective,
}
