//! Reads one function. Values and blocks may be used before the text defines them.

use crate::diagnostics::Result;
use crate::text::cursor::{Cursor, integer, wrap};
use crate::text::hints::{parse_hints, parse_restrictions, parse_set};
use crate::text::mnemonic::{OPERATIONS, with_lane_numbers};
use crate::text::names::SymbolTable;
use crate::{
    Access, Block, BlockData, Chance, Edge, FrameId, FrameObject, Function, HIGHEST_FREQUENCY,
    Inlining, Inst, Location, MemoryOp, Op, Operand, Speculation, Symbol, Terminator, TileOp, Type,
    Value,
};
use bowyer_model::{DataType, Isa};
use rustc_hash::FxHashMap;

const A_TYPE: &str = "a type such as `i32`, `i64`, `f32`, `f64`, `word` or `i16x8`";
const TERMINATORS: [&str; 8] = [
    "jump",
    "branch",
    "tile_branch",
    "switch",
    "return",
    "exit",
    "trap",
    "unreachable",
];

/// Starts at the function's name. Adds the lines of calls marked `mismatched` to the list.
pub fn parse<'a>(
    cursor: &mut Cursor<'a>,
    symbols: &SymbolTable<'a>,
    isa: &Isa,
    mismatched_lines: &mut Vec<u32>,
) -> Result<Function> {
    let mut parser = FunctionParser {
        cursor,
        symbols,
        isa,
        mismatched_lines,
        function: Function::default(),
        values: Scope::default(),
        blocks: Scope::default(),
        frame: FxHashMap::default(),
    };
    parser.function()?;
    Ok(parser.function)
}

/// For each name, what it stands for and whether it has been defined. A key is the name's first
/// mention, which is where an error points if there is no definition.
struct Scope<'a, T>(FxHashMap<&'a str, (T, bool)>);

impl<T> Default for Scope<'_, T> {
    fn default() -> Self {
        Scope(FxHashMap::default())
    }
}

impl<'a, T: Copy> Scope<'a, T> {
    fn mention(&mut self, name: &'a str, create: impl FnOnce() -> T) -> T {
        self.0.entry(name).or_insert_with(|| (create(), false)).0
    }

    fn define(&mut self, cursor: &Cursor, name: &'a str, create: impl FnOnce() -> T) -> Result<T> {
        let (entity, is_defined) = self.0.entry(name).or_insert_with(|| (create(), false));
        match std::mem::replace(is_defined, true) {
            true => Err(cursor.error(name, format!("`{name}` is defined twice"))),
            false => Ok(*entity),
        }
    }

    fn check_defined(&self, cursor: &Cursor) -> Result<()> {
        let names = |defined| {
            self.0
                .iter()
                .filter(move |it| it.1.1 == defined)
                .map(|it| *it.0)
        };
        match names(false).min_by_key(|name| name.as_ptr()) {
            Some(name) => {
                let error = cursor.error(name, format!("`{name}` is not defined"));
                Err(error.suggest(name, names(true)))
            }
            None => Ok(()),
        }
    }
}

struct FunctionParser<'a, 'p> {
    cursor: &'p mut Cursor<'a>,
    symbols: &'p SymbolTable<'a>,
    isa: &'p Isa,
    mismatched_lines: &'p mut Vec<u32>,
    function: Function,
    values: Scope<'a, Value>,
    blocks: Scope<'a, Block>,
    frame: FxHashMap<&'a str, FrameId>,
}

