//! Whole programs through the `bowyer` command, judged by the host's C compiler, the IR
//! interpreter and an independent simulator.

mod buses;
mod c;
#[path = "../common/mod.rs"]
mod common;
mod examples;
mod harness;
mod ir;
mod programs;
mod random;
mod schemas;
mod tiles;
