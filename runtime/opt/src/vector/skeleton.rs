//! The control flow of a widened loop.
//!
//! ```text
//! entry:   is the run long enough?      if not, to the plain loop
//! checks:  are the arrays apart?        if not, to the plain loop
//! setup:   invariants and first values
//! body:    one group of iterations      repeated
//! finish:  a last, partial group; the totals; then to the exit, or to the plain loop for the rest
//! ```

use super::checks::Checker;
use super::emit::code::Code;
use super::emit::{Emitter, Group, Key, Layout, Subject};
use super::fragment::Fragment;
use super::graph::MOST_WIDE_TERMS;
use super::legality::{Check, Flow, Legality};
use super::machine::Machine;
use super::recurrences::{Chain, Class, Recurrence, Recurrences};
use crate::analysis::polynomial::Polynomial;
use crate::nest::expand::append_to;
use bowyer_ir::writer::number;
use bowyer_ir::{
    Binary, Block, Edge, LoopHints, LoopRole, MemoryOp, Op, Operand, Terminator, Type,
};
use rustc_hash::FxHashMap;

/// How many groups a pipeline may have in flight, where a test at run time decides that.
const GROUPS_IN_FLIGHT: u32 = 6;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// How many go together.
    pub iterations: usize,
    pub layout: Layout,
    /// Whether a partial group does the last iterations, and not the plain loop.
    pub masks_rest: bool,
}

/// The loop to widen, and what is known of it whatever the plan.
#[derive(Clone, Copy)]
pub struct Task<'s, 'a> {
    pub subject: Subject<'s, 'a>,
    pub recurrences: &'s Recurrences,
    pub legality: &'s Legality,
    pub machine: Machine<'s>,
    /// The least and the most iterations that it can have.
    pub bounds: [u32; 2],
}

pub struct Skeleton {
    pub fragment: Fragment,
    pub plan: Plan,
    /// These stand for the plain loop's header and for its exit.
    pub plain: Block,
    pub exit: Block,
    /// The copies of the body's blocks that repeat, and those that run once.
    pub repeated: FxHashMap<Block, Block>,
    pub last: FxHashMap<Block, Block>,
    /// The blocks before the body, and those after it.
    pub before: Vec<Block>,
    pub after: Vec<Block>,
    pub count: Operand,
    pub has_checks: bool,
}

struct Writer<'s, 'a> {
    emitter: Emitter<'s, 'a>,
    task: Task<'s, 'a>,
    count: Operand,
}

impl Skeleton {
    /// The entry block is left for [`Self::admit`] to end.
    pub fn write(task: Task, plan: Plan) -> Option<Skeleton> {
        let region = task.subject.region;
        let mut code = Code::new(region.function, task.machine, region.location());
        let (entry, [checks, setup, plain, exit]) =
            (code.block, [(); 4].map(|()| code.add_block()));
        let count = match task.bounds {
            [least, most] if least == most => number(most),
            _ => append_to(&mut code.function, entry, |it| {
                region.induction?.test.as_ref().map(|test| it.trips(test))
            })?,
        };
        code.continue_in(setup);
        code.hoists_loads = region.is_inner_loop();
        let emitter = Emitter::new(code, task.subject, plan.iterations, plan.layout);
        let mut writer = Writer {
            emitter,
            task,
            count,
        };
        writer.emitter.most_groups = match count.as_const() {
            Some(_) => task.bounds[1].div_ceil(plan.iterations as u32),
            None => (task.bounds[1] / plan.iterations as u32).saturating_add(2),
        };

        let (grouped, rest) = writer.split_count(plan)?;
        let writes_rest = plan.masks_rest && rest != Operand::ZERO;
        (grouped != Operand::ZERO || writes_rest).then_some(())?;
        let repeated = if grouped == Operand::ZERO {
            FxHashMap::default()
        } else {
            writer.write_loop(grouped)?
        };
        let finish = writer.emitter.code.block;
        let last = if writes_rest {
            writer.write_rest(rest)?
        } else {
            FxHashMap::default()
        };
        let after = writer.finish(
            if plan.masks_rest { Operand::ZERO } else { rest },
            plain,
            exit,
        )?;
        let failure = writer.write_checks(checks)?;
        if let Some(&latch) = repeated.get(&region.latch()) {
            let hints = LoopHints {
                safe_distance: writer.safe_distance()?,
                role: LoopRole::Widened(plan.iterations as u16),
                restrict: region.back_edge().hints.restrict,
                ..LoopHints::default()
            };
            writer.emitter.code.function.blocks[latch]
                .terminator
                .edges_mut()
                .next()?
                .hints = hints;
        }
        writer.safe_distance()?;

        let mut function = writer.emitter.code.function;
        let fallback = Edge::new(plain, region.entry_edge().args.clone());
        function.blocks[checks].terminator = branch(failure, fallback, Edge::to(setup));
        function.blocks[entry].terminator = Terminator::Return(vec![count]);
        for (stub, edge) in [(plain, region.entry_edge()), (exit, region.exit_edge())] {
            let types = region.function.blocks[edge.to]
                .params
                .iter()
                .map(|&it| region.function.values[it]);
            let params = Vec::from_iter(types.map(|ty| function.add_param(stub, ty).into()));
            function.blocks[stub].terminator = Terminator::Return(params);
        }
        let mut after = Vec::from_iter([finish].into_iter().chain(after).filter(|&it| it != setup));
        after.retain(|block| !last.values().any(|it| it == block));
        after.dedup();
        let before = [entry, checks, setup]
            .into_iter()
            .filter(|block| !last.values().any(|it| it == block))
            .collect();
        let fragment = Fragment {
            function,
            first_value: region.function.values.len(),
        };
        Some(Skeleton {
            fragment,
            plan,
            plain,
            exit,
            repeated,
            last,
            before,
            after,
            count,
            has_checks: failure != Operand::ZERO,
        })
    }

