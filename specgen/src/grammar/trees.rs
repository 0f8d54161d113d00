//! Translates a meaning, at one type, into the tree that a program has for the same computation.
//!
//! The two differ for narrow scalars. A meaning wraps each step to 8 or 16 bits, while a program
//! computes in 32 bits and extends a value only where its upper bits matter.

use bowyer_model::{
    BinaryOp, DataType, Element, Expr, LaneCount, Meaning, NodeId, OperandKind, Operator, Symbol,
    Term, UnaryOp,
};

/// A larger meaning has no pattern. No program is likely to spell it in just the same way.
const MOST_NODES: u32 = 48;
/// In how many ways a program may write a narrow saturation with `min` and `max`.
pub const CLAMP_FORMS: usize = 4;

#[derive(Clone, Copy)]
pub struct Translator<'a> {
    pub meaning: &'a Meaning,
    pub kinds: &'a [OperandKind],
    pub own: DataType,
    /// Whether values are vectors. An address is a scalar even in a vector instruction.
    pub vector: bool,
    /// Which of the [`CLAMP_FORMS`] to produce.
    pub clamp_form: usize,
}

/// Which bits of a narrow scalar matter to its reader.
#[derive(Clone, Copy, PartialEq)]
pub enum Bits {
    Low,
    All,
}

type Terms = Vec<Term>;

pub fn tree(operator: Operator, data_type: Option<DataType>, subtrees: &[Terms]) -> Terms {
    let mut terms = leaf(Symbol::Operator(operator), data_type);
    terms.extend(subtrees.iter().flatten());
    terms
}

pub fn constant(number: u32) -> Terms {
    leaf(Symbol::Constant(number), None)
}

/// The indices of the variables in a tree.
pub fn variables(terms: &[Term]) -> impl Iterator<Item = u8> + '_ {
    terms.iter().filter_map(|term| match term.symbol {
        Symbol::Any(index) | Symbol::Immediate(index) | Symbol::PowerOfTwo(index) => Some(index),
        _ => None,
    })
}

fn leaf(symbol: Symbol, data_type: Option<DataType>) -> Terms {
    vec![Term { symbol, data_type }]
}

impl<'a> Translator<'a> {
    pub fn new(meaning: &'a Meaning, kinds: &'a [OperandKind], own: DataType) -> Self {
        Translator {
            meaning,
            kinds,
            own,
            vector: own.lanes() > 1,
            clamp_form: 0,
        }
    }

    /// `None` if no program has such a tree.
    pub fn translate(&self, id: NodeId, wanted: Bits) -> Option<Terms> {
        let node = self.meaning.node(id);
        if self.vector && !self.has_vector_form(id)
            || node.lanes != LaneCount::Own
            || self.element(id).bits() == 64
            || node.expr.children().next().is_some() && self.meaning.tree_size(id) > MOST_NODES
        {
            return None;
        }
        let element = self.element(id);
        let all = |child| self.translate(child, Bits::All);
        let low = |child| self.translate(child, Bits::Low);
        let wrapping = |op, sides: [Terms; 2]| {
            let whole = tree(Operator::Binary(op), self.working_type(id), &sides);
            self.extended(id, wanted, whole)
        };
        let on_bits = |op, a, mask| {
            let sides = [a, constant(mask)];
            (!self.vector).then(|| tree(Operator::Binary(op), Some(DataType::U32), &sides))
        };
        Some(match node.expr {
            Expr::Operand(index) => self.extended(id, wanted, self.operand(id, index)),
            Expr::Constant(bits) => constant(element.to_register(bits.into()) as u32),
            Expr::Unary(UnaryOp::Neg, a) if element.is_float() => {
                on_bits(BinaryOp::Xor, all(a)?, 1 << 31)?
            }
            Expr::Unary(UnaryOp::Abs, a) if element.is_float() => {
                on_bits(BinaryOp::And, all(a)?, !(1 << 31))?
            }
            Expr::Unary(UnaryOp::Not, a) => wrapping(BinaryOp::Xor, [low(a)?, constant(!0)]),
            Expr::Unary(UnaryOp::Neg, a) => wrapping(BinaryOp::Sub, [constant(0), low(a)?]),
            Expr::Unary(UnaryOp::Abs, a) if element.is_signed() => {
                let sub = Operator::Binary(BinaryOp::Sub);
                let negated = tree(sub, self.working_type(id), &[constant(0), all(a)?]);
                wrapping(BinaryOp::Max, [all(a)?, negated])
            }
            Expr::Unary(op, a)
                if !element.is_float() && op != UnaryOp::Abs && !self.is_narrow(id) =>
            {
                tree(Operator::Unary(op), self.working_type(id), &[all(a)?])
            }
            Expr::Binary(op, a, b) => {
                use BinaryOp::*;
                match op {
                    Add | Sub | Mul | And | Or | Xor => wrapping(op, [low(a)?, low(b)?]),
                    AddSat | SubSat if self.is_narrow(id) => {
                        self.clamp(op, element, [all(a)?, all(b)?])
                    }
                    Shl | Shr | MulHigh | RotateLeft | RotateRight | ShrRound
                        if self.is_narrow(id) =>
                    {
                        return None;
                    }
                    Div if element.is_signed() => wrapping(op, [all(a)?, all(b)?]),
                    _ => {
                        let sides = [all(a)?, all(b)?];
                        tree(Operator::Binary(op), self.working_type(id), &sides)
                    }
                }
            }
            Expr::Compare(comparison, a, b) => {
                let sides = [all(a)?, all(b)?];
                tree(Operator::Compare(comparison), self.working_type(a), &sides)
            }
            Expr::Select(condition, then, otherwise) => {
                let arm = |arm| self.translate(arm, wanted);
                let subtrees = [all(condition)?, arm(then)?, arm(otherwise)?];
                let data_type = match self.working_type(id) {
                    _ if element.is_float() && !self.vector => Some(DataType::U32),
                    data_type => data_type,
                };
                tree(Operator::Select, data_type, &subtrees)
            }
            Expr::Convert(a) if self.vector => match element.bits() {
                bits if bits == self.element(a).bits() => all(a)?,
                bits => tree(
                    Operator::Resize(bits as u8),
                    self.declared_type(a),
                    &[all(a)?],
                ),
            },
            Expr::Convert(a) => self.conversion(id, a, wanted)?,
            Expr::Extract(vector, indices) if self.vector => tree(
                Operator::Lookup,
                self.declared_type(id),
                &[all(vector)?, all(indices)?],
            ),
            _ => return None,
        })
    }

