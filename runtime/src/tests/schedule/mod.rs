//! The scheduler, on source text and on low-level IR that the tests build themselves.

mod builder;
mod features;
mod machine;
mod random;
mod search;
