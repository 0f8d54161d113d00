//! What a meaning is checked against, and the words that name types and built-in functions.

use bowyer_model::{
    BinaryOp, DataType, Element, LaneCount, OperandKind, Parameter, State, UnaryOp,
};

pub struct Signature {
    pub types: Vec<DataType>,
    pub kinds: Vec<OperandKind>,
    pub parameters: Vec<Parameter>,
    pub results: Vec<DeclaredResult>,
}

/// An entry of an operation's `results`. What it leaves open follows from the meaning.
pub struct DeclaredResult {
    pub name: String,
    pub element: Option<Element>,
    pub lanes: Option<LaneCount>,
    pub is_in_file: bool,
}

/// The type that a qualifier or a conversion names, with its number of lanes if it gives one.
pub fn type_named(name: &str) -> Option<(Element, Option<LaneCount>)> {
    let Ok(data_type) = name.parse::<DataType>() else {
        return (name == "own").then_some((Element::Own, None));
    };
    let lanes = (data_type.lanes() > 1).then(|| LaneCount::Fixed(data_type.lanes() as u8));
    Some((element_of(data_type)?, lanes))
}

/// The element type that a conversion names.
pub fn element_named(name: &str) -> Option<Element> {
    type_named(name).and_then(|(element, lanes)| lanes.is_none().then_some(element))
}

pub fn element_of(data_type: DataType) -> Option<Element> {
    match data_type {
        DataType::Int { signed, bits, .. } => Some(Element::Int { signed, bits }),
        DataType::Float { .. } => Some(Element::Float),
        DataType::None | DataType::Word => None,
    }
}

/// An operand that reads a register of the state.
pub fn state_parameter(name: &str, state: &State) -> Parameter {
    Parameter {
        name: name.to_owned().into(),
        element: element_of(state.data_type).expect("a state holds numbers"),
        scalar: state.data_type.lanes() == 1,
        lanes: LaneCount::Fixed(state.data_type.lanes() as u8),
    }
}

#[derive(Clone, Copy)]
pub enum Function {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Reduce(BinaryOp),
    Select,
    Lanes,
}

pub const FUNCTIONS: &[(&str, Function)] = &[
    ("abs", Function::Unary(UnaryOp::Abs)),
    ("sqrt", Function::Unary(UnaryOp::Sqrt)),
    ("clz", Function::Unary(UnaryOp::LeadingZeros)),
    ("ctz", Function::Unary(UnaryOp::TrailingZeros)),
    ("popcount", Function::Unary(UnaryOp::Popcount)),
    ("bit_reverse", Function::Unary(UnaryOp::BitReverse)),
    ("byte_swap", Function::Unary(UnaryOp::ByteSwap)),
    ("min", Function::Binary(BinaryOp::Min)),
    ("max", Function::Binary(BinaryOp::Max)),
    ("add_sat", Function::Binary(BinaryOp::AddSat)),
    ("sub_sat", Function::Binary(BinaryOp::SubSat)),
    ("mul_high", Function::Binary(BinaryOp::MulHigh)),
    ("rotate_left", Function::Binary(BinaryOp::RotateLeft)),
    ("rotate_right", Function::Binary(BinaryOp::RotateRight)),
    ("shr_round", Function::Binary(BinaryOp::ShrRound)),
    ("reduce_add", Function::Reduce(BinaryOp::Add)),
    ("reduce_min", Function::Reduce(BinaryOp::Min)),
    ("reduce_max", Function::Reduce(BinaryOp::Max)),
    ("reduce_and", Function::Reduce(BinaryOp::And)),
    ("reduce_or", Function::Reduce(BinaryOp::Or)),
    ("reduce_xor", Function::Reduce(BinaryOp::Xor)),
    ("select", Function::Select),
    ("lanes", Function::Lanes),
];

/// The calls that are statements, or parts of one.
const ACTIONS: &[&str] = &[
    "load",
    "store",
    "fetch",
    "branch",
    "print",
    "host",
    "fork",
    "ticket",
    "each",
    "byte",
    "copy_in",
    "copy_out",
    "await_copies",
    "barrier",
];

pub fn function(name: &str) -> Option<Function> {
    let found = FUNCTIONS.iter().find(|(known, _)| *known == name);
    found.map(|&(_, function)| function)
}

/// Whether a call of this name already means something.
pub fn is_built_in(name: &str) -> bool {
    function(name).is_some() || type_named(name).is_some() || ACTIONS.contains(&name)
}
