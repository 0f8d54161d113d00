//! What a name can resolve to.

use crate::llvm::text::module::{Item, Module};
use bowyer_ir::diagnostics::Result;
use std::rc::Rc;

/// A function or a variable, with the module that defines it.
#[derive(Clone)]
pub struct Definition {
    pub module: Rc<Module>,
    pub item: Item,
}

impl Definition {
    pub fn new(module: &Rc<Module>, item: &Item) -> Self {
        let (module, item) = (module.clone(), item.clone());
        Definition { module, item }
    }
}

/// The modules that define what the program itself does not. Each is loaded when it is asked for.
pub trait Library {
    fn module_defining(&mut self, name: &str) -> Result<Option<Rc<Module>>>;
    /// Whether the module that defines the name has been asked for.
    fn has_loaded(&self, name: &str) -> bool;
}
