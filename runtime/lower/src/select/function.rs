//! Selects one function: builds its DAG block by block, and then emits the covers that are needed.

use super::cleanup::clean_up;
use super::cover::label::Labeller;
use super::demote::demote;
use super::grammar::rules::Rules;
use super::pipelining::mark_for_pipelining;
use super::recompute::recompute;
use super::selector::{ProgramContext, Selector, Vectors};
use super::states;
use super::usage::find_uses;
use super::widths;
use crate::cuts::Cuts;
use crate::intervals::least_interval;
use crate::unsupported::Unsupported;
use bowyer_ir::layout::Layout;
use bowyer_ir::{self as ir, Cfg, Op, Terminator};
use bowyer_machine::lir::{self, Operand};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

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
        cuts: Cuts::new(function, &context.program.globals, &rules.matcher),
        spent: FxHashMap::default(),
        labeller: Labeller::new(rules),
        layout,
        uses: find_uses(function),
        operands: SecondaryMap::with_default(Operand::Target),
        locations: Vec::new(),
        footprints: FxHashMap::default(),
        results: FxHashMap::default(),
        sign_changed: EntitySet::new(),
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
        let mut optional = self.emit(&spans)?;
        self.output.loops = self.loops();
        self.size_values();
        let order: Vec<_> = spans.iter().map(|span| span.0).collect();
        if self.context.optimise {
            recompute(&mut self.output, &mut optional, self.target);
        }
        clean_up(&mut self.output, &optional, &order);
        self.limit_immediates()?;
        widths::assign(&mut self.output, &self.target.isa);
        widths::fit_to_units(&mut self.output, self.target, self.layout)?;
        states::assign(&mut self.output, &self.target.isa);
        demote(&mut self.output, &order, self.target, self.layout);
        self.mark_loops();
        Ok(())
    }

    fn block(&mut self, block: ir::Block) -> Result<(), Unsupported> {
        let (data, place) = (&self.function.blocks[block], self.place(block));
        self.labeller.dag.block_start = self.labeller.dag.nodes.len();
        self.constants.clear();
        self.spent.clear();
        self.vectors.in_scratch = None;
        if block == self.function.entry() {
            self.define_arrivals(block, &data.params, self.id);
            self.define_link();
        } else {
            let params = data.params.iter().map(|&p| self.define_opaque(p)).collect();
            self.output.blocks[place].params = params;
        }
        let recurrent = ir::recurrent_values(self.function, block);
        let interval = least_interval(self.function, block, self.target);
        for (&param, &node) in data.params.iter().zip(&self.output.blocks[place].params) {
            self.labeller.dag.nodes[node].delay = recurrent.contains(param).then_some(0);
        }
        let call = data.insts.last().filter(|inst| inst.op == Op::Call);
        for inst in &data.insts[..data.insts.len() - usize::from(call.is_some())] {
            let is_recurrent = inst.results.iter().any(|&it| recurrent.contains(it));
            self.labeller.interval = is_recurrent.then_some(interval);
            let addresses = &self.context.linkage[self.id].return_addresses;
            match inst.result().filter(|&it| addresses.contains(it)) {
                Some(address) => self.define_return_address(address),
                None => self.instruction(inst)?,
            }
            self.locations
                .resize(self.labeller.dag.nodes.len(), inst.location);
        }
        self.labeller.interval = None;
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
        let jump = self.always_taken();
        let mut covers = self.labeller.dag.nodes[jump].covers.iter();
        let Some(jump) = covers.find(|cover| cover.values().next().is_none()) else {
            return;
        };
        for &block in &self.function.layout {
            let (place, source) = (self.place(block), &self.function.blocks[block]);
            mark_for_pipelining(&mut self.output, place, source, jump, &self.target.isa);
        }
    }
}
