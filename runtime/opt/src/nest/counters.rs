//! Induction variable rewriting.
//!
//! A branch can test a value against zero for nothing, so a counted loop gets a counter that ends at
//! zero. In an inner loop at `-O2` that counter steps by the commonest stride, and each address becomes
//! a counter plus an invariant base. Variables that nothing reads any more are left to the clean-up.
//!
//! Where the tile has accesses that step their address, each access of a short loop gets a pointer of
//! its own instead. If that serves them all, a counted branch gets the counter.

use super::expand::{add_variable, before_loop};
use crate::analysis::costs::Costs;
use crate::analysis::dependence::{Reference, most_trips};
use crate::analysis::effects::{is_barrier, is_print};
use crate::analysis::induction::{Affine, Induction};
use crate::analysis::linear::LinearForms;
use crate::analysis::loop_hardware::{CountedBranch, LoopHardware};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::trip_count::ExitTest;
use crate::analysis::{Change, Context};
use bowyer_ir::{Binary, Function, Inst, Op, Operand, Terminator, Type, Value};
use cranelift_entity::SecondaryMap;

/// This many accesses to one array share a pointer, rather than take a base register each.
const SHARED_POINTER_ACCESSES: usize = 3;
/// A loop gets no more counters than this, nor than a quarter of the registers.
const MOST_COUNTERS: usize = 12;
/// How many accesses may propose the stride of the first counter.
const MOST_PROPOSALS: usize = 64;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let (inductions, uses) = (context.inductions(function), function.use_counts());
    let plans = inductions
        .iter()
        .map(|induction| Plan::new(function, induction, &uses, context));
    let mut changed = false;
    for plan in plans.flatten().collect::<Vec<_>>() {
        let mut rewriter = Rewriter {
            function,
            plan: &plan,
            counters: Vec::new(),
            bases: Vec::new(),
            steps: Vec::new(),
        };
        rewriter.rewrite(context.costs_for_speed().filter(|_| plan.is_hot));
        let steps = rewriter.steps;
        changed |= !steps.is_empty();
        function.blocks[plan.induction.header]
            .insts
            .splice(..0, steps);
    }
    Change::Instructions.when(changed)
}

/// An access whose address moves in each iteration.
struct Stream {
    reference: Reference,
    address: Affine,
}

/// What is to be rewritten in one loop.
struct Plan<'i> {
    induction: &'i Induction,
    streams: Vec<Stream>,
    /// It is an inner loop without calls.
    is_hot: bool,
    most_trips: Option<u32>,
    /// Whether stores get counters of their own.
    separates_stores: bool,
}

impl<'i> Plan<'i> {
    fn new(
        function: &Function,
        induction: &'i Induction,
        uses: &SecondaryMap<Value, u32>,
        context: &Context,
    ) -> Option<Self> {
        let mut plan = Plan {
            induction,
            streams: Vec::new(),
            is_hot: induction.is_innermost() && !context.has_calls(function, induction.id),
            most_trips: induction.trips(),
            separates_stores: false,
        };
        // Elsewhere a new counter only pays if it frees the register of the old one.
        let Some(costs) = context.costs_for_speed().filter(|_| plan.is_hot) else {
            return only_counts(function, induction, uses, context).then_some(plan);
        };
        // If the loop can only end by its test or by a fault, the size of memory bounds its trips.
        let successors = induction
            .blocks()
            .iter()
            .flat_map(|&it| function.blocks[it].terminator.successors());
        let is_observable =
            |inst| is_barrier(inst, context.settings.isa) || is_print(inst, context.settings.isa);
        let is_bounded = successors.filter(|&to| !induction.contains(to)).count() == 1
            && !induction.insts(function).any(is_observable);
        let dependences = context.dependences(function);
        for &block in induction.blocks() {
            let references = dependences.references(function, block, Some(induction));
            if is_bounded && induction.always_runs(block) {
                plan.most_trips = plan.most_trips.or(most_trips(&references, costs.memory));
            }
            plan.streams
                .extend(references.into_iter().filter_map(|mut reference| {
                    let address = reference
                        .affine
                        .take()
                        .filter(|it| it.stride() != Some(0))?;
                    Some(Stream { reference, address })
                }));
        }
        plan.separates_stores = induction.is_one_block()
            && plan.has_slot_for_store_counter(function, &dependences.forms, costs);
        Some(plan)
    }

