//! The operations that a program names: those that the tile lacks become what they mean.

use super::narrow::Widths;
use super::routines::Routines;
use crate::select::missing;
use crate::unsupported::Unsupported;
use bowyer_ir::meaning::{Expansion, Instance, Printed, expand_meaning};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Function, Op, Operand, Substitution, Terminator, TileOp, Type};
use bowyer_model::{Behaviour, DataType, Expr, Opcode, OperandKind, PrintItem, Target, UnaryOp};

pub fn expand(
    function: &mut Function,
    target: &Target,
    widths: Widths,
    routines: &mut Routines,
) -> Result<(), Unsupported> {
    let mut substitution = Substitution::default();
    for block in function.layout.clone() {
        let data = &function.blocks[block];
        let lacks = |op, args: &[Operand]| lacking(op, args, function, target, widths);
        let opcodes: Vec<_> = (data.insts.iter())
            .map(|inst| match &inst.op {
                Op::Tile(op) => lacks(op, &inst.args),
                _ => None,
            })
            .collect();
        let branch = match &data.terminator {
            Terminator::TileBranch { op, args, .. } => lacks(op, args),
            _ => None,
        };
        if branch.is_none() && opcodes.iter().all(Option::is_none) {
            continue;
        }
        let (writer, insts) = Writer::replacing(function, block);
        let mut expander = Expander {
            writer,
            target,
            routines,
        };
        for (inst, opcode) in insts.into_iter().zip(opcodes) {
            let (Op::Tile(op), Some(opcode)) = (&inst.op, opcode) else {
                expander.writer.insts.push(inst);
                continue;
            };
            expander.writer.location = inst.location;
            let results = expander.expand(opcode, op.data_type, &inst.args)?.results;
            for (&result, operand) in inst.results.iter().zip(results) {
                let ty = expander.writer.function.values[result];
                substitution.insert(result, expander.writer.bitcast(operand, ty));
            }
        }
        if let Some(opcode) = branch {
            let data = &mut expander.writer.function.blocks[block];
            let (terminator, location) = (std::mem::take(&mut data.terminator), data.location);
            expander.writer.location = location;
            expander.writer.function.blocks[block].terminator =
                expander.branch(opcode, terminator)?;
        }
        expander.writer.finish(block);
    }
    function.substitute(substitution);
    Ok(())
}

/// The operation, if it must be expanded. Selection reports one that does not exist.
fn lacking(
    op: &TileOp,
    args: &[Operand],
    function: &Function,
    target: &Target,
    widths: Widths,
) -> Option<Opcode> {
    let opcode = target.isa.opcode(&op.name)?;
    let operation = target.isa.operation(opcode);
    let bits = match args {
        &[arg] if (opcode, op.data_type) == (target.isa.roles.copy, DataType::Word) => {
            function.type_of(arg).bits()
        }
        _ => operation.width(op.data_type).bits(),
    };
    let runs = !operation.listings_only
        && bits <= widths.computed
        && target.placements(opcode, op.data_type).next().is_some();
    (!runs && operation.types.contains(&op.data_type)).then_some(opcode)
}

struct Expander<'a, 'l> {
    writer: Writer<'a>,
    target: &'a Target,
    routines: &'a mut Routines<'l>,
}

impl Expander<'_, '_> {
    fn expand(
        &mut self,
        opcode: Opcode,
        data_type: DataType,
        args: &[Operand],
    ) -> Result<Expansion, Unsupported> {
        let (operation, at) = (self.target.isa.operation(opcode), self.writer.location);
        let mut nodes = operation.meaning.nodes.iter();
        let takes_root = nodes.any(|it| matches!(it.expr, Expr::Unary(UnaryOp::Sqrt, _)));
        let instance = Instance {
            isa: &self.target.isa,
            operation,
            data_type,
            args,
            memory: self.target.datapath.memory,
            square_root: takes_root
                .then(|| self.routines.address("__sqrtsf2", at))
                .transpose()?,
        };
        let expansion = expand_meaning(&mut self.writer, instance);
        let expansion = expansion.map_err(|what| self.refuse(opcode, data_type, what))?;
        for &item in &expansion.printed {
            if !self.print(item)? {
                return Err(self.refuse(opcode, data_type, "print a byte"));
            }
        }
        Ok(expansion)
    }

