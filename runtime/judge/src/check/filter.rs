//! Which values come through a move unchanged.

use bowyer_machine::lir::{Function, Value};
use bowyer_model::{StateId, Width};

/// A narrow register or spill slot cuts a wide value short, and a state changes one that does not fit it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Filter {
    /// The widest value that passes. `None` if nothing does.
    width: Option<Width>,
    /// The state that a value must fit.
    state: Option<StateId>,
}

impl Filter {
    pub const ALL: Filter = Filter::up_to(Width::Word);

    pub const fn up_to(width: Width) -> Filter {
        Filter {
            width: Some(width),
            state: None,
        }
    }

    pub fn fitting(state: StateId) -> Filter {
        Filter {
            state: Some(state),
            ..Filter::ALL
        }
    }

    /// Passes what both do. A value fits at most one state.
    pub fn and(self, other: Filter) -> Filter {
        let agree = self.state.zip(other.state).is_none_or(|(a, b)| a == b);
        Filter {
            width: self.width.min(other.width).filter(|_| agree),
            state: self.state.or(other.state),
        }
    }

    pub fn passes(self, value: Value, function: &Function) -> bool {
        Some(function.values[value]) <= self.width
            && self
                .state
                .is_none_or(|it| function.states[value] == Some(it))
    }
}
