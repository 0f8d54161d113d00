//! Function specialisation: gives each group of calls that agree its own copy of the callee.
//!
//! The pass only copies functions and redirects calls. `arguments` and `summaries` then find what
//! holds in each copy, and so what its own calls pass. So one round deals with one level of calls.

use super::call_groups::{self, Group, Groups};
use crate::analysis::Settings;
use crate::analysis::call_graph::Reachable;
use crate::scalar::inline::size;
use bowyer_ir::{Function, FunctionId, Inst, Operand, Program, Symbol};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

/// Of one function of the source.
const MOST_CLONES: u32 = 3;
/// Sizes count instructions and blocks.
const LARGEST_CLONED: usize = 400;
/// The program may grow by this much, and by a quarter.
const GROWTH: usize = 600;

pub struct Cloner<'a> {
    settings: Settings<'a>,
    budget: usize,
    /// The function of the source that a clone stands for.
    originals: SecondaryMap<FunctionId, Option<FunctionId>>,
    counts: SecondaryMap<FunctionId, u32>,
    names: FxHashSet<String>,
}

impl<'a> Cloner<'a> {
    pub fn new(program: &Program, settings: Settings<'a>) -> Self {
        let size: usize = program.functions.values().map(size).sum();
        let functions = program.functions.values().map(|it| &it.name);
        let globals = program.globals.values().map(|it| &it.name);
        Cloner {
            settings,
            budget: GROWTH + size / 4,
            originals: SecondaryMap::new(),
            counts: SecondaryMap::new(),
            names: functions.chain(globals).cloned().collect(),
        }
    }

    /// Gives the clones, and the functions that have lost calls to them.
    pub fn run(&mut self, program: &mut Program) -> Vec<FunctionId> {
        let reachable = Reachable::new(program);
        let mut groups = call_groups::find(program, &reachable, self.settings);
        let mut chosen = self.choose(program, &reachable, &groups);
        let weight = |id: FunctionId| groups[id].iter().map(|it| it.weight).sum::<f64>();
        chosen.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
        let mut changed = Vec::new();
        for id in chosen {
            let clones = self.split(program, id, std::mem::take(&mut groups[id]));
            changed.extend((!clones.is_empty()).then_some(id).into_iter().chain(clones));
        }
        changed
    }

    /// The functions whose calls differ. Those that they call in turn wait for the next round.
    fn choose(&self, program: &Program, reachable: &Reachable, groups: &Groups) -> Vec<FunctionId> {
        let (mut chosen, mut waiting) = (Vec::new(), EntitySet::new());
        for &id in reachable.functions.iter().rev() {
            if !waiting.contains(id) && self.next_group(program, id, &groups[id]).is_some() {
                chosen.push(id);
                waiting.insert(id);
            }
            if waiting.contains(id) {
                waiting.extend(program.functions[id].insts().filter_map(Inst::callee));
            }
        }
        chosen
    }

    /// The heaviest group that runs, and knows more than all have in common, if a clone is allowed.
    fn next_group(&self, program: &Program, id: FunctionId, groups: &[Group]) -> Option<usize> {
        let mut common = groups.first()?.facts.clone();
        common.retain(|fact| groups.iter().all(|it| it.facts.contains(fact)));
        let is_allowed = self.counts[self.originals[id].unwrap_or(id)] < MOST_CLONES
            && self.can_afford(program, id);
        let gains = |it: &Group| it.weight > 0.0 && it.facts.len() > common.len();
        groups.iter().position(gains).filter(|_| is_allowed)
    }

    fn split(
        &mut self,
        program: &mut Program,
        id: FunctionId,
        mut groups: Vec<Group>,
    ) -> Vec<FunctionId> {
        let mut clones = Vec::new();
        while let Some(index) = self.next_group(program, id, &groups) {
            let total: f64 = groups.iter().map(|it| it.weight).sum();
            let group = groups.remove(index);
            let clone = self.copy(program, id, group.weight / total);
            for (caller, block, index) in group.calls {
                let call = &mut program.functions[caller].blocks[block].insts[index];
                call.args[0] = Operand::Address(Symbol::Function(clone), 0);
            }
            clones.push(clone);
        }
        clones
    }

    pub fn can_afford(&self, program: &Program, id: FunctionId) -> bool {
        size(&program.functions[id]) <= self.budget.min(LARGEST_CLONED)
    }

    /// The clone takes this share of the function's frequencies.
    pub fn copy(&mut self, program: &mut Program, id: FunctionId, share: f64) -> FunctionId {
        let (original, mut clone) = (
            self.originals[id].unwrap_or(id),
            program.functions[id].clone(),
        );
        let stem = &program.functions[original].name;
        let mut names = (1..).map(|number| format!("{stem}.{number}"));
        clone.name =
            (names.find(|it| self.names.insert(it.clone()))).expect("there is no last name");
        scale_frequencies(&mut clone, share);
        scale_frequencies(&mut program.functions[id], 1.0 - share);
        self.budget -= size(&clone);
        self.counts[original] += 1;
        let clone = program.functions.push(clone);
        self.originals[clone] = Some(original);
        clone
    }
}

fn scale_frequencies(function: &mut Function, factor: f64) {
    for data in function.blocks.values_mut() {
        data.frequency = data.frequency.map(|it| it * factor);
    }
}
