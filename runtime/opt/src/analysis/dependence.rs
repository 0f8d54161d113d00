//! The footprint of each access: its objects, its address as a linear form, and its stride in a
//! loop. [`Footprint`] holds the alias and dependence tests themselves, which the scheduler shares.

use super::effects::ordinary_access;
use super::induction::{Affine, Induction};
use super::linear::LinearForms;
use super::points_to::PointsTo;
use super::polynomial::{Polynomial, Terms};
use bowyer_ir::{Block, Footprint, Function, MemoryOp, Operand};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

pub struct Dependences<'a> {
    pub forms: Rc<LinearForms>,
    pub points_to: PointsTo<'a>,
    /// A number for the symbolic part of each address seen so far.
    bases: RefCell<FxHashMap<Terms, u32>>,
}

/// An ordinary load or store.
#[derive(Clone)]
pub struct Reference {
    pub block: Block,
    /// The instruction's index in its block.
    pub position: usize,
    pub parts: MemoryOp,
    /// What is loaded or stored.
    pub value: Operand,
    /// The address in terms of the loop's iterations, where a pass may rebuild it from those.
    pub affine: Option<Affine>,
    pub footprint: Footprint,
}

impl Reference {
    pub fn is_store(&self) -> bool {
        self.parts.stored.is_some()
    }

    pub fn is_guarded(&self) -> bool {
        self.parts.guard.is_some()
    }
}

impl<'a> Dependences<'a> {
    pub fn new(forms: Rc<LinearForms>, points_to: PointsTo<'a>) -> Self {
        let bases = RefCell::default();
        Dependences {
            forms,
            points_to,
            bases,
        }
    }

    /// For comparing accesses regardless of loops.
    pub fn footprint(&self, parts: &MemoryOp) -> Footprint {
        self.footprint_in_loop(parts, &self.forms.address(parts.address), None)
    }

    /// The ordinary accesses of a block, which is part of the loop if one is given.
    pub fn references(
        &self,
        function: &Function,
        block: Block,
        of: Option<&Induction>,
    ) -> Vec<Reference> {
        let trips = of.and_then(Induction::trips);
        let around = of.map(|it| (it.header, it.hints(function)));
        let insts = function.blocks[block].insts.iter().enumerate();
        let references = insts.filter_map(|(position, inst)| {
            let parts = ordinary_access(inst)?;
            let address = self.forms.address(parts.address);
            let affine = of.and_then(|it| it.affine(&address));
            let mut footprint = self.footprint_in_loop(&parts, &address, affine.as_ref());
            footprint.pointees =
                (footprint.pointees).restricted(inst.restrictions, function, around);
            let affine =
                affine.filter(|it| !self.points_to.is_misleading(parts.address, &it.start));
            Some(Reference {
                block,
                position,
                parts,
                value: parts.stored.or(inst.result().map(Operand::from))?,
                affine,
                footprint: Footprint { trips, ..footprint },
            })
        });
        references.collect()
    }

    /// The accesses of a loop of one block. None of them can run on once it has left memory.
    pub fn references_of_loop(
        &self,
        function: &Function,
        of: &Induction,
        memory: u32,
    ) -> Vec<Reference> {
        let mut references = self.references(function, of.header, Some(of));
        let limits = [of.trips(), most_trips(&references, memory)];
        let trips = limits.into_iter().flatten().min();
        let promised = of.hints(function).safe_distance;
        for reference in &mut references {
            let varies = reference.footprint.stride != Some(0);
            reference.footprint.trips = trips;
            reference.footprint.safe_distance = if varies { promised.into() } else { 0 };
        }
        references
    }

    fn footprint_in_loop(
        &self,
        parts: &MemoryOp,
        address: &Polynomial,
        affine: Option<&Affine>,
    ) -> Footprint {
        let stride = affine.and_then(Affine::stride);
        let start = affine.map_or(address, |affine| &affine.start);
        // Without a constant stride, offsets are only compared within an iteration.
        let compared = if stride.is_some() { start } else { address };
        let mut bases = self.bases.borrow_mut();
        let fresh = bases.len() as u32;
        Footprint {
            pointees: self.points_to.pointees(parts.address, start),
            name: None,
            base: *bases.entry(compared.terms.clone()).or_insert(fresh),
            offset: compared.constant,
            size: parts.access.bytes,
            stride,
            trips: None,
            cannot_fault: false,
            is_store: parts.stored.is_some(),
            never_faults: false,
            writes_back: parts.access.writes_back,
            safe_distance: 0,
        }
    }
}

/// How often these accesses can all run before one of them leaves a memory of this size, and faults.
pub fn most_trips(references: &[Reference], memory: u32) -> Option<u32> {
    // In a larger memory an address could wrap round into it again.
    let memory = Some(memory).filter(|&bytes| bytes <= 1 << 30)?;
    let certain = references
        .iter()
        .filter(|it| !it.is_guarded() && it.parts.access.speculation.is_none());
    let strides = certain.filter_map(|it| it.footprint.stride);
    Some(memory.checked_div(strides.map(i32::unsigned_abs).max()?)? + 1)
}
