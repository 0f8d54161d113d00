//! Raises tile operations to the generic ones that mean the same, so that the other passes see
//! through MIR, IL and recovered assembly. An operation stays as it is unless each result is one
//! instruction. So an access that steps its address is taken apart, and selection joins it again.

use crate::analysis::{Change, Context};
use bowyer_ir::meaning::{Instance, expand_meaning};
use bowyer_ir::writer::Writer;
use bowyer_ir::*;
use bowyer_model::{Behaviour, Isa, OperandKind, Storage};

/// A meaning with more nodes is not one instruction.
const MOST_NODES: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let (isa, mut change) = (context.settings.isa, Change::None);
    for block in function.layout.clone() {
        if function.blocks[block]
            .insts
            .iter()
            .any(|it| matches!(it.op, Op::Tile(_)))
        {
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                let generic = match &inst.op {
                    Op::Tile(op) => {
                        raise(function, op, &inst.args, &inst.results, inst.location, isa)
                    }
                    _ => None,
                };
                change = change.max(Change::Instructions.when(generic.is_some()));
                function.blocks[block]
                    .insts
                    .extend(generic.unwrap_or_else(|| vec![inst]));
            }
        }
        if matches!(
            function.blocks[block].terminator,
            Terminator::TileBranch { .. }
        ) && let Some(terminator) = raise_branch(function, block, isa)
        {
            function.blocks[block].terminator = terminator;
            change = Change::ControlFlow;
        }
    }
    change
}

fn raise_branch(function: &mut Function, block: Block, isa: &Isa) -> Option<Terminator> {
    let (op, args, then, otherwise) = match function.blocks[block].terminator.clone() {
        Terminator::TileBranch {
            op,
            args,
            taken,
            next: Some(next),
        } => (op, args, taken, next),
        Terminator::TileBranch { taken, .. } => return Some(Terminator::Jump(taken)),
        _ => return None,
    };
    let condition = function.values.push(Type::I32);
    let test = raise(
        function,
        &op,
        &args,
        &[condition],
        function.blocks[block].location,
        isa,
    )?;
    function.blocks[block].insts.extend(test);
    Some(Terminator::Branch {
        condition: condition.into(),
        then,
        otherwise,
    })
}

/// The instructions that make the operation's store, and give its results or its condition.
fn raise(
    function: &mut Function,
    op: &TileOp,
    args: &[Operand],
    results: &[Value],
    location: Location,
    isa: &Isa,
) -> Option<Vec<Inst>> {
    let operation = op.find(isa)?;
    let meaning = &operation.meaning;
    // The IR's floats differ from a meaning's in their NaNs, and selection may not find a vector again.
    let is_plain = match (&meaning.action, meaning.access()) {
        (Behaviour::Print(_), _) => false,
        (_, Some(access)) => !access.never_faults,
        _ => op.data_type.lanes() == 1 && meaning.destinations().is_empty(),
    };
    let is_simple = is_plain
        && meaning.nodes.len() <= MOST_NODES
        && meaning
            .nodes
            .iter()
            .all(|it| !it.element.resolve(op.data_type).is_float())
        && !meaning
            .results
            .iter()
            .any(|it| matches!(it.storage, Storage::State(_)))
        && !operation
            .operands
            .iter()
            .any(|it| matches!(it, OperandKind::State(_)));
    let instance = is_simple.then_some(Instance {
        isa,
        operation,
        data_type: op.data_type,
        args,
        memory: 0,
        square_root: None,
    })?;
    let mut writer = Writer {
        function,
        location,
        insts: Vec::new(),
    };
    let expansion = expand_meaning(&mut writer, instance).ok()?;
    let Writer {
        function,
        mut insts,
        ..
    } = writer;
    let given = Vec::from_iter(expansion.results.into_iter().chain(expansion.condition));
    let is_given = |inst: &Inst| inst.results.iter().all(|&it| given.contains(&it.into()));
    let is_alone = |inst: &Inst| {
        inst.args
            .iter()
            .all(|it| it.as_value().is_none() || args.contains(it))
    };
    let types = given.iter().map(|&it| function.type_of(it));
    if !insts.iter().all(|inst| is_given(inst) && is_alone(inst))
        || insts.iter().filter(|it| it.memory_op().is_some()).count() > 1
        || !types.eq(results.iter().map(|&it| function.values[it]))
    {
        return None;
    }
    for (index, &result) in results.iter().enumerate() {
        let earlier = given[..index].iter().position(|&it| it == given[index]);
        let source = earlier.map_or(given[index], |index| results[index].into());
        match insts
            .iter_mut()
            .find(|it| earlier.is_none() && it.result().map(Operand::from) == Some(source))
        {
            Some(inst) => inst.results[0] = result,
            None => insts.push(Inst::new(Op::Copy, &[source], Some(result), location)),
        }
    }
    Some(insts)
}
