//! A listing as data: what the linker makes, the checker examines and the simulator runs.

pub mod bach;
mod fault;
mod instruction;
mod legal;
mod listing;
mod print;
mod read;
mod registers;
mod stamp;

pub use fault::FaultAddress;
pub use instruction::{Claim, Instruction, Kind, Operand, Write, reads_machine};
pub use legal::{legal, read_legal};
pub use listing::{Listing, Successor};
pub use read::{is_for, read};
pub use registers::{RegisterNumbers, all_registers, argument_registers};
pub use stamp::{stamp, stamp_in};
