//! The cost model: what the passes know of a tile's units, and estimates of how long code takes.

use super::loop_hardware::LoopHardware;
use bowyer_ir::forms::{AccessForms, branch_stall, branches_compare};
use bowyer_ir::{
    Binary, Cost, FloatBinary, Function, Inst, MemoryOp, Op, Operand, Speculation, TileOp, Type,
    Unary, Value, VectorOp, support_routine,
};
use bowyer_model::{Opcode, Target};
use rustc_hash::FxHashMap;

/// About how many operations a 64-bit one becomes.
const WIDE_OPERATIONS: usize = 4;
/// About how many operations one that counts bits, saturates or rotates becomes, if the tile lacks it.
const EXPANDED_OPERATIONS: u32 = 6;
/// Stand for all constants that are powers of two, and for all others.
const TYPICAL_CONSTANTS: [u32; 2] = [16, 1000];

pub struct Costs {
    /// Whether it has every operation that the passes may add.
    pub is_complete: bool,
    /// By operation and typical constant, for those on 32-bit scalars that the tile has a way to do.
    scalars: FxHashMap<(Op, Option<u32>), Cost>,
    /// For the tile's own operations, by name.
    named: FxHashMap<String, Cost>,
    pub loop_hardware: LoopHardware,
    /// The size of local memory in bytes.
    pub memory: u32,
    /// The longest run of its bytes that the tile does not reserve.
    pub usable_memory: u32,
    /// The most bytes that a load moves, if that is more than a scalar.
    pub vector_bytes: Option<u32>,
    /// The registers in the smallest file of a unit that loads.
    pub address_registers: usize,
    /// The registers in all the files of the units that copy.
    pub registers: usize,
    /// The cycles that a taken branch adds.
    pub stall: u32,
    /// Whether a branch can compare two values, and not only one with 0.
    branches_compare: bool,
    pub accesses: AccessForms,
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
    /// `estimate` gives the cost of an operation on 32-bit scalars, whose second operand may be a
    /// constant, if the tile has a way to do it.
    pub fn new(target: &Target, estimate: impl FnMut(&Op, Option<u32>) -> Option<Cost>) -> Self {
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
        let scalars = scalar_costs(estimate);
        let has = |op: Op| scalars.contains_key(&(op, None));
        Costs {
            is_complete: added.into_iter().chain([Op::Select]).all(has),
            scalars,
            named: named_costs(target, units(roles.copy).latency),
            loop_hardware: LoopHardware::new(target),
            memory: target.datapath.memory,
            usable_memory: target.datapath.room_from(0),
            vector_bytes: vector_bytes(target),
            address_registers: files(roles.load).min().unwrap_or(0),
            registers: files(roles.copy).sum(),
            stall: branch_stall(target).into(),
            branches_compare: branches_compare(target),
            accesses: AccessForms::of_tile(target),
            arithmetic_units: counts.get(counts.len() / 2).copied().unwrap_or(1),
            loading: units(roles.load),
            computing: units(roles.copy),
        }
    }

    /// Whether legalisation will make the instruction a call of a support routine.
    pub fn becomes_call(&self, inst: &Inst, function: &Function) -> bool {
        let is_native = || {
            !is_wide(inst, function)
                && match inst.op {
                    Op::Float(_) => self.cost(inst).is_some(),
                    _ => self
                        .scalars
                        .contains_key(&(Op::Float(FloatBinary::Add), None)),
                }
        };
        self.cost(inst).is_some_and(|it| it.is_call)
            || support_routine(inst, function).is_some() && !is_native()
    }

    /// How many units compute, and so can pass a value on.
    pub fn computing_units(&self) -> u32 {
        self.computing.count
    }

    /// How many accesses, and how many other operations, a cycle of branching code has room for. Some
    /// units are left to pass values on.
    pub fn issue_widths(&self) -> [u32; 2] {
        [
            self.loading.count,
            (2 * self.arithmetic_units as u32).div_ceil(3),
        ]
    }

    /// Whether one operation does this to two values.
    pub fn is_single(&self, op: Binary) -> bool {
        (self.scalars.get(&(Op::Binary(op), None))).is_some_and(|it| it.operations == 1)
    }

