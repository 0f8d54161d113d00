//! How a function that gets the number of its call site finds the way back.
//!
//! When optimising, the numbers are a Huffman code, read from the top bit down. Each branch tests the
//! sign and doubles the number for the next, so a level takes one cycle and the hottest sites have fewest.

use super::linkage::Site;
use crate::branching::Branching;
use crate::edge_frequencies::frequency;
use crate::switch;
use bowyer_ir::writer::block_like;
use bowyer_ir::{Binary, Block, Edge, Function, Operand, Terminator};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The weights of one function's sites are scaled to at most this, and are at least 1. That keeps every
/// code within 32 bits for up to [`MOST_CODED`] sites.
const HEAVIEST: f64 = 256.0;
const MOST_CODED: usize = 8192;

/// The number that each call site of one function passes.
#[derive(Clone, Default)]
pub struct SiteNumbers {
    /// The sites in order, and then the tests, with the root last. Without any, sites count from 0.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    weight: u64,
    /// Where a clear sign leads, and where a set one does.
    children: Option<[usize; 2]>,
    /// The bits that lead here, at the top of the word.
    code: u32,
}

impl SiteNumbers {
    /// For sites that run so often.
    pub fn coded(frequencies: &[f64]) -> Self {
        if frequencies.len() > MOST_CODED {
            return Self::default();
        }
        let highest = (frequencies.iter().copied()).fold(f64::MIN_POSITIVE, f64::max);
        let node = |weight, children| Node {
            weight,
            children,
            code: 0,
        };
        let site = |it: &f64| node((it / highest * HEAVIEST).max(1.0) as u64, None);
        let mut nodes = Vec::from_iter(frequencies.iter().map(site));
        let weights = nodes.iter().map(|it| it.weight);
        let mut roots = BinaryHeap::from_iter(weights.zip(0..).map(Reverse));
        while let (Some(Reverse(light)), Some(Reverse(heavy))) = (roots.pop(), roots.pop()) {
            roots.push(Reverse((light.0 + heavy.0, nodes.len())));
            nodes.push(node(light.0 + heavy.0, Some([heavy.1, light.1])));
        }
        let mut bits = vec![1u32 << 31; nodes.len()];
        for parent in (0..nodes.len()).rev() {
            if let Some([clear, set]) = nodes[parent].children {
                nodes[clear].code = nodes[parent].code;
                // The rest of a site's number is ones, which makes a lone test's numbers 0 and -1.
                let rest = nodes[set].children.map_or(bits[parent] - 1, |_| 0);
                nodes[set].code = nodes[parent].code | bits[parent] | rest;
                (bits[clear], bits[set]) = (bits[parent] >> 1, bits[parent] >> 1);
            }
        }
        SiteNumbers { nodes }
    }

    pub fn of(&self, site: usize) -> u32 {
        self.nodes.get(site).map_or(site as u32, |it| it.code)
    }

    /// Ends `block` with the tests from `node` down. `number` has had the earlier bits shifted out.
    fn branch(
        &self,
        function: &mut Function,
        (block, node): (Block, usize),
        number: Operand,
        leaves: &[Block],
    ) {
        let children = self.nodes[node].children.expect("it is a test");
        let (mut condition, mut doubled) = (number, number);
        if children.iter().any(|&it| it >= leaves.len()) {
            condition = function.append_binary(block, Binary::LtS, number, Operand::ZERO);
            doubled = function.append_binary(block, Binary::Add, number, number);
        }
        let [otherwise, then] = children.map(|child| {
            let to = leaves.get(child).copied().unwrap_or_else(|| {
                let test = block_like(function, block);
                function.layout.push(test);
                test
            });
            let share = self.nodes[child].weight as f64 / self.nodes[node].weight as f64;
            function.blocks[to].frequency = Some(frequency(function, block) * share);
            if child >= leaves.len() {
                self.branch(function, (to, child), doubled, leaves);
            }
            Edge::to(to)
        });
        function.blocks[block].terminator = Terminator::Branch {
            condition,
            then,
            otherwise,
        };
        let [clear, set] = children.map(|it| self.nodes[it].weight as f64);
        function.blocks[block].terminator.set_chances(&[set, clear]);
    }
}

/// Leaves each returning block with one site to return to.
pub fn dispatch_returns(
    function: &mut Function,
    sites: &[Site],
    numbers: &SiteNumbers,
    branching: &Branching,
) -> FxHashMap<Block, Site> {
    let returns =
        |&block: &Block| matches!(function.blocks[block].terminator, Terminator::Return(_));
    let returning: Vec<_> = function.layout.iter().copied().filter(returns).collect();
    let (Some(&first), [_, _, ..]) = (returning.first(), sites) else {
        return returning.iter().map(|&block| (block, sites[0])).collect();
    };
    let mut operands = function.blocks[first].terminator.operands().to_vec();
    let mut root = first;
    if returning.len() > 1 {
        root = block_like(function, first);
        function.layout.push(root);
        for operand in &mut operands {
            *operand = function.add_param(root, function.type_of(*operand)).into();
        }
        for block in returning {
            let args = function.blocks[block].terminator.operands().to_vec();
            function.blocks[block].terminator = Terminator::Jump(Edge::new(root, args));
        }
    }
    let value = operands.pop().expect("a return names its site last");
    let leaves = Vec::from_iter(sites.iter().map(|_| {
        let leaf = block_like(function, root);
        function.blocks[leaf].terminator = Terminator::Return(operands.clone());
        function.layout.push(leaf);
        leaf
    }));
    if let Some(last) = numbers.nodes.len().checked_sub(1) {
        numbers.branch(function, (root, last), value, &leaves);
    } else {
        function.blocks[root].terminator = Terminator::Switch {
            value,
            cases: (0..).zip(leaves.iter().copied().map(Edge::to)).collect(),
            default: Edge::to(function.add_block()),
        };
        switch::expand(function, branching);
    }
    leaves.into_iter().zip(sites.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The site that the tests lead to, and how many they are.
    fn decode(numbers: &SiteNumbers, mut number: u32) -> (usize, u32) {
        let (mut node, mut tests) = (numbers.nodes.len() - 1, 0);
        while let Some(children) = numbers.nodes[node].children {
            (node, number, tests) = (children[number as usize >> 31], number << 1, tests + 1);
        }
        (node, tests)
    }

    #[test]
    fn each_number_leads_to_its_site_however_uneven_the_weights() {
        for count in [2, 3, 40, MOST_CODED] {
            let frequencies = Vec::from_iter((0..count).map(|it| 0.6f64.powi(it as i32)));
            let numbers = SiteNumbers::coded(&frequencies);
            assert!((0..count).all(|site| decode(&numbers, numbers.of(site)).0 == site));
        }
    }

    #[test]
    fn a_hot_site_takes_one_test() {
        let numbers = SiteNumbers::coded(&[1.0, 1.0, 100.0, 1.0, 1.0]);
        assert_eq!(decode(&numbers, numbers.of(2)), (2, 1));
    }
}
