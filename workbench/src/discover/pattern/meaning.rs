//! Writes a pattern in the language of meanings.
//!
//! There a value has a sign, and both sides of an operator have the same. So each term is written at the
//! sign that its reader wants, and is converted where its own operator needs the other.

use super::role::{Pattern, Role};
use super::term::{Element, Kind, Operand, Term};
use bowyer_runtime::inspect::dataflow::{Binary, FloatBinary, Unary};

pub struct Text {
    pub operands: Vec<String>,
    pub result: Option<String>,
    pub meaning: String,
}

/// An expression, and the operator at its root if that is written between its sides.
struct Written(String, Option<&'static str>);

/// Whether the instruction's type is signed: as its narrow operands are, or else as most operators need.
pub fn is_signed(pattern: &Pattern) -> bool {
    let terms = pattern.term.postorder();
    let extended = terms.iter().filter_map(|it| operand_sign(it));
    let own = extended
        .filter(|it| it.1.element == pattern.element)
        .map(|it| it.0)
        .next();
    let needs = terms
        .iter()
        .filter(|it| it.element == pattern.element)
        .filter_map(|it| needed_sign(it));
    own.unwrap_or_else(|| needs.map(|it| if it { 1 } else { -1 }).sum::<i32>() >= 0)
}

pub fn write(pattern: &Pattern, lanes: u32) -> Text {
    let mut writer = Writer::new(pattern);
    let sign = writer.natural_sign(&pattern.term);
    let (mut operands, mut result) = (writer.declarations(), None);
    let last = match pattern.role {
        Role::Value => writer.at_sign(&pattern.term, sign).0,
        Role::Branch { if_zero } => {
            operands.push("label target".into());
            format!(
                "branch({}, target)",
                writer.condition(&pattern.term, if_zero)
            )
        }
        Role::Address { is_store } => {
            operands.insert(0, "address base".into());
            let offset = writer.side(&pattern.term, false, "+", 1);
            operands.splice(..0, is_store.then(|| "value".into()));
            match is_store {
                true => format!("store(base + {offset}, value)"),
                false => format!("load(base + {offset})"),
            }
        }
        Role::Sum => {
            let group = 32 / u32::from(pattern.element.bits());
            operands.push(format!("{}s32 sum", lanes / group));
            result = Some(format!("{}s32 total", lanes / group));
            let terms = writer.at_sign(&pattern.term, true).0;
            writer.statements.push(format!("let terms = {terms}"));
            writer
                .statements
                .push(format!("let first = {group} * lane"));
            let rest = (1..group).map(|it| format!(" + terms[first + {it}]"));
            format!("sum + terms[first]{}", String::from_iter(rest))
        }
    };
    // A line that starts so would continue the one before it.
    if let Some(before) = writer
        .statements
        .last_mut()
        .filter(|_| last.starts_with(['(', '-']))
    {
        before.push(';');
    }
    writer.statements.push(last);
    Text {
        operands,
        result,
        meaning: writer.statements.join("\n"),
    }
}

/// The sign with which the term converts an operand, and that operand.
fn operand_sign(term: &Term) -> Option<(bool, &Term)> {
    let arg = term
        .args
        .first()
        .filter(|it| matches!(it.kind, Kind::Operand(_)))?;
    match term.kind {
        Kind::Convert { signed } if term.element > arg.element => Some((signed, arg)),
        _ => None,
    }
}

/// The sign at which the term's operator must work, if it matters.
fn needed_sign(term: &Term) -> Option<bool> {
    match term.kind {
        Kind::Binary(op) => {
            let operator = op.operator().0;
            (Binary::of(operator, true) != Binary::of(operator, false)).then(|| op.is_signed())
        }
        Kind::Abs => Some(true),
        Kind::Float(op) if op.is_comparison() => Some(true),
        Kind::Convert { signed } if term.args[0].element == Element::Float => Some(signed),
        _ => None,
    }
}

struct Writer<'p> {
    pattern: &'p Pattern,
    is_signed: bool,
    /// By number: each operand with its type, its sign and its name.
    operands: Vec<(Operand, Element, bool, String)>,
    statements: Vec<String>,
    named: Vec<&'p Term>,
}

impl<'p> Writer<'p> {
    fn new(pattern: &'p Pattern) -> Self {
        let is_address = matches!(pattern.role, Role::Address { .. });
        let (terms, own) = (pattern.term.postorder(), is_signed(pattern) && !is_address);
        let mut operands: Vec<(Operand, Element, bool, String)> = Vec::new();
        let mut letters = 'a'..='z';
        for (operand, element) in pattern.term.operands() {
            let is_it = |term: &Term| term.kind == Kind::Operand(operand);
            let mut signs = terms.iter().filter_map(|it| operand_sign(it));
            let sign = signs.find(|it| is_it(it.1)).map_or(own, |it| it.0);
            let mut name = match operand.is_immediate {
                true => immediate_name(&terms, operand).to_owned(),
                false => String::from_iter(letters.next()),
            };
            let alike = operands
                .iter()
                .filter(|it| operand.is_immediate && it.3.starts_with(&name));
            if let earlier @ 1.. = alike.count() {
                name += &(earlier + 1).to_string();
            }
            operands.push((operand, element, sign, name));
        }
        Writer {
            pattern,
            is_signed: own,
            operands,
            statements: Vec::new(),
            named: Vec::new(),
        }
    }

