//! Gives each function and variable that the program uses its place in the IR, and notes that it
//! has yet to be read.

use super::definition::{Definition, Library};
use super::exports::Exports;
use super::source_map::SourceMap;
use crate::llvm::code::part_types;
use crate::llvm::text::lexer::{Token, unescape};
use crate::llvm::text::module::{ItemKind, Linkage, Module, ModuleKind};
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_ir::{
    Function, FunctionId, Global, GlobalId, Location, Operand, Position, Symbol, Type,
};
use bowyer_model::Target;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::rc::Rc;

/// The types of the operands that a call passes and gets back.
#[derive(Default)]
pub struct Signature {
    /// Without the pointer to the variable arguments.
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    /// For a variadic function, how many arguments come before the variable ones.
    pub fixed: Option<usize>,
}

pub struct Linker<'l> {
    pub target: &'l Target,
    /// Whether simple calls of the library are done in line.
    pub optimises: bool,
    pub has_exit_handlers: bool,
    pub handles_signals: bool,
    pub passes_double: bool,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub signatures: PrimaryMap<FunctionId, Rc<Signature>>,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The accesses to an `I64` whose addresses are multiples of 8.
    pub aligned: FxHashSet<Position>,
    pub source_map: SourceMap<'l>,
    pub exports: Exports,
    pub(super) library: &'l mut dyn Library,
    /// The symbol of each definition so far, by its module and its position there.
    linked: FxHashMap<(*const Module, usize), Symbol>,
    /// What the compiler itself defines for the library.
    pub(super) supplied: FxHashMap<&'static str, Symbol>,
    pub unread_functions: VecDeque<(FunctionId, Definition)>,
    /// The library's weak functions, each a cheap version of one that the program may yet need.
    pub(super) stand_ins: Vec<(FunctionId, Definition)>,
    variables: SecondaryMap<GlobalId, Option<Variable>>,
    labels: FxHashMap<String, u32>,
}

#[derive(Clone)]
struct Variable {
    definition: Definition,
    used_at: Location,
    is_read: bool,
}

impl<'l> Linker<'l> {
    pub fn new(
        modules: &[Rc<Module>],
        sources: &'l [Source],
        library: &'l mut dyn Library,
        target: &'l Target,
    ) -> Result<Self> {
        let mut source_map = SourceMap::new(sources);
        Ok(Linker {
            target,
            optimises: false,
            has_exit_handlers: false,
            handles_signals: modules.iter().any(|module| module.imports("signal"))
                && !modules.iter().any(|module| module.exports("signal")),
            passes_double: false,
            functions: PrimaryMap::new(),
            signatures: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            aligned: FxHashSet::default(),
            exports: Exports::new(modules, &mut source_map)?,
            source_map,
            library,
            linked: FxHashMap::default(),
            supplied: FxHashMap::default(),
            unread_functions: VecDeque::new(),
            stand_ins: Vec::new(),
            variables: SecondaryMap::new(),
            labels: FxHashMap::default(),
        })
    }

    /// Whether a module has the name defined without the library's help.
    pub fn is_defined(&self, module: &Rc<Module>, name: &str) -> bool {
        self.exports.lookup(module, name).is_some()
    }

    /// The address that a name has in a module.
    pub fn address(&mut self, module: &Rc<Module>, name: &str, at: Location) -> Result<Operand> {
        let symbol = match self.exports.lookup(module, name) {
            Some(definition) => self.link(definition, at)?,
            None => match self.in_library(name, at)? {
                Some(symbol) => symbol,
                None if may_be_null(module, name) => return Ok(Operand::ZERO),
                None => return Err(self.exports.undefined(name, at, &self.source_map)),
            },
        };
        Ok(Operand::Address(symbol, 0))
    }

    pub fn add_function(&mut self, function: Function, signature: Signature) -> FunctionId {
        self.signatures.push(signature.into());
        self.functions.push(function)
    }

