//! LLVM's intrinsics. A name is split at its dots, and ends with the types at which it is used.

mod dispatch;
mod float;
mod integer;
mod memory;
mod vector;
