//! The state that is shared while one plan is written.

use super::arrange::{Field, Fields};
use super::code::Code;
use crate::vector::graph::{Graph, Kind, NodeId, StreamId};
use crate::vector::region::Region;
use crate::vector::streams::Streams;
use bowyer_ir::{Binary, Block, Operand, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Subject<'s, 'a> {
    pub region: &'s Region<'a>,
    pub streams: &'s Streams,
    pub graph: &'s Graph,
}

/// How the lanes of one narrow vector are spread over several wide ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// The first lanes go to the first part. That suits instructions that widen and pack.
    Sequential,
    /// Each lane stays within its own bytes, so the even ones go to one part and the odd ones to
    /// the next. Shifts and masks can do that.
    Interleaved,
}

/// The iterations that one copy of the body does at a time.
#[derive(Clone, Copy)]
pub struct Group {
    pub count: usize,
    /// If it is present, only so many of them really run.
    pub remaining: Option<Operand>,
    /// The header of the loop that repeats it, if one does.
    pub header: Option<Block>,
}

/// Names a value that one group hands to the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Induction(Value),
    Iteration,
    Node(NodeId, usize),
    /// The last aligned block that a stream has loaded, and the vectors that it has made of such blocks.
    Block(StreamId),
    Window(StreamId, usize),
    /// The last vector of a stream of stores, and its mask.
    Data(StreamId),
    Mask(StreamId),
    Total(usize, Accumulator),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Accumulator {
    /// The bytes of a lane, or 0 for a scalar.
    pub width: u8,
    /// If its lanes are narrower than the total, whether they have a sign.
    pub extension: Option<bool>,
    pub is_negated: bool,
    pub index: usize,
}

pub struct Emitter<'s, 'a> {
    pub code: Code<'s>,
    pub region: &'s Region<'a>,
    pub streams: &'s Streams,
    pub graph: &'s Graph,
    /// The iterations of a whole group.
    pub iterations: usize,
    /// How many groups there can be.
    pub most_groups: u32,
    layout: Layout,
    narrowest: u8,
    pub group: Group,
    /// The streams that may be loaded before their iteration, or stored after it.
    pub skewed: EntitySet<StreamId>,
    /// The source's scalars in the group's first iteration.
    pub scalars: FxHashMap<Value, Operand>,
    /// What has been computed of the group's nodes. `parts` holds for the current block only.
    pub fields: FxHashMap<NodeId, Fields>,
    pub parts: FxHashMap<(NodeId, u8), Vec<Operand>>,
    pub lanes: FxHashMap<(NodeId, usize), Operand>,
    /// By stream, offset and size.
    pub loaded: FxHashMap<(StreamId, i32, u8), Operand>,
    /// The state as it was when the group started, and as it is now.
    pub entered: FxHashMap<Key, Operand>,
    pub state: FxHashMap<Key, Operand>,
    /// In the order of the header's parameters, each with its first value.
    pub carried: Vec<(Key, Operand)>,
    pub accumulators: Vec<(usize, Accumulator)>,
    /// The streams whose last bytes wait for the next group, each with how far into a block it starts.
    pub unflushed: Vec<(StreamId, Operand)>,
}

impl<'s, 'a> Emitter<'s, 'a> {
    pub fn new(
        code: Code<'s>,
        Subject {
            region,
            streams,
            graph,
        }: Subject<'s, 'a>,
        iterations: usize,
        layout: Layout,
    ) -> Self {
        Emitter {
            code,
            region,
            streams,
            graph,
            iterations,
            most_groups: 1,
            layout,
            narrowest: graph.widths().min().unwrap_or(4),
            group: Group {
                count: iterations,
                remaining: None,
                header: None,
            },
            skewed: EntitySet::new(),
            scalars: FxHashMap::default(),
            fields: FxHashMap::default(),
            parts: FxHashMap::default(),
            lanes: FxHashMap::default(),
            loaded: FxHashMap::default(),
            entered: FxHashMap::default(),
            state: FxHashMap::default(),
            carried: Vec::new(),
            accumulators: Vec::new(),
            unflushed: Vec::new(),
        }
    }

    pub fn size(&self) -> u8 {
        self.code.machine.size as u8
    }

    /// The value now. On its first use in a loop, it becomes a parameter of the header.
    pub fn current(&mut self, key: Key, initial: impl FnOnce(&mut Code) -> Operand) -> Operand {
        if let Some(&known) = self.state.get(&key) {
            return known;
        }
        let mut value = self.code.in_setup(initial);
        if let Some(header) = self.group.header {
            self.carried.push((key, value));
            value = self.code.add_param(header, self.code.type_of(value));
        }
        self.entered.insert(key, value);
        self.state.insert(key, value);
        value
    }

    /// The value that the group before left.
    pub fn inherited(&mut self, key: Key, initial: impl FnOnce(&mut Code) -> Operand) -> Operand {
        self.current(key, initial);
        self.entered[&key]
    }

