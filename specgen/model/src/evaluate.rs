//! Runs a [`Meaning`] lane by lane, for the simulator, the interpreter and constant folding.
//!
//! Everything here is `#[inline]` so that it is optimised as its caller's crate is.

use crate::data_type::low_bits;
use crate::operator::{Lane, convert_lane, wrap};
use crate::{
    Behaviour, BinaryOp, BranchTarget, DataType, Expr, GridCall, MOST_FLAGS, Meaning, MemoryAccess,
    Node, NodeId, Operation, PrintItem, Sequencers,
};
use std::cell::RefCell;
use std::fmt;

/// A register's contents, or `None` if they are undefined.
pub type Contents = Option<u128>;

/// What a meaning can see of the machine besides its operands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Environment {
    pub cycle: u64,
    /// Whether a fetch from common memory is in flight.
    pub fetching: bool,
    pub flags: [Sequencers; MOST_FLAGS],
    /// The address of the bundle after the instruction's.
    pub next_bundle: u32,
    /// For the results: the bytes that were loaded, little-endian, the host's answer or the ticket.
    pub response: u128,
}

/// What the machine must do for an instruction's action. An address is as aligned as the operation
/// asks, but may lie outside memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// There is no action, or the access does not happen. The response is 0.
    None,
    /// The response is these bytes. Outside memory it is 0 if the load `never_faults`.
    Load {
        address: u32,
        bytes: u32,
        never_faults: bool,
    },
    Store {
        address: u32,
        bytes: u32,
        value: Contents,
        /// A bit for each byte that is written, the lowest for the first. Some bit is set.
        mask: u16,
    },
    /// Whether the branch is taken, to its label.
    Branch(bool),
    /// A branch is taken, to this computed address.
    BranchTo(u32),
    Print(Vec<u8>),
    /// The response is the host's answer.
    Host {
        request: u32,
        argument: u32,
    },
    Fetch {
        local: u32,
        common: u32,
        bytes: u32,
    },
    Grid(GridCall),
    /// These sequencers go to the label. The tile may lack some.
    Fork(Sequencers),
    SetFlag {
        flag: u8,
        is_set: bool,
    },
    /// The response is the ticket counter, before this is added.
    Ticket(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    DivisionByZero,
    Misaligned {
        address: u32,
        bytes: u32,
    },
    /// An undefined value would decide output, a branch or an address.
    Undefined,
}

impl Operation {
    /// What the operation's action is at one of its types. `operands` has an entry for each operand,
    /// with immediates as [`Operation::immediate`] gives them. A label's entry is not read.
    #[inline]
    pub fn evaluate(
        &self,
        data_type: DataType,
        operands: &[Contents],
        environment: Environment,
    ) -> Result<Outcome, Fault> {
        Evaluator::new(&self.meaning, data_type, operands, environment).outcome()
    }

    /// The result with this index in [`Meaning::results`], once the action has given its response.
    #[inline]
    pub fn result(
        &self,
        index: usize,
        data_type: DataType,
        operands: &[Contents],
        environment: Environment,
    ) -> Result<Contents, Fault> {
        let assignment = self.meaning.results[index];
        Evaluator::new(&self.meaning, data_type, operands, environment)
            .register(assignment.value, assignment.lanes.resolve(data_type))
    }

    /// The one result of an operation that has no action and no destination. `None` for any other.
    #[inline]
    pub fn compute(
        &self,
        data_type: DataType,
        operands: &[Contents],
    ) -> Option<Result<Contents, Fault>> {
        self.meaning.computation()?;
        Some(self.result(0, data_type, operands, Environment::default()))
    }

    /// The type of each result, which need not be the instruction's.
    pub fn result_types(&self, data_type: DataType) -> impl Iterator<Item = DataType> {
        self.meaning.results.iter().map(move |it| {
            let element = self.meaning.node(it.value).element.resolve(data_type);
            element.with_lanes(it.lanes.resolve(data_type))
        })
    }

