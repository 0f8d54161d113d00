//! How control leaves a block: the closing branch, the edges' arguments and the pins.

use super::selector::Selector;
use crate::call_tables::table_footprint;
use crate::jumps::Jump;
use crate::unsupported::Unsupported;
use bowyer_ir::{self as ir, Terminator};
use bowyer_machine::lir::{Callee, Edge, Exit, Operand, Pin, Table, Value};
use bowyer_model::{BinaryOp, Comparison, DataType, Operator, Register};
use cranelift_entity::EntityRef;

/// Stands for an address of code while an instruction is chosen to put it in a register.
const ANY_NUMBER: u32 = 0x1234_5679;
const ANY_ADDRESS: Operand = Operand::Immediate(ANY_NUMBER);

impl Selector<'_, '_> {
    /// Defines the address that the call of this function has linked, if it does.
    pub(super) fn define_link(&mut self) {
        let linkage = &self.context.linkage[self.id];
        if let Some((link, register)) = linkage.link.zip(linkage.way_back.link()) {
            let (value, entry) = (self.define_opaque(link), self.place(self.function.entry()));
            self.output.blocks[entry]
                .arrivals
                .push(Pin { value, register });
        }
    }

    pub(super) fn define_return_address(&mut self, value: ir::Value) {
        let node = self.number(ANY_NUMBER);
        let mut covers = self.labeller.dag.nodes[node].covers.clone();
        covers.retain(|it| it.operands.contains(&ANY_ADDRESS) && it.values().next().is_none());
        let operands = covers.iter_mut().flat_map(|it| &mut it.operands);
        (operands.filter(|it| **it == ANY_ADDRESS)).for_each(|it| *it = Operand::ReturnAddress);
        assert!(
            !covers.is_empty(),
            "every tile can put an immediate in a register"
        );
        let node = self.define_opaque(value);
        self.labeller.dag.nodes[node].covers = covers;
    }

    pub(super) fn call(&mut self, call: &ir::Inst, resume: ir::Block) -> Exit {
        let (calls, jumps) = (self.context.calls, self.context.jumps);
        let callee = calls.callee(self.id, call).expect("every callee is known");
        let (linkage, table) = (
            &self.context.linkage[callee],
            calls.tables.of_call(self.id, call),
        );
        let pins = self.pins(&call.args[1..], &linkage.registers);
        let link = linkage.way_back.link();
        let address = table.map(|_| self.register(call.args[0]));
        match (link, address) {
            (Some(link), _) => self.jump_by(jumps.call(link, address.is_none()), address),
            (None, Some(_)) => self.jump_by(jumps.to_register(), address),
            (None, None) => self.jump(),
        }
        self.define_arrivals(resume, &call.results, callee);
        Exit::Call {
            callee: table.map_or(
                Callee::Direct(self.context.positions[&callee].0),
                Callee::Among,
            ),
            pins,
            link,
            resume: self.place(resume),
        }
    }

    fn leave_function(&mut self, block: ir::Block, results: &[ir::Operand]) -> Exit {
        let linkage = &self.context.linkage[self.id];
        if let Some(&(caller, resume)) = linkage.returns.get(&block) {
            let pins = self.pins(results, &linkage.registers);
            self.jump();
            let (caller, places) = &self.context.positions[&caller];
            let resume = places[resume].expect("a call has its resume block");
            let to = Some((*caller, resume));
            return Exit::Return { to, pins };
        }
        let (&address, results) = results.split_last().expect("it names its way back");
        let pins = self.pins(results, &linkage.registers);
        let link = linkage.way_back.link();
        let is_leaf = self.context.calls.callees[self.id].is_empty();
        let address = self.register(address);
        self.jump_by(self.context.jumps.back_from(link, is_leaf), Some(address));
        Exit::Return { to: None, pins }
    }

    /// There is a case for the offset of each entry.
    fn jump_table(&mut self, offset: ir::Operand, cases: &[(u64, ir::Edge)]) -> Exit {
        let table = Table {
            address: self.layout.allocate(4 * cases.len() as u32, 4),
            entries: cases.iter().map(|it| self.place(it.1.to)).collect(),
        };
        let (add, offset) = (
            Operator::Binary(BinaryOp::Add),
            Operand::Value(self.register(offset)),
        );
        let entry = self.node(
            add,
            DataType::U32,
            &[offset, Operand::Immediate(table.address)],
        );
        let address = self.add(Operator::Load, DataType::U32, &[entry]);
        self.footprints.insert(address, table_footprint());
        self.jump_by(self.context.jumps.to_register(), Some(address));
        let mut targets = table.entries.clone();
        targets.sort_unstable();
        targets.dedup();
        let edge = |to| Edge {
            to,
            arguments: Vec::new(),
        };
        let edges = targets.into_iter().map(edge).collect();
        Exit::Switch { table, edges }
    }

    /// Ends the block with a jump to an address in a register, or else to where its exit says.
    fn jump_by(&mut self, jump: Option<&Jump>, address: Option<Value>) {
        let jump = jump.expect("the convention chose among the jumps that the tile has");
        let form = jump.to(address.map_or(Operand::Target, Operand::Value));
        let node = self.labeller.dag.opaque(Some(form));
        self.required.insert(node);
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
                let (mut taken, mut next) = (self.edge(then), self.edge(otherwise));
                let (first, mut tested) = (self.labeller.dag.nodes.len(), self.scalar(*condition));
                if !falls(otherwise) {
                    tested = self.is_zero(tested);
                    std::mem::swap(&mut taken, &mut next);
                }
                let branch = self.add(Operator::Branch, DataType::None, &[tested]);
                let branch = self.improve_branch(*condition, !falls(otherwise), first, branch);
                self.required.insert(branch);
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
            Terminator::Switch { value, cases, .. } => self.jump_table(*value, cases),
            Terminator::Return(results) => self.leave_function(block, results),
            _ => {
                let is_last =
                    self.context.positions[&self.id].0.index() + 1 == self.context.positions.len();
                if following.is_some() || !is_last || !self.context.is_alone {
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
        let branch = self.always_taken();
        self.required.insert(branch);
    }

    /// A branch on a number that is not 0, or else on a test that 0 is.
    pub(super) fn always_taken(&mut self) -> Value {
        let condition = match self
            .labeller
            .rules
            .can_cover(Operator::Branch, DataType::None)
        {
            true => Operand::Immediate(1),
            false => self.is_zero(Operand::Immediate(0)),
        };
        self.add(Operator::Branch, DataType::None, &[condition])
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
