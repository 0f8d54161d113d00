//! A function's body. Blocks are read with definitions before uses, so there is no syntax tree.

use super::code::{Code, Place, Upper, Val, part_types};
use super::header::Header;
use super::lexer::{Lexer, Token};
use super::link::{Definition, Linker};
use super::module::{Item, Module, Origin};
use super::outline::{Outline, used_names};
use super::reader::{Reader, Typed};
use super::types::{Ty, starts_type};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Block, Edge, Function, Inlining, Location, Operand, Terminator, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;
use std::ops::Range;

/// The entry point's arguments come from outside, so nothing has extended the narrow ones.
pub fn read(linker: &mut Linker, definition: &Definition, is_entry: bool) -> Result<Function> {
    let Definition { module, item } = definition;
    let code = Code::new(&module.readable(&item.name), linker.location(definition));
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
    let mut function = body.reader.code.finish();
    function.inlining = inlining(module, item);
    read.map_err(|error| linker.in_source(module, location, error))?;
    Ok(function)
}

/// What the user asks of the inliner. The library's attributes are only meant for clang.
fn inlining(module: &Module, function: &Item) -> Inlining {
    let has = |attribute| module.has_attribute(function, attribute);
    let is_never = || match &module.never_inlined {
        Some(names) => names.contains(&function.name),
        // At `-O0`, clang gives every function both attributes.
        None => has("noinline") && !has("optnone"),
    };
    match module.origin {
        Origin::Library => Inlining::Auto,
        _ if has("alwaysinline") => Inlining::Always,
        _ if is_never() => Inlining::Never,
        _ => Inlining::Auto,
    }
}

struct Body<'m, 'l> {
    reader: Reader<'m, 'l>,
    header: Header<'m>,
    outline: Outline<'m>,
    blocks: Vec<Blocks>,
    phis: Vec<Phi<'m>>,
}

/// What one LLVM block became.
#[derive(Clone)]
struct Blocks {
    first: Block,
    /// Its part of the layout, which is empty if it is unreachable.
    layout: Range<usize>,
}

struct Phi<'m> {
    block: usize,
    ty: Ty,
    incoming: Lexer<'m>,
    location: Location,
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
        for (param, mut value) in self.header.params.iter().zip(received) {
            if let Val::One(operand, upper) = &mut value {
                match (&param.attributes.by_value, param.attributes.extension) {
                    _ if is_entry => *upper = Upper::default(),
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
                    (_, Some(signed)) => *upper = Upper::extended(signed),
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
            values.insert(name, Typed::new(param.ty.clone(), value));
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

    /// Reads one, and says whether the block goes on.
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
                let terminator = self.terminator(word)?;
                self.reader.code.terminate(terminator);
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
        if let Some(name) = name
            && reader.values.insert(name, result).is_some()
        {
            return Err(named.error(format!("`%{name}` is defined twice")));
        }
        // Attributes and attachments may follow.
        let lexer = &mut reader.lexer;
        if !lexer.opens_line {
            if !matches!(word, "call" | "tail" | "musttail" | "notail" | "fence")
                && lexer.token != Token::Sign(',')
            {
                return Err(lexer.expected("the end of the line"));
            }
            lexer.skip_line();
        }
        Ok(true)
    }

    fn phi(&mut self, block: usize, name: Option<&str>) -> Result<Typed> {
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

    fn pass_phi_arguments(&mut self) -> Result<()> {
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

    fn terminator(&mut self, word: &str) -> Result<Terminator> {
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

fn is_identifier(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit()) && !name.contains('.')
}

/// Clang calls the phis of a variable `sum.0`, `sum.1` and so on, and those of a parameter `n.addr.0`.
fn variable(phi: &str) -> Option<&str> {
    let (name, rest) = phi.split_once('.')?;
    let is_numbered = rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("addr.");
    (is_numbered && !name.is_empty()).then_some(name)
}
