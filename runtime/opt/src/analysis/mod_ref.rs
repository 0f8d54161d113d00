//! What a call of each function may read and write, through its own callees too.
//!
//! A function's objects are those that any of its calls may give it, so the sets do not depend on the
//! caller. Frame objects that only their own function reaches are left out.

use super::call_graph::Reachable;
use super::effects::Effect;
use super::points_to::{Callers, PointsTo};
use super::polynomial::Polynomial;
use bowyer_ir::{
    Cfg, Function, FunctionId, Inst, MemoryOp, Object, Op, Pointees, Program, Terminator,
};
use bowyer_model::Isa;
use cranelift_entity::{EntitySet, SecondaryMap};
use std::collections::BTreeSet;

/// A larger set becomes all of memory, which keeps the work linear.
const MOST_OBJECTS: usize = 128;

/// A part of memory.
#[derive(Clone, Default, PartialEq)]
pub struct Reach {
    objects: BTreeSet<Object>,
    /// It includes every object that has escaped.
    has_unknown: bool,
    /// It includes some object that has escaped.
    has_escaped: bool,
    is_all: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct ModRef {
    pub reads: Reach,
    pub writes: Reach,
    /// Whether it may reach a recursive function. Such a call preserves no register.
    pub may_recurse: bool,
}

/// For a call of which nothing is known.
pub static ANYTHING: ModRef = ModRef {
    reads: Reach::ALL,
    writes: Reach::ALL,
    may_recurse: true,
};

#[derive(Default)]
pub struct ModRefs {
    /// Only for the functions that something may call.
    direct: SecondaryMap<FunctionId, Option<ModRef>>,
    indirect: ModRef,
}

impl ModRefs {
    pub fn new<'a>(
        program: &Program,
        reachable: &Reachable,
        isa: &Isa,
        callers_of: impl Fn(FunctionId) -> Callers<'a>,
    ) -> Self {
        let calls_in =
            |id: FunctionId| program.functions[id].insts().filter(|it| it.op == Op::Call);
        let mut all = ModRefs::default();
        if (reachable.functions.iter()).all(|&id| calls_in(id).next().is_none()) {
            return all;
        }
        let (pointed_to, recursive) = (
            reachable.address_taken(program),
            reachable.recursive(program),
        );
        let callees = reachable.functions.iter().flat_map(|&id| calls_in(id));
        let mut called = EntitySet::new();
        called.extend(callees.filter_map(Inst::callee));
        called.extend(pointed_to.iter().copied());
        let order = Vec::from_iter(
            reachable
                .functions
                .iter()
                .filter(|&&id| called.contains(id)),
        );
        for &&id in &order {
            let mut own = ModRef::of_body(id, &program.functions[id], callers_of(id), isa);
            own.may_recurse = recursive.contains(id);
            all.direct[id] = Some(own);
        }
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &&id in &order {
                let mut own = all.of_function(id).clone();
                calls_in(id).for_each(|call| own.add(all.of(call)));
                has_grown |= own != *all.of_function(id);
                all.direct[id] = Some(own);
            }
            let mut indirect = ModRef::default();
            (pointed_to.iter()).for_each(|&id| indirect.add(all.of_function(id)));
            has_grown |= indirect != all.indirect;
            all.indirect = indirect;
        }
        all
    }

    pub fn of(&self, call: &Inst) -> &ModRef {
        (call.callee()).map_or(&self.indirect, |id| self.of_function(id))
    }

    fn of_function(&self, id: FunctionId) -> &ModRef {
        self.direct[id].as_ref().unwrap_or(&ANYTHING)
    }
}

