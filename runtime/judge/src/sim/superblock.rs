//! Translates a run of bundles, with one entry and several exits, into ops.
//!
//! All timing is worked out here, once. A result is computed when it issues, into a cell that its
//! register takes over when it lands. A move only gives a value another name. So a register need not
//! be in its own cell until an exit.

use super::cells::{Cell, Cells};
use super::decode::{Code, Job, Step};
use super::fast_path::FastPath;
use super::ops::{Elapsed, Op, OpKind};
use bowyer_machine::asm::Successor;
use bowyer_model::{UnitId, Width};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Something that has issued, and ends after so many more bundles.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Flight {
    pub left: u32,
    pub cargo: Cargo,
    /// A value, or the extent and the value of a store.
    pub cells: [Option<Cell>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cargo {
    /// For this register. Without a value it stands for a file's write port.
    Result(Cell),
    /// From this step of this bundle.
    Store(u32, u32),
    Busy(UnitId),
}

/// A way out, with where everything lies when it is taken.
pub struct Exit {
    /// `None` if it is computed.
    pub bundle: Option<u32>,
    pub elapsed: Elapsed,
    /// The registers that are not in their own cells, and where they are.
    pub moved: Vec<(Cell, Cell)>,
    pub flights: Vec<Flight>,
    /// Its superblock has one bundle, and leaves every register in its cell.
    pub is_single: bool,
}

/// A step, at its place in a superblock.
pub struct Site<'c, 'a> {
    pub step: &'c Step<'a>,
    pub bundle: u32,
    pub elapsed: Elapsed,
    /// The cells that hold its operands there.
    pub operands: SmallVec<[Cell; 4]>,
    /// The cell for the value of a store, if that has to be computed.
    pub stored: Option<Cell>,
}

/// What all superblocks are written to.
#[derive(Default)]
pub struct Translation<'c, 'a> {
    pub ops: Vec<Op>,
    pub sites: Vec<Site<'c, 'a>>,
    pub exits: Vec<Exit>,
    /// Every superblock uses these from the first.
    temporaries: Vec<Cell>,
}

impl<'c, 'a> Translation<'c, 'a> {
    pub fn temporary(&mut self, index: usize, cells: &mut Cells) -> Cell {
        if index == self.temporaries.len() {
            self.temporaries.push(cells.add(None));
        }
        self.temporaries[index]
    }

    /// Adds the site, and gives an op for it.
    pub fn op(&mut self, kind: OpKind, to: u32, sources: [Cell; 3], site: Site<'c, 'a>) -> Op {
        let mut op = Op::new(kind, to, sources);
        (op.is_banked, op.site) = (site.step.is_banked, self.sites.len() as u32);
        if let FastPath::Access {
            bytes, is_aligned, ..
        } = site.step.fast_path
        {
            (op.bytes, op.alignment) = (bytes, if is_aligned { bytes - 1 } else { 0 });
        }
        self.sites.push(site);
        op
    }

    pub fn clear(&mut self) {
        self.ops.clear();
        self.sites.clear();
        self.exits.clear();
    }
}

/// The most bundles in a superblock.
pub const LENGTH: u32 = 48;

/// Gives the index of its first op.
pub fn translate<'c, 'a>(
    out: &mut Translation<'c, 'a>,
    code: &'c Code<'a>,
    cells: &mut Cells,
    (bundle, flights): (u32, &[Flight]),
    is_single: bool,
) -> u32 {
    let start = out.ops.len() as u32;
    let mut builder = Builder {
        out,
        code,
        cells,
        bundle,
        elapsed: Elapsed::default(),
        is_single,
        moved: FxHashMap::default(),
        readers: FxHashMap::default(),
        widths: FxHashMap::default(),
        flights: flights.into(),
        temporaries: 0,
        jumps: Vec::new(),
    };
    while builder.next_bundle() {}
    for (jump, exit) in builder.jumps {
        out.ops[jump].to = out.ops.len() as u32;
        out.ops.push(Op::new(OpKind::Link, exit, [jump as u32; 3]));
    }
    start
}

struct Builder<'b, 'c, 'a> {
    out: &'b mut Translation<'c, 'a>,
    code: &'c Code<'a>,
    cells: &'b mut Cells,
    bundle: u32,
    elapsed: Elapsed,
    is_single: bool,
    moved: FxHashMap<Cell, Cell>,
    /// For a register's cell: how many other registers, flights and steps still need its value.
    readers: FxHashMap<Cell, u32>,
    /// What the cells that were written here are known to fit.
    widths: FxHashMap<Cell, Width>,
    flights: Vec<Flight>,
    temporaries: usize,
    /// The ops that leave for a known bundle, with their exits.
    jumps: Vec<(usize, u32)>,
}

type Operands = SmallVec<[Cell; 4]>;

/// A branch, which leaves once the rest of its bundle has run.
struct Branch<'c, 'a> {
    step: &'c Step<'a>,
    /// `None` if it is always taken.
    test: Option<Op>,
}

impl<'c, 'a> Builder<'_, 'c, 'a> {
    /// Whether the superblock goes on.
    fn next_bundle(&mut self) -> bool {
        let Some(steps) = self.code.lockstep_bundle(self.bundle as usize) else {
            self.leave(Op::new(OpKind::Jump, 0, [0; 3]), Some(self.bundle), 0);
            return false;
        };
        let operands = Vec::from_iter(
            steps
                .iter()
                .map(|it| Operands::from_iter(it.operands.iter().map(|&it| self.place(it)))),
        );
        operands.iter().flatten().for_each(|&cell| self.hold(cell));
        let (mut branch, mut held) = (None, Operands::new());
        for (step, operands) in steps.iter().zip(operands) {
            if step.is_branch {
                held.clone_from(&operands);
                branch = self.branch(step, operands);
                continue;
            }
            operands.iter().for_each(|&cell| self.release(cell));
            if self.step(step, operands).is_none() {
                return false;
            }
        }
        self.land();
        self.elapsed.bundles += 1;
        let goes_on = self.follow(branch);
        held.into_iter().for_each(|cell| self.release(cell));
        if goes_on && (self.is_single || self.elapsed.bundles == LENGTH) {
            self.leave(Op::new(OpKind::Jump, 0, [0; 3]), Some(self.bundle), 0);
            return false;
        }
        goes_on
    }

    fn place(&self, register: Cell) -> Cell {
        self.moved.get(&register).copied().unwrap_or(register)
    }

    fn hold(&mut self, cell: Cell) {
        if cell < self.code.registers {
            *self.readers.entry(cell).or_default() += 1;
        }
    }

    fn release(&mut self, cell: Cell) {
        self.readers.entry(cell).and_modify(|count| *count -= 1);
    }

    fn temporary(&mut self) -> Cell {
        self.temporaries += 1;
        self.out.temporary(self.temporaries - 1, self.cells)
    }

    /// The register's own cell, if nothing can tell that it is written now.
    fn cell_for(&mut self, step: &Step) -> Cell {
        let register = step.destination;
        let is_free = self.readers.get(&register).is_none_or(|&it| it == 0)
            && (step.latency == 1 || self.moved.contains_key(&register));
        if is_free { register } else { self.temporary() }
    }

    fn op(&mut self, kind: OpKind, to: u32, step: &'c Step<'a>, operands: Operands) -> Op {
        let site = Site {
            step,
            bundle: self.bundle,
            elapsed: self.elapsed,
            operands,
            stored: None,
        };
        let sources = step.sources.map(|it| self.place(it));
        self.out.op(kind, to, sources, site)
    }

    fn emit(&mut self, kind: OpKind, to: u32, step: &'c Step<'a>, operands: Operands) -> Op {
        let op = self.op(kind, to, step, operands);
        self.out.ops.push(op);
        op
    }

    /// `None` if the step is sure to fault.
    fn step(&mut self, step: &'c Step<'a>, operands: Operands) -> Option<()> {
        let (cargo, cells) = match step.job {
            Job::Occupy(unit) => (Cargo::Busy(unit), [None; 2]),
            Job::WritePort(_) => (Cargo::Result(step.destination), [None; 2]),
            _ if step.result().is_some() => (
                Cargo::Result(step.destination),
                [Some(self.value(step, operands)), None],
            ),
            _ if step.is_store => (
                Cargo::Store(self.bundle, step.position),
                self.store(step, operands).map(Some),
            ),
            _ => {
                self.emit(OpKind::Evaluate, 0, step, operands);
                return Some(());
            }
        };
        let meets = |other: &Flight| match cargo {
            Cargo::Result(_) => (other.cargo, other.left) == (cargo, step.latency),
            Cargo::Busy(_) => other.cargo == cargo,
            Cargo::Store(..) => false,
        };
        if self.flights.iter().any(meets) {
            self.emit(OpKind::Fault, 0, step, Operands::new());
            return None;
        }
        cells.into_iter().flatten().for_each(|cell| self.hold(cell));
        let left = step.latency;
        self.flights.push(Flight { left, cargo, cells });
        Some(())
    }

    /// The cell that holds a step's result.
    fn value(&mut self, step: &'c Step<'a>, operands: Operands) -> Cell {
        if let FastPath::Copy(width) = step.fast_path {
            let source = self.place(step.sources[0]);
            if self.widths.get(&source).copied().unwrap_or(Width::Word) <= width {
                return source;
            }
        }
        let cell = self.cell_for(step);
        self.emit(step.fast_path.op(), cell, step, operands);
        self.widths.insert(cell, step.width);
        cell
    }

    /// The cells of a store's extent and value.
    fn store(&mut self, step: &'c Step<'a>, operands: Operands) -> [Cell; 2] {
        let extent = self.temporary();
        let op = self.emit(step.fast_path.op(), extent, step, operands);
        let value = match op.kind {
            OpKind::Address => op.sources[2],
            _ => {
                let value = self.temporary();
                self.out.sites[op.site as usize].stored = Some(value);
                value
            }
        };
        for other in self.flights.iter().filter(|it| it.left == step.latency) {
            if let (Cargo::Store(..), Some(other)) = (other.cargo, other.cells[0]) {
                let sources = [extent, other, 0];
                self.out.ops.push(Op {
                    kind: OpKind::Apart,
                    sources,
                    ..op
                });
            }
        }
        [extent, value]
    }

    /// `None` if it is never taken.
    fn branch(&mut self, step: &'c Step<'a>, operands: Operands) -> Option<Branch<'c, 'a>> {
        let test = match step.fast_path {
            FastPath::Fixed(false) => return None,
            FastPath::Fixed(true) => None,
            FastPath::Op(kind) => Some(self.op(kind, 0, step, operands)),
            _ => {
                let target = self.temporary();
                self.emit(OpKind::Evaluate, target, step, operands);
                Some(Op::new(OpKind::DispatchIfTaken, 0, [target; 3]))
            }
        };
        Some(Branch { step, test })
    }

    /// Ends what is due with this bundle.
    fn land(&mut self) {
        let mut flights = std::mem::take(&mut self.flights);
        flights.iter_mut().for_each(|it| it.left -= 1);
        for flight in flights.extract_if(.., |it| it.left == 0) {
            match (flight.cargo, flight.cells) {
                (Cargo::Result(register), [Some(cell), _]) => {
                    let before = match cell == register {
                        true => self.moved.remove(&register),
                        false => self.moved.insert(register, cell),
                    };
                    let own = (cell == register).then_some(cell);
                    before
                        .into_iter()
                        .chain(own)
                        .for_each(|it| self.release(it));
                }
                (_, [Some(extent), Some(value)]) => {
                    self.out
                        .ops
                        .push(Op::new(OpKind::Land, 0, [extent, value, 0]));
                    self.release(value);
                }
                _ => {}
            }
        }
        self.flights = flights;
    }

    /// Moves on to the next bundle, if there is a way to it.
    fn follow(&mut self, branch: Option<Branch>) -> bool {
        let Successor { label, falls, .. } = self.code.successors[self.bundle as usize];
        self.bundle += 1;
        let Some(Branch { step, test }) = branch else {
            return true;
        };
        let stalls = step.latency - 1;
        if let Some(test) = test {
            // A loop most likely goes on, and to follow it saves the moves of an exit.
            let repeats = label.is_some_and(|it| it < self.bundle);
            let Some(falling) = test.inverted().filter(|_| repeats) else {
                let is_known = !matches!(test.kind, OpKind::Dispatch | OpKind::DispatchIfTaken);
                self.leave(test, label.filter(|_| is_known), stalls);
                return falls;
            };
            self.leave(falling, Some(self.bundle), 0);
        }
        if let Some(label) = label {
            self.bundle = label;
            self.elapsed.stalls += stalls;
        }
        true
    }

    fn leave(&mut self, mut op: Op, bundle: Option<u32>, stalls: u32) {
        op.to = self.out.exits.len() as u32;
        self.jumps
            .extend(bundle.map(|_| (self.out.ops.len(), op.to)));
        self.out.ops.push(op);
        self.out.exits.push(Exit {
            bundle,
            elapsed: Elapsed {
                stalls: self.elapsed.stalls + stalls,
                ..self.elapsed
            },
            moved: self
                .moved
                .iter()
                .map(|(&register, &cell)| (register, cell))
                .collect(),
            flights: self.flights.clone(),
            is_single: self.is_single,
        });
    }
}
