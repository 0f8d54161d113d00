//! The tables through which calls find the code of the function that a pointer names.

use bowyer_ir::{Footprint, FunctionId, Inst, Op, Pointees, Value};
use bowyer_machine::lir::{self, TableId};
use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Default)]
pub struct CallTables {
    pub tables: PrimaryMap<TableId, CallTable>,
    /// The table that a call's address was loaded from, by the caller and that address.
    pub lookups: FxHashMap<(FunctionId, Value), TableId>,
}

/// Its functions have the same parameters and results, and are in no other table.
pub struct CallTable {
    pub address: u32,
    pub entries: Vec<FunctionId>,
    /// The entries without repeats.
    pub callees: Vec<FunctionId>,
}

impl CallTables {
    pub fn of_call(&self, caller: FunctionId, inst: &Inst) -> Option<TableId> {
        let address = inst
            .args
            .first()
            .filter(|_| inst.op == Op::Call)?
            .as_value()?;
        self.lookups.get(&(caller, address)).copied()
    }

    /// Empties the tables that only other functions read.
    pub fn keep_read_by(&mut self, functions: &[FunctionId]) {
        let functions = FxHashSet::from_iter(functions);
        self.lookups
            .retain(|(caller, _), _| functions.contains(caller));
        let read = FxHashSet::from_iter(self.lookups.values());
        for (_, table) in self.tables.iter_mut().filter(|it| !read.contains(&it.0)) {
            table.entries.clear();
            table.callees.clear();
        }
    }

    /// The tables, with each function by its place in the code.
    pub fn placed(
        &self,
        place: impl Fn(FunctionId) -> lir::FunctionId,
    ) -> PrimaryMap<TableId, lir::Table<lir::FunctionId>> {
        let placed = |table: &CallTable| lir::Table {
            address: table.address,
            entries: table.entries.iter().map(|&id| place(id)).collect(),
        };
        self.tables.values().map(placed).collect()
    }

    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        self.tables.values().flat_map(|it| &it.callees).copied()
    }
}

/// The footprint of a load from a table of code addresses, which no store can reach.
pub fn table_footprint() -> Arc<Footprint> {
    Arc::new(private_footprint())
}

/// That of a load from memory that lowering has set aside, which the program's own accesses never reach.
pub fn private_footprint() -> Footprint {
    Footprint {
        pointees: Pointees {
            objects: Default::default(),
            has_unknown: false,
            has_escaped: false,
            sources: 0,
            aliases: 0,
            restrictions: Default::default(),
            restrictions_in_loop: None,
        },
        name: None,
        base: u32::MAX,
        offset: 0,
        size: 4,
        stride: None,
        trips: None,
        cannot_fault: false,
        is_store: false,
        never_faults: false,
        writes_back: false,
        safe_distance: 0,
    }
}
