//! Reaching definitions: the instructions that may have written what each operand reads.
//!
//! They are found from the listing alone, so they hold for a pipelined loop or a listing written by
//! hand as for any other code. A search goes back from each read along every path of control. A write
//! takes effect only after its latency, so the nearest write on a path need not be the one that is
//! read, and the search goes on until no slower write can land later. The bundles that it passes are
//! those in which the register is live. Instructions are numbered through the whole listing.

use bowyer_model::{Register, UnitId};
use bowyer_runtime::inspect::{Code, Exit, Instruction, Operand, Role};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub struct ReachingDefinitions {
    /// By instruction and operand. A reload's first operand stands for its spill slot.
    pub of_operands: Vec<Vec<Vec<Definition>>>,
    /// For each file in use, by bundle, how many of its registers hold a value that may yet be read.
    pub live: BTreeMap<UnitId, Vec<u16>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Definition {
    /// What the register held when the program started, or when a branch with unknown targets led here.
    Start,
    Instruction(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Register(Register),
    Slot(u32),
}

type Writes = HashMap<usize, Vec<(usize, u32)>>;

/// The reads and writes of one place.
#[derive(Default)]
struct Accesses {
    /// By bundle, the instructions that write, each with its latency.
    writes: Writes,
    reads: Vec<Read>,
}

struct Read {
    bundle: usize,
    instruction: usize,
    operand: usize,
    /// How many cycles old the contents that it sees are.
    age: u32,
}

impl ReachingDefinitions {
    pub fn new(code: &Code) -> ReachingDefinitions {
        let instructions = code.bundles.iter().flatten();
        let unknown = |it: &Instruction| vec![Vec::new(); it.operands.len()];
        let mut reaching = ReachingDefinitions {
            of_operands: instructions.map(unknown).collect(),
            live: BTreeMap::new(),
        };
        let (through_calls, over_calls) = predecessors(code);
        let entries = entries(code);
        for (place, accesses) in accesses(code) {
            let latencies = accesses.writes.values().flatten().map(|write| write.1);
            let mut search = BackwardSearch {
                predecessors: match place {
                    Place::Register(_) => &through_calls,
                    Place::Slot(_) => &over_calls,
                },
                entries: &entries,
                writes: &accesses.writes,
                slowest: latencies.max().unwrap_or(1),
                known: HashMap::new(),
                live: HashSet::new(),
            };
            for read in &accesses.reads {
                reaching.of_operands[read.instruction][read.operand] = search.definitions(read);
            }
            if let Place::Register(Register::File(unit, _)) = place {
                let live = reaching.live.entry(unit).or_default();
                live.resize(code.bundles.len(), 0);
                search.live.into_iter().for_each(|bundle| live[bundle] += 1);
            }
        }
        reaching
    }

    /// The operations whose results reach an operand, through any moves and spills.
    pub fn producers(
        &self,
        all: &[&Instruction],
        instruction: usize,
        operand: usize,
    ) -> Vec<usize> {
        let mut pending = self.of_operands[instruction][operand].clone();
        let (mut seen, mut producers) = (HashSet::new(), Vec::new());
        while let Some(definition) = pending.pop() {
            match definition {
                Definition::Instruction(it) if seen.insert(it) => match all[it].role {
                    Role::Operation => producers.push(it),
                    _ => pending.extend(&self.of_operands[it][0]),
                },
                _ => {}
            }
        }
        producers
    }
}

fn accesses(code: &Code) -> BTreeMap<Place, Accesses> {
    let mut places = BTreeMap::<_, Accesses>::new();
    let bundles = code.bundles.iter().enumerate();
    let all = bundles.flat_map(|(bundle, all)| all.iter().map(move |it| (bundle, it)));
    for (instruction, (bundle, it)) in all.enumerate() {
        let spill = match it.role {
            Role::Spill(slot) => Some((Place::Slot(slot), it.latency)),
            _ => None,
        };
        let registers = it
            .writes
            .iter()
            .map(|it| (Place::Register(it.register), it.latency));
        for (place, latency) in registers.chain(spill) {
            let writes = &mut places.entry(place).or_default().writes;
            writes
                .entry(bundle)
                .or_default()
                .push((instruction, latency));
        }
        for (operand, &source) in it.operands.iter().enumerate() {
            let (place, age) = match (source, it.role) {
                (Operand::Register(register), _) => (Place::Register(register), 0),
                (Operand::Earlier(unit), _) => (Place::Register(Register::Result(unit)), 1),
                (_, Role::Reload(slot)) if operand == 0 => (Place::Slot(slot), 0),
                (Operand::Immediate(_), _) => continue,
            };
            places.entry(place).or_default().reads.push(Read {
                bundle,
                instruction,
                operand,
                age,
            });
        }
    }
    places
}

/// The first bundle. Where a branch's targets are unknown, also each bundle that nothing falls into.
fn entries(code: &Code) -> HashSet<usize> {
    let mut entries = HashSet::from([0]);
    if code.has_unknown_targets() {
        let is_jump = |&it: &usize| code.branch(it).is_some_and(|it| it.0.taken == Some(true));
        entries.extend((0..code.bundles.len()).filter(is_jump).map(|it| it + 1));
    }
    entries
}

/// Each bundle's predecessors, first as control really goes, and then with each call stepped over.
/// Spill slots need the second, or a value would seem to pass from one call of a function to the
/// return from another.
fn predecessors(code: &Code) -> (Vec<Vec<usize>>, Vec<Vec<usize>>) {
    let mut through = vec![Vec::new(); code.bundles.len()];
    let mut over = through.clone();
    let join = |lists: &mut [Vec<usize>], from: usize, to: usize| {
        if let Some(list) = lists.get_mut(to) {
            list.push(from);
        }
    };
    for block in &code.blocks {
        for bundle in block.bundles.clone() {
            for to in code.successors(bundle) {
                join(&mut through, bundle, to);
                match block.exit {
                    _ if bundle + 1 < block.bundles.end => join(&mut over, bundle, to),
                    Exit::Local => join(&mut over, bundle, to),
                    Exit::Call(resume) => {
                        join(&mut over, bundle, code.blocks[resume].bundles.start)
                    }
                    Exit::Return => {}
                }
            }
        }
    }
    (through, over)
}

/// Walks back from the reads of one place.
struct BackwardSearch<'a> {
    predecessors: &'a [Vec<usize>],
    /// The bundles at which control may arrive from outside what is known.
    entries: &'a HashSet<usize>,
    writes: &'a Writes,
    slowest: u32,
    /// The results of earlier searches, by bundle. They are kept only if every write takes one cycle.
    known: HashMap<usize, Vec<Definition>>,
    /// The bundles that the searches have passed.
    live: HashSet<usize>,
}

/// A point on a path back from a read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    /// The point is at the start of this bundle.
    bundle: usize,
    /// The cycles from there to the read. Once every write would have landed, it stops growing.
    distance: u32,
    /// The write that landed last so far, and how long before the read.
    latest: Option<(usize, u32)>,
}

