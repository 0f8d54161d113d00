//! The vectoriser, for inner loops, outer loops and straight code.
//!
//! | step | files |
//! |---|---|
//! | what varies, and how | `region`, `streams`, `recurrences` |
//! | whether iterations may run together | `legality`, `checks` |
//! | the computation in lanes | `graph`, `build`, `shapes`, `rewrite`, `words`, `idioms`, `widths` |
//! | its code | `emit/`, `skeleton`, `fragment` |
//! | which code is quickest | `plan`, `survey` |
//!
//! A lane may also be a scalar of its own. The same steps then unroll a loop, or unroll and jam it.

mod build;
mod checks;
mod emit;
pub mod flatten;
mod fragment;
mod graph;
mod idioms;
mod legality;
pub mod loops;
mod machine;
mod plan;
mod recurrences;
mod region;
mod rewrite;
mod shapes;
mod skeleton;
pub mod straight;
mod streams;
mod survey;
mod widths;
mod words;

pub use machine::Machine;
pub use survey::Survey;
