//! Reads a function. Its blocks are taken in reverse postorder, so every value but a `phi`'s incoming
//! ones is defined before it is used, and one pass is enough.

use super::body::{Blocks, Body};
use super::reader::{Reader, Typed};
use crate::llvm::code::{Code, Place, UpperBits, Val, part_types};
use crate::llvm::link::definition::Definition;
use crate::llvm::link::linker::Linker;
use crate::llvm::text::lexer::{Lexer, Token};
use crate::llvm::text::module::{Item, Module, ModuleKind};
use crate::llvm::text::outline::{Outline, used_names};
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Function, FunctionId, Inlining, Type};
use std::cell::LazyCell;

/// `is_entry` matters because the entry point's arguments come from outside, so nothing has extended
/// the narrow ones.
pub fn read_function(
    linker: &mut Linker,
    definition: &Definition,
    id: FunctionId,
    is_entry: bool,
) -> Result<Function> {
    let Definition { module, item } = definition;
    let mut code = Code::new(
        &module.readable(&item.name),
        linker.source_map.location(definition),
    );
    code.moves_vectors_whole = module.calls_tile();
    let may_map = linker.optimises && linker.target.isa.operations.iter().any(|it| it.is_ticket());
    code.promises.lifetimes = may_map.then(Default::default);
    let mut body = Body {
        header: module.header(item)?,
        outline: Outline::new(module, item)?,
        reader: Reader::new(linker, module, item.body.start, code),
        blocks: Vec::new(),
        phis: Vec::new(),
    };
    let unnamed: Vec<_> = (0..=body.header.params.len())
        .map(|n| n.to_string())
        .collect();
    let used = LazyCell::new(|| used_names(module, item));
    body.parameters(&unnamed, is_entry);
    let read = body.read_blocks(&|name| used.contains(name));
    let location = body.reader.code.location;
    let aligned = std::mem::take(&mut body.reader.code.aligned);
    let promises = std::mem::take(&mut body.reader.code.promises);
    let mut function = body.reader.code.finish();
    (linker.aligned).extend(aligned.into_iter().map(|(block, index)| (id, block, index)));
    function.inlining = inlining(module, item);
    read.map_err(|error| linker.source_map.in_source(module, location, error))?;
    promises.apply(&mut function);
    Ok(function)
}

/// What the user asks of the inliner. In the library, `noinline` alone is only meant for clang.
fn inlining(module: &Module, function: &Item) -> Inlining {
    let has = |attribute| module.has_attribute(function, attribute);
    // At `-O0`, clang gives every function both attributes.
    let is_never = || has("noinline") && (module.is_optimised || !has("optnone"));
    match module.kind {
        ModuleKind::Library if has("cold") && has("noinline") => Inlining::Never,
        ModuleKind::Library => Inlining::Auto,
        _ if has("alwaysinline") => Inlining::Always,
        _ if is_never() => Inlining::Never,
        _ => Inlining::Auto,
    }
}

