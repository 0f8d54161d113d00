//! The pairs of accesses and calls by which one iteration may depend on another through memory.

use super::body::{Body, Span};
use super::extents::{self, Extent};
use super::machine::Refusal;
use super::pattern::Pattern;
use crate::analysis::Context;
use crate::analysis::call_graph::called_from;
use crate::analysis::mod_ref::ModRef;
use crate::analysis::points_to::PointsTo;
use crate::analysis::summaries::Summaries;
use bowyer_ir::{
    Block, FrameId, Function, Inst, Location, LoopHints, Object, Op, Operand, Pointees, Program,
};
use cranelift_entity::EntitySet;

/// They are compared in pairs.
const MOST_ACCESSES: usize = 400;
/// An object of at most so many bytes may be a variable that a pragma has made private.
const SCALAR_BYTES: u32 = 8;

pub struct Conflict {
    pub span: Span,
    /// The fewest iterations that lie between the two.
    pub distance: u32,
    /// Of the one that writes, and of the other.
    pub locations: [Location; 2],
}

pub struct Conflicts {
    pub all: Vec<Conflict>,
    /// The frame objects of which each stream has a copy.
    pub private: EntitySet<FrameId>,
    /// The tests hold for up to so many iterations, after which an address might wrap.
    pub most_trips: u32,
}

struct Access {
    span: Span,
    location: Location,
    kind: Kind,
    pattern: Option<Pattern>,
}

enum Kind {
    Direct { pointees: Pointees, is_store: bool },
    Call(ModRef),
}

impl Conflicts {
    pub fn new(
        program: &Program,
        summaries: &Summaries,
        body: &Body,
        context: &Context,
    ) -> Result<Self, Refusal> {
        let (function, dependences) = (
            &program.functions[context.id],
            context.dependences(&program.functions[context.id]),
        );
        let private = private_objects(function, body, &dependences.points_to);
        let callees = body.induction.insts(function).filter_map(Inst::callee);
        let callees = called_from(program, callees);
        let is_private = |object: Object| match object {
            Object::Frame(owner, id) if owner == context.id => private.contains(id),
            Object::Frame(owner, _) => callees.contains(&owner),
            _ => false,
        };
        let accesses = accesses(program, summaries, body, context, &is_private);
        if accesses.len() > MOST_ACCESSES {
            return Err(format!(
                "it has more than {MOST_ACCESSES} accesses and calls"
            ));
        }
        let is_promised = is_promised(program, body, context, &private, &accesses);
        let is_scalar = |object| is_scalar(program, object);
        let mut all = Vec::new();
        for (index, one) in accesses.iter().enumerate() {
            for other in &accesses[index..] {
                if is_promised && !one.touches(is_scalar) && !other.touches(is_scalar) {
                    continue;
                }
                let mut orders = [[one, other], [other, one]].into_iter();
                let found =
                    orders.find(|[writer, it]| writer.may_change(it, &dependences.points_to));
                let distance = found.and_then(|_| one.distance(other, body.induction.trips()));
                all.extend(found.zip(distance).map(|(pair, distance)| Conflict {
                    span: one.span.hull(other.span),
                    distance,
                    locations: pair.map(|it| it.location),
                }));
            }
        }
        let steps = accesses
            .iter()
            .filter_map(|it| it.pattern.as_ref()?.step.as_constant());
        let most_trips = (1 << 30) / steps.map(i32::unsigned_abs).fold(1, u32::max);
        Ok(Conflicts {
            all,
            private,
            most_trips,
        })
    }
}

/// The loop's accesses and calls, without what they do to private objects.
fn accesses(
    program: &Program,
    summaries: &Summaries,
    body: &Body,
    context: &Context,
    is_private: &dyn Fn(Object) -> bool,
) -> Vec<Access> {
    let function = &program.functions[context.id];
    let (dependences, mut all) = (context.dependences(function), Vec::new());
    for &block in body.induction.blocks() {
        let insts = &function.blocks[block].insts;
        let mut add = |index: usize, kind, extent: Option<Extent>| {
            let (span, location) = (body.span(function, block, index), insts[index].location);
            all.push(Access {
                span,
                location,
                kind,
                pattern: extent.and_then(|it| Pattern::new(function, block, it, body, context)),
            });
        };
        for it in dependences.references(function, block, Some(body.induction)) {
            let (is_store, pointees) = (it.is_store(), it.footprint.pointees);
            if pointees.has_unknown || !pointees.objects.iter().all(|&it| is_private(it)) {
                let extent = Extent {
                    low: context.forms(function).address(it.parts.address),
                    bytes: it.parts.access.bytes.into(),
                };
                add(
                    it.position,
                    Kind::Direct { pointees, is_store },
                    Some(extent),
                );
            }
        }
        for (index, inst) in insts.iter().enumerate().filter(|it| it.1.op == Op::Call) {
            for part in extents::of_call(program, summaries, context, inst) {
                add(
                    index,
                    Kind::Call(part.mod_ref.without(is_private)),
                    part.extent,
                );
            }
        }
    }
    all
}

/// Visits the block's operands, except for the addresses of loads and stores.
fn for_each_exposed(function: &Function, block: Block, mut visit: impl FnMut(Operand)) {
    let data = &function.blocks[block];
    let insts = data.insts.iter();
    let args = insts.flat_map(|it| &it.args[..it.args.len() - it.memory_op().map_or(0, |_| 2)]);
    let passed = data.terminator.edges().flat_map(|it| &it.args);
    (args.chain(data.terminator.operands()).chain(passed)).for_each(|&it| visit(it));
}

