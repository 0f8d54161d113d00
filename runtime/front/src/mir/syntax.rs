//! Splits a MIR file into functions, blocks and statements, whose words stay uninterpreted.
//!
//! MIR looks like YAML, with a document for each function, but it is read line by line and
//! indentation is ignored. `docs/languages.md` describes the format.

use crate::tile_code::{DEFAULT_RESERVED, reserved_bytes};
use bowyer_ir::HIGHEST_FREQUENCY;
use bowyer_ir::diagnostics::{Result, Source};

pub struct FunctionText<'a> {
    pub name: &'a str,
    /// How many bytes from address 0 the program owns.
    pub reserved: u32,
    /// The registers that its arguments arrive in.
    pub live_ins: Vec<&'a str>,
    pub blocks: Vec<BlockText<'a>>,
}

pub struct BlockText<'a> {
    pub label: Label<'a>,
    pub frequency: Option<f64>,
    pub statements: Vec<Statement<'a>>,
}

pub struct Label<'a> {
    pub number: u32,
    pub text: &'a str,
}

pub struct Statement<'a> {
    pub line: u32,
    pub results: Vec<&'a str>,
    pub mnemonic: &'a str,
    pub operands: Vec<&'a str>,
}

/// The functions of the file, each with at least one block.
pub fn parse(source: &Source) -> Result<Vec<FunctionText<'_>>> {
    let new = || FunctionText {
        name: "program",
        reserved: DEFAULT_RESERVED,
        live_ins: Vec::new(),
        blocks: Vec::new(),
    };
    let (mut functions, mut function) = (Vec::new(), new());
    // LLVM starts a MIR file with `--- |` and a module of LLVM IR, which is skipped.
    let mut in_module = false;
    for (text, line) in source.text().lines().zip(1..) {
        let text = text.split([';', '#']).next().unwrap_or_default().trim();
        if text == "..." || text.starts_with("---") {
            in_module = text.ends_with('|');
            if !function.blocks.is_empty() {
                functions.push(std::mem::replace(&mut function, new()));
            }
        } else if !in_module && !text.is_empty() {
            function.read_line(source, text, line)?;
        }
    }
    functions.extend(Some(function).filter(|function| !function.blocks.is_empty()));
    Ok(functions)
}

impl<'a> FunctionText<'a> {
    fn read_line(&mut self, source: &Source, text: &'a str, line: u32) -> Result<()> {
        let (key, value) = text
            .split_once(':')
            .map_or((text, ""), |(key, value)| (key.trim(), value.trim()));
        let is = |word: &str| key.eq_ignore_ascii_case(word);
        if strip_prefix(text, "bb.").is_some() {
            self.blocks.push(block_header(source, text)?);
        } else if is("name") {
            self.name = value.trim_matches(['"', '\'']);
        } else if is("reserve") {
            self.reserved = reserved_bytes(source, value)?;
        } else if let Some(block) = self.blocks.last_mut() {
            if is("liveins") {
                self.live_ins.extend(words(value));
            } else if !(is("successors") || is("exit") || is("liveouts")) {
                block.statements.push(statement(source, text, line)?);
            }
        } else if !text.contains(':') {
            let error = source.error_in(text, "expected `key: value` or a block");
            return Err(error.help("code starts with a label such as `bb.0:`"));
        }
        Ok(())
    }
}

impl<'a> Label<'a> {
    pub fn parse(source: &Source, text: &'a str) -> Result<Self> {
        let number = Self::number_of(text)
            .ok_or_else(|| source.error_in(text, "expected a block, such as `%bb.1`"))?;
        Ok(Self { number, text })
    }

    /// The block number in `bb.3`, `%bb.3` or `%bb.3.name`.
    pub fn number_of(text: &str) -> Option<u32> {
        let rest = strip_prefix(text.strip_prefix('%').unwrap_or(text), "bb.")?;
        rest.split('.').next()?.parse().ok()
    }
}

/// Parses a line such as `bb.1 (freq 100):`.
fn block_header<'a>(source: &Source, text: &'a str) -> Result<BlockText<'a>> {
    let Some(header) = text.strip_suffix(':') else {
        return Err(source.error_in(text, "a block's label ends with `:`, on a line of its own"));
    };
    let (label, attributes) = header.split_once('(').unwrap_or((header, ""));
    let mut attributes = attributes
        .split([' ', '\t', ',', ':', ')'])
        .filter(|word| !word.is_empty());
    let mut frequency = None;
    if attributes.any(|word| word.eq_ignore_ascii_case("freq")) {
        let word = attributes.next().unwrap_or(header);
        frequency = word
            .parse()
            .ok()
            .filter(|number| (0.0..=HIGHEST_FREQUENCY).contains(number));
        if frequency.is_none() {
            return Err(source.error_in(
                word,
                format!("a frequency is a number from 0 to {HIGHEST_FREQUENCY:e}"),
            ));
        }
    }
    Ok(BlockText {
        label: Label::parse(source, label.trim())?,
        frequency,
        statements: Vec::new(),
    })
}

fn statement<'a>(source: &Source, text: &'a str, line: u32) -> Result<Statement<'a>> {
    let (results, rest) = match text.split_once('=') {
        Some((names, rest)) => (names.split(',').map(str::trim).collect(), rest),
        None => (Vec::new(), text),
    };
    let mut words = words(rest);
    let mnemonic = words
        .next()
        .ok_or_else(|| source.error_in(text, "expected an operation"))?;
    Ok(Statement {
        line,
        results,
        mnemonic,
        operands: words.collect(),
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace())
        .filter(|word| !word.is_empty())
}

/// As `str::strip_prefix`, in any letter case.
fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
