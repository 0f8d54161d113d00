//! Chooses among the matches, by the labeller's dynamic programming with one cost for each place
//! that a value may lie in. So a 64-bit value stays in one register where that saves more than
//! joining and splitting it costs.

use super::costs::{self, SIMPLE};
use crate::cuts::{Cone, Cuts, Goal, Input, Match, Piece, Role, Slot, is_step};
use crate::intervals::least_interval;
use crate::legalise::vectors::HALVES;
use crate::select::Rules;
use bowyer_ir::{Cfg, Function, Inst, Op, Operand, Type, Value, VectorOp, recurrent_values};
use bowyer_model::{OperandKind, Storage};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// Two halves are joined through memory, unless an instruction does it.
const JOIN_IN_MEMORY: i64 = 5 * SIMPLE;
const SPLIT: i64 = 2 * SIMPLE;
/// Of each cycle by which a loop gets slower.
const DELAY: i64 = 4 * SIMPLE;

#[derive(Default)]
pub struct Plan<'t> {
    pub matches: FxHashMap<Value, Match<'t>>,
    pub unneeded: EntitySet<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The same as `Register` for all but a 64-bit value.
    Halves,
    Register,
    State,
}

/// One way to compute a value.
#[derive(Clone)]
struct Way<'t> {
    /// `None` leaves the instruction as it is.
    found: Option<Match<'t>>,
    place: Place,
    /// Less the costs of the values that it spares.
    cost: i64,
    /// The cycles along a recurrence, from the block's parameters to its result.
    delay: u32,
    reads: SmallVec<[(Value, Place); 4]>,
}

struct Planner<'a, 't> {
    function: &'a Function,
    cuts: &'a Cuts<'a>,
    expansions: &'a FxHashMap<Value, i64>,
    /// The values whose cones may have one of the `expansions`.
    after_expansions: EntitySet<Value>,
    /// Empty for a value that is no step of any cone.
    ways: SecondaryMap<Value, Vec<Way<'t>>>,
    /// The values of the block at hand.
    local: EntitySet<Value>,
    /// The delays of those that lie on a recurrence.
    delays: FxHashMap<Value, u32>,
    join: i64,
}

pub fn choose<'t>(
    function: &Function,
    cuts: &Cuts,
    expansions: &FxHashMap<Value, i64>,
    rules: &mut Rules<'t>,
) -> Plan<'t> {
    let mut joining = Cone::new(Goal::Value);
    let halves = [Type::I32; 2].map(|ty| joining.unknown(ty));
    joining.step(Op::Vector(VectorOp::Build), &halves, HALVES.into());
    let join = rules
        .matcher
        .computation(&joining, |_| true)
        .map_or(JOIN_IN_MEMORY, |it| it.form.cost);
    let mut planner = Planner {
        function,
        cuts,
        expansions,
        after_expansions: EntitySet::new(),
        ways: SecondaryMap::new(),
        local: EntitySet::new(),
        delays: FxHashMap::default(),
        join,
    };
    let order = Cfg::new(function).order;
    for &block in &order {
        let (recurrent, interval) = (
            recurrent_values(function, block),
            least_interval(function, block, rules.target),
        );
        planner.local.clear();
        let carried = function.blocks[block]
            .params
            .iter()
            .filter(|&&it| recurrent.contains(it));
        planner.delays = carried.map(|&it| (it, 0)).collect();
        for inst in &function.blocks[block].insts {
            if is_step(inst, function) {
                planner.label(
                    inst,
                    recurrent.contains(inst.results[0]).then_some(interval),
                    rules,
                );
            }
            planner.local.extend(inst.results.iter().copied());
        }
    }
    planner.reduce(&order)
}