/// Those that no iteration inherits, and that the code round the loop at most stores to.
fn private_objects(function: &Function, body: &Body, points_to: &PointsTo) -> EntitySet<FrameId> {
    let (mut private, hints) = (EntitySet::new(), body.induction.hints(function));
    private.extend(
        function
            .frame
            .keys()
            .filter(|&it| hints.keeps(function, it) == Some(false)),
    );
    for &block in function
        .layout
        .iter()
        .filter(|&&it| !body.induction.contains(it))
    {
        let mut remove = |operand| {
            for object in points_to.of(operand).objects {
                if let Object::Frame(_, id) = object {
                    private.remove(id);
                }
            }
        };
        for_each_exposed(function, block, &mut remove);
        let loads = function.blocks[block]
            .insts
            .iter()
            .filter_map(Inst::memory_op);
        (loads
            .filter(|it| it.stored.is_none())
            .flat_map(|it| it.address))
        .for_each(remove);
    }
    let mut passed_out = body
        .exit
        .args
        .iter()
        .flat_map(|&it| points_to.of(it).objects);
    if passed_out.any(|it| matches!(it, Object::Frame(_, id) if private.contains(id))) {
        private.clear();
    }
    private
}

fn is_scalar(program: &Program, object: Object) -> bool {
    match object {
        Object::Global(id) => {
            program.globals[id].size <= SCALAR_BYTES && !program.globals[id].constant
        }
        Object::Frame(owner, id) => program.functions[owner].frame[id].size <= SCALAR_BYTES,
        _ => false,
    }
}

/// Whether `omp parallel for` can be taken at its word, for all but scalars. It cannot where threads
/// would have copies or locks that streams lack: in objects of unknown scope, in the library, and in
/// other files, whose pragmas were not seen.
fn is_promised(
    program: &Program,
    body: &Body,
    context: &Context,
    private: &EntitySet<FrameId>,
    accesses: &[Access],
) -> bool {
    let function = &program.functions[context.id];
    let hints = body.induction.hints(function);
    let mut holds = hints.is_parallel && hints.safe_distance == LoopHints::INDEPENDENT;
    let points_to = &context.dependences(function).points_to;
    for &block in body.induction.blocks() {
        let objects = |operand| points_to.of(operand).objects.into_iter();
        let is_shared = |object: &Object| !matches!(*object, Object::Frame(owner, id) if owner == context.id && private.contains(id));
        for_each_exposed(function, block, |it| {
            holds &= !objects(it)
                .filter(is_shared)
                .any(|it| is_scalar(program, it))
        });
        function.blocks[block].for_each_operand(|operand| {
            holds &= objects(operand).filter(is_shared).all(|it| match it {
                Object::Frame(owner, id) if owner == context.id => {
                    hints.keeps(function, id) == Some(true)
                }
                _ => true,
            })
        });
    }
    let file = function.blocks[body.latch].location.file;
    let callees = called_from(
        program,
        body.induction.insts(function).filter_map(Inst::callee),
    );
    let insts = body
        .induction
        .insts(function)
        .chain(callees.iter().flat_map(|&it| program.functions[it].insts()));
    let mut stores = insts.filter(|it| it.memory_op().is_some_and(|it| it.stored.is_some()));
    let is_library =
        |object| matches!(object, Object::Global(id) if program.globals[id].is_library_state());
    holds
        && stores.all(|it| it.location.line == 0 || it.location.file == file)
        && !accesses.iter().any(|it| it.touches(is_library))
}

impl Access {
    fn touches(&self, is_wanted: impl Fn(Object) -> bool) -> bool {
        match &self.kind {
            Kind::Direct { pointees, .. } => pointees.objects.iter().any(|&it| is_wanted(it)),
            Kind::Call(it) => it.writes.may_name(&is_wanted) || it.reads.may_name(&is_wanted),
        }
    }

    /// Whether it may write an object that the other touches.
    fn may_change(&self, other: &Access, points_to: &PointsTo) -> bool {
        match (&self.kind, &other.kind) {
            (
                Kind::Direct {
                    is_store: false, ..
                },
                _,
            ) => false,
            (Kind::Direct { pointees: own, .. }, Kind::Direct { pointees, .. }) => {
                own.intersects_in_loop(pointees)
            }
            (Kind::Direct { pointees, .. }, Kind::Call(it)) => {
                it.reads.meets(pointees, points_to) || it.writes.meets(pointees, points_to)
            }
            (Kind::Call(own), Kind::Direct { pointees, .. }) => {
                own.writes.meets(pointees, points_to)
            }
            (Kind::Call(own), Kind::Call(it)) => {
                own.writes.overlaps(&it.reads) || own.writes.overlaps(&it.writes)
            }
        }
    }

    /// A lower bound on the iterations between the two when they share a byte. `None` if only the same
    /// iteration's can.
    fn distance(&self, other: &Access, trips: Option<u32>) -> Option<u32> {
        match self.pattern.as_ref().zip(other.pattern.as_ref()) {
            Some((own, other)) if own.step == other.step => own.distance(other, trips),
            _ => Some(1),
        }
    }
}

/// Drops the hints that only mapping reads. Some later passes leave a loop with hints alone.
pub fn forget_scopes(function: &mut Function) {
    for edge in function
        .blocks
        .values_mut()
        .flat_map(|it| it.terminator.edges_mut())
    {
        edge.hints.live_objects = None;
    }
}
