//! How control leaves a block: the closing branch, the edges' arguments and the pins.

use super::selector::Selector;
use crate::unsupported::Unsupported;
use bowyer_ir::{self as ir, Terminator};
use bowyer_machine::lir::{Edge, Exit, Operand, Pin, Value};
use bowyer_model::{Comparison, DataType, Operator, Register};
use cranelift_entity::EntityRef;

impl Selector<'_, '_> {
    pub(super) fn call(&mut self, call: &ir::Inst, resume: ir::Block) -> Exit {
        let callee = call.callee().expect("calls are direct by now");
        let pins = self.pins(&call.args[1..], &self.context.linkage[callee].registers);
        self.jump();
        self.define_arrivals(resume, &call.results, callee);
        Exit::Call {
            callee: self.context.positions[&callee].0,
            pins,
            resume: self.place(resume),
        }
    }

    pub(super) fn exit(&mut self, block: ir::Block) -> Result<Exit, Unsupported> {
        let data = &self.function.blocks[block];
        let following = self.function.layout.get(self.place(block).index() + 1);
        let falls = |edge: &ir::Edge| Some(&edge.to) == following;
        let local = |taken, next| Exit::Local { taken, next };
        Ok(match &data.terminator {
            Terminator::Jump(edge) if falls(edge) => local(None, Some(self.edge(edge))),
            Terminator::Jump(edge) => {
                let edge = self.edge(edge);
                self.jump();
                local(Some(edge), None)
            }
            Terminator::Branch {
                condition,
                then,
                otherwise,
            } => {
                let mut condition = self.scalar(*condition);
                let (mut taken, mut next) = (self.edge(then), self.edge(otherwise));
                if !falls(otherwise) {
                    condition = self.is_zero(condition);
                    std::mem::swap(&mut taken, &mut next);
                }
                self.branch(condition);
                local(Some(taken), Some(next))
            }
            Terminator::TileBranch {
                op,
                args,
                taken,
                next,
            } => {
                let (taken, next) = (self.edge(taken), next.as_ref().map(|e| self.edge(e)));
                let branch = self.named(op, args, data.location)?;
                self.required.insert(branch);
                local(Some(taken), next)
            }
            Terminator::Return(results) => {
                let linkage = &self.context.linkage[self.id];
                let pins = self.pins(results, &linkage.registers);
                self.jump();
                let (caller, resume) = linkage.returns[&block];
                let (caller, places) = &self.context.positions[&caller];
                let to = (
                    *caller,
                    places[resume].expect("a call has its resume block"),
                );
                Exit::Return { to, pins }
            }
            _ => {
                let is_last =
                    self.context.positions[&self.id].0.index() + 1 == self.context.positions.len();
                if following.is_some() || !is_last {
                    self.jump();
                }
                Exit::End
            }
        })
    }

    fn is_zero(&mut self, operand: Operand) -> Operand {
        let inputs = [operand, Operand::Immediate(0)];
        self.node(Operator::Compare(Comparison::Eq), DataType::U32, &inputs)
    }

    fn jump(&mut self) {
        self.branch(Operand::Immediate(1));
    }

    fn branch(&mut self, condition: Operand) {
        let branch = self.add(Operator::Branch, DataType::None, &[condition]);
        self.required.insert(branch);
    }

    fn edge(&mut self, edge: &ir::Edge) -> Edge {
        Edge {
            to: self.place(edge.to),
            arguments: edge.args.iter().map(|&arg| self.live_out(arg)).collect(),
        }
    }

    fn pins(&mut self, values: &[ir::Operand], registers: &[Register]) -> Vec<Pin> {
        let pin = |(&value, &register)| Pin {
            value: self.live_out(value),
            register,
        };
        values.iter().zip(registers).map(pin).collect()
    }

    fn live_out(&mut self, operand: ir::Operand) -> Value {
        let node = self.register(operand);
        self.exits.push(node);
        node
    }
}
