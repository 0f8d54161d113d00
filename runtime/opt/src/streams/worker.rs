//! Builds the function that every stream runs, from a copy of the one that holds the loop.
//!
//! ```text
//! entry:  k = ticket; if k >= count, finish
//! header: the induction variables from k; the body, with its sections
//! tail:   k = ticket; if k < count, header
//! finish: in the order of k, combine the totals
//! ```
//!
//! Each stream draws just one ticket past the count, which gives it its turn at the end.

use super::body::Point;
use super::estimate::Verdict;
use super::machine::Streams;
use super::plan::Plan;
use super::variables::{Kind, Variable};
use crate::nest::expand::append_to;
use bowyer_ir::writer::{block_like, number};
use bowyer_ir::{
    Access, Binary, Block, Edge, Function, Inlining, LoopHints, LoopRole, Op, Operand, Symbol,
    Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

/// A stream that has so many iterations or more draws each ticket an iteration early, to hide its latency.
const MANY_ITERATIONS: f32 = 32.0;
/// Of finding that an iteration's turn has not come.
const WAITING: f64 = 0.25;

/// In terms of the function that holds the loop.
pub struct Inputs {
    pub count: Operand,
    /// What the ticket counter holds at the start.
    pub first_ticket: Operand,
    /// By variable.
    pub steps: Vec<Operand>,
}

/// The addresses through which the streams and the code around them pass values.
pub struct Cells {
    /// By variable. An induction variable has none.
    pub variables: Vec<Operand>,
    /// What the last iteration leaves, other than in variables.
    pub last_values: Vec<(Value, Operand)>,
    /// For each section, and then for combining the totals.
    pub turns: Vec<Operand>,
}

/// Gives the arguments for its call too.
pub fn build(
    original: &Function,
    plan: &Plan,
    inputs: &Inputs,
    cells: &Cells,
    verdict: &Verdict,
    streams: &Streams,
) -> (Function, Vec<Operand>) {
    let (mut function, induction) = (original.clone(), plan.body.induction);
    let entry = block_like(&mut function, induction.preheader);
    let own = original
        .layout
        .iter()
        .filter(|&&it| induction.contains(it) || plan.body.traps.contains(&it));
    function.layout = [entry].into_iter().chain(own.copied()).collect();
    for &block in &function.layout[1..] {
        let data = &mut function.blocks[block];
        data.frequency = data.frequency.map(|it| it / f64::from(streams.count));
    }
    let location = original.blocks[plan.body.latch].location;
    (function.blocks[entry].location, function.location) = (location, location);
    (function.is_parallel, function.inlining) = (true, Inlining::Never);
    (function.results, function.restrict) = (Vec::new(), plan.restrict.clone());
    (function.remarks).retain(|it| {
        induction
            .blocks()
            .iter()
            .any(|&block| original.blocks[block].location == it.location)
    });
    let mut builder = Builder {
        iteration: function.values.push(Type::I32),
        function,
        plan,
        inputs,
        cells,
        streams,
    };
    builder.write_loop(verdict.trips / streams.count as f32);
    let arguments = builder.add_parameters();
    (builder.function, arguments)
}

struct Builder<'a> {
    function: Function,
    plan: &'a Plan<'a>,
    inputs: &'a Inputs,
    cells: &'a Cells,
    streams: &'a Streams<'a>,
    /// Its number, from 0.
    iteration: Value,
}

