//! Turns each `phi` into parameters of its block, and its incoming values into arguments on edges.

use super::body::{Body, Phi};
use super::reader::Typed;
use crate::llvm::code::Val;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::type_syntax::starts_type;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Block, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

impl Body<'_, '_> {
    pub fn phi(&mut self, block: usize, name: Option<&str>) -> Result<Typed> {
        let reader = &mut self.reader;
        reader.module.attributes(&mut reader.lexer, starts_type)?;
        let ty = reader.ty()?;
        let value = reader.code.parameter(self.blocks[block].first, &ty);
        if let Val::One(Operand::Value(param), _) = value {
            reader.code.function.names[param] = name.and_then(variable).map(Into::into);
        }
        let (incoming, location) = (reader.lexer.clone(), reader.code.location);
        self.phis.push(Phi {
            block,
            ty: ty.clone(),
            incoming,
            location,
        });
        reader.lexer.skip_group()?;
        while reader.has_operand() {
            reader.lexer.skip_group()?;
        }
        Ok(Typed { ty, value })
    }

    pub fn pass_phi_arguments(&mut self) -> Result<()> {
        let reader = &mut self.reader;
        let mut passed = FxHashMap::<(Block, Block), Vec<Operand>>::default();
        let mut seen = FxHashSet::default();
        for Phi {
            block,
            ty,
            mut incoming,
            location,
        } in self.phis.drain(..)
        {
            reader.code.location = location;
            seen.clear();
            while incoming.eat('[') {
                reader.lexer = incoming.clone();
                while incoming.token != Token::Sign(',') {
                    incoming.skip_group()?;
                }
                incoming.advance();
                let from = incoming.take("the name of a block", |token| match token {
                    Token::Local(name) => self.outline.by_name.get(name),
                    _ => None,
                })?;
                incoming.expect(']')?;
                incoming.eat(',');
                if let Some(last) = self.blocks[*from]
                    .layout
                    .clone()
                    .next_back()
                    .filter(|_| seen.insert(*from))
                {
                    reader.code.block = reader.code.function.layout[last];
                    let value = reader.value(&ty)?;
                    let args = passed
                        .entry((reader.code.block, self.blocks[block].first))
                        .or_default();
                    reader.code.flatten(&ty, &value, args);
                }
            }
        }
        self.set_edge_arguments(&passed)
    }

    /// `passed` has the arguments for each pair of blocks.
    fn set_edge_arguments(
        &mut self,
        passed: &FxHashMap<(Block, Block), Vec<Operand>>,
    ) -> Result<()> {
        let reader = &mut self.reader;
        let function = &mut reader.code.function;
        for index in self
            .blocks
            .iter()
            .filter_map(|blocks| blocks.layout.clone().next_back())
        {
            let from = function.layout[index];
            let mut terminator = std::mem::take(&mut function.blocks[from].terminator);
            for edge in terminator.edges_mut() {
                edge.args = passed.get(&(from, edge.to)).cloned().unwrap_or_default();
                if edge.args.len() != function.blocks[edge.to].params.len() {
                    reader.code.location = function.blocks[from].location;
                    return Err(
                        reader.refuse("this branch leads to a `phi` that has no value for it")
                    );
                }
            }
            function.blocks[from].terminator = terminator;
        }
        Ok(())
    }
}

/// Clang calls the phis of a variable `sum.0`, `sum.1` and so on, and those of a parameter `n.addr.0`.
fn variable(phi: &str) -> Option<&str> {
    let (name, rest) = phi.split_once('.')?;
    let is_numbered = rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("addr.");
    (is_numbered && !name.is_empty()).then_some(name)
}
