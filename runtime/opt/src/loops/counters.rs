//! Rewrites a loop's induction variables, so that one counter which ends at zero serves the branch
//! and as many addresses as it can. Variables that something else reads stay as they are.

use super::Context;
use super::induction::{Affine, Induction, Test};
use super::linear::Linear;
use super::setup::Setup;
use super::survey::{Site, Survey};
use bowyer_ir::{Binary, Block, Function, Inst, Op, Operand, Terminator, Type, Value};

/// Accesses at this many offsets from one base share a pointer, rather than take a register each.
const CROWD: usize = 3;
/// A loop gets no more counters than this, nor than a quarter of the registers.
const MOST_COUNTERS: usize = 12;

/// Returns whether any loop got a counter.
pub fn rewrite_counters(function: &mut Function, context: &Context) -> bool {
    let (mut survey, mut changed) = (Survey::new(function, context), false);
    for induction in survey.inner_loops(function) {
        let blocks = || induction.blocks.iter().map(|&b| &function.blocks[b]);
        // Whatever lives across a call is saved and restored, so there fewer values are better.
        if blocks().any(|data| data.insts.iter().any(|inst| inst.op == Op::Call)) {
            continue;
        }
        let is_barrier = |inst| context.is_barrier(inst);
        let ways = blocks().flat_map(|data| data.terminator.successors());
        let has_one_exit = ways.filter(|to| !induction.blocks.contains(to)).count() == 1
            && !blocks().any(|data| data.insts.iter().any(is_barrier));
        let (mut walks, mut most_trips) = (Vec::new(), induction.trips());
        for &block in &induction.blocks {
            let sites = survey.sites(function, block, Some(&induction));
            if has_one_exit && survey.nest.dominators.dominates(block, induction.latch) {
                most_trips = most_trips.or(survey.most_trips(&sites));
            }
            walks.extend(sites.into_iter().filter_map(|site| Walk::new(block, site)));
        }
        let mut rewriter = Rewriter {
            stores_count_alone: induction.is_one_block()
                && has_room_for_late_counters(function, &induction, &survey, &walks, context),
            function,
            induction: &induction,
            counters: Vec::new(),
            bases: Vec::new(),
            steps: Vec::new(),
        };
        rewriter.count_to_zero(&walks, most_trips);
        for walk in &walks {
            rewriter.address(walk, &walks, context);
        }
        let steps = rewriter.steps;
        changed |= !steps.is_empty();
        function.blocks[induction.header].insts.splice(..0, steps);
    }
    changed
}

/// A pipeline issues stores iterations after the loads. Stepping a second counter for them costs
/// less than keeping the first that long, unless it is arithmetic that limits the loop.
fn has_room_for_late_counters(
    function: &Function,
    induction: &Induction,
    survey: &Survey,
    walks: &[Walk],
    context: &Context,
) -> bool {
    let (mut accesses, mut work) = (0, 0);
    for inst in &function.blocks[induction.header].insts {
        let form = inst.result().map(|result| survey.forms.of(result.into()));
        let is_counting = form.is_some_and(|form| induction.affine(&form).is_some());
        match inst.op {
            Op::Load(_) | Op::Store(_) => accesses += 1,
            Op::Select | Op::Binary(Binary::Shl | Binary::ShrS | Binary::ShrU) => {}
            _ => work += usize::from(!is_counting),
        }
    }
    // The closing comparison counted as work, and stands for the first counter.
    let interval = |extra: usize| context.machine.least_interval(accesses, work + extra);
    let is_immediate =
        accesses == walks.iter().filter(|walk| walk.site.is_store).count() && work <= 1;
    !is_immediate && interval(1) == interval(0)
}

/// An access whose address moves by a constant.
struct Walk {
    block: Block,
    site: Site,
    address: Affine,
}

impl Walk {
    fn new(block: Block, mut site: Site) -> Option<Self> {
        let address = site.affine.take().filter(|address| address.step != 0)?;
        Some(Walk {
            block,
            site,
            address,
        })
    }
}

