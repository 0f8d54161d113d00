//! The kinds of operator that a unit is built from. Each is a module of `emit/verilog/operators`.

/// All work on lanes of one size at a time, which is an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum OperatorKind {
    Logic,
    Select,
    Adder,
    Shifter,
    Shuffle,
    Counter,
    Multiplier,
    Divider,
    FloatAdder,
    FloatMultiplier,
    FloatDivider,
    FloatRoot,
    FloatComparator,
    ToFloat,
    FromFloat,
}

/// The sizes that a lane may have.
pub const LANE_SIZES: [usize; 4] = [8, 16, 32, 64];

impl OperatorKind {
    /// Its module's name, after `tile_`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Logic => "logic",
            Self::Select => "select",
            Self::Adder => "adder",
            Self::Shifter => "shifter",
            Self::Shuffle => "shuffle",
            Self::Counter => "counter",
            Self::Multiplier => "multiplier",
            Self::Divider => "divider",
            Self::FloatAdder => "float_adder",
            Self::FloatMultiplier => "float_multiplier",
            Self::FloatDivider => "float_divider",
            Self::FloatRoot => "float_root",
            Self::FloatComparator => "float_comparator",
            Self::ToFloat => "to_float",
            Self::FromFloat => "from_float",
        }
    }

    pub fn inputs(self) -> u8 {
        match self {
            Self::Select => 3,
            Self::Counter | Self::FloatRoot | Self::ToFloat | Self::FromFloat => 1,
            _ => 2,
        }
    }

    pub fn outputs(self) -> u8 {
        match self {
            Self::Multiplier | Self::Divider => 2,
            _ => 1,
        }
    }

    /// Whether it can take several stages.
    pub fn is_staged(self) -> bool {
        self.can_iterate() || matches!(self, Self::FloatAdder | Self::ToFloat | Self::FromFloat)
    }

    pub fn can_iterate(self) -> bool {
        use OperatorKind::*;
        matches!(
            self,
            Multiplier | Divider | FloatMultiplier | FloatDivider | FloatRoot
        )
    }

    /// A rough count of the gates on its longest path, which guides the choice of stages. It is the
    /// same at every size, so that all the forms of an operation fit one operator.
    pub(super) fn depth(self) -> u32 {
        match self {
            Self::Logic => 4,
            Self::Select => 7,
            Self::Shuffle => 12,
            Self::Shifter | Self::Counter => 16,
            Self::Adder | Self::FloatComparator => 20,
            Self::Multiplier | Self::FromFloat => 48,
            Self::ToFloat => 60,
            Self::FloatAdder | Self::FloatMultiplier => 96,
            Self::Divider | Self::FloatDivider | Self::FloatRoot => 480,
        }
    }

    /// A rough area for each bit with these modes, in inputs of a multiplexer. It guides what is worth sharing.
    pub(super) fn weight(self, modes: u16) -> usize {
        match self {
            Self::Adder if modes & !mode::EQUALITIES == 0 => 1,
            Self::Logic => 1,
            Self::Select => 2,
            Self::Adder | Self::Counter | Self::FloatComparator => 5,
            Self::Shifter | Self::Shuffle => 12,
            _ => 100,
        }
    }
}

/// The values of an operator's `mode` input.
pub(super) mod mode {
    use bowyer_model::{BinaryOp, Comparison};

    pub const ONLY: u8 = 0;
    pub const HIGH_HALF: u8 = 1;
    /// The adder's modes that need no carry, as a set.
    pub const EQUALITIES: u16 = 3 << 6;
    pub const ABS: u8 = 12;
    pub const LEADING_ZEROS: u8 = 0;
    pub const TRAILING_ZEROS: u8 = 1;
    pub const POPCOUNT: u8 = 2;

    pub fn of_binary(op: BinaryOp) -> u8 {
        use BinaryOp::*;
        match op {
            Add | And | Shl | Mul | Div | Rem => 0,
            Sub | Or | Shr | MulHigh => 1,
            AddSat | Xor | RotateLeft => 2,
            SubSat | RotateRight => 3,
            Min | ShrRound => 4,
            Max => 5,
        }
    }

    pub fn of_comparison(comparison: Comparison) -> u8 {
        match comparison {
            Comparison::Eq => 6,
            Comparison::Ne => 7,
            Comparison::Lt => 8,
            Comparison::Le => 9,
            Comparison::Gt => 10,
            Comparison::Ge => 11,
        }
    }
}
