//! Vectorises straight code: superword-level parallelism, after Larsen and Amarasinghe.
//!
//! A *seed* is a run of stores to neighbouring addresses, or a sum of like terms. Its scalars are
//! packed from there down, and the vector code takes the place of its last instruction.

use super::build::Builder;
use super::emit::code::Code;
use super::emit::{Emitter, Subject};
use super::fragment::Fragment;
use super::graph::{Graph, MOST_WIDE_TERMS, StreamId, bits_to_hold};
use super::machine::Machine;
use super::plan::{back_edge, layouts, with_widths};
use super::region::Region;
use super::shapes::Shapes;
use super::streams::Streams;
use crate::analysis::effects::{is_barrier, is_print};
use crate::analysis::{Change, Context};
use bowyer_ir::{
    Binary, Block, BlockData, Footprint, Function, Inst, LoopRole, Op, Operand, Remark, Terminator,
    Type, Value, Vectorising,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

const LONGEST_BLOCK: usize = 1500;
const LEAST_TERMS: usize = 4;
const MOST_SEEDS: usize = 24;
/// The packed block must take at most this share of the time.
const WORTHWHILE: f32 = 0.9;
/// How often a loop is taken to run, for weighing its setup.
const USUAL_TRIPS: f32 = 32.0;

enum Seed {
    Stores(StreamId),
    /// The root's index, the terms that are packed, and the others.
    Sum(usize, Binary, [Vec<(Operand, bool)>; 2]),
}

/// The code for a seed, and the indices of the instructions that it replaces, in order.
#[derive(Clone)]
struct Edit {
    fragment: Fragment,
    replaced: Vec<usize>,
}

struct Packer<'p, 'a> {
    region: &'p Region<'p>,
    streams: &'p Streams,
    shapes: &'p Shapes,
    context: &'p Context<'a>,
    machine: Machine<'p>,
    footprints: FxHashMap<usize, Footprint>,
    uses: &'p SecondaryMap<Value, u32>,
    trips: f32,
}

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let blocks = Vec::from_iter(
        function
            .layout
            .iter()
            .copied()
            .filter(|&it| is_promising(function, it)),
    );
    let Some(machine) = (!blocks.is_empty())
        .then(|| Machine::new(context))
        .flatten()
    else {
        return Change::None;
    };
    let uses = function.use_counts();
    let plan = |&block: &Block| {
        Some((
            block,
            pack(function, block, USUAL_TRIPS, &uses, context, machine)?.0,
        ))
    };
    let plans = Vec::from_iter(blocks.iter().filter_map(plan));
    let change = Change::Instructions.when(!plans.is_empty());
    for (block, edits) in plans {
        let data = function.blocks[block].clone();
        if back_edge(function, block).is_some() {
            crate::nest::remarks::add(
                function,
                Remark {
                    location: data.location,
                    text: "Its like statements are vectorised.".into(),
                },
            );
        }
        function.blocks[block] = edited(function, data, edits);
    }
    change
}

/// The cycles of a loop of one block once this pass has run, if it would change the loop.
pub fn packed_cycles(
    function: &Function,
    block: Block,
    trips: f32,
    context: &Context,
    machine: Machine,
) -> Option<f32> {
    let uses = is_promising(function, block).then(|| function.use_counts())?;
    Some(pack(function, block, trips, &uses, context, machine)?.1)
}

fn is_promising(function: &Function, block: Block) -> bool {
    let data = &function.blocks[block];
    let accesses = data
        .insts
        .iter()
        .filter_map(Inst::memory_op)
        .filter(|it| it.access.bytes <= 4);
    let is_forbidden = back_edge(function, block).is_some_and(|it| {
        it.hints.vectorising == Vectorising::Never || it.hints.role == LoopRole::Remainder
    });
    accesses.count() >= LEAST_TERMS
        && data.insts.len() <= LONGEST_BLOCK
        && data.frequency != Some(0.0)
        && !is_forbidden
}

fn pack(
    function: &Function,
    block: Block,
    trips: f32,
    uses: &SecondaryMap<Value, u32>,
    context: &Context,
    machine: Machine,
) -> Option<(Vec<Edit>, f32)> {
    (machine.size > 0).then_some(())?;
    let region = &Region::of_block(function, block, context);
    let streams = &Streams::new(region);
    let references = region.dependences.references(function, block, None);
    let footprints = references
        .into_iter()
        .map(|it| (it.position, it.footprint))
        .collect();
    let shapes = &Shapes::new(region, streams);
    Packer {
        region,
        streams,
        shapes,
        context,
        machine,
        footprints,
        uses,
        trips,
    }
    .choose()
}

impl Packer<'_, '_> {
    fn data(&self) -> &BlockData {
        &self.region.function.blocks[self.region.header()]
    }