impl ModRef {
    /// What the function does besides calling.
    fn of_body(id: FunctionId, function: &Function, callers: Callers, isa: &Isa) -> Self {
        let points_to = PointsTo::new(id, function, &Cfg::new(function), Some(callers));
        let mut own = ModRef::default();
        for inst in function.insts() {
            if let Some(parts) = inst.memory_op() {
                own.insert(&parts, &points_to);
            } else if matches!(inst.op, Op::Fence | Op::Tile(_))
                && matches!(Effect::of(inst, isa), Effect::Load | Effect::Opaque)
            {
                (own.reads, own.writes) = (Reach::ALL, Reach::ALL);
            }
        }
        // The host may look at any memory once the program has ended.
        let mut ends = function
            .layout
            .iter()
            .map(|&it| &function.blocks[it].terminator);
        own.reads.is_all |= ends.any(|it| matches!(it, Terminator::Exit(_)));
        own
    }

    pub fn of_access(access: &MemoryOp, points_to: &PointsTo) -> Self {
        let mut own = ModRef::default();
        own.insert(access, points_to);
        own
    }

    fn insert(&mut self, access: &MemoryOp, points_to: &PointsTo) {
        // An empty polynomial leaves an address whose terms cancel unknown.
        let pointees = points_to.pointees(access.address, &Polynomial::constant(0));
        match access.stored {
            Some(_) => self.writes.insert(&pointees, points_to),
            None => self.reads.insert(&pointees, points_to),
        }
    }

    pub fn may_write(&self) -> bool {
        self.writes != Reach::default()
    }

    /// Whether it may touch any memory at all.
    pub fn is_unbounded(&self) -> bool {
        self.reads.is_all || self.writes.is_all
    }

    pub fn without(&self, is_left_out: impl Fn(Object) -> bool) -> Self {
        let mut rest = self.clone();
        for reach in [&mut rest.reads, &mut rest.writes] {
            reach.objects.retain(|&it| !is_left_out(it));
        }
        rest
    }

    pub fn add(&mut self, other: &ModRef) {
        self.reads.add(&other.reads);
        self.writes.add(&other.writes);
        self.may_recurse |= other.may_recurse;
    }
}

impl Reach {
    const ALL: Reach = Reach {
        objects: BTreeSet::new(),
        has_unknown: true,
        has_escaped: true,
        is_all: true,
    };

    /// Whether a callee that touches this may touch what the caller's pointer points into.
    pub fn meets(&self, pointees: &Pointees, caller: &PointsTo) -> bool {
        let is_private = |&object: &Object| caller.is_private(object);
        if !pointees.has_unknown && pointees.objects.iter().all(is_private) {
            return false;
        }
        let is_listed = |&object: &Object| self.objects.contains(&canonical(object));
        self.is_all
            || self.has_unknown && pointees.has_escaped
            || self.has_escaped && pointees.has_unknown
            || pointees.objects.iter().any(is_listed)
    }

    pub fn overlaps(&self, other: &Reach) -> bool {
        let covers = |a: &Reach, b: &Reach| {
            a.is_all && *b != Reach::default() || a.has_unknown && b.has_escaped
        };
        covers(self, other) || covers(other, self) || !self.objects.is_disjoint(&other.objects)
    }

    /// Whether it has such an object other than through an unknown pointer.
    pub fn may_name(&self, is_wanted: impl Fn(Object) -> bool) -> bool {
        self.is_all || self.objects.iter().any(|&it| is_wanted(it))
    }

    fn insert(&mut self, pointees: &Pointees, points_to: &PointsTo) {
        self.has_unknown |= pointees.has_unknown;
        self.has_escaped |= pointees.has_escaped;
        for &object in &pointees.objects {
            match object {
                // Whatever a `restrict` parameter is given has escaped.
                Object::Restrict(_) => (self.has_unknown, self.has_escaped) = (true, true),
                _ if points_to.is_private(object) => {}
                _ => _ = self.objects.insert(canonical(object)),
            }
        }
    }

    fn add(&mut self, other: &Reach) {
        self.objects.extend(&other.objects);
        self.has_unknown |= other.has_unknown;
        self.has_escaped |= other.has_escaped;
        if self.is_all || other.is_all || self.objects.len() > MOST_OBJECTS {
            *self = Reach::ALL;
        }
    }
}

/// The program's array arguments may all be one array.
fn canonical(object: Object) -> Object {
    match object {
        Object::Argument(_) => Object::Argument(0),
        other => other,
    }
}
