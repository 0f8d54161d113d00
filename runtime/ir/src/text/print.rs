//! From a program to text. It also prints a program that is not valid, for the verifier's messages.

use super::cursor::DEFAULT_ALIGNMENT;
use super::data;
use super::hints::{print_hints, print_restrictions, print_set};
use super::mnemonic::{lane_numbers, mnemonic};
use super::names::{Namer, SymbolNames, with_offset};
use crate::layout::function_address;
use crate::{
    Block, BlockData, Edge, Element, Footprint, FrameId, Function, FunctionId, Global, Inlining,
    Inst, MemoryOp, Op, Operand, Parameter, Program, Speculation, Symbol, Terminator, TileOp, Type,
    Value,
};
use bowyer_model::DataType;
use cranelift_entity::{EntitySet, SecondaryMap};
use std::fmt::{self, Display};

/// The whole program, as [`super::parse`] reads it.
pub fn print(program: &Program) -> String {
    let names = SymbolNames::new(program);
    let globals = program.globals.iter().filter_map(|(id, global)| {
        Some(print_global(names.get(Symbol::Global(id))?, global, &names))
    });
    let functions = (program.functions.keys())
        .filter(|&id| names.get(Symbol::Function(id)).is_some())
        .map(|id| FunctionPrinter::new(program, id, &names).function());
    let mut sections = vec![print_header(program, &names), globals.collect()];
    sections.extend(functions);
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

/// One function, as [`print`] gives it.
pub fn print_function(program: &Program, id: FunctionId) -> String {
    FunctionPrinter::new(program, id, &SymbolNames::new(program)).function()
}

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&print(self))
    }
}

fn print_header(program: &Program, names: &SymbolNames) -> String {
    let entry = names.address(Symbol::Function(program.entry), 0);
    let mut text = format!("entry {entry}");
    if program
        .parameters
        .iter()
        .any(|it| *it != Parameter::Untyped)
    {
        text += &format!("({})", list(&program.parameters));
    }
    if program.result != Element::INT {
        text += &format!(" -> {}", program.result);
    }
    text += "\n";
    if program.reserved > 0 {
        text += &format!("reserve {}\n", program.reserved);
    }
    let contents = |bytes| data::print(bytes, &[], 4, names);
    for (address, bytes) in program.data.iter().filter(|it| !it.1.is_empty()) {
        text += &format!("data {address}{}\n", contents(bytes));
    }
    if !program.common.is_empty() {
        text += &format!("common{}\n", contents(&program.common));
    }
    text
}

fn print_global(name: &str, global: &Global, names: &SymbolNames) -> String {
    let keyword = if global.constant {
        "constant"
    } else {
        "global"
    };
    let width = global.align.clamp(1, 4) as usize;
    let used = (global.bytes.iter().rposition(|&byte| byte != 0)).map_or(0, |last| last + 1);
    let mut bytes = global.bytes[..used].to_vec();
    bytes.resize(used.next_multiple_of(width).min(global.size as usize), 0);
    let contents = data::print(&bytes, &global.relocations, width, names);
    let extent = extent(global.size, global.align);
    format!("{keyword} {name}{extent}{contents}\n")
}

fn extent(size: u32, align: u32) -> String {
    match align.max(1) {
        DEFAULT_ALIGNMENT => format!("[{size}]"),
        align => format!("[{size}] align {align}"),
    }
}

struct FunctionPrinter<'a> {
    program: &'a Program,
    id: FunctionId,
    function: &'a Function,
    symbols: &'a SymbolNames,
    values: SecondaryMap<Value, Option<String>>,
    blocks: SecondaryMap<Block, Option<usize>>,
    frame: SecondaryMap<FrameId, Option<usize>>,
}

impl<'a> FunctionPrinter<'a> {
    fn new(program: &'a Program, id: FunctionId, symbols: &'a SymbolNames) -> Self {
        let function = &program.functions[id];
        let (mut values, mut blocks) = (SecondaryMap::new(), SecondaryMap::new());
        let mut namer = Namer::default();
        for (number, &block) in function.layout.iter().enumerate() {
            blocks[block] = Some(number);
            let data = &function.blocks[block];
            let results = data.insts.iter().flat_map(|inst| &inst.results);
            for &value in data.params.iter().chain(results) {
                // The parser drops what follows a dot, and takes a leading digit for no name.
                let name = function.names[value].as_deref().unwrap_or_default();
                let stem = name.trim_start_matches(char::is_numeric).replace('.', "_");
                values[value] = Some(format!("%{}", namer.fresh(&stem)));
            }
        }
        let mut used = EntitySet::new();
        function.for_each_operand(|operand| {
            if let Operand::Address(Symbol::Frame(id), _) = operand {
                used.insert(id);
            }
        });
        let mut frame = SecondaryMap::new();
        let objects = (function.frame.iter()).filter(|&(id, it)| it.size > 0 || used.contains(id));
        for (number, (id, _)) in objects.enumerate() {
            frame[id] = Some(number);
        }
        FunctionPrinter {
            program,
            id,
            function,
            symbols,
            values,
            blocks,
            frame,
        }
    }

