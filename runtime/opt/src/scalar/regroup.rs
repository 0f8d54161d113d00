//! Finds the vectors that are taken apart into words only to be built again, as happens when a struct
//! is copied or a vector has floats. Where the words pass through phis, the vector gets one too.

use crate::analysis::{Change, Context};
use bowyer_ir::writer::Writer;
use bowyer_ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// How many phis a vector may pass through.
const MOST_PHIS: usize = 64;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let is_build = |inst: &&Inst| inst.op == Op::Vector(VectorOp::Build);
    let builds = function.insts().filter(is_build);
    let builds: Vec<_> = builds.map(|it| (it.results[0], it.args.to_vec())).collect();
    if builds.is_empty() {
        return Change::None;
    }
    let flow = context.flow(function);
    let mut regrouper = Regrouper {
        origins: origins(function),
        cfg: &flow.cfg,
        phis: FxHashMap::default(),
        function,
    };
    let mut substitution = Substitution::default();
    for (result, words) in builds {
        let ty = regrouper.function.values[result];
        if ty.lanes().is_some_and(|it| it.bits == 32)
            && regrouper.is_vector(&words, ty, &mut Vec::new())
        {
            let vector = regrouper
                .vector(&words, ty)
                .expect("it was found to be one");
            substitution.insert(result, vector);
        }
    }
    Change::Instructions.when(function.substitute(substitution))
}

#[derive(Clone, Copy, Default)]
enum Origin {
    #[default]
    Other,
    Lane(Operand, u8),
    Param(Block, usize),
    /// A bitcast between an `I32` and an `F32`.
    Same(Operand),
}

fn origins(function: &Function) -> SecondaryMap<Value, Origin> {
    let mut origins = SecondaryMap::new();
    for &block in &function.layout[1..] {
        for (index, &param) in function.blocks[block].params.iter().enumerate() {
            origins[param] = Origin::Param(block, index);
        }
    }
    let is_word = |operand| matches!(function.type_of(operand), Type::I32 | Type::F32);
    for inst in function.insts() {
        match inst.op {
            Op::Vector(VectorOp::Extract(lane)) => {
                origins[inst.results[0]] = Origin::Lane(inst.args[0], lane)
            }
            Op::Bitcast if is_word(inst.args[0]) && is_word(inst.results[0].into()) => {
                origins[inst.results[0]] = Origin::Same(inst.args[0]);
            }
            _ => {}
        }
    }
    origins
}

/// A block, and some of its parameters by their positions.
type Phis = (Block, Vec<usize>);

struct Regrouper<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    origins: SecondaryMap<Value, Origin>,
    /// The new parameter for each group of old ones.
    phis: FxHashMap<Phis, Value>,
}

impl Regrouper<'_> {
    fn origin(&self, word: Operand) -> Origin {
        match word.as_value().map_or(Origin::Other, |it| self.origins[it]) {
            Origin::Same(other) => self.origin(other),
            origin => origin,
        }
    }

    /// The vector whose lanes these are, in order.
    fn source(&self, words: &[Operand], ty: Type) -> Option<Operand> {
        let Origin::Lane(vector, 0) = self.origin(words[0]) else {
            return None;
        };
        let is_lane = |(k, &word): (u8, _)| matches!(self.origin(word), Origin::Lane(it, lane) if (it, lane) == (vector, k));
        (self.function.type_of(vector) == ty && (0..).zip(words).all(is_lane)).then_some(vector)
    }

    fn as_phis(&self, words: &[Operand]) -> Option<Phis> {
        let Origin::Param(block, _) = self.origin(words[0]) else {
            return None;
        };
        let position = |&word| match self.origin(word) {
            Origin::Param(own, index) if own == block => Some(index),
            _ => None,
        };
        Some((block, words.iter().map(position).collect::<Option<_>>()?))
    }

    /// Each edge into the block, by its source and its place there, with what it passes to the phis.
    fn incoming(&self, (block, positions): &Phis) -> Vec<(Block, usize, Vec<Operand>)> {
        let mut sources = self.cfg.predecessors[*block].clone();
        sources.sort_unstable();
        sources.dedup();
        let edges = sources.into_iter().flat_map(|from| {
            let edges = self.function.blocks[from].terminator.edges().enumerate();
            let passed = |edge: &Edge| positions.iter().map(|&it| edge.args[it]).collect();
            edges
                .filter(|it| it.1.to == *block)
                .map(move |(index, edge)| (from, index, passed(edge)))
        });
        edges.collect()
    }

    /// Whether the words are a vector on some edge into their phis, and on each that closes a loop.
    fn is_vector(&self, words: &[Operand], ty: Type, seen: &mut Vec<Phis>) -> bool {
        let Some(phis) = self.as_phis(words) else {
            return self.source(words, ty).is_some();
        };
        if seen.contains(&phis) || seen.len() == MOST_PHIS {
            return seen.len() < MOST_PHIS;
        }
        seen.push(phis.clone());
        let mut any = false;
        for (from, _, words) in self.incoming(&phis) {
            let is_vector = self.is_vector(&words, ty, seen);
            if !is_vector && self.cfg.rank(from) >= self.cfg.rank(phis.0) {
                return false;
            }
            any |= is_vector;
        }
        any
    }

    /// `None` if the vector has to be built.
    fn vector(&mut self, words: &[Operand], ty: Type) -> Option<Operand> {
        let Some(phis) = self.as_phis(words) else {
            return self.source(words, ty);
        };
        if let Some(&param) = self.phis.get(&phis) {
            return Some(param.into());
        }
        let (param, edges) = (self.function.add_param(phis.0, ty), self.incoming(&phis));
        let position = self.function.blocks[phis.0].params.len() - 1;
        self.phis.insert(phis, param);
        for &(from, index, _) in &edges {
            self.edge(from, index).args.push(param.into());
        }
        for (from, index, words) in edges {
            let is_vector = self.is_vector(&words, ty, &mut Vec::new());
            let vector = is_vector.then(|| self.vector(&words, ty)).flatten();
            let vector = vector.unwrap_or_else(|| self.build(from, &words, ty));
            self.edge(from, index).args[position] = vector;
        }
        Some(param.into())
    }

    fn edge(&mut self, from: Block, index: usize) -> &mut Edge {
        let mut edges = self.function.blocks[from].terminator.edges_mut();
        edges.nth(index).expect("it was listed")
    }

    fn build(&mut self, block: Block, words: &[Operand], ty: Type) -> Operand {
        let mut writer = Writer::appending(self.function, block);
        let words: Vec<_> = words
            .iter()
            .map(|&it| writer.bitcast(it, Type::I32))
            .collect();
        let vector = writer.compute(Op::Vector(VectorOp::Build), &words, ty);
        writer.finish(block);
        vector
    }
}
