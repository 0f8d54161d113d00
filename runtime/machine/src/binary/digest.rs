//! The number by which an image names its tile.
//!
//! It covers all that decides how code is encoded and what it does, and nothing of how the tile was
//! written down. Images are kept, so it must never change: each fact is spelled out here, and none
//! through a name in Rust. A new feature may add a fact only where a tile uses that feature.

use bowyer_model::{
    Behaviour, BinaryOp, BranchTarget, Comparison, Element, Expr, Field, LaneCount, Meaning,
    MemoryAccess, NodeId, Opcode, OperandKind, PrintItem, Slot, SlotKind, Source, Storage, Target,
    UnaryOp, UnitId,
};
use std::hash::Hasher;

pub fn digest(target: &Target) -> u64 {
    let (isa, datapath, encoding) = (&target.isa, &target.datapath, &target.encoding);
    let mut facts = vec![
        format!(
            "memory {} code {}",
            datapath.memory,
            datapath.code_capacity()
        ),
        format!(
            "reserved {} {}",
            datapath.reserved.start, datapath.reserved.bytes
        ),
        format!("buses {} hold {}", datapath.buses, datapath.bus_holds),
        format!(
            "ports {} hidden {}",
            isa.read_ports,
            isa.hidden_arguments.len()
        ),
        format!(
            "address {} directory {}",
            encoding.address_bytes, encoding.has_directory
        ),
        format!("copy {}", isa.operation(isa.roles.copy).name),
    ];
    facts.extend((datapath.immediates).map(|it| format!("immediates {} {}", it.bits, it.long)));
    facts.extend((datapath.banks).map(|it| format!("banks {} {}", it.count, it.bytes)));
    for unit in datapath.units.iter() {
        let (ty, bits) = (isa.unit_type(unit.unit_type), unit.width.bits());
        facts.push(format!(
            "unit {} {} {bits} {}",
            ty.name, unit.registers, ty.takes_arguments
        ));
    }
    if datapath.sequencers() > 1 {
        facts.push(list(&*datapath.units, |it| it.sequencer.to_string()));
    }
    for state in isa.states.iter() {
        let (name, ty) = (&state.name, state.data_type);
        facts.push(format!(
            "state {name} {ty} {} {}",
            state.registers, state.is_shared
        ));
    }
    let meanings = Vec::from_iter(isa.operations.iter().map(|it| meaning(&it.meaning)));
    for slot in encoding.slots.iter() {
        facts.push(fields(slot));
        if let SlotKind::Main(unit) = slot.kind {
            for &opcode in slot.opcodes.iter() {
                let meaning = meanings[usize::from(opcode.0)];
                facts.push(format!("{} {meaning:x}", operation(unit, opcode, target)));
            }
        }
    }
    hash(&facts.join(";"))
}

