//! An expression tree in a canonical form, so that equal computations compare equal.

use bowyer_runtime::inspect::dataflow::{Binary, FloatBinary, Unary};

/// The type of one lane. As in the IR, an integer has no sign: operators have.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Element {
    Int(u8),
    Float,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Term {
    pub kind: Kind,
    pub element: Element,
    pub args: Vec<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Operand(Operand),
    /// Extended by its sign.
    Constant(i64),
    Negate,
    Not,
    Abs,
    Unary(Unary),
    Binary(Binary),
    Float(FloatBinary),
    Select,
    /// The lane of the first argument that the second names.
    Permute,
    /// The sign is that of the integer side, or of the narrower integer. A truncation has `true`.
    Convert {
        signed: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand {
    pub number: u8,
    /// Every lane sees the same value.
    pub is_scalar: bool,
    pub is_immediate: bool,
}

impl Element {
    pub fn bits(self) -> u8 {
        match self {
            Element::Int(bits) => bits,
            Element::Float => 32,
        }
    }
}

impl Term {
    pub fn leaf(kind: Kind, element: Element) -> Term {
        let args = Vec::new();
        Term {
            kind,
            element,
            args,
        }
    }

    pub fn operand(number: u8, element: Element) -> Term {
        let operand = Operand {
            number,
            is_scalar: false,
            is_immediate: false,
        };
        Term::leaf(Kind::Operand(operand), element)
    }

    /// Spells the usual idioms as one operator, and orders the sides of a commutative one.
    pub fn apply(kind: Kind, element: Element, mut args: Vec<Term>) -> Term {
        use Binary::*;
        if matches!(kind, Kind::Binary(op) if op.swapped() == Some(op)) {
            args.sort_by_cached_key(|it| {
                (it.constant().is_some(), std::cmp::Reverse(it.outline()))
            });
        }
        let bits = i64::from(element.bits());
        let (kind, args) = match (kind, &args[..]) {
            (Kind::Binary(Sub), [zero, a]) if zero.constant() == Some(0) => {
                (Kind::Negate, vec![a.clone()])
            }
            (Kind::Binary(Xor), [a, ones]) if ones.constant() == Some(-1) => {
                (Kind::Not, vec![a.clone()])
            }
            (Kind::Binary(MaxS), [negated, a]) if negated.is(Kind::Negate, a) => {
                (Kind::Abs, vec![a.clone()])
            }
            (Kind::Binary(ShrS), [shifted, count])
                if shifted.kind == Kind::Binary(Shl) && shifted.args[1] == *count =>
            {
                match count.constant().map(|count| bits - count) {
                    Some(kept @ (8 | 16)) => {
                        let low = shifted.args[0].clone().to(Element::Int(kept as u8), true);
                        return low.to(element, true);
                    }
                    _ => (kind, args),
                }
            }
            _ => (kind, args),
        };
        Term {
            kind,
            element,
            args,
        }
    }

    /// Converts it. Two conversions that one can do become one.
    pub fn to(self, element: Element, signed: bool) -> Term {
        let are_integers = self.element != Element::Float && element != Element::Float;
        let truncates = are_integers && element < self.element;
        match self.kind {
            _ if self.element == element => self,
            Kind::Convert { signed: inner }
                if are_integers
                    && self.args[0].element != Element::Float
                    && (truncates || self.is_extension() && (signed || !inner)) =>
            {
                self.args[0].clone().to(element, inner)
            }
            _ => Term {
                kind: Kind::Convert {
                    signed: signed || truncates,
                },
                element,
                args: vec![self],
            },
        }
    }

    /// Whether it converts an integer to a wider one.
    pub fn is_extension(&self) -> bool {
        matches!(self.kind, Kind::Convert { .. })
            && self.element != Element::Float
            && self.args[0].element < self.element
    }

    fn is(&self, kind: Kind, arg: &Term) -> bool {
        self.kind == kind && self.args[0] == *arg
    }

    pub fn constant(&self) -> Option<i64> {
        match self.kind {
            Kind::Constant(number) => Some(number),
            _ => None,
        }
    }

    /// What orders terms, whatever their operands' numbers and their constants are.
    fn outline(&self) -> (usize, Vec<u8>) {
        let code = |term: &Term| match term.kind {
            Kind::Operand(operand) => u8::from(!operand.is_scalar),
            Kind::Binary(op) => 2 + op as u8,
            _ => u8::MAX,
        };
        let all = self.postorder();
        (all.len(), all.into_iter().map(code).collect())
    }

    /// Every subterm, with its repeats. Each comes after its arguments.
    pub fn postorder(&self) -> Vec<&Term> {
        let below = self.args.iter().flat_map(Term::postorder);
        below.chain([self]).collect()
    }

    /// The distinct subterms that compute something.
    pub fn operators(&self) -> Vec<&Term> {
        let mut distinct = Vec::new();
        for term in self.postorder() {
            let computes = !term.args.is_empty() && !matches!(term.kind, Kind::Convert { .. });
            if computes && !distinct.contains(&term) {
                distinct.push(term);
            }
        }
        distinct
    }

    /// In the order of their first use.
    pub fn operands(&self) -> Vec<(Operand, Element)> {
        let mut operands = Vec::new();
        for term in self.postorder() {
            if let Kind::Operand(operand) = term.kind
                && !operands.contains(&(operand, term.element))
            {
                operands.push((operand, term.element));
            }
        }
        operands
    }

    /// Rebuilds it from the bottom up, with each operand replaced.
    pub fn map_operands(&self, replace: &impl Fn(Operand, Element) -> Term) -> Term {
        let mut args = Vec::from_iter(self.args.iter().map(|it| it.map_operands(replace)));
        match self.kind {
            Kind::Operand(operand) => replace(operand, self.element),
            Kind::Convert { signed } => args.remove(0).to(self.element, signed),
            kind => Term::apply(kind, self.element, args),
        }
    }

    /// Numbers the operands in the order of their first use.
    pub fn renumbered(&self) -> Term {
        let ordered = self.map_operands(&|it, element| Term::leaf(Kind::Operand(it), element));
        let operands = ordered.operands();
        ordered.map_operands(&|operand, element| {
            let place = operands.iter().position(|it| it.0 == operand);
            let number = place.unwrap_or_default() as u8;
            Term::leaf(Kind::Operand(Operand { number, ..operand }), element)
        })
    }
}
