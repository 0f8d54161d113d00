//! The loads that always give the same constant or address, since all stores to their bytes agree.
//!
//! Only objects that never escape count. Calls are followed from the entry point, and a function is
//! visited once for each list of known arguments, so one function may set up several objects. A
//! global's initial value counts as a store, unless a store dominates each load. A frame object has no
//! initial value.

use super::call_graph::Reachable;
use super::contents::{Byte, Contents};
use super::events::{Event, Events, Source};
use super::places::{Base, Offsets, Place};
use super::summaries::Summaries;
use bowyer_ir::{Access, Block, FunctionId, GlobalId, Object, Operand, Program, Symbol, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// Of one function. Calls beyond this, or deeper than `DEEPEST`, are taken to pass anything.
const MOST_VISITS: u32 = 16;
const DEEPEST: u32 = 32;
/// The analysis gives up once it has handed on this many bytes for each event.
const STEPS_PER_EVENT: usize = 256;

/// Loads are named by their results.
#[derive(Default)]
pub struct Fields {
    pub constants: FxHashMap<FunctionId, FxHashMap<Value, Operand>>,
    /// The loads that give a constant in some calls, and something else in others.
    pub by_call: FxHashSet<(FunctionId, Value)>,
}

pub fn find(program: &Program, reachable: &Reachable, summaries: &Summaries) -> Fields {
    let events = (reachable.functions.iter()).map(|&id| (id, Events::new(program, id, summaries)));
    let events = FxHashMap::from_iter(events);
    let mut walk = Walk {
        program,
        events: &events,
        escaped: summaries.callers_of(program.entry).escaped,
        recursive: reachable.recursive(program),
        steps: STEPS_PER_EVENT * events.values().map(|it| it.list.len()).sum::<usize>(),
        roots: reachable.address_taken(program),
        visited: FxHashMap::default(),
        visits: SecondaryMap::new(),
        contents: Contents::default(),
        loads: Vec::new(),
    };
    let routines = (reachable.functions.iter()).filter(|&&id| program.functions[id].is_routine());
    walk.roots.extend(routines.chain([&program.entry]));
    walk.visit_roots()
        .map_or_else(Fields::default, |()| walk.fields())
}

/// What a value is in one visit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Known {
    Constant(Operand),
    Pointer(Object, Offsets),
}

type Arguments = Vec<Option<Known>>;
type GlobalByte = (GlobalId, i64);

/// What one call does to globals.
#[derive(Default)]
struct Outcome {
    /// What it may load before it has stored there.
    exposed: FxHashSet<GlobalByte>,
    /// What it has stored to whenever it returns. `None` if it never does.
    written: Option<Vec<GlobalByte>>,
}

/// One load in one visit.
struct Load {
    function: FunctionId,
    result: Value,
    access: Access,
    from: Option<(Object, i64)>,
}

struct Walk<'a> {
    program: &'a Program,
    events: &'a FxHashMap<FunctionId, Events>,
    escaped: &'a FxHashSet<Object>,
    recursive: EntitySet<FunctionId>,
    steps: usize,
    /// The functions that may be called at any time with any arguments, and wait for that visit.
    roots: Vec<FunctionId>,
    visited: FxHashMap<(FunctionId, Arguments), Rc<Outcome>>,
    visits: SecondaryMap<FunctionId, u32>,
    contents: Contents,
    loads: Vec<Load>,
}

