//! Tells from an intrinsic's name which family it belongs to, and does those that need no code.

use crate::llvm::code::Val;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::types::Ty;
use crate::llvm::translate::reader::{Reader, Typed};
use bowyer_ir::Terminator;
use bowyer_ir::diagnostics::Result;

/// What `FLT_ROUNDS` is for rounding to nearest, the only mode that there is.
const TO_NEAREST: i128 = 1;

/// Whether the intrinsic only informs an optimiser, a debugger or a cache. It then gives 0.
fn is_hint(name: &[&str]) -> bool {
    matches!(
        name,
        ["dbg" | "lifetime" | "invariant" | "var", ..]
            | ["prefetch" | "clear_cache" | "donothing" | "sideeffect", ..]
            | ["va_end" | "codeview" | "fake" | "pseudoprobe" | "reloc", ..]
    )
}

/// Whether the intrinsic gives its first argument, and only tells an optimiser about it.
fn is_identity(name: &[&str]) -> bool {
    matches!(
        name,
        ["expect" | "threadlocal" | "ptr" | "annotation", ..]
            | ["launder" | "strip" | "ssa" | "arithmetic", ..]
            | ["preserve", "static", ..]
    )
}

impl<'m> Reader<'m, '_> {
    /// Reads the arguments of `llvm.NAME`, and computes it.
    pub fn intrinsic(&mut self, name: &str, result: Ty) -> Result<Typed> {
        let parts: Vec<_> = name.split('.').collect();
        let value = match &parts[..] {
            ["lifetime", mark, ..] if self.code.promises.lifetimes.is_some() => self
                .lifetime(*mark == "start")
                .map(|()| Some(Val::zero(&result)))?,
            name if is_hint(name) => self.lexer.skip_group().map(|()| Some(Val::zero(&result)))?,
            ["assume", ..] => self.assumption().map(|()| Some(Val::zero(&result)))?,
            ["experimental", "noalias", ..] => {
                self.inlined_scope().map(|()| Some(Val::zero(&result)))?
            }
            ["experimental", "constrained", operation @ ..] => {
                let strings = self.metadata_strings();
                let args = self.typed_arguments()?;
                self.constrained(operation, &result, &args, &strings)?
            }
            ["experimental", ..] => None,
            [name @ ("memcpy" | "memmove" | "memset"), ..] => {
                let args = self.arguments()?;
                (self.block_operation(name, &args)?).then(|| Val::zero(&result))
            }
            ["masked", name, ..] => {
                let args = self.arguments()?;
                self.masked_access(name, &result, args)
            }
            name => {
                let args = self.typed_arguments()?;
                self.plain_intrinsic(name, &result, &args)?
            }
        };
        let value =
            value.ok_or_else(|| self.unsupported(&format!("the intrinsic `llvm.{name}`")))?;
        Ok(Typed::new(result, value))
    }

    /// An intrinsic to which the attributes of its arguments do not matter.
    pub fn plain_intrinsic(
        &mut self,
        name: &[&str],
        result: &Ty,
        args: &[Typed],
    ) -> Result<Option<Val>> {
        let integer = |n| matches!(result, Ty::Int(_)).then(|| Val::integer(result.bits(), n));
        Ok(match (name, args) {
            (_, [x, ..]) if is_identity(name) => x.ty.matches(result).then(|| x.value.clone()),
            (["trap" | "debugtrap" | "ubsantrap"], _) => {
                self.code.stop(Terminator::Trap);
                Some(Val::zero(result))
            }
            (["flt", "rounds"] | ["get", "rounding"], []) => integer(TO_NEAREST),
            // The language reference allows 0 for an address that is not known.
            (["is", "constant", ..] | ["returnaddress" | "frameaddress", ..], _) => integer(0),
            (["objectsize", ..], [_, wants_least, ..]) => {
                integer(-i128::from(wants_least.constant() == Some(0)))
            }
            (["stacksave" | "stackrestore" | "va_start" | "va_copy", ..], _) => {
                self.on_stack(name[0], result, args)
            }
            (["vector", name @ ..], _) => self.on_vectors(name, result, args)?,
            (["convert", _, "fp16", ..], [x]) => self.convert_half_bits(x, result)?,
            (_, [x, ..]) if x.ty.scalar().is_float() => {
                let lane = |it: &mut Self, ty: &Ty, x: &[Typed]| it.on_floats(name, ty, x);
                self.per_lane(result, args, lane)?.map(|it| it.value)
            }
            _ => self.on_integers(name, result, args)?,
        })
    }

    fn typed_arguments(&mut self) -> Result<Vec<Typed>> {
        Ok(self.arguments()?.into_iter().map(|it| it.typed).collect())
    }

    /// The arguments like `metadata !"olt"` in the rest of the line.
    fn metadata_strings(&self) -> Vec<&'m str> {
        let (mut ahead, mut strings) = (self.lexer.clone(), Vec::new());
        while !ahead.opens_line && ahead.token != Token::End {
            if let (Token::Word("metadata"), Token::Meta(text)) = (ahead.advance(), ahead.token) {
                strings.push(text);
            }
        }
        strings
    }
}