    /// Sends runs of fewer iterations than this, or of more than the code can take, to the plain loop.
    pub fn admit(&mut self, task: Task, least: u32) {
        let region = task.subject.region;
        let function = &mut self.fragment.function;
        let (entry, checks) = (function.layout[0], function.layout[1]);
        let most = most_iterations(task);
        let is_refused = append_to(function, entry, |code| {
            match (task.bounds[0] < least, task.bounds[1] > most) {
                (false, false) => Operand::ZERO,
                (true, false) => code.binary(Binary::LtU, self.count, number(least)),
                _ => {
                    let beyond = code.binary(Binary::Sub, self.count, number(least));
                    code.binary(Binary::GtU, beyond, number(most - least))
                }
            }
        });
        let fallback = Edge::new(self.plain, region.entry_edge().args.clone());
        function.blocks[entry].terminator = branch(is_refused, fallback, Edge::to(checks));
    }
}

/// A 64-bit sum is kept in two parts, which must not wrap. Nor may the arithmetic of a check, if
/// no access shows that the loop stays within memory.
pub fn most_iterations(task: Task) -> u32 {
    let Subject {
        region,
        graph,
        streams,
    } = task.subject;
    let wide = graph
        .reductions
        .iter()
        .filter(|it| region.function.values[it.total] == Type::I64);
    let terms = wide.map(|it| {
        it.terms
            .iter()
            .map(|term| graph.nodes[term.node].members as u32)
            .sum::<u32>()
    });
    let guarded = streams
        .streams
        .values()
        .filter(|it| it.is_guarded() && !task.legality.checks.is_empty());
    let strides = guarded
        .filter_map(|it| it.stride)
        .map(|it| it.unsigned_abs().max(1));
    terms
        .map(|it| MOST_WIDE_TERMS / it)
        .chain(strides.map(|it| (1 << 30) / it))
        .min()
        .unwrap_or(u32::MAX)
}

fn branch(condition: Operand, then: Edge, otherwise: Edge) -> Terminator {
    match condition.as_const() {
        Some(0) => Terminator::Jump(otherwise),
        Some(_) => Terminator::Jump(then),
        None => Terminator::Branch {
            condition,
            then,
            otherwise,
        },
    }
}

impl Writer<'_, '_> {
    /// The iterations that the repeated groups do, and the rest.
    fn split_count(&mut self, plan: Plan) -> Option<(Operand, Operand)> {
        let size = plan.iterations as u32;
        match self.count.as_const().map(|it| it as u32) {
            Some(count) if count <= size => plan.masks_rest.then_some((Operand::ZERO, self.count)),
            Some(count) => Some((number(count - count % size), number(count % size))),
            None if size == 1 => Some((self.count, Operand::ZERO)),
            None => {
                let [grouped, rest] = [size.wrapping_neg(), size - 1].map(|it| {
                    self.emitter
                        .code
                        .scalar(Binary::And, self.count, number(it))
                });
                size.is_power_of_two().then_some((grouped, rest))
            }
        }
    }

