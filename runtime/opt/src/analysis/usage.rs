//! How the whole program uses each object: whether it may change, and whether a loop may access it.

use super::call_graph::Reachable;
use super::control_flow::ControlFlow;
use super::points_to::PointsTo;
use super::summaries::Summaries;
use bowyer_ir::{FunctionId, Object, Program};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

pub struct Usage<'a> {
    /// Those that are stored to, or read by a volatile load.
    changing: FxHashSet<Object>,
    /// Those that are accessed in a loop, or in a function that a loop calls.
    repeated: FxHashSet<Object>,
    escaped: &'a FxHashSet<Object>,
}

impl<'a> Usage<'a> {
    pub fn new(program: &Program, reachable: &Reachable, summaries: &'a Summaries) -> Self {
        let mut usage = Usage {
            changing: FxHashSet::default(),
            repeated: FxHashSet::default(),
            escaped: summaries.callers_of(program.entry).escaped,
        };
        let mut called_in_loops = EntitySet::new();
        for &id in reachable.functions.iter().rev() {
            usage.add(program, id, summaries, &mut called_in_loops);
        }
        usage
    }

    pub fn may_change(&self, object: Object) -> bool {
        self.changing.contains(&object) || self.escaped.contains(&object)
    }

    pub fn may_be_in_loop(&self, object: Object) -> bool {
        self.repeated.contains(&object) || self.escaped.contains(&object)
    }

    fn add(
        &mut self,
        program: &Program,
        id: FunctionId,
        summaries: &Summaries,
        called_in_loops: &mut EntitySet<FunctionId>,
    ) {
        let function = &program.functions[id];
        let flow = ControlFlow::new(function);
        let points_to = PointsTo::new(id, function, &flow.cfg, Some(summaries.callers_of(id)));
        for &block in &function.layout {
            let repeats = called_in_loops.contains(id) || flow.loops.depth(block) > 0;
            for inst in &function.blocks[block].insts {
                called_in_loops.extend(inst.callee().filter(|_| repeats));
                let Some(parts) = inst.memory_op() else {
                    continue;
                };
                let objects = parts.address.map(|it| points_to.of(it).objects);
                if parts.stored.is_some() || parts.access.volatile {
                    self.changing.extend(objects.iter().flatten());
                }
                if repeats {
                    self.repeated.extend(objects.iter().flatten());
                }
            }
        }
    }
}
