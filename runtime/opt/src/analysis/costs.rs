//! The cost model: what the passes know of a tile's units, and estimates of how long code takes.

use bowyer_ir::{
    Binary, FloatBinary, Function, Inst, MemoryOp, Op, Operand, Type, Value, support_routine,
};
use bowyer_model::{Opcode, Target};
use rustc_hash::FxHashMap;

/// About how many operations a 64-bit one becomes.
const WIDE_OPERATIONS: usize = 4;

pub struct Costs {
    /// Whether it has every operation that the passes may add.
    pub is_complete: bool,
    has_floats: bool,
    /// The size of local memory in bytes.
    pub memory: u32,
    /// The registers in the smallest file of a unit that loads.
    pub address_registers: usize,
    /// The registers in all the files of the units that copy.
    pub registers: usize,
    /// How many units can run a typical operation.
    arithmetic_units: usize,
    loading: Units,
    computing: Units,
}

struct Units {
    count: u32,
    latency: u32,
}

impl Costs {
    /// `can_do` tells whether instruction selection can cover all of some 32-bit operations.
    pub fn new(target: &Target, mut can_do: impl FnMut(&[Op]) -> bool) -> Self {
        use Binary::*;
        let roles = &target.isa.roles;
        let placements = |opcode: Opcode| target.tables.placements_of(opcode).iter();
        let files = |opcode| {
            let units = placements(opcode).map(|p| &target.datapath.units[usize::from(p.unit)]);
            units.map(|unit| usize::from(unit.registers))
        };
        let units = |opcode| Units {
            count: placements(opcode).count().max(1) as u32,
            latency: placements(opcode)
                .map(|p| p.latency.into())
                .min()
                .unwrap_or(1),
        };
        let rows = target.tables.placements.iter();
        let mut counts: Vec<usize> = rows.map(|row| row.len()).filter(|&n| n > 0).collect();
        counts.sort_unstable();
        let added = [Add, Sub, Mul, Ne, LtS, LeS, MinS, MinU, MaxS, MaxU].map(Op::Binary);
        Costs {
            is_complete: can_do(&added) && can_do(&[Op::Select]),
            has_floats: can_do(&[FloatBinary::Add, FloatBinary::Mul].map(Op::Float)),
            memory: target.datapath.memory,
            address_registers: files(roles.load).min().unwrap_or(0),
            registers: files(roles.copy).sum(),
            arithmetic_units: counts.get(counts.len() / 2).copied().unwrap_or(1),
            loading: units(roles.load),
            computing: units(roles.copy),
        }
    }

    /// Whether legalisation will make the instruction a call of a support routine.
    pub fn becomes_call(&self, inst: &Inst, function: &Function) -> bool {
        support_routine(inst, function).is_some() && (!self.has_floats || is_wide(inst, function))
    }

    /// Roughly how many of the tile's operations an instruction takes.
    pub fn operations(&self, inst: &Inst, function: &Function) -> usize {
        let halves = if is_wide(inst, function) {
            WIDE_OPERATIONS
        } else {
            1
        };
        halves + guard_operations(inst) as usize
    }

    pub fn latency(&self, inst: &Inst) -> u32 {
        match inst.memory_op() {
            Some(_) => self.loading.latency,
            None => self.computing.latency,
        }
    }

    /// When an instruction can issue, given when each operand is ready.
    pub fn earliest_issue(&self, inst: &Inst, ready: impl Fn(Operand) -> u32) -> u32 {
        let latest = |operands: &[Operand]| operands.iter().map(|&it| ready(it)).max().unwrap_or(0);
        let Some(MemoryOp {
            guard: Some(guard),
            address,
            ..
        }) = inst.memory_op()
        else {
            return latest(&inst.args);
        };
        let address = latest(&address) + (guard_operations(inst) - 1) * self.computing.latency;
        latest(&inst.args).max(address.max(ready(guard)) + self.computing.latency)
    }

    /// The resource bound on the II of a loop with so many operations.
    pub fn least_interval(&self, accesses: usize, arithmetic: usize) -> usize {
        let memory = accesses.div_ceil(self.loading.count as usize);
        memory.max(arithmetic.div_ceil(self.arithmetic_units))
    }

    /// The first cycle in which an access can issue after so many others.
    pub fn access_slot(&self, accesses: u32) -> u32 {
        accesses / self.loading.count
    }

    /// Estimates the cycles of a block with these instructions and a branch on the `tested` operands.
    pub fn length<'i>(&self, insts: impl IntoIterator<Item = &'i Inst>, tested: &[Operand]) -> u32 {
        let mut ready = FxHashMap::<Value, u32>::default();
        let (mut length, mut accesses, mut others) = (0, 0, 0);
        let time = |ready: &FxHashMap<Value, u32>, operand: Operand| {
            let known = operand.as_value().and_then(|value| ready.get(&value));
            known.copied().unwrap_or(0)
        };
        for inst in insts {
            let mut issue = self.earliest_issue(inst, |operand| time(&ready, operand));
            if inst.memory_op().is_some() {
                issue = issue.max(self.access_slot(accesses));
                accesses = accesses.max(issue * self.loading.count) + 1;
                others += guard_operations(inst);
            } else {
                others += 1;
            }
            let end = issue + self.latency(inst);
            ready.extend(inst.result().map(|result| (result, end)));
            length = length.max(end);
        }
        let branches = tested.iter().map(|&operand| time(&ready, operand) + 1);
        branches.fold(length.max(others.div_ceil(self.computing.count)), u32::max)
    }
}

fn is_wide(inst: &Inst, function: &Function) -> bool {
    let results = inst.results.iter().map(|&result| result.into());
    let mut types = inst
        .args
        .iter()
        .copied()
        .chain(results)
        .map(|it| function.type_of(it));
    types.any(|ty| matches!(ty, Type::I64 | Type::F64))
}

/// A guard is lowered to a select of the address, after an addition if both its parts are values.
fn guard_operations(inst: &Inst) -> u32 {
    match inst.memory_op().filter(|parts| parts.guard.is_some()) {
        Some(parts) => 1 + u32::from(parts.address.iter().all(|it| it.as_value().is_some())),
        None => 0,
    }
}
