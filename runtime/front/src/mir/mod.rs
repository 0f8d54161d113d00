//! The reader of MIR, the thesis's input format (its Figure 4.1).

mod syntax;

use super::tile_code::{Mnemonic, immediate, infer_widths};
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::*;
use bowyer_model::{Behaviour, BranchTarget, Isa};
use rustc_hash::FxHashMap;
use syntax::{BlockText, FunctionText, Label, Statement};

/// The units whose files take arguments on the thesis's tile. MIR names arguments by these on any target.
const ARGUMENT_FILES: [u32; 7] = [2, 4, 5, 7, 9, 10, 12];
const REGISTERS_PER_FILE: usize = 16;

pub fn read(source: &Source, entry: Option<&str>, isa: &Isa) -> Result<Program> {
    let functions = syntax::parse(source)?;
    let names: Vec<_> = functions.iter().map(|function| function.name).collect();
    let text = &functions[crate::entry::choose_entry(source, &names, entry)?];
    let mut reader = Reader {
        source,
        isa,
        builder: Builder::new(text.name, Location::default()),
        blocks: FxHashMap::default(),
        temporaries: FxHashMap::default(),
        phi_arguments: FxHashMap::default(),
        labels_of: Vec::new(),
    };
    reader.declare(text)?;
    text.blocks
        .iter()
        .try_for_each(|block| reader.block(block))?;
    if reader.builder.is_open() {
        reader.builder.terminate(Terminator::Return(Vec::new()));
    }
    reader.pass_phi_arguments(text)?;
    let mut function = reader.builder.finish();
    infer_widths(&mut function, isa);
    Ok(Program {
        reserved: text.reserved,
        ..Program::of_function(function, &source.path().to_string_lossy())
    })
}

struct Reader<'a> {
    source: &'a Source,
    isa: &'a Isa,
    builder: Builder,
    blocks: FxHashMap<u32, Block>,
    temporaries: FxHashMap<&'a str, Value>,
    /// By the phi's result and the label that control comes from.
    phi_arguments: FxHashMap<(Value, u32), Operand>,
    /// The label that each block lies under. A branch in mid-block starts another.
    labels_of: Vec<(Block, u32)>,
}

impl<'a> Reader<'a> {
    fn declare(&mut self, text: &FunctionText<'a>) -> Result<()> {
        for register in &text.live_ins {
            self.argument(register)?;
        }
        for (index, block) in text.blocks.iter().enumerate() {
            let mut targets = text
                .blocks
                .iter()
                .flat_map(|block| &block.statements)
                .filter(|statement| !is_phi(statement))
                .flat_map(|statement| &statement.operands);
            let names_it = |word: &&str| Label::number_of(word) == Some(block.label.number);
            let id = if index == 0 && !targets.any(names_it) {
                self.builder.block()
            } else {
                self.builder.function.add_block()
            };
            if self.blocks.insert(block.label.number, id).is_some() {
                return Err(self
                    .source
                    .error_in(block.label.text, "a second block has this number"));
            }
            for &name in block
                .statements
                .iter()
                .flat_map(|statement| &statement.results)
            {
                if !name.starts_with('%') || name.contains(' ') || register(name).is_some() {
                    return Err(self
                        .source
                        .error_in(name, "expected a temporary, such as `%1`"));
                }
                self.temporaries
                    .entry(name)
                    .or_insert_with(|| self.builder.named_variable(name, Type::I32));
            }
        }
        Ok(())
    }

    fn block(&mut self, text: &BlockText<'a>) -> Result<()> {
        let block = self.blocks[&text.label.number];
        if block != self.builder.function.entry() {
            self.builder.start(block);
        }
        self.enter(text);
        let phis = text
            .statements
            .iter()
            .take_while(|statement| is_phi(statement))
            .count();
        for (index, statement) in text.statements.iter().enumerate() {
            self.builder.location.line = statement.line;
            if !self.builder.is_open() {
                self.enter(text);
            }
            if index < phis {
                self.phi(block, statement)?;
            } else if let Some(next) = self.statement(statement)? {
                self.builder.start(next);
                self.enter(text);
            }
        }
        Ok(())
    }

    fn enter(&mut self, text: &BlockText) {
        let block = self.builder.block();
        self.builder.function.blocks[block].frequency = text.frequency;
        self.labels_of.push((block, text.label.number));
    }

    fn phi(&mut self, block: Block, statement: &Statement<'a>) -> Result<()> {
        let (pairs, odd) = statement.operands.as_chunks::<2>();
        let (&[name], []) = (&statement.results[..], odd) else {
            return Err(self.malformed(statement, "%3 = PHI %1, %bb.0, %2, %bb.1"));
        };
        if block == self.builder.function.entry() {
            return Err(self
                .source
                .error_in(statement.mnemonic, "the first block cannot have a PHI"));
        }
        let param = self.builder.function.add_param(block, Type::I32);
        self.builder.assign(self.temporaries[name], param.into());
        for &[value, from] in pairs {
            self.target(from)?;
            let (key, operand) = (
                (param, Label::parse(self.source, from)?.number),
                self.operand(value)?,
            );
            if self
                .phi_arguments
                .insert(key, operand)
                .is_some_and(|earlier| earlier != operand)
            {
                return Err(self
                    .source
                    .error_in(from, "the PHI has two values for this block"));
            }
        }
        Ok(())
    }

