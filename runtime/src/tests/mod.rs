//! Tests that need several stages of the compiler.

mod checker;
mod checker_loops;
mod common;
mod faults;
mod loops;
mod lower;
mod postpass;
mod profile;
mod schedule;
mod simulator;
