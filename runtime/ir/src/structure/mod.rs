//! The data structures of the IR, and what each operation computes.

mod compute;
mod entities;
mod footprint;
mod function;
mod hints;
mod inlined;
mod inst;
mod op;
mod operand;
mod operator;
mod program;
mod restrict;
mod signature;
mod terminator;
mod types;
mod vector;

pub use compute::in_state;
pub use entities::{Block, FrameId, FunctionId, GlobalId, Value};
pub use footprint::{Footprint, Object, Parameters, Pointees};
pub use function::{
    BlockData, DEEPEST_PIPELINE, FrameObject, Function, HIGHEST_FREQUENCY, Inlining,
    LARGEST_PIPELINED_LOOP, Remark,
};
pub use hints::{FrameSet, LoopHints, LoopRole, Unrolling, Vectorising, frame_bit};
pub use inlined::{InlinedCall, InlinedCalls};
pub use inst::{Inst, MemoryOp};
pub use op::{Access, Op, Speculation, TileOp};
pub use operand::{Operand, Symbol};
pub use operator::{Binary, FloatBinary, Unary};
pub use program::{Global, Program, Relocation};
pub use restrict::{RestrictSet, Restrictions};
pub use signature::{Element, Field, Number, Parameter, ResultArea, Returned, Scalar};
pub use terminator::{Chance, Edge, Terminator};
pub use types::{Lanes, Type, sign_extend};
pub use vector::VectorOp;
