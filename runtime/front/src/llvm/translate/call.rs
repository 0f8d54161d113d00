//! Calls. A direct call is fitted to the callee's definition, since old C may declare it wrongly or
//! not at all.

use super::expression::is_operation;
use super::literal::{is_literal, is_zero};
use super::reader::{Reader, Typed};
use crate::llvm::code::{Place, UpperBits, Val, part_types};
use crate::llvm::link::linker::Signature;
use crate::llvm::text::header::Attributes;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::module::{Module, TRIPLE};
use crate::llvm::text::type_syntax::starts_type;
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Op, Operand, Symbol, Type};
use std::rc::Rc;

pub struct Argument {
    pub typed: Typed,
    pub attributes: Attributes,
}

impl From<Typed> for Argument {
    fn from(typed: Typed) -> Self {
        Argument {
            typed,
            attributes: Attributes::default(),
        }
    }
}

impl Module {
    /// The size and alignment that `va_arg` expects of a variable argument.
    pub(super) fn argument_slot(&self, ty: &Ty) -> (u32, u32) {
        let most = self.layout.align(&Ty::Int(64)).max(4);
        let size = self
            .layout
            .size(ty)
            .checked_next_multiple_of(4)
            .unwrap_or(u32::MAX);
        (size, self.layout.align(ty).clamp(4, most))
    }
}

