//! The machine between two bundles of a pipelined block, with symbols for its values.

use crate::check::filter::Filter;
use crate::check::reservations::Reservations;
use crate::check::subject::Place;
use bowyer_machine::lir::Value;
use std::collections::BTreeMap;

/// Iteration 0 is the one whose branch comes next, or has just fallen through.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    pub bundle: u32,
    /// For each operation, the iteration that it issues next.
    pub issued: Vec<i64>,
    /// The places that have been written.
    held: BTreeMap<Place, Option<Symbol>>,
    /// In flight, each with the cycles until it lands.
    writes: Vec<(u32, Place, Option<Symbol>)>,
    /// In flight: the cycles until it lands, the operation and the iteration.
    stores: Vec<(u32, usize, i64)>,
    pub reservations: Reservations,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol {
    pub source: Source,
    /// That of all the moves that it has been through.
    pub filter: Filter,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// What the place held when control entered the block.
    Entry(Place),
    /// An operation's result.
    Result { value: Value, iteration: i64 },
}

impl State {
    pub fn new(bundle: u32, operations: usize) -> Self {
        State {
            bundle,
            issued: vec![0; operations],
            held: BTreeMap::new(),
            writes: Vec::new(),
            stores: Vec::new(),
            reservations: Reservations::default(),
        }
    }

    pub fn held(&self, place: Place) -> Option<Symbol> {
        let untouched = Some(Source::Entry(place).into());
        self.held.get(&place).copied().unwrap_or(untouched)
    }

    pub fn written(&self) -> impl Iterator<Item = (Place, Option<Symbol>)> {
        self.held.iter().map(|(&place, &symbol)| (place, symbol))
    }

    pub fn write(&mut self, place: Place, symbol: Option<Symbol>, latency: u32) {
        self.writes.push((latency, place, symbol));
    }

    pub fn store(&mut self, operation: usize, iteration: i64, latency: u32) {
        self.stores.push((latency, operation, iteration));
    }

    /// The cycles until the operation's stores have landed, up to those of iteration `latest`.
    pub fn lands_in(&self, operation: usize, latest: i64) -> u32 {
        let concerned = |store: &&(u32, usize, i64)| store.1 == operation && store.2 <= latest;
        let delays = self.stores.iter().filter(concerned).map(|store| store.0);
        delays.max().unwrap_or(0)
    }

    pub fn is_busy(&self) -> bool {
        !(self.writes.is_empty() && self.stores.is_empty() && self.reservations.is_empty())
    }

    /// Ends a cycle. Returns whether each write in flight has its place and cycle to itself.
    pub fn tick(&mut self) -> bool {
        self.reservations.tick();
        self.writes.sort_unstable();
        let apart = (self.writes.windows(2)).all(|it| (it[0].0, it[0].1) != (it[1].0, it[1].1));
        self.writes.retain_mut(|(delay, place, symbol)| {
            *delay -= 1;
            if *delay == 0 {
                self.held.insert(*place, *symbol);
            }
            *delay > 0
        });
        self.stores.retain_mut(|(delay, ..)| {
            *delay -= 1;
            *delay > 0
        });
        apart
    }

    /// Moves on one iteration, and forgets results that nothing can read any more: no operand
    /// reaches more than `reach` iterations back.
    pub fn take_branch(&mut self, to: u32, reach: usize) {
        self.bundle = to;
        self.issued.iter_mut().for_each(|next| *next -= 1);
        self.stores.iter_mut().for_each(|store| store.2 -= 1);
        let oldest = self.issued.iter().copied().fold(0, i64::min) - reach as i64;
        let in_flight = self.writes.iter_mut().map(|write| &mut write.2);
        for symbol in self.held.values_mut().chain(in_flight) {
            if let Some(Source::Result { iteration, .. }) = symbol.as_mut().map(|it| &mut it.source)
            {
                *iteration -= 1;
                if *iteration < oldest {
                    *symbol = None;
                }
            }
        }
    }

    /// Goes back to before the first iteration. Nothing may be in flight.
    pub fn forget_iterations(&mut self) {
        self.issued.fill(0);
        for symbol in self.held.values_mut() {
            symbol.take_if(|it| matches!(it.source, Source::Result { .. }));
        }
    }

    /// Leaves in `common` only the contents on which this state agrees with it.
    pub fn meet_into(self, common: &mut Option<State>) {
        let Some(common) = common else {
            *common = Some(self);
            return;
        };
        let places = self.held.keys().chain(common.held.keys()).copied();
        let differing: Vec<_> = places
            .filter(|&it| self.held(it) != common.held(it))
            .collect();
        common
            .held
            .extend(differing.into_iter().map(|it| (it, None)));
    }
}

impl Symbol {
    pub fn through(self, filter: Filter) -> Self {
        Symbol {
            filter: self.filter.and(filter),
            ..self
        }
    }
}

impl From<Source> for Symbol {
    fn from(source: Source) -> Self {
        Symbol {
            source,
            filter: Filter::ALL,
        }
    }
}