    fn function(&self) -> String {
        let mut text = self.signature() + " {\n";
        for (id, object) in &self.function.frame {
            if let Some(number) = self.frame[id] {
                text += &format!("    frame ${number}{}\n", extent(object.size, object.align));
            }
        }
        for &block in &self.function.layout {
            let data = &self.function.blocks[block];
            if block != self.function.entry() || data.frequency.is_some() {
                text += &self.label(block, data);
            }
            for inst in &data.insts {
                let comment = inst.footprint.as_deref().map(footprint).unwrap_or_default();
                text += &format!("    {}{comment}\n", self.inst(inst));
            }
            text += &format!("    {}\n", self.terminator(&data.terminator));
        }
        text + "}\n"
    }

    fn signature(&self) -> String {
        let (function, symbol) = (self.function, Symbol::Function(self.id));
        let param = |&param: &Value| match function.restrict.contains(&param) {
            true => self.definition(param) + " restrict",
            false => self.definition(param),
        };
        let params = list(function.params().iter().map(param));
        let mut text = format!("function {}({params})", self.symbols.address(symbol, 0));
        if !function.results.is_empty() {
            text += &format!(" -> {}", list(&function.results));
        }
        text += match function.inlining {
            _ if function.is_parallel => " parallel",
            Inlining::Auto => "",
            Inlining::Never => " noinline",
            Inlining::Always => " always_inline",
        };
        text += &print_set("restrict", function.restrict_once);
        // Once calls through pointers are made direct, the code compares pointers with numbers.
        if self.symbols.address_taken.contains(&symbol) {
            text += &format!(" address {}", function_address(self.id));
        }
        text
    }

    fn label(&self, block: Block, data: &BlockData) -> String {
        let mut text = self.block(block);
        if block != self.function.entry() && !data.params.is_empty() {
            text += &format!("({})", self.definitions(&data.params));
        }
        text += ":";
        if let Some(frequency) = data.frequency {
            text += &format!(" frequency {frequency}");
        }
        if let Some(trips) = data.trips {
            text += &format!("  ; to be pipelined, for about {trips:.0} iterations");
        }
        text + "\n"
    }

    fn inst(&self, inst: &Inst) -> String {
        let body = match (&inst.op, inst.memory_op(), &inst.args[..]) {
            (_, Some(parts), _) => {
                self.access(parts, inst.result()) + &print_restrictions(inst.restrictions)
            }
            (Op::Call, _, [callee, args @ ..]) => {
                let mismatched = self.program.is_mismatched_call(self.function, inst);
                let mark = if mismatched { " mismatched" } else { "" };
                let callee = self.operand(*callee);
                format!("call {callee}({}){mark}", self.operands(args))
            }
            (Op::Tile(op), _, args) => format!("tile {}", self.tile_op(op, args)),
            (op, _, args) => match lane_numbers(op) {
                [] => self.with_operands(&mnemonic(op), args),
                lanes => format!("{} {} [{}]", mnemonic(op), self.operands(args), list(lanes)),
            },
        };
        match &inst.results[..] {
            [] => body,
            results => format!("{} = {body}", self.definitions(results)),
        }
    }