    /// The definition's symbol. A new one is empty until the definition is read.
    pub fn link(&mut self, definition: Definition, at: Location) -> Result<Symbol> {
        let definition = self
            .exports
            .through_aliases(definition, at, &self.source_map)?;
        let Definition { module, item } = &definition;
        let key = (Rc::as_ptr(module), item.start);
        if let Some(&symbol) = self.linked.get(&key) {
            return Ok(symbol);
        }
        let symbol = if item.kind == ItemKind::Function {
            let location = self.source_map.location(&definition);
            let header = module
                .header(item)
                .map_err(|error| self.source_map.in_source(module, location, error))?;
            let signature = Signature {
                params: header
                    .params
                    .iter()
                    .flat_map(|param| part_types(&param.ty))
                    .collect(),
                results: part_types(&header.result),
                fixed: header.is_variadic.then_some(header.params.len()),
            };
            let id = self.add_function(Function::default(), signature);
            if module.kind == ModuleKind::Library && item.linkage == Linkage::Weak {
                self.stand_ins.push((id, definition));
            } else {
                self.unread_functions.push_back((id, definition));
            }
            Symbol::Function(id)
        } else {
            let id = self.globals.push(Global {
                align: 1,
                ..Global::default()
            });
            self.variables[id] = Some(Variable {
                definition,
                used_at: at,
                is_read: false,
            });
            Symbol::Global(id)
        };
        self.linked.insert(key, symbol);
        Ok(symbol)
    }

    /// A variable's definition and the place of its first use, only the first time that it is asked for.
    pub fn take_unread_variable(&mut self, id: GlobalId) -> Option<(Definition, Location)> {
        let variable = self.variables[id].as_mut().filter(|it| !it.is_read)?;
        variable.is_read = true;
        Some((variable.definition.clone(), variable.used_at))
    }

    /// The text at an address, if nothing can change it.
    pub fn constant_string(&self, address: Operand) -> Option<Vec<u8>> {
        let Operand::Address(Symbol::Global(id), offset) = address else {
            return None;
        };
        let Definition { module, item } = &self.variables[id].as_ref()?.definition;
        let mut lexer = module.lexer(item.start);
        let is_string = lexer.eat_word("constant")
            && matches!(module.read_type(&mut lexer), Ok(Ty::Array(_)))
            && lexer.eat_word("c");
        let (Token::Text(text), true) = (lexer.token, is_string) else {
            return None;
        };
        let bytes = unescape(text);
        let rest = bytes.get(usize::try_from(offset).ok()?..)?;
        Some(rest[..rest.iter().position(|&byte| byte == 0)?].to_vec())
    }

    pub fn add_string(&mut self, text: &[u8]) -> Operand {
        let (size, bytes) = (text.len() as u32 + 1, text.to_vec());
        let string = Global {
            name: ".text".into(),
            size,
            align: 1,
            bytes,
            constant: true,
            ..Global::default()
        };
        Operand::Address(Symbol::Global(self.globals.push(string)), 0)
    }

    /// What stands for the address of a label. It only has to differ within a function.
    pub fn label_number(&mut self, name: &str) -> u32 {
        let next = self.labels.len() as u32 + 1;
        *self.labels.entry(name.into()).or_insert(next)
    }

    /// The size of an object, unless the tile's memory is too small for it.
    pub fn checked_size(&self, size: u64, what: &str, at: Location) -> Result<u32> {
        let memory = self.target.datapath.memory;
        u32::try_from(size)
            .ok()
            .filter(|&size| size <= memory)
            .ok_or_else(|| {
                self.source_map.error(
                    at,
                    format!("{what} needs {size} bytes, but the tile's memory has {memory}"),
                )
            })
    }
}

/// Whether a symbol that nothing defines stands for the null pointer.
fn may_be_null(module: &Module, name: &str) -> bool {
    // A call of a pure virtual function is then a fault at the caller's line.
    matches!(name, "__cxa_pure_virtual" | "__cxa_deleted_virtual" | "__dso_handle")
        // Type information points to these tables, which only `dynamic_cast` and `catch` read.
        || name.starts_with("_ZTVN10__cxxabiv1")
        || (module.item(name)).is_some_and(|item| item.linkage == Linkage::DeclaredWeak)
}
