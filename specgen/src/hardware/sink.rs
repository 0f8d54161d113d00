//! What a unit's multiplexers drive.

use bowyer_model::{State, StateId, Target, UnitId, Width};

/// A signal whose value depends on the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sink {
    /// This select's immediate, repeated in each lane.
    Spread(u8),
    /// An operator, and which of its inputs.
    Input(u32, u8),
    Mode(u32),
    Size(u32),
    IsSigned(u32),
    Start(u32),
    /// Whether this write happens.
    Writes(u32),
    /// The register that it names.
    Register(u32),
    /// Its lanes. The bits above them do not matter.
    Unshaped(u32),
    /// Its lanes as a register holds them.
    Value(u32),
    /// Whether something in this stage divides by 0.
    DividesByZero(u16),
    /// An output of the unit, in the cycle in which the instruction issues.
    Port(Port),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Port {
    Loads,
    /// Whether it stores with this latency.
    Stores(u16),
    Address,
    /// The logarithm of the access's bytes.
    AccessSize,
    AnyAddress,
    NeverFaults,
    /// A bit for each byte that is stored.
    Mask,
    Stored,
    Taken,
    IsComputed,
    /// A code address, or a bundle's number if it is computed.
    Target,
    /// The cycles that a taken branch stalls for.
    Stall,
    Forks,
    /// A bit for each sequencer that it sends to its target.
    Forked,
    SetsFlag(u8),
    /// The bit that it gives a flag.
    Flag,
    /// What it adds to the ticket counter.
    TicketStep,
    Fetches,
    /// Its local address, common address and size.
    Fetch,
    CallsGrid,
    /// Its action in two bits, and three operands.
    GridCall,
    /// Whether it has requests for the host.
    Requests,
    LastRequest,
    /// As the register `REQUEST` gives it, for the request with this number.
    Request(u16),
    RequestData(u16),
}

impl Sink {
    /// Whether it must be 0 for an instruction that gives it no value. Any other may be anything.
    pub fn is_strobe(self) -> bool {
        use Port::*;
        matches!(
            self,
            Sink::Start(_)
                | Sink::Writes(_)
                | Sink::DividesByZero(_)
                | Sink::Port(
                    Loads
                        | Stores(_)
                        | Taken
                        | Forks
                        | SetsFlag(_)
                        | TicketStep
                        | Fetches
                        | CallsGrid
                        | Requests
                )
        )
    }

    /// Whether nothing depends on the bits above an instruction's value, not even in a simulation.
    pub fn ignores_upper_bits(self) -> bool {
        matches!(self, Sink::Unshaped(_) | Sink::Port(Port::Stored))
    }
}

/// Where a value goes once its latency has passed. At most one reaches each in a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Destination {
    Result,
    File,
    /// Writes with different latencies may land together, so each has a port of its own.
    State {
        state: StateId,
        latency: u16,
    },
    /// The host, which copies from common memory.
    Fetch {
        latency: u16,
    },
}

impl Destination {
    pub fn bits(self, target: &Target, unit: UnitId) -> usize {
        match self {
            Destination::Result | Destination::File => target.unit(unit).width.bits() as usize,
            Destination::State { state, .. } => state_bits(target.isa.state(state)),
            Destination::Fetch { .. } => 96,
        }
    }

    /// How many registers there are to choose from.
    pub fn registers(self, target: &Target, unit: UnitId) -> u16 {
        match self {
            Destination::Result | Destination::Fetch { .. } => 1,
            Destination::File => target.unit(unit).registers,
            Destination::State { state, .. } => target.isa.state(state).registers,
        }
    }
}

/// The width of one of its registers.
pub fn state_bits(state: &State) -> usize {
    match state.is_predicate {
        true => 1,
        false => Width::of(state.data_type).bits() as usize,
    }
}
