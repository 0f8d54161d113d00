//! The little that the loop passes need to know of a tile, and a guess at how long code takes.

use bowyer_ir::{Binary, Inst, Op, Operand, Value};
use bowyer_model::{Opcode, Target};
use rustc_hash::FxHashMap;

pub struct Machine {
    /// Whether it has every operation that the passes may add.
    pub is_complete: bool,
    pub memory: u32,
    /// In the smallest file of a unit that loads.
    pub address_registers: usize,
    /// In all the files of the units that copy.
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

impl Machine {
    pub fn new(target: &Target, can_do: fn(&Target, &[Op]) -> bool) -> Self {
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
        Machine {
            is_complete: can_do(target, &added) && can_do(target, &[Op::Select]),
            memory: target.datapath.memory,
            address_registers: files(roles.load).min().unwrap_or(0),
            registers: files(roles.copy).sum(),
            arithmetic_units: counts.get(counts.len() / 2).copied().unwrap_or(1),
            loading: units(roles.load),
            computing: units(roles.copy),
        }
    }

    pub fn latency(&self, inst: &Inst) -> u32 {
        match inst.op {
            Op::Load(_) | Op::Store(_) => self.loading.latency,
            _ => self.computing.latency,
        }
    }

    /// The cycles per iteration that the units allow a loop of so many operations.
    pub fn least_interval(&self, accesses: usize, arithmetic: usize) -> usize {
        let memory = accesses.div_ceil(self.loading.count as usize);
        memory.max(arithmetic.div_ceil(self.arithmetic_units))
    }

    /// The first cycle in which an access can issue after so many others.
    pub fn turn(&self, accesses: u32) -> u32 {
        accesses / self.loading.count
    }

    /// Roughly the cycles of a block with these instructions and a branch on these operands.
    pub fn length<'i>(&self, insts: impl IntoIterator<Item = &'i Inst>, tested: &[Operand]) -> u32 {
        let mut ready = FxHashMap::<Value, u32>::default();
        let start = |ready: &FxHashMap<Value, u32>, args: &[Operand]| {
            let times = args.iter().filter_map(|arg| ready.get(&arg.as_value()?));
            times.max().copied().unwrap_or(0)
        };
        let (mut length, mut accesses, mut others) = (0, 0, 0u32);
        for inst in insts {
            let mut issue = start(&ready, &inst.args);
            if matches!(inst.op, Op::Load(_) | Op::Store(_)) {
                issue = issue.max(self.turn(accesses));
                accesses = accesses.max(issue * self.loading.count) + 1;
            } else {
                others += 1;
            }
            let end = issue + self.latency(inst);
            ready.extend(inst.result().map(|result| (result, end)));
            length = length.max(end);
        }
        let branch = start(&ready, tested) + u32::from(!tested.is_empty());
        length
            .max(branch)
            .max(others.div_ceil(self.computing.count))
    }
}