/// Methods give `None` when the steps run out.
impl Walk<'_> {
    fn visit_roots(&mut self) -> Option<()> {
        let mut done = EntitySet::new();
        while let Some(root) = self.roots.pop() {
            if done.insert(root) {
                for (id, offset) in self.visit(root, &[], 0)?.exposed {
                    let byte = Byte::initial(&self.program.globals[id], offset);
                    self.contents.add(Object::Global(id), offset, byte);
                }
            }
        }
        Some(())
    }

    fn visit(&mut self, id: FunctionId, args: &[Option<Known>], depth: u32) -> Option<Outcome> {
        let events = &self.events[&id];
        let mut visit = Visit {
            id,
            args,
            events,
            stored_in: FxHashMap::default(),
            outcome: Outcome::default(),
        };
        for &(block, ref event) in &events.list {
            match *event {
                Event::Load {
                    result,
                    access,
                    place,
                } => self.load(&mut visit, block, result, access, place),
                Event::Store { .. } => self.store(&mut visit, block, event),
                Event::Call(callee, ref sources) => {
                    let passed = sources.as_ref().map(|it| self.pass(&visit, callee, it));
                    let outcome = self.call(callee, passed, depth + 1)?;
                    let written = outcome.written.as_deref().unwrap_or_default();
                    self.spend(outcome.exposed.len() + written.len())?;
                    (outcome.exposed.iter()).for_each(|&it| visit.read(block, it));
                    written.iter().for_each(|&it| visit.write(block, it));
                }
                Event::Return => {
                    self.spend(visit.stored_in.len())?;
                    visit.leave(block);
                }
            }
        }
        Some(visit.outcome)
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.checked_sub(steps)?;
        Some(())
    }

    fn pass(&self, visit: &Visit, callee: FunctionId, sources: &[Source]) -> Arguments {
        let function = &self.program.functions[callee];
        // An address that became a constant would seem not to alias a `restrict` parameter.
        let known = |(&source, param)| {
            visit
                .known(source)
                .filter(|_| !function.restrict.contains(param))
        };
        let mut args = Vec::from_iter(sources.iter().zip(function.params()).map(known));
        let is_followed =
            |it: &Known| matches!(it, Known::Pointer(to, _) if !self.escaped.contains(to));
        if !args.iter().flatten().any(is_followed) {
            args.clear();
        }
        args
    }

    fn call(&mut self, id: FunctionId, args: Option<Arguments>, depth: u32) -> Option<Rc<Outcome>> {
        let key = args.map(|it| (id, it));
        if let Some(outcome) = key.as_ref().and_then(|it| self.visited.get(it)) {
            return Some(outcome.clone());
        }
        let is_allowed = !self.recursive.contains(id) && self.visits[id] < MOST_VISITS;
        let Some(key) = key.filter(|_| is_allowed && depth < DEEPEST) else {
            self.roots.push(id);
            return Some(Rc::default());
        };
        self.visits[id] += 1;
        let outcome = Rc::new(self.visit(id, &key.1, depth)?);
        self.visited.insert(key, outcome.clone());
        Some(outcome)
    }

    fn load(
        &mut self,
        visit: &mut Visit,
        block: Block,
        result: Value,
        access: Access,
        place: Place,
    ) {
        let pointer = visit
            .pointer(place)
            .filter(|it| !self.escaped.contains(&it.0));
        let from = pointer.and_then(|(object, offsets)| Some((object, offsets.as_constant()?)));
        if let Some((Object::Global(id), start)) = from {
            (start..start + i64::from(access.bytes)).for_each(|it| visit.read(block, (id, it)));
        }
        self.loads.push(Load {
            function: visit.id,
            result,
            access,
            from,
        });
    }

    fn store(&mut self, visit: &mut Visit, block: Block, event: &Event) {
        let Event::Store {
            parts,
            source,
            place,
            objects,
        } = event
        else {
            return;
        };
        let Some((object, offsets)) = place.and_then(|it| visit.pointer(it)) else {
            return (objects.iter()).for_each(|&it| self.contents.vary(it, Offsets::ALL));
        };
        let Some(start) = offsets.as_constant() else {
            let bytes = Offsets(0, i64::from(parts.access.bytes) - 1);
            return self.contents.vary(object, offsets.plus(bytes));
        };
        for index in 0..parts.access.bytes {
            let (offset, byte) = (start + i64::from(index), self.byte(visit, *source, index));
            self.contents.add(object, offset, byte);
            if let (Object::Global(id), None) = (object, parts.guard) {
                visit.write(block, (id, offset));
            }
        }
    }

    fn byte(&self, visit: &Visit, source: Source, index: u8) -> Byte {
        match (source, visit.known(source)) {
            (Source::Copied(id, start), _) => {
                Byte::initial(&self.program.globals[id], start + i64::from(index))
            }
            (_, Some(Known::Constant(constant))) => Byte::of(constant, index),
            (_, Some(Known::Pointer(Object::Global(id), Offsets(min, max)))) if min == max => {
                Byte::of(Operand::Address(Symbol::Global(id), min as i32), index)
            }
            _ => Byte::Varying,
        }
    }

    fn fields(&self) -> Fields {
        let (mut fields, mut first) = (Fields::default(), FxHashMap::default());
        for load in &self.loads {
            let ty = self.program.functions[load.function].values[load.result];
            let read = |(object, offset)| self.contents.load(object, offset, load.access, ty);
            let (key, value) = ((load.function, load.result), load.from.and_then(read));
            if *first.entry(key).or_insert(value) != value {
                fields.by_call.insert(key);
            }
        }
        for ((id, result), value) in first {
            if let Some(value) = value.filter(|_| !fields.by_call.contains(&(id, result))) {
                fields
                    .constants
                    .entry(id)
                    .or_default()
                    .insert(result, value);
            }
        }
        fields
    }
}

/// One pass over a function's events.
struct Visit<'a> {
    id: FunctionId,
    /// Empty if nothing is known.
    args: &'a [Option<Known>],
    events: &'a Events,
    /// One block is enough, since the pass never comes back to a subtree of the dominator tree.
    stored_in: FxHashMap<GlobalByte, Block>,
    outcome: Outcome,
}

impl Visit<'_> {
    fn known(&self, source: Source) -> Option<Known> {
        let Place { base, offsets } = match source {
            Source::Constant(constant) => return Some(Known::Constant(constant)),
            Source::Place(place) => place,
            Source::Copied(..) | Source::Unknown => return None,
        };
        match base {
            Base::Symbol(Symbol::Global(id)) => Some(Known::Pointer(Object::Global(id), offsets)),
            Base::Symbol(Symbol::Frame(id)) => {
                Some(Known::Pointer(Object::Frame(self.id, id), offsets))
            }
            Base::Symbol(Symbol::Function(_)) => None,
            Base::Parameter(index) => match (*self.args.get(index)?)? {
                Known::Pointer(object, start) => Some(Known::Pointer(object, start.plus(offsets))),
                constant => (offsets == Offsets::only(0)).then_some(constant),
            },
        }
    }

    fn pointer(&self, place: Place) -> Option<(Object, Offsets)> {
        match self.known(Source::Place(place))? {
            Known::Pointer(object, offsets) => Some((object, offsets)),
            Known::Constant(_) => None,
        }
    }

    fn is_set(&self, block: Block, byte: GlobalByte) -> bool {
        let dominates = |&above: &Block| self.events.dominators.dominates(above, block);
        self.stored_in.get(&byte).is_some_and(dominates)
    }

    fn read(&mut self, block: Block, byte: GlobalByte) {
        if !self.is_set(block, byte) {
            self.outcome.exposed.insert(byte);
        }
    }

    fn write(&mut self, block: Block, byte: GlobalByte) {
        if !self.is_set(block, byte) {
            self.stored_in.insert(byte, block);
        }
    }

    fn leave(&mut self, block: Block) {
        let earlier = self.outcome.written.take();
        let mut written = earlier.unwrap_or_else(|| self.stored_in.keys().copied().collect());
        written.retain(|&it| self.is_set(block, it));
        self.outcome.written = Some(written);
    }
}
