//! Splits the 64-bit nodes of a lane graph into their two words, since no lane is wider than one.

use super::graph::{Graph, Kind, Node, NodeId, Target, bits_to_hold};
use super::rewrite::Place;
use crate::analysis::range::Range;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::{Op, Operand, Type};
use rustc_hash::FxHashMap;

/// The low word, and the high one.
type Words = [NodeId; 2];

/// `None` if no node needs it. The 64-bit nodes remain, for the users that take no words.
pub fn split(old: &Graph) -> Option<Graph> {
    let is_wide = |it: &Node| {
        matches!(it.kind, Kind::Op(_) | Kind::Phi) && it.ty == Type::I64 && !fits_a_word(it.range)
    };
    old.nodes.values().any(is_wide).then_some(())?;
    let mut splitter = Splitter {
        old,
        graph: Graph {
            nodes: Default::default(),
            ..old.clone()
        },
        copies: FxHashMap::default(),
        words: FxHashMap::default(),
        place: Default::default(),
    };
    old.nodes.keys().for_each(|id| splitter.add(id));
    Some(splitter.finish())
}

fn fits_a_word(range: Range) -> bool {
    bits_to_hold(range) <= 32
}

struct Splitter<'g> {
    old: &'g Graph,
    graph: Graph,
    /// For each old node, the new one with its value.
    copies: FxHashMap<NodeId, NodeId>,
    /// For each old node of 64 bits, the new ones with its words.
    words: FxHashMap<NodeId, Words>,
    /// That of the node which is being split.
    place: Option<Place>,
}