    /// The type of the first result. `None` if there is no result.
    pub fn result_type(&self, data_type: DataType) -> DataType {
        (self.result_types(data_type).next()).unwrap_or(DataType::None)
    }

    /// The register contents that an immediate stands for as operand `index`. It is repeated in each
    /// lane of a vector. A lane of 64 bits extends its sign, and a word extends it with zeros.
    #[inline]
    pub fn immediate(&self, data_type: DataType, index: usize, value: u32) -> u128 {
        let operand = self.meaning.parameters[index].data_type(data_type);
        let bits = operand.bits();
        if operand.lanes() == 1 && bits != 64 {
            return value.into();
        }
        let lane = value.cast_signed() as u128 & low_bits(bits);
        (0..operand.lanes()).fold(0, |vector, k| vector | lane << (k * bits))
    }
}

impl Meaning {
    /// Lane `k` of one node, as the bits of its element type.
    pub fn lane_of(
        &self,
        id: NodeId,
        k: u32,
        data_type: DataType,
        operands: &[Contents],
    ) -> Result<Contents, Fault> {
        let evaluator = Evaluator::new(self, data_type, operands, Environment::default());
        let mask = low_bits(evaluator.element(id).bits());
        Ok(evaluator.lane(id, k)?.map(|value| value as u128 & mask))
    }
}

struct Evaluator<'a> {
    meaning: &'a Meaning,
    data_type: DataType,
    operands: &'a [Contents],
    environment: Environment,
    /// The lanes of shared nodes that are known so far. Without it the work could be exponential.
    known: RefCell<Vec<Option<Option<Lane>>>>,
}

impl<'a> Evaluator<'a> {
    #[inline]
    fn new(
        meaning: &'a Meaning,
        data_type: DataType,
        operands: &'a [Contents],
        environment: Environment,
    ) -> Self {
        Evaluator {
            meaning,
            data_type,
            operands,
            environment,
            known: RefCell::default(),
        }
    }

    #[inline]
    fn outcome(&self) -> Result<Outcome, Fault> {
        let bytes = self.data_type.bytes();
        Ok(match self.meaning.action {
            Behaviour::None => Outcome::None,
            Behaviour::Load(access) => match self.accessed(access) {
                Ok(Some((address, _))) => Outcome::Load {
                    address,
                    bytes,
                    never_faults: access.never_faults,
                },
                Err(fault) if !access.never_faults => return Err(fault),
                _ => Outcome::None,
            },
            Behaviour::Store { access, value } => match self.accessed(access)? {
                Some((address, mask)) => Outcome::Store {
                    address,
                    bytes,
                    value: self.register(value, self.data_type.lanes())?,
                    mask,
                },
                None => Outcome::None,
            },
            Behaviour::Branch { condition, target } => {
                match (self.defined(condition, 0)? != 0, target) {
                    (true, BranchTarget::Computed(to)) => {
                        Outcome::BranchTo(self.defined(to, 0)? as u32)
                    }
                    (is_taken, _) => Outcome::Branch(is_taken),
                }
            }
            Behaviour::Print(ref items) => Outcome::Print(self.text(items)?),
            Behaviour::Host { request, argument } => Outcome::Host {
                request: self.defined(request, 0)? as u32,
                argument: self.defined(argument, 0)? as u32,
            },
            Behaviour::Fetch {
                local,
                common,
                bytes,
            } => Outcome::Fetch {
                local: self.defined(local, 0)? as u32,
                common: self.defined(common, 0)? as u32,
                bytes: self.defined(bytes, 0)? as u32,
            },
            Behaviour::Grid {
                action,
                ref operands,
            } => {
                let words = operands.iter().map(|&it| Ok(self.defined(it, 0)? as u32));
                Outcome::Grid(action.with(&words.collect::<Result<Vec<_>, Fault>>()?))
            }
            Behaviour::Fork { mask, .. } => Outcome::Fork(self.defined(mask, 0)? as u32),
            Behaviour::SetFlag { flag, value } => Outcome::SetFlag {
                flag,
                is_set: self.defined(value, 0)? != 0,
            },
            Behaviour::Ticket { step } => Outcome::Ticket(self.defined(step, 0)? as u32),
        })
    }

