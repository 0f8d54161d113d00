//! The ways in which a run can fail to finish.

use super::races::Race;
use bowyer_machine::asm::{FaultAddress, Instruction};
use bowyer_model::{Fault, Sequencers, UnitId};
use std::{fmt, io};

/// Why a run did not finish.
#[derive(Debug)]
pub enum Stop<'a> {
    /// The arguments do not fit.
    Refused(String),
    Fault {
        cause: Cause,
        instruction: &'a Instruction,
        bundle: usize,
        cycle: u64,
    },
    /// The machine has come back to a state, and so will never go on.
    Deadlock {
        cycle: u64,
        waits: Vec<Wait<'a>>,
    },
    Race(Box<Race<'a>>),
    /// One tile waits at the barrier for another that has ended.
    Abandoned {
        waiting: usize,
        ended: usize,
    },
    /// It happened to the tile with this number, of several.
    OnTile(usize, Box<Stop<'a>>),
    CycleLimit,
    Interrupted {
        cycle: u64,
    },
    Output(io::Error),
    /// The host ended the run at this instruction's request.
    Host(String, &'a Instruction),
}

/// One stream of a deadlock.
#[derive(Debug)]
pub struct Wait<'a> {
    pub sequencers: Sequencers,
    pub bundle: usize,
    /// With the instruction that reads it. `None` for a stream that only spins.
    pub awaited: Option<(Awaited, &'a Instruction)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Awaited {
    /// A flag, and the sequencers that have it set.
    Flag(u8, Sequencers),
    Memory(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The operation's meaning faults on these operands.
    Meaning(Fault),
    OutsideMemory {
        address: u32,
        common: bool,
    },
    ResultsCollide,
    StoresCollide,
    StoreNeverLands,
    /// An earlier operation still occupies the unit.
    UnitBusy(UnitId),
    /// Another write reaches the unit's file in the same cycle.
    WritePortBusy(UnitId),
    /// A computed branch leads to this bundle, past the program's end.
    BranchOutside(u32),
    /// The unit's sequencer is at another bundle.
    OtherStream(UnitId),
    /// The unit branches, though a lower sequencer is in its stream.
    FollowerBranches(UnitId),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Meaning(Fault::Misaligned { address, .. })
                if let Some(meaning) = FaultAddress::explain(*address) =>
            {
                f.write_str(meaning)
            }
            Cause::Meaning(fault) => fault.fmt(f),
            Cause::OutsideMemory { address, common } => {
                let which = if *common { "common" } else { "local" };
                write!(
                    f,
                    "the access at address {address} reaches outside {which} memory"
                )
            }
            Cause::ResultsCollide => {
                f.write_str("two results reach one register in the same cycle")
            }
            Cause::StoresCollide => f.write_str("two stores reach one byte in the same cycle"),
            Cause::StoreNeverLands => f.write_str("the program ends before its last store lands"),
            Cause::UnitBusy(unit) => {
                write!(f, "unit {unit} is still busy with an earlier operation")
            }
            Cause::WritePortBusy(unit) => {
                write!(
                    f,
                    "two writes reach the file of unit {unit} in the same cycle"
                )
            }
            Cause::OtherStream(unit) => write!(f, "unit {unit} belongs to another stream"),
            Cause::FollowerBranches(unit) => {
                write!(
                    f,
                    "unit {unit} cannot branch while its sequencer follows a lower one"
                )
            }
            Cause::BranchOutside(to) => write!(f, "the branch to bundle {to} leaves the program"),
        }
    }
}
