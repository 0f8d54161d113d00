//! Where the cycles go, as a tree of calls, inlined calls and loops.
//!
//! A run is counted by calling context, that is, by the chain of call sites that leads to a
//! function. So a loop is charged with exactly the cycles of the calls that it makes. A recursive
//! call joins the context of the call that is already under way, which keeps the tree finite.
//!
//! A bundle can mix the operations of several inlined functions, and a cycle spent waiting belongs
//! to no operation. So the cycles of a block are shared among its regions in proportion to their
//! operations, in whole cycles. Every cycle is thus in exactly one node.

use crate::analyze::Counts;
use bowyer_runtime::inspect::{Code, Exit, Location, Moment, RegionId, Role};
use fnv::FnvHashMap;
use std::collections::BTreeMap;
use std::iter::successors;

/// Contexts can grow exponentially with the depth of calls. Past this many, a call from a new
/// context is counted at the top of the tree.
const MOST_CONTEXTS: usize = 10_000;

/// An index into [`Code::blocks`].
type BlockIndex = usize;
/// An index into the result of [`Profile::tree`].
type NodeIndex = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct ContextId(usize);

/// The context and the block that make a call.
type CallSite = (ContextId, BlockIndex);

struct Context {
    function: RegionId,
    caller: Option<CallSite>,
    calls: u64,
}

/// The cycles of each block in each calling context.
#[derive(Default)]
pub struct Profile {
    /// A caller comes before its callees.
    contexts: Vec<Context>,
    cycles: FnvHashMap<(ContextId, BlockIndex), f64>,
}

/// A region in one calling context.
pub struct Node {
    /// It comes earlier in the list.
    pub parent: Option<NodeIndex>,
    pub region: RegionId,
    /// Without those of its children.
    pub own_cycles: f64,
    /// For a function that is called: the line of the call.
    pub site: Option<Location>,
    /// For a function that is called in a run: how often, recursive calls included.
    pub calls: u64,
}

impl Profile {
    /// Without a run the callers are unknown, so each function stands at the top.
    pub fn estimate(code: &Code, counts: &Counts) -> Profile {
        let (mut profile, mut contexts) = (Profile::default(), BTreeMap::new());
        for (index, block) in code.blocks.iter().enumerate() {
            let function = function_of(code, index);
            let context =
                *(contexts.entry(function)).or_insert_with(|| profile.add(function, None));
            let cycles = counts.cycles(block.bundles.clone());
            profile.cycles.insert((context, index), cycles);
        }
        profile
    }

    fn add(&mut self, function: RegionId, caller: Option<CallSite>) -> ContextId {
        self.contexts.push(Context {
            function,
            caller,
            calls: 0,
        });
        ContextId(self.contexts.len() - 1)
    }

    pub fn tree(&self, code: &Code) -> Vec<Node> {
        let mut tree = Tree {
            code,
            nodes: Vec::new(),
            indices: FnvHashMap::default(),
            functions: Vec::new(),
        };
        self.contexts.iter().for_each(|it| tree.add_context(it));
        let mut entries: Vec<_> = self.cycles.iter().filter(|it| *it.1 > 0.0).collect();
        entries.sort_unstable_by_key(|it| it.0);
        for (&(context, block), &cycles) in entries {
            for (region, share) in share_out(cycles, &operations_by_region(code, block)) {
                let node = tree.node(context, region);
                tree.nodes[node].own_cycles += share;
            }
        }
        tree.nodes
    }
}

fn function_of(code: &Code, block: BlockIndex) -> RegionId {
    let around = successors(Some(code.blocks[block].region), |&it| {
        code.regions[it].parent
    });
    around.last().expect("the block's own region is among them")
}

/// A block that only moves values counts as one operation of its own region.
fn operations_by_region(code: &Code, block: BlockIndex) -> BTreeMap<RegionId, u32> {
    let (block, mut operations) = (&code.blocks[block], BTreeMap::new());
    for instruction in code.bundles[block.bundles.clone()].iter().flatten() {
        if instruction.role == Role::Operation {
            *operations.entry(instruction.region).or_default() += 1;
        }
    }
    if operations.is_empty() {
        operations.insert(block.region, 1);
    }
    operations
}

/// Rounds the running total and not each share, so that the shares add up to `cycles`.
fn share_out(cycles: f64, weights: &BTreeMap<RegionId, u32>) -> Vec<(RegionId, f64)> {
    let total: u32 = weights.values().sum();
    let (mut weight_left, mut cycles_left) = (total, cycles);
    let share = |(&region, &weight): (_, &u32)| {
        weight_left -= weight;
        let kept = (cycles * f64::from(weight_left) / f64::from(total)).round();
        let share = (cycles_left - kept).max(0.0);
        cycles_left -= share;
        (region, share)
    };
    weights.iter().map(share).collect()
}

/// The tree under construction. Calls of one function from one line share a node, as do the copies
/// of a call in an unrolled loop.
struct Tree<'a> {
    code: &'a Code,
    nodes: Vec<Node>,
    /// Each node, by its parent, its region and its site.
    indices: FnvHashMap<(Option<NodeIndex>, RegionId, Option<Location>), NodeIndex>,
    /// By context, the node of its function.
    functions: Vec<NodeIndex>,
}

