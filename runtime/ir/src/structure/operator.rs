//! The IR's names for the machine model's operators, which also evaluates them.
//!
//! The model takes an operator's sign from the type that it works at. The IR's integers have no
//! sign, so each name here stands for an operator together with a sign.

use bowyer_model::{BinaryOp, Comparison, DataType, Operator, UnaryOp};

/// Defines [`Binary`] from one table, so that its names and their meanings cannot drift apart.
macro_rules! integer_operators {
    ($($name:ident $text:literal = $kind:ident($operator:path), signed: $signed:literal;)*) => {
        /// Arithmetic wraps. Shift counts are taken modulo the width. Division truncates, and
        /// faults on 0. A comparison gives 1 or 0.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Binary {
            $($name),*
        }

        impl Binary {
            pub const ALL: &[Binary] = &[$(Binary::$name),*];

            /// The model's operator, and whether it works at a signed type.
            #[inline]
            pub fn operator(self) -> (Operator, bool) {
                match self {
                    $(Binary::$name => (Operator::$kind($operator), $signed)),*
                }
            }

            fn named(operator: Operator, signed: bool) -> Option<Self> {
                match (operator, signed) {
                    $((Operator::$kind($operator), $signed) => Some(Binary::$name),)*
                    _ => None,
                }
            }

            /// As the text form spells it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Binary::$name => $text),*
                }
            }
        }
    };
}

integer_operators! {
    Add "add" = Binary(BinaryOp::Add), signed: false;
    Sub "sub" = Binary(BinaryOp::Sub), signed: false;
    Mul "mul" = Binary(BinaryOp::Mul), signed: false;
    MulHighS "smul_high" = Binary(BinaryOp::MulHigh), signed: true;
    MulHighU "umul_high" = Binary(BinaryOp::MulHigh), signed: false;
    AddSatS "sadd_sat" = Binary(BinaryOp::AddSat), signed: true;
    AddSatU "uadd_sat" = Binary(BinaryOp::AddSat), signed: false;
    SubSatS "ssub_sat" = Binary(BinaryOp::SubSat), signed: true;
    SubSatU "usub_sat" = Binary(BinaryOp::SubSat), signed: false;
    DivS "sdiv" = Binary(BinaryOp::Div), signed: true;
    DivU "udiv" = Binary(BinaryOp::Div), signed: false;
    RemS "srem" = Binary(BinaryOp::Rem), signed: true;
    RemU "urem" = Binary(BinaryOp::Rem), signed: false;
    And "and" = Binary(BinaryOp::And), signed: false;
    Or "or" = Binary(BinaryOp::Or), signed: false;
    Xor "xor" = Binary(BinaryOp::Xor), signed: false;
    Shl "shl" = Binary(BinaryOp::Shl), signed: false;
    ShrS "sshr" = Binary(BinaryOp::Shr), signed: true;
    ShrU "ushr" = Binary(BinaryOp::Shr), signed: false;
    RotateLeft "rotate_left" = Binary(BinaryOp::RotateLeft), signed: false;
    RotateRight "rotate_right" = Binary(BinaryOp::RotateRight), signed: false;
    MinS "smin" = Binary(BinaryOp::Min), signed: true;
    MinU "umin" = Binary(BinaryOp::Min), signed: false;
    MaxS "smax" = Binary(BinaryOp::Max), signed: true;
    MaxU "umax" = Binary(BinaryOp::Max), signed: false;
    Eq "eq" = Compare(Comparison::Eq), signed: false;
    Ne "ne" = Compare(Comparison::Ne), signed: false;
    LtS "slt" = Compare(Comparison::Lt), signed: true;
    LtU "ult" = Compare(Comparison::Lt), signed: false;
    LeS "sle" = Compare(Comparison::Le), signed: true;
    LeU "ule" = Compare(Comparison::Le), signed: false;
    GtS "sgt" = Compare(Comparison::Gt), signed: true;
    GtU "ugt" = Compare(Comparison::Gt), signed: false;
    GeS "sge" = Compare(Comparison::Ge), signed: true;
    GeU "uge" = Compare(Comparison::Ge), signed: false;
}

/// The operators that count or move bits. Of 0, a count of zeros is the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    LeadingZeros,
    TrailingZeros,
    Popcount,
    BitReverse,
    ByteSwap,
}

/// IEEE 754. `Eq`, `Lt` and `Le` are false on a NaN. Negation is an `Xor` between bitcasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatBinary {
    Add,
    Sub,
    Mul,
    Div,
    Eq,
    Lt,
    Le,
}

