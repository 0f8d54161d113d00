//! Tests that need several stages of the compiler.

mod checker;
mod checker_loops;
mod common;
mod control;
mod faults;
mod flights;
mod loops;
mod lower;
mod pipelines;
mod postpass;
mod profile;
mod schedule;
mod simulator;
mod simulator_features;
mod streams;
