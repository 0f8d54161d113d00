//! If-conversion: runs both arms of a short branch, and selects between their results.
//!
//! `merge.rs` writes the straight code, and `policy.rs` decides whether it is better. Branches are
//! taken from the bottom up, so that nested ones are converted from the inside out.

mod merge;
mod policy;

use crate::analysis::{Change, Context};
use bowyer_ir::{Block, Edge, Function, Op, Substitution, Terminator};
use cranelift_entity::SecondaryMap;
use merge::{Arm, merge};
use policy::{Candidate, Policy};

/// Copying a longer block into each branch above it would take quadratic time.
const LONGEST_APPENDED: usize = 256;

/// Converts the branches around a few pure operations, which pays on any tile.
pub fn run_cheap(function: &mut Function, context: &mut Context) -> Change {
    convert_all(function, context, Policy::Cheap)
}

/// Converts the branches for which the tile's cost model promises a gain.
pub fn run(function: &mut Function, context: &mut Context) -> Change {
    match context.costs() {
        Some(costs) => convert_all(
            function,
            context,
            Policy::estimated(function, context, costs),
        ),
        None => Change::None,
    }
}

fn convert_all<'a>(function: &mut Function, context: &Context<'a>, policy: Policy<'a>) -> Change {
    let cfg = &context.flow(function).cfg;
    let counts = cfg
        .order
        .iter()
        .map(|&block| (block, cfg.predecessors[block].len()));
    let mut converter = Converter {
        function,
        context,
        policy,
        predecessors: counts.collect(),
        substitution: Substitution::default(),
    };
    let mut changed = false;
    for &head in cfg.order.iter().rev() {
        while converter.convert(head) {
            converter.append_successor(head);
            changed = true;
        }
    }
    if changed {
        converter.function.remove_unreachable_blocks();
        converter.function.substitute(converter.substitution);
    }
    Change::ControlFlow.when(changed)
}

struct Converter<'f, 'a> {
    function: &'f mut Function,
    context: &'f Context<'a>,
    policy: Policy<'a>,
    /// How many edges now lead to each block.
    predecessors: SecondaryMap<Block, usize>,
    substitution: Substitution,
}

impl Converter<'_, '_> {
    /// Returns whether it converted the branch that ends `head`.
    fn convert(&mut self, head: Block) -> bool {
        let Terminator::Branch {
            condition,
            then,
            otherwise,
        } = self.function.blocks[head].terminator.clone()
        else {
            return false;
        };
        let [then, otherwise] = [then, otherwise].map(|edge| self.arms(head, edge));
        for arms in then
            .iter()
            .flat_map(|a| otherwise.iter().map(move |b| [a, b]))
        {
            let Some(merged) = merge(self.function, head, condition, arms, self.policy.bounds())
            else {
                continue;
            };
            let candidate = Candidate {
                function: self.function,
                head,
                arms,
                merged: &merged,
                absorbs_join: self.predecessors[merged.join] == 2 && merged.join != head,
            };
            if self.policy.accepts(&candidate) {
                for block in arms.iter().filter_map(|arm| arm.block) {
                    self.function.blocks[block] = Default::default();
                }
                self.predecessors[merged.join] -= 1;
                self.function.blocks[head].insts.extend(merged.insts);
                self.function.blocks[head].terminator = merged.terminator;
                return true;
            }
        }
        false
    }

    /// The block that the edge leads to, if it may be speculated, and then the edge alone.
    fn arms(&self, head: Block, edge: Edge) -> Vec<Arm> {
        let data = &self.function.blocks[edge.to];
        let is_arm = edge.to != head
            && self.predecessors[edge.to] == 1
            && data.params.is_empty()
            && self
                .policy
                .may_speculate(&data.insts, self.function, self.context);
        let whole = is_arm.then(|| Arm {
            block: Some(edge.to),
            insts: data.insts.clone(),
            terminator: data.terminator.clone(),
        });
        let bare = Arm {
            block: None,
            insts: Vec::new(),
            terminator: Terminator::Jump(edge),
        };
        whole.into_iter().chain([bare]).collect()
    }

    /// Appends the block that the head jumps to, if nothing else leads there.
    fn append_successor(&mut self, head: Block) {
        let function = &mut *self.function;
        let Terminator::Jump(edge) = function.blocks[head].terminator.clone() else {
            return;
        };
        let next = &function.blocks[edge.to];
        let mut passed = next.params.iter().zip(&edge.args);
        if self.predecessors[edge.to] != 1
            || next.insts.len() > LONGEST_APPENDED
            || passed.any(|(&param, &arg)| function.values[param] != function.type_of(arg))
        {
            return;
        }
        let mut next = std::mem::take(&mut function.blocks[edge.to]);
        for (&param, &arg) in next.params.iter().zip(&edge.args) {
            self.substitution.insert(param, arg);
        }
        // A constant means something else to a tile operation, so those wait for `substitute`.
        let generic = next
            .insts
            .iter_mut()
            .filter(|inst| !matches!(inst.op, Op::Tile(_)));
        for arg in generic.flat_map(|inst| &mut inst.args) {
            *arg = self.substitution.resolve(*arg);
        }
        let data = &mut function.blocks[head];
        data.insts.append(&mut next.insts);
        (data.terminator, data.location) = (next.terminator, next.location);
    }
}
