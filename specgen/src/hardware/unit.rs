//! The hardware of one kind of unit: shared operators, the multiplexers round them, and registers.

use super::bits::{Bit, Signal};
use super::mux::Mux;
use super::operator::{LANE_SIZES, OperatorKind};
use super::sink::{Destination, Sink};
use bowyer_model::{DataType, Opcode, UnitId};
use std::collections::BTreeMap;

/// An instruction is in stage 0 in the cycle in which it issues, and in the next stage in each after.
#[derive(Clone, Debug, Default)]
pub struct UnitDesign {
    /// The units that are built alike.
    pub members: Vec<UnitId>,
    pub forms: Vec<FormUse>,
    pub operators: Vec<Operator>,
    pub muxes: BTreeMap<Sink, Mux>,
    pub writes: Vec<Write>,
    /// The stage in which memory gives what is loaded.
    pub load_stage: u16,
}

/// An operation at a type.
#[derive(Clone, Debug)]
pub struct FormUse {
    pub opcode: Opcode,
    pub data_type: DataType,
    /// The operators that it uses, each after those that it reads.
    pub operators: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Operator {
    pub kind: OperatorKind,
    /// The stage in which it reads its inputs.
    pub first: u16,
    pub stages: u16,
    pub is_iterative: bool,
    /// The width of its ports.
    pub bits: usize,
    /// The most lanes that it computes at each of [`LANE_SIZES`].
    pub lanes: [usize; LANE_SIZES.len()],
    /// A bit for each mode in use.
    pub modes: u16,
}

impl Operator {
    /// The stage in which it gives its outputs.
    pub fn last(&self) -> u16 {
        self.first + self.stages - 1
    }

    /// The parameters of its module.
    pub fn parameters(&self) -> Vec<(String, usize)> {
        let lanes = LANE_SIZES.iter().zip(self.lanes);
        let mut all = vec![("BITS".into(), self.bits)];
        all.extend(lanes.map(|(size, lanes)| (format!("LANES{size}"), lanes)));
        all.push(("MODES".into(), self.modes.into()));
        if self.kind.is_staged() {
            all.push(("STAGES".into(), self.stages.into()));
            all.push(("ITERATIVE".into(), self.is_iterative.into()));
        }
        all
    }
}

/// Values that are complete in one stage, and then wait equally long for their latency to pass.
///
/// All the writes to a destination wait in one shift register, since no two land together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    pub destination: Destination,
    pub stage: u16,
    pub wait: u16,
}

impl UnitDesign {
    /// The stage in which a signal has its value. A later stage reads it through registers.
    pub fn stage_of(&self, signal: Signal) -> u16 {
        match signal {
            Signal::Output(operator, _) => self.operators[operator as usize].last(),
            Signal::Unshaped(write) => self.writes[write as usize].stage,
            Signal::Loaded => self.load_stage,
            _ => 0,
        }
    }

    /// For each signal that is read, and each delay from 0 up: which of its bits are read then or later.
    pub fn reads(&self) -> BTreeMap<Signal, Vec<Vec<bool>>> {
        let mut reads: BTreeMap<Signal, Vec<Vec<bool>>> = BTreeMap::new();
        for mux in self.muxes.values() {
            for &bit in mux.arms.iter().flatten() {
                let Bit::Wire { signal, index, .. } = bit else {
                    continue;
                };
                let (delay, index) = (
                    usize::from(mux.stage - self.stage_of(signal)),
                    usize::from(index),
                );
                let delays = reads.entry(signal).or_default();
                delays.resize(delays.len().max(delay + 1), Vec::new());
                for bits in &mut delays[..=delay] {
                    bits.resize(bits.len().max(index + 1), false);
                    bits[index] = true;
                }
            }
        }
        reads
    }

    /// Each destination, with the most cycles that a value waits for it.
    pub fn destinations(&self) -> BTreeMap<Destination, u16> {
        let mut waits = BTreeMap::new();
        for write in &self.writes {
            let longest = waits.entry(write.destination).or_insert(0);
            *longest = write.wait.max(*longest);
        }
        waits
    }

    /// The last stage in which the instruction decides anything.
    pub fn last_stage(&self) -> u16 {
        self.muxes.values().map(|it| it.stage).max().unwrap_or(0)
    }
}
