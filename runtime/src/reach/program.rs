//! Writes an operation's meaning as a program of generic operations.

use bowyer_ir::meaning::{Instance, expand_meaning};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Access, Edge, Function, Op, Operand, Program, Terminator, TileOp, Type};
use bowyer_model::{DataType, Opcode, OperandKind, Operation, State, StateId, Storage, Target};

/// Operands and results lie in memory, a register's size apart.
const STRIDE: u32 = 16;

/// One program, or for a branch one that falls into each side. The error says what C cannot do.
///
/// With `in_state`, what the operation reads from a state or writes to one is there in any case, as
/// it is when other operations use that state.
pub fn of_meaning(
    target: &Target,
    operation: &Operation,
    data_type: DataType,
    immediate: i32,
    in_state: bool,
) -> Result<Vec<Program>, &'static str> {
    let mut function = Function::default();
    let [entry, then, otherwise] = [(); 3].map(|()| function.add_block());
    let mut writer = Writer::appending(&mut function, entry);
    let operands = operation
        .operands
        .iter()
        .zip(&*operation.meaning.parameters);
    let argument =
        |(index, (kind, parameter)): (u32, (&OperandKind, &bowyer_model::Parameter))| match kind {
            OperandKind::Label => None,
            OperandKind::Immediate => Some(Operand::i32(immediate + index as i32 % 2)),
            _ => {
                let ty = Type::of_tile_result(parameter.data_type(data_type));
                let loaded = load(&mut writer, ty, index);
                Some(match *kind {
                    OperandKind::State(id) if in_state => {
                        through_state(&mut writer, target, id, loaded, |it| it.set)
                    }
                    _ => loaded,
                })
            }
        };
    let args = Vec::from_iter((0..).zip(operands).filter_map(argument));
    let instance = Instance {
        isa: &target.isa,
        operation,
        data_type,
        args: &args,
        memory: target.datapath.memory,
        square_root: None,
    };
    let expansion = expand_meaning(&mut writer, instance)?;
    for ((index, mut result), assignment) in (0..)
        .zip(expansion.results)
        .zip(&*operation.meaning.results)
    {
        if let (Storage::State(id), true) = (assignment.storage, in_state) {
            result = through_state(&mut writer, target, id, result, |it| it.get);
        }
        store(&mut writer, result, index);
    }
    writer.finish(entry);
    let mut layouts = vec![vec![entry]];
    function.blocks[entry].terminator = Terminator::Return(Vec::new());
    if let Some(condition) = expansion.condition {
        function.blocks[entry].terminator = Terminator::Branch {
            condition,
            then: Edge::to(then),
            otherwise: Edge::to(otherwise),
        };
        for (index, side) in (0..).zip([then, otherwise]) {
            let mut writer = Writer::appending(&mut function, side);
            load(&mut writer, Type::I32, index);
            writer.finish(side);
            function.blocks[side].terminator = Terminator::Return(Vec::new());
        }
        layouts = vec![vec![entry, otherwise, then], vec![entry, then, otherwise]];
    }
    let reserved = STRIDE * (args.len() + operation.meaning.results.len() + 2) as u32;
    let program = |layout| Program {
        reserved,
        ..Program::of_function(
            Function {
                layout,
                ..function.clone()
            },
            &operation.name,
        )
    };
    Ok(layouts.into_iter().map(program).collect())
}

/// Passes a value to the state's `get` or `set`, by name.
fn through_state(
    writer: &mut Writer,
    target: &Target,
    id: StateId,
    value: Operand,
    choose: fn(&State) -> Opcode,
) -> Operand {
    let state = target.isa.state(id);
    let op = TileOp::of(target.isa.operation(choose(state)), state.data_type);
    writer.compute(
        Op::Tile(op),
        &[value],
        Type::of_tile_result(state.data_type),
    )
}

/// It is volatile, so that the optimiser leaves it and selection folds it into nothing.
fn access(ty: Type) -> (Access, Type) {
    let held = if ty.bits() <= 32 { Type::I32 } else { ty };
    (
        Access {
            volatile: true,
            ..Access::plain((held.bits() / 8) as u8)
        },
        held,
    )
}

fn load(writer: &mut Writer, ty: Type, index: u32) -> Operand {
    let (access, held) = access(ty);
    let loaded = writer.compute(
        Op::Load(access),
        &[number(STRIDE * index), Operand::ZERO],
        held,
    );
    writer.bitcast(loaded, ty)
}

fn store(writer: &mut Writer, value: Operand, index: u32) {
    let (access, held) = access(writer.function.type_of(value));
    let value = writer.bitcast(value, held);
    writer.push(
        Op::Store(access),
        &[value, number(STRIDE * index), Operand::ZERO],
        None,
    );
}
