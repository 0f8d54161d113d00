//! A function reduced to its calls, and its accesses to the objects that never escape.

use super::definitions::Definitions;
use super::places::{Place, Places};
use super::points_to::PointsTo;
use super::range::Range;
use super::ranges::Ranges;
use super::summaries::Summaries;
use bowyer_ir::{
    Access, Block, Cfg, Dominators, Function, FunctionId, GlobalId, Inst, MemoryOp, Object, Op,
    Operand, Program, Symbol, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;

/// What a store writes or a call passes.
#[derive(Clone, Copy)]
pub enum Source {
    Constant(Operand),
    Place(Place),
    /// What a constant global holds from this offset on.
    Copied(GlobalId, i64),
    Unknown,
}

pub enum Event {
    /// An unguarded load of a scalar.
    Load {
        result: Value,
        access: Access,
        place: Place,
    },
    /// A volatile access counts as a store to an unknown place.
    Store {
        parts: MemoryOp,
        source: Source,
        place: Option<Place>,
        objects: Vec<Object>,
    },
    /// A direct call. It has no arguments if they do not match the parameters.
    Call(FunctionId, Option<Vec<Source>>),
    Return,
}

pub struct Events {
    pub dominators: Dominators,
    /// In preorder of the dominator tree.
    pub list: Vec<(Block, Event)>,
}

impl Events {
    pub fn new(program: &Program, id: FunctionId, summaries: &Summaries) -> Self {
        let (function, callers) = (&program.functions[id], summaries.callers_of(id));
        let cfg = Cfg::new(function);
        let points_to = PointsTo::new(id, function, &cfg, Some(callers));
        let ranges = LazyCell::new(|| {
            let params = Vec::from_iter(summaries.arguments[id].iter().map(|it| it.range));
            let definitions = Definitions::new(function);
            Ranges::with_params(function, &cfg, &definitions, &program.globals, &params)
        });
        let range = |operand| match operand {
            Operand::Const(Type::I32, bits) => Range::constant(Type::I32, bits),
            _ => ranges.of(operand, &function.values),
        };
        let reader = Reader {
            program,
            function,
            escaped: callers.escaped,
            points_to: &points_to,
            places: Places::new(function, &cfg, &points_to, &range),
            copies: copies(program, function),
        };
        let (dominators, mut list) = (Dominators::new(&cfg), Vec::new());
        for &block in &dominators.preorder {
            let data = &function.blocks[block];
            let last = matches!(data.terminator, Terminator::Return(_)).then_some(Event::Return);
            let events = data.insts.iter().filter_map(|it| reader.event(it));
            list.extend(events.chain(last).map(|it| (block, it)));
        }
        Events { dominators, list }
    }
}

/// The values that are loaded whole from constant globals, as in initialising a structure.
fn copies(program: &Program, function: &Function) -> FxHashMap<Value, Source> {
    let copy = |inst: &Inst| match (&inst.op, inst.fixed_address()?) {
        (Op::Load(access), (Symbol::Global(id), offset)) => {
            let result = inst.result()?;
            let is_whole = function.values[result].bits() == 8 * u32::from(access.bytes);
            (is_whole && !access.volatile && program.globals[id].constant)
                .then_some((result, Source::Copied(id, offset.into())))
        }
        _ => None,
    };
    function.insts().filter_map(copy).collect()
}

struct Reader<'a> {
    program: &'a Program,
    function: &'a Function,
    escaped: &'a FxHashSet<Object>,
    points_to: &'a PointsTo<'a>,
    places: Places<'a>,
    copies: FxHashMap<Value, Source>,
}

impl Reader<'_> {
    fn event(&self, inst: &Inst) -> Option<Event> {
        if let Some(callee) = inst.callee() {
            let is_matched = !self.program.is_mismatched_call(self.function, inst);
            let args = inst.args[1..].iter().map(|&it| self.source(it));
            return Some(Event::Call(callee, is_matched.then(|| args.collect())));
        }
        let parts = inst.memory_op()?;
        let objects = (parts.address.iter()).flat_map(|&it| self.points_to.of(it).objects);
        let objects = Vec::from_iter(objects.filter(|it| !self.escaped.contains(it)));
        if objects.is_empty() {
            return None;
        }
        let place = (self.places.of_sum(parts.address)).filter(|_| !parts.access.volatile);
        if parts.stored.is_some() || parts.access.volatile {
            return Some(Event::Store {
                parts,
                source: parts.stored.map_or(Source::Unknown, |it| self.source(it)),
                place,
                objects,
            });
        }
        let result = inst.result()?;
        let is_plain = parts.guard.is_none() && self.function.values[result].is_scalar();
        Some(Event::Load {
            result,
            access: parts.access,
            place: place.filter(|it| is_plain && it.offsets.as_constant().is_some())?,
        })
    }

    fn source(&self, operand: Operand) -> Source {
        let copy = operand.as_value().and_then(|it| self.copies.get(&it));
        match (operand, self.places.of(operand)) {
            (Operand::Const(..), _) => Source::Constant(operand),
            (_, Some(place)) => Source::Place(place),
            _ => copy.copied().unwrap_or(Source::Unknown),
        }
    }
}
