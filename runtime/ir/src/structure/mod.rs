//! The data structures of the IR, and what each operation computes.

mod compute;
mod entities;
mod footprint;
mod function;
mod inlined;
mod inst;
mod op;
mod operand;
mod operator;
mod program;
mod signature;
mod terminator;
mod types;
mod vector;

pub use entities::{Block, FrameId, FunctionId, GlobalId, Value};
pub use footprint::{Footprint, Object, Parameters, Pointees};
pub use function::{BlockData, FrameObject, Function, HIGHEST_FREQUENCY, Inlining};
pub use inlined::{InlinedCall, InlinedCalls};
pub use inst::{Inst, MemoryOp};
pub use op::{Access, Op, TileOp};
pub use operand::{Operand, Symbol};
pub use operator::{Binary, FloatBinary};
pub use program::{Global, Program, Relocation};
pub use signature::{Element, Field, Number, Parameter, ResultArea, Returned, Scalar};
pub use terminator::{Edge, Terminator};
pub use types::{Lanes, Type, sign_extend};
pub use vector::VectorOp;
