//! The dataflow: which values each place holds, on every path through a function.

use super::event::Event;
use super::liveness;
use super::subject::{Place, Subject, Verdict};
use super::writes::Writes;
use bowyer_machine::lir::{Block, Edge, Exit, Function, FunctionId, Pin, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

/// Which values lie in which places, sorted. Only live values are listed at a block's start, so the
/// work follows what is live and not the size of the function.
type Facts = Vec<(Value, Place)>;

type Values = SmallVec<[Value; 4]>;

/// What a block does to places.
pub struct Summary {
    pub events: Vec<Event>,
    /// The events cover all the trips of a pipelined loop, so its back edge is not followed.
    pub is_whole_loop: bool,
}

/// A call of one of `reentering` may overwrite the function's spill slots.
pub fn check(
    function: &Function,
    summaries: &PrimaryMap<Block, Summary>,
    subject: &Subject,
    reentering: &EntitySet<FunctionId>,
    writes: &Writes,
) -> Verdict {
    let live = liveness::live_in(function);
    let mut contents = Contents {
        held: SecondaryMap::new(),
        touched: Vec::new(),
        transfers: Vec::new(),
    };
    let pinned = |pin: &Pin| (pin.value, subject.place(pin.register));
    let mut worklist = Worklist::default();
    let mut block = Block::from_u32(0);
    worklist.arrive(
        block,
        function.blocks[block].arrivals.iter().map(pinned).collect(),
    );
    while let Some((next, before)) = worklist.next_from(block) {
        block = next;
        let after = contents
            .run(before, &summaries[block].events, function)
            .map_err(|cause| format!("{block}: {cause}"))?;
        let exit = &function.blocks[block].exit;
        if let Some(pin) = exit
            .pins()
            .iter()
            .find(|pin| after.binary_search(&pinned(pin)).is_err())
        {
            return Err(format!(
                "{block}: {} may not hold {} at its end",
                pin.register, pin.value
            ));
        }
        let is_followed = |edge: &&Edge| edge.to != block || !summaries[block].is_whole_loop;
        for edge in exit.edges().filter(is_followed) {
            worklist.arrive(edge.to, pass_edge(edge, &after, function, &live[edge.to]));
        }
        if let Exit::Call { callee, resume, .. } = *exit {
            let mut facts = still_live(&after, &live[resume]);
            let callees = subject.program.callees(&callee);
            let reenters = callees.iter().any(|&it| reentering.contains(it));
            facts.retain(|&(_, place)| match place < subject.first_slot() {
                true => writes.spare(callees, place),
                false => !reenters,
            });
            facts.extend(function.blocks[resume].arrivals.iter().map(pinned));
            worklist.arrive(resume, facts);
        }
    }
    match function
        .blocks
        .keys()
        .find(|&block| worklist.entry[block].is_none())
    {
        Some(block) => Err(format!("{block}: no path reaches it")),
        None => Ok(()),
    }
}

fn still_live(facts: &Facts, live: &[Value]) -> Facts {
    facts
        .iter()
        .filter(|(value, _)| live.binary_search(value).is_ok())
        .copied()
        .collect()
}

/// The facts once control has passed along an edge.
fn pass_edge(edge: &Edge, facts: &Facts, function: &Function, live: &[Value]) -> Facts {
    let mut passed = still_live(facts, live);
    for (&param, &argument) in function.blocks[edge.to].params.iter().zip(&edge.arguments) {
        let first = facts.partition_point(|&(value, _)| value < argument);
        let homes = facts[first..]
            .iter()
            .take_while(|&&(value, _)| value == argument);
        passed.extend(homes.map(|&(_, place)| (param, place)));
    }
    passed
}

#[derive(Default)]
struct Worklist {
    /// What holds on all the paths followed so far.
    entry: SecondaryMap<Block, Option<Facts>>,
    changed: BTreeSet<Block>,
}

impl Worklist {
    fn arrive(&mut self, block: Block, mut facts: Facts) {
        facts.sort();
        if let Some(known) = &self.entry[block] {
            facts.retain(|fact| known.binary_search(fact).is_ok());
            if facts.len() == known.len() {
                return;
            }
        }
        self.entry[block] = Some(facts);
        self.changed.insert(block);
    }

    /// Takes blocks in repeated sweeps over the layout, of which it needs about as many as loops are deep.
    fn next_from(&mut self, last: Block) -> Option<(Block, &Facts)> {
        let block = *self.changed.range(last..).next().or(self.changed.first())?;
        self.changed.remove(&block);
        Some((block, self.entry[block].as_ref()?))
    }
}

/// The places within a block. Between blocks they are all empty.
struct Contents {
    held: SecondaryMap<Place, Values>,
    touched: Vec<Place>,
    /// What moves in flight carry.
    transfers: Vec<Values>,
}

impl Contents {
    fn run(&mut self, before: &Facts, events: &[Event], function: &Function) -> Verdict<Facts> {
        for &(value, place) in before {
            self.write(place).push(value);
        }
        self.transfers
            .resize(self.transfers.len().max(events.len()), Values::new());
        for &event in events {
            match event {
                Event::Use {
                    place,
                    value,
                    bundle,
                } if !self.held[place].contains(&value) => {
                    return Err(format!(
                        "an operand in bundle {bundle} may not hold {value}"
                    ));
                }
                Event::Use { .. } => {}
                Event::Send {
                    place,
                    transfer,
                    filter,
                } => {
                    let fits = |value: &Value| filter.passes(*value, function);
                    self.transfers[transfer as usize] =
                        self.held[place].iter().copied().filter(fits).collect();
                }
                Event::Receive { place, transfer } => {
                    *self.write(place) = std::mem::take(&mut self.transfers[transfer as usize]);
                }
                Event::Define { place, value } => *self.write(place) = smallvec![value],
                Event::Lose { place } => self.write(place).clear(),
                Event::Forget { value } => {
                    for &place in &self.touched {
                        self.held[place].retain(|held| *held != value);
                    }
                }
            }
        }
        let mut after = Facts::with_capacity(before.len());
        for place in self.touched.drain(..) {
            after.extend(self.held[place].drain(..).map(|value| (value, place)));
        }
        after.sort();
        Ok(after)
    }

    fn write(&mut self, place: Place) -> &mut Values {
        self.touched.push(place);
        &mut self.held[place]
    }
}
