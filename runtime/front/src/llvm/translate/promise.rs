//! Reads what instructions promise about pointers: that they are aligned, or `restrict`.

use super::reader::{Reader, Typed};
use crate::llvm::code::{Alignment, Mark, Val};
use crate::llvm::text::debug::attachment;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::writer::number;
use bowyer_ir::{
    Binary, Block, Op, Operand, RestrictScope, RestrictSet, Restrictions, Symbol, Type,
};

/// No access needs more.
const LARGEST_ALIGNMENT: u32 = 16;
/// Clang gives every reference the alignment of its type, which its accesses show anyway.
const LARGEST_NATURAL_ALIGNMENT: u32 = 4;

impl Reader<'_, '_> {
    /// Reads the rest of a call of `llvm.assume`, for the bundles such as `"align"(ptr %p, i32 16)`.
    pub fn assumption(&mut self) -> Result<()> {
        self.lexer.skip_group()?;
        while !self.lexer.opens_line && self.lexer.token != Token::End {
            if self.lexer.advance() == Token::Text("align") && self.linker.optimises {
                let args = self.arguments()?;
                let constant =
                    |index: usize| args.get(index).map_or(Some(0), |it| it.typed.constant());
                if let (Some(align), Some(offset)) = (constant(1), constant(2))
                    && align.is_power_of_two()
                {
                    let align = align.min(LARGEST_ALIGNMENT.into()) as u32;
                    self.assume_aligned(&args[0].typed, align, offset as u32);
                }
            }
        }
        Ok(())
    }

    /// The object is the last argument.
    pub fn lifetime(&mut self, starts: bool) -> Result<()> {
        let object = match self.arguments()?.pop().map(|it| it.typed.value) {
            Some(Val::One(Operand::Address(Symbol::Frame(id), 0), _)) => Some(id),
            _ => None,
        };
        let lifetimes = self.code.promises.lifetimes.as_mut();
        lifetimes
            .into_iter()
            .for_each(|it| it.mark(self.code.block, object, starts));
        Ok(())
    }

    /// For the `align` of a parameter and the `!align` of a loaded pointer.
    pub fn stated_alignment(&mut self, pointer: &Typed, align: u32) {
        if align > LARGEST_NATURAL_ALIGNMENT && self.linker.optimises {
            self.assume_aligned(pointer, align.min(LARGEST_ALIGNMENT), 0);
        }
    }

    /// The pointer less the offset is a multiple of `align`.
    fn assume_aligned(&mut self, pointer: &Typed, align: u32, offset: u32) {
        let (&Ty::POINTER, &Val::One(Operand::Value(pointer), _), 2..) =
            (&pointer.ty, &pointer.value, align)
        else {
            return;
        };
        let code = &mut self.code;
        let masked = code.binary(Binary::And, pointer.into(), number(align.wrapping_neg()));
        let masked = code.binary(Binary::Add, masked, number(offset % align));
        let from = (code.block, code.function.blocks[code.block].insts.len());
        let alignment = |masked| Alignment {
            pointer,
            masked,
            from,
        };
        code.promises
            .alignments
            .extend(masked.as_value().map(alignment));
    }

    /// Reads the argument of `llvm.experimental.noalias.scope.decl`, which stands where clang has
    /// inlined a function with a `restrict` parameter.
    pub fn inlined_scope(&mut self) -> Result<()> {
        let mut ahead = self.lexer.clone();
        if ahead.eat('(')
            && ahead.eat_word("metadata")
            && let Some(&[node]) = ahead
                .token
                .node()
                .map(|it| self.module.nodes(it))
                .as_deref()
        {
            let bit = self.code.promises.add_scope(RestrictScope {
                start: self.code.block,
                pointers: Vec::new(),
            });
            self.scopes.insert(node, bit);
        }
        self.lexer.skip_group()
    }

    /// Takes in the metadata on the line of a load or a store, whose code starts at `start`.
    pub fn access_metadata(&mut self, line: &str, start: (Block, usize), result: &Typed) {
        if !self.scopes.is_empty() && start.0 == self.code.block {
            let restrictions = Restrictions {
                through: self.bits(self.sure_scopes(line)),
                avoids: self.bits(self.listed(line, "!noalias")),
            };
            for inst in &mut self.code.function.blocks[start.0].insts[start.1..] {
                inst.restrictions = restrictions;
            }
        }
        let stated = attachment(line, "!align").and_then(|node| self.module.last_number(node));
        if let Some(align) = stated.filter(|it| it.is_power_of_two()) {
            self.stated_alignment(result, align);
        }
    }

    /// An access that lists two scopes of one domain may go through either pointer.
    fn sure_scopes(&self, line: &str) -> Vec<u32> {
        let nodes = self.listed(line, "!alias.scope");
        let domains = Vec::from_iter(
            nodes
                .iter()
                .map(|&it| self.module.nodes(it).get(1).copied()),
        );
        let is_alone = |domain| domains.iter().filter(|&it| it == domain).count() == 1;
        let sure = nodes.iter().zip(&domains).filter(|it| is_alone(it.1));
        sure.map(|it| *it.0).collect()
    }

    fn listed(&self, line: &str, kind: &str) -> Vec<u32> {
        attachment(line, kind).map_or(Vec::new(), |list| self.module.nodes(list))
    }

    fn bits(&self, scopes: Vec<u32>) -> RestrictSet {
        let bits = scopes.iter().filter_map(|it| self.scopes.get(it));
        bits.fold(0, |set, bit| set | bit)
    }

    /// Starts the scope of a local `restrict` pointer, and gives its value.
    pub fn start_scope(&mut self, value: Operand) -> Operand {
        let code = &mut self.code;
        let pointer = code.emit(Op::Copy, &[value], &[Type::I32])[0];
        let bit = code.promises.add_scope(RestrictScope {
            start: code.block,
            pointers: Vec::from_iter(pointer.as_value()),
        });
        self.mark(Mark::Start(bit));
        pointer
    }

    pub fn mark(&mut self, mark: Mark) {
        let code = &mut self.code;
        let index = code.function.blocks[code.block].insts.len();
        code.promises.marks[code.block].push((index, mark));
    }
}
