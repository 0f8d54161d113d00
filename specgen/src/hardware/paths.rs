//! The combinational paths between a unit's operators.
//!
//! Sharing joins the paths of different operations. That must close no loop, and should make no path
//! much longer than one that an operation needs.

#[derive(Default)]
pub struct Paths {
    nodes: Vec<Node>,
}

struct Node {
    /// In one of its stages.
    depth: u32,
    /// It has registers inside, at which paths end and start.
    is_staged: bool,
    inputs: Vec<usize>,
    outputs: Vec<usize>,
    /// The longest path to its inputs.
    before: u32,
    /// The longest path from its outputs.
    after: u32,
}

impl Node {
    fn to_outputs(&self) -> u32 {
        self.depth + if self.is_staged { 0 } else { self.before }
    }

    fn beyond_inputs(&self) -> u32 {
        self.depth + if self.is_staged { 0 } else { self.after }
    }
}

impl Paths {
    pub fn add(&mut self, depth: u32, stages: u16) {
        self.nodes.push(Node {
            depth: depth / u32::from(stages),
            is_staged: stages > 1,
            inputs: Vec::new(),
            outputs: Vec::new(),
            before: 0,
            after: 0,
        });
    }

    /// For each node, whether it is one of these or leads to one.
    pub fn leading_to(&self, nodes: &[usize]) -> Vec<bool> {
        let (mut leads, mut open) = (vec![false; self.nodes.len()], nodes.to_vec());
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut leads[node], true) {
                open.extend(&self.nodes[node].inputs);
            }
        }
        leads
    }

    /// The longest path to the outputs of any of these.
    pub fn arrival(&self, nodes: &[usize]) -> u32 {
        nodes
            .iter()
            .map(|&it| self.nodes[it].to_outputs())
            .max()
            .unwrap_or(0)
    }

    /// The longest path through a node, if its inputs came at `arrival` and its outputs went on for `rest`.
    pub fn through(&self, node: usize, arrival: u32, rest: u32) -> u32 {
        let node = &self.nodes[node];
        let rest = if node.is_staged {
            0
        } else {
            node.after.max(rest)
        };
        node.before.max(arrival) + node.depth + rest
    }

    pub fn connect(&mut self, from: usize, to: usize) {
        if self.nodes[to].inputs.contains(&from) {
            return;
        }
        self.nodes[to].inputs.push(from);
        self.nodes[from].outputs.push(to);
        let mut open = vec![(to, self.nodes[from].to_outputs())];
        while let Some((node, before)) = open.pop() {
            let node = &mut self.nodes[node];
            if before > node.before {
                node.before = before;
                open.extend(node.outputs.iter().map(|&it| (it, node.to_outputs())));
            }
        }
        open.push((from, self.nodes[to].beyond_inputs()));
        while let Some((node, after)) = open.pop() {
            let node = &mut self.nodes[node];
            if after > node.after {
                node.after = after;
                open.extend(node.inputs.iter().map(|&it| (it, node.beyond_inputs())));
            }
        }
    }
}