    /// A pipeline issues stores iterations after the loads. Stepping a second counter for them costs
    /// less than keeping the first that long, unless it is arithmetic that limits the loop.
    fn has_slot_for_store_counter(
        &self,
        function: &Function,
        forms: &LinearForms,
        costs: &Costs,
    ) -> bool {
        let (mut accesses, mut work) = (0, 0);
        // The exit test's comparison is about to go.
        let tested = (self.induction.test.as_ref())
            .and_then(|test| function.blocks[test.latch].terminator.operands()[0].as_value());
        for inst in self.induction.insts(function) {
            let is_affine =
                |result: Value| self.induction.affine(&forms.of(result.into())).is_some();
            match inst.op {
                _ if inst.memory_op().is_some() => accesses += 1,
                _ if inst.result().is_some() && inst.result() == tested => {}
                Op::Select | Op::Binary(Binary::Shl | Binary::ShrS | Binary::ShrU) => {}
                _ => work += usize::from(!inst.result().is_some_and(is_affine)),
            }
        }
        let interval = |extra: usize| costs.least_interval(accesses, work + extra);
        let stores = self
            .streams
            .iter()
            .filter(|it| it.reference.is_store())
            .count();
        let stores_at_once = accesses == stores && work <= 1;
        !stores_at_once && interval(1) == interval(0)
    }
}

/// Whether the loop's test compares a variable that nothing else reads with a limit other than zero.
fn only_counts(
    function: &Function,
    induction: &Induction,
    uses: &SecondaryMap<Value, u32>,
    context: &Context,
) -> bool {
    let values = || {
        let test = induction.test.as_ref()?;
        let condition = function.blocks[test.latch].terminator.operands()[0].as_value()?;
        let (op, next, limit) = induction.as_update(condition)?;
        let (_, param, _) = induction.as_update(next)?;
        let is_variable = context.definitions(function).blocks[param] == Some(induction.header)
            && induction.cycle(function, param)? == [param, next];
        (op.is_comparison() && limit != Operand::ZERO && is_variable)
            .then_some([param, next, condition])
    };
    values().is_some_and(|values| values.map(|value| uses[value]) == [1, 2, 1])
}

/// A signed comparison with zero on which a loop goes round again, what it compares after the first
/// iteration, and the step of that value.
type Distance = (Binary, Polynomial, i32);

struct Counter {
    /// The values of `param`.
    affine: Affine,
    param: Value,
    next: Value,
    is_for_stores: bool,
}

