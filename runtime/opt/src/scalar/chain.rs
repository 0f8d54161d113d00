//! Regroups a sum whose terms the tile can compute and add in one instruction, such as products.
//!
//! Such an instruction takes one term, so the sum must be a chain and no tree. But a chain is slow.
//! So a sum becomes the fewest chains that end in time, and each takes its terms as they get ready.

use crate::analysis::costs::Costs;
use crate::analysis::timing::Times;
use crate::analysis::{Change, Context};
use bowyer_ir::{
    Accumulation, Accumulations, Binary, Block, Function, Inst, Op, Operand, Type, Value, VectorOp,
    recurrent_values,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

const MOST_CHAINS: usize = 4;

/// For the sums that legalisation would break up or hide: those that involve more than `I32`s.
pub fn run(function: &mut Function, context: &mut Context) -> Change {
    if context.costs_for_speed().is_none() || function.values.values().all(|&ty| ty == Type::I32) {
        return Change::None;
    }
    let mut terms = context.accumulations(function);
    terms.retain(|&term, it| {
        it.inputs
            .iter()
            .chain([&term.into()])
            .any(|&it| function.type_of(it) != Type::I32)
    });
    regroup(function, context, &terms)
}

pub fn regroup(function: &mut Function, context: &Context, terms: &Accumulations) -> Change {
    let Some(costs) = context.costs_for_speed().filter(|_| !terms.is_empty()) else {
        return Change::None;
    };
    let uses = function.use_counts();
    for block in function.layout.clone() {
        let mut chainer = Chainer::new(function, block, costs, terms, &uses);
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            match chainer.plan(&inst, function) {
                Some(chains) => chainer.write(chains, &inst, function, &mut insts),
                None => {
                    chainer.times.run(&inst, costs);
                    insts.push(inst);
                }
            }
        }
        function.blocks[block].insts = insts;
    }
    function.remove_dead_code(|inst| context.effect(inst).is_needed());
    Change::Instructions
}

#[derive(Clone, Copy)]
struct Term<'a> {
    operand: Operand,
    is_subtracted: bool,
    fused: Option<&'a Accumulation>,
    /// When it is computed, and when what a fused instruction reads is.
    ready: u32,
    inputs_ready: u32,
}

/// It has the sign of its first term.
struct Chain<'a> {
    terms: Vec<Term<'a>>,
    ready: u32,
}

impl Chain<'_> {
    fn fused_latency(&self, term: &Term) -> Option<u32> {
        term.fused?.latencies[usize::from(term.is_subtracted != self.terms[0].is_subtracted)]
    }
}

struct Chainer<'a> {
    costs: &'a Costs,
    terms: &'a Accumulations,
    times: Times,
    /// The additions and subtractions that only another one in this block reads.
    inner: FxHashMap<Value, (Binary, [Operand; 2])>,
    recurrent: EntitySet<Value>,
    /// For a loop: the cycles that its units need for an iteration, and each parameter's next value.
    repeats: Option<(u32, FxHashMap<Operand, Operand>)>,
}

fn as_sum(inst: &Inst) -> Option<(Binary, [Operand; 2])> {
    let op = inst
        .op
        .binary()
        .filter(|op| matches!(op, Binary::Add | Binary::Sub))?;
    Some((op, [inst.args[0], inst.args[1]]))
}

