//! The instructions that end a block.

use super::body::Body;
use super::reader::Typed;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Edge, Terminator};
use rustc_hash::FxHashSet;

impl<'m> Body<'m, '_> {
    pub fn terminator(&mut self, word: &str) -> Result<Terminator> {
        let reader = &mut self.reader;
        Ok(match word {
            "ret" if self.header.result == Ty::Void => {
                reader.expect_type(&Ty::Void)?;
                Terminator::Return(Vec::new())
            }
            "ret" => {
                let (ty, mut parts) = (&self.header.result, Vec::new());
                let value = reader.value_of(ty)?;
                reader.pass(ty, &value, &self.header.result_attributes, &mut parts);
                Terminator::Return(parts)
            }
            "br" if reader.lexer.token == Token::Word("label") => Terminator::Jump(self.edge()?.1),
            "br" => {
                let condition = reader.value_of(&Ty::BOOL)?;
                let condition = reader.code.extended(1, &condition, false);
                Terminator::Branch {
                    condition,
                    then: self.next_edge()?,
                    otherwise: self.next_edge()?,
                }
            }
            "switch" => self.switch()?,
            "indirectbr" => self.computed_goto()?,
            _ => Terminator::Unreachable,
        })
    }

    fn edge(&mut self) -> Result<(&'m str, Edge)> {
        self.reader.lexer.expect_word("label")?;
        let index = self.outline.target(&mut self.reader.lexer)?;
        Ok((
            self.outline.blocks[index].0,
            Edge::to(self.blocks[index].first),
        ))
    }

    fn next_edge(&mut self) -> Result<Edge> {
        self.reader.lexer.expect(',')?;
        Ok(self.edge()?.1)
    }

    fn switch(&mut self) -> Result<Terminator> {
        let Typed { ty, value } = self.reader.typed()?;
        let Ty::Int(bits @ ..=64) = ty else {
            return Err(self
                .reader
                .unsupported("a `switch` on anything but an integer of up to 64 bits"));
        };
        let (value, default) = (
            self.reader.code.extended(bits, &value, false),
            self.next_edge()?,
        );
        let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
        self.reader.lexer.expect('[')?;
        while !self.reader.lexer.eat(']') {
            let start = self.reader.lexer.clone();
            let case = Typed::new(ty.clone(), self.reader.value_of(&ty)?).constant();
            let case = case
                .filter(|&case| seen.insert(case))
                .ok_or_else(|| start.expected("a new constant"))?;
            cases.push((case, self.next_edge()?));
        }
        Ok(Terminator::Switch {
            value,
            cases,
            default,
        })
    }

    /// A label's address is a number that stands for it.
    fn computed_goto(&mut self) -> Result<Terminator> {
        let value = self.reader.pointer()?;
        self.reader.lexer.expect(',')?;
        self.reader.lexer.expect('[')?;
        let mut cases = Vec::new();
        while self.reader.lexer.has_item(']', cases.is_empty())? {
            let (name, edge) = self.edge()?;
            cases.push((u64::from(self.reader.linker.label_number(name)), edge));
        }
        cases.sort_by_key(|case| case.0);
        cases.dedup();
        Ok(match cases.pop() {
            Some((_, default)) => Terminator::Switch {
                value,
                cases,
                default,
            },
            None => Terminator::Unreachable,
        })
    }
}
