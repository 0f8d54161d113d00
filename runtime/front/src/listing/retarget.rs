//! From the operations of one instruction set to those of another, by meaning.
//!
//! An operation takes the name of one that means the same. Without one, its meaning is written out
//! as generic instructions, for selection to cover with whatever the new tile has.

use super::parts::whole_name;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::meaning::{Expansion, Instance, expand_meaning};
use bowyer_ir::writer::Writer;
use bowyer_ir::{Block, Function, Op, Operand, Program, Terminator, TileOp};
use bowyer_model::{Isa, Meaning, Operation};
use rustc_hash::FxHashMap;

/// Within one instruction set too, since some operations occur only in listings. `memory` is the
/// size of the old tile's.
pub fn retarget(
    program: &mut Program,
    from: &Isa,
    memory: u32,
    to: &Isa,
    source: &Source,
) -> Result<()> {
    let mut retargeter = Retargeter {
        from,
        to,
        memory,
        source,
        known: FxHashMap::default(),
    };
    for function in program.functions.values_mut() {
        for block in function.layout.clone() {
            retargeter.block(function, block)?;
        }
    }
    Ok(())
}

struct Retargeter<'a> {
    from: &'a Isa,
    to: &'a Isa,
    memory: u32,
    source: &'a Source,
    known: FxHashMap<TileOp, Option<TileOp>>,
}

impl Retargeter<'_> {
    fn block(&mut self, function: &mut Function, block: Block) -> Result<()> {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let end = function.blocks[block].location;
        let (mut writer, insts) = Writer::replacing(function, block);
        for mut inst in insts {
            writer.location = inst.location;
            if let Op::Tile(op) = &mut inst.op
                && let Some(expansion) = self.rename_or_expand(op, &inst.args, &mut writer)?
            {
                for (&result, value) in inst.results.iter().zip(expansion.results) {
                    writer.push(Op::Bitcast, &[value], Some(result));
                }
            } else {
                writer.insts.push(inst);
            }
        }
        writer.location = end;
        if let Terminator::TileBranch {
            op,
            args,
            taken,
            next,
        } = &mut terminator
            && let Some(expansion) = self.rename_or_expand(op, args, &mut writer)?
        {
            terminator = Terminator::Branch {
                condition: expansion.condition.expect("it is a branch"),
                then: taken.clone(),
                otherwise: next
                    .clone()
                    .expect("a branch that is always taken became a jump"),
            };
        }
        writer.finish(block);
        function.blocks[block].terminator = terminator;
        Ok(())
    }

    /// `None` if the operation has been renamed.
    fn rename_or_expand(
        &mut self,
        op: &mut TileOp,
        args: &[Operand],
        writer: &mut Writer,
    ) -> Result<Option<Expansion>> {
        let operation =
            (self.from).operation(self.from.opcode(&op.name).expect("the reader found it"));
        let known = self.known.entry(op.clone());
        if let Some(new) = known.or_insert_with(|| equivalent(op, operation, self.to)) {
            op.clone_from(new);
            return Ok(None);
        }
        let instance = Instance {
            operation,
            data_type: op.data_type,
            args,
            isa: self.from,
            memory: self.memory,
            square_root: None,
        };
        match expand_meaning(writer, instance) {
            Ok(expansion) if expansion.printed.is_empty() => Ok(Some(expansion)),
            _ => Err(self.lacking(op, writer.location.line)),
        }
    }

    fn lacking(&self, op: &TileOp, line: u32) -> Error {
        let message = format!(
            "`{}` has no operation that means what `{} {:#}` does",
            self.to.name,
            whole_name(&op.name),
            op.data_type
        );
        self.source.error_on_line(line, message)
    }
}

fn equivalent(op: &TileOp, old: &Operation, to: &Isa) -> Option<TileOp> {
    let fits = |new: &&Operation| {
        !new.listings_only
            && new.types.contains(&op.data_type)
            && new.operands == old.operands
            && same_meaning(&old.meaning, &new.meaning)
    };
    let new = to.operations.iter().filter(fits);
    Some(TileOp::of(
        new.min_by_key(|new| new.name != old.name)?,
        op.data_type,
    ))
}

fn same_meaning(a: &Meaning, b: &Meaning) -> bool {
    let reading = |it: &Meaning| -> Vec<_> {
        (it.parameters
            .iter()
            .map(|it| (it.element, it.scalar, it.lanes)))
        .collect()
    };
    (&a.nodes, &a.results, &a.action) == (&b.nodes, &b.results, &b.action)
        && reading(a) == reading(b)
}
