//! Runs a [`Meaning`] lane by lane, for the simulator, the interpreter and constant folding.
//!
//! Everything here is `#[inline]` so that it is optimised as its caller's crate is.

use crate::data_type::low_bits;
use crate::operator::{Lane, convert_lane, wrap};
use crate::{Behaviour, BinaryOp, DataType, Expr, Meaning, NodeId, Operation, PrintItem};
use std::fmt;

/// A register's contents, or `None` if they are undefined.
pub type Contents = Option<u128>;

/// What a meaning can see of the machine besides its operands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Environment {
    pub cycle: u64,
    /// Whether a fetch from common memory is in flight.
    pub fetching: bool,
}

/// What the machine must do for an instruction. Addresses are aligned, but may lie outside memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Value(Contents),
    /// The result is [`DataType::to_register`] of these bytes, little-endian.
    Load {
        address: u32,
        bytes: u32,
    },
    Store {
        address: u32,
        bytes: u32,
        value: Contents,
    },
    /// Whether the branch is taken.
    Branch(bool),
    Print(Vec<u8>),
    /// The result is the host's answer.
    Host {
        request: u32,
        argument: u32,
    },
    Fetch {
        local: u32,
        common: u32,
        bytes: u32,
    },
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
    /// Runs the operation at one of its types. `operands` has an entry for each operand, with
    /// immediates as [`Operation::immediate`] gives them. A label's entry is not read.
    #[inline]
    pub fn evaluate(
        &self,
        data_type: DataType,
        operands: &[Contents],
        environment: Environment,
    ) -> Result<Outcome, Fault> {
        let evaluator = Evaluator {
            meaning: &self.meaning,
            data_type,
            operands,
            environment,
        };
        evaluator.outcome()
    }

    /// The type of the result, which need not be the instruction's. `None` if there is no result.
    pub fn result_type(&self, data_type: DataType) -> DataType {
        match self.meaning.action {
            Behaviour::Compute { value, scalar } => {
                let element = self.meaning.node(value).element.resolve(data_type);
                element.with_lanes(if scalar { 1 } else { data_type.lanes() })
            }
            Behaviour::Load { .. } => data_type,
            Behaviour::Host { .. } => DataType::U32,
            _ => DataType::None,
        }
    }

    /// The register contents that an immediate stands for as operand `index`: repeated in each
    /// lane of a vector, and otherwise zero-extended.
    #[inline]
    pub fn immediate(&self, data_type: DataType, index: usize, value: u32) -> u128 {
        let parameter = &self.meaning.parameters[index];
        if parameter.scalar || data_type.lanes() == 1 {
            return value.into();
        }
        let bits = parameter.element.resolve(data_type).bits();
        let lane = u128::from(value) & low_bits(bits);
        (0..data_type.lanes()).fold(0, |vector, k| vector | lane << (k * bits))
    }
}

struct Evaluator<'a> {
    meaning: &'a Meaning,
    data_type: DataType,
    operands: &'a [Contents],
    environment: Environment,
}

impl Evaluator<'_> {
    #[inline]
    fn outcome(&self) -> Result<Outcome, Fault> {
        let bytes = self.data_type.bytes();
        Ok(match self.meaning.action {
            Behaviour::Compute { value, scalar } => {
                let lanes = if scalar { 1 } else { self.data_type.lanes() };
                Outcome::Value(self.register(value, lanes)?)
            }
            Behaviour::Load { address } => Outcome::Load {
                address: self.address(address, bytes)?,
                bytes,
            },
            Behaviour::Store { address, value } => Outcome::Store {
                address: self.address(address, bytes)?,
                bytes,
                value: self.register(value, self.data_type.lanes())?,
            },
            Behaviour::Branch { condition, .. } => {
                Outcome::Branch(self.defined(condition, 0)? != 0)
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

    #[inline]
    fn address(&self, id: NodeId, bytes: u32) -> Result<u32, Fault> {
        let address = self.defined(id, 0)? as u32;
        if address.is_multiple_of(bytes) {
            Ok(address)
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
            expr => self.compound(expr, element, k)?,
        };
        Ok(value.map(|value| wrap(element, value)))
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
            Expr::Constant(bits) => Some(bits.into()),
            Expr::Lane => Some(k.into()),
            Expr::Cycle => Some(self.environment.cycle.into()),
            Expr::Fetching => Some(self.environment.fetching.into()),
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
                for k in 1..self.data_type.lanes() {
                    total = combine(op, total, self.lane(a, k)?)?.map(|total| wrap(element, total));
                }
                total
            }
            Expr::Extract(vector, index) => match self.lane(index, k)? {
                None => None,
                Some(index) => self.lane(vector, index as u32 % self.data_type.lanes())?,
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