struct Counter {
    /// Of the parameter.
    course: Affine,
    param: Value,
    next: Value,
    /// Whether it serves only stores.
    is_late: bool,
}

struct Rewriter<'a> {
    function: &'a mut Function,
    induction: &'a Induction,
    stores_count_alone: bool,
    counters: Vec<Counter>,
    /// The bases that take a register.
    bases: Vec<Linear>,
    /// The instructions that step the counters, for the top of the header.
    steps: Vec<Inst>,
}

impl Rewriter<'_> {
    fn count_to_zero(&mut self, walks: &[Walk], most_trips: Option<u32>) {
        let Some((op, distance)) = self.distance_to_end(most_trips) else {
            return;
        };
        let fits = |stride: i32| stride == distance.step || cannot_wrap(most_trips, stride);
        let votes = |stride: i32| {
            let served = walks.iter().filter(|walk| walk.address.step == stride);
            served
                .map(|walk| 2 - usize::from(walk.site.is_store))
                .sum::<usize>()
        };
        let strides = walks.iter().take(64).map(|walk| walk.address.step);
        let stride = strides
            .filter(|&stride| stride.checked_rem(distance.step) == Some(0) && fits(stride))
            .max_by_key(|&stride| votes(stride))
            .unwrap_or(distance.step);
        let scale = stride / distance.step;
        let course = Affine {
            start: distance.at(-1).times(scale),
            step: stride,
        };
        let counter = self.add_counter(course, false);
        let mut condition = Operand::from(self.counters[counter].next);
        let latch = self.induction.latch;
        if op != Binary::Ne {
            let op = if scale < 0 {
                op.swapped().unwrap_or(op)
            } else {
                op
            };
            let (result, data) = (
                self.function.values.push(Type::I32),
                &mut self.function.blocks[latch],
            );
            let args = [condition, Operand::ZERO];
            data.insts.push(Inst::new(
                Op::Binary(op),
                &args,
                Some(result),
                data.location,
            ));
            condition = result.into();
        }
        if let Terminator::Branch {
            condition: old,
            then,
            otherwise,
        } = &mut self.function.blocks[latch].terminator
        {
            *old = condition;
            if then.to != self.induction.header {
                std::mem::swap(then, otherwise);
            }
        }
    }

    /// A value, and the signed comparison of it with zero on which the loop goes round again.
    fn distance_to_end(&mut self, most_trips: Option<u32>) -> Option<(Binary, Affine)> {
        let test = self.induction.test.as_ref()?;
        if let Some(trips) = self.induction.trips() {
            let start = Linear::default().offset(1u32.wrapping_sub(trips) as i32);
            return Some((Binary::Ne, Affine { start, step: 1 }));
        }
        let step = test.moving.step;
        let op = match (test.rises(), test.is_strict()) {
            (_, strict) if test.op == Binary::Ne || strict && step.abs() == 1 => Binary::Ne,
            _ if !cannot_wrap(most_trips, step) => return None,
            (true, true) => Binary::LtS,
            (true, false) => Binary::LeS,
            (false, true) => Binary::GtS,
            (false, false) => Binary::GeS,
        };
        let limit = match test.op == Binary::Ne || test.is_guarded {
            true => test.limit.clone(),
            false => self.limit_not_behind_start(test)?,
        };
        let start = test.moving.start.clone().plus(&limit, -1);
        Some((op, Affine { start, step }))
    }

    /// A loop that starts past its limit runs once, as does one that starts at a strict limit.
    fn limit_not_behind_start(&mut self, test: &Test) -> Option<Linear> {
        let farther = match (test.rises(), test.is_signed()) {
            _ if !test.is_strict() => return None,
            (true, true) => Binary::MaxS,
            (true, false) => Binary::MaxU,
            (false, true) => Binary::MinS,
            (false, false) => Binary::MinU,
        };
        let mut setup = Setup::new(self.function, self.induction);
        let ends = [&test.limit, &test.moving.start].map(|end| setup.sum(end));
        let limit = setup.pure(Op::Binary(farther), &ends);
        setup.finish();
        Some(Linear::term(limit))
    }

    fn address(&mut self, walk: &Walk, walks: &[Walk], context: &Context) {
        let Some((counter, base)) = self.counter_for(walk, walks, context) else {
            return;
        };
        let parts = [self.before_loop(&base), counter.into()];
        let insts = &mut self.function.blocks[walk.block].insts;
        match walk.site.guarded {
            None => insts[walk.site.index].args[usize::from(walk.site.is_store)..]
                .copy_from_slice(&parts),
            Some(real) => {
                let sums = |inst: &&mut Inst| inst.result().map(Operand::from) == Some(real);
                if let Some(inst) = insts[..walk.site.index].iter_mut().rfind(sums) {
                    *inst = Inst::new(
                        Op::Binary(Binary::Add),
                        &parts,
                        inst.result(),
                        inst.location,
                    );
                }
            }
        }
    }

    /// A counter's value and a base that add up to the address. At best the base is an immediate;
    /// next best it takes a register; else the access gets a counter of its own.
    fn counter_for(
        &mut self,
        walk: &Walk,
        walks: &[Walk],
        context: &Context,
    ) -> Option<(Value, Linear)> {
        let Walk {
            address,
            site,
            block,
        } = walk;
        let is_late = site.is_store && self.stores_count_alone;
        // Beyond the header only the stepped value lives, so that both can share a register.
        let is_stepped = *block != self.induction.header;
        let offer = |counter: &Counter| {
            let start = counter.course.at(is_stepped.into());
            let value = if is_stepped {
                counter.next
            } else {
                counter.param
            };
            (value, address.start.clone().plus(&start, -1))
        };
        let fit = |c: &&Counter| c.course.step == address.step && c.is_late == is_late;
        let offers: Vec<_> = self.counters.iter().filter(fit).map(offer).collect();
        let is_free = |base: &Linear| is_immediate(base) || self.bases.contains(base);
        if let Some(free) = offers.iter().find(|(_, base)| is_free(base)) {
            return Some(free.clone());
        }
        let kin = walks.iter().filter(|other| {
            other.site.footprint.base == site.footprint.base && other.address.step == address.step
        });
        let is_crowded = kin
            .filter(|other| other.site.is_store == site.is_store)
            .nth(CROWD - 1)
            .is_some();
        let has_room = self.bases.len() + 2 < context.machine.address_registers;
        if let Some(first) = offers.first().filter(|_| has_room && !is_crowded) {
            self.bases.push(first.1.clone());
            return Some(first.clone());
        }
        if self.counters.len() >= MOST_COUNTERS.min(context.machine.registers / 4).max(2) {
            return None;
        }
        let counter = self.add_counter(address.clone(), is_late);
        Some(offer(&self.counters[counter]))
    }

    fn add_counter(&mut self, course: Affine, is_late: bool) -> usize {
        let initial = self.before_loop(&course.start);
        let param = self.induction.carry(self.function, initial);
        let next = self.function.values.push(Type::I32);
        self.induction.renew(self.function, next.into());
        let location = self.function.blocks[self.induction.latch].location;
        let args = [param.into(), Operand::i32(course.step)];
        self.steps.push(Inst::new(
            Op::Binary(Binary::Add),
            &args,
            Some(next),
            location,
        ));
        self.counters.push(Counter {
            course,
            param,
            next,
            is_late,
        });
        self.counters.len() - 1
    }

    fn before_loop(&mut self, form: &Linear) -> Operand {
        let mut setup = Setup::new(self.function, self.induction);
        let sum = setup.sum(form);
        setup.finish();
        sum
    }
}

/// Whether a counter with this step stays far from overflow for as long as the loop can run.
fn cannot_wrap(most_trips: Option<u32>, step: i32) -> bool {
    most_trips
        .is_some_and(|trips| (u64::from(trips) + 2) * u64::from(step.unsigned_abs()) < 1 << 31)
}

fn is_immediate(form: &Linear) -> bool {
    matches!(form.terms[..], [] | [(Operand::Address(..), 1)])
}
