//! Writes what an operation of the instruction set means as generic instructions.
//!
//! Legalisation uses this for an operation that the tile lacks, and the optimiser for one that is a
//! single generic instruction under another name. The graph of the meaning is followed from its
//! roots. It stays in vectors while the IR has a vector operation for each node, and goes lane by
//! lane below the first node for which it has none.

mod access;
mod arithmetic;
mod expander;
mod lanes;
mod vectors;

use crate::writer::Writer;
use crate::{Operand, Type};
use bowyer_model::{Assignment, Behaviour, BranchTarget, DataType, Expr, PrintItem, UnaryOp};
use expander::Expander;
pub use expander::Instance;

/// What the instructions give, and what is left for the caller to do.
#[derive(Default)]
pub struct Expansion {
    /// Each has the [`Type::of_tile_result`] of its type, but a word may be an `I32`.
    pub results: Vec<Operand>,
    /// For a branch: an `I32` that is not 0 if it is taken.
    pub condition: Option<Operand>,
    pub printed: Vec<Printed>,
}

#[derive(Clone, Copy)]
pub enum Printed {
    /// An `I32` or an `I64`, in decimal.
    Number { operand: Operand, signed: bool },
    /// The low byte of an `I32`.
    Byte(Operand),
}

/// The error says what only the tile's own operation can do. Nothing is written then.
pub fn expand_meaning(writer: &mut Writer, instance: Instance) -> Result<Expansion, &'static str> {
    check_expressible(instance)?;
    let (meaning, data_type) = (&instance.operation.meaning, instance.data_type);
    let mut expander = Expander::new(writer, instance);
    let mut expansion = Expansion::default();
    match meaning.action {
        Behaviour::Load(access) => expander.load(access),
        Behaviour::Store { access, value } => expander.store(access, value),
        Behaviour::Branch { condition, .. } => {
            let tested = expander.condition(condition, 0);
            expansion.condition = Some(expander.after_faults(tested, condition, 1));
        }
        Behaviour::Print(ref items) => expansion.printed = printed(&mut expander, items),
        _ => {}
    }
    let result = |it: &Assignment| expander.register(it.value, it.lanes.resolve(data_type));
    expansion.results = meaning.results.iter().map(result).collect();
    Ok(expansion)
}

fn check_expressible(instance: Instance) -> Result<(), &'static str> {
    let meaning = &instance.operation.meaning;
    let element = |id| meaning.node(id).element.resolve(instance.data_type);
    let is_unprintable = |item: &PrintItem| {
        matches!(*item, PrintItem::Number(id) | PrintItem::Lanes(id)
            if !matches!(element(id), DataType::Int { .. }))
    };
    match &meaning.action {
        Behaviour::Host { .. } => return Err("reach the host"),
        Behaviour::Fork { .. } | Behaviour::SetFlag { .. } | Behaviour::Ticket { .. } => {
            return Err("signal to other streams");
        }
        Behaviour::Grid { .. } => return Err("call the grid"),
        Behaviour::Fetch { .. } => return Err("read common memory"),
        Behaviour::Branch {
            target: BranchTarget::Computed(_),
            ..
        } => return Err("branch to a register"),
        Behaviour::Print(items) if items.iter().any(is_unprintable) => {
            return Err("print a float or a whole register");
        }
        _ => {}
    }
    meaning.nodes.iter().try_for_each(|node| match node.expr {
        Expr::Cycle => Err("read the cycle counter"),
        Expr::Flags(_) => Err("read the sequencers' bits"),
        Expr::Fetching => Err("tell whether a fetch is in flight"),
        Expr::ReturnAddress => Err("give a return address"),
        Expr::Unary(UnaryOp::Sqrt, _) if instance.square_root.is_none() => {
            Err("take a square root")
        }
        Expr::Convert(from)
            if element(from) == DataType::Word
                && node.element.resolve(instance.data_type).is_float() =>
        {
            Err("convert a whole register to a float")
        }
        _ => Ok(()),
    })
}

fn printed(expander: &mut Expander, items: &[PrintItem]) -> Vec<Printed> {
    let number = |expander: &mut Expander, id, k| {
        let operand = expander.exact(id, k);
        Printed::Number {
            operand: expander.after_faults(operand, id, k + 1),
            signed: expander.element(id).is_signed(),
        }
    };
    let literal = |byte: u8| Printed::Byte(Operand::i32(byte.into()));
    let mut printed = Vec::new();
    for &item in items {
        match item {
            PrintItem::Number(id) => printed.push(number(expander, id, 0)),
            PrintItem::Lanes(id) => {
                for k in 0..expander.instance.data_type.lanes() {
                    printed.extend((k > 0).then_some(literal(b' ')));
                    printed.push(number(expander, id, k));
                }
            }
            PrintItem::Byte(id) => {
                let lane = expander.lane(id, 0).operand;
                let low = expander.cast(lane, Type::I32);
                printed.push(Printed::Byte(expander.after_faults(low, id, 1)));
            }
            PrintItem::Literal(byte) => printed.push(literal(byte)),
        }
    }
    printed
}
