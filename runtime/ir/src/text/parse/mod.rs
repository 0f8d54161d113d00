//! From text to a program that the verifier accepts.

mod function;

use super::cursor::Cursor;
use super::data::{self, Contents};
use super::names::SymbolTable;
use crate::diagnostics::{Error, Result, Source};
use crate::verify::check;
use crate::{Builder, Element, FunctionId, Global, Location, Parameter, Program, ResultArea};
use bowyer_model::Isa;
use cranelift_entity::EntityRef;

/// Reads a program. It starts in the function named `entry`, else in the one that the text
/// declares as its entry, else in `main`, else in the last. Tile operations must be `isa`'s.
pub fn parse(source: &Source, entry: Option<&str>, isa: &Isa) -> Result<Program> {
    let cursor = Cursor::new(source);
    let symbols = SymbolTable::new(cursor.clone())?;
    // An index that no function takes holds what the optimiser leaves of a deleted one.
    let unused = Builder::new("", Location::default()).finish();
    let mut program = Program::of_function(unused.clone(), &source.path().to_string_lossy());
    for _ in 1..symbols.function_count {
        program.functions.push(unused.clone());
    }
    let mut parser = Parser {
        cursor,
        symbols,
        isa,
        program,
        declared_entry: None,
        mismatched_lines: Vec::new(),
        data_budget: data::MOST_BYTES,
    };
    parser.cursor.skip_blank_lines();
    while !parser.cursor.token.is_empty() {
        parser.item()?;
        parser.cursor.end_line()?;
    }
    parser.choose_entry(entry)?;
    check(&parser.program, Some(isa))
        .map_err(|violation| source.error_on_line(violation.location.line, violation.cause))?;
    parser.check_calls()?;
    Ok(parser.program)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    symbols: SymbolTable<'a>,
    isa: &'a Isa,
    program: Program,
    declared_entry: Option<Entry>,
    /// The lines whose calls are marked `mismatched`, in order.
    mismatched_lines: Vec<u32>,
    data_budget: usize,
}

struct Entry {
    function: FunctionId,
    parameters: Option<Vec<Parameter>>,
    result: Element,
}

