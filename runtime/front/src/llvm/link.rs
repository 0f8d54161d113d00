//! Resolves names across modules, and reads only what the entry point can reach.

use super::code::part_types;
use super::lexer::{Token, unescape};
use super::long_jump::LongJump;
use super::module::{Item, Kind, Linkage, Module, Origin};
use super::names::{full_name, short_name};
use super::types::{DEEPEST, Ty};
use super::{Library, format, function, global};
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::{
    Function, FunctionId, Global, GlobalId, Location, Operand, Symbol, Type, support_routine,
};
use bowyer_model::Target;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::rc::Rc;

const PENDING_JUMP: &str = "__pending_jump";
const HEAP_ALIGN: u32 = 16;

#[derive(Clone)]
pub struct Definition {
    pub module: Rc<Module>,
    pub item: Item,
}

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
    pub optimises: bool,
    pub has_exit_handlers: bool,
    pub handles_signals: bool,
    pub passes_double: bool,
    /// Whether some format may need more than the library's plain `printf`.
    has_rare_format: bool,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub signatures: PrimaryMap<FunctionId, Rc<Signature>>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub files: Vec<String>,
    sources: &'l [Source],
    library: &'l mut dyn Library,
    exports: FxHashMap<Rc<str>, Definition>,
    linked: FxHashMap<(*const Module, usize), Symbol>,
    /// What the compiler itself defines for the library.
    supplied: FxHashMap<&'static str, Symbol>,
    unread_functions: VecDeque<(FunctionId, Definition)>,
    /// The library's weak functions, each a cheap version of one that the program may yet need.
    stand_ins: Vec<(FunctionId, Definition)>,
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
        let mut linker = Linker {
            target,
            optimises: false,
            has_exit_handlers: false,
            handles_signals: modules.iter().any(|module| module.imports("signal"))
                && !modules.iter().any(|module| module.exports("signal")),
            passes_double: false,
            has_rare_format: false,
            functions: PrimaryMap::new(),
            signatures: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            files: Vec::new(),
            sources,
            library,
            exports: FxHashMap::default(),
            linked: FxHashMap::default(),
            supplied: FxHashMap::default(),
            unread_functions: VecDeque::new(),
            stand_ins: Vec::new(),
            variables: SecondaryMap::new(),
            labels: FxHashMap::default(),
        };
        for module in modules {
            for item in module
                .items
                .iter()
                .filter(|item| item.linkage > Linkage::Internal)
            {
                linker.export(Definition {
                    module: module.clone(),
                    item: item.clone(),
                })?;
            }
        }
        Ok(linker)
    }

    fn export(&mut self, new: Definition) -> Result<()> {
        match self.exports.get(&new.item.name) {
            Some(old) if old.item.linkage.min(new.item.linkage) == Linkage::Strong => {
                let [first, second] =
                    [old, &new].map(|it| it.module.source.path().display().to_string());
                let (name, location) = (full_name(&new.item.name), self.location(&new));
                Err(self
                    .error(
                        location,
                        format!("`{name}` is defined in both {first} and {second}"),
                    )
                    .help("keep one definition, or make them `static`"))
            }
            Some(old) if old.item.linkage >= new.item.linkage => Ok(()),
            _ => {
                self.exports.insert(new.item.name.clone(), new);
                Ok(())
            }
        }
    }

    /// The definition that a name in a module means, leaving the library aside.
    pub fn lookup(&self, module: &Rc<Module>, name: &str) -> Option<Definition> {
        let own = module.item(name).filter(|item| match item.linkage {
            Linkage::Internal => true,
            Linkage::Strong => module.origin == Origin::Library,
            // The library's weak functions are those that a program may replace.
            Linkage::Weak => module.origin == Origin::Library && !self.exports.contains_key(name),
            Linkage::Declared | Linkage::DeclaredWeak => false,
        });
        let own = own.map(|item| Definition {
            module: module.clone(),
            item: item.clone(),
        });
        own.or_else(|| self.exports.get(name).cloned())
    }

    pub fn is_defined(&self, module: &Rc<Module>, name: &str) -> bool {
        self.lookup(module, name).is_some()
    }

    pub fn address(&mut self, module: &Rc<Module>, name: &str, at: Location) -> Result<Operand> {
        let symbol = match self.lookup(module, name) {
            Some(definition) => self.link(definition, at)?,
            None => match self.in_library(name, at)? {
                Some(symbol) => {
                    // Calls with a constant, plain format do not come this way: see `builtin`.
                    self.has_rare_format |=
                        module.origin != Origin::Library && format::position(name).is_some();
                    symbol
                }
                None if may_be_null(module, name) => return Ok(Operand::ZERO),
                None => return Err(self.undefined(name, at)),
            },
        };
        Ok(Operand::Address(symbol, 0))
    }

    /// A function of the library that the compiler itself calls.
    pub fn routine(&mut self, name: &str, at: Location) -> Result<Operand> {
        let symbol = self
            .in_library(name, at)?
            .ok_or_else(|| self.undefined(name, at))?;
        Ok(Operand::Address(symbol, 0))
    }

    fn undefined(&self, symbol: &str, at: Location) -> Error {
        let name = full_name(symbol);
        let message = format!("`{name}` is not defined, by the program or by Bowyer's library");
        let error = self.error(at, message);
        let mut known: Vec<_> = self.exports.keys().map(|it| (short_name(it), it)).collect();
        known.sort_unstable();
        let stem = short_name(symbol);
        let is_mangled = |symbol: &str| symbol.starts_with("_Z");
        match known.iter().find(|(other, _)| *other == stem) {
            Some((_, other)) if is_mangled(other) != is_mangled(symbol) => error.help(format!(
                "C and C++ share `{stem}` only if the C++ declares it `extern \"C\"`"
            )),
            Some((_, other)) => error.help(format!("did you mean `{}`?", full_name(other))),
            None if symbol.starts_with("_ZTV") => {
                error.help("define every virtual function of the class that is not pure")
            }
            None if symbol == "__dynamic_cast" || symbol.starts_with("__cxa_") => {
                error.help("C++ for a tile has no exceptions and no run-time type information")
            }
            None => error.suggest(&stem, known.iter().map(|(name, _)| &**name)),
        }
    }

    fn in_library(&mut self, name: &str, at: Location) -> Result<Option<Symbol>> {
        let name = match name {
            "exit" if self.has_exit_handlers => "__exit_with_handlers",
            "exit" => "_Exit",
            "abort" if self.handles_signals => "__abort_with_handler",
            "__heap" => return Ok(Some(self.supply("__heap"))),
            "__heap_size" => return Ok(Some(self.supply("__heap_size"))),
            _ => name,
        };
        self.library_definition(name)?
            .map(|definition| self.link(definition, at))
            .transpose()
    }

    fn library_definition(&mut self, name: &str) -> Result<Option<Definition>> {
        let module = self.library.module_defining(name)?;
        // A long double is a double, so `sinl` is `sin`.
        if let (None, Some(stem)) = (&module, name.strip_suffix('l'))
            && self.library.module_defining(&format!("{stem}f"))?.is_some()
        {
            return self.library_definition(stem);
        }
        Ok(module.and_then(|module| self.lookup(&module, name)))
    }

    /// A variable that [`Self::finish`] completes.
    fn supply(&mut self, name: &'static str) -> Symbol {
        *self.supplied.entry(name).or_insert_with(|| {
            Symbol::Global(self.globals.push(Global {
                name: name.into(),
                size: 4,
                align: HEAP_ALIGN,
                ..Global::default()
            }))
        })
    }

    pub fn add_function(&mut self, function: Function, signature: Signature) -> FunctionId {
        self.signatures.push(signature.into());
        self.functions.push(function)
    }

    pub fn link(&mut self, definition: Definition, at: Location) -> Result<Symbol> {
        let definition = self.through_aliases(definition, at)?;
        let Definition { module, item } = &definition;
        let key = (Rc::as_ptr(module), item.start);
        if let Some(&symbol) = self.linked.get(&key) {
            return Ok(symbol);
        }
        let symbol = if item.kind == Kind::Function {
            let location = self.location(&definition);
            let header = module
                .header(item)
                .map_err(|error| self.in_source(module, location, error))?;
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
            if module.origin == Origin::Library && item.linkage == Linkage::Weak {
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

    fn through_aliases(&self, mut definition: Definition, at: Location) -> Result<Definition> {
        for _ in 0..DEEPEST {
            if definition.item.kind != Kind::Alias {
                return Ok(definition);
            }
            let mut lexer = definition.module.lexer(definition.item.start);
            while !matches!(
                lexer.token,
                Token::Global(_) | Token::End | Token::Word("ifunc" | "getelementptr")
            ) {
                lexer.advance();
            }
            let Token::Global(name) = lexer.token else {
                break;
            };
            definition = self
                .lookup(&definition.module, name)
                .ok_or_else(|| self.undefined(name, at))?;
        }
        Err(self.error(
            at,
            format!(
                "`{}` is an alias of a kind that is not supported",
                definition.item.name
            ),
        ))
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

    /// Reads all that has been linked, and all that this needs in turn.
    pub fn finish(&mut self, entry: FunctionId) -> Result<()> {
        self.read_functions(entry)?;
        while let Some(function) = self.settle_stand_in()? {
            self.unread_functions.push_back(function);
            self.read_functions(entry)?;
        }
        if let Some(long_jump) = self.long_jump()? {
            long_jump.rewrite(&mut self.functions);
        }
        let (heap, size) = (
            self.supplied.get("__heap"),
            self.supplied.get("__heap_size"),
        );
        if let (Some(&Symbol::Global(heap)), Some(&Symbol::Global(size))) = (heap, size) {
            let used = self
                .globals
                .values()
                .fold(0u32, |sum, global| sum.saturating_add(global.size));
            let bytes =
                self.target.datapath.memory.saturating_sub(used) / 2 / HEAP_ALIGN * HEAP_ALIGN;
            let bytes = bytes.max(2 * HEAP_ALIGN);
            self.globals[heap].size = bytes;
            self.globals[size].bytes = bytes.to_le_bytes().into();
            self.globals[size].constant = true;
        }
        Ok(())
    }

    /// Chooses the definition of one stand-in. Its full version is taken if the program uses anything
    /// else of that version's file, or the feature that it adds. Those that are replaced go first,
    /// since a full version may bring in further files.
    fn settle_stand_in(&mut self) -> Result<Option<(FunctionId, Definition)>> {
        let is_replaced = |(_, stand_in): &(_, Definition)| match &*stand_in.item.name {
            "__format_double" => self.passes_double,
            "__write_format" => self.has_rare_format,
            name => self.library.has_loaded(name),
        };
        let Some(index) = self.stand_ins.iter().position(is_replaced) else {
            return Ok(self.stand_ins.pop());
        };
        let (id, stand_in) = self.stand_ins.swap_remove(index);
        let full = self.library_definition(&stand_in.item.name)?;
        Ok(Some((id, full.unwrap_or(stand_in))))
    }

    /// If the program uses the library's `longjmp`.
    fn long_jump(&mut self) -> Result<Option<LongJump>> {
        let find = |name: &str| {
            let mut functions = self.functions.iter();
            let found = functions.find(|(_, function)| function.name == name);
            found
                .filter(|_| !self.exports.contains_key(name))
                .map(|(id, _)| id)
        };
        let is_linked = self.globals.values().any(|it| it.name == PENDING_JUMP);
        let (setjmp, Some(longjmp), true) = (find("setjmp"), find("longjmp"), is_linked) else {
            return Ok(None);
        };
        let pending = self.routine(PENDING_JUMP, Location::default())?;
        Ok(Some(LongJump {
            setjmp,
            longjmp,
            pending,
        }))
    }

    fn read_functions(&mut self, entry: FunctionId) -> Result<()> {
        while let Some((id, definition)) = self.unread_functions.pop_front() {
            let function = function::read(self, &definition, id == entry)?;
            for inst in function.insts() {
                if let Some(name) = support_routine(inst, &function) {
                    self.routine(&name, inst.location)?;
                }
            }
            let mut symbols = Vec::new();
            function.for_each_operand(|operand| {
                if let Operand::Address(symbol, _) = operand {
                    symbols.push(symbol);
                }
            });
            self.functions[id] = function;
            self.read_variables(symbols)?;
        }
        Ok(())
    }

    /// Not every variable that was named is still used: a format may have been taken apart.
    fn read_variables(&mut self, mut symbols: Vec<Symbol>) -> Result<()> {
        while let Some(symbol) = symbols.pop() {
            if let Symbol::Global(id) = symbol
                && let Some(variable) = self.variables[id]
                    .as_mut()
                    .filter(|variable| !variable.is_read)
            {
                variable.is_read = true;
                let Variable {
                    definition,
                    used_at,
                    ..
                } = variable.clone();
                self.globals[id] = global::read(self, &definition, used_at)?;
                symbols.extend(
                    self.globals[id]
                        .relocations
                        .iter()
                        .map(|relocation| relocation.symbol),
                );
            }
        }
        Ok(())
    }

    /// The size of an object, unless the tile's memory is too small for it.
    pub fn fitting(&self, size: u64, what: &str, at: Location) -> Result<u32> {
        let memory = self.target.datapath.memory;
        u32::try_from(size)
            .ok()
            .filter(|&size| size <= memory)
            .ok_or_else(|| {
                self.error(
                    at,
                    format!("{what} needs {size} bytes, but the tile's memory has {memory}"),
                )
            })
    }

    pub fn file(&mut self, path: String) -> u32 {
        let known = self.files.iter().position(|file| *file == path);
        known.unwrap_or_else(|| {
            self.files.push(path);
            self.files.len() - 1
        }) as u32
    }

    pub fn file_of(&mut self, module: &Module) -> u32 {
        self.file(module.source.path().display().to_string())
    }

    /// In the C source where that is known, and otherwise in the user's IR.
    pub fn location(&mut self, Definition { module, item }: &Definition) -> Location {
        let in_source = module
            .subprogram(item)
            .and_then(|node| module.file(node).zip(module.line(node)));
        match (in_source, module.origin) {
            (Some((file, line)), _) => Location::new(self.file(file), line),
            (None, Origin::Given) => {
                Location::new(self.file_of(module), module.line_of(item.start))
            }
            (None, _) => Location::default(),
        }
    }

    pub fn error(&self, at: Location, message: String) -> Error {
        at.error(&self.files, self.sources, message)
    }

    /// Moves an error out of clang's output, which the user never sees, to the C source.
    pub fn in_source(&self, module: &Module, at: Location, error: Error) -> Error {
        if module.origin == Origin::Compiled && error.is_in(module.source.text()) {
            return self.error(at, error.message().into());
        }
        error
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
