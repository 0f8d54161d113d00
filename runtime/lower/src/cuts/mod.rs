//! Finds the instructions that compute the same as a piece of a program, however it is spelled.
//!
//! The method is Boolean matching, as in technology mapping. A *cut* of a value is a small set of
//! earlier values that determine it, and its *cone* is the computation between the two. Each
//! instruction is tried on the cone with every way of binding its operands to the cut's leaves and to
//! constants. Sample values rule out nearly all, and [`crate::prove`] decides the rest.
//!
//! The grammar's patterns match one spelling each, and are enough for single operators. A match from
//! here is one more cover for the labeller to weigh, or for legalisation to keep whole.

mod accumulations;
mod bindings;
mod circuits;
mod cone;
mod enumerate;
mod forms;
mod idioms;
mod lanes;
mod memo;
mod outline;
mod permuters;
mod samples;
mod search;

pub use accumulations::accumulations;
pub use cone::{Arg, Cone, Goal, Leaf, Step, is_step};
pub use enumerate::{Cuts, Limits, Match, Piece};
pub use forms::{Form, Role, Slot};
pub use idioms::IdiomFinder;
pub use permuters::Permuters;
pub use search::{Input, Matcher};
