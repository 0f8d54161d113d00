//! Whole programs through the `bowyer` command, judged by the host's C compiler, the IR
//! interpreter and an independent simulator.

mod buses;
mod c;
mod examples;
mod harness;
mod programs;
mod random;
mod schemas;
mod tiles;
