//! The faults that compiled code raises on purpose.

/// The tile has no trap, so code faults by loading a word from one of these addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum FaultAddress {
    StackOverflow = 0xdead_0001,
    Trap = 0xdead_0011,
    Unreachable = 0xdead_0021,
    BadCall = 0xdead_0031,
    /// On a tile that divides by a routine.
    DivisionByZero = 0xdead_0041,
}

impl FaultAddress {
    pub const MEANINGS: [(FaultAddress, &str); 5] = [
        (Self::StackOverflow, "stack overflow"),
        (Self::DivisionByZero, "division by zero"),
        (Self::Trap, "failed assertion, abort or trap"),
        (Self::Unreachable, "code marked unreachable was reached"),
        (
            Self::BadCall,
            "call through a pointer to no function of that type",
        ),
    ];

    /// What a fault at this address means, if it is one of ours.
    pub fn explain(address: u32) -> Option<&'static str> {
        let found = Self::MEANINGS
            .into_iter()
            .find(|(own, _)| *own as u32 == address);
        found.map(|(_, meaning)| meaning)
    }
}