    /// Registers come before immediates.
    fn declarations(&self) -> Vec<String> {
        let declare = |(operand, element, sign, name): &(Operand, Element, bool, String)| {
            let is_address = matches!(self.pattern.role, Role::Address { .. });
            let is_own = *element == self.pattern.element
                && (*element == Element::Float || *sign == self.is_signed);
            let qualifiers = [
                operand.is_immediate.then(|| "immediate".to_owned()),
                operand.is_scalar.then(|| "scalar".to_owned()),
                is_address.then(|| "scalar".to_owned()),
                (!is_own || is_address).then(|| type_name(*element, *sign)),
                Some(name.clone()),
            ];
            Vec::from_iter(qualifiers.into_iter().flatten()).join(" ")
        };
        let (immediates, registers): (Vec<_>, Vec<_>) =
            self.operands.iter().partition(|it| it.0.is_immediate);
        registers
            .into_iter()
            .chain(immediates)
            .map(declare)
            .collect()
    }

    fn operand(&self, wanted: Operand) -> &(Operand, Element, bool, String) {
        let found = self.operands.iter().find(|it| it.0 == wanted);
        found.expect("every operand is listed")
    }

    /// The sign at which the term needs no conversion at its root.
    fn natural_sign(&self, term: &Term) -> bool {
        let mut values = term
            .args
            .iter()
            .skip(usize::from(term.kind == Kind::Select));
        needed_sign(term).unwrap_or_else(|| match term.kind {
            Kind::Operand(operand) => self.operand(operand).2,
            Kind::Convert { .. } if term.element == self.pattern.element => self.is_signed,
            Kind::Convert { .. } => true,
            _ => (values.find(|it| it.constant().is_none())).is_none_or(|it| self.natural_sign(it)),
        })
    }

    fn condition(&mut self, term: &'p Term, if_zero: bool) -> String {
        let sign = self.natural_sign(term);
        match (term.kind, term.args.as_slice()) {
            (Kind::Binary(op), [a, b]) if op.is_comparison() => {
                let tested = op.negated().filter(|_| if_zero).unwrap_or(op);
                self.binary(spelling(tested), a, b, sign).0
            }
            _ => {
                let symbol = if if_zero { "==" } else { "!=" };
                format!("{} {symbol} 0", self.side(term, sign, symbol, 0))
            }
        }
    }

    fn at_sign(&mut self, term: &'p Term, sign: bool) -> Written {
        let uses = self.uses(term);
        let is_short = term.args.iter().all(|it| it.args.is_empty())
            && matches!(term.kind, Kind::Convert { .. });
        let is_named = uses > 1 && !term.args.is_empty() && !is_short;
        let own = match term.kind {
            Kind::Constant(_) | Kind::Convert { .. } if !is_named => {
                needed_sign(term).unwrap_or(sign)
            }
            _ => self.natural_sign(term),
        };
        let written = match is_named {
            true => Written(self.name(term, own), None),
            false => self.root(term, own),
        };
        match own == sign || term.element == Element::Float {
            true => written,
            false => Written(
                format!("{}({})", type_name(term.element, sign), written.0),
                None,
            ),
        }
    }

    /// How many of the pattern's distinct terms read this one.
    fn uses(&self, term: &Term) -> usize {
        let all = self.pattern.term.postorder();
        let distinct = (all.iter().enumerate()).filter(|(place, it)| !all[..*place].contains(it));
        distinct
            .flat_map(|it| &it.1.args)
            .filter(|&it| it == term)
            .count()
    }

    fn name(&mut self, term: &'p Term, sign: bool) -> String {
        let name = |place: usize| format!("t{}", place + 1);
        if let Some(place) = self.named.iter().position(|&it| it == term) {
            return name(place);
        }
        let value = self.root(term, sign).0;
        let new = name(self.named.len());
        self.statements.push(format!("let {new} = {value}"));
        self.named.push(term);
        new
    }