impl Tree<'_> {
    /// Contexts must be added in order.
    fn add_context(&mut self, context: &Context) {
        let code = self.code;
        let call = context.caller.and_then(|(caller, block)| {
            let last = &code.bundles[code.blocks[block].bundles.end - 1];
            Some((caller, last.iter().find(|it| it.branch.is_some())?))
        });
        let parent = call.map(|(caller, jump)| self.node(caller, jump.region));
        let site = call.and_then(|(_, jump)| jump.location);
        let node = self.find_or_add(parent, context.function, site);
        self.nodes[node].calls += context.calls;
        self.functions.push(node);
    }

    /// The node of a region in a context. Any that are missing above it are added too.
    fn node(&mut self, context: ContextId, region: RegionId) -> NodeIndex {
        let Some(outer) = self.code.regions[region].parent else {
            return self.functions[context.0];
        };
        let parent = self.node(context, outer);
        self.find_or_add(Some(parent), region, None)
    }

    fn find_or_add(
        &mut self,
        parent: Option<NodeIndex>,
        region: RegionId,
        site: Option<Location>,
    ) -> NodeIndex {
        *self
            .indices
            .entry((parent, region, site))
            .or_insert_with(|| {
                self.nodes.push(Node {
                    parent,
                    region,
                    own_cycles: 0.0,
                    site,
                    calls: 0,
                });
                self.nodes.len() - 1
            })
    }
}

/// Follows a run's calls and returns, to make its [`Profile`].
pub struct Profiler<'a> {
    code: &'a Code,
    profile: Profile,
    /// By bundle.
    blocks: Vec<BlockIndex>,
    /// The context that each call site leads to.
    callees: FnvHashMap<CallSite, ContextId>,
    /// The contexts that have no caller, by function.
    roots: FnvHashMap<RegionId, ContextId>,
    /// The contexts of the calls under way, the innermost last.
    stack: Vec<ContextId>,
    /// The last bundle that issued.
    last: Option<usize>,
    /// The cycles since control entered its block. They are not yet in the profile.
    pending: u64,
}

impl<'a> Profiler<'a> {
    pub fn new(code: &'a Code) -> Self {
        let blocks = code.blocks.iter().enumerate();
        Profiler {
            code,
            profile: Profile::default(),
            blocks: blocks
                .flat_map(|(index, it)| it.bundles.clone().map(move |_| index))
                .collect(),
            callees: FnvHashMap::default(),
            roots: FnvHashMap::default(),
            stack: Vec::new(),
            last: None,
            pending: 0,
        }
    }

    /// Counts a cycle. A stall belongs to the block of the bundle that caused it.
    pub fn count(&mut self, moment: &Moment) {
        if moment.stall.is_none() {
            let to = self.blocks[moment.bundle];
            match self.last.replace(moment.bundle) {
                Some(last) => self.follow(last, to),
                None => self.call(None, to),
            }
        }
        self.pending += 1;
    }

    pub fn finish(mut self) -> Profile {
        if let Some(last) = self.last {
            self.charge(self.blocks[last]);
        }
        self.profile
    }

    /// Control passes from the bundle `last` into the block `to`.
    fn follow(&mut self, last: usize, to: BlockIndex) {
        let from = self.blocks[last];
        let block = &self.code.blocks[from];
        let exit = if last + 1 == block.bundles.end {
            block.exit
        } else {
            Exit::Local
        };
        if exit == Exit::Local && from == to {
            return;
        }
        let site = self.charge(from);
        match exit {
            Exit::Call(_) => self.call(Some(site), to),
            Exit::Return => _ = self.stack.pop(),
            Exit::Local => {}
        }
    }

    /// Gives the pending cycles to this block in the current context, and returns the two.
    fn charge(&mut self, block: BlockIndex) -> CallSite {
        let context = *self.stack.last().expect("each return follows a call");
        let cycles = self.profile.cycles.entry((context, block)).or_default();
        *cycles += std::mem::take(&mut self.pending) as f64;
        (context, block)
    }

    fn call(&mut self, site: Option<CallSite>, entry: BlockIndex) {
        let known = site.and_then(|site| self.callees.get(&site).copied());
        let context = known.unwrap_or_else(|| {
            let context = self.context_for(site, function_of(self.code, entry));
            self.callees.extend(site.map(|site| (site, context)));
            context
        });
        self.profile.contexts[context.0].calls += 1;
        self.stack.push(context);
    }

    /// The context that a site leads to, when it first calls.
    fn context_for(&mut self, site: Option<CallSite>, function: RegionId) -> ContextId {
        let contexts = &self.profile.contexts;
        let mut callers = successors(site, |it| contexts[it.0.0].caller).map(|it| it.0);
        if let Some(under_way) = callers.find(|it| contexts[it.0].function == function) {
            under_way
        } else if site.is_some() && contexts.len() < MOST_CONTEXTS {
            self.profile.add(function, site)
        } else {
            *(self.roots.entry(function)).or_insert_with(|| self.profile.add(function, None))
        }
    }
}