impl<'t> Planner<'_, 't> {
    /// `interval` is the loop's, if the instruction lies on a recurrence.
    fn label(&mut self, inst: &Inst, interval: Option<u32>, rules: &mut Rules<'t>) {
        let root = inst.results[0];
        let is_at_risk = |piece: &Piece| {
            piece
                .values
                .iter()
                .any(|it| self.expansions.contains_key(it))
        };
        let mut operands = inst.args.iter().filter_map(|it| it.as_value());
        let mut matches = Vec::new();
        if self.expansions.contains_key(&root)
            || operands.any(|it| self.after_expansions.contains(it))
        {
            self.after_expansions.insert(root);
            matches =
                (self.cuts).matches(root, self.cuts.goal(root), &mut rules.matcher, is_at_risk);
        }
        // A load is left to the labeller, since the optimiser must still know it for one.
        if self.function.values[root] != Type::I64
            && matches
                .iter()
                .any(|it| it.loaded().is_some() && rules.matcher.proves(&it.guess))
        {
            matches.clear();
        }
        matches.retain(|it| matches!(it.form.role, Role::Computes(_)));
        let mut ways = vec![self.unchanged(inst)];
        let mut others = Vec::from_iter(matches.into_iter().map(|found| self.matched(found)));
        if let Some(interval) = interval {
            let quickest = ways.iter().chain(&others).map(|way| way.delay).min();
            let allowed = interval.max(quickest.unwrap_or(0));
            for way in ways.iter_mut().chain(&mut others) {
                way.cost += DELAY * i64::from(way.delay.saturating_sub(allowed));
            }
        }
        others.sort_by_key(|way| way.cost);
        for way in others {
            let gains = ways
                .iter()
                .all(|it| way.cost < it.cost + self.moving(root, it.place, way.place));
            if gains
                && way
                    .found
                    .as_ref()
                    .is_some_and(|it| rules.matcher.proves(&it.guess))
            {
                ways.push(way);
            }
        }
        let cheapest = ways.iter().min_by_key(|way| way.cost);
        self.delays
            .extend(interval.and(cheapest).map(|way| (root, way.delay)));
        self.ways[root] = ways;
    }

    fn unchanged(&self, inst: &Inst) -> Way<'t> {
        let root = inst.results[0];
        let is_scalar = self.function.type_of(inst.args[0]).is_scalar()
            && self.function.values[root].is_scalar();
        let place = if is_scalar {
            Place::Halves
        } else {
            Place::Register
        };
        let own = self
            .expansions
            .get(&root)
            .copied()
            .unwrap_or_else(|| costs::of_legal(inst));
        let reads = inst
            .args
            .iter()
            .filter_map(|arg| Some((arg.as_value()?, place)));
        self.way(None, place, own, reads.collect())
    }

    fn matched(&self, found: Match<'t>) -> Way<'t> {
        let read = |(slot, input): (&Slot, &Input)| {
            let place = match slot.kind {
                OperandKind::State(_) => Place::State,
                _ if slot.data_type.bytes() > 4 => Place::Register,
                _ => Place::Halves,
            };
            match *input {
                Input::Leaf(Operand::Value(value)) => Some((value, place)),
                _ => None,
            }
        };
        let reads = found
            .form
            .slots
            .iter()
            .zip(&found.inputs)
            .filter_map(read)
            .collect();
        let place = match found.form.role {
            Role::Computes(Storage::State(_)) => Place::State,
            _ => Place::Register,
        };
        let saved: i64 = found.spared.iter().map(|&it| self.least_cost(it)).sum();
        let cost = found.form.cost - saved;
        self.way(Some(found), place, cost, reads)
    }

    fn way(
        &self,
        found: Option<Match<'t>>,
        place: Place,
        own: i64,
        reads: SmallVec<[(Value, Place); 4]>,
    ) -> Way<'t> {
        let moves: i64 = reads
            .iter()
            .map(|&(value, place)| self.extra_cost(value, place))
            .sum();
        let start = reads
            .iter()
            .filter_map(|(value, _)| self.delays.get(value))
            .max();
        // About half of an expansion's operations wait for each other.
        let latency = found
            .as_ref()
            .map_or((own as u32).div_ceil(2 * SIMPLE as u32), |it| {
                it.form.latency.into()
            });
        Way {
            found,
            place,
            cost: own + moves,
            delay: start.copied().unwrap_or(0) + latency,
            reads,
        }
    }

    fn least_cost(&self, value: Value) -> i64 {
        self.ways[value]
            .iter()
            .map(|way| way.cost)
            .min()
            .unwrap_or(0)
    }

    /// What it adds to have the value in this place. A parameter will lie wherever it is wanted, and
    /// a value from another block is moved before the loop, if there is one.
    fn extra_cost(&self, value: Value, place: Place) -> i64 {
        let costs = self.ways[value]
            .iter()
            .map(|way| way.cost + self.moving(value, way.place, place));
        let extra = match costs.min() {
            Some(cost) => cost - self.least_cost(value),
            None if self.cuts.definition(value).is_some() => {
                self.moving(value, Place::Halves, place)
            }
            None => 0,
        };
        if self.local.contains(value) {
            extra
        } else {
            extra.min(1)
        }
    }

    fn moving(&self, value: Value, from: Place, to: Place) -> i64 {
        let transfer = SIMPLE * i64::from((from == Place::State) != (to == Place::State));
        transfer
            + match (from == Place::Halves, to == Place::Halves) {
                _ if self.function.values[value] != Type::I64 => 0,
                (true, false) => self.join,
                (false, true) => SPLIT,
                _ => 0,
            }
    }

    /// Takes each needed value's cheapest way into the places that its users want.
    fn reduce(mut self, order: &[bowyer_ir::Block]) -> Plan<'t> {
        let mut wanted = SecondaryMap::<Value, Option<SmallVec<[Place; 3]>>>::new();
        for &block in order {
            let data = &self.function.blocks[block];
            let passed = data.terminator.edges().flat_map(|edge| &edge.args);
            passed
                .filter_map(|it| it.as_value())
                .for_each(|it| wanted[it] = Some(smallvec![]));
        }
        let mut plan = Plan::default();
        for &block in order.iter().rev() {
            let data = &self.function.blocks[block];
            let in_halves = |operands: &[Operand]| {
                operands
                    .iter()
                    .filter_map(|it| Some((it.as_value()?, Place::Halves)))
                    .collect()
            };
            want(&mut wanted, in_halves(data.terminator.operands()));
            for inst in data.insts.iter().rev() {
                let Some(root) = inst.result().filter(|&it| !self.ways[it].is_empty()) else {
                    want(&mut wanted, in_halves(&inst.args));
                    continue;
                };
                // What the program itself leaves unused stays, as `-O0` promises.
                let Some(places) = wanted[root]
                    .take()
                    .or((self.cuts.uses(root) == 0).then(SmallVec::new))
                else {
                    plan.unneeded.insert(root);
                    continue;
                };
                let total = |way: &Way| {
                    way.cost
                        + places
                            .iter()
                            .map(|&to| self.moving(root, way.place, to))
                            .sum::<i64>()
                };
                let best =
                    (0..self.ways[root].len()).min_by_key(|&index| total(&self.ways[root][index]));
                let way = self.ways[root].swap_remove(best.expect("a step can stay as it is"));
                want(&mut wanted, way.reads);
                plan.matches.extend(way.found.map(|found| (root, found)));
            }
        }
        plan
    }
}

fn want(
    wanted: &mut SecondaryMap<Value, Option<SmallVec<[Place; 3]>>>,
    reads: SmallVec<[(Value, Place); 4]>,
) {
    for (value, place) in reads {
        let places = wanted[value].get_or_insert_default();
        if !places.contains(&place) {
            places.push(place);
        }
    }
}
