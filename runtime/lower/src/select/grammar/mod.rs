//! The tree grammar that specgen derives from the ISA file, as the selector needs it.

pub mod lane_moves;
pub mod missing;
pub mod rules;
pub mod terminals;
