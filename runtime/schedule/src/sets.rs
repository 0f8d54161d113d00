//! Disjoint sets in which the caller picks the representative.

pub struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    pub fn new(size: usize) -> Self {
        DisjointSets {
            parents: (0..size).collect(),
        }
    }

    pub fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    /// Makes the representative of `kept` stand for the set of `absorbed` too.
    pub fn attach(&mut self, absorbed: usize, kept: usize) {
        let absorbed = self.find(absorbed);
        self.parents[absorbed] = self.find(kept);
    }
}
