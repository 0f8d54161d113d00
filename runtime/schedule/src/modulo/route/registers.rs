//! Turns a mapping without conflicts into a kernel, by giving each stay a register of its place.

use super::mapping::{Mapping, Placement};
use super::tree::Stay;
use crate::modulo::kernel::Kernel;
use crate::problem::*;
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use std::cmp::Reverse;

struct Allocator<'a> {
    mapping: &'a Mapping<'a>,
    /// For each place, the registers that are taken in each cycle modulo the II.
    taken: PrimaryMap<Place, Vec<RegisterSet>>,
    /// For each value, the register of each stay.
    cells: PrimaryMap<Local, Vec<Cell>>,
    entry: Vec<Binding>,
}

/// Returns nothing if some stays fit their place in every cycle, but not its registers.
pub fn kernel(mapping: &Mapping) -> Option<Kernel> {
    let allocate = |spreads: bool| {
        let mut allocator = Allocator {
            mapping,
            taken: mapping
                .network
                .per_place(vec![0; mapping.interval as usize]),
            cells: mapping
                .trees
                .values()
                .map(|it| vec![Cell::default(); it.stays.len()])
                .collect(),
            entry: Vec::new(),
        };
        allocator.allocate(spreads)?;
        allocator.kernel()
    };
    allocate(true).or_else(|| allocate(false))
}

impl Allocator<'_> {
    /// With `spreads`, the carried values get registers of their own, where their first values can lie from the start.
    fn allocate(&mut self, spreads: bool) -> Option<()> {
        let (mapping, interval) = (self.mapping, self.mapping.interval);
        for (&(value, place), _) in mapping.invariants.iter().filter(|it| *it.1 > 0) {
            let cell = self.take(place, 0, interval)?;
            self.entry.push(Binding { value, cell });
        }
        let mut carried = mapping.body.block.per_value(false);
        for producer in mapping.body.producers.values().flatten() {
            carried[producer.source.value] |= spreads && producer.source.distance > 0;
        }
        let length = |value: Local, stay: &Stay| match carried[value]
            && mapping.network.is_file(stay.place)
        {
            true => interval,
            false => stay.to + 1 - stay.from,
        };
        let mut stays = Vec::new();
        for (value, tree) in &mapping.trees {
            stays.extend(
                tree.stays
                    .iter()
                    .enumerate()
                    .map(|(index, it)| (value, index, it)),
            );
        }
        stays.sort_by_key(|&(value, _, stay)| Reverse(length(value, stay)));
        for (value, index, stay) in stays {
            self.cells[value][index] = self.take(stay.place, stay.from, length(value, stay))?;
        }
        Some(())
    }

    fn take(&mut self, place: Place, from: u32, length: u32) -> Option<Cell> {
        let (interval, taken) = (self.mapping.interval, &mut self.taken[place]);
        let rows = (from..from + length).map(|cycle| (cycle % interval) as usize);
        let data = &self.mapping.network.places[place];
        let all = data.registers
            >> if data.is_file() {
                self.mapping.spare
            } else {
                0
            };
        let free = rows.clone().fold(all, |free, row| free & !taken[row]);
        let cell = (free != 0).then(|| Cell::new(place, free.trailing_zeros()))?;
        rows.for_each(|row| taken[row] |= cell.bit());
        Some(cell)
    }

    fn kernel(self) -> Option<Kernel> {
        let mapping = self.mapping;
        let issues = mapping
            .placements
            .iter()
            .map(|(task, &it)| self.issue(task, it?));
        let mut code = BlockPlan {
            issues: issues.collect::<Option<_>>()?,
            moves: mapping.trees.keys().flat_map(|it| self.moves(it)).collect(),
            entry: self.entry,
            length: 0,
        };
        let first = code.issues.iter().map(|it| it.cycle).min()?;
        code.retime(|cycle| cycle - first);
        Some(Kernel {
            interval: mapping.interval,
            code,
        })
    }

    fn issue(&self, task: TaskId, Placement { choice, cycle }: Placement) -> Option<Issue> {
        let mapping = self.mapping;
        let source = |(position, (value, inputs))| match mapping.invariant_place(value, inputs) {
            Some(place) => (self.entry.iter())
                .find(|it| (it.value, it.cell.place) == (value, place))
                .map(|it| it.cell),
            None => {
                let (_, read) = mapping.read(value, (task, position))?;
                Some(self.cells[mapping.body.source(value)?.value][read.stay])
            }
        };
        let outputs = mapping.body.tasks[task].outputs().iter();
        Some(Issue {
            sources: mapping
                .operands(task, choice)
                .map(source)
                .collect::<Option<SmallVec<_>>>()?,
            destinations: outputs.map(|&it| self.cells[it][0]).collect(),
            ..Issue::new(cycle, task, choice)
        })
    }

    fn moves(&self, value: Local) -> impl Iterator<Item = Move> {
        let (stays, cells) = (&self.mapping.trees[value].stays, &self.cells[value]);
        stays.iter().zip(cells).filter_map(move |(stay, &to)| {
            let (before, cycle) = stay.departure(self.mapping.network)?;
            Some(Move {
                cycle,
                transfer: stay.source?.0,
                value,
                from: cells[before],
                to,
            })
        })
    }
}
