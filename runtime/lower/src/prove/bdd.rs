//! Reduced ordered binary decision diagrams with complemented edges, after Brace, Rudell and Bryant.
//!
//! The work is limited in steps rather than in time, so that compilation is reproducible.

use rustc_hash::FxHashMap;

/// A node's index, doubled, plus 1 for its complement. Equal functions have equal edges.
pub type Edge = u32;

pub const FALSE: Edge = 0;
pub const TRUE: Edge = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    /// Higher levels are tested first. The constant has level 0.
    level: u32,
    /// Never complemented.
    high: Edge,
    low: Edge,
}

pub struct Diagrams {
    nodes: Vec<Node>,
    unique: FxHashMap<Node, Edge>,
    computed: FxHashMap<[Edge; 3], Edge>,
    most_steps: usize,
}

impl Diagrams {
    pub fn new(most_steps: usize) -> Self {
        let constant = Node {
            level: 0,
            high: FALSE,
            low: FALSE,
        };
        Diagrams {
            nodes: vec![constant],
            unique: FxHashMap::default(),
            computed: FxHashMap::default(),
            most_steps,
        }
    }

    pub fn steps(&self) -> usize {
        self.computed.len()
    }

    pub fn variable(&mut self, level: u32) -> Edge {
        self.node(level, TRUE, FALSE)
    }

    /// `None` once the steps are used up.
    pub fn if_then_else(&mut self, test: Edge, then: Edge, otherwise: Edge) -> Option<Edge> {
        if test & 1 == 1 {
            return self.if_then_else(test ^ 1, otherwise, then);
        }
        let given = |edge: Edge, value: Edge| match edge & !1 == test {
            true => value ^ (edge & 1),
            false => edge,
        };
        if test == FALSE {
            return Some(otherwise);
        }
        let (then, otherwise) = (given(then, TRUE), given(otherwise, FALSE));
        if then == otherwise {
            return Some(then);
        } else if then | otherwise == TRUE {
            return Some(test ^ otherwise);
        }
        let flip = then & 1;
        let key = [test, then ^ flip, otherwise ^ flip];
        if let Some(&known) = self.computed.get(&key) {
            return Some(known ^ flip);
        } else if self.computed.len() >= self.most_steps {
            return None;
        }
        let [a, b, c] = key.map(|edge| self.nodes[edge as usize / 2]);
        let level = a.level.max(b.level).max(c.level);
        let cofactors = |node: Node, edge: Edge| match node.level == level {
            true => [node.high ^ (edge & 1), node.low ^ (edge & 1)],
            false => [edge; 2],
        };
        let (a, b, c) = (
            cofactors(a, key[0]),
            cofactors(b, key[1]),
            cofactors(c, key[2]),
        );
        let high = self.if_then_else(a[0], b[0], c[0])?;
        let low = self.if_then_else(a[1], b[1], c[1])?;
        let result = self.node(level, high, low);
        self.computed.insert(key, result);
        Some(result ^ flip)
    }

    fn node(&mut self, level: u32, high: Edge, low: Edge) -> Edge {
        if high == low {
            return high;
        }
        let flip = high & 1;
        let node = Node {
            level,
            high: high ^ flip,
            low: low ^ flip,
        };
        let edge = self.unique.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            2 * (self.nodes.len() as Edge - 1)
        });
        *edge ^ flip
    }
}