    /// Whether a branch on the instruction's result can make that comparison itself.
    pub fn is_branch_test(&self, inst: &Inst) -> bool {
        use Binary::*;
        match inst.op {
            Op::Binary(op) if self.branches_compare => op.is_comparison(),
            Op::Binary(Eq | Ne | LtS | LeS | GtS | GeS) => inst.args[1] == Operand::ZERO,
            _ => false,
        }
    }

    /// How many operations it takes to keep a speculative load's address within memory.
    fn mask_operations(&self, inst: &Inst) -> u32 {
        let is_masked = |it: &MemoryOp| {
            it.access.speculation == Some(Speculation::Anywhere)
                && self.accesses.speculative(it.access).is_none()
        };
        inst.memory_op().filter(is_masked).map_or(0, |parts| {
            1 + u32::from(!parts.address.contains(&Operand::ZERO))
                + u32::from(!self.memory.is_power_of_two())
        })
    }

    pub fn multiplies_by_call(&self) -> bool {
        self.scalars
            .get(&(Op::Binary(Binary::Mul), None))
            .is_some_and(|it| it.is_call)
    }

    /// What an instruction other than an access costs at 32 bits, if that is known. One on vectors is
    /// taken to cost what it does on one lane.
    fn cost(&self, inst: &Inst) -> Option<Cost> {
        let op = match inst.op {
            Op::Tile(TileOp { ref name, .. }) => return self.named.get(&**name).copied(),
            Op::Vector(VectorOp::Binary(op)) => Op::Binary(op),
            Op::Binary(_) | Op::Unary(_) | Op::Float(_) | Op::Select | Op::Extend { .. } => {
                inst.op.clone()
            }
            _ => return None,
        };
        let constant = inst
            .args
            .get(1)
            .and_then(|it| it.as_const())
            .filter(|_| depends_on_constant(&op));
        let typical = constant.map(|it| TYPICAL_CONSTANTS[usize::from(!it.is_power_of_two())]);
        let expanded = matches!(op, Op::Binary(_) | Op::Unary(_)).then_some(Cost {
            operations: EXPANDED_OPERATIONS,
            latency: EXPANDED_OPERATIONS * self.computing.latency,
            ..Cost::default()
        });
        self.scalars.get(&(op, typical)).copied().or(expanded)
    }

    /// Roughly how many of the tile's operations an instruction takes.
    pub fn operations(&self, inst: &Inst, function: &Function) -> usize {
        let halves = if is_wide(inst, function) {
            WIDE_OPERATIONS
        } else {
            1
        };
        let own = self.cost(inst).map_or(1, |it| it.operations) as usize;
        halves * own
            + (self.guard_operations(inst)
                + self.mask_operations(inst)
                + 3 * self.further_pieces(inst)) as usize
    }

    pub fn load_latency(&self) -> u32 {
        self.loading.latency
    }

    pub fn latency(&self, inst: &Inst) -> u32 {
        match inst.memory_op() {
            Some(_) => self.loading.latency,
            None => self
                .cost(inst)
                .map_or(self.computing.latency, |it| it.latency),
        }
    }

    /// When an instruction can issue, given when each operand is ready.
    pub fn earliest_issue(&self, inst: &Inst, ready: impl Fn(Operand) -> u32) -> u32 {
        let latest = |operands: &[Operand]| operands.iter().map(|&it| ready(it)).max().unwrap_or(0);
        let Some(
            parts @ MemoryOp {
                guard: Some(guard), ..
            },
        ) = inst.memory_op()
        else {
            return latest(&inst.args) + self.mask_operations(inst) * self.computing.latency;
        };
        match self.accesses.guarded(&parts) {
            Some(form) if form.guard.is_none() => latest(&parts.address),
            Some(_) => latest(&inst.args),
            None => {
                let sum = (self.guard_operations(inst) - 1) * self.computing.latency;
                let address = (latest(&parts.address) + sum).max(ready(guard));
                latest(&inst.args).max(address + self.computing.latency)
            }
        }
    }

    /// Unless the tile has an operation for it, a guard becomes a select of the address, after an
    /// addition if both its parts are values.
    fn guard_operations(&self, inst: &Inst) -> u32 {
        let is_faked = |it: &MemoryOp| it.guard.is_some() && self.accesses.guarded(it).is_none();
        match inst.memory_op().filter(is_faked) {
            Some(parts) => 1 + u32::from(parts.address.iter().all(|it| it.as_value().is_some())),
            None => 0,
        }
    }