impl Binary {
    /// The name for an operator at a signed or an unsigned type, if the IR has one.
    pub fn of(operator: Operator, signed: bool) -> Option<Self> {
        let canonical = operator.canonical(DataType::int(signed, 32));
        Self::named(operator, canonical.is_signed())
    }

    /// On zero-extended integers of at most 64 `bits`. `None` for a division by zero.
    #[inline]
    pub fn apply(self, bits: u32, a: u64, b: u64) -> Option<u64> {
        let (operator, signed) = self.operator();
        operator.apply(DataType::int(signed, bits as u8), a, b)
    }

    pub fn is_signed(self) -> bool {
        self.operator().1
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.operator().0, Operator::Compare(_))
    }

    pub fn is_division(self) -> bool {
        matches!(
            self.operator().0,
            Operator::Binary(BinaryOp::Div | BinaryOp::Rem)
        )
    }

    /// Whether the order in which it combines several numbers makes no difference.
    pub fn can_reduce(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | MinS | MinU | MaxS | MaxU)
    }

    /// For one that [can reduce](Self::can_reduce), the operand that leaves the other as it is.
    pub fn identity(self, ty: crate::Type) -> crate::Operand {
        let sign = 1 << (ty.bits() - 1);
        let bits = match self {
            Binary::Mul => 1,
            Binary::And | Binary::MinU => u64::MAX,
            Binary::MinS => sign - 1,
            Binary::MaxS => sign,
            _ => 0,
        };
        crate::Operand::constant(ty, bits)
    }

    /// The operation that gives the same result with its operands exchanged.
    pub fn swapped(self) -> Option<Self> {
        let (operator, signed) = self.operator();
        Self::of(operator.mirrored(DataType::U32)?, signed)
    }

    /// The comparison that holds exactly when this one does not.
    pub fn negated(self) -> Option<Self> {
        match self.operator() {
            (Operator::Compare(it), signed) => Self::of(Operator::Compare(it.negated()), signed),
            _ => None,
        }
    }
}

impl Unary {
    pub const ALL: [Self; 5] = {
        use Unary::*;
        [LeadingZeros, TrailingZeros, Popcount, BitReverse, ByteSwap]
    };

    pub fn operator(self) -> UnaryOp {
        match self {
            Self::LeadingZeros => UnaryOp::LeadingZeros,
            Self::TrailingZeros => UnaryOp::TrailingZeros,
            Self::Popcount => UnaryOp::Popcount,
            Self::BitReverse => UnaryOp::BitReverse,
            Self::ByteSwap => UnaryOp::ByteSwap,
        }
    }

    /// The name for an operator of the model, if the IR has one.
    pub fn of(operator: UnaryOp) -> Option<Self> {
        Self::ALL.into_iter().find(|op| op.operator() == operator)
    }

    /// On a zero-extended integer of at most 64 `bits`.
    pub fn apply(self, bits: u32, a: u64) -> u64 {
        self.operator().apply(DataType::int(false, bits as u8), a)
    }
}

impl FloatBinary {
    pub const ALL: [Self; 7] = {
        use FloatBinary::*;
        [Add, Sub, Mul, Div, Eq, Lt, Le]
    };

    pub fn operator(self) -> Operator {
        match self {
            Self::Add => Operator::Binary(BinaryOp::Add),
            Self::Sub => Operator::Binary(BinaryOp::Sub),
            Self::Mul => Operator::Binary(BinaryOp::Mul),
            Self::Div => Operator::Binary(BinaryOp::Div),
            Self::Eq => Operator::Compare(Comparison::Eq),
            Self::Lt => Operator::Compare(Comparison::Lt),
            Self::Le => Operator::Compare(Comparison::Le),
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.operator(), Operator::Compare(_))
    }

    /// On the bit patterns of floats of 32 or 64 `bits`.
    pub fn apply(self, bits: u32, a: u64, b: u64) -> u64 {
        let element = DataType::float(bits as u8);
        let is_nan = |&x: &u64| Comparison::Ne.holds(element, x, x);
        match [a, b].into_iter().find(is_nan) {
            // The C library's routines pass a NaN on, made quiet, and a program can print its sign.
            Some(nan) if !self.is_comparison() => nan | 1 << if bits == 32 { 22 } else { 51 },
            _ => (self.operator().apply(element, a, b)).expect("floats do not fault"),
        }
    }
}
