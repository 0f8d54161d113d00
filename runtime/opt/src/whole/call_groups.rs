//! Sorts the calls of each function into groups, by the facts that its loops could use.

use crate::analysis::call_graph::Reachable;
use crate::analysis::chances::USUAL_TRIPS;
use crate::analysis::demands::{self, Demand, Demands};
use crate::analysis::fields;
use crate::analysis::origin::Origin;
use crate::analysis::summaries::{Summaries, pointees_of, share_object};
use crate::analysis::{Context, Settings};
use bowyer_ir::{Block, Function, FunctionId, Inst, Object, Pointees, Program, Terminator};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::cell::LazyCell;

/// Keeps weights finite however deep calls and loops nest.
const HIGHEST_WEIGHT: f64 = 1e15;
/// Later parameters are not compared, which bounds the number of pairs.
const MOST_PARAMS: usize = 16;

/// What holds in a call, and the callee could use. Parameters are given by position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fact {
    Constant(usize, u64),
    /// An address modulo the size of a vector.
    Remainder(usize, u32),
    Apart(usize, usize),
    /// The object whose fields the callee reads.
    Instance(usize, Object),
}

/// The calls of one function that have the same facts.
#[derive(Clone, Default)]
pub struct Group {
    pub facts: Vec<Fact>,
    /// Each with its index in its block.
    pub calls: Vec<(FunctionId, Block, usize)>,
    /// How often they run in all.
    pub weight: f64,
}

/// For each function, its groups from the heaviest down.
pub type Groups = SecondaryMap<FunctionId, Vec<Group>>;

pub fn find(program: &Program, reachable: &Reachable, settings: Settings) -> Groups {
    let summaries = Summaries::new(program, reachable, settings.isa);
    Grouper::new(program, reachable, &summaries, settings).run(&summaries)
}

struct Grouper<'a> {
    program: &'a Program,
    reachable: &'a Reachable,
    settings: Settings<'a>,
    demands: Demands,
    groups: Groups,
    positions: FxHashMap<(FunctionId, Vec<Fact>), usize>,
}

impl<'a> Grouper<'a> {
    fn new(
        program: &'a Program,
        reachable: &'a Reachable,
        summaries: &Summaries,
        settings: Settings<'a>,
    ) -> Self {
        let by_call = LazyCell::new(|| fields::find(program, reachable, summaries).by_call);
        let is_field = |id, result| by_call.contains(&(id, result));
        let mut demands = demands::find(program, reachable, settings.isa, is_field);
        let recursive = reachable.recursive(program);
        for &id in &reachable.functions {
            if recursive.contains(id) || program.functions[id].is_routine() {
                demands[id].clear();
            }
        }
        Grouper {
            program,
            reachable,
            settings,
            demands,
            groups: SecondaryMap::new(),
            positions: FxHashMap::default(),
        }
    }

    fn run(mut self, summaries: &Summaries) -> Groups {
        let mut unseen = self.reachable.address_taken(self.program);
        unseen.push(self.program.entry);
        for id in unseen {
            self.group(id, Vec::new()).weight += 1.0;
        }
        for &id in self.reachable.functions.iter().rev() {
            self.add_calls(id, summaries);
        }
        for groups in self.groups.values_mut() {
            groups.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        }
        self.groups
    }

    fn add_calls(&mut self, id: FunctionId, summaries: &Summaries) {
        let (program, caller) = (self.program, &self.program.functions[id]);
        let context = Context::new(self.settings, &program.globals, id, Some(summaries));
        let entries: f64 = self.groups[id].iter().map(|it| it.weight).sum();
        for &block in &caller.layout {
            let insts = caller.blocks[block].insts.iter().enumerate();
            for (index, call, callee) in insts.filter_map(|(at, it)| Some((at, it, it.callee()?))) {
                let facts = match program.is_mismatched_call(caller, call) {
                    true => Vec::new(),
                    false => self.facts(caller, call, callee, &context),
                };
                let group = self.group(callee, facts);
                group.calls.push((id, block, index));
                group.weight += weight(caller, block, entries, &context);
            }
        }
    }

    fn group(&mut self, callee: FunctionId, facts: Vec<Fact>) -> &mut Group {
        let groups = &mut self.groups[callee];
        let position = self
            .positions
            .entry((callee, facts.clone()))
            .or_insert_with(|| {
                groups.push(Group {
                    facts,
                    ..Group::default()
                });
                groups.len() - 1
            });
        &mut groups[*position]
    }

    fn facts(
        &self,
        caller: &Function,
        call: &Inst,
        callee: FunctionId,
        context: &Context,
    ) -> Vec<Fact> {
        let vector = self.settings.costs.and_then(|it| it.vector_bytes);
        let function = &self.program.functions[callee];
        let (mut facts, mut pointers) = (Vec::new(), Vec::<(usize, Demand, Pointees)>::new());
        let passed = call.args[1..].iter().zip(&self.demands[callee]);
        for (index, (&arg, &demand)) in passed.enumerate().take(MOST_PARAMS) {
            let range = || context.ranges(caller).of(arg, &caller.values);
            let origin = || context.dependences(caller).points_to.of(arg);
            if demand.constant {
                facts.extend(range().as_constant().map(|it| Fact::Constant(index, it)));
            }
            if demand.instance
                && let Origin {
                    objects,
                    other: None,
                    ..
                } = origin()
                && let [object @ (Object::Global(_) | Object::Frame(..))] = objects[..]
            {
                facts.push(Fact::Instance(index, object));
            }
            if !demand.address || origin().is_number() {
                continue;
            }
            let known = vector.and_then(|bytes| range().remainder(bytes));
            facts.extend(known.map(|it| Fact::Remainder(index, it)));
            if !function.restrict.contains(&function.params()[index]) {
                let pointees = pointees_of(arg, &context.dependences(caller).points_to);
                let apart = (pointers.iter())
                    .filter(|it| (demand.stored || it.1.stored) && are_apart(&pointees, &it.2));
                facts.extend(apart.map(|it| Fact::Apart(it.0, index)));
                pointers.push((index, demand, pointees));
            }
        }
        facts
    }
}

/// Whether the summaries would tell two parameters apart that are only given these.
fn are_apart(a: &Pointees, b: &Pointees) -> bool {
    !a.has_unknown && !b.has_unknown && !share_object(a, b)
}

/// How often a block runs, in a function that is entered so often. One that ends the program counts
/// as cold.
fn weight(function: &Function, block: Block, entries: f64, context: &Context) -> f64 {
    let data = &function.blocks[block];
    let estimate = || {
        let depth = context.flow(function).loops.depth(block);
        (entries * USUAL_TRIPS.powi(depth.min(15) as i32)).min(HIGHEST_WEIGHT)
    };
    match data.terminator {
        Terminator::Trap | Terminator::Unreachable => 0.0,
        _ => data.frequency.unwrap_or_else(estimate),
    }
}