    fn access(&self, parts: MemoryOp, result: Option<Value>) -> String {
        let (access, bits) = (parts.access, u32::from(parts.access.bytes) * 8);
        let (name, letter) = match parts.stored {
            Some(_) => ("store", 'i'),
            None => ("load", if access.signed { 's' } else { 'u' }),
        };
        let mut text = name.to_owned();
        let moved = parts.stored.or(result.map(Operand::from));
        if moved.is_none_or(|moved| self.function.type_of(moved).bits() != bits) {
            text += &format!(".{letter}{bits}");
        }
        if access.volatile {
            text += " volatile";
        }
        if access.writes_back {
            text += " writeback";
        }
        text += match access.speculation {
            Some(Speculation::Anywhere) => " speculative",
            Some(Speculation::Near) => " speculative near",
            Some(Speculation::InMemory) => " speculative in_memory",
            None => "",
        };
        if let Some(align) = access.align {
            text += &format!(" align {align}");
        }
        if let Some(value) = parts.stored {
            text += &format!(" {},", self.operand(value));
        }
        let count = if parts.address[1] == Operand::ZERO {
            1
        } else {
            2
        };
        text += &format!(" [{}]", self.operands(&parts.address[..count]));
        if let Some(guard) = parts.guard {
            text += &format!(" if {}", self.operand(guard));
        }
        text
    }

    fn tile_op(&self, op: &TileOp, args: &[Operand]) -> String {
        match op.data_type {
            DataType::None => format!("{}({})", op.name, self.operands(args)),
            ty => format!("{}.{ty:#}({})", op.name, self.operands(args)),
        }
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        let edges = || list(terminator.edges().map(|edge| self.edge(edge)));
        let operands = terminator.operands();
        match terminator {
            Terminator::Jump(_) => format!("jump {}", edges()),
            Terminator::Branch { .. } => format!("branch {}, {}", self.operands(operands), edges()),
            Terminator::TileBranch { op, .. } => {
                format!("tile_branch {}, {}", self.tile_op(op, operands), edges())
            }
            Terminator::Switch { cases, default, .. } => {
                let case = |(number, edge): &(u64, Edge)| format!("{number}: {}", self.edge(edge));
                let (value, default) = (self.operands(operands), self.edge(default));
                format!(
                    "switch {value}, {default} [{}]",
                    list(cases.iter().map(case))
                )
            }
            Terminator::Return(_) => self.with_operands("return", operands),
            Terminator::Exit(_) => self.with_operands("exit", operands),
            Terminator::Trap => "trap".to_owned(),
            Terminator::Unreachable => "unreachable".to_owned(),
        }
    }

    fn edge(&self, edge: &Edge) -> String {
        let target = match &edge.args[..] {
            [] => self.block(edge.to),
            args => format!("{}({})", self.block(edge.to), self.operands(args)),
        };
        let chance =
            (edge.chance).map_or(String::new(), |it| format!(" chance {}", it.probability()));
        target + &chance + &print_hints(edge.hints)
    }

    fn block(&self, block: Block) -> String {
        self.blocks[block].map_or_else(|| format!("?{block}"), |number| format!("bb{number}"))
    }

    fn definitions(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.definition(value)))
    }

    fn definition(&self, value: Value) -> String {
        match self.function.values[value] {
            Type::I32 => self.operand(value.into()),
            ty => format!("{}: {ty}", self.operand(value.into())),
        }
    }

    fn with_operands(&self, word: &str, operands: &[Operand]) -> String {
        match operands {
            [] => word.to_owned(),
            _ => format!("{word} {}", self.operands(operands)),
        }
    }

    fn operands(&self, operands: &[Operand]) -> String {
        list(operands.iter().map(|&operand| self.operand(operand)))
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => (self.values[value].clone()).unwrap_or(format!("%?{value}")),
            Operand::Const(ty, bits) => constant(ty, bits),
            Operand::Address(Symbol::Frame(id), offset) => {
                let name = self.frame[id].map_or(format!("$?{id}"), |number| format!("${number}"));
                with_offset(&name, offset)
            }
            Operand::Address(symbol, offset) => self.symbols.address(symbol, offset),
        }
    }
}

fn constant(ty: Type, bits: u64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match ty {
        Type::I32 => (bits as i32).to_string(),
        Type::I64 => format!("{}:{ty}", bits as i64),
        Type::F32 if !single.is_nan() => format!("{single:?}:{ty}"),
        Type::F64 if !double.is_nan() => format!("{double:?}:{ty}"),
        _ => format!("{bits:#x}:{ty}"),
    }
}

fn footprint(footprint: &Footprint) -> String {
    let (base, offset) = (footprint.base, footprint.offset);
    let object = footprint.name.as_deref().unwrap_or("memory").escape_debug();
    let stride = footprint.stride.map(|stride| format!(", stride {stride}"));
    format!(
        "  ; {object} at base{base}{offset:+}{}{}",
        stride.unwrap_or_default(),
        if footprint.cannot_fault {
            ", cannot fault"
        } else {
            ""
        }
    )
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}