struct Rewriter<'a> {
    function: &'a mut Function,
    plan: &'a Plan<'a>,
    counters: Vec<Counter>,
    /// The bases that take a register.
    bases: Vec<Polynomial>,
    /// The instructions that step the counters, for the top of the header.
    steps: Vec<Inst>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, costs: Option<&Costs>) {
        let hardware = costs.filter(|_| self.plan.induction.is_one_block());
        let hardware = hardware.map(|it| &it.loop_hardware);
        let mut streams: Vec<_> = self.plan.streams.iter().collect();
        if let Some(hardware) = hardware {
            streams.retain(|stream| self.step_address(stream, hardware).is_none());
        }
        if let Some(test) = &self.plan.induction.test
            && let Some(distance) = self.distance_to_limit(test)
        {
            let counted = hardware.and_then(|it| it.counted);
            let counted = counted.filter(|it| streams.is_empty() || it.is_quickest);
            let condition = (counted.and_then(|it| self.count_in_hardware(test, &distance, it)))
                .unwrap_or_else(|| self.count_to_zero(test, distance, &streams));
            self.set_condition(test, condition);
        }
        for (stream, costs) in streams.into_iter().filter_map(|it| Some((it, costs?))) {
            self.rewrite_address(stream, costs);
        }
    }

    /// Gives the access a pointer of its own, if the tile can step it and has registers for them all.
    fn step_address(
        &mut self,
        Stream { reference, address }: &Stream,
        hardware: &LoopHardware,
    ) -> Option<()> {
        let (mut parts, stride) = (reference.parts, address.stride());
        let access = hardware.stepping(reference.is_store(), parts.access, stride)?;
        if parts.guard.is_some() || self.plan.streams.len() > access.pointers {
            return None;
        }
        let affine = Affine {
            start: address.at(-i32::from(access.steps_first)),
            step: address.step.clone(),
        };
        let (param, next) = self.add_variable(&affine);
        parts.address = [
            if access.steps_first { next } else { param }.into(),
            Operand::ZERO,
        ];
        self.function.blocks[reference.block].insts[reference.position].set_memory_op(parts);
        Some(())
    }

    /// The condition on a new counter, in the form that the branch has.
    fn count_in_hardware(
        &mut self,
        test: &ExitTest,
        distance: &Distance,
        branch: CountedBranch,
    ) -> Option<Operand> {
        let (op, distance, step) = (distance.0, &distance.1, distance.2);
        let (size, is_bounded) = (step.unsigned_abs(), cannot_wrap(self.plan.most_trips, step));
        if !size.is_power_of_two() || !is_bounded && (size > 1 || branch.op != Binary::Ne) {
            return None;
        }
        let rounding = match op {
            Binary::Ne => 0,
            Binary::LtS | Binary::GtS => size - 1,
            _ => size,
        };
        let mut repeats = distance
            .clone()
            .times(-step.signum())
            .offset(rounding as i32);
        if size > 1 {
            repeats = Polynomial::of(before_loop(self.function, self.plan.induction, |code| {
                let ahead = code.expand(&repeats);
                code.binary(Binary::ShrU, ahead, Operand::i32(size.ilog2() as i32))
            }));
        }
        let steps = repeats.offset(branch.steps_first.into());
        let (param, next) = self.add_variable(&Affine {
            start: steps.times(-branch.step).offset(branch.last),
            step: Polynomial::constant(branch.step),
        });
        let tested = if branch.steps_first { next } else { param };
        Some((self.function).append_binary(
            test.latch,
            branch.op,
            tested.into(),
            Operand::i32(branch.limit),
        ))
    }

    /// The condition on a new counter that ends at zero, and can serve as an offset for the streams.
    fn count_to_zero(
        &mut self,
        test: &ExitTest,
        (op, distance, step): Distance,
        streams: &[&Stream],
    ) -> Operand {
        let stride = self.commonest_stride(step, streams);
        let affine = Affine {
            start: distance.offset(step.wrapping_neg()).times(stride / step),
            step: Polynomial::constant(stride),
        };
        let mut condition = Operand::from(self.add_counter(affine, false).next);
        if op != Binary::Ne {
            let op = op.swapped().filter(|_| stride / step < 0).unwrap_or(op);
            condition = self
                .function
                .append_binary(test.latch, op, condition, Operand::ZERO);
        }
        condition
    }

    /// Makes the loop go round again if the condition holds.
    fn set_condition(&mut self, test: &ExitTest, condition: Operand) {
        if let Terminator::Branch {
            condition: old,
            then,
            otherwise,
        } = &mut self.function.blocks[test.latch].terminator
        {
            *old = condition;
            if then.to != self.plan.induction.header {
                std::mem::swap(then, otherwise);
            }
        }
    }

    /// The multiple of `step` that most accesses move by. Loads count twice.
    fn commonest_stride(&self, step: i32, streams: &[&Stream]) -> i32 {
        let votes = |&stride: &i32| -> usize {
            let served = streams
                .iter()
                .filter(|it| it.address.stride() == Some(stride));
            served
                .map(|it| 2 - usize::from(it.reference.is_store()))
                .sum()
        };
        let fits = |&stride: &i32| {
            stride == step
                || stride.checked_rem(step) == Some(0) && cannot_wrap(self.plan.most_trips, stride)
        };
        let strides = streams
            .iter()
            .take(MOST_PROPOSALS)
            .filter_map(|it| it.address.stride());
        strides.filter(fits).max_by_key(votes).unwrap_or(step)
    }

    fn distance_to_limit(&mut self, test: &ExitTest) -> Option<Distance> {
        if let Some(trips) = test.trips() {
            return Some((
                Binary::Ne,
                Polynomial::constant(1u32.wrapping_sub(trips) as i32),
                1,
            ));
        }
        let op = match (test.rises(), test.is_strict()) {
            (_, strict) if test.op == Binary::Ne || strict && test.step.abs() == 1 => Binary::Ne,
            _ if !cannot_wrap(self.plan.most_trips, test.step) => return None,
            (true, true) => Binary::LtS,
            (true, false) => Binary::LeS,
            (false, true) => Binary::GtS,
            (false, false) => Binary::GeS,
        };
        let limit = match test.op == Binary::Ne || test.is_guarded {
            true => test.limit.clone(),
            false => self.limit_not_behind_start(test)?,
        };
        Some((op, test.start.clone().plus(&limit, -1), test.step))
    }

    /// A loop that starts past its limit runs once, as does one that starts at a strict limit.
    fn limit_not_behind_start(&mut self, test: &ExitTest) -> Option<Polynomial> {
        let farther = match (test.rises(), test.is_signed()) {
            _ if !test.is_strict() => return None,
            (true, true) => Binary::MaxS,
            (true, false) => Binary::MaxU,
            (false, true) => Binary::MinS,
            (false, false) => Binary::MinU,
        };
        let limit = before_loop(self.function, self.plan.induction, |code| {
            let [limit, start] = [&test.limit, &test.start].map(|end| code.expand(end));
            code.binary(farther, limit, start)
        });
        Some(Polynomial::of(limit))
    }

    fn rewrite_address(&mut self, stream: &Stream, costs: &Costs) {
        if let Some((counter, base)) = self.counter_for(stream, costs) {
            let Reference {
                block,
                position,
                mut parts,
                ..
            } = stream.reference;
            parts.address = [self.expand(&base), counter.into()];
            self.function.blocks[block].insts[position].set_memory_op(parts);
        }
    }

    /// A counter's value and a base that add up to the address. At best the base is an immediate;
    /// next best it takes a register; else the access gets a counter of its own.
    fn counter_for(&mut self, stream: &Stream, costs: &Costs) -> Option<(Value, Polynomial)> {
        let Stream { reference, address } = stream;
        let is_for_stores = reference.is_store() && self.plan.separates_stores;
        // Beyond the header only the stepped value lives, so that both can share a register.
        let is_stepped = reference.block != self.plan.induction.header;
        let split = |counter: &Counter| {
            let value = if is_stepped {
                counter.next
            } else {
                counter.param
            };
            (
                value,
                address
                    .start
                    .clone()
                    .plus(&counter.affine.at(is_stepped.into()), -1),
            )
        };
        let fits =
            |it: &&Counter| it.affine.step == address.step && it.is_for_stores == is_for_stores;
        let splits: Vec<_> = self.counters.iter().filter(fits).map(split).collect();
        let is_free = |base: &Polynomial| is_immediate(base) || self.bases.contains(base);
        if let Some(free) = splits.iter().find(|(_, base)| is_free(base)) {
            return Some(free.clone());
        }
        let neighbours = self.plan.streams.iter().filter(|other| {
            other.address.start.terms == address.start.terms
                && other.address.step == address.step
                && other.reference.is_store() == reference.is_store()
        });
        let shares_pointer =
            neighbours.take(SHARED_POINTER_ACCESSES).count() == SHARED_POINTER_ACCESSES;
        let has_register = self.bases.len() + 2 < costs.address_registers;
        if let Some(first) = splits.first().filter(|_| has_register && !shares_pointer) {
            self.bases.push(first.1.clone());
            return Some(first.clone());
        }
        let has_room = self.counters.len() < MOST_COUNTERS.min(costs.registers / 4).max(2);
        has_room.then(|| split(self.add_counter(address.clone(), is_for_stores)))
    }

    /// Gives the header's new parameter, and its stepped value.
    fn add_variable(&mut self, affine: &Affine) -> (Value, Value) {
        let [initial, step] = [&affine.start, &affine.step].map(|it| self.expand(it));
        let (induction, next) = (self.plan.induction, self.function.values.push(Type::I32));
        let param = add_variable(self.function, induction, initial, next.into());
        let location = self.function.blocks[induction.latches[0]].location;
        self.steps.push(Inst::new(
            Op::Binary(Binary::Add),
            &[param.into(), step],
            Some(next),
            location,
        ));
        (param, next)
    }

    fn add_counter(&mut self, affine: Affine, is_for_stores: bool) -> &Counter {
        let (param, next) = self.add_variable(&affine);
        self.counters.push_mut(Counter {
            affine,
            param,
            next,
            is_for_stores,
        })
    }

    fn expand(&mut self, polynomial: &Polynomial) -> Operand {
        before_loop(self.function, self.plan.induction, |code| {
            code.expand(polynomial)
        })
    }
}

/// Whether a counter with this step stays far from overflow for as long as the loop can run.
fn cannot_wrap(most_trips: Option<u32>, step: i32) -> bool {
    most_trips
        .is_some_and(|trips| (u64::from(trips) + 2) * u64::from(step.unsigned_abs()) < 1 << 31)
}

fn is_immediate(base: &Polynomial) -> bool {
    base.terms.is_empty()
        || base.terms.len() == 1 && base.summands().any(|it| it.as_value().is_none())
}
