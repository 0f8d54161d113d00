//! What instruction selection needs to know of the calling convention.

use bowyer_ir::{Block, FunctionId, Value};
use bowyer_model::Register;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Linkage {
    /// Where the function's parameters arrive and its results leave, in order.
    pub registers: Vec<Register>,
    pub way_back: WayBack,
    /// The value that arrives in the register of [`WayBack::Link`].
    pub link: Option<Value>,
    /// For each block that returns by a jump, the function and block that it returns to. The others
    /// name an address after their results.
    pub returns: FxHashMap<Block, Site>,
    /// The values that stand for the address at which their block's call resumes.
    pub return_addresses: EntitySet<Value>,
    /// How many values the function had before the convention added its own.
    pub original_values: usize,
}

/// How a function knows where to return.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum WayBack {
    /// It has one call site.
    #[default]
    Fixed,
    /// Its first parameter is the number of the site.
    SiteNumber,
    /// Its first parameter is the address.
    Address,
    /// The call itself leaves the address in this register.
    Link(Register),
}

impl WayBack {
    pub fn link(self) -> Option<Register> {
        match self {
            WayBack::Link(register) => Some(register),
            _ => None,
        }
    }
}

/// A calling function, and the block where it resumes.
pub type Site = (FunctionId, Block);
