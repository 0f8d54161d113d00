//! Covers a DAG of operators with the grammar's patterns, at least cost.

pub mod dag;
pub mod label;
pub mod matching;
