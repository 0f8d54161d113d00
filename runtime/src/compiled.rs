//! What a listing was made from, kept for reports, profiles and verification.

use crate::options::{Objective, OptLevel};
use bowyer_ir as ir;
use bowyer_machine::lir;
use bowyer_schedule::Schedule;
use std::sync::Arc;

pub struct Compiled {
    /// Before any optimisation, since it is what a run is verified against.
    pub as_read: Arc<ir::Program>,
    pub optimised: Arc<ir::Program>,
    pub lowered: lir::Program,
    pub schedule: Schedule,
    pub opt_level: OptLevel,
    pub objective: Objective,
}
