//! An index of one module: where each symbol, type and metadata node is defined.

use super::lexer::{Lexer, Token};
use super::names::short_name;
use super::types::{DataLayout, Ty};
use bowyer_ir::diagnostics::{Result, Source};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

/// The target that C is compiled for. Its calling convention is the simplest to carry over:
/// structs and variable arguments lie in memory, and nothing needs more than four-byte alignment.
pub const TRIPLE: &str = "i386-unknown-none-elf";

pub struct Module {
    pub source: Source,
    pub kind: ModuleKind,
    /// Whether the user wrote C++, and so does not know functions by their symbols.
    pub is_cpp: bool,
    pub triple: Option<String>,
    pub layout: DataLayout,
    /// In the order of the text.
    pub items: Vec<Item>,
    by_name: FxHashMap<Rc<str>, usize>,
    /// Where each named type is defined, and the type once it has been read.
    pub types: FxHashMap<Box<str>, (usize, OnceCell<Ty>)>,
    /// Where each numbered metadata node starts.
    pub metadata: FxHashMap<u32, usize>,
    /// Where each group of attributes lies, by its name such as `#0`.
    pub groups: FxHashMap<Box<str>, Range<usize>>,
    /// Whether Bowyer had clang optimise it.
    pub is_optimised: bool,
    line_ends: OnceCell<Vec<usize>>,
    calls_tile: OnceCell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModuleKind {
    /// The user's own `.ll` file.
    UserIr,
    /// Clang's output for one of the user's C or C++ files.
    UserSource,
    /// Clang's output for a file of Bowyer's library.
    Library,
}

/// A function or a variable, defined or declared.
#[derive(Clone)]
pub struct Item {
    pub name: Rc<str>,
    pub kind: ItemKind,
    pub linkage: Linkage,
    /// Where a function's header starts, or the word `global`, `constant` or `alias` stands.
    pub start: usize,
    /// Where a function's body lies, with its braces.
    pub body: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    Function,
    Variable,
    Alias,
}

/// In order of precedence among exported symbols.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Linkage {
    Declared,
    /// Null unless something defines it.
    DeclaredWeak,
    Internal,
    Weak,
    Strong,
}

impl Item {
    pub fn is_defined(&self) -> bool {
        self.linkage >= Linkage::Internal
    }
}

impl Module {
    pub fn new(source: Source, kind: ModuleKind) -> Result<Self> {
        let mut index = Index::default();
        let mut lexer = Lexer::new(&source, 0);
        while lexer.token != Token::End {
            index.read_entity(&mut lexer)?;
        }
        let layout = DataLayout::parse(index.layout.as_ref().map_or("", |(text, _)| text));
        let layout = layout.map_err(|flaw| {
            let at = index.layout.as_ref().map_or(&lexer, |(_, at)| at);
            at.error(format!("this IR is for a target that {flaw}"))
                .help("make it with `clang --target=i386-unknown-none-elf -S -emit-llvm`, or give Bowyer the C file")
        })?;
        Ok(Module {
            kind,
            is_cpp: false,
            triple: index.triple,
            layout,
            items: index.items,
            by_name: index.by_name,
            types: index.types,
            metadata: index.metadata,
            groups: index.groups,
            is_optimised: false,
            line_ends: OnceCell::new(),
            calls_tile: OnceCell::new(),
            source,
        })
    }

    pub fn item(&self, name: &str) -> Option<&Item> {
        self.by_name.get(name).map(|&index| &self.items[index])
    }

    /// Whether the module gives other modules a definition of the name.
    pub fn exports(&self, name: &str) -> bool {
        self.item(name)
            .is_some_and(|item| item.linkage > Linkage::Internal)
    }

    /// Whether the module declares the function without defining it.
    pub fn imports(&self, name: &str) -> bool {
        self.item(name)
            .is_some_and(|item| item.kind == ItemKind::Function && !item.is_defined())
    }

    /// Whether it declares a function of `<tile.h>`.
    pub fn calls_tile(&self) -> bool {
        let is_intrinsic = |item: &Item| item.name.starts_with("tile_") && !item.is_defined();
        *self
            .calls_tile
            .get_or_init(|| self.items.iter().any(is_intrinsic))
    }

    /// What reports call a function or a variable.
    pub fn readable(&self, symbol: &str) -> String {
        match self.is_cpp {
            true => short_name(symbol),
            false => symbol.into(),
        }
    }

    pub fn defined_functions(&self) -> impl Iterator<Item = &Item> + Clone {
        (self.items.iter()).filter(|item| item.kind == ItemKind::Function && item.is_defined())
    }

    pub fn lexer(&self, start: usize) -> Lexer<'_> {
        Lexer::new(&self.source, start)
    }

    pub fn line_of(&self, position: usize) -> u32 {
        let find = || {
            self.source
                .text()
                .match_indices('\n')
                .map(|(at, _)| at)
                .collect()
        };
        self.line_ends
            .get_or_init(find)
            .partition_point(|&end| end < position) as u32
            + 1
    }
}

