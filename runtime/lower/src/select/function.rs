//! Selects one function: builds its DAG block by block, and then emits the covers that are needed.

use super::cleanup::clean_up;
use super::cover::label::Labeller;
use super::grammar::missing;
use super::grammar::rules::Rules;
use super::pipelining::mark_for_pipelining;
use super::selector::{ProgramContext, Selector, Vectors};
use super::usage::find_uses;
use crate::unsupported::Unsupported;
use bowyer_ir::layout::Layout;
use bowyer_ir::{self as ir, Cfg, Op, Terminator};
use bowyer_machine::lir::{self, Operand, Value};
use bowyer_model::{DataType, Operator};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub fn select(
    id: ir::FunctionId,
    context: &ProgramContext,
    rules: &mut Rules,
    layout: &mut Layout,
) -> Result<lir::Function, Unsupported> {
    let function = &context.program.functions[id];
    let mut selector = Selector {
        id,
        function,
        context,
        target: rules.target,
        labeller: Labeller::new(rules),
        layout,
        uses: find_uses(function),
        operands: SecondaryMap::with_default(Operand::Target),
        locations: Vec::new(),
        footprints: FxHashMap::default(),
        required: EntitySet::new(),
        exits: Vec::new(),
        constants: FxHashMap::default(),
        vectors: Vectors::default(),
        output: lir::Function::default(),
    };
    selector.run()?;
    Ok(selector.output)
}

impl Selector<'_, '_> {
    fn run(&mut self) -> Result<(), Unsupported> {
        let function = self.function;
        self.output.name.clone_from(&function.name);
        self.output.location = function.location;
        self.output.inlined.clone_from(&function.inlined);
        self.output.blocks = function.layout.iter().map(|_| Default::default()).collect();
        let mut spans = Vec::new();
        for block in Cfg::new(function).order {
            let start = self.labeller.dag.nodes.len();
            self.block(block)?;
            spans.push((self.place(block), start..self.labeller.dag.nodes.len()));
        }
        let optional = self.emit(&spans)?;
        self.output.loops = self.loops();
        self.size_values();
        let order: Vec<_> = spans.iter().map(|span| span.0).collect();
        clean_up(&mut self.output, &optional, &order, &self.target.isa);
        self.mark_loops();
        Ok(())
    }

    /// Turns each needed node into an operation of the block whose span holds it. Gives the results
    /// of those that were only needed by others.
    fn emit(
        &mut self,
        spans: &[(lir::Block, Range<usize>)],
    ) -> Result<EntitySet<Value>, Unsupported> {
        let mut needed = self.required.clone();
        needed.extend(self.exits.iter().copied());
        let reduced = self.labeller.dag.reduce(&mut needed);
        reduced.map_err(|node| self.uncovered(node))?;
        let mut optional = EntitySet::new();
        for (block, span) in spans.iter().cloned() {
            for node in span.map(Value::new).filter(|&node| needed.contains(node)) {
                let alternatives = std::mem::take(&mut self.labeller.dag.nodes[node].covers);
                let Some(first) = alternatives.first() else {
                    continue;
                };
                let result = self.target.isa.operation(first.opcode).has_result();
                self.output.blocks[block].operations.push(lir::Operation {
                    alternatives,
                    result: result.then_some(node),
                    location: self.locations[node.index()],
                    footprint: self.footprints.remove(&node),
                });
                if !self.required.contains(node) {
                    optional.insert(node);
                }
            }
        }
        Ok(optional)
    }

    fn block(&mut self, block: ir::Block) -> Result<(), Unsupported> {
        let (data, place) = (&self.function.blocks[block], self.place(block));
        self.labeller.dag.block_start = self.labeller.dag.nodes.len();
        self.constants.clear();
        self.vectors.in_scratch = None;
        if block == self.function.entry() {
            self.define_arrivals(block, &data.params, self.id);
        } else {
            let params = data.params.iter().map(|&p| self.define_opaque(p)).collect();
            self.output.blocks[place].params = params;
        }
        let call = data.insts.last().filter(|inst| inst.op == Op::Call);
        for inst in &data.insts[..data.insts.len() - usize::from(call.is_some())] {
            self.instruction(inst)?;
            self.locations
                .resize(self.labeller.dag.nodes.len(), inst.location);
        }
        self.output.blocks[place].exit = match (call, &data.terminator) {
            (Some(call), Terminator::Jump(resume)) => self.call(call, resume.to),
            _ => self.exit(block)?,
        };
        self.output.blocks[place].frequency = data.frequency.unwrap_or(1.0);
        let location = call.map_or(data.location, |call| call.location);
        self.locations
            .resize(self.labeller.dag.nodes.len(), location);
        Ok(())
    }

    fn mark_loops(&mut self) {
        let jump = self.add(Operator::Branch, DataType::None, &[Operand::Immediate(1)]);
        let mut covers = self.labeller.dag.nodes[jump].covers.iter();
        let Some(jump) = covers.find(|cover| cover.values().next().is_none()) else {
            return;
        };
        for &block in &self.function.layout {
            if let Some(trips) = self.function.blocks[block].trips {
                let place = self.place(block);
                mark_for_pipelining(&mut self.output, place, trips, jump, &self.target.isa);
            }
        }
    }

    fn uncovered(&self, node: Value) -> Unsupported {
        let shape = self.labeller.dag.nodes[node].shape.as_ref();
        let shape = shape.expect("only a node with a shape needs a cover");
        let message = missing::for_operator(self.target, shape.operator, shape.data_type);
        Unsupported::at(self.locations[node.index()], message)
    }
}
