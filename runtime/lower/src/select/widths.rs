//! Finds how much of a register each value fills, and sees that some unit can hold what each
//! operation reads.

use crate::unsupported::Unsupported;
use bowyer_ir::Location;
use bowyer_ir::layout::Layout;
use bowyer_machine::lir::{Alternative, Exit, Function, Operand, Operation, Value, Width};
use bowyer_model::{DataType, Expr, Isa, OperandKind, Register, Target};
use cranelift_entity::{PrimaryMap, SecondaryMap};

/// A result is as wide as its type, except that phis and whole-register copies pass on the width
/// of their operands. Arrivals have theirs already.
pub fn assign(function: &mut Function, isa: &Isa) {
    let mut copies = SecondaryMap::<Value, Vec<Value>>::new();
    let mut pending = Vec::new();
    for block in function.blocks.values() {
        for edge in block.exit.edges() {
            for (&from, &phi) in edge.arguments.iter().zip(&function.blocks[edge.to].params) {
                copies[from].push(phi);
            }
        }
        for operation in &block.operations {
            let results = operation.result.iter().chain(&operation.outputs).copied();
            for form in &operation.alternatives {
                if (form.opcode, form.data_type) == (isa.roles.copy, DataType::Word) {
                    form.values()
                        .for_each(|from| copies[from].extend(results.clone()));
                } else {
                    let types = isa.operation(form.opcode).result_types(form.data_type);
                    pending.extend(results.clone().zip(types.map(|it| isa.width_of(it))));
                }
            }
        }
    }
    for (value, &width) in &function.values {
        pending.extend(copies[value].iter().map(|&to| (to, width)));
    }
    while let Some((value, width)) = pending.pop() {
        if width > function.values[value] {
            function.values[value] = width;
            pending.extend(copies[value].iter().map(|&to| (to, width)));
        }
    }
}

/// Drops each alternative whose units are all too narrow for its operands. If that leaves none, the
/// operands are first cut to the bits that it reads. So is a value that is too wide for its state or
/// for the register that passes it.
pub fn fit_to_units(
    function: &mut Function,
    target: &Target,
    layout: &mut Layout,
) -> Result<(), Unsupported> {
    if function
        .values
        .values()
        .all(|&width| width == Width::Scalar)
    {
        return Ok(());
    }
    let mut cutter = Cutter {
        target,
        layout,
        widths: &mut function.values,
        scratch: None,
        operations: Vec::new(),
    };
    for block in function.blocks.values_mut() {
        let mut operations = std::mem::take(&mut block.operations);
        let last = operations.pop();
        operations
            .into_iter()
            .try_for_each(|it| cutter.operation(it))?;
        if let Exit::Call { pins, .. } | Exit::Return { pins, .. } = &mut block.exit {
            let location = last.as_ref().map_or(Location::default(), |it| it.location);
            for pin in pins {
                if let Register::File(unit, _) = pin.register {
                    pin.value = cutter.cut(pin.value, target.unit(unit).width, location);
                }
            }
        }
        last.into_iter().try_for_each(|it| cutter.operation(it))?;
        block.operations = std::mem::take(&mut cutter.operations);
    }
    Ok(())
}

struct Cutter<'a> {
    target: &'a Target,
    layout: &'a mut Layout,
    widths: &'a mut PrimaryMap<Value, Width>,
    scratch: Option<u32>,
    /// The block's operations so far.
    operations: Vec<Operation>,
}

impl Cutter<'_> {
    fn can_run(&self, form: &Alternative) -> bool {
        let widest = form.values().map(|value| self.widths[value]).max();
        let mut placements = self.target.placements(form.opcode, form.data_type);
        placements.any(|it| Some(self.target.unit(it.unit).width) >= widest)
    }

    fn operation(&mut self, mut operation: Operation) -> Result<(), Unsupported> {
        let isa = &self.target.isa;
        let is_stuck = !operation.alternatives.iter().any(|form| self.can_run(form));
        let mut first = operation.alternatives[0].clone();
        let declared = isa.operation(first.opcode);
        for (index, operand) in first.operands.iter_mut().enumerate() {
            let is_state = matches!(declared.operands[index], OperandKind::State(_));
            if let (Operand::Value(value), true) = (operand, is_stuck || is_state) {
                let read = declared.meaning.parameters[index].data_type(first.data_type);
                *value = self.cut(*value, isa.width_of(read), operation.location);
            }
        }
        if first != operation.alternatives[0] {
            operation.alternatives = [first].into();
        }
        operation.alternatives.retain(|form| self.can_run(form));
        if operation.alternatives.is_empty() {
            let (tile, name) = (&self.target.name, &declared.name);
            let why =
                format!("no unit of tile `{tile}` that runs `{name}` is wide enough for this");
            return Err(Unsupported::at(operation.location, why));
        }
        self.operations.push(operation);
        Ok(())
    }

    /// The low bits of a value: by a copy on a wide unit, or else through memory.
    fn cut(&mut self, value: Value, width: Width, location: Location) -> Value {
        if self.widths[value] <= width {
            return value;
        }
        let (isa, data_type) = (&self.target.isa, width.spill_type());
        let form = |opcode, data_type, operands: &[Operand]| Alternative {
            opcode,
            data_type,
            operands: operands.into(),
        };
        let copiers = isa
            .opcodes()
            .filter(|&it| is_copy(isa.operation(it), data_type));
        let copies = copiers.map(|opcode| form(opcode, data_type, &[Operand::Value(value)]));
        let mut copies: Vec<_> = copies.filter(|copy| self.can_run(copy)).collect();
        if copies.is_empty() {
            let address = *self
                .scratch
                .get_or_insert_with(|| self.layout.allocate(16, 16));
            let operands = [
                Operand::Value(value),
                Operand::Immediate(address),
                Operand::Immediate(0),
            ];
            let store = form(isa.roles.store, self.widths[value].spill_type(), &operands);
            self.push(vec![store], None, location);
            copies.push(form(isa.roles.load, data_type, &operands[1..]));
        }
        let cut = self.widths.push(width);
        self.push(copies, Some(cut), location);
        cut
    }

    fn push(&mut self, alternatives: Vec<Alternative>, result: Option<Value>, location: Location) {
        self.operations.push(Operation {
            alternatives: alternatives.into(),
            result,
            outputs: Default::default(),
            location,
            footprint: None,
        });
    }
}

/// Whether the operation gives its one operand, at this type.
fn is_copy(operation: &bowyer_model::Operation, data_type: DataType) -> bool {
    let meaning = &operation.meaning;
    (meaning.computation()).is_some_and(|it| meaning.node(it.value).expr == Expr::Operand(0))
        && *operation.operands == [OperandKind::Any]
        && meaning.parameters[0].data_type(data_type) == data_type
        && operation.result_type(data_type) == data_type
        && !operation.listings_only
}
