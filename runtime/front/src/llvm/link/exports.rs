//! The table of names that the user's modules share, resolved by the rules of a static linker.

use super::definition::Definition;
use super::source_map::SourceMap;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::module::{ItemKind, Linkage, Module, ModuleKind};
use crate::llvm::text::names::{full_name, short_name};
use crate::llvm::text::types::MAX_NESTING;
use bowyer_ir::Location;
use bowyer_ir::diagnostics::{Error, Result};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Exports(FxHashMap<Rc<str>, Definition>);

impl Exports {
    /// A strong definition replaces a weak one, and the first of several weak ones is kept.
    pub fn new(modules: &[Rc<Module>], map: &mut SourceMap) -> Result<Self> {
        let mut table = FxHashMap::<Rc<str>, Definition>::default();
        for module in modules {
            for item in (module.items.iter()).filter(|item| item.linkage > Linkage::Internal) {
                let new = Definition::new(module, item);
                match table.get(&item.name) {
                    Some(old) if old.item.linkage.min(item.linkage) == Linkage::Strong => {
                        return Err(defined_twice(old, &new, map));
                    }
                    Some(old) if old.item.linkage >= item.linkage => {}
                    _ => drop(table.insert(item.name.clone(), new)),
                }
            }
        }
        Ok(Exports(table))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The definition that a name has for a module: the module's own, or one that the user's export.
    pub fn lookup(&self, module: &Rc<Module>, name: &str) -> Option<Definition> {
        let own = module.item(name).filter(|item| match item.linkage {
            Linkage::Internal => true,
            Linkage::Strong => module.kind == ModuleKind::Library,
            // The library's weak functions are those that a program may replace.
            Linkage::Weak => module.kind == ModuleKind::Library && !self.contains(name),
            Linkage::Declared | Linkage::DeclaredWeak => false,
        });
        let own = own.map(|item| Definition::new(module, item));
        own.or_else(|| self.0.get(name).cloned())
    }

    /// The function or variable that a chain of aliases ends in.
    pub fn through_aliases(
        &self,
        mut definition: Definition,
        at: Location,
        map: &SourceMap,
    ) -> Result<Definition> {
        for _ in 0..MAX_NESTING {
            if definition.item.kind != ItemKind::Alias {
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
            let found = self.lookup(&definition.module, name);
            definition = found.ok_or_else(|| self.undefined(name, at, map))?;
        }
        let name = &definition.item.name;
        Err(map.error(
            at,
            format!("`{name}` is an alias of a kind that is not supported"),
        ))
    }

    /// The error for a use of a symbol that nothing defines, with the likeliest cause.
    pub fn undefined(&self, symbol: &str, at: Location, map: &SourceMap) -> Error {
        let name = full_name(symbol);
        let message = format!("`{name}` is not defined, by the program or by Bowyer's library");
        let error = map.error(at, message);
        let mut known: Vec<_> = self.0.keys().map(|it| (short_name(it), it)).collect();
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
}

fn defined_twice(old: &Definition, new: &Definition, map: &mut SourceMap) -> Error {
    let [first, second] = [old, new].map(|it| it.module.source.path().display());
    let (name, location) = (full_name(&new.item.name), map.location(new));
    let error = map.error(
        location,
        format!("`{name}` is defined in both {first} and {second}"),
    );
    error.help("keep one definition, or make them `static`")
}
