//! From the names of one instruction set to those of another, by meaning.

use bowyer_ir::diagnostics::{Result, Source};
use bowyer_ir::{Location, Op, Program, Terminator, TileOp};
use bowyer_model::{Isa, Operation};
use rustc_hash::FxHashMap;

/// Within one instruction set too, since some operations occur only in listings.
pub fn rename_operations(
    program: &mut Program,
    from: &Isa,
    to: &Isa,
    source: &Source,
) -> Result<()> {
    let mut known = FxHashMap::default();
    let mut rename = |op: &mut TileOp, location: Location| {
        let found = known
            .entry(op.clone())
            .or_insert_with(|| equivalent(op, from, to))
            .clone();
        *op = found.ok_or_else(|| {
            let message = format!(
                "`{}` has no operation that means what `{} {:#}` does",
                to.name, op.name, op.data_type
            );
            source.error_on_line(location.line, message)
        })?;
        Ok(())
    };
    for block in program
        .functions
        .values_mut()
        .flat_map(|function| function.blocks.values_mut())
    {
        for inst in &mut block.insts {
            if let Op::Tile(op) = &mut inst.op {
                rename(op, inst.location)?;
            }
        }
        if let Terminator::TileBranch { op, .. } = &mut block.terminator {
            rename(op, block.location)?;
        }
    }
    Ok(())
}

fn equivalent(op: &TileOp, from: &Isa, to: &Isa) -> Option<TileOp> {
    let old = from.operation(from.opcode(&op.name)?);
    let fits = |new: &&Operation| {
        !new.listings_only && new.types.contains(&op.data_type) && same_meaning(old, new)
    };
    let new = to
        .operations
        .iter()
        .filter(fits)
        .min_by_key(|new| new.name != old.name)?;
    Some(TileOp::new(&new.name, op.data_type))
}

fn same_meaning(a: &Operation, b: &Operation) -> bool {
    let reading = |it: &Operation| -> Vec<_> {
        it.meaning
            .parameters
            .iter()
            .map(|it| (it.element, it.scalar))
            .collect()
    };
    (&a.operands, &a.meaning.nodes, &a.meaning.action)
        == (&b.operands, &b.meaning.nodes, &b.meaning.action)
        && reading(a) == reading(b)
}
