//! A probe looks for no more than a tile file can declare.

use bowyer_specgen::design::{BUSES, LATENCY, MEMORY, REGISTERS};

pub const MAX_BUSES: u32 = *BUSES.end() as u32;
pub const MAX_REGISTERS: u32 = *REGISTERS.end() as u32;
pub const MAX_LATENCY: usize = *LATENCY.end() as usize;
pub const MAX_MEMORY: u32 = *MEMORY.end();
pub const MIN_MEMORY: u32 = *MEMORY.start();