    /// Leaves the code in a new block after the loop.
    fn write_loop(&mut self, grouped: Operand) -> Option<FxHashMap<Block, Block>> {
        let emitter = &mut self.emitter;
        let (setup, header) = (emitter.code.setup, emitter.code.add_block());
        emitter.code.block = header;
        let group = Group {
            count: emitter.iterations,
            remaining: None,
            header: Some(header),
        };
        let copies = emitter.write_group(group, self.task.recurrences, inner_promise(self.task))?;
        let condition = emitter
            .code
            .scalar(Binary::Ne, emitter.state[&Key::Iteration], grouped);
        let (latch, finish) = (emitter.code.block, emitter.code.add_block());
        let (first, next): (Vec<_>, Vec<_>) = emitter
            .carried
            .iter()
            .map(|(key, first)| (*first, emitter.state[key]))
            .unzip();
        let blocks = &mut emitter.code.function.blocks;
        blocks[setup].terminator = Terminator::Jump(Edge::new(header, first));
        blocks[latch].terminator = Terminator::Branch {
            condition,
            then: Edge::new(header, next),
            otherwise: Edge::to(finish),
        };
        blocks[latch].location = emitter.region.location();
        emitter.code.continue_in(finish);
        // Worked out afresh, these need not be counted in the loop, nor brought out of it.
        emitter.update(Key::Iteration, grouped);
        for recurrence in &self.task.recurrences.all {
            if let Class::Induction(step) = &recurrence.kind {
                let moved = emitter.code.expand(&step.product(&Polynomial::of(grouped)));
                let value = emitter.code.scalar(Binary::Add, recurrence.initial, moved);
                emitter.update(Key::Induction(recurrence.param), value);
            }
        }
        Some(copies)
    }

    fn write_rest(&mut self, rest: Operand) -> Option<FxHashMap<Block, Block>> {
        let group = match rest.as_const() {
            Some(count) => Group {
                count: count as usize,
                remaining: None,
                header: None,
            },
            None => {
                let needs_last_lane = self
                    .task
                    .subject
                    .graph
                    .outputs
                    .iter()
                    .any(|it| self.is_used(it.0));
                (self.emitter.region.is_inner_loop() && !needs_last_lane).then_some(())?;
                Group {
                    count: self.emitter.iterations,
                    remaining: Some(rest),
                    header: None,
                }
            }
        };
        self.emitter
            .write_group(group, self.task.recurrences, inner_promise(self.task))
    }

    fn is_used(&self, operand: Operand) -> bool {
        self.emitter.region.outputs().any(|it| it == operand)
    }

    /// Returns the blocks that it has written in.
    fn finish(&mut self, rest: Operand, plain: Block, exit: Block) -> Option<Vec<Block>> {
        let region = self.emitter.region;
        self.emitter.flush_all()?;
        let mut finals = FxHashMap::default();
        for selection in &self.task.subject.graph.selections {
            let next = |param| self.task.recurrences.of(param).map(|it| it.next);
            finals.extend(
                self.emitter
                    .finish_selection(selection)
                    .into_iter()
                    .filter_map(|it| Some((next(it.0)?, it.1))),
            );
        }
        for recurrence in &self.task.recurrences.all {
            if let Class::Reduction(chain) = &recurrence.kind {
                finals.insert(recurrence.next, self.total(recurrence, chain));
            }
        }
        let recurrences = self.task.recurrences;
        let resumed = |it: &Recurrence| match it.kind {
            _ if rest == Operand::ZERO => Some(Operand::ZERO),
            Class::Induction(_) => Some(self.emitter.state[&Key::Induction(it.param)]),
            _ => self.last_value(it.next, &finals),
        };
        let resumed = recurrences.all.iter().map(resumed).collect::<Option<_>>()?;
        let (from, leave) = (self.emitter.code.block, self.emitter.code.add_block());
        self.emitter.code.function.blocks[from].terminator =
            branch(rest, Edge::new(plain, resumed), Edge::to(leave));
        self.emitter.code.continue_in(leave);
        for store in region.sunk_stores() {
            let stored = Some(self.last_value(store.args[0], &finals)?);
            self.emitter.code.location = store.location;
            self.emitter.code.access(
                MemoryOp {
                    stored,
                    ..store.memory_op()?
                },
                None,
            );
        }
        let args = region
            .exit_edge()
            .args
            .iter()
            .map(|&it| self.last_value(it, &finals))
            .collect::<Option<_>>()?;
        self.emitter.code.function.blocks[leave].terminator =
            Terminator::Jump(Edge::new(exit, args));
        Some(vec![from, leave])
    }

