//! The checker: a proof that a linked listing does what its low-level IR says.
//!
//! # The model
//!
//! A *place* is a register or a spill slot, and holds a *set* of SSA values: all those that its
//! bits are known to equal. An operation's result register holds that result alone, from the end
//! of its latency. A move copies those of the set that fit where it puts them: see [`filter`].
//! On an edge, parameters take the places of their arguments, all at once. Where paths meet, sets are
//! intersected. A block never inherits a value that it defines, so a copy left from an earlier
//! trip round a loop is not mistaken for the new one. A call empties every register but those of files and
//! states that no instruction of its callees [`writes`], and the spill slots if it can enter the function again.
//! Sets only shrink as paths are added, so the
//! search ends, and an operand that is missing at any stage is missing on some path. A bus that
//! does not hold its value is emptied by every bundle that does not write it.
//!
//! # What is proved
//!
//! - [`legal`]: each bundle fits the declared datapath.
//! - [`block`]: each operation issues as written, and every other instruction is a move. Effects
//!   happen exactly once and in order, and what may fault keeps its place among the prints. Moves
//!   end within the block, and no two results reach one place together.
//! - [`flights`]: the same of what is still in flight at a block's end, in each block that may follow.
//! - [`reservations`]: nothing issues on a busy unit, and no two writes share a file's port.
//! - [`exit`]: branches lead where they should, a call links the address at which it resumes, and each
//!   table holds the addresses of its blocks.
//! - [`pipeline`]: the same of a pipelined loop, for every trip count.
//! - [`flow`]: each operand, and each register that a call or a return passes, holds
//!   its value on every path.
//! - [`slots`]: each spill slot has bytes of its own.
//! - [`streams`]: no two streams contend for a unit, a bus or a state.
//! - Here: the blocks cover the listing, in order.
//!
//! It knows nothing of the schedulers or their tables. The linker's hints, where blocks start,
//! which instruction claims to be which operation and where a pipelined loop leaves its results,
//! guide the proof but are not trusted. Which accesses overlap is part of the low-level IR.

mod block;
mod decode;
mod event;
mod exit;
mod filter;
mod flights;
mod flow;
mod liveness;
mod mutate;
mod pipeline;
mod reservations;
mod slots;
mod streams;
mod subject;
mod writes;

pub use mutate::mutate;

use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::asm::{Listing, RegisterNumbers, legal};
use bowyer_machine::link_map::LinkMap;
use bowyer_machine::lir::{Block, Exit, FunctionId, Program};
use bowyer_model::Target;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use slots::Slots;
use subject::{Subject, Verdict};
use writes::Writes;

pub fn check(
    program: &Program,
    listing: &Listing,
    layout: &LinkMap,
    target: &Target,
) -> Result<()> {
    let subject = Subject {
        program,
        listing,
        layout,
        target,
        numbers: RegisterNumbers::new(target),
    };
    subject
        .prove()
        .map_err(|cause| Error::internal(format!("the checker refused the schedule: {cause}")))
}

impl Subject<'_> {
    fn prove(&self) -> Verdict {
        legal(self.listing, self.target)
            .map_err(|it| format!("bundle {}: {}", it.bundle, it.cause))?;
        let mut ends = self.block_ends()?.into_iter();
        exit::check_tables(self)?;
        let mut slots = Slots::default();
        let callers = self.callers();
        let writes = Writes::new(self, &callers);
        for (id, function) in &self.program.functions {
            slots.count = 0;
            let blocks = self.summarise(id, &mut ends, &mut slots);
            let blocks = blocks.map_err(|cause| format!("{} {cause}", function.name))?;
            let reentering = if slots.count > 0 {
                reaching(id, &callers)
            } else {
                EntitySet::new()
            };
            flow::check(function, &blocks, self, &reentering, &writes)
                .map_err(|cause| format!("{} {cause}", function.name))?;
        }
        streams::check(self)
    }

    fn summarise(
        &self,
        id: FunctionId,
        ends: &mut impl Iterator<Item = u32>,
        slots: &mut Slots,
    ) -> Verdict<PrimaryMap<Block, flow::Summary>> {
        let function = &self.program.functions[id];
        let (mut outlines, mut loops) = (PrimaryMap::new(), SecondaryMap::<Block, Vec<_>>::new());
        for ((block, data), end) in function.blocks.iter().zip(ends) {
            let decoder = decode::Decoder {
                subject: self,
                function: id,
                data,
                slots,
            };
            let bundles = self.layout.starts[id][block]..end;
            let outline = match self.layout.pipelines.get(&(id, block)) {
                Some(outputs) => {
                    pipeline::summarise(decoder, block, bundles, outputs).map(|events| {
                        loops[block] = events;
                        None
                    })
                }
                None => block::summarise(decoder, block, bundles).map(Some),
            };
            outlines.push(outline.map_err(|cause| format!("{block}: {cause}"))?);
        }
        let first_free = self.first_slot().as_u32() + slots.count;
        let mut plain = flights::join(self, function, &outlines, first_free)?;
        let summary = |(block, outline): (Block, &Option<_>)| {
            let events = if outline.is_some() {
                &mut plain[block]
            } else {
                &mut loops[block]
            };
            flow::Summary {
                events: std::mem::take(events),
                is_whole_loop: outline.is_none(),
            }
        };
        Ok(outlines.iter().map(summary).collect())
    }

    /// Where each block ends, in layout order: where the next starts.
    fn block_ends(&self) -> Verdict<Vec<u32>> {
        let mut boundaries: Vec<_> = self
            .layout
            .starts
            .values()
            .flat_map(PrimaryMap::values)
            .copied()
            .collect();
        boundaries.push(self.listing.bundles.len() as u32);
        let counts = self
            .program
            .functions
            .values()
            .map(|function| function.blocks.len());
        if boundaries[0] == 0
            && boundaries.is_sorted()
            && counts.eq(self.layout.starts.values().map(PrimaryMap::len))
        {
            Ok(boundaries.split_off(1))
        } else {
            Err("the blocks do not fill the listing in order".into())
        }
    }

    fn callers(&self) -> SecondaryMap<FunctionId, Vec<FunctionId>> {
        let mut callers = SecondaryMap::<_, Vec<_>>::new();
        for (id, function) in &self.program.functions {
            for block in function.blocks.values() {
                if let Exit::Call { callee, .. } = &block.exit {
                    for &callee in self.program.callees(callee) {
                        if callers[callee].last() != Some(&id) {
                            callers[callee].push(id);
                        }
                    }
                }
            }
        }
        callers
    }
}

/// The functions from which calls lead to `function`, itself included.
fn reaching(
    function: FunctionId,
    callers: &SecondaryMap<FunctionId, Vec<FunctionId>>,
) -> EntitySet<FunctionId> {
    let (mut found, mut waiting) = (EntitySet::new(), vec![function]);
    while let Some(next) = waiting.pop() {
        if found.insert(next) {
            waiting.extend(&callers[next]);
        }
    }
    found
}
