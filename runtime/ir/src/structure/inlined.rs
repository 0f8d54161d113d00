//! Which function each instruction came from, once calls have been inlined.
//!
//! A function lists the calls that were inlined into it, by clang or by Bowyer, and a [`Location`]
//! names the innermost one that it lies in. A call's own site is a location too, so the calls form
//! a tree, as DWARF's inlined subroutines do. Only reports read it, and no pass but the inliner
//! needs to know of it: copying a location within its function is always right.

use crate::diagnostics::{InlinedCallId, Location};
use cranelift_entity::PrimaryMap;
use std::sync::Arc;

/// A call that has been replaced by a copy of its callee.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlinedCall {
    pub callee: Arc<str>,
    /// Where the callee is defined.
    pub definition: Location,
    /// Where the call stood. If that lies in an inlined call, that call is earlier in the table.
    pub site: Location,
}

/// The calls that were inlined into one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InlinedCalls(pub PrimaryMap<InlinedCallId, InlinedCall>);

impl InlinedCalls {
    /// Deeper code is credited to the call at this depth. Without a limit, a long chain of calls
    /// would take quadratic time and memory to inline.
    pub const DEEPEST: usize = 32;

    /// The calls that a location lies in, from the innermost out.
    pub fn around(&self, location: Location) -> impl Iterator<Item = InlinedCallId> + '_ {
        let outer = |&id: &InlinedCallId| self.0[id].site.inlined.expand();
        std::iter::successors(location.inlined.expand(), outer)
    }

    /// Records a call, and returns the one that its code is credited to.
    pub fn add(&mut self, call: InlinedCall) -> InlinedCallId {
        match call.site.inlined.expand() {
            Some(outer) if self.around(call.site).count() >= Self::DEEPEST => outer,
            _ => self.0.push(call),
        }
    }
}
