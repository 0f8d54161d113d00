//! What a pass knows of a function when it starts: its loops, and where its accesses point.

use super::Context;
use super::induction::{Affine, Induction};
use super::linear::{Forms, Linear, Terms};
use super::origin::Origins;
use crate::nest::Nest;
use bowyer_ir::{
    Access, Binary, Block, Footprint, Function, Inst, Loop, Loops, Op, Operand, Terminator, Type,
    Value,
};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

pub struct Survey<'c> {
    pub nest: Nest,
    pub forms: Forms,
    context: &'c Context<'c>,
    origins: Origins,

    /// For each address that is either a real one or the scratch word, the real one.
    guards: FxHashMap<Value, Operand>,
    bases: FxHashMap<Terms, u32>,
}

/// An ordinary load or store.
#[derive(Clone)]
pub struct Site {
    /// In its block.
    pub index: usize,
    pub access: Access,
    pub is_store: bool,
    /// What is loaded or stored.
    pub value: Operand,
    /// The real address, if the access goes to the scratch word when its condition fails.
    pub guarded: Option<Operand>,
    /// In terms of the loop's iterations, where that is possible.
    pub affine: Option<Affine>,
    pub footprint: Footprint,
}

impl<'c> Survey<'c> {
    /// Gives each loop a preheader first.
    pub fn new(function: &mut Function, context: &'c Context) -> Self {
        let nest = Nest::new(function);
        let mut guards = FxHashMap::default();
        for inst in nest
            .cfg
            .order
            .iter()
            .flat_map(|&b| &function.blocks[b].insts)
        {
            if let (Op::Select, &[_, a, b]) = (&inst.op, &inst.args[..])
                && context.is_scratch(a) != context.is_scratch(b)
            {
                let real = if context.is_scratch(a) { b } else { a };
                let inner = real.as_value().and_then(|value| guards.get(&value));
                guards.insert(inst.results[0], *inner.unwrap_or(&real));
            }
        }
        Survey {
            forms: Forms::new(function, &nest.cfg),
            origins: Origins::new(function, &nest.cfg, context.declared),
            bases: FxHashMap::default(),
            nest,
            context,
            guards,
        }
    }

    pub fn inner_loops(&self, function: &Function) -> Vec<Induction> {
        innermost(&self.nest.loops)
            .filter_map(|cycle| Induction::new(function, self, cycle))
            .collect()
    }

    /// The comparison that holds when a two-way branch goes from one block to the other.
    pub fn condition(
        &self,
        function: &Function,
        from: Block,
        to: Block,
    ) -> Option<(Binary, Linear, Linear)> {
        let Terminator::Branch {
            condition,
            then,
            otherwise,
        } = &function.blocks[from].terminator
        else {
            return None;
        };
        let compared = self.nest.binaries[condition.as_value()?]
            .filter(|&(op, a, _)| op.is_comparison() && function.type_of(a) == Type::I32);
        let (op, a, b) = compared.unwrap_or((Binary::Ne, *condition, Operand::ZERO));
        let op = if then.to == to { op } else { op.negated()? };
        (then.to != otherwise.to).then(|| (op, self.forms.of(a), self.forms.of(b)))
    }

    /// The ordinary accesses of a block, which is part of the loop if one is given.
    pub fn sites(
        &mut self,
        function: &Function,
        block: Block,
        of: Option<&Induction>,
    ) -> Vec<Site> {
        let insts = function.blocks[block].insts.iter().enumerate();
        let mut sites: Vec<Site> = insts
            .filter_map(|(index, inst)| self.site(function, index, inst, of))
            .collect();
        if let Some(induction) = of {
            let in_memory = self.most_trips(&sites).filter(|_| induction.is_one_block());
            let trips = induction.trips().into_iter().chain(in_memory).min();
            sites
                .iter_mut()
                .for_each(|site| site.footprint.trips = trips);
        }
        sites
    }

    /// How often these accesses can all run before one of them leaves memory, and faults.
    pub fn most_trips(&self, sites: &[Site]) -> Option<u32> {
        let memory = Some(self.context.machine.memory).filter(|&bytes| bytes <= 1 << 30)?;
        let certain = sites.iter().filter(|site| site.guarded.is_none());
        let strides = certain.filter_map(|site| site.footprint.stride);
        Some(memory.checked_div(strides.map(i32::unsigned_abs).max()?)? + 1)
    }

    fn site(
        &mut self,
        function: &Function,
        index: usize,
        inst: &Inst,
        of: Option<&Induction>,
    ) -> Option<Site> {
        let (access, is_store, value, [base, offset]) = match (&inst.op, &inst.args[..]) {
            (&Op::Load(access), &[base, offset]) => {
                (access, false, inst.results[0].into(), [base, offset])
            }
            (&Op::Store(access), &[value, base, offset]) => (access, true, value, [base, offset]),
            _ => return None,
        };
        if !self.context.is_ordinary_access(inst) {
            return None;
        }
        let guard = base.as_value().and_then(|base| self.guards.get(&base));
        let guarded = guard.copied().filter(|_| offset == Operand::ZERO);
        let address = self.forms.of(guarded.unwrap_or(base));
        let address = address.plus(&self.forms.of(offset), 1);
        let affine = of.and_then(|induction| induction.affine(&address));
        let start = affine.as_ref().map_or(&address, |affine| &affine.start);
        let (object, fresh) = (self.origins.object(start), self.bases.len() as u32);
        let footprint = Footprint {
            object,
            name: self.context.name(function, object, start),
            base: *self.bases.entry(start.terms.clone()).or_insert(fresh),
            offset: start.constant,
            size: access.bytes,
            stride: affine.as_ref().map(|affine| affine.step),
            trips: None,
        };
        Some(Site {
            index,
            access,
            is_store,
            value,
            guarded,
            affine,
            footprint,
        })
    }
}

impl Site {
    /// Whether the load can take this access's value, if they have the same address.
    pub fn can_serve(&self, load: &Site, function: &Function) -> bool {
        let ty = function.type_of(load.value);
        self.guarded.is_none()
            && self.footprint.base == load.footprint.base
            && self.access.bytes == load.access.bytes
            && function.type_of(self.value) == ty
            && (ty == Type::I32 || u32::from(load.access.bytes) * 8 == ty.bits())
    }

    /// What makes this access's value the one that the load would give, if anything must.
    pub fn extension(&self, load: &Site) -> Option<Op> {
        let Access { bytes, signed, .. } = load.access;
        let differs = self.is_store || self.access.signed != signed;
        (bytes < 4 && differs).then(|| Op::Extend {
            signed,
            bits: bytes * 8,
        })
    }
}

/// The loops that hold no other.
fn innermost(loops: &Loops) -> impl Iterator<Item = &Loop> {
    let parents = loops.loops.iter().filter_map(|cycle| cycle.parent);
    let mut outer = EntitySet::new();
    outer.extend(parents.map(|parent| loops.loops[parent].header));
    let is_inner = move |cycle: &&Loop| !outer.contains(cycle.header);
    loops.loops.iter().filter(is_inner)
}
