//! Names: how the printer makes them unique, and how the parser looks up those of symbols.

use super::cursor::{Cursor, integer, is_name_character};
use crate::diagnostics::Result;
use crate::layout::function_address;
use crate::{FunctionId, GlobalId, Operand, Program, Symbol};
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

/// The highest address that the text may give a function.
const LAST_FUNCTION_ADDRESS: i128 = 1 << 18;

/// Hands out names that differ: `x`, `x.1`, `x.2`, and `0`, `1`, `2` for the empty name.
#[derive(Default)]
pub struct Namer {
    taken: FxHashSet<String>,
    next_suffix: FxHashMap<String, u32>,
}

impl Namer {
    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = wanted.replace(|c| !is_name_character(c), "_");
        let next = self.next_suffix.entry(stem.clone()).or_default();
        loop {
            let name = match std::mem::replace(next, *next + 1) {
                number if stem.is_empty() => number.to_string(),
                0 => stem.clone(),
                number => format!("{stem}.{number}"),
            };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

/// The printed names of a program's functions and globals.
#[derive(Default)]
pub struct SymbolNames {
    names: FxHashMap<Symbol, String>,
    /// The symbols that are used other than by calling them.
    pub address_taken: FxHashSet<Symbol>,
}

impl SymbolNames {
    /// Leaves out the nameless, empty entries that remain of what the optimiser has deleted.
    pub fn new(program: &Program) -> Self {
        // For each symbol, how many of its uses are not direct calls.
        let mut uses = FxHashMap::from_iter([(Symbol::Function(program.entry), 0)]);
        for function in program.functions.values() {
            function.for_each_operand(|operand| {
                if let Operand::Address(symbol, _) = operand {
                    *uses.entry(symbol).or_default() += 1;
                }
            });
            for callee in function.insts().filter_map(|inst| inst.callee()) {
                *uses.entry(Symbol::Function(callee)).or_default() -= 1;
            }
        }
        for relocation in program.globals.values().flat_map(|it| &it.relocations) {
            *uses.entry(relocation.symbol).or_default() += 1;
        }
        let functions = program.functions.iter().map(|(id, function)| {
            let is_empty = function.layout.len() <= 1 && function.values.is_empty();
            let is_empty = is_empty && function.insts().next().is_none();
            (Symbol::Function(id), &function.name, is_empty)
        });
        let globals = (program.globals.iter())
            .map(|(id, global)| (Symbol::Global(id), &global.name, global.size == 0));
        let mut namer = Namer::default();
        let names = (functions.chain(globals))
            .filter(|(symbol, name, is_empty)| {
                !(name.is_empty() && *is_empty) || uses.contains_key(symbol)
            })
            .map(|(symbol, name, _)| (symbol, format!("@{}", namer.fresh(name))))
            .collect();
        uses.retain(|_, count| *count > 0);
        SymbolNames {
            names,
            address_taken: uses.into_keys().collect(),
        }
    }

    pub fn get(&self, symbol: Symbol) -> Option<&str> {
        self.names.get(&symbol).map(String::as_str)
    }

    pub fn address(&self, symbol: Symbol, offset: i32) -> String {
        with_offset(self.get(symbol).unwrap_or("@?"), offset)
    }
}

pub fn with_offset(name: &str, offset: i32) -> String {
    match offset {
        0 => name.to_owned(),
        _ => format!("{name}{offset:+}"),
    }
}

/// The functions and globals that a text defines, found ahead so that a use may come first.
#[derive(Default)]
pub struct SymbolTable<'a> {
    symbols: FxHashMap<&'a str, Symbol>,
    /// One more than the highest index of a function.
    pub function_count: usize,
}

impl<'a> SymbolTable<'a> {
    pub fn new(mut cursor: Cursor<'a>) -> Result<Self> {
        let mut table = SymbolTable::default();
        let (mut functions, mut globals) = (Vec::new(), 0);
        while !cursor.token.is_empty() {
            let keyword = cursor.advance();
            let name = cursor.token;
            if !name.starts_with('@') {
                continue;
            } else if keyword == "function" {
                functions.push((name, given_index(&mut cursor)?));
            } else if keyword == "global" || keyword == "constant" {
                table.define(&cursor, name, Symbol::Global(GlobalId::new(globals)))?;
                globals += 1;
            }
        }
        let mut taken = FxHashSet::default();
        for &(name, index) in &functions {
            if index.is_some_and(|index| !taken.insert(index)) {
                return Err(cursor.error(name, "another function has this address"));
            }
        }
        let mut next = 0;
        for (name, index) in functions {
            let free = || (next..).find(|&index| taken.insert(index));
            let index = index.or_else(free).expect("some index is free");
            table.define(&cursor, name, Symbol::Function(FunctionId::new(index)))?;
            next = next.max(index + 1);
        }
        table.function_count = next;
        Ok(table)
    }

    fn define(&mut self, cursor: &Cursor, name: &'a str, symbol: Symbol) -> Result<()> {
        match self.symbols.insert(name, symbol) {
            Some(_) => Err(cursor.error(name, format!("`{name}` is defined twice"))),
            None => Ok(()),
        }
    }

    /// Reads a symbol's name.
    pub fn resolve(&self, cursor: &mut Cursor) -> Result<Symbol> {
        let name = cursor.name('@', "a name such as `@main`")?;
        self.symbols.get(name).copied().ok_or_else(|| {
            let error = cursor.error(name, format!("`{name}` is not defined"));
            error.suggest(name, self.symbols.keys().copied())
        })
    }

    /// Reads a function's name.
    pub fn resolve_function(&self, cursor: &mut Cursor) -> Result<FunctionId> {
        let name = cursor.token;
        match self.resolve(cursor)? {
            Symbol::Function(id) => Ok(id),
            _ => Err(cursor.error(name, format!("`{name}` is not a function"))),
        }
    }
}

/// The index that follows from an `address N` on the rest of the line.
fn given_index(cursor: &mut Cursor) -> Result<Option<usize>> {
    cursor.text_until(&["address"]);
    let index = |token: &str| {
        let address = integer(token).filter(|it| (4..=LAST_FUNCTION_ADDRESS).contains(it))?;
        let index = address as usize / 4 - 1;
        (i128::from(function_address(FunctionId::new(index))) == address).then_some(index)
    };
    let what = format!("a multiple of 4, from 4 to {LAST_FUNCTION_ADDRESS}");
    (cursor.eat("address").then(|| cursor.take(&what, index))).transpose()
}
