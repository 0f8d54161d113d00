//! What is still in flight when a block ends: results, stores and busy units.
//!
//! All of it must end within each block that can come next, which must not be a pipelined loop. A result
//! waits in a place of its own, which stands for "lands in that register after so many cycles". It crosses
//! the edge there like any other value, so at a join it counts only if it is on its way along every path.

use super::event::Event;
use super::filter::Filter;
use super::reservations::Reservations;
use super::subject::{Place, Subject, Verdict};
use bowyer_machine::lir::{Block, Exit, Function};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A block that is not pipelined, as it is by itself.
pub struct Outline {
    pub bundles: Range<u32>,
    /// Each with the first bundle that sees it, in order.
    pub events: Vec<(u32, Event)>,
    pub accesses: Vec<TimedAccess>,
    /// As the block leaves them.
    pub reservations: Reservations,
}

pub struct TimedAccess {
    pub operation: usize,
    pub is_store: bool,
    /// The bundle in which a load reads, or the first that sees a store.
    pub acts: u32,
}

/// A register, and the cycles from a block's start until a result lands in it.
type Landing = (Place, u32);

/// Gives the events of each block that has an outline. Places from `first_free` up are not in use.
pub fn join(
    subject: &Subject,
    function: &Function,
    outlines: &PrimaryMap<Block, Option<Outline>>,
    first_free: u32,
) -> Verdict<SecondaryMap<Block, Vec<Event>>> {
    let mut landings = SecondaryMap::<Block, BTreeSet<Landing>>::new();
    for (block, outline) in outlines
        .iter()
        .filter_map(|(block, it)| Some((block, it.as_ref()?)))
    {
        let (end, exit) = (outline.bundles.end, &function.blocks[block].exit);
        let late = Vec::from_iter(outline.events.iter().filter_map(|it| landing(it, end)));
        if late.is_empty()
            && outline.reservations.is_empty()
            && outline.accesses.iter().all(|it| it.acts <= end)
        {
            continue;
        } else if !matches!(exit, Exit::Local { .. }) {
            return Err(format!("{block}: an instruction ends after its block"));
        }
        for to in exit.edges().map(|it| it.to) {
            let next = outlines[to]
                .as_ref()
                .ok_or_else(|| "enters a pipeline".to_owned());
            next.and_then(|next| {
                check_border(subject, function, [(block, outline), (to, next)], &late)
            })
            .map_err(|cause| format!("{block}: what ends after its block {cause}, in {to}"))?;
            landings[to].extend(&late);
        }
    }
    let mut waiting = BTreeMap::new();
    for &landing in landings.values().flatten() {
        let next = Place::from_u32(first_free + waiting.len() as u32);
        waiting.entry(landing).or_insert(next);
    }
    let events = |(block, it): (Block, &Option<Outline>)| {
        Some((block, it.as_ref()?.events(&landings[block], &waiting)))
    };
    Ok(outlines.iter().filter_map(events).collect())
}

/// Where and when the event lands, if that is after `end`.
fn landing(&(bundle, event): &(u32, Event), end: u32) -> Option<Landing> {
    Some((
        written(event)?,
        bundle.checked_sub(end).filter(|&it| it > 0)?,
    ))
}

fn written(event: Event) -> Option<Place> {
    match event {
        Event::Define { place, .. } | Event::Receive { place, .. } => Some(place),
        _ => None,
    }
}

fn check_border(
    subject: &Subject,
    function: &Function,
    [(from, before), (to, after)]: [(Block, &Outline); 2],
    late: &[Landing],
) -> Verdict {
    let (end, Range { start, end: limit }) = (before.bundles.end, after.bundles.clone());
    for &(place, cycles) in late {
        let collides = |&(bundle, event): &(u32, Event)| {
            bundle == start + cycles && written(event) == Some(place)
        };
        if start + cycles > limit {
            return Err("outlasts the next".into());
        } else if after.events.iter().any(collides) {
            return Err("reaches a place together with another result".into());
        }
    }
    for store in before.accesses.iter().filter(|it| it.acts > end) {
        let (lands, operation) = (
            start + store.acts - end,
            &function.blocks[from].operations[store.operation],
        );
        let overtakes = |it: &TimedAccess| {
            it.acts < lands + u32::from(it.is_store)
                && operation.may_meet_in_later_block(&function.blocks[to].operations[it.operation])
        };
        if lands > limit || !operation.may_outlast_block() {
            return Err("outlasts the next".into());
        } else if after.accesses.iter().any(overtakes) {
            return Err("is a store that an access overtakes".into());
        }
    }
    // Only what the earlier block has left can stand in the way, and that must not last to the end.
    let (mut all, mut left) = (before.reservations.clone(), before.reservations.clone());
    for bundle in after.bundles.clone() {
        if left.is_empty() {
            break;
        }
        for instruction in &subject.listing.bundles[bundle as usize] {
            all.issue(instruction, subject.target)
                .map_err(|cause| format!("meets one that {cause}"))?;
        }
        all.tick();
        left.tick();
    }
    left.is_empty()
        .then_some(())
        .ok_or_else(|| "outlasts the next".into())
}

impl Outline {
    /// Its events with those of the results that land in it. Its own late results go where they wait.
    fn events(
        &self,
        landings: &BTreeSet<Landing>,
        waiting: &BTreeMap<Landing, Place>,
    ) -> Vec<Event> {
        let Range { start, end } = self.bundles;
        let mut events = Vec::new();
        for (landing, transfer) in landings.iter().zip(self.events.len() as u32..) {
            let place = waiting[landing];
            events.push((
                start,
                Event::Send {
                    place,
                    transfer,
                    filter: Filter::ALL,
                },
            ));
            events.push((start, Event::Lose { place }));
            events.push((
                start + landing.1,
                Event::Receive {
                    place: landing.0,
                    transfer,
                },
            ));
        }
        events.extend(
            self.events
                .iter()
                .map(|timed| match (timed.1, landing(timed, end)) {
                    (Event::Define { value, .. }, Some(it)) => (
                        timed.0,
                        Event::Define {
                            place: waiting[&it],
                            value,
                        },
                    ),
                    _ => *timed,
                }),
        );
        events.sort_by_key(|it| it.0);
        events.into_iter().map(|it| it.1).collect()
    }
}
