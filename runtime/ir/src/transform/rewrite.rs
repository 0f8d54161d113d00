//! Edits that keep a function in SSA form: replacing values, and dropping what is not needed.

use crate::{Binary, Block, BlockData, Cfg, Edge, Function, Inst, Op, Operand, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

/// Values, each with an operand of its own type to take its place.
#[derive(Default)]
pub struct Substitution {
    replacements: SecondaryMap<Value, Option<Operand>>,
    has_entries: bool,
}

impl Substitution {
    pub fn insert(&mut self, value: Value, replacement: Operand) {
        self.replacements[value] = Some(self.resolve(replacement));
        self.has_entries = true;
    }

    pub fn contains(&self, value: Value) -> bool {
        self.replacements[value].is_some()
    }

    pub fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(next) = operand
            .as_value()
            .and_then(|value| self.replacements[value])
        {
            operand = next;
        }
        operand
    }
}

/// What becomes live when a value does.
#[derive(Clone, Copy, Default)]
enum Definition {
    #[default]
    /// Nothing more: the instruction that defines it is needed anyway.
    Needed,
    Param(Block, usize),
    Inst(Block, usize),
}

impl Function {
    /// Replaces uses; definitions are the caller's to remove. Returns whether there was anything.
    pub fn substitute(&mut self, substitution: Substitution) -> bool {
        if !substitution.has_entries {
            return false;
        }
        for (value, replacement) in substitution.replacements.iter() {
            if let Some(new_value) = replacement.and_then(|it| substitution.resolve(it).as_value())
            {
                self.pass_name(value, new_value);
            }
        }
        for &block in &self.layout {
            let data = &mut self.blocks[block];
            let mut copies = Vec::new();
            for (index, inst) in data.insts.iter_mut().enumerate() {
                for arg in inst.args.iter_mut().filter(|arg| arg.as_value().is_some()) {
                    *arg = substitution.resolve(*arg);
                    if arg.as_value().is_none() && inst.op.needs_register_for(*arg) {
                        let copy = self.values.push(arg.type_in(&self.values));
                        copies.push((
                            index,
                            Inst::new(Op::Copy, &[*arg], Some(copy), inst.location),
                        ));
                        *arg = copy.into();
                    }
                }
            }
            for (index, copy) in copies.into_iter().rev() {
                data.insts.insert(index, copy);
            }
            data.terminator
                .map_operands(|operand| substitution.resolve(operand));
        }
        true
    }

    /// Removes the phis and instructions on which no terminator or `needed` instruction depends.
    pub fn remove_dead_code(&mut self, needed: impl Fn(&Inst) -> bool) {
        let incoming = self.incoming_edges();
        let mut definitions = SecondaryMap::<Value, Definition>::with_capacity(self.values.len());
        let mut pending: Vec<Operand> = self.params().iter().map(|&param| param.into()).collect();
        for &block in &self.layout {
            let data = &self.blocks[block];
            for (index, &param) in data.params.iter().enumerate() {
                definitions[param] = Definition::Param(block, index);
            }
            for (index, inst) in data.insts.iter().enumerate() {
                if needed(inst) {
                    pending.extend(&inst.args);
                } else {
                    for &result in &inst.results {
                        definitions[result] = Definition::Inst(block, index);
                    }
                }
            }
            pending.extend(data.terminator.operands());
        }
        let mut live = EntitySet::new();
        while let Some(operand) = pending.pop() {
            match operand
                .as_value()
                .filter(|&value| live.insert(value))
                .map(|value| definitions[value])
            {
                Some(Definition::Param(block, index)) => {
                    pending.extend(incoming[block].iter().map(|edge| edge.args[index]))
                }
                Some(Definition::Inst(block, index)) => {
                    pending.extend(&self.blocks[block].insts[index].args)
                }
                _ => {}
            }
        }
        for &block in &self.layout {
            let is_used = |inst: &Inst| inst.results.iter().any(|&result| live.contains(result));
            self.blocks[block]
                .insts
                .retain(|inst| is_used(inst) || needed(inst));
        }
        self.retain_params(|param| live.contains(param));
    }

    pub fn remove_unreachable_blocks(&mut self) {
        let cfg = Cfg::new(self);
        for &block in self
            .layout
            .iter()
            .filter(|&&block| !cfg.is_reachable(block))
        {
            self.blocks[block] = BlockData::default();
        }
        self.layout.retain(|&block| cfg.is_reachable(block));
    }

    /// Removes the phis that can only have one value. Returns whether there were any.
    pub fn remove_trivial_phis(&mut self, cfg: &Cfg) -> bool {
        let incoming = self.incoming_edges();
        let mut substitution = Substitution::default();
        let mut removed = EntitySet::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for (index, &param) in self.blocks[block].params.iter().enumerate() {
                    let args = incoming[block]
                        .iter()
                        .map(|edge| substitution.resolve(edge.args[index]));
                    let mut others = args.filter(|&arg| arg != param.into());
                    if !substitution.contains(param)
                        && let Some(only) = others.next()
                        && others.all(|arg| arg == only)
                        && self.type_of(only) == self.values[param]
                    {
                        substitution.insert(param, only);
                        changed = removed.insert(param);
                    }
                }
            }
        }
        if substitution.has_entries {
            self.retain_params(|param| !removed.contains(param));
        }
        self.substitute(substitution)
    }

    /// Gives the instruction results of these types, and puts it at the end of a block.
    pub fn append_inst(
        &mut self,
        block: Block,
        mut inst: Inst,
        results: &[Type],
    ) -> SmallVec<[Operand; 1]> {
        inst.results = results.iter().map(|&ty| self.values.push(ty)).collect();
        let results = inst.results.iter().map(|&it| it.into()).collect();
        self.blocks[block].insts.push(inst);
        results
    }

    /// Computes `a op b` at the end of a block.
    pub fn append_binary(&mut self, block: Block, op: Binary, a: Operand, b: Operand) -> Operand {
        let result = self.values.push(if op.is_comparison() {
            Type::I32
        } else {
            self.type_of(a)
        });
        let data = &mut self.blocks[block];
        data.insts.push(Inst::new(
            Op::Binary(op),
            &[a, b],
            Some(result),
            data.location,
        ));
        result.into()
    }

    pub fn use_counts(&self) -> SecondaryMap<Value, u32> {
        let mut counts = SecondaryMap::with_capacity(self.values.len());
        self.for_each_operand(|operand| {
            operand
                .as_value()
                .into_iter()
                .for_each(|value| counts[value] += 1)
        });
        counts
    }

    /// For each block, the edges that pass it arguments.
    pub fn incoming_edges(&self) -> SecondaryMap<Block, Vec<&Edge>> {
        let mut incoming = SecondaryMap::<Block, Vec<&Edge>>::new();
        let edges = self
            .layout
            .iter()
            .flat_map(|&block| self.blocks[block].terminator.edges());
        edges
            .filter(|edge| !edge.args.is_empty())
            .for_each(|edge| incoming[edge.to].push(edge));
        incoming
    }

    fn retain_params(&mut self, keep: impl Fn(Value) -> bool) {
        for &block in &self.layout {
            let mut terminator = std::mem::take(&mut self.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                let mut params = self.blocks[edge.to].params.iter();
                edge.args
                    .retain(|_| params.next().is_some_and(|&param| keep(param)));
            }
            self.blocks[block].terminator = terminator;
        }
        for &block in &self.layout {
            self.blocks[block].params.retain(|&param| keep(param));
        }
    }
}
