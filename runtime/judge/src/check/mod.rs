//! The checker: a proof that a linked listing does what its low-level IR says.
//!
//! # The model
//!
//! A *place* is a register or a spill slot, and holds a *set* of SSA values: all those that its
//! bits are known to equal. An operation's result register holds that result alone, from the end
//! of its latency. A move copies the set, except that a 32-bit spill keeps only scalar values. On
//! an edge, parameters take the places of their arguments, all at once. Where paths meet, sets are
//! intersected. A block never inherits a value that it defines, so a copy left from an earlier
//! trip round a loop does not pass for the new one. A call empties every register, and the spill
//! slots too if it can enter the function again. Sets only shrink as paths are added, so the
//! search ends, and an operand that is missing at any stage is missing on some path. A bus that
//! does not hold its value is emptied by every bundle that does not write it.
//!
//! # What is proved
//!
//! - [`legal`]: each bundle fits the declared datapath.
//! - [`block`]: each operation issues as written, effects exactly once and in order, and what
//!   may fault in order with the prints; all else is a
//!   move; latencies end in the block; no two results land together; branches lead where they should.
//! - [`pipeline`]: the same of a pipelined loop, for every trip count.
//! - [`flow`]: each operand and each pin holds its value on every path.
//! - Here: blocks tile the listing, and each spill slot has bytes of its own.
//!
//! It knows nothing of the schedulers or their tables. The linker's hints, where blocks start,
//! which instruction claims to be which operation and where a pipelined loop leaves its results,
//! guide the proof but are not trusted. Which accesses overlap is part of the low-level IR.

mod block;
mod damage;
mod decode;
mod flow;
mod liveness;
mod pipeline;

pub use damage::damage;

use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::asm::{Instruction, Listing, RegisterNumbers, legal};
use bowyer_machine::link_map::LinkMap;
use bowyer_machine::lir::{Block, Exit, FunctionId, Program};
use bowyer_model::{Register, Target};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use std::collections::BTreeMap;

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

/// A cause of refusal.
type Verdict<T = ()> = std::result::Result<T, String>;

/// A register's number, or that of a spill slot, which come after.
type Place = u32;

struct Subject<'a> {
    program: &'a Program,
    listing: &'a Listing,
    layout: &'a LinkMap,
    target: &'a Target,
    numbers: RegisterNumbers,
}

impl Subject<'_> {
    fn prove(&self) -> Verdict {
        legal(self.listing, self.target)
            .map_err(|it| format!("bundle {}: {}", it.bundle, it.cause))?;
        let mut ends = self.block_ends()?.into_iter();
        let mut slots = Slots {
            bytes: BTreeMap::new(),
            places: 0,
        };
        let callers = self.callers();
        for (id, function) in &self.program.functions {
            slots.places = self.numbers.count();
            let mut blocks = PrimaryMap::with_capacity(function.blocks.len());
            for (block, end) in function.blocks.keys().zip(&mut ends) {
                let summary = self.examine(id, block, end, &mut slots);
                blocks
                    .push(summary.map_err(|cause| format!("{} {block}: {cause}", function.name))?);
            }
            let spills = slots.places > self.numbers.count();
            let reentering = if spills {
                reaching(id, &callers)
            } else {
                EntitySet::new()
            };
            flow::follow(function, &blocks, &self.numbers, slots.places, &reentering)
                .map_err(|cause| format!("{} {cause}", function.name))?;
        }
        Ok(())
    }

    fn examine(
        &self,
        function: FunctionId,
        block: Block,
        end: u32,
        slots: &mut Slots,
    ) -> Verdict<flow::Summary> {
        let decoder = decode::Decoder {
            subject: self,
            function,
            data: &self.program.functions[function].blocks[block],
            slots,
        };
        let bundles = self.layout.starts[function][block]..end;
        let outputs = self.layout.pipelines.get(&(function, block));
        Ok(flow::Summary {
            events: match outputs {
                Some(outputs) => pipeline::examine(decoder, block, bundles, outputs)?,
                None => block::examine(decoder, block, bundles)?,
            },
            is_whole_loop: outputs.is_some(),
        })
    }

    /// The buses that are empty once this bundle has run.
    fn lapsing(&self, bundle: u32) -> impl Iterator<Item = Place> {
        let datapath = &self.target.datapath;
        let buses = if datapath.bus_holds {
            0
        } else {
            datapath.buses
        };
        (0..buses)
            .filter(move |&bus| !self.listing.writes_bus(bundle as usize, bus))
            .map(|bus| self.numbers.of(Register::Bus(bus)))
    }

    fn blame(&self, instruction: &Instruction, bundle: u32, cause: &str) -> String {
        let text = instruction.display(self.target);
        format!("`{text}` in bundle {bundle} {cause}")
    }

    /// Where each block ends, in layout order: where the next starts.
    fn block_ends(&self) -> Verdict<Vec<u32>> {
        let mut borders: Vec<_> = self
            .layout
            .starts
            .values()
            .flat_map(PrimaryMap::values)
            .copied()
            .collect();
        borders.push(self.listing.bundles.len() as u32);
        let counts = self
            .program
            .functions
            .values()
            .map(|function| function.blocks.len());
        if borders[0] == 0
            && borders.is_sorted()
            && counts.eq(self.layout.starts.values().map(PrimaryMap::len))
        {
            Ok(borders.split_off(1))
        } else {
            Err("the blocks do not fill the listing in order".into())
        }
    }

    fn callers(&self) -> SecondaryMap<FunctionId, Vec<FunctionId>> {
        let mut callers = SecondaryMap::<_, Vec<_>>::new();
        for (id, function) in &self.program.functions {
            for block in function.blocks.values() {
                if let Exit::Call { callee, .. } = block.exit {
                    callers[callee].push(id);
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

/// The spill slots met so far, which are known only by the addresses that moves use.
struct Slots {
    /// By first byte: the end, the owner and the place.
    bytes: BTreeMap<u32, (u32, FunctionId, Place)>,
    /// How many places the current function has.
    places: Place,
}

impl Slots {
    fn place(
        &mut self,
        subject: &Subject,
        owner: FunctionId,
        address: u32,
        size: u32,
    ) -> Verdict<Place> {
        let end = address.saturating_add(size);
        let top = subject.listing.reserved.min(subject.target.datapath.memory);
        let is_kept = subject
            .target
            .datapath
            .reserved
            .overlaps(address.into(), size.into());
        if is_kept
            || address < subject.program.reserved
            || end > top
            || !address.is_multiple_of(size)
        {
            return Err(format!("address {address} is no place for a spill"));
        }
        match self.bytes.range(..end).next_back() {
            Some((&start, &(until, user, place))) if until > address => {
                let same = (start, until, user) == (address, end, owner);
                same.then_some(place)
                    .ok_or_else(|| format!("the spill slots at {start} and {address} overlap"))
            }
            _ => {
                self.bytes.insert(address, (end, owner, self.places));
                self.places += 1;
                Ok(self.places - 1)
            }
        }
    }
}