    /// A meaning that is one reduction of a vector.
    pub fn reduction(&self, id: NodeId) -> Option<Terms> {
        let Expr::Reduce(op, vector) = self.meaning.node(id).expr else {
            return None;
        };
        let lanes = self.translate(vector, Bits::All)?;
        Some(tree(Operator::Reduce(op), self.declared_type(id), &[lanes]))
    }

    /// Whether the IR has a vector operation like this node. There, only a conversion between
    /// integers changes the width of the lanes.
    fn has_vector_form(&self, id: NodeId) -> bool {
        let element = self.element(id);
        let is_as_wide = |other| self.element(other).bits() == element.bits();
        match self.meaning.node(id).expr {
            // A rule's constants have the width of its own lanes.
            Expr::Constant(_) | Expr::Unary(..) => element.bits() == self.own.bits(),
            Expr::Compare(_, other, _) | Expr::Select(other, ..) | Expr::Extract(_, other) => {
                is_as_wide(other)
            }
            Expr::Convert(source) => self.element(source).is_float() == element.is_float(),
            _ => true,
        }
    }

    fn conversion(&self, id: NodeId, source: NodeId, wanted: Bits) -> Option<Terms> {
        let (from, to) = (self.element(source), self.element(id));
        let all = || self.translate(source, Bits::All);
        Some(match (from.is_float(), to.is_float()) {
            _ if from == to => self.translate(source, wanted)?,
            (_, true) => tree(Operator::ToFloat, self.working_type(source), &[all()?]),
            (true, _) if self.is_narrow(id) => return None,
            (true, _) => tree(Operator::FromFloat, self.working_type(id), &[all()?]),
            _ if from.bits() < to.bits() => self.extended(id, wanted, all()?),
            _ => self.extended(id, wanted, self.translate(source, Bits::Low)?),
        })
    }

    fn operand(&self, id: NodeId, index: u8) -> Terms {
        let symbol = match self.kinds[usize::from(index)] {
            OperandKind::Any | OperandKind::State(_) => Symbol::Any(index),
            _ => Symbol::Immediate(index),
        };
        if self.vector && self.meaning.parameters[usize::from(index)].scalar {
            let scalar = leaf(symbol, Some(self.element(id)));
            tree(Operator::Splat, self.declared_type(id), &[scalar])
        } else {
            leaf(symbol, self.declared_type(id))
        }
    }

    /// A narrow saturating sum or difference, as the 32-bit one between its bounds.
    fn clamp(&self, op: BinaryOp, element: DataType, sides: [Terms; 2]) -> Terms {
        use BinaryOp::*;
        let apply = |op, data_type, sides| tree(Operator::Binary(op), Some(data_type), sides);
        let exact = apply(
            if op == AddSat { Add } else { Sub },
            DataType::S32,
            &sides[..],
        );
        let span = 1u32 << element.bits();
        let least = if element.is_signed() { span / 2 } else { 0 }.wrapping_neg();
        let most = least.wrapping_add(span - 1);
        let (raise, cut) = ((Max, DataType::S32, least), (Min, DataType::S32, most));
        // An unsigned result can pass only one of its bounds.
        let bounds = match (self.clamp_form, element.is_signed(), op) {
            (0, false, SubSat) => vec![raise],
            (0, false, _) => vec![cut],
            (1, false, AddSat) => vec![(Min, DataType::U32, most)],
            (..=2, ..) => vec![raise, cut],
            _ => vec![cut, raise],
        };
        bounds
            .into_iter()
            .fold(exact, |inner, (op, data_type, bound)| {
                let sides = [inner, constant(bound)];
                tree(Operator::Binary(op), Some(data_type), &sides)
            })
    }

    /// Extends a tree that has the node's value in its low bits, if the upper ones are wanted too.
    fn extended(&self, id: NodeId, wanted: Bits, terms: Terms) -> Terms {
        if wanted == Bits::All && self.is_narrow(id) {
            tree(Operator::Extend, self.declared_type(id), &[terms])
        } else {
            terms
        }
    }

    fn element(&self, id: NodeId) -> DataType {
        self.meaning.node(id).element.resolve(self.own)
    }

    fn is_narrow(&self, id: NodeId) -> bool {
        !self.vector && self.element(id).bits() < 32
    }

    /// `None` stands for the rule's own type, so that one rule can serve several types.
    fn declared_type(&self, id: NodeId) -> Option<DataType> {
        let lanes = if self.vector { self.own.lanes() } else { 1 };
        (self.meaning.node(id).element != Element::Own).then(|| self.element(id).with_lanes(lanes))
    }

    /// The type at which a program computes the node.
    fn working_type(&self, id: NodeId) -> Option<DataType> {
        if self.is_narrow(id) {
            Some(DataType::int(self.element(id).is_signed(), 32))
        } else {
            self.declared_type(id)
        }
    }
}
