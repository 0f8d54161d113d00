//! Proves that two integer computations give the same bits.
//!
//! Both are built as gates in one [`Netlist`], where equal structure is shared and sums have one
//! order. Whatever still differs is compared as binary decision diagrams, which are canonical.
//! A product has no small diagram, so its bits are unknowns that equal products share.
//!
//! A proof may fail although the two are equal. It never succeeds if they differ.

mod bdd;
mod equality;
mod netlist;
mod products;
#[cfg(test)]
mod tests;
mod words;

pub use netlist::{Bit, Netlist, Word};
pub use words::{constant, resize};