    /// Seeds may share scalars, which only go once all are packed. So all are tried together first.
    fn choose(&self) -> Option<(Vec<Edit>, f32)> {
        let seeds = self.seeds();
        let edits = Vec::from_iter(
            seeds
                .iter()
                .take(MOST_SEEDS)
                .filter_map(|it| self.best_edit(it)),
        );
        let plain = (!edits.is_empty()).then(|| self.cycles(&[]))?;
        let (gaining, all): (Vec<_>, Vec<_>) = (
            edits
                .iter()
                .filter(|it| it.1 < plain)
                .map(|it| it.0.clone())
                .collect(),
            edits.into_iter().map(|it| it.0).collect(),
        );
        let sets = if gaining.len() < all.len() {
            vec![all, gaining]
        } else {
            vec![all]
        };
        let weighed = sets.into_iter().map(|edits| (self.cycles(&edits), edits));
        let (cycles, edits) = weighed.min_by(|a, b| a.0.total_cmp(&b.0))?;
        tracing::trace!(line = self.data().location.line, plain, cycles, "packed");
        (cycles < WORTHWHILE * plain).then_some((edits, cycles))
    }

    fn seeds(&self) -> Vec<Seed> {
        let is_run = |stream: &super::streams::Stream| {
            let is_plain = |it: &super::streams::Member| {
                it.parts.guard.is_none()
                    && it
                        .parts
                        .stored
                        .is_some_and(|it| self.region.function.type_of(it).is_scalar())
            };
            stream.accesses.len() >= LEAST_TERMS
                && stream.accesses[0].parts.access.bytes <= 4
                && stream.accesses.iter().all(is_plain)
        };
        let mut seeds = Vec::from_iter(
            self.streams
                .streams
                .iter()
                .filter(|it| is_run(it.1))
                .map(|it| Seed::Stores(it.0)),
        );
        let mut inner = FxHashSet::default();
        for (index, inst) in self.data().insts.iter().enumerate().rev() {
            let op = match inst.op {
                Op::Binary(Binary::Sub) => Binary::Add,
                Op::Binary(op) if op.can_reduce() => op,
                _ => continue,
            };
            let is_private = |it: Operand| it.as_value().is_some_and(|it| self.uses[it] == 1);
            if !inner.contains(&(op, inst.results[0].into())) {
                seeds.extend(self.sum(
                    index,
                    op,
                    self.region.terms(inst.results[0].into(), op, is_private),
                ));
            }
            inner.extend(
                inst.args
                    .iter()
                    .filter(|&&it| is_private(it))
                    .map(|&it| (op, it)),
            );
        }
        seeds
    }

    fn sum(&self, index: usize, op: Binary, terms: Vec<(Operand, bool)>) -> Option<Seed> {
        let is_word = self.region.function.type_of(terms[0].0) == Type::I32;
        let mut counts = FxHashMap::<_, usize>::default();
        terms
            .iter()
            .for_each(|it| *counts.entry((self.shapes.of(it.0), it.1)).or_default() += 1);
        let is_packed = |it: &(Operand, bool)| {
            let fits = is_word || op == Binary::Add && bits_to_hold(self.region.range(it.0)) <= 32;
            fits && self.shapes.first_offset(it.0).is_some()
                && counts[&(self.shapes.of(it.0), it.1)] >= LEAST_TERMS
        };
        let (packed, others): (Vec<_>, Vec<_>) = terms.iter().partition(|it| is_packed(it));
        (1..MOST_WIDE_TERMS as usize)
            .contains(&packed.len())
            .then_some(Seed::Sum(index, op, [packed, others]))
    }