    /// It keeps the type that it first had.
    pub fn update(&mut self, key: Key, value: Operand) {
        let ty = self.code.type_of(*self.state.get(&key).unwrap_or(&value));
        let value = self.code.cast(value, ty);
        self.state.insert(key, value);
    }

    /// A scalar of the source, in the group's first iteration.
    pub fn scalar(&self, operand: Operand) -> Option<Operand> {
        match operand
            .as_value()
            .filter(|_| self.region.induction.is_some() && self.region.site(operand).is_some())
        {
            Some(value) => self.scalars.get(&value).copied(),
            None => Some(operand),
        }
    }

    /// The address of the stream's offset 0 in the group's first iteration.
    pub fn pointer(&mut self, stream: StreamId) -> Option<Operand> {
        let anchor = self.streams.streams[stream].member(self.graph.anchors[&stream]);
        let [base, offset] = anchor.parts.address.map(|it| self.scalar(it));
        let address = self.code.scalar(Binary::Add, base?, offset?);
        Some(self.code.offset(address, -anchor.offset))
    }

    /// Does work whose accesses are all the stream's.
    pub fn accessing<T>(&mut self, stream: StreamId, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(
            &mut self.code.restrictions,
            self.streams.streams[stream].restrictions,
        );
        let result = work(self);
        self.code.restrictions = before;
        result
    }

    /// The width below which a pack's lanes would not fill a register.
    pub fn base_width(&self, members: usize) -> u8 {
        let filling = usize::from(self.size()) / (self.iterations * members).next_power_of_two();
        self.narrowest.max(filling.min(4) as u8)
    }

    /// The width at which a node is computed, or 0 if it has none of its own.
    pub fn own_width(&self, id: NodeId) -> u8 {
        let node = &self.graph.nodes[id];
        match (node.width, &node.fused, &node.kind) {
            (None, ..) | (_, _, Kind::Uniform(_) | Kind::Strided(..) | Kind::Iteration) => 0,
            (_, Some(fused), _) => fused.width,
            (Some(width), ..) => width.max(self.base_width(node.members)),
        }
    }

    /// The part that holds a lane, and its position there.
    pub fn slot(&self, members: usize, width: u8, lane: usize) -> (usize, usize) {
        let base = if self.layout == Layout::Interleaved {
            self.base_width(members).min(width)
        } else {
            width
        };
        let (chunk, ratio) = (usize::from(self.size() / base), usize::from(width / base));
        (
            lane / chunk * ratio + lane % chunk % ratio,
            lane % chunk / ratio,
        )
    }

    /// For each part that the group needs, the lane at each position.
    pub fn arrangement(&self, members: usize, width: u8) -> Vec<Vec<Option<usize>>> {
        let mut parts = Vec::new();
        for lane in 0..self.group.count * members {
            let (part, position) = self.slot(members, width, lane);
            parts.resize(
                parts.len().max(part + 1),
                vec![None; usize::from(self.size() / width)],
            );
            parts[part][position] = Some(lane);
        }
        parts
    }

    /// Where each lane of these parts lies.
    pub fn places(&self, parts: &[Operand], members: usize, width: u8) -> Vec<Option<Field>> {
        let place = |lane| {
            let (part, position) = self.slot(members, width, lane);
            Some(Field {
                register: self.code.origin(parts[part]),
                byte: position as u8 * width,
            })
        };
        (0..self.group.count * members).map(place).collect()
    }

    /// A vector that is not 0 in the lanes whose iterations run, given each lane's iteration.
    pub fn running(&mut self, iterations: &[Option<usize>], width: u8) -> Operand {
        let Some(remaining) = self.group.remaining else {
            return self.code.numbers(width, |k| iterations[k].is_some().into());
        };
        let numbers = self
            .code
            .numbers(width, |k| iterations[k].unwrap_or(self.iterations) as i32);
        let remaining = self.code.splat(remaining, width);
        self.code.lanewise(Binary::LtU, numbers, remaining, width)
    }

    /// Takes each part's lanes from `otherwise` unless their iterations run.
    pub fn masked(
        &mut self,
        parts: &[Operand],
        members: usize,
        width: u8,
        otherwise: impl Fn(usize) -> Operand,
    ) -> Vec<Operand> {
        let arrangement = self.arrangement(members, width).into_iter().enumerate();
        let part = |(index, lanes): (usize, Vec<Option<usize>>)| {
            let mask = self.running(
                &Vec::from_iter(lanes.iter().map(|it| it.map(|it| it / members))),
                width,
            );
            self.code
                .select(mask, parts[index], otherwise(index), width)
        };
        arrangement.map(part).collect()
    }

    /// Whether each lane of each part belongs to an iteration that runs.
    pub fn is_full(&self, members: usize, width: u8) -> bool {
        self.group.remaining.is_none()
            && self
                .arrangement(members, width)
                .iter()
                .flatten()
                .all(Option::is_some)
    }
}