    /// The sign is one at which its operator can work.
    fn root(&mut self, term: &'p Term, sign: bool) -> Written {
        let args = term.args.as_slice();
        let text = match term.kind {
            Kind::Operand(operand) => self.operand(operand).3.clone(),
            Kind::Constant(number) => literal(number),
            Kind::Binary(Binary::Add)
                if args[1]
                    .constant()
                    .is_some_and(|it| (-0x7fff_ffff..0).contains(&it)) =>
            {
                let subtrahend = literal(-args[1].constant().unwrap_or_default());
                return Written(
                    format!("{} - {subtrahend}", self.side(&args[0], sign, "-", 0)),
                    Some("-"),
                );
            }
            Kind::Binary(op) => return self.binary(spelling(op), &args[0], &args[1], sign),
            Kind::Float(op) => return self.binary(float_spelling(op), &args[0], &args[1], sign),
            Kind::Negate => format!("-{}", self.side(&args[0], sign, "", 0)),
            Kind::Not => format!("~{}", self.side(&args[0], sign, "", 0)),
            Kind::Abs => format!("abs({})", self.at_sign(&args[0], sign).0),
            Kind::Unary(op) => {
                format!("{}({})", unary_spelling(op), self.at_sign(&args[0], sign).0)
            }
            Kind::Select => {
                let condition = self.at_sign(&args[0], self.natural_sign(&args[0])).0;
                let mut sides = [1, 2].map(|it| self.at_sign(&args[it], sign).0);
                // Two numbers have no type between them.
                if args[1..].iter().all(|it| it.constant().is_some()) {
                    sides[0] = format!("{}({})", type_name(term.element, sign), sides[0]);
                }
                format!("select({condition}, {})", sides.join(", "))
            }
            Kind::Permute => {
                let index = self.at_sign(&args[1], self.natural_sign(&args[1])).0;
                format!("{}[{index}]", self.side(&args[0], sign, "", 0))
            }
            Kind::Convert { signed } => {
                let from = match term.element > args[0].element {
                    true => signed,
                    false => self.natural_sign(&args[0]),
                };
                let is_own = (term.element, sign) == (self.pattern.element, self.is_signed);
                let name = match is_own && term.element < Element::Int(32) {
                    true => "own".into(),
                    false => type_name(term.element, sign),
                };
                format!("{name}({})", self.at_sign(&args[0], from).0)
            }
        };
        Written(text, None)
    }

    fn binary(&mut self, spelling: &'static str, a: &'p Term, b: &'p Term, sign: bool) -> Written {
        if spelling.starts_with(char::is_alphabetic) {
            let [a, b] = [a, b].map(|it| self.at_sign(it, sign).0);
            return Written(format!("{spelling}({a}, {b})"), None);
        }
        let (a, b) = (
            self.side(a, sign, spelling, 0),
            self.side(b, sign, spelling, 1),
        );
        Written(format!("{a} {spelling} {b}"), Some(spelling))
    }

    /// Parentheses are left out only where every reader knows the precedence.
    fn side(&mut self, term: &'p Term, sign: bool, reader: &str, position: usize) -> String {
        let Written(text, symbol) = self.at_sign(term, sign);
        let is_plain = symbol.is_none_or(|own| match (own, reader) {
            ("*", "+" | "-") => true,
            ("+" | "-", "+" | "-") => position == 0,
            _ => own == reader && position == 0 && matches!(own, "*" | "&" | "|" | "^"),
        });
        if is_plain { text } else { format!("({text})") }
    }
}

fn immediate_name(terms: &[&Term], operand: Operand) -> &'static str {
    use Binary::*;
    let is_it =
        |arg: &Term| arg.operators().is_empty() && arg.operands().iter().any(|it| it.0 == operand);
    let mut readers = terms.iter().filter(|it| it.args.iter().any(is_it));
    let name = readers.find_map(|reader| match reader.kind {
        Kind::Binary(Shl | ShrS | ShrU | RotateLeft | RotateRight) => Some("count"),
        Kind::Binary(MinS | MinU) => Some("high"),
        Kind::Binary(MaxS | MaxU) => Some("low"),
        Kind::Binary(Mul) => Some("factor"),
        Kind::Binary(And) => Some("mask"),
        _ => None,
    });
    name.unwrap_or("k")
}

fn type_name(element: Element, signed: bool) -> String {
    match element {
        Element::Float => "f32".into(),
        Element::Int(bits) => format!("{}{bits}", if signed { 's' } else { 'u' }),
    }
}

fn literal(number: i64) -> String {
    let (sign, magnitude) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
    match magnitude {
        0..255 => number.to_string(),
        _ => format!("{sign}{magnitude:#x}"),
    }
}

fn spelling(op: Binary) -> &'static str {
    use Binary::*;
    match op {
        Add => "+",
        Sub => "-",
        Mul => "*",
        DivS | DivU => "/",
        RemS | RemU => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        ShrS | ShrU => ">>",
        Eq => "==",
        Ne => "!=",
        LtS | LtU => "<",
        LeS | LeU => "<=",
        GtS | GtU => ">",
        GeS | GeU => ">=",
        MulHighS | MulHighU => "mul_high",
        AddSatS | AddSatU => "add_sat",
        SubSatS | SubSatU => "sub_sat",
        MinS | MinU => "min",
        MaxS | MaxU => "max",
        RotateLeft | RotateRight => op.name(),
    }
}

fn float_spelling(op: FloatBinary) -> &'static str {
    let on_integers = Binary::of(op.operator(), true);
    spelling(on_integers.expect("integers have every operator of floats"))
}

pub fn unary_spelling(op: Unary) -> &'static str {
    match op {
        Unary::LeadingZeros => "clz",
        Unary::TrailingZeros => "ctz",
        Unary::Popcount => "popcount",
        Unary::BitReverse => "bit_reverse",
        Unary::ByteSwap => "byte_swap",
    }
}