    /// How many accesses legalisation may add for an under-aligned one. Each needs a shift and an or.
    pub fn further_pieces(&self, inst: &Inst) -> u32 {
        let is_split = |it: &MemoryOp| {
            let native = self.accesses.unaligned(it.access, it.stored.is_some());
            it.access.is_under_aligned() && native.is_none()
        };
        match inst.memory_op().filter(is_split) {
            // A vector is usually merged from two.
            Some(MemoryOp {
                access,
                stored: None,
                ..
            }) if access.bytes == 16 => 1,
            Some(MemoryOp { access, .. }) => {
                u32::from(access.bytes) / access.alignment().min(4) - 1
            }
            None => 0,
        }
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
        // The cycles for which each kind of operation needs all of its units.
        let mut busy = FxHashMap::<&Op, f32>::default();
        let time = |ready: &FxHashMap<Value, u32>, operand: Operand| {
            let known = operand.as_value().and_then(|value| ready.get(&value));
            known.copied().unwrap_or(0)
        };
        for inst in insts {
            let mut issue = self.earliest_issue(inst, |operand| time(&ready, operand));
            if inst.memory_op().is_some() {
                issue = issue.max(self.access_slot(accesses));
                accesses = accesses.max(issue * self.loading.count) + 1;
                others += self.guard_operations(inst);
            } else if let Some(cost) = self.cost(inst) {
                let busy = busy.entry(&inst.op).or_default();
                issue = issue.max(*busy as u32);
                *busy += cost.interval;
                others += cost.operations;
            } else {
                others += 1;
            }
            let end = issue + self.latency(inst);
            ready.extend(inst.results.iter().map(|&result| (result, end)));
            length = length.max(end);
        }
        let branches = tested.iter().map(|&operand| time(&ready, operand) + 1);
        branches.fold(length.max(others.div_ceil(self.computing.count)), u32::max)
    }
}

fn scalar_costs(
    mut estimate: impl FnMut(&Op, Option<u32>) -> Option<Cost>,
) -> FxHashMap<(Op, Option<u32>), Cost> {
    let extensions = [8, 16].map(|bits| [false, true].map(|signed| Op::Extend { signed, bits }));
    let ops = (Binary::ALL.iter().map(|&op| Op::Binary(op)))
        .chain(Unary::ALL.map(Op::Unary))
        .chain(FloatBinary::ALL.map(Op::Float))
        .chain(extensions.into_iter().flatten())
        .chain([Op::Select]);
    let mut costs = FxHashMap::default();
    for op in ops {
        let constants = TYPICAL_CONSTANTS
            .into_iter()
            .filter(|_| depends_on_constant(&op));
        for constant in constants.map(Some).chain([None]) {
            costs.extend(estimate(&op, constant).map(|cost| ((op.clone(), constant), cost)));
        }
    }
    costs
}

fn vector_bytes(target: &Target) -> Option<u32> {
    let load = target.isa.roles.load;
    let types = target.isa.operation(load).types.iter();
    let placed = types.filter(|&&it| target.placements(load, it).next().is_some());
    let sizes = placed.map(|it| it.bytes());
    sizes.max().filter(|&bytes| bytes > 4)
}

fn depends_on_constant(op: &Op) -> bool {
    use Binary::*;
    matches!(*op, Op::Binary(op) if op.is_division() || matches!(op, Mul | Shl | ShrS | ShrU))
}

/// An operation that no unit runs becomes about one for each node of its meaning.
fn named_costs(target: &Target, usual_latency: u32) -> FxHashMap<String, Cost> {
    let cost = |opcode| {
        let operation = target.isa.operation(opcode);
        let nodes = operation.meaning.nodes.iter();
        let operations = nodes
            .filter(|it| it.expr.children().next().is_some())
            .count()
            .max(1) as u32;
        let expanded = Cost {
            operations,
            latency: operations * usual_latency,
            ..Cost::default()
        };
        let cost =
            Cost::of_placements(target.tables.placements_of(opcode).iter()).unwrap_or(expanded);
        (operation.name.to_string(), cost)
    };
    target.isa.opcodes().map(cost).collect()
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