impl Splitter<'_> {
    fn add(&mut self, id: NodeId) {
        let node = &self.old.nodes[id];
        self.place = Some((node.block, node.location));
        let copy = self.narrow_result(node).unwrap_or_else(|| {
            let mut copy = node.clone();
            if !is_carried(node) {
                copy.args.iter_mut().for_each(|it| *it = self.copies[it]);
            }
            self.graph.nodes.push(copy)
        });
        self.copies.insert(id, copy);
        if node.ty != Type::I64 {
            return;
        }
        let [low, mut high] = (self.computed(node, copy)).unwrap_or_else(|| self.extracted(copy));
        // A phi's words are still to get their arguments.
        if fits_a_word(node.range) && !matches!(node.kind, Kind::Phi) {
            high = self.extension(low, node.range.min < 0);
        }
        self.words.insert(id, [low, high]);
    }

    /// A word that an operation computes from 64-bit operands.
    fn narrow_result(&mut self, node: &Node) -> Option<NodeId> {
        let Kind::Op(op) = &node.kind else {
            return None;
        };
        let first = *self.words.get(node.args.first()?)?;
        match *op {
            Op::Convert { .. } if node.ty == Type::I32 => Some(first[0]),
            Op::Binary(op) if op.is_comparison() && node.ty == Type::I32 => {
                Some(self.compare(op, first, self.words[&node.args[1]]))
            }
            _ => None,
        }
    }

    fn computed(&mut self, node: &Node, copy: NodeId) -> Option<Words> {
        if let Some(bits) = node.constant() {
            return Some([bits, bits >> 32].map(|it| self.constant(copy, it as u32)));
        }
        let op = match &node.kind {
            Kind::Op(op) => op,
            Kind::Phi => {
                let word = Node {
                    ty: Type::I32,
                    range: Range::full(Type::I32),
                    args: Default::default(),
                    ..node.clone()
                };
                return Some([word.clone(), word].map(|it| self.graph.nodes.push(it)));
            }
            _ => return None,
        };
        let arg = |index: usize| &self.old.nodes[node.args[index]];
        let words = [0, 1, 2].map(|it| self.words.get(node.args.get(it)?).copied());
        Some(match (op, words) {
            (&Op::Convert { signed }, _) if arg(0).ty == Type::I32 => {
                let low = self.copies[&node.args[0]];
                [low, self.extension(low, signed)]
            }
            (&Op::Extend { signed, bits: 32 }, [Some([low, _]), ..]) => {
                [low, self.extension(low, signed)]
            }
            (Op::Select, [None, Some(a), Some(b)]) => self.select(self.copies[&node.args[0]], a, b),
            (&Op::Binary(op @ (Shl | ShrS | ShrU)), [Some(a), ..]) => {
                let count = arg(1).constant().filter(|it| (1..64).contains(it))?;
                self.shift(op, a, count as u32)
            }
            (Op::Binary(Mul), [Some(a), Some(b), _]) => {
                self.multiply(a, b, arg(0).range.union(arg(1).range))
            }
            (&Op::Binary(op), [Some(a), Some(b), _]) => self.combine(op, a, b)?,
            _ => return None,
        })
    }

    /// From the value itself, which is then computed one lane at a time.
    fn extracted(&mut self, whole: NodeId) -> Words {
        let place = self.place();
        let high = self.graph.with_constant(ShrS, whole, 32, place);
        [whole, high].map(|it| self.graph.low_word(it, place))
    }

    fn combine(&mut self, op: Binary, a: Words, b: Words) -> Option<Words> {
        Some(match op {
            And | Or | Xor => [0, 1].map(|it| self.binary(op, a[it], b[it])),
            Add | Sub => {
                let [low, high] = [0, 1].map(|it| self.binary(op, a[it], b[it]));
                let carry = self.binary(LtU, if op == Add { low } else { a[0] }, b[0]);
                [low, self.binary(op, high, carry)]
            }
            MinS | MaxS | MinU | MaxU => {
                let is_less = self.compare(if op.is_signed() { LtS } else { LtU }, a, b);
                let [a, b] = if matches!(op, MinS | MinU) {
                    [a, b]
                } else {
                    [b, a]
                };
                self.select(is_less, a, b)
            }
            _ => return None,
        })
    }

    /// The range holds both factors.
    fn multiply(&mut self, a: Words, b: Words, range: Range) -> Words {
        let is_signed = fits_a_word(range) && range.min < 0;
        let mut high = self.binary(if is_signed { MulHighS } else { MulHighU }, a[0], b[0]);
        if !fits_a_word(range) {
            for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
                let cross = self.binary(Mul, x, y);
                high = self.binary(Add, high, cross);
            }
        }
        [self.binary(Mul, a[0], b[0]), high]
    }

    fn shift(&mut self, op: Binary, [low, high]: Words, count: u32) -> Words {
        let (from, into) = if op == Shl { (low, high) } else { (high, low) };
        let (along, against) = if op == Shl { (Shl, ShrU) } else { (ShrU, Shl) };
        let (from, into) = match count.checked_sub(32) {
            Some(0) => (self.extension(from, op == ShrS), from),
            Some(rest) => (self.extension(from, op == ShrS), self.by(op, from, rest)),
            None => {
                let (own, entering) = (
                    self.by(along, into, count),
                    self.by(against, from, 32 - count),
                );
                (self.by(op, from, count), self.binary(Or, own, entering))
            }
        };
        if op == Shl {
            [from, into]
        } else {
            [into, from]
        }
    }

    fn compare(&mut self, op: Binary, a: Words, b: Words) -> NodeId {
        let unsigned = Binary::of(op.operator().0, false).unwrap_or(op);
        let args = [(Eq, 1), (unsigned, 0), (op, 1)].map(|(op, it)| self.binary(op, a[it], b[it]));
        self.graph.operation(Op::Select, &args, self.place())
    }

    fn select(&mut self, condition: NodeId, a: Words, b: Words) -> Words {
        let place = self.place();
        [0, 1].map(|it| (self.graph).operation(Op::Select, &[condition, a[it], b[it]], place))
    }

    /// The word that would come above this one.
    fn extension(&mut self, word: NodeId, signed: bool) -> NodeId {
        match signed {
            true => self.by(ShrS, word, 31),
            false => self.constant(word, 0),
        }
    }

    fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> NodeId {
        match (op, self.graph.nodes[b].constant()) {
            (Add | Sub | Or | Xor, Some(0)) => a,
            _ => self.graph.operation(Op::Binary(op), &[a, b], self.place()),
        }
    }

    fn by(&mut self, op: Binary, a: NodeId, count: u32) -> NodeId {
        self.graph.with_constant(op, a, count.into(), self.place())
    }

    fn constant(&mut self, like: NodeId, word: u32) -> NodeId {
        self.graph.constant_like(like, Operand::i32(word as i32))
    }

    fn place(&self) -> Place {
        self.place.expect("a node is being split")
    }

    /// Leads the graph's roots, and the nodes that refer forwards, to the new nodes.
    fn finish(self) -> Graph {
        let Splitter {
            old,
            mut graph,
            copies,
            words,
            ..
        } = self;
        let follow = |it: &mut NodeId| *it = copies[it];
        for (id, _) in old.nodes.iter().filter(|it| is_carried(it.1)) {
            graph.nodes[copies[&id]].args.iter_mut().for_each(follow);
        }
        graph.passes.clear();
        for &(from, index, phi, arg) in &old.passes {
            graph.passes.push((from, index, copies[&phi], copies[&arg]));
            for (word, &phi) in words.get(&phi).into_iter().flatten().enumerate() {
                graph.nodes[phi].args.push(words[&arg][word]);
                graph.passes.push((from, index, phi, words[&arg][word]));
            }
        }
        for store in &mut graph.stores {
            store
                .guard
                .iter_mut()
                .chain([&mut store.value])
                .for_each(follow);
            if let Target::Scatter(_, address) = &mut store.target {
                address.iter_mut().for_each(follow);
            }
        }
        // No reduction demands more than a word.
        for term in graph.reductions.iter_mut().flat_map(|it| &mut it.terms) {
            term.node = words.get(&term.node).map_or(copies[&term.node], |it| it[0]);
        }
        for selection in &mut graph.selections {
            let payloads = selection.payloads.iter_mut().map(|it| &mut it.1);
            let key = selection.key.iter_mut().map(|it| &mut it.1);
            payloads
                .chain(key)
                .chain([&mut selection.when])
                .for_each(follow);
        }
        graph.outputs.iter_mut().for_each(|it| follow(&mut it.1));
        graph
    }
}

/// Whether its arguments may come after it.
fn is_carried(node: &Node) -> bool {
    matches!(node.kind, Kind::Previous(_) | Kind::Variable(_) | Kind::Phi)
}