impl<'m> Body<'m, '_> {
    fn parameters(&mut self, numbers: &'m [String], is_entry: bool) {
        let Reader {
            code,
            module,
            values,
            incoming,
            ..
        } = &mut self.reader;
        let (entry, mut next_number) = (code.block, 0);
        code.function.results = part_types(&self.header.result);
        let received: Vec<_> = self
            .header
            .params
            .iter()
            .map(|param| code.parameter(entry, &param.ty))
            .collect();
        if self.header.is_variadic {
            *incoming = Some(code.function.add_param(entry, Type::I32).into());
        }
        let mut aligned = Vec::new();
        for (param, mut value) in self.header.params.iter().zip(received) {
            if let Val::One(operand, upper) = &mut value {
                match (&param.attributes.by_value, param.attributes.extension) {
                    _ if is_entry => *upper = UpperBits::default(),
                    (Some(ty), _) if param.ty == Ty::POINTER => {
                        let (size, align) = (module.layout.size(ty), module.layout.align(ty));
                        let stated = param.attributes.align.unwrap_or(align);
                        let copy = code.frame_object(size, stated.max(align));
                        code.copy(
                            Place::new(copy, align),
                            Place::new(*operand, stated.min(align)),
                            size,
                        );
                        *operand = copy;
                    }
                    (_, Some(signed)) => *upper = UpperBits::extended(signed),
                    _ => {}
                }
                if let Some((value, name)) = operand.as_value().zip(param.name) {
                    code.function.names[value] = is_identifier(name).then(|| name.into());
                }
                code.function
                    .restrict
                    .extend(operand.as_value().filter(|_| param.attributes.is_restrict));
            }
            let name = param.name.unwrap_or(&numbers[next_number]);
            next_number += usize::from(name == numbers[next_number]);
            let typed = Typed::new(param.ty.clone(), value);
            let is_plain = param.attributes.by_value.is_none() && param.attributes.result.is_none();
            aligned.extend(
                (param.attributes.align.filter(|_| is_plain)).map(|it| (typed.clone(), it)),
            );
            values.insert(name, typed);
        }
        for (pointer, align) in aligned {
            self.reader.stated_alignment(&pointer, align);
        }
        if self.outline.blocks[0].0.is_empty() {
            self.outline
                .by_name
                .entry(&numbers[next_number])
                .or_insert(0);
        }
    }

    fn read_blocks(&mut self, is_used: &dyn Fn(&str) -> bool) -> Result<()> {
        let function = &mut self.reader.code.function;
        let add = |index| Blocks {
            first: if index == 0 {
                function.entry()
            } else {
                function.add_block()
            },
            layout: 0..0,
        };
        self.blocks = (0..self.outline.blocks.len()).map(add).collect();
        for index in std::mem::take(&mut self.outline.order) {
            let code = &mut self.reader.code;
            let start = if index == 0 {
                0
            } else {
                code.function.layout.len()
            };
            if index > 0 {
                code.start(self.blocks[index].first);
            }
            self.reader.seek(self.outline.blocks[index].1);
            while self.instruction(index, is_used)? {}
            self.blocks[index].layout = start..self.reader.code.function.layout.len();
        }
        self.pass_phi_arguments()?;
        let layout = &mut self.reader.code.function.layout;
        *layout = self
            .blocks
            .iter()
            .flat_map(|blocks| &layout[blocks.layout.clone()])
            .copied()
            .collect();
        Ok(())
    }

    /// Reads an instruction, and says whether the block has more.
    fn instruction(&mut self, block: usize, is_used: &dyn Fn(&str) -> bool) -> Result<bool> {
        let reader = &mut self.reader;
        while reader
            .lexer
            .token
            .word()
            .is_some_and(|word| word.starts_with("#dbg_"))
        {
            reader.lexer.skip_line();
        }
        reader.locate();
        let named = reader.lexer.clone();
        let name = match reader.lexer.token {
            Token::Local(_) => Some(
                reader
                    .lexer
                    .local()
                    .and_then(|name| reader.lexer.expect('=').map(|()| name))?,
            ),
            _ => None,
        };
        let start = reader.lexer.clone();
        let word = reader.lexer.word("an instruction")?;
        let first = (
            reader.code.block,
            reader.code.function.blocks[reader.code.block].insts.len(),
        );
        let result = match word {
            "load" => reader.load(name.is_some_and(|name| self.outline.signed.contains(name)))?,
            "store" => reader.store()?,
            "alloca" => reader.alloca(block == 0)?,
            "call" | "tail" | "musttail" | "notail" => {
                reader.call(&|| name.is_some_and(is_used))?
            }
            "va_arg" => reader.variable_argument()?,
            "cmpxchg" => reader.compare_and_exchange()?,
            "atomicrmw" => reader.read_modify_write()?,
            "fence" => Typed::void(),
            "phi" if block > 0 => self.phi(block, name)?,
            "ret" | "br" | "switch" | "indirectbr" | "unreachable" => {
                let mut terminator = self.terminator(word)?;
                let Reader {
                    code,
                    module,
                    lexer,
                    ..
                } = &mut self.reader;
                if !lexer.opens_line
                    && let Some(mut weights) = module.branch_weights(lexer.rest_of_line())
                {
                    // LLVM lists the default first.
                    weights.rotate_left(usize::from(word == "switch"));
                    if weights.len() == terminator.edges().count() {
                        terminator.set_chances(&weights);
                    }
                }
                let hints = module.loop_hints(start.rest_of_line());
                code.promises
                    .latches
                    .extend(hints.map(|it| (code.block, it)));
                code.terminate(terminator);
                return Ok(false);
            }
            "callbr" => return Err(reader.unsupported("`asm goto`")),
            "invoke" | "landingpad" | "resume" => {
                let error = reader.unsupported("exception handling");
                return Err(error.help("make the IR with `-fno-exceptions`"));
            }
            _ => reader
                .expression(word)?
                .ok_or_else(|| start.expected("an instruction"))?,
        };
        let reader = &mut self.reader;
        if matches!(word, "load" | "store") {
            reader.access_metadata(start.rest_of_line(), first, &result);
        }
        if let Some(name) = name
            && reader.values.insert(name, result).is_some()
        {
            return Err(named.error(format!("`%{name}` is defined twice")));
        }
        finish_line(&mut reader.lexer, word)?;
        Ok(true)
    }
}

/// Skips the attachments that may follow an instruction, and the attributes of a call or a fence.
fn finish_line(lexer: &mut Lexer, word: &str) -> Result<()> {
    if !lexer.opens_line {
        if !matches!(word, "call" | "tail" | "musttail" | "notail" | "fence")
            && lexer.token != Token::Sign(',')
        {
            return Err(lexer.expected("the end of the line"));
        }
        lexer.skip_line();
    }
    Ok(())
}

fn is_identifier(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit()) && !name.contains('.')
}