impl Parser<'_> {
    fn item(&mut self) -> Result<()> {
        let start = self.cursor.clone();
        match self.cursor.advance() {
            "function" => {
                let id = self.symbols.resolve_function(&mut self.cursor.clone())?;
                self.program.functions[id] = function::parse(
                    &mut self.cursor,
                    &self.symbols,
                    self.isa,
                    &mut self.mismatched_lines,
                )?;
            }
            keyword @ ("global" | "constant") => self.global(keyword == "constant")?,
            "entry" if self.declared_entry.is_none() => self.declared_entry = Some(self.entry()?),
            "entry" => return Err(start.error(start.token, "the entry is declared twice")),
            "reserve" => {
                let bytes = self.cursor.integer("a number of bytes")?;
                self.program.reserved = self.program.reserved.max(bytes);
            }
            "data" => {
                let address: u32 = self.cursor.integer("an address")?;
                let bytes = self.plain_bytes()?;
                if address as usize + bytes.len() > self.program.reserved as usize {
                    let cause =
                        "this data lies outside the bytes that an earlier `reserve` sets aside";
                    return Err(start.error(start.token, cause));
                }
                self.program.data.push((address, bytes));
            }
            "common" => {
                let bytes = self.plain_bytes()?;
                self.program.common.extend(bytes);
            }
            _ => {
                let items =
                    "`function`, `global`, `constant`, `entry`, `reserve`, `data` or `common`";
                return Err(start.expected(items));
            }
        }
        Ok(())
    }

    fn entry(&mut self) -> Result<Entry> {
        let cursor = &mut self.cursor;
        let function = self.symbols.resolve_function(cursor)?;
        let mut parameters = cursor.eat("(").then(Vec::new);
        while let Some(parameters) = parameters.as_mut().filter(|_| !cursor.eat(")")) {
            if !parameters.is_empty() {
                cursor.expect(",")?;
            }
            let text = cursor.text_until(&[",", ")"]);
            let parameter = text.replace(char::is_whitespace, "").parse();
            parameters.push(parameter.map_err(|cause: String| cursor.error(text, cause))?);
        }
        let mut result = Element::INT;
        if cursor.eat("->") {
            let (text, largest) = (cursor.text_until(&[]), ResultArea::LARGEST);
            let parsed = text
                .replace(char::is_whitespace, "")
                .parse::<Element>()
                .ok();
            let cause =
                format!("expected a type such as `u32` or `f64`, of at most {largest} bytes");
            let fitting = parsed.filter(|ty| ty.bytes() <= largest);
            result = fitting.ok_or_else(|| cursor.error(text, cause))?;
        }
        Ok(Entry {
            function,
            parameters,
            result,
        })
    }

    fn global(&mut self, constant: bool) -> Result<()> {
        let name = self.cursor.name('@', "a name such as `@table`")?;
        let mut size = None;
        if self.cursor.eat("[") {
            size = Some(self.cursor.integer("a number of bytes")?);
            self.cursor.expect("]")?;
        }
        let align = self.cursor.alignment()?;
        let Contents { bytes, relocations } = match size {
            Some(_) if self.cursor.at_line_end() => Contents::default(),
            _ => self.contents()?,
        };
        let size = size.unwrap_or(bytes.len() as u32);
        if bytes.len() > size as usize {
            let cause = format!("`{name}` has {size} bytes, but is given {}", bytes.len());
            return Err(self.cursor.error(name, cause));
        }
        self.program.globals.push(Global {
            name: name[1..].to_owned(),
            size,
            align,
            bytes,
            relocations,
            constant,
        });
        Ok(())
    }

    fn contents(&mut self) -> Result<Contents> {
        data::parse(&mut self.cursor, &self.symbols, &mut self.data_budget)
    }

    fn plain_bytes(&mut self) -> Result<Vec<u8>> {
        let start = self.cursor.token;
        let contents = self.contents()?;
        if !contents.relocations.is_empty() {
            return Err((self.cursor).error(start, "only a global can hold an address"));
        }
        Ok(contents.bytes)
    }

    fn choose_entry(&mut self, wanted: Option<&str>) -> Result<()> {
        let functions = &self.program.functions;
        let named = |name: &str| (functions.keys()).find(|&id| functions[id].name == name);
        let Some(last) = self.symbols.function_count.checked_sub(1) else {
            let path = self.cursor.source.path().display();
            return Err(Error::new(format!("{path} defines no function")));
        };
        let declared = self.declared_entry.take();
        let entry = match wanted {
            Some(name) => named(name).ok_or_else(|| {
                Error::new(format!("there is no function `{name}` to start in"))
                    .suggest(name, functions.values().map(|function| &*function.name))
            })?,
            None => (declared.as_ref().map(|entry| entry.function))
                .or_else(|| named("main"))
                .unwrap_or(FunctionId::new(last)),
        };
        let declared = declared.filter(|declared| declared.function == entry);
        self.program.result = declared
            .as_ref()
            .map_or(Element::INT, |it| it.result.clone());
        self.program.parameters = (declared.and_then(|declared| declared.parameters))
            .unwrap_or_else(|| vec![Parameter::Untyped; functions[entry].params().len()]);
        self.program.entry = entry;
        Ok(())
    }

    /// C lets a call disagree with its callee, so the IR does. In a text it is likelier a slip.
    fn check_calls(&self) -> Result<()> {
        let program = &self.program;
        for function in program.functions.values() {
            for inst in function.insts() {
                let line = inst.location.line;
                if program.is_mismatched_call(function, inst)
                    && self.mismatched_lines.binary_search(&line).is_err()
                    && let Some(callee) = inst.callee()
                {
                    let callee = &program.functions[callee];
                    let cause = format!("this call's types are not those of `@{}`", callee.name);
                    let error = self.cursor.source.error_on_line(line, cause);
                    return Err(
                        error.note(format!("it is defined on line {}", callee.location.line))
                    );
                }
            }
        }
        Ok(())
    }
}