impl<'m> Reader<'m, '_> {
    pub fn call(&mut self, is_used: &dyn Fn() -> bool) -> Result<Typed> {
        let attributes = self.module.attributes(&mut self.lexer, starts_type)?;
        let result = self.ty()?;
        let fixed = self.fixed_parameters()?;
        if self.lexer.eat_word("asm") {
            return self.empty_assembly(result);
        }
        let name = self.callee_name();
        if let Some(intrinsic) = name.and_then(|name| name.strip_prefix("llvm.")) {
            self.lexer.advance();
            return self.intrinsic(intrinsic, result);
        }
        let mut callee = self.lexer.clone();
        // The callee is only linked once it is known to be needed.
        if matches!(self.lexer.advance(), Token::Word(_)) {
            self.module.attributes(&mut self.lexer, |_| false)?;
            self.lexer.skip_group()?;
        }
        let args = self.arguments()?;
        if let Some(name) = name.filter(|name| !self.linker.is_defined(self.module, name))
            && let Some(value) = self.builtin(name, &result, &args, is_used)?
        {
            return Ok(Typed::new(result, value));
        }
        std::mem::swap(&mut self.lexer, &mut callee);
        let address = self.value(&Ty::POINTER)?.operand();
        self.lexer = callee;
        let mut value = self.call_address(address, fixed, &args, &result)?;
        if let (Val::One(_, upper), Some(signed)) = (&mut value, attributes.extension) {
            *upper = UpperBits::extended(signed);
        }
        Ok(Typed::new(result, value))
    }

    /// Reads the parameters of the callee's type, if they are given, and counts them if it is variadic.
    fn fixed_parameters(&mut self) -> Result<Option<usize>> {
        let (mut count, mut is_variadic) = (0, false);
        if self.lexer.eat('(') {
            while self.lexer.has_item(')', count == 0 && !is_variadic)? {
                is_variadic = self.lexer.eat_word("...");
                if !is_variadic {
                    self.ty()?;
                    count += 1;
                }
            }
        }
        Ok(is_variadic.then_some(count))
    }

    /// With typed pointers, a function without a prototype is called through a cast.
    fn callee_name(&self) -> Option<&'m str> {
        let mut ahead = self.lexer.clone();
        if ahead.eat_word("bitcast") && ahead.eat('(') {
            self.module.read_type(&mut ahead).ok()?;
        }
        match ahead.token {
            Token::Global(name) => Some(name),
            _ => None,
        }
    }

    pub fn arguments(&mut self) -> Result<Vec<Argument>> {
        let mut args = Vec::new();
        self.lexer.expect('(')?;
        while self.lexer.has_item(')', args.is_empty())? {
            // An intrinsic that takes metadata looks at it by itself.
            if !args.is_empty() && self.lexer.eat_word("metadata") {
                self.lexer.advance();
                continue;
            }
            let ty = self.ty()?;
            let attributes = self.module.attributes(&mut self.lexer, starts_value)?;
            if attributes.by_value.is_some() && ty != Ty::POINTER {
                return Err(self.ill_typed("byval"));
            }
            let value = self.value(&ty)?;
            args.push(Argument {
                typed: Typed { ty, value },
                attributes,
            });
        }
        Ok(args)
    }

    /// Inline assembly with no instructions is only a barrier to clang's optimiser. It may give one of
    /// its operands as its result. Any other is refused.
    fn empty_assembly(&mut self, result: Ty) -> Result<Typed> {
        while let Token::Word(_) = self.lexer.token {
            self.lexer.advance();
        }
        let (code, _, constraints) = (
            self.lexer.advance(),
            self.lexer.advance(),
            self.lexer.advance(),
        );
        if let (Token::Text(code), Token::Text(constraints)) = (code, constraints)
            && code.trim().is_empty()
        {
            let args = self.arguments()?;
            let mut inputs = constraints
                .split(',')
                .filter(|item| item.starts_with("=*") || !item.starts_with('='));
            match inputs
                .position(|item| item == "0")
                .and_then(|tied| args.get(tied))
            {
                _ if result == Ty::Void => return Ok(Typed::void()),
                Some(tied) if tied.typed.ty.matches(&result) => return Ok(tied.typed.clone()),
                _ => {}
            }
        }
        Err(self
            .unsupported("inline assembly")
            .help("<tile.h> declares a function for each operation of the tile"))
    }

    /// Appends the operands that carry an argument or a result.
    pub fn pass(
        &mut self,
        ty: &Ty,
        value: &Val,
        attributes: &Attributes,
        parts: &mut Vec<Operand>,
    ) {
        match (ty, attributes.extension) {
            (&Ty::Int(bits @ 2..=64), Some(signed)) => {
                parts.push(self.code.extended(bits, value, signed))
            }
            _ => self.code.flatten(ty, value, parts),
        }
    }

    pub fn call_library(&mut self, name: &str, args: &[Argument], result: &Ty) -> Result<Val> {
        let callee = self.linker.routine(name, self.code.location)?;
        self.call_address(callee, None, args, result)
    }

    fn signature(&self, callee: Operand) -> Option<Rc<Signature>> {
        match callee {
            Operand::Address(Symbol::Function(id), 0) => Some(self.linker.signatures[id].clone()),
            _ => None,
        }
    }

    fn call_address(
        &mut self,
        callee: Operand,
        fixed: Option<usize>,
        args: &[Argument],
        result: &Ty,
    ) -> Result<Val> {
        let signature = self.signature(callee);
        let fixed = signature
            .as_ref()
            .map_or(fixed, |signature| signature.fixed);
        let (named, extra) = args.split_at(fixed.unwrap_or(args.len()).min(args.len()));
        let mut parts = Vec::new();
        for Argument { typed, attributes } in named {
            self.pass(&typed.ty, &typed.value, attributes, &mut parts);
        }
        if let Some(signature) = &signature {
            parts = self.coerce(&parts, &signature.params);
        }
        parts.insert(0, callee);
        if fixed.is_some() {
            parts.push(self.pack(extra)?);
        }
        let wanted = part_types(result);
        let results = self.code.emit(
            Op::Call,
            &parts,
            signature
                .as_ref()
                .map_or(&wanted, |signature| &signature.results),
        );
        Ok(Val::assemble(
            result,
            &mut self.coerce(&results, &wanted).into_iter(),
        ))
    }

    /// Drops the operands that are too many, and makes up 0 for those that are missing.
    pub fn coerce(&mut self, parts: &[Operand], types: &[Type]) -> Vec<Operand> {
        let parts = parts
            .iter()
            .copied()
            .chain(std::iter::repeat(Operand::ZERO));
        parts
            .zip(types)
            .map(|(part, &ty)| self.code.reinterpret(part, ty))
            .collect()
    }

    /// Stores variable arguments, and gives their address.
    fn pack(&mut self, args: &[Argument]) -> Result<Operand> {
        if args.is_empty() {
            return Ok(Operand::ZERO);
        }
        let align = self.module.argument_slot(&Ty::Int(64)).1;
        let area = *self
            .outgoing
            .get_or_insert_with(|| self.code.frame_object(4, align));
        let mut end = 0u32;
        for argument in args {
            let (ty, attributes) = (&argument.typed.ty, &argument.attributes);
            if matches!(ty, Ty::Vector(_))
                && self
                    .module
                    .triple
                    .as_ref()
                    .is_some_and(|triple| triple != TRIPLE)
            {
                return Err(
                    self.unsupported("a vector as a variable argument, in IR for this target,")
                );
            }
            self.linker.passes_double |= *ty == Ty::Float(Type::F64);
            let (size, align) = self
                .module
                .argument_slot(attributes.by_value.as_ref().unwrap_or(ty));
            let start = u64::from(end).next_multiple_of(align.into());
            end = self.linker.checked_size(
                start + u64::from(size),
                "the argument list",
                self.code.location,
            )?;
            let slot = Place::new(area, 4).plus(start as u32);
            self.store_argument(slot, argument);
        }
        if let Operand::Address(Symbol::Frame(id), _) = area {
            let size = &mut self.code.function.frame[id].size;
            *size = end.max(*size);
        }
        Ok(area)
    }

    fn store_argument(&mut self, slot: Place, Argument { typed, attributes }: &Argument) {
        let (ty, value) = typed.parts();
        match (&attributes.by_value, ty) {
            (Some(record), _) => {
                let layout = &self.module.layout;
                let align = layout.align(record).min(attributes.align.unwrap_or(4));
                self.code.copy(
                    slot,
                    Place::new(value.operand(), align),
                    layout.size(record),
                );
            }
            (None, &Ty::Int(bits @ ..32)) => {
                let word = self
                    .code
                    .extended(bits, value, attributes.extension == Some(true));
                self.code.store(&Ty::Int(32), slot, &word.into());
            }
            (None, _) => self.code.store(ty, slot, value),
        }
    }
}

/// Whether a value starts with this word, which no attribute does.
fn starts_value(word: &str) -> bool {
    is_zero(word)
        || is_literal(word)
        || matches!(
            word,
            "c" | "splat" | "blockaddress" | "asm" | "dso_local_equivalent" | "no_cfi"
        )
        || is_operation(word)
}
