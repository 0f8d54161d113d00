//! A listing as bytes: the code that the hardware fetches, and the image file that holds it.
//!
//! The format of a bundle comes from `target.encoding` alone. docs/encoding.md describes both.

mod assemble;
mod bytes;
mod digest;
mod disassemble;
mod image;
mod size;
#[cfg(test)]
mod tests;

pub use assemble::{MachineCode, assemble, size};
pub use image::{is_image, read_image, write_image};
pub use size::CodeSize;
