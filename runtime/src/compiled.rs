//! What a listing was made from, kept for reports, profiles and verification.

use crate::options::{Objective, OptLevel};
use bowyer_ir as ir;
use bowyer_machine::lir;
use bowyer_schedule::Schedule;

pub struct Compiled {
    /// Before any optimisation, since it is what a run is verified against.
    pub as_read: ir::Program,
    pub optimised: ir::Program,
    pub lowered: lir::Program,
    pub schedule: Schedule,
    pub opt_level: OptLevel,
    pub objective: Objective,
}
