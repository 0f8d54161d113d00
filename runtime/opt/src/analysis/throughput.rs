//! Estimates how long a block takes on the tile, from what selection would make of each instruction.
//!
//! The passes that choose between shapes of a loop compare these estimates. They foresee what the
//! later passes do: invariant work leaves a loop, and arithmetic on counters merges into addresses.

use super::costs::Costs;
use bowyer_ir::selection::{Given, Occupation, Price, Selection, Signature};
use bowyer_ir::{Access, Binary, BlockData, Edge, Function, Inst, Op, Operand, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The cycles of a call, or of an instruction that becomes one.
const CALL: f32 = 40.0;
/// The share of the computing units that routing lets a schedule keep busy.
const UTILISATION: f32 = 0.6;
/// Routes and registers get scarcer as a block grows. At so many operations it takes twice as long.
const CONGESTION: f32 = 600.0;
/// What routing adds to each cycle of a chain of operations.
const DETOUR: f32 = 1.4;
/// The cycles that it takes to enter and leave a loop.
const LOOP_OVERHEAD: f32 = 4.0;
/// Lowering may add operations that were not counted, so a margin is kept.
const LARGEST_PIPELINED: usize = bowyer_ir::LARGEST_PIPELINED_LOOP * 7 / 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// The cycles from one iteration to the next.
    pub interval: f32,
    /// The cycles of one iteration.
    pub length: f32,
    /// The cycles of the invariant work.
    pub setup: f32,
}

impl Timing {
    /// Of iterations that do not overlap.
    pub fn in_order(length: f32) -> Self {
        Timing {
            interval: length,
            length,
            setup: 0.0,
        }
    }

    pub fn cycles(self, trips: f32) -> f32 {
        self.setup + LOOP_OVERHEAD + self.length + (trips - 1.0).max(0.0) * self.interval
    }

    /// The same loop, if each iteration must wait for the last one's stores.
    pub fn in_sequence(self) -> Timing {
        let interval = self.length;
        Timing { interval, ..self }
    }
}

pub struct Estimator<'a> {
    costs: &'a Costs,
    selection: &'a dyn Selection,
    /// The vectors that are constants.
    constants: FxHashMap<Value, u128>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Variation {
    Invariant,
    Affine,
    Varying,
}

/// The operations of some instructions, by the units that can run them.
#[derive(Default)]
struct Workload {
    busy: Vec<(Occupation, f32)>,
    /// The most cycles for which one operation keeps its unit.
    longest: u16,
    operations: usize,
    calls: usize,
}

impl<'a> Estimator<'a> {
    pub fn new(function: &Function, costs: &'a Costs, selection: &'a dyn Selection) -> Self {
        let mut estimator = Estimator {
            costs,
            selection,
            constants: FxHashMap::default(),
        };
        estimator.note_constants(function, function.insts());
        estimator
    }

