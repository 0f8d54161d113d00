//! Expands the YAML of a tile into a target.

mod grammar;
