//! Decides whether two words of a netlist are always equal.

use super::bdd::{self, Diagrams, Edge};
use super::netlist::{Bit, Gate, Netlist};

/// The searches here recurse through the gates, so a deeper circuit could exhaust the stack.
const MOST_DEPTH: usize = 1500;

impl Netlist {
    /// Whether the words are proved equal, for all unknowns that the facts allow. The work on
    /// diagrams is taken from `steps`.
    pub fn proves_equal(&self, a: &[Bit], b: &[Bit], steps: &mut usize) -> bool {
        a == b
            || self.depth() <= MOST_DEPTH
                && (self.have_equal_terms(a, b, steps) || self.have_equal_diagrams(a, b, steps))
    }

    fn depth(&self) -> usize {
        let mut depths: Vec<usize> = Vec::with_capacity(self.gates.len());
        for gate in &self.gates {
            let below = gate.inputs().iter().map(|bit| depths[bit.gate()] + 1);
            depths.push(below.max().unwrap_or(0));
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// A long sum has a large diagram, but its terms have small ones.
    fn have_equal_terms(&self, a: &[Bit], b: &[Bit], steps: &mut usize) -> bool {
        let (Some(a), Some(b)) = (self.sums.get(a), self.sums.get(b)) else {
            return false;
        };
        a.len() == b.len()
            && a.iter().zip(b).all(|(a, b)| {
                a.is_subtracted == b.is_subtracted
                    && (a.word == b.word || self.have_equal_diagrams(&a.word, &b.word, steps))
            })
    }

    fn have_equal_diagrams(&self, a: &[Bit], b: &[Bit], steps: &mut usize) -> bool {
        let pairs = || a.iter().zip(b).filter(|(a, b)| a != b);
        let mut order = Order::new(&self.gates);
        for (&a, &b) in pairs() {
            order.visit(a);
            order.visit(b);
        }
        let is_read = |bit: &Bit| bit.as_constant().is_none() && order.ends[bit.gate()].is_some();
        let facts = self
            .facts
            .iter()
            .filter(|fact| fact.subject.iter().any(is_read));
        let facts: Vec<Bit> = facts.map(|fact| fact.holds).collect();
        facts.iter().for_each(|&fact| order.visit(fact));
        let mut builder = Builder {
            gates: &self.gates,
            levels: order.levels(&self.controls),
            edges: vec![None; self.gates.len()],
            diagrams: Diagrams::new(*steps),
        };
        let are_equal =
            pairs().all(|(&a, &b)| builder.difference(a, b, &facts) == Some(bdd::FALSE));
        *steps = steps.saturating_sub(builder.diagrams.steps());
        are_equal
    }
}

/// The order of the unknowns, which decides whether a diagram is small. Each goes just above the
/// one that a depth-first search met before it. That interleaves the words that are added or
/// compared, however they have been shifted.
struct Order<'n> {
    gates: &'n [Gate],
    /// A list of the unknowns that starts at gate 0.
    above: Vec<Option<usize>>,
    /// For each gate that has been visited, what `last` then was.
    ends: Vec<Option<usize>>,
    last: usize,
}

impl<'n> Order<'n> {
    fn new(gates: &'n [Gate]) -> Self {
        let none = vec![None; gates.len()];
        Order {
            gates,
            above: none.clone(),
            ends: none,
            last: 0,
        }
    }

    fn visit(&mut self, bit: Bit) {
        let gate = bit.gate();
        if let Some(end) = self.ends[gate] {
            self.last = end;
            return;
        }
        match self.gates[gate] {
            Gate::Zero => return,
            Gate::Unknown => {
                self.above[gate] = self.above[self.last].replace(gate);
                self.last = gate;
            }
            Gate::Choice([then, otherwise, condition]) => {
                self.visit(then);
                self.visit(otherwise);
                let last = self.last;
                self.visit(condition);
                self.last = last;
            }
            other => {
                for &input in other.inputs() {
                    self.visit(input);
                }
            }
        }
        self.ends[gate] = Some(self.last);
    }

    /// By gate. What the controls depend on goes above all else.
    fn levels(&self, controls: &[Bit]) -> Vec<u32> {
        let mut controlling = Order::new(self.gates);
        controls.iter().for_each(|&bit| controlling.visit(bit));
        let mut levels = vec![0; self.gates.len()];
        let unknowns = std::iter::successors(self.above[0], |&gate| self.above[gate]);
        for (level, gate) in (1..).zip(unknowns) {
            levels[gate] = level + controlling.ends[gate].map_or(0, |_| self.gates.len() as u32);
        }
        levels
    }
}

struct Builder<'n> {
    gates: &'n [Gate],
    levels: Vec<u32>,
    edges: Vec<Option<Edge>>,
    diagrams: Diagrams,
}

impl Builder<'_> {
    /// Where two bits differ although the facts hold.
    fn difference(&mut self, a: Bit, b: Bit, facts: &[Bit]) -> Option<Edge> {
        let (a, b) = (self.edge(a)?, self.edge(b)?);
        let mut differs = self.diagrams.if_then_else(a, b ^ 1, b)?;
        for &fact in facts {
            if differs != bdd::FALSE {
                let holds = self.edge(fact)?;
                differs = self.diagrams.if_then_else(holds, differs, bdd::FALSE)?;
            }
        }
        Some(differs)
    }

    fn edge(&mut self, bit: Bit) -> Option<Edge> {
        let gate = bit.gate();
        if self.edges[gate].is_none() {
            self.edges[gate] = Some(self.build(gate)?);
        }
        Some(self.edges[gate]? ^ Edge::from(bit.is_complemented()))
    }

    fn build(&mut self, gate: usize) -> Option<Edge> {
        let [test, then, otherwise] = match self.gates[gate] {
            Gate::Zero => return Some(bdd::FALSE),
            Gate::Unknown => return Some(self.diagrams.variable(self.levels[gate])),
            Gate::And([a, b]) => [self.edge(a)?, self.edge(b)?, bdd::FALSE],
            Gate::Xor([a, b]) => [self.edge(a)?, self.edge(!b)?, self.edge(b)?],
            Gate::Choice([a, b, condition]) => {
                [self.edge(condition)?, self.edge(a)?, self.edge(b)?]
            }
            Gate::Majority([carry, a, b]) => {
                let [carry, a, b] = [self.edge(carry)?, self.edge(a)?, self.edge(b)?];
                [self.diagrams.if_then_else(a, b ^ 1, b)?, carry, a]
            }
        };
        self.diagrams.if_then_else(test, then, otherwise)
    }
}