    #[inline]
    fn register(&self, id: NodeId, lanes: u32) -> Result<Contents, Fault> {
        let element = self.element(id);
        if lanes == 1 {
            return Ok(self
                .lane(id, 0)?
                .map(|value| element.to_register(value as u128)));
        }
        let mut vector = Some(0);
        for k in 0..lanes {
            let bits = self
                .lane(id, k)?
                .map(|value| value as u128 & low_bits(element.bits()));
            vector = vector
                .zip(bits)
                .map(|(vector, bits)| vector | bits << (k * element.bits()));
        }
        Ok(vector)
    }

    /// The address of an access and a bit for each of its bytes, unless its guard leaves none.
    #[inline]
    fn accessed(&self, access: MemoryAccess) -> Result<Option<(u32, u16)>, Fault> {
        let (bytes, lane_bytes) = (self.data_type.bytes(), self.data_type.bits() / 8);
        let mut mask = low_bits(bytes);
        if let Some(guard) = access.guard {
            for k in 0..self.data_type.lanes() {
                if self.defined(guard, k)? == 0 {
                    mask &= !(low_bits(lane_bytes) << (k * lane_bytes));
                }
            }
        }
        if mask == 0 {
            return Ok(None);
        }
        let address = self.defined(access.address, 0)? as u32;
        if access.is_unaligned || address.is_multiple_of(bytes) {
            Ok(Some((address, mask as u16)))
        } else {
            Err(Fault::Misaligned { address, bytes })
        }
    }

    fn text(&self, items: &[PrintItem]) -> Result<Vec<u8>, Fault> {
        let decimal = |id, k| {
            let value = self.defined(id, k)?;
            Ok(match self.element(id) {
                DataType::Float { .. } => f32::from_bits(value as u32).to_string(),
                DataType::Word => (value as u128).to_string(),
                _ => value.to_string(),
            })
        };
        let mut text = Vec::new();
        for &item in items {
            match item {
                PrintItem::Number(id) => text.extend(decimal(id, 0)?.bytes()),
                PrintItem::Lanes(id) => {
                    let lanes = (0..self.data_type.lanes()).map(|k| decimal(id, k));
                    text.extend(lanes.collect::<Result<Vec<_>, Fault>>()?.join(" ").bytes());
                }
                PrintItem::Byte(id) => text.push(self.defined(id, 0)? as u8),
                PrintItem::Literal(byte) => text.push(byte),
            }
        }
        Ok(text)
    }

    #[inline]
    fn element(&self, id: NodeId) -> DataType {
        self.meaning.node(id).element.resolve(self.data_type)
    }

    #[inline]
    fn defined(&self, id: NodeId, k: u32) -> Result<Lane, Fault> {
        self.lane(id, k)?.ok_or(Fault::Undefined)
    }

    /// Lane `k` of a node. Most nodes are operands, so that case is inlined.
    #[inline(always)]
    fn lane(&self, id: NodeId, k: u32) -> Result<Option<Lane>, Fault> {
        let node = self.meaning.node(id);
        let element = node.element.resolve(self.data_type);
        let value = match node.expr {
            Expr::Operand(index) => self.operand(index.into(), element, k),
            _ if node.is_shared => self.shared(id, node, k)?,
            expr => self.compound(expr, element, k)?,
        };
        Ok(value.map(|value| wrap(element, value)))
    }