impl<'a> FunctionParser<'a, '_> {
    fn function(&mut self) -> Result<()> {
        let params = self.signature()?;
        self.cursor.expect("{")?;
        self.cursor.end_line()?;
        while self.cursor.eat("frame") {
            self.frame_object()?;
        }
        let (start, is_labelled) = (self.cursor.token, self.at_label());
        let entry = match is_labelled {
            true => self.label()?,
            false => self.function.add_block(),
        };
        if !std::mem::replace(&mut self.function.blocks[entry].params, params).is_empty() {
            let cause = "the first block has the function's parameters, and none of its own";
            return Err(self.cursor.error(start, cause));
        }
        self.block_body(entry)?;
        while !self.cursor.eat("}") {
            if !self.at_label() {
                return Err(self.cursor.expected("a label or `}` after a terminator"));
            }
            let block = self.label()?;
            self.block_body(block)?;
        }
        self.blocks.check_defined(self.cursor)?;
        self.values.check_defined(self.cursor)?;
        self.function.remove_unreachable_blocks();
        self.apply_types();
        Ok(())
    }

    /// Returns the parameters.
    fn signature(&mut self) -> Result<Vec<Value>> {
        self.function.location = self.location();
        self.function.name = self.cursor.advance()[1..].to_owned();
        let params = self.bracketed(["(", ")"], |parser| {
            let param = parser.definition()?;
            if parser.cursor.eat("restrict") {
                parser.function.restrict.push(param);
            }
            Ok(param)
        })?;
        if self.cursor.eat("->") {
            self.function.results = self.list(|parser| parser.cursor.parse(A_TYPE))?;
        }
        self.function.is_parallel = self.function.results.is_empty() && self.cursor.eat("parallel");
        if self.function.is_parallel || self.cursor.eat("noinline") {
            self.function.inlining = Inlining::Never;
        } else if self.cursor.eat("always_inline") {
            self.function.inlining = Inlining::Always;
        }
        self.function.restrict_once = parse_set(self.cursor, "restrict")?;
        if self.cursor.eat("address") {
            // The symbol table has read the number.
            self.cursor.advance();
        }
        Ok(params)
    }

    fn frame_object(&mut self) -> Result<()> {
        let name = self.cursor.name('$', "a name such as `$buffer`")?;
        self.cursor.expect("[")?;
        let size = self.cursor.integer("a number of bytes")?;
        self.cursor.expect("]")?;
        let align = self.cursor.alignment()?;
        let id = self.function.frame.push(FrameObject { size, align });
        if self.frame.insert(name, id).is_some() {
            return Err(self
                .cursor
                .error(name, format!("`{name}` is defined twice")));
        }
        self.cursor.end_line()
    }

    fn at_label(&self) -> bool {
        is_label(self.cursor.token) && matches!(self.cursor.peek(), ":" | "(")
    }

    fn label(&mut self) -> Result<Block> {
        let name = self.cursor.advance();
        let block = (self.blocks).define(self.cursor, name, || self.function.add_block())?;
        if self.cursor.token == "(" {
            self.function.blocks[block].params = self.bracketed(["(", ")"], Self::definition)?;
        }
        self.cursor.expect(":")?;
        if self.cursor.eat("frequency") {
            let what = format!("a frequency from 0 to {HIGHEST_FREQUENCY:e}");
            let is_sane = |number: &f64| (0.0..=HIGHEST_FREQUENCY).contains(number);
            let frequency =
                (self.cursor).take(&what, |token| token.parse().ok().filter(is_sane))?;
            self.function.blocks[block].frequency = Some(frequency);
        }
        self.cursor.end_line()?;
        Ok(block)
    }

    fn block_body(&mut self, block: Block) -> Result<()> {
        self.function.layout.push(block);
        loop {
            if self.at_label() || matches!(self.cursor.token, "}" | "") {
                return Err(self
                    .cursor
                    .expected("a terminator such as `jump` or `return`"));
            } else if TERMINATORS.contains(&self.cursor.token) {
                self.function.blocks[block].location = self.location();
                self.function.blocks[block].terminator = self.terminator()?;
                return self.cursor.end_line();
            }
            let inst = self.inst()?;
            self.function.blocks[block].insts.push(inst);
            self.cursor.end_line()?;
        }
    }

    fn inst(&mut self) -> Result<Inst> {
        let mut inst = Inst::new(Op::Call, &[], None, self.location());
        if self.cursor.token.starts_with('%') {
            inst.results = self.list(Self::definition)?.into();
            self.cursor.expect("=")?;
        }
        if self.cursor.at_line_end() {
            return Err(self.cursor.expected("an operation"));
        }
        let word = self.cursor.advance();
        match word.split('.').next() {
            Some("load" | "store") => {
                inst.set_memory_op(self.access(word)?);
                inst.restrictions = parse_restrictions(self.cursor)?;
            }
            _ if word == "call" => {
                inst.args.push(self.operand()?);
                inst.args.extend(self.bracketed(["(", ")"], Self::operand)?);
                if self.cursor.eat("mismatched") {
                    self.mismatched_lines.push(inst.location.line);
                }
            }
            _ if word == "tile" => {
                let (op, args) = self.tile_op()?;
                (inst.op, inst.args) = (Op::Tile(op), args.into());
            }
            _ => {
                let (op, args) = self.plain_operation(word)?;
                (inst.op, inst.args) = (op, args.into());
            }
        }
        Ok(inst)
    }

    fn plain_operation(&mut self, word: &str) -> Result<(Op, Vec<Operand>)> {
        let op = OPERATIONS.get(word).cloned().ok_or_else(|| {
            let known = OPERATIONS.keys().map(String::as_str).chain(TERMINATORS);
            let error = self
                .cursor
                .error(word, format!("there is no operation `{word}`"));
            error.suggest(word, known.chain(["load", "store", "call", "tile"]))
        })?;
        let args = self.operands()?;
        let lanes = match self.cursor.token {
            "[" => self.bracketed(["[", "]"], |parser| {
                parser.cursor.integer("a lane's number")
            })?,
            _ => Vec::new(),
        };
        let misused = |wanted| self.cursor.error(word, format!("`{word}` takes {wanted}"));
        Ok((with_lane_numbers(op, &lanes).map_err(misused)?, args))
    }

    /// An access that names no width has 0 bytes until [`Self::apply_types`].
    fn access(&mut self, word: &str) -> Result<MemoryOp> {
        let is_store = word.starts_with("store");
        let suffix = word
            .split_once('.')
            .map(|parts| parts.1.split_at_checked(1));
        let (bytes, signed) = match (suffix, is_store) {
            (None, _) => (Some(0), false),
            (Some(Some((letter @ ("s" | "u"), bits))), false)
            | (Some(Some((letter @ "i", bits))), true) => {
                let position = ["8", "16", "32", "64"].iter().position(|&it| it == bits);
                (position.map(|power| 1 << power), letter == "s")
            }
            _ => (None, false),
        };
        let cause = "a narrow access is written as `load.s8`, `load.u16` or `store.i8` are";
        let access = Access {
            bytes: bytes.ok_or_else(|| self.cursor.error(word, cause))?,
            signed,
            volatile: self.cursor.eat("volatile"),
            writes_back: self.cursor.eat("writeback"),
            speculation: (!is_store && self.cursor.eat("speculative")).then(|| match () {
                _ if self.cursor.eat("in_memory") => Speculation::InMemory,
                _ if self.cursor.eat("near") => Speculation::Near,
                _ => Speculation::Anywhere,
            }),
            align: self.access_alignment()?,
        };
        let stored = is_store.then(|| self.operand()).transpose()?;
        if is_store {
            self.cursor.expect(",")?;
        }
        self.cursor.expect("[")?;
        let base = self.operand()?;
        let offset = self.operand_after(",")?.unwrap_or(Operand::ZERO);
        self.cursor.expect("]")?;
        Ok(MemoryOp {
            access,
            guard: self.operand_after("if")?,
            stored,
            address: [base, offset],
        })
    }

    fn access_alignment(&mut self) -> Result<Option<u8>> {
        let is_alignment = |it: &u8| matches!(it, 1 | 2 | 4 | 8);
        let parse = |word: &str| word.parse().ok().filter(is_alignment);
        let is_given = self.cursor.eat("align");
        (is_given.then(|| self.cursor.take("an alignment of 1, 2, 4 or 8", parse))).transpose()
    }

    fn tile_op(&mut self) -> Result<(TileOp, Vec<Operand>)> {
        let op = self
            .cursor
            .take("an operation such as `iadd.s32`", |word| {
                let (name, ty) = word.split_once('.').unwrap_or((word, "none"));
                is_label(name).then_some(TileOp::new(name, ty.parse::<DataType>().ok()?))
            })?;
        // The verifier reports an operation that does not exist.
        let op = (op.find(self.isa)).map_or(op.clone(), |it| TileOp::of(it, op.data_type));
        Ok((op, self.bracketed(["(", ")"], Self::operand)?))
    }

    fn terminator(&mut self) -> Result<Terminator> {
        Ok(match self.cursor.advance() {
            "jump" => Terminator::Jump(self.edge()?),
            "branch" => Terminator::Branch {
                condition: self.operand()?,
                then: self.next_edge()?,
                otherwise: self.next_edge()?,
            },
            "tile_branch" => {
                let (op, args) = self.tile_op()?;
                Terminator::TileBranch {
                    op,
                    args,
                    taken: self.next_edge()?,
                    next: self.cursor.eat(",").then(|| self.edge()).transpose()?,
                }
            }
            "switch" => Terminator::Switch {
                value: self.operand()?,
                default: self.next_edge()?,
                cases: self.bracketed(["[", "]"], |parser| {
                    let number =
                        (parser.cursor).take("a case's number", |it| wrap(integer(it)?, 64))?;
                    parser.cursor.expect(":")?;
                    Ok((number, parser.edge()?))
                })?,
            },
            "return" => Terminator::Return(self.operands()?),
            "exit" => Terminator::Exit(self.operand()?),
            "trap" => Terminator::Trap,
            _ => Terminator::Unreachable,
        })
    }

    fn next_edge(&mut self) -> Result<Edge> {
        self.cursor.expect(",")?;
        self.edge()
    }

    fn edge(&mut self) -> Result<Edge> {
        if !is_label(self.cursor.token) {
            return Err(self.cursor.expected("a label"));
        }
        let to = (self.blocks).mention(self.cursor.advance(), || self.function.add_block());
        let args = match self.cursor.token {
            "(" => self.bracketed(["(", ")"], Self::operand)?,
            _ => Vec::new(),
        };
        let probability = |token: &str| token.parse().ok().filter(|it| (0.0..=1.0).contains(it));
        let chance = match self.cursor.eat("chance") {
            true => Some(Chance::new(
                self.cursor.take("a chance from 0 to 1", probability)?,
            )),
            false => None,
        };
        let hints = parse_hints(self.cursor)?;
        Ok(Edge {
            to,
            args,
            hints,
            chance,
        })
    }

    /// `%name`, and its type unless that is `i32`.
    fn definition(&mut self) -> Result<Value> {
        let name = self.cursor.name('%', "a value such as `%x`")?;
        let value =
            (self.values).define(self.cursor, name, || self.function.values.push(Type::I32))?;
        self.function.values[value] = self.type_suffix()?;
        let stem = name[1..].split('.').next();
        let stem = stem.filter(|stem| stem.starts_with(|c: char| !c.is_numeric()));
        self.function.names[value] = stem.map(Into::into);
        Ok(value)
    }

    fn type_suffix(&mut self) -> Result<Type> {
        match self.cursor.eat(":") {
            true => self.cursor.parse(A_TYPE),
            false => Ok(Type::I32),
        }
    }

    /// The operands on the rest of the line.
    fn operands(&mut self) -> Result<Vec<Operand>> {
        match self.cursor.at_line_end() {
            true => Ok(Vec::new()),
            false => self.list(Self::operand),
        }
    }

    fn operand_after(&mut self, token: &str) -> Result<Option<Operand>> {
        self.cursor.eat(token).then(|| self.operand()).transpose()
    }

    fn operand(&mut self) -> Result<Operand> {
        let token = self.cursor.token;
        let symbol = match token.chars().next() {
            Some('%') => {
                let create = || self.function.values.push(Type::I32);
                return Ok(self.values.mention(self.cursor.advance(), create).into());
            }
            Some('@') => self.symbols.resolve(self.cursor)?,
            Some('$') => {
                let what = "a name that a `frame` line declares";
                Symbol::Frame(
                    self.cursor
                        .take(what, |name| self.frame.get(name).copied())?,
                )
            }
            Some('0'..='9' | '-' | '+') => return self.constant(),
            _ if token == "inf" => return self.constant(),
            _ => {
                return Err(self
                    .cursor
                    .expected("an operand such as `%x`, `5` or `@table`"));
            }
        };
        Ok(Operand::Address(symbol, self.cursor.offset()?))
    }

    fn constant(&mut self) -> Result<Operand> {
        let (token, ty) = (self.cursor.advance(), self.type_suffix()?);
        let is_decimal = !token.starts_with("0x");
        let bits = match ty {
            Type::F32 if is_decimal => token.parse().ok().map(|it: f32| it.to_bits().into()),
            Type::F64 if is_decimal => token.parse().ok().map(f64::to_bits),
            _ => (integer(token).filter(|&number| number >= 0 || ty.is_scalar()))
                .and_then(|number| wrap(number, ty.bits().min(64))),
        };
        bits.map(|bits| Operand::Const(ty, bits)).ok_or_else(|| {
            let cause = format!("`{token}` is not a constant of type {ty}");
            let error = self.cursor.error(token, cause);
            error.help("a constant's type follows it, as in `1.5:f32` or `-1:i64`")
        })
    }

    /// One item or more, with commas between.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor.eat(",") {
            self.cursor.skip_blank_lines();
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn bracketed<T>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.cursor.expect(open)?;
        if self.cursor.eat(close) {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.cursor.expect(close)?;
        Ok(items)
    }

    fn location(&self) -> Location {
        Location::new(0, self.cursor.line)
    }

    /// Fills in what depends on values' types, which are all known only at the function's end.
    fn apply_types(&mut self) {
        let Function { blocks, values, .. } = &mut self.function;
        for BlockData {
            insts, terminator, ..
        } in blocks.values_mut()
        {
            for inst in insts {
                if let Some(mut parts) = inst.memory_op().filter(|parts| parts.access.bytes == 0) {
                    let moved = parts.stored.or(inst.result().map(Operand::from));
                    parts.access.bytes = moved.map_or(4, |it| it.type_in(values).bits() / 8) as u8;
                    inst.set_memory_op(parts);
                }
            }
            if let Terminator::Switch { value, cases, .. } = terminator
                && value.type_in(values) == Type::I32
            {
                for (number, _) in cases {
                    *number = wrap((*number as i64).into(), 32).unwrap_or(*number);
                }
            }
        }
    }
}

fn is_label(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}