/// The tables of a [`Module`] while they are being filled.
#[derive(Default)]
struct Index<'a> {
    layout: Option<(&'a str, Lexer<'a>)>,
    triple: Option<String>,
    items: Vec<Item>,
    by_name: FxHashMap<Rc<str>, usize>,
    types: FxHashMap<Box<str>, (usize, OnceCell<Ty>)>,
    metadata: FxHashMap<u32, usize>,
    groups: FxHashMap<Box<str>, Range<usize>>,
}

impl<'a> Index<'a> {
    fn read_entity(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let first = lexer.clone();
        match lexer.advance() {
            Token::Word(word @ ("define" | "declare")) => {
                return self.add(index_function(lexer, word == "define")?, &first);
            }
            Token::Global(name) => self.add(index_variable(lexer, name)?, &first)?,
            Token::Local(name) => {
                lexer.expect('=')?;
                lexer.expect_word("type")?;
                self.types
                    .insert(name.into(), (lexer.start, OnceCell::new()));
            }
            token @ Token::Meta(_) => {
                self.metadata
                    .extend(token.node().map(|node| (node, lexer.start)));
                lexer.skip_line();
                return Ok(());
            }
            Token::Word("target") => {
                let is_layout = lexer.word("`datalayout` or `triple`")? == "datalayout";
                lexer.expect('=')?;
                match lexer.token {
                    Token::Text(text) if is_layout => self.layout = Some((text, lexer.clone())),
                    Token::Text(text) => self.triple = Some(text.into()),
                    _ => return Err(lexer.expected("quoted text")),
                }
            }
            Token::Word("attributes") => {
                let (name, start) = (lexer.word("the number of a group")?, lexer.start);
                skip_entity(lexer)?;
                self.groups.insert(name.into(), start..lexer.start);
            }
            // What file-level assembly defines is missed only if the program uses it.
            Token::Word("source_filename" | "module" | "uselistorder" | "uselistorder_bb") => {}
            // A summary for link-time optimisation.
            Token::Sign('^') => drop(lexer.advance()),
            Token::Word(comdat) if comdat.starts_with('$') => {}
            _ => return Err(first.expected("a definition in LLVM's textual IR")),
        }
        skip_entity(lexer)
    }

    fn add(&mut self, item: Item, at: &Lexer) -> Result<()> {
        if self
            .by_name
            .insert(item.name.clone(), self.items.len())
            .is_some()
        {
            return Err(at.error(format!("`@{}` appears twice", item.name)));
        }
        self.items.push(item);
        Ok(())
    }
}

/// Skips to the next line that starts another top-level entity.
fn skip_entity(lexer: &mut Lexer) -> Result<()> {
    while lexer.token != Token::End {
        if lexer.opens_line && !matches!(lexer.token, Token::Sign(_) | Token::Text(_)) {
            break;
        }
        lexer.skip_group()?;
    }
    Ok(())
}

fn linkage_named(word: &str) -> Option<Linkage> {
    Some(match word {
        "private" | "internal" | "appending" => Linkage::Internal,
        "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" | "available_externally" => {
            Linkage::Weak
        }
        "external" => Linkage::Declared,
        "extern_weak" => Linkage::DeclaredWeak,
        _ => return None,
    })
}

fn index_function(lexer: &mut Lexer, has_body: bool) -> Result<Item> {
    let start = lexer.start;
    let mut linkage = if has_body {
        Linkage::Strong
    } else {
        Linkage::Declared
    };
    let name = loop {
        match lexer.token {
            Token::Global(name) => break name,
            Token::Word("external") => {}
            Token::Word(word) => linkage = linkage_named(word).unwrap_or(linkage),
            _ => {}
        }
        lexer.skip_group()?;
    };
    if has_body != (linkage >= Linkage::Internal) {
        return Err(lexer.error("this function's linkage does not suit it"));
    }
    let mut body = start..start;
    if has_body {
        while lexer.token != Token::Sign('{') {
            lexer.skip_group()?;
        }
        body.start = lexer.start;
        lexer.skip_braces()?;
        body.end = lexer.start;
    } else {
        lexer.advance();
        skip_entity(lexer)?;
    }
    Ok(Item {
        name: name.into(),
        kind: ItemKind::Function,
        linkage,
        start,
        body,
    })
}

fn index_variable(lexer: &mut Lexer, name: &str) -> Result<Item> {
    lexer.expect('=')?;
    let mut linkage = Linkage::Strong;
    let kind = loop {
        match lexer.token {
            Token::Word("global" | "constant") => break ItemKind::Variable,
            Token::Word("alias" | "ifunc") => break ItemKind::Alias,
            Token::Word(word) => linkage = linkage_named(word).unwrap_or(linkage),
            Token::Sign('(') => {}
            _ => return Err(lexer.expected("`global` or `constant`")),
        }
        lexer.skip_group()?;
    };
    let start = lexer.start;
    lexer.advance();
    Ok(Item {
        name: name.into(),
        kind,
        linkage,
        start,
        body: start..start,
    })
}