    fn refuse(&self, opcode: Opcode, data_type: DataType, what: &str) -> Unsupported {
        let lack = missing::for_form(self.target, opcode, data_type);
        Unsupported::at(
            self.writer.location,
            format!("{lack}, and the tile has no other way to {what}"),
        )
    }

    fn branch(
        &mut self,
        opcode: Opcode,
        terminator: Terminator,
    ) -> Result<Terminator, Unsupported> {
        Ok(match terminator {
            Terminator::TileBranch {
                op,
                args,
                taken,
                next: Some(next),
            } => {
                let condition = self.expand(opcode, op.data_type, &args)?.condition;
                Terminator::Branch {
                    condition: condition.expect("it is a branch"),
                    then: taken,
                    otherwise: next,
                }
            }
            Terminator::TileBranch { taken, .. } => Terminator::Jump(taken),
            other => other,
        })
    }

    /// Gives whether the tile has a way.
    fn print(&mut self, item: Printed) -> Result<bool, Unsupported> {
        let (op, operand) = match item {
            Printed::Byte(byte) => {
                let literal = byte.as_const().map(|it| PrintItem::Literal(it as u8));
                match self.printer(PrintItem::Byte(0), |_| true) {
                    Some(op) => (Some(op), Some(byte)),
                    None => (literal.and_then(|it| self.printer(it, |_| true)), None),
                }
            }
            Printed::Number { operand, signed } => {
                let own = DataType::int(signed, self.writer.function.type_of(operand).bits() as u8);
                match self.printer(PrintItem::Number(0), |it| it == own) {
                    Some(op) if own.bits() == 32 => (Some(op), Some(operand)),
                    _ => return self.print_digits(operand, signed),
                }
            }
        };
        let op = op.map(|op| self.writer.push(Op::Tile(op), operand.as_slice(), None));
        Ok(op.is_some())
    }

    fn print_digits(&mut self, operand: Operand, signed: bool) -> Result<bool, Unsupported> {
        if self.printer(PrintItem::Byte(0), |_| true).is_none() {
            return Ok(false);
        }
        let routine = self
            .routines
            .address("__print_decimal", self.writer.location)?;
        let long = self
            .writer
            .compute(Op::Convert { signed }, &[operand], Type::I64);
        self.writer
            .push(Op::Call, &[routine, long, number(signed.into())], None);
        Ok(true)
    }

    /// An operation of the tile that only prints this item, of its one operand if it has a node.
    fn printer(&self, item: PrintItem, suits: impl Fn(DataType) -> bool) -> Option<TileOp> {
        let isa = &self.target.isa;
        isa.opcodes().find_map(|opcode| {
            let operation = isa.operation(opcode);
            let meaning = &operation.meaning;
            let is_plain = match (&*operation.operands, &*meaning.nodes) {
                ([OperandKind::Any], [only]) => only.expr == Expr::Operand(0),
                (operands, _) => operands.is_empty() && matches!(item, PrintItem::Literal(_)),
            };
            let prints = matches!(&meaning.action, Behaviour::Print(items) if **items == [item]);
            let serves = |&ty: &DataType| {
                let read = meaning.parameters.first().map(|it| it.data_type(ty));
                read.is_none_or(|it| {
                    it.lanes() == 1 && it.bits() <= 32 && !it.is_float() && suits(it)
                }) && self.target.placements(opcode, ty).next().is_some()
            };
            let types = operation.types.iter().copied();
            let mut types = types.filter(|_| is_plain && prints && meaning.results.is_empty());
            types.find(serves).map(|ty| TileOp::of(operation, ty))
        })
    }
}