/// FNV-1a, of 64 bits.
fn hash(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

fn list<T>(items: impl IntoIterator<Item = T>, spell: impl FnMut(T) -> String) -> String {
    format!(
        "[{}]",
        Vec::from_iter(items.into_iter().map(spell)).join(" ")
    )
}

fn fields(slot: &Slot) -> String {
    let kind = match slot.kind {
        SlotKind::Main(unit) => format!("main {unit}"),
        SlotKind::Write(unit) => format!("wreg {unit}"),
        SlotKind::Global(bus) => format!("gl {bus}"),
    };
    let field = |it: &Field| format!("{}+{}", it.offset, it.bits);
    let source = |source: &Source| match source {
        Source::File(index) => format!("r{index}"),
        Source::Result(unit) => format!("b{unit}"),
        Source::Bus(bus) => format!("G{bus}"),
        Source::Immediate(bytes) => format!("i{bytes}"),
    };
    let parts = [
        list([&slot.opcode, &slot.data_type], field),
        list(&*slot.selects, field),
        list(&*slot.indices, field),
        list(&*slot.types, ToString::to_string),
        list(&*slot.sources, source),
    ];
    format!(
        "{kind} {} {} {}",
        slot.bytes,
        slot.registers,
        parts.concat()
    )
}

/// How a unit runs an operation: its types, operands and timing.
fn operation(unit: UnitId, opcode: Opcode, target: &Target) -> String {
    let operation = target.isa.operation(opcode);
    let mut types = operation.types.to_vec();
    types.sort_by_key(ToString::to_string);
    let parts = [
        list(types, |it| {
            format!("{it}:{}", target.runs(unit, opcode, it))
        }),
        list(&*operation.operands, |kind| match kind {
            OperandKind::Any => "any".into(),
            OperandKind::Immediate => "immediate".into(),
            OperandKind::Label => "label".into(),
            OperandKind::State(state) => format!("state{}", state.0),
        }),
        list(&*operation.meaning.results, |it| {
            (target.destination_latency(unit, opcode, it.storage)).to_string()
        }),
    ];
    let (latency, occupancy) = (target.latency(unit, opcode), target.occupancy(unit, opcode));
    format!(
        "{} {latency} {occupancy} {}",
        operation.name,
        parts.concat()
    )
}

/// A node stands for the tree below it, so the order and the sharing of nodes do not matter.
fn meaning(meaning: &Meaning) -> u64 {
    let mut trees: Vec<u64> = Vec::new();
    for node in meaning.nodes.iter() {
        let children = list(node.expr.children(), |it| {
            trees[usize::from(it)].to_string()
        });
        let shape = shape(node.element, node.lanes);
        trees.push(hash(&format!("{} {shape} {children}", operator(node.expr))));
    }
    let tree = |id: NodeId| trees[usize::from(id)].to_string();
    let parameters = list(&*meaning.parameters, |it| {
        format!("{} {}", shape(it.element, it.lanes), it.scalar)
    });
    let results = list(&*meaning.results, |it| {
        let storage = match it.storage {
            Storage::Result => "result".into(),
            Storage::File => "file".into(),
            Storage::State(state) => format!("state{}", state.0),
        };
        format!("{storage} {} {}", lanes(it.lanes), tree(it.value))
    });
    hash(&[parameters, results, action(&meaning.action, tree)].concat())
}

fn action(action: &Behaviour, tree: impl Fn(NodeId) -> String) -> String {
    let place = |it: MemoryAccess| {
        let (address, guard) = (tree(it.address), list(it.guard, &tree));
        format!("{address} {guard} {} {}", it.is_unaligned, it.never_faults)
    };
    match *action {
        Behaviour::None => "none".into(),
        Behaviour::Load(access) => format!("load {}", place(access)),
        Behaviour::Store { access, value } => format!("store {} {}", place(access), tree(value)),
        Behaviour::Branch { condition, target } => match target {
            BranchTarget::Label(index) => format!("branch {} label {index}", tree(condition)),
            BranchTarget::Computed(to) => format!("branch {}", list([condition, to], &tree)),
        },
        Behaviour::Print(ref items) => list(&**items, |&item| match item {
            PrintItem::Number(id) => format!("number {}", tree(id)),
            PrintItem::Lanes(id) => format!("lanes {}", tree(id)),
            PrintItem::Byte(id) => format!("byte {}", tree(id)),
            PrintItem::Literal(byte) => format!("literal {byte}"),
        }),
        Behaviour::Host { request, argument } => {
            format!("host {}", list([request, argument], &tree))
        }
        Behaviour::Fetch {
            local,
            common,
            bytes,
        } => format!("fetch {}", list([local, common, bytes], &tree)),
        Behaviour::Grid {
            action,
            ref operands,
        } => {
            format!(
                "grid {} {}",
                action as u8,
                list(operands.iter().copied(), &tree)
            )
        }
        Behaviour::Fork { mask, label } => format!("fork {} label {label}", tree(mask)),
        Behaviour::SetFlag { flag, value } => format!("flag {flag} {}", tree(value)),
        Behaviour::Ticket { step } => format!("ticket {}", tree(step)),
    }
}

fn shape(element: Element, count: LaneCount) -> String {
    let element = match element {
        Element::Own => "own".into(),
        Element::Int { signed, bits } => format!("{}{bits}", if signed { 's' } else { 'u' }),
        Element::Float => "f32".into(),
    };
    format!("{} of {element}", lanes(count))
}

fn lanes(count: LaneCount) -> String {
    match count {
        LaneCount::Own => "own".into(),
        LaneCount::Fixed(count) => count.to_string(),
    }
}

fn operator(expr: Expr) -> String {
    String::from(match expr {
        Expr::Operand(index) => return format!("operand {index}"),
        Expr::Gather(index) => return format!("gather {index}"),
        Expr::Constant(bits) => return format!("constant {bits}"),
        Expr::Reduce(op, _) => return format!("reduce {}", binary(op)),
        Expr::Flags(flag) => return format!("flags {flag}"),
        Expr::Lane => "lane",
        Expr::Cycle => "cycle",
        Expr::Fetching => "fetching",
        Expr::ReturnAddress => "return",
        Expr::Response => "response",
        Expr::Select(..) => "select",
        Expr::Convert(_) => "convert",
        Expr::Extract(..) => "extract",
        Expr::Binary(op, ..) => binary(op),
        Expr::Unary(op, _) => match op {
            UnaryOp::Not => "not",
            UnaryOp::Neg => "neg",
            UnaryOp::Abs => "abs",
            UnaryOp::Sqrt => "sqrt",
            UnaryOp::LeadingZeros => "clz",
            UnaryOp::TrailingZeros => "ctz",
            UnaryOp::Popcount => "popcount",
            UnaryOp::BitReverse => "bit_reverse",
            UnaryOp::ByteSwap => "byte_swap",
        },
        Expr::Compare(comparison, ..) => match comparison {
            Comparison::Eq => "==",
            Comparison::Ne => "!=",
            Comparison::Lt => "<",
            Comparison::Le => "<=",
            Comparison::Gt => ">",
            Comparison::Ge => ">=",
        },
    })
}

fn binary(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::MulHigh => "mul_high",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::AddSat => "add_sat",
        BinaryOp::SubSat => "sub_sat",
        BinaryOp::Min => "min",
        BinaryOp::Max => "max",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::RotateLeft => "rotate_left",
        BinaryOp::RotateRight => "rotate_right",
        BinaryOp::ShrRound => "shr_round",
    }
}