impl<'a> Builder<'a> {
    fn reductions(&self) -> impl Iterator<Item = (&'a Variable, Binary, Operand)> + use<'a> {
        let all = self.plan.variables.all.iter().zip(&self.cells.variables);
        all.filter_map(|(variable, &cell)| match variable.kind {
            Kind::Reduction(op) => Some((variable, op, cell)),
            _ => None,
        })
    }

    fn write_loop(&mut self, trips: f32) {
        let (body, entry) = (&self.plan.body, self.function.entry());
        let header = body.induction.header;
        let spine = Vec::from_iter(
            body.spine
                .iter()
                .map(|&it| std::mem::take(&mut self.function.blocks[it].insts)),
        );
        let totals = self.reductions().map(|it| it.0.param);
        self.function.blocks[header].params = [self.iteration].into_iter().chain(totals).collect();
        self.compute_induction_variables(header);
        let draws_early = self.plan.sections.is_empty() && trips >= MANY_ITERATIONS;
        let early = draws_early.then(|| self.draw(header));
        let mut tail = header;
        for (index, insts) in spine.into_iter().enumerate() {
            tail = body.spine[index];
            let terminator = std::mem::take(&mut self.function.blocks[tail].terminator);
            let length = insts.len();
            for (position, inst) in (0..=length).zip(insts.into_iter().map(Some).chain([None])) {
                tail = self.pass(
                    Point {
                        block: index,
                        index: position,
                    },
                    tail,
                );
                self.function.blocks[tail].insts.extend(inst);
            }
            self.function.blocks[tail].terminator = terminator;
        }
        tail = self.keep_last_values(tail);
        let (finish, next) = (
            self.new_block(entry),
            early.unwrap_or_else(|| self.draw(tail)),
        );
        let first = self.draw(entry);
        let identities = self
            .reductions()
            .map(|(it, op, _)| op.identity(self.function.values[it.param]));
        let first_args = [first].into_iter().chain(identities).collect();
        self.go_on(entry, first_args, finish, f64::from(trips).min(1.0) * 0.99);
        let next_args = [next]
            .into_iter()
            .chain(self.reductions().map(|it| it.0.next))
            .collect();
        self.go_on(
            tail,
            next_args,
            finish,
            1.0 - 1.0 / f64::from(trips).max(1.5),
        );
        let back = self.function.blocks[tail].terminator.edges_mut().next();
        back.expect("it branches").hints = LoopHints {
            restrict: body.back.hints.restrict,
            ..LoopHints::default()
        };
        self.combine_totals(finish);
    }

    /// At the end of the layout.
    fn new_block(&mut self, like: Block) -> Block {
        let block = block_like(&mut self.function, like);
        self.function.layout.push(block);
        block
    }

    /// Right after the other in the layout.
    fn block_after(&mut self, before: Block) -> Block {
        let block = block_like(&mut self.function, before);
        let place = self.function.layout.iter().position(|&it| it == before);
        self.function
            .layout
            .insert(place.expect("it is in use") + 1, block);
        block
    }

    fn draw(&mut self, block: Block) -> Operand {
        append_to(&mut self.function, block, |code| {
            let ticket = code.0.compute(
                Op::Tile(self.streams.ticket.clone()),
                &[number(1)],
                Type::I32,
            );
            code.binary(Binary::Sub, ticket, self.inputs.first_ticket)
        })
    }

    fn compute_induction_variables(&mut self, header: Block) {
        let variables = self.plan.variables.all.iter().zip(&self.inputs.steps);
        append_to(&mut self.function, header, |code| {
            for (variable, &step) in variables.filter(|it| matches!(it.0.kind, Kind::Induction(_)))
            {
                let distance = code.0.binary(Binary::Mul, self.iteration.into(), step);
                code.0.push(
                    Op::Binary(Binary::Add),
                    &[variable.first, distance],
                    Some(variable.param),
                );
            }
        });
    }

    /// Ends a block with the test of a ticket, which is the first of `args`.
    fn go_on(&mut self, block: Block, args: Vec<Operand>, finish: Block, chance: f64) {
        let condition =
            (self.function).append_binary(block, Binary::LtU, args[0], self.inputs.count);
        let then = Edge::new(self.plan.body.induction.header, args.clone());
        let mut terminator = Terminator::Branch {
            condition,
            then,
            otherwise: Edge::new(finish, args),
        };
        terminator.set_chances(&[chance, 1.0 - chance]);
        self.function.blocks[block].terminator = terminator;
    }

    /// Enters and leaves the sections that start or end at this point. Gives the block that goes on.
    fn pass(&mut self, point: Point, mut block: Block) -> Block {
        let (plan, cells, iteration) = (self.plan, self.cells, self.iteration.into());
        for (section, &turn) in plan.sections.iter().zip(&cells.turns) {
            let variables = plan.variables.all.iter().zip(&cells.variables);
            let carried = variables.filter(|it| matches!(it.0.kind, Kind::Recurrence(own) if section.span.hull(own) == section.span));
            if point == section.span.start {
                let needed = (self.function).append_binary(
                    block,
                    Binary::Sub,
                    iteration,
                    number(section.distance - 1),
                );
                block = self.wait(block, turn, needed);
                append_to(&mut self.function, block, |code| {
                    carried
                        .clone()
                        .for_each(|(it, &cell)| code.0.load_into(it.param, cell, 0));
                });
            }
            if point == section.span.end {
                append_to(&mut self.function, block, |code| {
                    carried.for_each(|(it, &cell)| {
                        code.0
                            .store(it.next, code.0.function.values[it.param], cell, 0)
                    });
                });
                if section.distance > 1 {
                    block = self.wait(block, turn, iteration);
                }
                self.post(block, turn, iteration);
            }
        }
        block
    }

    /// Spins until the counter has reached `needed`.
    fn wait(&mut self, block: Block, counter: Operand, needed: Operand) -> Block {
        let spin = self.block_after(block);
        let after = self.block_after(spin);
        self.function.blocks[block].terminator = Terminator::Jump(Edge::to(spin));
        let condition = append_to(&mut self.function, spin, |code| {
            let count = code
                .0
                .compute(Op::Load(COUNTER), &[counter, Operand::ZERO], Type::I32);
            code.binary(Binary::LtS, count, needed)
        });
        let mut terminator = Terminator::Branch {
            condition,
            then: Edge {
                hints: LoopHints {
                    role: LoopRole::Wait,
                    ..LoopHints::default()
                },
                ..Edge::to(spin)
            },
            otherwise: Edge::to(after),
        };
        terminator.set_chances(&[WAITING, 1.0 - WAITING]);
        self.function.blocks[spin].terminator = terminator;
        append_to(&mut self.function, after, |code| {
            code.0.push(Op::Fence, &[], None)
        });
        after
    }

    /// Lets the one after `own` have its turn.
    fn post(&mut self, block: Block, counter: Operand, own: Operand) {
        append_to(&mut self.function, block, |code| {
            let next = code.binary(Binary::Add, own, number(1));
            code.0.push(Op::Fence, &[], None);
            code.0
                .push(Op::Store(COUNTER), &[next, counter, Operand::ZERO], None);
        });
    }

    fn keep_last_values(&mut self, tail: Block) -> Block {
        if self.cells.last_values.is_empty() {
            return tail;
        }
        let (after, last) = (
            self.block_after(tail),
            self.new_block(self.function.entry()),
        );
        let condition = append_to(&mut self.function, tail, |code| {
            let last = code.binary(Binary::Sub, self.inputs.count, number(1));
            code.binary(Binary::Eq, self.iteration.into(), last)
        });
        self.function.blocks[tail].terminator = Terminator::Branch {
            condition,
            then: Edge::to(last),
            otherwise: Edge::to(after),
        };
        append_to(&mut self.function, last, |code| {
            for &(value, cell) in &self.cells.last_values {
                code.0
                    .store(value.into(), code.0.function.values[value], cell, 0);
            }
        });
        self.function.blocks[last].terminator = Terminator::Jump(Edge::to(after));
        after
    }

    fn combine_totals(&mut self, mut block: Block) {
        let ticket = self.function.add_param(block, Type::I32);
        let add = |(it, op, cell): (&Variable, _, _)| {
            (
                self.function
                    .add_param(block, self.function.values[it.param]),
                op,
                cell,
            )
        };
        let totals = Vec::from_iter(
            self.plan
                .variables
                .all
                .iter()
                .zip(&self.cells.variables)
                .filter_map(|(it, &cell)| match it.kind {
                    Kind::Reduction(op) => Some((it, op, cell)),
                    _ => None,
                })
                .map(add),
        );
        if let Some(&turn) = self.cells.turns.get(self.plan.sections.len()) {
            let place =
                (self.function).append_binary(block, Binary::Sub, ticket.into(), self.inputs.count);
            block = self.wait(block, turn, place);
            append_to(&mut self.function, block, |code| {
                for (total, op, cell) in totals {
                    let ty = code.0.function.values[total];
                    let before = code.0.function.values.push(ty);
                    code.0.load_into(before, cell, 0);
                    let after = code
                        .0
                        .compute(Op::Binary(op), &[before.into(), total.into()], ty);
                    code.0.store(after, ty, cell, 0);
                }
            });
            self.post(block, turn, place);
        }
        self.function.blocks[block].terminator = Terminator::Return(Vec::new());
    }

    /// Makes a parameter of each value that it does not define, and of each shared frame object's address.
    fn add_parameters(&mut self) -> Vec<Operand> {
        let (function, mut objects) = (&mut self.function, FxHashMap::default());
        let (entry, definitions) = (
            function.entry(),
            bowyer_ir::definitions::Definitions::new(function),
        );
        let mut arguments = Vec::new();
        function.for_each_operand(|operand| match operand {
            Operand::Value(value) if definitions.blocks[value].is_none() => arguments.push(operand),
            Operand::Address(Symbol::Frame(id), _) if !self.plan.private.contains(id) => {
                arguments.push(operand)
            }
            _ => {}
        });
        arguments.sort_unstable();
        arguments.dedup();
        for &argument in &arguments {
            let param = argument
                .as_value()
                .unwrap_or_else(|| function.values.push(Type::I32));
            function.blocks[entry].params.push(param);
            objects.insert(argument, param);
        }
        function.map_operands(|it| objects.get(&it).map_or(it, |&param| param.into()));
        function
            .restrict
            .retain(|it| arguments.contains(&(*it).into()));
        for (id, object) in function.frame.iter_mut() {
            object.size *= u32::from(self.plan.private.contains(id));
        }
        arguments
    }
}

/// No other access passes one of these, nor is one ever left out.
const COUNTER: Access = Access {
    volatile: true,
    ..Access::plain(4)
};
