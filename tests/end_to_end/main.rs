//! Whole programs through the `bowyer` command, judged by the host's C compiler, the IR
//! interpreter and an independent simulator.

mod buses;
mod c;
#[path = "../common/mod.rs"]
mod common;
mod control;
mod examples;
mod harness;
mod ir;
mod pressure;
mod programs;
mod random;
mod results;
mod schemas;
mod selection;
mod style;
mod tiles;
