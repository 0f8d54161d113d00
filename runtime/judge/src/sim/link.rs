//! Joins superblocks as a run first needs them.
//!
//! An *entry* is a bundle together with what is in flight when it starts. There every register is in
//! its own cell, and the flights' values are in the first of a row of cells. An exit's *stub* moves them there.

use super::cells::{Cell, Cells};
use super::decode::Code;
use super::liveness;
use super::ops::{Op, OpKind};
use super::superblock::{Flight, Translation, translate};
use super::unscheduled::{self, Unscheduled};
use rustc_hash::FxHashMap;

/// Past so many ops all are dropped, so that no listing can fill the memory.
const MOST_OPS: usize = 1 << 21;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Entry {
    pub bundle: u32,
    pub flights: Vec<Flight>,
}

pub struct Linker<'c, 'a> {
    pub code: &'c Code<'a>,
    pub translation: Translation<'c, 'a>,
    /// By exit and bundle, the stubs of computed branches.
    pub stubs: FxHashMap<(u32, u32), u32>,
    pub entries: Vec<Entry>,
    numbers: FxHashMap<Entry, u32>,
    /// By entry, the first op of its long superblock and of its single bundle.
    starts: Vec<[Option<u32>; 2]>,
    /// By bundle.
    unscheduled: Vec<Option<Box<Unscheduled<'c, 'a>>>>,
    /// Cell 0 of these breaks a cycle of moves, and the others carry flights.
    carriers: Vec<Cell>,
}

impl<'c, 'a> Linker<'c, 'a> {
    /// Entry 0 is the program's start.
    pub fn new(code: &'c Code<'a>) -> Self {
        let mut linker = Linker {
            code,
            translation: Translation::default(),
            stubs: FxHashMap::default(),
            entries: Vec::new(),
            numbers: FxHashMap::default(),
            starts: Vec::new(),
            unscheduled: Vec::new(),
            carriers: Vec::new(),
        };
        linker.number(Entry::default());
        linker
    }

    fn number(&mut self, entry: Entry) -> u32 {
        *self.numbers.entry(entry).or_insert_with_key(|entry| {
            self.entries.push(entry.clone());
            self.starts.push([None; 2]);
            self.entries.len() as u32 - 1
        })
    }

    /// Drops all translations if there are too many. Gives the number that this entry then has.
    pub fn trim(&mut self, entry: u32) -> u32 {
        if self.translation.ops.len() < MOST_OPS {
            return entry;
        }
        let kept = self.entries.swap_remove(entry as usize);
        self.translation.clear();
        self.stubs.clear();
        self.entries.clear();
        self.numbers.clear();
        self.starts.clear();
        self.unscheduled.clear();
        self.number(kept)
    }

    pub fn start(&mut self, entry: u32, is_single: bool, cells: &mut Cells) -> u32 {
        let Entry { bundle, flights } = &self.entries[entry as usize];
        *self.starts[entry as usize][usize::from(is_single)].get_or_insert_with(|| {
            if self.code.lockstep_bundle(*bundle as usize).is_some() {
                return translate(
                    &mut self.translation,
                    self.code,
                    cells,
                    (*bundle, flights),
                    is_single,
                );
            }
            self.translation
                .ops
                .push(Op::new(OpKind::End, 0, [entry; 3]));
            self.translation.ops.len() as u32 - 1
        })
    }

    /// The entry of a bundle at which nothing is in flight.
    pub fn quiet_entry(&mut self, bundle: u32) -> u32 {
        let flights = Vec::new();
        self.number(Entry { bundle, flights })
    }

    #[inline]
    pub fn unscheduled(&mut self, bundle: usize, cells: &mut Cells) -> &Unscheduled<'c, 'a> {
        if self.unscheduled.is_empty() {
            self.unscheduled.resize_with(self.code.bundles(), || None);
        }
        self.unscheduled[bundle].get_or_insert_with(|| {
            Box::new(unscheduled::translate(
                &mut self.translation,
                self.code,
                cells,
                bundle as u32,
            ))
        })
    }

    fn carrier(&mut self, index: usize, cells: &mut Cells) -> Cell {
        while self.carriers.len() <= index {
            self.carriers.push(cells.add(None));
        }
        self.carriers[index]
    }

    /// Writes the stub of an exit, and gives its first op. `computed` is where a computed branch leads.
    pub fn stub(&mut self, exit: u32, computed: u32, cells: &mut Cells) -> u32 {
        let exit = &self.translation.exits[exit as usize];
        let (bundle, elapsed, is_single) = (
            exit.bundle.unwrap_or(computed),
            exit.elapsed,
            exit.is_single,
        );
        let (mut flights, mut moves) = (exit.flights.clone(), Vec::new());
        for chunk in exit.moved.chunks(64) {
            let registers = Vec::from_iter(chunk.iter().map(|it| it.0));
            let live = if is_single {
                u64::MAX
            } else {
                liveness::live(self.code, bundle, &registers)
            };
            moves.extend(
                (0..)
                    .zip(chunk)
                    .filter(|(bit, _)| live >> bit & 1 == 1)
                    .map(|it| *it.1),
            );
        }
        flights.sort_unstable();
        for (index, cell) in (1..).zip(
            flights
                .iter_mut()
                .flat_map(|it| it.cells.iter_mut().flatten()),
        ) {
            let carrier = self.carrier(index, cells);
            moves.push((carrier, std::mem::replace(cell, carrier)));
        }
        let entry = self.number(Entry { bundle, flights });
        let (start, spare) = (self.start(entry, is_single, cells), self.carrier(0, cells));
        let ops = &mut self.translation.ops;
        let first = ops.len();
        ops.push(Op::new(
            OpKind::Enter,
            start,
            [elapsed.bundles, elapsed.stalls, entry],
        ));
        sequence(moves, spare, |to, from| {
            ops.push(Op::new(OpKind::Move, to, [from; 3]))
        });
        ops[first].site = (ops.len() - first - 1) as u32;
        first as u32
    }
}

/// Orders moves that are meant to happen at once. Each is a destination and its source.
fn sequence(moves: Vec<(Cell, Cell)>, spare: Cell, mut emit: impl FnMut(Cell, Cell)) {
    let mut sources: FxHashMap<Cell, Cell> =
        moves.iter().copied().filter(|it| it.0 != it.1).collect();
    let mut readers = FxHashMap::<Cell, u32>::default();
    sources
        .values()
        .for_each(|&it| *readers.entry(it).or_default() += 1);
    for &(mut to, _) in &moves {
        // Each move may free its source to be overwritten.
        while readers.get(&to).is_none_or(|&it| it == 0)
            && let Some(from) = sources.remove(&to)
        {
            emit(to, from);
            readers.entry(from).and_modify(|count| *count -= 1);
            to = from;
        }
    }
    // What is left is cycles.
    for &(first, _) in &moves {
        if sources.contains_key(&first) {
            emit(spare, first);
            let mut to = first;
            while let Some(from) = sources.remove(&to) {
                emit(to, if from == first { spare } else { from });
                to = from;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn moves_in_sequence_do_what_they_would_at_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut moves = Vec::from_iter((0..6).map(|to| (to, random.u32(..7))));
            moves.retain(|_| random.u8(..4) > 0);
            let (mut cells, mut expected) = (Vec::from_iter(0..8), Vec::from_iter(0..7));
            moves
                .iter()
                .for_each(|&(to, from)| expected[to as usize] = from);
            super::sequence(moves, 7, |to, from| {
                cells[to as usize] = cells[from as usize]
            });
            assert_eq!(cells[..7], expected);
        }
    }
}
