//! The reader of Bach's IL (the thesis's Figure 6.1): tile operations on variables, with explicit
//! loops and conditionals. It gives the blocks that the thesis's conversion to MIR gives.

use super::tile_code::{DEFAULT_RESERVED, Mnemonic, immediate, infer_widths, reserved_bytes};
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::*;
use bowyer_model::{DataType, Effect, Isa};
use rustc_hash::FxHashMap;

const NESTING_LIMIT: usize = 256;

pub fn read(source: &Source, entry: Option<&str>, isa: &Isa) -> Result<Program> {
    let lines = source
        .text()
        .lines()
        .zip(1..)
        .map(|(text, line)| (words(text), line));
    let lines: Vec<_> = lines.filter(|(words, _)| !words.is_empty()).collect();
    let is_head = |words: &[&str]| words[0].eq_ignore_ascii_case("function");
    let functions: Vec<_> = lines.chunk_by(|_, next| !is_head(&next.0)).collect();
    let names = functions.iter().map(|lines| match &lines[0].0[..] {
        head @ [_, name, ..] if is_head(head) => Ok(*name),
        _ => Err(source.error_on_line(
            lines[0].1,
            "expected `function NAME local_base self PARAMETER...`",
        )),
    });
    let names = names.collect::<Result<Vec<_>>>()?;
    let chosen = crate::entry::choose_entry(source, &names, entry)?;
    let ((head, line), body) = functions[chosen]
        .split_first()
        .expect("a chunk is not empty");
    let mut reader = Reader {
        source,
        isa,
        builder: Builder::new(names[chosen], Location::new(0, *line)),
        variables: FxHashMap::default(),
        open: Vec::new(),
        reserved: DEFAULT_RESERVED,
    };
    for name in head[2..].iter().filter(|name| !is_hidden(isa, name)) {
        let (param, variable) = (
            reader.builder.add_entry_param(Type::I32),
            reader.variable(name)?,
        );
        reader.builder.assign(variable, param.into());
    }
    // In a loop, a variable may be read above its only assignment.
    for (words, _) in body {
        for name in assignment(words).map_or(&[][..], |(names, _)| names) {
            reader.variable(name)?;
        }
    }
    for (words, line) in body {
        reader.builder.location.line = *line;
        reader.statement(words)?;
    }
    if let Some(&(line, _)) = reader.open.last() {
        return Err(source.error_on_line(line, "this is never closed"));
    }
    reader.builder.terminate(Terminator::Return(Vec::new()));
    let mut function = reader.builder.finish();
    infer_widths(&mut function, isa);
    Ok(Program {
        reserved: reader.reserved,
        ..Program::of_function(function, &source.path().to_string_lossy())
    })
}

fn is_hidden(isa: &Isa, name: &str) -> bool {
    isa.hidden_arguments.iter().any(|hidden| hidden == name)
}

fn words(line: &str) -> Vec<&str> {
    let code = line.split('#').next().unwrap_or_default();
    let parts = match code.find("<-") {
        Some(arrow) => [&code[..arrow], &code[arrow..arrow + 2], &code[arrow + 2..]],
        None => [code, "", ""],
    };
    let words = parts
        .into_iter()
        .flat_map(|part| part.split(|c: char| c == ',' || c.is_whitespace()));
    words.filter(|word| !word.is_empty()).collect()
}

/// The variables that a line assigns, and the words after its arrow.
fn assignment<'w, 'a>(words: &'w [&'a str]) -> Option<(&'w [&'a str], &'w [&'a str])> {
    let (names, rest) = words.split_at(words.iter().position(|&word| word == "<-")?);
    (!names.is_empty() && rest.len() > 1).then(|| (names, &rest[1..]))
}

struct Reader<'a> {
    source: &'a Source,
    isa: &'a Isa,
    builder: Builder,
    variables: FxHashMap<&'a str, Value>,
    /// The constructs around the current line, each with its first line.
    open: Vec<(u32, Construct)>,
    reserved: u32,
}

enum Construct {
    Loop {
        top: Block,
        after: Block,
        step: Option<(Value, Operand)>,
    },
    Repeat {
        top: Block,
    },
    Then {
        otherwise: Block,
    },
    Else {
        after: Block,
    },
}

impl<'a> Reader<'a> {
    fn statement(&mut self, words: &[&'a str]) -> Result<()> {
        if let Some((names, rest)) = assignment(words) {
            let variables = names.iter().map(|name| self.variable(name));
            let variables = variables.collect::<Result<Vec<_>>>()?;
            return self.operation(rest, &variables);
        }
        let lowered: Vec<_> = words.iter().map(|word| word.to_ascii_lowercase()).collect();
        let construct = match lowered.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["reserve", _] => {
                return reserved_bytes(self.source, words[1]).map(|bytes| self.reserved = bytes);
            }
            ["for", _, "to", _, "step", _, "do"] => self.for_loop(words[1], words[3], words[5])?,
            ["while", _, .., "do"] => {
                let top = self.new_block();
                Construct::Loop {
                    top,
                    after: self.test(&words[1..words.len() - 1])?,
                    step: None,
                }
            }
            ["do"] => Construct::Repeat {
                top: self.new_block(),
            },
            ["if", _, .., "then"] => Construct::Then {
                otherwise: self.test(&words[1..words.len() - 1])?,
            },
            ["else"] => {
                let Some((_, Construct::Then { otherwise })) = self.open.pop() else {
                    return Err(self.error("this `else` has no `if`"));
                };
                let after = self.builder.function.add_block();
                self.builder.jump(after);
                self.builder.start(otherwise);
                Construct::Else { after }
            }
            ["done" | "fi" | "endif" | "end"] | ["while", _, ..] => return self.close(&words[1..]),
            ["for", ..] => return Err(self.error("expected `for VARIABLE to LIMIT step STEP do`")),
            ["if", ..] => return Err(self.error("expected `if CONDITION then`")),
            _ => return self.operation(words, &[]),
        };
        if self.open.len() == NESTING_LIMIT {
            return Err(self.error(&format!(
                "this is nested more than {NESTING_LIMIT} levels deep"
            )));
        }
        self.open.push((self.builder.location.line, construct));
        Ok(())
    }