    pub fn note_constants<'i>(
        &mut self,
        function: &Function,
        insts: impl Iterator<Item = &'i Inst>,
    ) {
        for inst in insts.filter(|it| matches!(it.op, Op::Vector(_) | Op::Bitcast)) {
            let args: Option<Vec<_>> = inst.args.iter().map(|&it| self.constant(it)).collect();
            let (from, to) = (
                function.type_of(inst.args[0]),
                function.values[inst.results[0]],
            );
            let bits = args.and_then(|args| inst.op.compute(from, to, &args));
            self.constants
                .extend(bits.map(|bits| (inst.results[0], bits)));
        }
    }

    /// The cycles of a block that does not repeat.
    pub fn straight(&self, function: &Function, data: &BlockData) -> f32 {
        let (mut work, mut ready) = (Workload::default(), FxHashMap::default());
        let mut depth = 0f32;
        for inst in &data.insts {
            let price = self.price(function, inst);
            depth = depth.max(advance(&mut ready, inst, price.as_deref()));
            work.add(price.as_deref());
            // Each constant must be made or fetched, unless it is kept in a register.
            work.operations += price.map_or(0, |it| it.constants as usize);
        }
        let branch = f32::from(u8::from(!data.terminator.operands().is_empty()));
        overlapped(depth * DETOUR + branch, self.throughput(&work))
    }

    /// The cycles of an instruction by itself, and whether it needs no call.
    pub fn alone(&self, function: &Function, inst: &Inst) -> (f32, bool) {
        let price = self.price(function, inst);
        let depth = advance(&mut FxHashMap::default(), inst, price.as_deref());
        let mut work = Workload::default();
        work.add(price.as_deref());
        (depth.max(self.throughput(&work)).max(1.0), price.is_some())
    }

    /// Of a block that repeats along this edge.
    pub fn repeating(&self, function: &Function, data: &BlockData, back: &Edge) -> Timing {
        let variations = variations(function, data, back);
        let variation = |operand: Operand| {
            let known = operand.as_value().and_then(|it| variations.get(&it));
            known.copied().unwrap_or(Variation::Invariant)
        };
        let (mut work, mut setup) = (Workload::default(), Workload::default());
        let (mut body, mut read) = (Vec::new(), FxHashSet::default());
        let mut constants = FxHashMap::<&Op, u32>::default();
        for inst in &data.insts {
            let price = self.price(function, inst);
            match inst
                .result()
                .map_or(Variation::Varying, |it| variation(it.into()))
            {
                Variation::Invariant => setup.add(price.as_deref()),
                Variation::Affine => {}
                Variation::Varying => {
                    let computed = inst.args.len() - 2 * usize::from(inst.memory_op().is_some());
                    read.extend(
                        inst.args[..computed]
                            .iter()
                            .filter(|&&it| self.needs_register(function, it)),
                    );
                    constants.extend(price.as_ref().map(|it| (&inst.op, it.constants)));
                    work.add(price.as_deref());
                    body.push((inst, price));
                }
            }
        }
        let count = |wanted| read.iter().filter(|&&it| variation(it) == wanted).count();
        let constants = constants.values().sum::<u32>() as usize;
        let kept = count(Variation::Invariant) + constants + data.params.len();
        let step = self.price_of(Op::Binary(Binary::Add), &[Type::I32; 2], Type::I32);
        let reload = self.price_of(Op::Load(Access::plain(4)), &[Type::I32; 2], Type::I32);
        (0..=count(Variation::Affine)).for_each(|_| work.add(step.as_deref()));
        // A value that is handed on, and not computed, takes a move.
        let is_param = |it: &&Operand| it.as_value().is_some_and(|it| data.params.contains(&it));
        work.operations += back.args.iter().filter(is_param).count();
        (self.costs.registers / 2..kept).for_each(|_| work.add(reload.as_deref()));

        let (depth, recurrence) = chains(&body, data, back);
        let throughput = self.throughput(&work);
        let length = overlapped(depth * DETOUR + 1.0, throughput);
        let is_pipelined = work.operations <= LARGEST_PIPELINED && work.calls == 0;
        // Of two loops that are otherwise equal, the smaller is the better.
        let interval = match is_pipelined {
            true => {
                (throughput.max(1.0).max(recurrence) + 0.01 * work.operations as f32).min(length)
            }
            false => length,
        };
        Timing {
            interval: interval + self.costs.stall as f32,
            length,
            setup: self.throughput(&setup) + (kept - data.params.len()) as f32 / 2.0,
        }
    }

    fn throughput(&self, work: &Workload) -> f32 {
        let within = |set: &Occupation| {
            let inside =
                |it: &&(Occupation, f32)| it.0.units.iter().all(|unit| set.units.contains(unit));
            work.busy.iter().filter(inside).map(|it| it.1).sum::<f32>() / set.units.len() as f32
        };
        let overall =
            work.operations as f32 / (UTILISATION * self.costs.computing_units() as f32).max(1.0);
        let busiest = work
            .busy
            .iter()
            .map(|it| within(&it.0))
            .fold(overall.max(work.longest.into()), f32::max);
        busiest.ceil() * (1.0 + (work.operations as f32 / CONGESTION).min(1.0))
            + CALL * work.calls as f32
    }

    fn constant(&self, operand: Operand) -> Option<u128> {
        match operand {
            Operand::Value(value) => self.constants.get(&value).copied(),
            other => other.as_const().map(u128::from),
        }
    }

    /// The number in each lane of a constant, which can then be an immediate.
    fn immediate(&self, function: &Function, operand: Operand) -> Option<u64> {
        let bits = self.constant(operand)?;
        let Some(lanes) = function.type_of(operand).lanes() else {
            return Some(bits as u64);
        };
        let first = lanes.get(bits, 0);
        (1..lanes.count)
            .all(|k| lanes.get(bits, k) == first)
            .then_some(first)
    }

    fn needs_register(&self, function: &Function, operand: Operand) -> bool {
        operand.as_value().is_some() && self.immediate(function, operand).is_none()
    }

    fn price_of(&self, op: Op, args: &[Type], result: Type) -> Option<Rc<Price>> {
        price_of(self.selection, op, args, result)
    }

    fn price(&self, function: &Function, inst: &Inst) -> Option<Rc<Price>> {
        if matches!(
            inst.op,
            Op::Call | Op::Alloca | Op::StackSave | Op::StackRestore | Op::Fence
        ) {
            return None;
        } else if inst.op == Op::Copy
            || inst
                .result()
                .is_some_and(|it| self.constants.contains_key(&it))
        {
            return Some(Rc::default());
        }
        // Few constants change a price, and each new signature takes time to price.
        let given = |(index, &operand): (usize, &Operand)| {
            let ty = function.type_of(operand);
            let number = match (self.immediate(function, operand), inst.op.binary()) {
                (Some(number), _) if matches!(inst.op, Op::Tile(_)) => number,
                (Some(number), Some(op)) if index == 1 => typical_constant(op, number),
                _ => return Given::Value(ty),
            };
            Given::Constant(
                ty,
                ty.lanes()
                    .map_or(number.into(), |it| it.pack(std::iter::repeat(number))),
            )
        };
        self.selection.price(&Signature {
            op: inst.op.clone(),
            args: inst.args.iter().enumerate().map(given).collect(),
            results: inst.results.iter().map(|&it| function.values[it]).collect(),
        })
    }
}