    fn shared(&self, id: NodeId, node: Node, k: u32) -> Result<Option<Lane>, Fault> {
        let nodes = self.meaning.nodes.len();
        let slot = k as usize * nodes + usize::from(id);
        if let Some(&Some(value)) = self.known.borrow().get(slot) {
            return Ok(value);
        }
        let value = self.compound(node.expr, node.element.resolve(self.data_type), k)?;
        let mut known = self.known.borrow_mut();
        if known.len() <= slot {
            known.resize((slot + 1).next_multiple_of(nodes), None);
        }
        known[slot] = Some(value);
        Ok(value)
    }

    #[inline]
    fn lanes(&self, id: NodeId) -> u32 {
        self.meaning.node(id).lanes.resolve(self.data_type)
    }

    #[inline]
    fn response(&self, element: DataType, k: u32) -> Result<Option<Lane>, Fault> {
        let lane = (self.environment.response >> (k * element.bits() % 128)) as Lane;
        Ok(match self.meaning.access().and_then(|it| it.guard) {
            Some(guard) => (self.lane(guard, k)?).map(|guard| if guard == 0 { 0 } else { lane }),
            None => Some(lane),
        })
    }

    #[inline]
    fn operand(&self, index: usize, element: DataType, k: u32) -> Option<Lane> {
        let contents = self.operands[index]?;
        if k == 0 || self.meaning.parameters[index].scalar {
            Some(contents as Lane)
        } else {
            Some((contents >> (k * element.bits())) as Lane)
        }
    }

    #[inline]
    fn compound(&self, expr: Expr, element: DataType, k: u32) -> Result<Option<Lane>, Fault> {
        let combine = |op: BinaryOp, a: Option<Lane>, b: Option<Lane>| {
            let result = a.zip(b).map(|(a, b)| op.on_lanes(element, a, b));
            result.map(|it| it.ok_or(Fault::DivisionByZero)).transpose()
        };
        Ok(match expr {
            Expr::Operand(index) => self.operand(index.into(), element, k),
            Expr::Gather(first) => self.operand(usize::from(first) + k as usize, element, k),
            Expr::Constant(bits) if element == DataType::Word => Some((bits as u32).into()),
            Expr::Constant(bits) => Some(bits.into()),
            Expr::Lane => Some(k.into()),
            Expr::Cycle => Some(self.environment.cycle.into()),
            Expr::Fetching => Some(self.environment.fetching.into()),
            Expr::Flags(flag) => Some(self.environment.flags[usize::from(flag)].into()),
            Expr::ReturnAddress => Some(self.environment.next_bundle.into()),
            Expr::Response => self.response(element, k)?,
            Expr::Unary(op, a) => self.lane(a, k)?.map(|a| op.on_lane(element, a)),
            Expr::Binary(op, a, b) => combine(op, self.lane(a, k)?, self.lane(b, k)?)?,
            Expr::Compare(comparison, a, b) => {
                let sides = self.lane(a, k)?.zip(self.lane(b, k)?);
                sides.map(|(left, right)| comparison.on_lanes(self.element(a), left, right).into())
            }
            Expr::Select(condition, then, otherwise) => match self.lane(condition, k)? {
                None => None,
                Some(condition) => self.lane(if condition == 0 { otherwise } else { then }, k)?,
            },
            Expr::Convert(a) => self
                .lane(a, k)?
                .map(|value| convert_lane(self.element(a), element, value)),
            Expr::Reduce(op, a) => {
                let mut total = self.lane(a, 0)?;
                for k in 1..self.lanes(a) {
                    total = combine(op, total, self.lane(a, k)?)?.map(|total| wrap(element, total));
                }
                total
            }
            Expr::Extract(vector, index) => match self.lane(index, k)? {
                None => None,
                Some(index) => self.lane(vector, index as u32 % self.lanes(vector))?,
            },
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::DivisionByZero => f.write_str("division by zero"),
            Fault::Misaligned { address, bytes } => {
                write!(f, "address {address} is not a multiple of {bytes}")
            }
            Fault::Undefined => {
                f.write_str("an undefined value decides output, a branch or an address")
            }
        }
    }
}
