//! Checks that the operations with which the compiler moves values and prints do just that.

use crate::yaml::{Node, Reader};
use bowyer_model::{Behaviour, BinaryOp, DataType, Expr, OperandKind, Operation};

pub fn check(reader: &mut Reader, node: &Node, role: &str, operation: Option<&Operation>) {
    let Some(operation) = operation else {
        reader
            .error(node, format!("no operation has the role `{role}`"))
            .help("name them, as in `roles: {copy: icopy, load: ld, store: st}`");
        return;
    };
    if let (false, shape) = fits(operation, role) {
        let name = &operation.name;
        reader
            .error(node, format!("`{name}` cannot have the role `{role}`"))
            .help(format!(
                "it must have the types `w` and `1u32`, and {shape}"
            ));
    }
}

pub fn check_print(reader: &mut Reader, node: &Node, role: &str, operation: &Operation) {
    let fits = matches!(operation.meaning.action, Behaviour::Print(_))
        && operation.meaning.results.is_empty()
        && *operation.operands == [OperandKind::Any]
        && operation.types.contains(&DataType::S32);
    if !fits {
        (reader.error(
            node,
            format!("`{}` cannot have the role `{role}`", operation.name),
        ))
        .help("it must have the type `1s32` and one operand, and its meaning must be a `print`");
    }
}

/// Whether the operation has the shape that the role needs, and that shape in words.
fn fits(operation: &Operation, role: &str) -> (bool, &'static str) {
    let meaning = &operation.meaning;
    let is_operand = |id, index| meaning.node(id).expr == Expr::Operand(index);
    let is_sum = |id, first| matches!(meaning.node(id).expr, Expr::Binary(BinaryOp::Add, a, b) if is_operand(a, first) && is_operand(b, first + 1));
    let (operands, fits, shape) = match role {
        "copy" => (
            1,
            meaning
                .computation()
                .is_some_and(|it| is_operand(it.value, 0)),
            "the operands `[a]` with the meaning `a`",
        ),
        "load" => (
            2,
            meaning
                .plain_load()
                .is_some_and(|address| is_sum(address, 0)),
            "the operands `[address base, address offset]` with the meaning `load(base + offset)`",
        ),
        _ => (
            3,
            (meaning.plain_store())
                .is_some_and(|(address, value)| is_sum(address, 1) && is_operand(value, 0)),
            "the operands `[value, address base, address offset]` with the meaning `store(base + offset, value)`",
        ),
    };
    let typed = [DataType::Word, DataType::U32]
        .iter()
        .all(|needed| operation.types.contains(needed));
    (
        fits && typed && *operation.operands == vec![OperandKind::Any; operands],
        shape,
    )
}
