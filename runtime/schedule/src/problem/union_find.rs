//! Disjoint sets in which the caller picks the representative.

use cranelift_entity::{EntityRef, Keys, PrimaryMap};

pub struct UnionFind<K: EntityRef> {
    parents: PrimaryMap<K, K>,
}

impl<K: EntityRef> UnionFind<K> {
    pub fn new(size: usize) -> Self {
        let parents = Keys::with_len(size).collect();
        UnionFind { parents }
    }

    pub fn find(&mut self, mut member: K) -> K {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    /// Joins two sets under the representative of `kept`.
    pub fn union(&mut self, absorbed: K, kept: K) {
        let absorbed = self.find(absorbed);
        self.parents[absorbed] = self.find(kept);
    }
}