    /// A scalar of the source, in the last iteration that the groups have done.
    fn last_value(
        &mut self,
        operand: Operand,
        finals: &FxHashMap<Operand, Operand>,
    ) -> Option<Operand> {
        let emitter = &mut self.emitter;
        let is_word = emitter.code.type_of(operand) == Type::I32;
        if let Some(&known) = finals.get(&operand) {
            Some(known)
        } else if emitter.region.site(operand).is_none() {
            Some(operand)
        } else if let Some(affine) = emitter.region.affine(operand).filter(|_| is_word) {
            let done = match emitter.group.remaining {
                Some(_) => self.count,
                None => emitter.state[&Key::Iteration],
            };
            let value = Polynomial::of(done)
                .offset(-1)
                .product(&affine.step)
                .plus(&affine.start, 1);
            Some(append_to(
                &mut emitter.code.function,
                emitter.code.block,
                |it| it.expand(&value),
            ))
        } else {
            let node = emitter.graph.outputs.iter().find(|it| it.0 == operand)?.1;
            emitter.lane(node, emitter.group.count - 1)
        }
    }

    fn total(&mut self, recurrence: &Recurrence, chain: &Chain) -> Operand {
        let total = self.emitter.finish_total(recurrence.param);
        let code = &mut self.emitter.code;
        let total = code.compute(
            Op::Binary(chain.op),
            &[total, recurrence.initial],
            code.type_of(total),
        );
        (chain.after.clone()).map_or(total, |op| code.compute(op, &[total], Type::I32))
    }

    /// The iterations by which realigning can move the flow's loads up and its stores down.
    fn slack(&self, flow: Flow) -> u32 {
        let load = &self.emitter.streams.streams[flow.load];
        let is_skewed = [flow.store, flow.load]
            .iter()
            .any(|&it| self.emitter.skewed.contains(it));
        let bytes = if is_skewed {
            load.span as u32 + 3 * self.task.machine.size
        } else {
            0
        };
        bytes.div_ceil(load.stride.map_or(1, i32::unsigned_abs).max(1))
    }

    /// In groups. `None` if a load would come too soon after its store.
    fn safe_distance(&self) -> Option<u16> {
        let legality = self.task.legality;
        let known = legality
            .flows
            .iter()
            .map(|&it| it.distance.saturating_sub(self.slack(it)) / self.emitter.iterations as u32);
        let checked = legality
            .checks
            .iter()
            .filter(|it| matches!(it, Check::Distance(_)))
            .map(|_| GROUPS_IN_FLIGHT);
        let least = known
            .chain(checked)
            .fold(LoopHints::INDEPENDENT.into(), u32::min);
        match self.emitter.region.is_inner_loop() {
            true => (least > 0).then_some(if legality.has_aliases {
                least as u16
            } else {
                0
            }),
            false => Some(if legality.shares_arrays {
                0
            } else {
                LoopHints::INDEPENDENT
            }),
        }
    }

    /// A value that is 0 if all the checks pass. `None` if one is sure to fail.
    fn write_checks(&mut self, block: Block) -> Option<Operand> {
        let (task, count) = (self.task, self.count);
        let span = GROUPS_IN_FLIGHT * self.emitter.iterations as u32;
        let slacks = task.legality.checks.iter().map(|check| match *check {
            Check::Distance(flow) => self.slack(flow),
            _ => 0,
        });
        let checks = Vec::from_iter(task.legality.checks.iter().zip(slacks));
        append_to(&mut self.emitter.code.function, block, |code| {
            let Subject {
                region, streams, ..
            } = task.subject;
            let mut checker = Checker {
                code,
                region,
                streams,
                count,
                memory: task.machine.costs.memory,
                doubts: Vec::new(),
            };
            let failures = checks
                .into_iter()
                .map(|(&check, slack)| checker.failure(check, |_| span + slack));
            let failures: Vec<_> = failures.collect::<Option<_>>()?;
            let mut any = Operand::ZERO;
            for failure in failures.into_iter().chain(checker.doubts) {
                any = match (any, failure) {
                    (_, Operand::ZERO) => any,
                    (_, Operand::Const(..)) => return None,
                    (Operand::ZERO, failure) => failure,
                    (_, failure) => checker.code.binary(Binary::Or, any, failure),
                };
            }
            Some(any)
        })
    }
}

/// The safe distance of the loops within a widened one.
fn inner_promise(task: Task) -> u16 {
    match task.legality.shares_arrays || task.subject.region.is_inner_loop() {
        true => 0,
        false => LoopHints::INDEPENDENT,
    }
}
