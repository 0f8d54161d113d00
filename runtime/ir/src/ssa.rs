//! SSA construction, after Cytron et al.: phis at dominance frontiers, then renaming.

use super::*;
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

type BlockList = SmallVec<[Block; 2]>;

impl Function {
    /// Treats each value that is defined twice, or used where its definition does not dominate, as
    /// a variable that starts as 0. Copies into the values of `free` disappear. All blocks of the
    /// layout must be reachable.
    pub fn restore_ssa(&mut self, free: &EntitySet<Value>) {
        let cfg = Cfg::new(self);
        let dominators = Dominators::new(&cfg);
        let usage = survey(self, &dominators);
        let phis = place_phis(self, &usage, &frontiers(&cfg, &dominators));
        let copies = rename(self, &dominators, &usage, &phis, free);
        self.substitute(copies);
        self.remove_dead_code(|_| true);
        self.remove_trivial_phis(&cfg);
    }
}

#[derive(Clone, Default)]
struct Usage {
    defined_in: BlockList,
    is_variable: bool,
    crosses_blocks: bool,
}

fn survey(function: &Function, dominators: &Dominators) -> SecondaryMap<Value, Usage> {
    type Usages = SecondaryMap<Value, Usage>;
    let mut usages = Usages::new();
    for &block in &dominators.preorder {
        let define = |usages: &mut Usages, values: &[Value]| {
            for &value in values {
                let usage = &mut usages[value];
                usage.is_variable |= !usage.defined_in.is_empty();
                usage.defined_in.push(block);
            }
        };
        let read = |usages: &mut Usages, operands: &[Operand]| {
            for value in operands.iter().filter_map(|operand| operand.as_value()) {
                let usage = &mut usages[value];
                let home = usage.defined_in.last().copied();
                usage.crosses_blocks |= home != Some(block);
                usage.is_variable |= !home.is_some_and(|home| dominators.dominates(home, block));
            }
        };
        let data = &function.blocks[block];
        define(&mut usages, &data.params);
        for inst in &data.insts {
            read(&mut usages, &inst.args);
            define(&mut usages, &inst.results);
        }
        read(&mut usages, data.terminator.operands());
        data.terminator
            .edges()
            .for_each(|edge| read(&mut usages, &edge.args));
    }
    usages
}

fn frontiers(cfg: &Cfg, dominators: &Dominators) -> SecondaryMap<Block, BlockList> {
    let mut frontiers = SecondaryMap::<Block, BlockList>::new();
    for &join in &cfg.order {
        for &from in &cfg.predecessors[join] {
            for block in std::iter::successors(Some(from), |&block| dominators.parent(block)) {
                if Some(block) == dominators.parent(join) || frontiers[block].last() == Some(&join)
                {
                    break;
                }
                frontiers[block].push(join);
            }
        }
    }
    frontiers
}

/// Appends variables to blocks' parameters, and returns those appended.
fn place_phis(
    function: &mut Function,
    usages: &SecondaryMap<Value, Usage>,
    frontiers: &SecondaryMap<Block, BlockList>,
) -> SecondaryMap<Block, Vec<Value>> {
    let mut phis = SecondaryMap::<Block, Vec<Value>>::new();
    for (variable, usage) in usages
        .iter()
        .filter(|(_, usage)| usage.is_variable && usage.crosses_blocks)
    {
        let mut pending = usage.defined_in.clone();
        pending.dedup();
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if phis[join].last() != Some(&variable) {
                    phis[join].push(variable);
                    pending.push(join);
                }
            }
        }
    }
    // In front, so that a parameter which already defines the variable prevails.
    for (block, variables) in phis.iter() {
        function.blocks[block]
            .params
            .splice(0..0, variables.iter().copied());
    }
    phis
}

/// Returns what the removed copies stood for.
fn rename(
    function: &mut Function,
    dominators: &Dominators,
    usages: &SecondaryMap<Value, Usage>,
    phis: &SecondaryMap<Block, Vec<Value>>,
    free: &EntitySet<Value>,
) -> Substitution {
    let values = &mut function.values;
    let mut names = Names {
        dominators,
        usages,
        values,
        in_source: &mut function.names,
        stacks: SecondaryMap::new(),
    };
    let mut copies = Substitution::default();
    for &block in &dominators.preorder {
        let data = &mut function.blocks[block];
        data.params
            .iter_mut()
            .for_each(|param| names.define(block, param));
        data.insts.retain_mut(|inst| {
            let is_free = inst.op == Op::Copy && free.contains(inst.results[0]);
            inst.args
                .iter_mut()
                .for_each(|arg| *arg = names.read(block, *arg));
            inst.results
                .iter_mut()
                .for_each(|result| names.define(block, result));
            let widens = || names.values[inst.results[0]] != inst.args[0].type_in(names.values);
            if is_free && !widens() {
                copies.insert(inst.results[0], inst.args[0]);
                return false;
            }
            true
        });
        for edge in data.terminator.edges_mut() {
            edge.args
                .splice(0..0, phis[edge.to].iter().map(|&variable| variable.into()));
        }
        data.terminator
            .map_operands(|operand| names.read(block, operand));
    }
    copies
}

struct Names<'a> {
    dominators: &'a Dominators,
    usages: &'a SecondaryMap<Value, Usage>,
    values: &'a mut PrimaryMap<Value, Type>,
    in_source: &'a mut SecondaryMap<Value, Option<Arc<str>>>,
    /// Each variable's definitions. Those of finished subtrees are dropped when they are met.
    stacks: SecondaryMap<Value, Vec<(Block, Value)>>,
}

impl Names<'_> {
    fn define(&mut self, block: Block, value: &mut Value) {
        if self.usages[*value].is_variable {
            let name = self.values.push(self.values[*value]);
            self.in_source[name] = self.in_source[*value].clone();
            self.stacks[*value].push((block, name));
            *value = name;
        }
    }

    fn read(&mut self, block: Block, operand: Operand) -> Operand {
        let Some(variable) = operand
            .as_value()
            .filter(|&value| self.usages[value].is_variable)
        else {
            return operand;
        };
        let stack = &mut self.stacks[variable];
        while stack
            .pop_if(|(home, _)| !self.dominators.dominates(*home, block))
            .is_some()
        {}
        stack
            .last()
            .map_or(Operand::Const(self.values[variable], 0), |&(_, name)| {
                name.into()
            })
    }
}