    fn best_edit(&self, seed: &Seed) -> Option<(Edit, f32)> {
        let mut builder = Builder::new(self.region, self.streams, self.machine, Some(self.shapes));
        let mut replaced = match seed {
            &Seed::Stores(stream) => {
                builder.add_stores(stream)?;
                Vec::from_iter(
                    self.streams.streams[stream]
                        .accesses
                        .iter()
                        .map(|it| it.index),
                )
            }
            Seed::Sum(index, op, [packed, _]) => {
                builder.add_reduction(self.data().insts[*index].results[0], *op, packed, 32)?;
                vec![*index]
            }
        };
        replaced.sort_unstable();
        let loads = Vec::from_iter(builder.loads.iter().map(|it| it.1));
        self.may_gather(&loads, &replaced).then_some(())?;
        let graphs = Vec::from_iter(with_widths(builder.graph, self.streams, self.machine));
        let fragments = graphs.iter().flat_map(|graph| {
            layouts(graph).filter_map(move |layout| self.write(seed, graph, layout))
        });
        let edits = fragments.map(|fragment| Edit {
            fragment,
            replaced: replaced.clone(),
        });
        edits
            .map(|edit| (self.cycles(std::slice::from_ref(&edit)), edit))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|it| (it.1, it.0))
    }

    /// Whether the loads, and then the replaced stores, may all move down to the last of the replaced.
    fn may_gather(&self, loads: &[usize], replaced: &[usize]) -> bool {
        let (last, isa) = (replaced[replaced.len() - 1], self.context.settings.isa);
        let first = loads.iter().chain(replaced).min().copied().unwrap_or(last);
        let is_fixed = |inst| is_barrier(inst, isa) || is_print(inst, isa);
        let may_pass = |own: &Footprint, index: usize| {
            let others = (index + 1..last).filter(|it| replaced.binary_search(it).is_err());
            others
                .filter_map(|it| self.footprints.get(&it))
                .all(|it| !(own.is_store || it.is_store) || !own.may_alias(it))
        };
        !self.data().insts[first..last].iter().any(is_fixed)
            && (loads.iter().chain(replaced)).all(|&index| {
                self.footprints
                    .get(&index)
                    .is_none_or(|own| may_pass(own, index))
            })
    }

    fn write(&self, seed: &Seed, graph: &Graph, layout: super::emit::Layout) -> Option<Fragment> {
        let (region, streams) = (self.region, self.streams);
        let code = Code::new(region.function, self.machine, region.location());
        let mut emitter = Emitter::new(
            code,
            Subject {
                region,
                streams,
                graph,
            },
            1,
            layout,
        );
        emitter.write_block(region.header(), &Vec::from_iter(&graph.stores))?;
        let mut results = Vec::new();
        if let Seed::Sum(index, op, [_, others]) = seed {
            (0..graph.reductions.len()).try_for_each(|it| emitter.accumulate(it))?;
            let root = self.data().insts[*index].results[0];
            let total = emitter.finish_total(root);
            let ty = region.function.values[root];
            let add = |sum, &(term, is_negated): &(Operand, bool)| {
                emitter.code.compute(
                    Op::Binary(if is_negated { Binary::Sub } else { *op }),
                    &[sum, term],
                    ty,
                )
            };
            results.push(others.iter().fold(total, add));
        }
        let Code {
            mut function,
            block,
            ..
        } = emitter.code;
        function.blocks[block].terminator = Terminator::Return(results);
        let mut fragment = Fragment {
            function,
            first_value: region.function.values.len(),
        };
        fragment.remove_dead_code(self.context.settings.isa);
        Some(fragment)
    }

    /// Of the block with these edits, and without the scalars that they leave unused.
    fn cycles(&self, edits: &[Edit]) -> f32 {
        let mut host = Function {
            values: self.region.function.values.clone(),
            ..Function::default()
        };
        let mut data = edited(&mut host, self.data().clone(), edits.to_vec());
        let mut local = FxHashMap::<Value, u32>::default();
        self.data()
            .insts
            .iter()
            .flat_map(|it| &it.args)
            .filter_map(|it| it.as_value())
            .for_each(|it| *local.entry(it).or_default() += 1);
        let mut read = FxHashSet::<Operand>::default();
        data.insts.reverse();
        data.insts.retain(|inst| {
            let is_read = |it: &Value| {
                read.contains(&Operand::from(*it))
                    || self.uses[*it] > local.get(it).copied().unwrap_or(0)
            };
            let stays = inst.results.iter().any(is_read) || self.context.effect(inst).is_needed();
            read.extend(inst.args.iter().filter(|_| stays));
            stays
        });
        data.insts.reverse();
        let mut estimator = self.machine.estimator(&Function::default());
        estimator.note_constants(&host, data.insts.iter());
        match back_edge(self.region.function, self.region.header()) {
            Some(back) => estimator.repeating(&host, &data, back).cycles(self.trips),
            None => estimator.straight(&host, &data),
        }
    }
}

/// The block with the edits made. Their values are added to the host.
fn edited(host: &mut Function, mut data: BlockData, edits: Vec<Edit>) -> BlockData {
    let mut replacements = FxHashMap::<usize, Vec<Inst>>::default();
    for Edit { fragment, replaced } in edits {
        let (own, last) = (fragment.function.entry(), replaced[replaced.len() - 1]);
        let mut code = fragment.relocate(host, &[(own, own)]).remove(0).1;
        let root = &data.insts[last];
        code.insts.extend(root.result().map(|it| {
            Inst::new(
                Op::Copy,
                code.terminator.operands(),
                Some(it),
                root.location,
            )
        }));
        replacements.extend(replaced.iter().map(|&it| (it, Vec::new())));
        replacements.insert(last, code.insts);
    }
    let insts = std::mem::take(&mut data.insts).into_iter().enumerate();
    data.insts = insts
        .flat_map(|(index, inst)| replacements.remove(&index).unwrap_or_else(|| vec![inst]))
        .collect();
    data
}
