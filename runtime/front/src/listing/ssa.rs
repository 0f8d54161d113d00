//! Statements over variables to the IR. Moves vanish, and operations keep their names.

use super::flow::{Exit, Flow, Input, Node, Operation, Statement, Variable};
use super::liveness::Liveness;
use crate::tile_code::infer_widths;
use bowyer_ir::{
    Block, Builder, Edge, Function, FunctionId, Inst, Location, Op, Operand, Symbol, Terminator,
    TileOp, Type, Value,
};
use bowyer_model::{Isa, OperandKind, Width};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

/// A function for each procedure, under the same number, and then the entry point.
pub fn functions(flow: &Flow, isa: &Isa) -> (PrimaryMap<FunctionId, Function>, FunctionId) {
    let liveness = Liveness::new(flow, isa);
    let mut functions = PrimaryMap::new();
    for (id, procedure) in &flow.procedures {
        let name = format!("procedure_at_{}", flow.nodes[procedure.entry].bundle);
        let inputs: Vec<_> = liveness.live_in[procedure.entry].iter().copied().collect();
        let (mut function, _) = build(flow, &liveness, isa, &name, procedure.entry, &inputs);
        function.results = vec![Type::I32; liveness.returned[id].len()];
        functions.push(function);
    }
    let entry = functions.push(main(flow, &liveness, isa).0);
    (functions, entry)
}

/// The entry point, and the node that each of its blocks stands for.
pub fn main(flow: &Flow, liveness: &Liveness, isa: &Isa) -> (Function, FxHashMap<Block, Node>) {
    let (mut function, nodes) = build(flow, liveness, isa, "main", Flow::START, &flow.arguments);
    function.results = flow.result.iter().map(|_| Type::I32).collect();
    (function, nodes)
}

fn build(
    flow: &Flow,
    liveness: &Liveness,
    isa: &Isa,
    name: &str,
    entry: Node,
    inputs: &[Variable],
) -> (Function, FxHashMap<Block, Node>) {
    let mut builder = Builder::new(name, Location::default());
    let nodes = flow.reachable(entry);
    let blocks = nodes
        .iter()
        .map(|&node| (node, builder.function.add_block()))
        .collect();
    let mut writer = Writer {
        flow,
        liveness,
        isa,
        builder,
        blocks,
        values: FxHashMap::default(),
    };
    for &input in inputs {
        let (param, variable) = (
            writer.builder.add_entry_param(Type::I32),
            writer.value(input),
        );
        writer.builder.assign(variable, param.into());
    }
    for &node in &nodes {
        writer.builder.start(writer.blocks[&node]);
        let (_, needed) = liveness.needed(flow, node, isa);
        needed
            .into_iter()
            .rev()
            .for_each(|statement| writer.statement(statement));
        let terminator = writer.exit(&flow.nodes[node].exit, entry == Flow::START);
        writer.builder.terminate(terminator);
    }
    let nodes = nodes
        .into_iter()
        .map(|node| (writer.blocks[&node], node))
        .collect();
    let mut function = writer.builder.finish();
    infer_widths(&mut function, isa);
    (function, nodes)
}

struct Writer<'a> {
    flow: &'a Flow,
    liveness: &'a Liveness,
    isa: &'a Isa,
    builder: Builder,
    blocks: FxHashMap<Node, Block>,
    values: FxHashMap<Variable, Value>,
}

impl Writer<'_> {
    fn statement(&mut self, statement: &Statement) {
        let result = statement.written().map(|variable| self.value(variable));
        match statement {
            Statement::Move { from, .. } => {
                let from = self.operand(*from);
                self.builder.push(Op::Copy, &[from], result);
            }
            Statement::Narrow { from, width, .. } => {
                let copy = self.isa.operation(self.isa.roles.copy);
                let op = match width {
                    Width::Scalar => Op::Bitcast,
                    _ => Op::Tile(TileOp::of(copy, width.spill_type())),
                };
                let from = self.value(*from);
                self.builder.push(op, &[from.into()], result);
            }
            Statement::Operation { operation, .. } => {
                let (op, args) = self.operation(operation);
                self.builder.push(Op::Tile(op), &args, result);
            }
        }
    }

    fn exit(&mut self, exit: &Exit, is_main: bool) -> Terminator {
        let Writer { flow, liveness, .. } = *self;
        match *exit {
            Exit::Jump(to) => Terminator::Jump(self.edge(to)),
            Exit::Branch {
                ref operation,
                taken,
                next,
            } => {
                let (op, args) = self.operation(operation);
                Terminator::TileBranch {
                    op,
                    args,
                    taken: self.edge(taken),
                    next: Some(self.edge(next)),
                }
            }
            Exit::Call { procedure, resume } => {
                let callee = Operand::Address(
                    Symbol::Function(FunctionId::from_u32(procedure.as_u32())),
                    0,
                );
                let inputs = self.operands(&liveness.live_in[flow.procedures[procedure].entry]);
                let call = Inst {
                    footprint: None,
                    restrictions: Default::default(),
                    op: Op::Call,
                    args: std::iter::once(callee).chain(inputs).collect(),
                    results: liveness.returned[procedure]
                        .iter()
                        .map(|&variable| self.value(variable))
                        .collect(),
                    location: self.builder.location,
                };
                let block = self.builder.block();
                self.builder.function.blocks[block].insts.push(call);
                Terminator::Jump(self.edge(resume))
            }
            Exit::Return(procedure) => {
                Terminator::Return(self.operands(&liveness.returned[procedure]))
            }
            Exit::End if is_main => Terminator::Return(self.operands(&flow.result)),
            Exit::End => {
                Terminator::Exit(self.operands(&flow.result).pop().unwrap_or(Operand::ZERO))
            }
            Exit::Trap => Terminator::Trap,
        }
    }

    fn operation(&mut self, operation: &Operation) -> (TileOp, Vec<Operand>) {
        self.builder.location = Location::new(0, operation.line);
        let declared = self.isa.operation(operation.opcode);
        let operands = declared.operands.iter().zip(&operation.operands);
        let args = operands
            .filter(|(kind, _)| **kind != OperandKind::Label)
            .map(|(_, &input)| self.operand(input));
        (TileOp::of(declared, operation.data_type), args.collect())
    }

    fn edge(&self, to: Node) -> Edge {
        Edge::to(self.blocks[&to])
    }

    fn operands<'v>(&mut self, variables: impl IntoIterator<Item = &'v Variable>) -> Vec<Operand> {
        variables
            .into_iter()
            .map(|&variable| self.value(variable).into())
            .collect()
    }

    fn operand(&mut self, input: Input) -> Operand {
        match input {
            Input::Variable(variable) => self.value(variable).into(),
            Input::Immediate(value) => Operand::i32(value.cast_signed()),
        }
    }

    fn value(&mut self, variable: Variable) -> Value {
        *self
            .values
            .entry(variable)
            .or_insert_with(|| self.builder.variable(Type::I32))
    }
}
