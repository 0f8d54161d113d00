//! Which functions run, which call which, and which can be entered again before they return.

use bowyer_ir::{FunctionId, Inst, Program, postorder};
use cranelift_entity::{EntitySet, SecondaryMap};
use std::collections::BTreeSet;

pub struct CallGraph {
    /// The functions that can run, the entry point first. Outside cycles, callers come first, and
    /// the functions of a cycle are together.
    pub order: Vec<FunctionId>,
    pub callees: SecondaryMap<FunctionId, Vec<FunctionId>>,
    /// The same number for functions that can reach each other.
    component: SecondaryMap<FunctionId, usize>,
}

impl CallGraph {
    /// All calls must be direct.
    pub fn new(program: &Program) -> Self {
        let mut callees = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
        let mut callers = callees.clone();
        let finished = postorder(program.entry, |id| {
            let called = program.functions[id].insts().filter_map(Inst::callee);
            let called = BTreeSet::from_iter(called);
            for &callee in &called {
                callees[id].push(callee);
                callers[callee].push(id);
            }
            called
        });

        // Kosaraju's algorithm: in this order, a search from callees to callers finds one component.
        let (mut order, mut component) = (Vec::new(), SecondaryMap::new());
        let mut seen = EntitySet::new();
        for (number, &root) in finished.iter().rev().enumerate() {
            let mut pending = vec![root];
            while let Some(id) = pending.pop() {
                if seen.insert(id) {
                    order.push(id);
                    component[id] = number;
                    pending.extend(&callers[id]);
                }
            }
        }
        CallGraph {
            order,
            callees,
            component,
        }
    }

    /// Whether a call from `caller` to `callee` can enter `caller` again.
    pub fn reenters(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.component[caller] == self.component[callee]
    }

    pub fn is_recursive(&self, id: FunctionId) -> bool {
        self.callees[id].iter().any(|&to| self.reenters(id, to))
    }

    /// [`Self::order`], cut into the groups of functions that can reach each other.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &[FunctionId]> {
        self.order.chunk_by(|&a, &b| self.reenters(a, b))
    }
}
