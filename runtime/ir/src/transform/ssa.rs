//! SSA construction, after Cytron, Ferrante, Rosen, Wegman and Zadeck.
//!
//! A reader or a pass may assign a value several times, as if it were a variable. Each such variable
//! gets a block parameter (a phi) at the iterated dominance frontier of its assignments. A walk of
//! the dominator tree then gives every assignment a new value, and every use the one that reaches it.

use crate::{Block, Cfg, Dominators, Function, Op, Operand, Substitution, Type, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;
use std::sync::Arc;

type BlockList = SmallVec<[Block; 2]>;

impl Function {
    /// Treats each value that is defined twice, or used where its definition does not dominate, as
    /// a variable that starts as 0. Copies into the values of `elided` disappear. All blocks of the
    /// layout must be reachable.
    pub fn restore_ssa(&mut self, elided: &EntitySet<Value>) {
        let cfg = Cfg::new(self);
        let dominators = Dominators::new(&cfg);
        let usage = find_usage(self, &dominators);
        let phis = place_phis(self, &usage, &frontiers(&cfg, &dominators));
        let copies = rename(self, &dominators, &usage, &phis, elided);
        self.substitute(copies);
        self.remove_dead_code(|_| true);
        self.remove_trivial_phis(&cfg);
    }
}

/// How a value is defined and used. One that is not a variable is left alone.
#[derive(Clone, Default)]
struct Usage {
    defined_in: BlockList,
    is_variable: bool,
    crosses_blocks: bool,
}

fn find_usage(function: &Function, dominators: &Dominators) -> SecondaryMap<Value, Usage> {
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
                let defining = usage.defined_in.last().copied();
                usage.crosses_blocks |= defining != Some(block);
                usage.is_variable |=
                    !defining.is_some_and(|defining| dominators.dominates(defining, block));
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
    elided: &EntitySet<Value>,
) -> Substitution {
    let values = &mut function.values;
    let mut renamer = Renamer {
        dominators,
        usages,
        values,
        source_names: &mut function.names,
        stacks: SecondaryMap::new(),
    };
    let mut copies = Substitution::default();
    for &block in &dominators.preorder {
        let data = &mut function.blocks[block];
        data.params
            .iter_mut()
            .for_each(|param| renamer.define(block, param));
        data.insts.retain_mut(|inst| {
            let is_elided = inst.op == Op::Copy && elided.contains(inst.results[0]);
            inst.args
                .iter_mut()
                .for_each(|arg| *arg = renamer.read(block, *arg));
            inst.results
                .iter_mut()
                .for_each(|result| renamer.define(block, result));
            let widens = || renamer.values[inst.results[0]] != inst.args[0].type_in(renamer.values);
            if is_elided && !widens() {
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
            .map_operands(|operand| renamer.read(block, operand));
    }
    copies
}

struct Renamer<'a> {
    dominators: &'a Dominators,
    usages: &'a SecondaryMap<Value, Usage>,
    values: &'a mut PrimaryMap<Value, Type>,
    source_names: &'a mut SecondaryMap<Value, Option<Arc<str>>>,
    /// Each variable's definitions. Those of finished subtrees are dropped when they are met.
    stacks: SecondaryMap<Value, Vec<(Block, Value)>>,
}

impl Renamer<'_> {
    fn define(&mut self, block: Block, value: &mut Value) {
        if self.usages[*value].is_variable {
            let name = self.values.push(self.values[*value]);
            self.source_names[name] = self.source_names[*value].clone();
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
            .pop_if(|(defining, _)| !self.dominators.dominates(*defining, block))
            .is_some()
        {}
        stack
            .last()
            .map_or(Operand::Const(self.values[variable], 0), |&(_, name)| {
                name.into()
            })
    }
}