/// Of an instruction whose operands are all values.
pub fn price_of(
    selection: &dyn Selection,
    op: Op,
    args: &[Type],
    result: Type,
) -> Option<Rc<Price>> {
    selection.price(&Signature {
        op,
        args: args.iter().map(|&ty| Given::Value(ty)).collect(),
        results: [result].into(),
    })
}

fn typical_constant(op: Binary, number: u64) -> u64 {
    match op {
        Binary::Shl | Binary::ShrS | Binary::ShrU if number >= 32 => 32,
        _ if (op == Binary::Mul || op.is_division()) && !number.is_power_of_two() => 109,
        _ => 4,
    }
}

impl Workload {
    fn add(&mut self, price: Option<&Price>) {
        self.calls += usize::from(price.is_none());
        for operation in price.iter().flat_map(|it| &it.operations) {
            self.operations += 1;
            self.longest = self.longest.max(operation.cycles);
            match self
                .busy
                .iter_mut()
                .find(|it| it.0.units == operation.units)
            {
                Some(known) => known.1 += f32::from(operation.cycles),
                None => self.busy.push((operation.clone(), operation.cycles.into())),
            }
        }
    }
}

/// The length of a block, given its longest chain and the time that its units need.
fn overlapped(depth: f32, throughput: f32) -> f32 {
    depth.max(throughput) + depth.min(throughput) / 3.0
}

/// Notes when the instruction's results are ready, and returns that.
fn advance(ready: &mut FxHashMap<Value, f32>, inst: &Inst, price: Option<&Price>) -> f32 {
    let times = inst.args.iter().filter_map(|it| ready.get(&it.as_value()?));
    let end = times.fold(0f32, |a, &b| a.max(b)) + price.map_or(0.0, |it| it.latency as f32);
    ready.extend(inst.results.iter().map(|&it| (it, end)));
    end
}

/// The longest chain within an iteration, and the cycles that the recurrences need for one.
fn chains(body: &[(&Inst, Option<Rc<Price>>)], data: &BlockData, back: &Edge) -> (f32, f32) {
    const ROUNDS: usize = 4;
    let (mut ready, mut ends) = (FxHashMap::default(), [0f32; ROUNDS]);
    let mut depth = 0f32;
    for (round, end) in ends.iter_mut().enumerate() {
        for (inst, price) in body {
            let time = advance(&mut ready, inst, price.as_deref());
            depth = depth.max(if round == 0 { time } else { 0.0 });
        }
        let passed = data.params.iter().zip(&back.args);
        ready = passed
            .filter_map(|(&param, arg)| Some((param, *ready.get(&arg.as_value()?)?)))
            .collect();
        *end = ready.values().fold(0f32, |a, &b| a.max(b));
    }
    let recurrence = ends[ROUNDS - 1] - ends[ROUNDS - 2];
    (
        depth,
        recurrence.max(1.0 + (recurrence - 1.0) * DETOUR.sqrt()),
    )
}

fn variations(function: &Function, data: &BlockData, back: &Edge) -> FxHashMap<Value, Variation> {
    use Variation::*;
    let is_step = |param: Value, next: Operand| {
        data.insts.iter().any(|it| {
            it.op == Op::Binary(Binary::Add)
                && next == it.results[0].into()
                && it.args.contains(&param.into())
        })
    };
    let mut counters: FxHashSet<Value> = (data.params.iter().zip(&back.args))
        .filter_map(|(&param, &next)| is_step(param, next).then_some(param))
        .collect();
    loop {
        let kind = |param: &Value| {
            (
                *param,
                if counters.contains(param) {
                    Affine
                } else {
                    Varying
                },
            )
        };
        let mut known: FxHashMap<_, _> = data.params.iter().map(kind).collect();
        for inst in &data.insts {
            let of = |it: &Operand| {
                *it.as_value()
                    .and_then(|it| known.get(&it))
                    .unwrap_or(&Invariant)
            };
            let worst = inst.args.iter().map(of).max().unwrap_or(Invariant);
            let has_invariant = inst.args.iter().any(|it| of(it) == Invariant);
            let is_tested = || data.terminator.operands() == [inst.results[0].into()];
            let own = match inst.op {
                Op::Call | Op::Tile(_) if inst.results.is_empty() || inst.op == Op::Call => Varying,
                _ if worst != Affine => worst,
                Op::Binary(_) if function.values[inst.results[0]] != Type::I32 => Varying,
                Op::Binary(Binary::Add | Binary::Sub) => Affine,
                Op::Binary(Binary::Mul | Binary::Shl | Binary::Or) if has_invariant => Affine,
                Op::Binary(op) if op.is_comparison() && is_tested() => Affine,
                _ => Varying,
            };
            known.extend(inst.results.iter().map(|&it| (it, own)));
        }
        let before = counters.len();
        for (param, next) in data.params.iter().zip(&back.args) {
            if next.as_value().and_then(|it| known.get(&it)) == Some(&Varying) {
                counters.remove(param);
            }
        }
        if counters.len() == before {
            return known;
        }
    }
}
