//! Which functions run, which call which, and which can be entered again before they return.

use crate::call_tables::CallTables;
use bowyer_ir::{FunctionId, Inst, Program, postorder};
use cranelift_entity::{EntitySet, SecondaryMap};
use std::collections::BTreeSet;

pub struct CallGraph {
    /// The functions that can run, the entry point first. Outside cycles, callers come first, and
    /// the functions of a cycle are together.
    pub order: Vec<FunctionId>,
    pub callees: SecondaryMap<FunctionId, Vec<FunctionId>>,
    pub tables: CallTables,
    /// The same number for functions that can reach each other.
    component: SecondaryMap<FunctionId, usize>,
}

impl CallGraph {
    /// Each call must be direct or go through one of the tables.
    pub fn new(program: &Program, mut tables: CallTables) -> Self {
        let mut callees = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
        let mut callers = callees.clone();
        let finished = postorder(program.entry, |id| {
            let insts = || program.functions[id].insts();
            let read = BTreeSet::from_iter(insts().filter_map(|it| tables.of_call(id, it)));
            let pointed_to = read
                .iter()
                .flat_map(|&it| &tables.tables[it].callees)
                .copied();
            let called = BTreeSet::from_iter(insts().filter_map(Inst::callee).chain(pointed_to));
            for &callee in &called {
                callees[id].push(callee);
                callers[callee].push(id);
            }
            called
        });

        tables.keep_read_by(&finished);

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
            tables,
            component,
        }
    }

    /// A function that the instruction may call. Any others have the same calling convention.
    pub fn callee(&self, caller: FunctionId, inst: &Inst) -> Option<FunctionId> {
        let table = self.tables.of_call(caller, inst);
        (table.map(|it| self.tables.tables[it].callees[0])).or(inst.callee())
    }

    /// Whether the instruction is a call that can enter `caller` again.
    pub fn call_reenters(&self, caller: FunctionId, inst: &Inst) -> bool {
        let table = self.tables.of_call(caller, inst);
        let pointed_to = table.iter().flat_map(|&it| &self.tables.tables[it].callees);
        (pointed_to.copied().chain(inst.callee())).any(|it| self.reenters(caller, it))
    }

    /// Whether a call from `caller` to `callee` can enter `caller` again.
    fn reenters(&self, caller: FunctionId, callee: FunctionId) -> bool {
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
