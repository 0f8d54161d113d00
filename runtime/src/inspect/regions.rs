//! The parts of the source that code is credited to: functions, inlined calls and loops.
//!
//! Each compiled function is the root of a tree of regions. Two hierarchies are merged in it: the
//! function's loops, which hold blocks, and its inlined calls, which hold single operations. An
//! operation's path passes through each loop around its block, and enters an inlined call as soon
//! as a loop, or the operation itself, comes from that call. So a call whose code was partly
//! hoisted out of a loop has one region inside the loop and one outside.

use super::location::Location;
use bowyer_ir as ir;
use bowyer_machine::lir;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegionId(u32);
entity_impl!(RegionId, "region");

impl RegionId {
    /// The function in which execution starts.
    pub(super) const FIRST: RegionId = RegionId(0);
}

/// A parent comes before its children.
pub type Regions = PrimaryMap<RegionId, Region>;

pub struct Region {
    /// A function has none.
    pub parent: Option<RegionId>,
    pub kind: RegionKind,
    /// The line of the loop, or where the function is defined.
    pub location: Option<Location>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RegionKind {
    Function {
        name: Arc<str>,
    },
    /// Calls of one function from one line share a region.
    Inlined {
        name: Arc<str>,
        site: Option<Location>,
    },
    Loop,
}

impl Region {
    /// The line of the call, if it is an inlined one.
    pub fn site(&self) -> Option<Location> {
        match self.kind {
            RegionKind::Inlined { site, .. } => site,
            _ => None,
        }
    }
}

/// Makes the regions of one function as they are asked for.
pub struct RegionBuilder<'a> {
    regions: &'a mut Regions,
    function: &'a lir::Function,
    root: RegionId,
    /// For each block in a loop: the innermost loop's region, and the location of that loop.
    loops: SecondaryMap<lir::Block, Option<(RegionId, ir::Location)>>,
    inlined: HashMap<(RegionId, RegionKind), RegionId>,
}

impl<'a> RegionBuilder<'a> {
    pub fn new(regions: &'a mut Regions, function: &'a lir::Function) -> Self {
        let name = function.name.as_str().into();
        let root = regions.push(Region {
            parent: None,
            kind: RegionKind::Function { name },
            location: Location::known(function.location),
        });
        let mut builder = RegionBuilder {
            regions,
            function,
            root,
            loops: SecondaryMap::new(),
            inlined: HashMap::new(),
        };
        function
            .loops
            .iter()
            .rev()
            .for_each(|it| builder.add_loop(it));
        builder
    }

    /// The loops around it must have been added, and none of those inside it.
    fn add_loop(&mut self, it: &lir::Loop) {
        let parent = self.of_operation(it.blocks[0], it.location);
        let region = self.regions.push(Region {
            parent: Some(parent),
            kind: RegionKind::Loop,
            location: Location::known(it.location),
        });
        for &block in &it.blocks {
            self.loops[block] = Some((region, it.location));
        }
    }

    /// The innermost loop that holds the block, or else the function.
    pub fn of_block(&self, block: lir::Block) -> RegionId {
        self.loops[block].map_or(self.root, |(region, _)| region)
    }

    pub fn of_operation(&mut self, block: lir::Block, location: ir::Location) -> RegionId {
        let calls = &self.function.inlined;
        let outside_in = |location| {
            let mut path: Vec<_> = calls.around(location).collect();
            path.reverse();
            path
        };
        let entered = outside_in(self.loops[block].map(|it| it.1).unwrap_or_default());
        let path = outside_in(location);
        let shared = path
            .iter()
            .zip(&entered)
            .take_while(|(a, b)| a == b)
            .count();
        let start = self.of_block(block);
        (path[shared..].iter()).fold(start, |parent, &id| self.enter(parent, &calls.0[id]))
    }

    fn enter(&mut self, parent: RegionId, call: &ir::InlinedCall) -> RegionId {
        let kind = RegionKind::Inlined {
            name: call.callee.clone(),
            site: Location::known(call.site),
        };
        *self
            .inlined
            .entry((parent, kind.clone()))
            .or_insert_with(|| {
                self.regions.push(Region {
                    parent: Some(parent),
                    kind,
                    location: Location::known(call.definition),
                })
            })
    }
}