impl BackwardSearch<'_> {
    fn definitions(&mut self, read: &Read) -> Vec<Definition> {
        let is_simple = self.slowest == 1 && read.age == 0;
        let (mut definitions, mut seen) = (BTreeSet::new(), HashSet::new());
        let mut pending = vec![Step {
            bundle: read.bundle,
            distance: 0,
            latest: None,
        }];
        while let Some(step) = pending.pop() {
            let found = step
                .latest
                .map(|(writer, _)| Definition::Instruction(writer));
            // A slower write from further back may still have landed later.
            let is_final = |(_, ago)| step.distance + 1 >= self.slowest + ago;
            if step.latest.is_some_and(is_final) {
                definitions.extend(found);
            } else if let Some(known) = self.known.get(&step.bundle).filter(|_| is_simple) {
                definitions.extend(known);
            } else if seen.insert(step) {
                self.live.insert(step.bundle);
                if self.entries.contains(&step.bundle) {
                    definitions.insert(found.unwrap_or(Definition::Start));
                }
                let before = self.predecessors[step.bundle].iter();
                pending.extend(before.map(|&bundle| self.back(step, bundle, read.age)));
            }
        }
        let definitions: Vec<_> = definitions.into_iter().collect();
        if is_simple {
            self.known.insert(read.bundle, definitions.clone());
        }
        definitions
    }

    fn back(&self, step: Step, bundle: usize, age: u32) -> Step {
        let distance = step.distance + 1;
        let landed =
            (self.writes.get(&bundle).into_iter().flatten()).filter_map(|&(writer, latency)| {
                let ago = distance.checked_sub(latency).filter(|&ago| ago >= age)?;
                Some((writer, ago))
            });
        let latest = step.latest.into_iter().chain(landed).min_by_key(|it| it.1);
        let cap = latest.map_or(self.slowest + age - 1, |_| u32::MAX);
        Step {
            bundle,
            distance: distance.min(cap),
            latest,
        }
    }
}