impl<'a> Chainer<'a> {
    fn new(
        function: &Function,
        block: Block,
        costs: &'a Costs,
        terms: &'a Accumulations,
        uses: &SecondaryMap<Value, u32>,
    ) -> Self {
        let data = &function.blocks[block];
        let mut times = Times::default();
        times.run_to_steady_state(function, block, costs);
        let (mut sums, mut inner) = (FxHashMap::default(), FxHashMap::default());
        for (result, sum) in data
            .insts
            .iter()
            .filter_map(|inst| Some((inst.result()?, as_sum(inst)?)))
        {
            let only_here = sum
                .1
                .iter()
                .filter_map(|arg| arg.as_value())
                .filter(|&it| uses[it] == 1);
            inner.extend(only_here.filter_map(|it| sums.remove_entry(&it)));
            sums.insert(result, sum);
        }
        let repeats = data
            .terminator
            .edges()
            .find(|edge| edge.to == block)
            .map(|back| {
                let accesses = data
                    .insts
                    .iter()
                    .filter(|inst| inst.memory_op().is_some())
                    .count();
                let interval = costs.least_interval(accesses, data.insts.len() - accesses);
                let next = data
                    .params
                    .iter()
                    .map(|&it| it.into())
                    .zip(back.args.iter().copied());
                (interval as u32, next.collect())
            });
        Chainer {
            costs,
            terms,
            times,
            inner,
            recurrent: recurrent_values(function, block),
            repeats,
        }
    }

    /// The best chains for the sum that ends in this instruction, if it has a term to fuse.
    fn plan(&self, inst: &Inst, function: &Function) -> Option<Vec<Chain<'a>>> {
        let root = inst.result().filter(|it| !self.inner.contains_key(it))?;
        let mut terms = self.terms_of(as_sum(inst)?);
        if terms.len() < 3 || terms.iter().all(|it| it.fused.is_none()) {
            return None;
        }
        terms.sort_by_key(|it| it.inputs_ready);
        let zero = self.term(Operand::Const(function.values[root], 0), false);
        let added = |is_plain: bool| {
            terms
                .iter()
                .position(|it| !it.is_subtracted && (!is_plain || it.fused.is_none()))
        };
        let starting_with =
            |index: usize| [&terms[index..=index], &terms[..index], &terms[index + 1..]].concat();
        let mut orders = Vec::from_iter(
            [added(true), added(false), Some(0)]
                .into_iter()
                .flatten()
                .map(starting_with),
        );
        orders.push([&[zero], &terms[..]].concat());
        let add = self.costs.latency(inst).min(1);
        let plans = orders
            .iter()
            .flat_map(|order| (1..=MOST_CHAINS).map(move |most| chains(order, most, add)));
        let plans = Vec::from_iter(plans);
        let deadline = self.deadline(root, &terms, plans.iter().map(|it| finish(it, add)).min()?);
        plans.into_iter().min_by_key(|it| {
            (
                finish(it, add).max(deadline),
                operations(it),
                finish(it, add),
            )
        })
    }

    /// Until when the sum may take without slowing anything.
    fn deadline(&self, root: Value, terms: &[Term], soonest: u32) -> u32 {
        let Some((interval, next)) = &self.repeats else {
            return soonest;
        };
        if !self.recurrent.contains(root) {
            return soonest + interval;
        }
        let total = terms
            .iter()
            .find(|it| next.get(&it.operand) == Some(&root.into()));
        total.map_or(soonest, |it| soonest.max(it.ready + interval))
    }

    fn terms_of(&self, (op, [a, b]): (Binary, [Operand; 2])) -> Vec<Term<'a>> {
        let (mut pending, mut terms) = (vec![(b, op == Binary::Sub), (a, false)], Vec::new());
        while let Some((operand, is_subtracted)) = pending.pop() {
            match operand.as_value().and_then(|it| self.inner.get(&it)) {
                Some(&(op, [a, b])) => pending.extend([
                    (b, is_subtracted != (op == Binary::Sub)),
                    (a, is_subtracted),
                ]),
                None => terms.push(self.term(operand, is_subtracted)),
            }
        }
        terms
    }

    fn term(&self, operand: Operand, is_subtracted: bool) -> Term<'a> {
        let ready = self.times.of(operand);
        // A term of another block is ready at 0, and no instruction here takes it apart.
        let fused = operand
            .as_value()
            .and_then(|it| self.terms.get(&it))
            .filter(|_| ready > 0);
        let inputs = fused.and_then(|it| it.inputs.iter().map(|&it| self.times.of(it)).max());
        // Alone, a term takes about as long as the instruction that also adds it.
        let latency = fused.and_then(|it| it.latencies.into_iter().flatten().min());
        let ready = ready.max(inputs.unwrap_or(0) + latency.unwrap_or(0));
        Term {
            operand,
            is_subtracted,
            fused,
            ready,
            inputs_ready: inputs.unwrap_or(ready),
        }
    }

    fn write(
        &mut self,
        mut chains: Vec<Chain>,
        root: &Inst,
        function: &mut Function,
        insts: &mut Vec<Inst>,
    ) {
        let ty = function.values[root.results[0]];
        let mut join = |a: Term<'_>, b: Term<'_>| {
            let (a, b) = if a.is_subtracted && !b.is_subtracted {
                (b.operand, (a.operand, true))
            } else {
                (a.operand, (b.operand, a.is_subtracted != b.is_subtracted))
            };
            let op = if b.1 { Binary::Sub } else { Binary::Add };
            let args = if op == Binary::Add && a.as_value().is_none() {
                [b.0, a]
            } else {
                [a, b.0]
            };
            let op = if ty.is_scalar() {
                Op::Binary(op)
            } else {
                Op::Vector(VectorOp::Binary(op))
            };
            let result = function.values.push(ty);
            insts.push(Inst::new(op, &args, Some(result), root.location));
            self.times.run(&insts[insts.len() - 1], self.costs);
            Operand::from(result)
        };
        let mut sum = |a: Term<'a>, b: Term| Term {
            operand: join(a, b),
            is_subtracted: a.is_subtracted && b.is_subtracted,
            ..a
        };
        chains.sort_by_key(|chain| chain.ready);
        let bare = |term: &Term| Term {
            fused: None,
            operand: term.operand,
            is_subtracted: term.is_subtracted,
            ready: 0,
            inputs_ready: 0,
        };
        let totals = Vec::from_iter(
            chains
                .iter()
                .filter_map(|chain| chain.terms.iter().map(bare).reduce(&mut sum)),
        );
        let total = totals
            .into_iter()
            .reduce(sum)
            .expect("a sum has terms")
            .operand;
        let last = insts.last_mut().expect("a sum has an addition");
        last.results = root.results.clone();
        self.times.set(root.results[0], self.times.of(total));
    }
}

