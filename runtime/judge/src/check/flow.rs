//! The dataflow: which values each place holds, on every path through a function.

use super::block::Event;
use super::{Place, Verdict, liveness};
use bowyer_machine::asm::RegisterNumbers;
use bowyer_machine::lir::{Block, Edge, Exit, Function, FunctionId, Pin, Value, Width};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

/// "This value lies in this place", sorted. Only live values are listed at a block's border, so the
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
pub fn follow(
    function: &Function,
    summaries: &PrimaryMap<Block, Summary>,
    numbers: &RegisterNumbers,
    places: Place,
    reentering: &EntitySet<FunctionId>,
) -> Verdict {
    let live = liveness::live_in(function);
    let mut contents = Contents {
        held: vec![Values::new(); places as usize],
        touched: Vec::new(),
        parcels: Vec::new(),
    };
    let pinned = |pin: &Pin| (pin.value, numbers.of(pin.register));
    let mut search = Search::default();
    let mut block = Block::from_u32(0);
    search.arrive(
        block,
        function.blocks[block].arrivals.iter().map(pinned).collect(),
    );
    while let Some((next, before)) = search.next_from(block) {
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
            search.arrive(edge.to, along(edge, &after, function, &live[edge.to]));
        }
        if let Exit::Call { callee, resume, .. } = *exit {
            let mut facts = still_live(&after, &live[resume]);
            facts.retain(|&(_, place)| place >= numbers.count() && !reentering.contains(callee));
            facts.extend(function.blocks[resume].arrivals.iter().map(pinned));
            search.arrive(resume, facts);
        }
    }
    match function
        .blocks
        .keys()
        .find(|&block| search.entry[block].is_none())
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
fn along(edge: &Edge, facts: &Facts, function: &Function, live: &[Value]) -> Facts {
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
struct Search {
    /// What holds on all the paths followed so far.
    entry: SecondaryMap<Block, Option<Facts>>,
    changed: BTreeSet<Block>,
}

impl Search {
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

    /// Sweeps the layout round and round, which takes about as many rounds as loops are deep.
    fn next_from(&mut self, last: Block) -> Option<(Block, &Facts)> {
        let block = *self.changed.range(last..).next().or(self.changed.first())?;
        self.changed.remove(&block);
        Some((block, self.entry[block].as_ref()?))
    }
}

/// The places within a block. Between blocks they are all empty.
struct Contents {
    held: Vec<Values>,
    touched: Vec<Place>,
    /// What moves in flight carry.
    parcels: Vec<Values>,
}

impl Contents {
    fn run(&mut self, before: &Facts, events: &[Event], function: &Function) -> Verdict<Facts> {
        for &(value, place) in before {
            self.write(place).push(value);
        }
        self.parcels
            .resize(self.parcels.len().max(events.len()), Values::new());
        for &event in events {
            match event {
                Event::Use {
                    place,
                    value,
                    bundle,
                } if !self.held[place as usize].contains(&value) => {
                    return Err(format!(
                        "an operand in bundle {bundle} may not hold {value}"
                    ));
                }
                Event::Use { .. } => {}
                Event::Send {
                    place,
                    parcel,
                    narrow,
                } => {
                    let fits = |value: &Value| !narrow || function.values[*value] == Width::Scalar;
                    self.parcels[parcel as usize] = self.held[place as usize]
                        .iter()
                        .copied()
                        .filter(fits)
                        .collect();
                }
                Event::Receive { place, parcel } => {
                    *self.write(place) = std::mem::take(&mut self.parcels[parcel as usize]);
                }
                Event::Define { place, value } => *self.write(place) = smallvec![value],
                Event::Lose { place } => self.write(place).clear(),
                Event::Forget { value } => {
                    for &place in &self.touched {
                        self.held[place as usize].retain(|held| *held != value);
                    }
                }
            }
        }
        let mut after = Facts::with_capacity(before.len());
        for place in self.touched.drain(..) {
            after.extend(
                self.held[place as usize]
                    .drain(..)
                    .map(|value| (value, place)),
            );
        }
        after.sort();
        Ok(after)
    }

    fn write(&mut self, place: Place) -> &mut Values {
        self.touched.push(place);
        &mut self.held[place as usize]
    }
}
