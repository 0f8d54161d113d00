//! The area of a kind of unit: its multiplexers, registers and decoder, and each of its operators.

use super::operators::{self, Wiring};
use super::terms::{Sum, when};
use bowyer_model::{Slot, Target};
use bowyer_specgen::hardware::{Bit, Mux, Signal, Sink, UnitDesign};
use std::collections::{BTreeMap, BTreeSet};

/// A kind of unit, with what is asked of it more than once.
pub struct Kind<'a> {
    pub design: &'a UnitDesign,
    pub slot: &'a Slot,
    reads: BTreeMap<Signal, Vec<Vec<bool>>>,
}

impl<'a> Kind<'a> {
    pub fn new(design: &'a UnitDesign, slot: &'a Slot) -> Self {
        let reads = design.reads();
        Kind {
            design,
            slot,
            reads,
        }
    }

    /// Each signal that it reads, and up to which bit.
    pub fn signals(&self) -> impl Iterator<Item = (Signal, usize)> {
        self.reads.iter().map(|(&it, delays)| (it, delays[0].len()))
    }

    /// The bits of each operand that comes through the interconnect.
    pub fn operands(&self) -> Vec<usize> {
        let operands = self
            .signals()
            .filter(|it| matches!(it.0, Signal::Operand(_)));
        operands.map(|it| it.1).collect()
    }

    pub fn operator_area(&self, index: usize) -> Sum {
        let operator = &self.design.operators[index];
        let varies = |input| {
            let mux = self.design.muxes.get(&Sink::Input(index as u32, input));
            let arms = mux.map_or(&[][..], |it| &it.arms);
            let varies = |bit: usize| {
                let at = |arm: &Vec<Bit>| arm.get(bit).copied().unwrap_or(Bit::Constant(false));
                (arms.iter()).any(|it| at(it).signal().is_some() || at(it) != at(&arms[0]))
            };
            (0..operator.bits).map(varies).collect()
        };
        let mut is_read = vec![false; operator.bits];
        for output in 0..operator.kind.outputs() {
            let delays = self.reads.get(&Signal::Output(index as u32, output));
            let bits = delays.into_iter().flat_map(|it| &it[0]);
            (is_read.iter_mut().zip(bits)).for_each(|(all, own)| *all |= own);
        }
        let varies = [varies(0), varies(1)];
        operators::area(operator, Some(&Wiring { varies, is_read }))
    }

    /// All but its operators.
    pub fn area(&self, target: &Target) -> Sum {
        let (design, mut sum) = (self.design, Sum::new("unit"));
        let mut stages = BTreeSet::new();
        for (&sink, mux) in &design.muxes {
            sum.add_scaled(&mux_area(sink, mux), 1.0);
            let opcodes = mux
                .choices
                .iter()
                .map(|&(form, arm)| (design.forms[form].opcode, arm));
            if mux.arms.len() > 1 {
                sum.add("selects", 2.0 * mux.arms.len() as f64);
                sum.add("choices", BTreeSet::from_iter(opcodes).len() as f64);
            }
            stages.insert(mux.stage);
        }
        sum.add(
            "codes",
            (2 * stages.len() * (self.slot.opcodes.len() + self.slot.types.len())) as f64,
        );
        sum.add(
            "immediates",
            2.0 * self.operands().iter().sum::<usize>() as f64,
        );
        let instruction = 1 + self.slot.opcode.bits + self.slot.data_type.bits;
        sum.add_flip_flops(f64::from(instruction) * f64::from(design.last_stage()));
        for (&signal, delays) in &self.reads {
            let held = delays[usize::from(signal != Signal::Answer)..]
                .iter()
                .flatten();
            sum.add_flip_flops(held.filter(|&&it| it).count() as f64);
        }
        for (destination, wait) in design.destinations() {
            use bowyer_specgen::hardware::Destination::*;
            let bits = destination.bits(target, design.members[0]) as f64;
            let writes = design
                .writes
                .iter()
                .filter(|it| it.destination == destination);
            sum.add("merges", 2.0 * bits * (writes.count() as f64 - 1.0));
            let registers = match destination {
                Fetch { latency } => f64::from(latency),
                _ => f64::from(wait) + when(destination == Result),
            };
            sum.add_flip_flops(bits * registers);
        }
        sum
    }
}

/// Bits whose arms are all alike share their gates, and so do arms that agree in a bit.
pub fn mux_area(sink: Sink, mux: &Mux) -> Sum {
    let mut sum = Sum::new("unit");
    if mux.arms.len() < 2 || mux.constants().is_some() {
        return sum;
    }
    let code = |bit: &Bit| {
        use std::hash::BuildHasher;
        fnv::FnvBuildHasher::default().hash_one(bit)
    };
    let (zero, one) = (code(&Bit::Constant(false)), code(&Bit::Constant(true)));
    let above = (!sink.ignores_upper_bits()).then_some(zero);
    let column = |bit| Vec::from_iter(mux.arms.iter().map(|arm| arm.get(bit).map(code).or(above)));
    for column in BTreeSet::from_iter((0..mux.bits()).map(column)) {
        let mut wires = Vec::from_iter(
            column
                .iter()
                .flatten()
                .filter(|&&it| it != zero && it != one),
        );
        let count = wires.len();
        wires.sort_unstable();
        wires.dedup();
        if wires.len() > 1 || count < column.iter().flatten().count() {
            sum.add("inputs", wires.len() as f64);
            sum.add("repeated inputs", (count - wires.len()) as f64 / 2.0);
        }
    }
    sum
}