    /// Counts from 0 for as long as the variable is short of the limit.
    fn for_loop(&mut self, name: &'a str, limit: &str, step: &str) -> Result<Construct> {
        let (counter, limit, step) = (
            self.variable(name)?,
            self.operand(limit)?,
            self.operand(step)?,
        );
        let zero = self.builder.value(Op::Copy, &[Operand::ZERO], Type::I32);
        self.builder.assign(counter, zero);
        let top = self.new_block();
        let descends = step.as_const().is_some_and(|bits| (bits as i32) < 0);
        let goes_on = self.builder.binary(
            if descends { Binary::GtS } else { Binary::LtS },
            counter.into(),
            limit,
        );
        Ok(Construct::Loop {
            top,
            after: self.skip_unless(goes_on),
            step: Some((counter, step)),
        })
    }

    fn close(&mut self, condition: &[&'a str]) -> Result<()> {
        let after = match (self.open.pop().map(|(_, construct)| construct), condition) {
            (Some(Construct::Repeat { top }), [_, ..]) => {
                let (again, after) = (
                    self.condition(condition)?,
                    self.builder.function.add_block(),
                );
                self.builder.branch(again, top, after);
                after
            }
            (_, [_, ..]) => {
                return Err(self.error("this `while` neither ends with `do` nor closes one"));
            }
            (Some(Construct::Repeat { .. }), _) => {
                return Err(self.error("a `do` is closed by `while CONDITION`"));
            }
            (Some(Construct::Loop { top, after, step }), _) => {
                if let Some((counter, step)) = step {
                    let next = self.builder.binary(Binary::Add, counter.into(), step);
                    self.builder.assign(counter, next);
                }
                self.builder.jump(top);
                after
            }
            (Some(Construct::Then { otherwise: after } | Construct::Else { after }), _) => after,
            (None, _) => return Err(self.error("there is nothing to close here")),
        };
        self.builder.start(after);
        Ok(())
    }

    fn new_block(&mut self) -> Block {
        let block = self.builder.function.add_block();
        self.builder.start(block);
        block
    }

    /// Branches on the condition, and returns the block where control goes if it is false.
    fn test(&mut self, condition: &[&'a str]) -> Result<Block> {
        self.condition(condition)
            .map(|condition| self.skip_unless(condition))
    }

    /// Returns the block that control skips to.
    fn skip_unless(&mut self, condition: Operand) -> Block {
        let [then, otherwise] = [(); 2].map(|()| self.builder.function.add_block());
        self.builder.branch(condition, then, otherwise);
        self.builder.start(then);
        otherwise
    }

    /// An operand, or an operation with its operands. Only the low 32 bits count.
    fn condition(&mut self, words: &[&'a str]) -> Result<Operand> {
        if let [word] = words {
            return self.operand(word);
        }
        let result = self.builder.variable(Type::I32);
        self.operation(words, &[result]).map(|()| result.into())
    }

    fn operation(&mut self, words: &[&'a str], results: &[Value]) -> Result<()> {
        if let ([word], &[variable]) = (words, results) {
            let operand = self.operand(word)?;
            let copy = TileOp::new(
                &self.isa.operation(self.isa.roles.copy).name,
                DataType::Word,
            );
            let op = if operand.as_const().is_some() {
                Op::Copy
            } else {
                Op::Tile(copy)
            };
            let value = self.builder.value(op, &[operand], Type::I32);
            self.builder.assign(variable, value);
            return Ok(());
        }
        let mnemonic = Mnemonic::parse(self.source, self.isa, words[0])?;
        mnemonic.check_results(results.len())?;
        if mnemonic.operation.effect() == Effect::Branch {
            return Err(self.error("IL has no branches: write `if`, `while` or `for`"));
        }
        let args = mnemonic.operands(&words[1..], |word| self.operand(word))?;
        mnemonic.emit(&mut self.builder, &args, results);
        Ok(())
    }

    fn variable(&mut self, name: &'a str) -> Result<Value> {
        if is_hidden(self.isa, name) || !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return Err(self
                .source
                .error_in(name, "expected a variable, such as `v_1`"));
        }
        Ok(*self
            .variables
            .entry(name)
            .or_insert_with(|| self.builder.named_variable(name, Type::I32)))
    }

    fn operand(&self, word: &str) -> Result<Operand> {
        match self.variables.get(word) {
            Some(&variable) => Ok(variable.into()),
            None if is_hidden(self.isa, word) => Ok(Operand::ZERO),
            None => immediate(self.source, word, false)?.ok_or_else(|| {
                self.source
                    .error_in(word, format!("`{word}` is never assigned"))
            }),
        }
    }

    fn error(&self, message: &str) -> Error {
        self.source
            .error_on_line(self.builder.location.line, message)
    }
}