    /// Returns the block that a conditional branch falls into.
    fn statement(&mut self, statement: &Statement<'a>) -> Result<Option<Block>> {
        let results = statement.results.iter().map(|name| self.temporaries[name]);
        let results: Vec<_> = results.collect();
        match (
            &*statement.mnemonic.to_ascii_uppercase(),
            &results[..],
            &statement.operands[..],
        ) {
            ("PHI", ..) => {
                return Err(self
                    .source
                    .error_in(statement.mnemonic, "a PHI must come first in its block"));
            }
            ("RET", [], []) => self.builder.terminate(Terminator::Return(Vec::new())),
            ("RET", ..) => return Err(self.malformed(statement, "RET")),
            ("COPY", &[result], &[from]) => {
                let from = self.operand(from)?;
                self.builder.assign(result, from);
            }
            ("COPY", ..) => return Err(self.malformed(statement, "%0 = COPY %r5_0")),
            _ => return self.operation(statement, &results),
        }
        Ok(None)
    }

    fn operation(&mut self, statement: &Statement<'a>, results: &[Value]) -> Result<Option<Block>> {
        let mnemonic = Mnemonic::parse(self.source, self.isa, statement.mnemonic)?;
        mnemonic.check_results(results.len())?;
        let args = mnemonic.operands(&statement.operands, |word| self.operand(word))?;
        let Behaviour::Branch {
            target: BranchTarget::Label(target),
            ..
        } = mnemonic.operation.meaning.action
        else {
            mnemonic.emit(&mut self.builder, &args, results);
            return Ok(None);
        };
        let Mnemonic { op, operation, .. } = mnemonic;
        let taken = Edge::to(self.target(statement.operands[usize::from(target)])?);
        let is_jump = op.decide_branch(operation, self.isa, &args) == Some(true);
        let next = (!is_jump).then(|| self.builder.function.add_block());
        self.builder.terminate(Terminator::TileBranch {
            op,
            args,
            taken,
            next: next.map(Edge::to),
        });
        Ok(next)
    }

    fn malformed(&self, statement: &Statement, example: &str) -> Error {
        let error = self
            .source
            .error_on_line(statement.line, format!("malformed {}", statement.mnemonic));
        error.help(format!("write it like `{example}`"))
    }

    fn target(&self, word: &str) -> Result<Block> {
        let block = self.blocks.get(&Label::parse(self.source, word)?.number);
        block.copied().ok_or_else(|| {
            self.source
                .error_in(word, format!("there is no block `{word}`"))
        })
    }

    fn operand(&mut self, word: &str) -> Result<Operand> {
        if let Some(&value) = self.temporaries.get(word) {
            Ok(value.into())
        } else if register(word).is_some() {
            self.argument(word)
        } else {
            immediate(self.source, word, false)?.ok_or_else(|| {
                self.source
                    .error_in(word, format!("`{word}` is never defined"))
            })
        }
    }

    fn argument(&mut self, word: &str) -> Result<Operand> {
        let position = register(word)
            .filter(|&(_, index)| index < REGISTERS_PER_FILE)
            .and_then(|(file, index)| {
                Some(
                    index * ARGUMENT_FILES.len()
                        + ARGUMENT_FILES.iter().position(|&known| known == file)?,
                )
            });
        let Some(position) = position else {
            let error = self
                .source
                .error_in(word, format!("no argument arrives in `{word}`"));
            return Err(error.help(
                "arguments are %r5_0, %r7_0, %r9_0, %r10_0, %r12_0, %r2_1, %r4_1 and so on",
            ));
        };
        let Some(position) = position.checked_sub(self.isa.hidden_arguments.len()) else {
            return Ok(Operand::ZERO);
        };
        while self.builder.function.params().len() <= position {
            self.builder.add_entry_param(Type::I32);
        }
        Ok(self.builder.function.params()[position].into())
    }

    /// Also lets a branch that ends its block fall straight into the next label.
    fn pass_phi_arguments(&mut self, text: &FunctionText) -> Result<()> {
        let function = &mut self.builder.function;
        let labels: FxHashMap<_, _> = text
            .blocks
            .iter()
            .map(|block| (self.blocks[&block.label.number], block))
            .collect();
        for &(block, _) in &self.labels_of {
            if let Terminator::TileBranch {
                next: Some(next), ..
            } = &function.blocks[block].terminator
                && let BlockData {
                    insts,
                    terminator: Terminator::Jump(onward),
                    ..
                } = &function.blocks[next.to]
                && insts.is_empty()
            {
                let onward = onward.to;
                function.blocks[block]
                    .terminator
                    .edges_mut()
                    .skip(1)
                    .for_each(|next| next.to = onward);
            }
        }
        function.remove_unreachable_blocks();
        let labels_of: FxHashMap<_, _> = self.labels_of.iter().copied().collect();
        for &block in &function.layout {
            let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                for (index, &param) in function.blocks[edge.to].params.iter().enumerate() {
                    let label = labels_of.get(&block);
                    let argument = label.and_then(|&label| self.phi_arguments.get(&(param, label)));
                    edge.args.push(*argument.ok_or_else(|| {
                        let from = label.map_or("the program's start".into(), |number| {
                            format!("bb.{number}")
                        });
                        let line = labels[&edge.to].statements[index].line;
                        self.source
                            .error_on_line(line, format!("the PHI has no value for {from}"))
                    })?);
                }
            }
            function.blocks[block].terminator = terminator;
        }
        Ok(())
    }
}

fn is_phi(statement: &Statement) -> bool {
    statement.mnemonic.eq_ignore_ascii_case("PHI")
}

/// The file and the index of `%r5_0`.
fn register(word: &str) -> Option<(u32, usize)> {
    let (file, index) = word
        .strip_prefix(['%', '$'])?
        .strip_prefix(['r', 'R'])?
        .split_once('_')?;
    Some((file.parse().ok()?, index.parse().ok()?))
}