/// Deals the terms out in their order. An added term never joins a chain that is subtracted, so
/// some chain is added.
fn chains<'a>(terms: &[Term<'a>], most: usize, add: u32) -> Vec<Chain<'a>> {
    let mut chains: Vec<Chain> = Vec::new();
    for term in terms {
        let suits = |chain: &&mut Chain| {
            let has_sign = chain.terms[0].is_subtracted == term.is_subtracted;
            has_sign
                || term.is_subtracted
                    && (term.fused.is_none() || chain.fused_latency(term).is_some())
        };
        let may_open = chains.len() < most;
        match chains
            .iter_mut()
            .filter(suits)
            .min_by_key(|chain| chain.ready)
        {
            Some(chain) if !may_open || chain.ready <= term.inputs_ready => {
                chain.ready = match chain.fused_latency(term) {
                    Some(latency) => chain.ready.max(term.inputs_ready) + latency,
                    None => chain.ready.max(term.ready) + add,
                };
                chain.terms.push(*term);
            }
            _ => chains.push(Chain {
                terms: vec![*term],
                ready: term.ready,
            }),
        }
    }
    chains
}

fn finish(chains: &[Chain], add: u32) -> u32 {
    let mut times = Vec::from_iter(chains.iter().map(|chain| chain.ready));
    times.sort_unstable();
    times
        .into_iter()
        .reduce(|total, time| total.max(time) + add)
        .unwrap_or(0)
}

/// The additions, and the terms that need an instruction of their own although they might not.
fn operations(chains: &[Chain]) -> usize {
    let of = |chain: &Chain| {
        let is_apart = |(index, term): &(usize, &Term)| {
            term.fused.is_some() && (*index == 0 || chain.fused_latency(term).is_none())
        };
        chain.terms.len() + chain.terms.iter().enumerate().filter(is_apart).count()
    };
    chains.iter().map(of).sum()
}
