//! Parses the text of a meaning, by precedence climbing. Operators bind as in Rust.

use bowyer_model::{BinaryOp, Comparison, UnaryOp};
use std::ops::Range;

/// Bounds the depth of every walk over a meaning, and the time to evaluate one.
const MAX_TOKENS: usize = 256;

pub struct Term<'a> {
    pub form: Form<'a>,
    pub span: Range<usize>,
}

impl Term<'_> {
    pub fn error(&self, message: impl Into<String>) -> MeaningError {
        MeaningError::new(&self.span, message)
    }
}

pub enum Form<'a> {
    Name(&'a str),
    Integer(i64),
    Real(f32),
    Text(Vec<u8>),
    Call(&'a str, Vec<Term<'a>>),
    Prefix(UnaryOp, Box<Term<'a>>),
    Infix(Operator, Box<[Term<'a>; 2]>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Binary(BinaryOp),
    Compare(Comparison),
    Index,
}

/// An error in part of a meaning's text.
pub struct MeaningError {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

pub type Result<T> = std::result::Result<T, MeaningError>;

impl MeaningError {
    fn new(span: &Range<usize>, message: impl Into<String>) -> MeaningError {
        MeaningError {
            span: span.clone(),
            message: message.into(),
            help: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> MeaningError {
        MeaningError {
            help: Some(help.into()),
            ..self
        }
    }
}

pub fn parse(text: &str) -> Result<Term<'_>> {
    let mut parser = Parser {
        text,
        tokens: tokens(text)?,
        next: 0,
    };
    let term = parser.expression(0)?;
    parser.expect("")?;
    Ok(term)
}

/// A binary operator with its precedence.
fn infix(token: &str) -> Option<(u8, Operator)> {
    use Operator::{Binary, Compare};
    Some(match token {
        "==" => (1, Compare(Comparison::Eq)),
        "!=" => (1, Compare(Comparison::Ne)),
        "<" => (1, Compare(Comparison::Lt)),
        "<=" => (1, Compare(Comparison::Le)),
        ">" => (1, Compare(Comparison::Gt)),
        ">=" => (1, Compare(Comparison::Ge)),
        "|" => (2, Binary(BinaryOp::Or)),
        "^" => (3, Binary(BinaryOp::Xor)),
        "&" => (4, Binary(BinaryOp::And)),
        "<<" => (5, Binary(BinaryOp::Shl)),
        ">>" => (5, Binary(BinaryOp::Shr)),
        "+" => (6, Binary(BinaryOp::Add)),
        "-" => (6, Binary(BinaryOp::Sub)),
        "*" => (7, Binary(BinaryOp::Mul)),
        "/" => (7, Binary(BinaryOp::Div)),
        "%" => (7, Binary(BinaryOp::Rem)),
        _ => return None,
    })
}

/// Ends with an empty token.
fn tokens(text: &str) -> Result<Vec<Range<usize>>> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let length = match first {
            '"' => {
                rest[1..].find('"').ok_or_else(|| {
                    MeaningError::new(&(start..text.len()), "this text is never closed")
                })? + 2
            }
            _ if in_word(first) => rest.find(|c| !in_word(c)).unwrap_or(rest.len()),
            _ if rest.get(..2).and_then(infix).is_some() => 2,
            _ => first.len_utf8(),
        };
        if tokens.len() == MAX_TOKENS {
            return Err(MeaningError::new(
                &(start..start + length),
                format!("a meaning can have at most {MAX_TOKENS} tokens"),
            ));
        }
        tokens.push(start..start + length);
        rest = rest[length..].trim_start();
    }
    tokens.push(text.len()..text.len());
    Ok(tokens)
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Range<usize>>,
    next: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        &self.text[self.tokens[self.next].clone()]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    fn unexpected(&self, wanted: &str) -> MeaningError {
        let found = match self.peek() {
            "" => "the end".into(),
            token => format!("`{token}`"),
        };
        let error = MeaningError::new(
            &self.tokens[self.next],
            format!("expected {wanted}, found {found}"),
        );
        match self.peek() {
            "?" => error.help("write `select(condition, a, b)`"),
            _ => error,
        }
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        match token {
            _ if self.eat(token) => Ok(()),
            "" => Err(self.unexpected("an operator")),
            _ => Err(self.unexpected(&format!("`{token}`"))),
        }
    }

    fn term(&self, start: usize, form: Form<'a>) -> Term<'a> {
        Term {
            form,
            span: start..self.tokens[self.next - 1].end,
        }
    }

    fn expression(&mut self, above: u8) -> Result<Term<'a>> {
        let start = self.tokens[self.next].start;
        let mut left = self.prefixed()?;
        while let Some((precedence, operator)) =
            infix(self.peek()).filter(|(precedence, _)| *precedence > above)
        {
            self.next += 1;
            let right = self.expression(precedence)?;
            left = self.term(start, Form::Infix(operator, Box::new([left, right])));
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Result<Term<'a>> {
        let start = self.tokens[self.next].start;
        for (token, op) in [("-", UnaryOp::Neg), ("~", UnaryOp::Not)] {
            if self.eat(token) {
                let inner = self.prefixed()?;
                let form = match (op, &inner.form) {
                    (UnaryOp::Neg, Form::Integer(integer)) => Form::Integer(-integer),
                    (UnaryOp::Neg, Form::Real(real)) => Form::Real(-real),
                    _ => Form::Prefix(op, Box::new(inner)),
                };
                return Ok(self.term(start, form));
            }
        }
        let mut term = self.atom()?;
        while self.eat("[") {
            let index = self.expression(0)?;
            self.expect("]")?;
            term = self.term(start, Form::Infix(Operator::Index, Box::new([term, index])));
        }
        Ok(term)
    }

    fn atom(&mut self) -> Result<Term<'a>> {
        if self.eat("(") {
            let term = self.expression(0)?;
            return self.expect(")").map(|()| term);
        }
        let (token, span) = (self.peek(), self.tokens[self.next].clone());
        if !token.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '"') {
            return Err(self.unexpected("an operand, a number or a function"));
        }
        self.next += 1;
        let form = if token.starts_with('"') {
            Form::Text(
                token
                    .trim_matches('"')
                    .replace("\\n", "\n")
                    .replace("\\t", "\t")
                    .into(),
            )
        } else if token.starts_with(|c: char| c.is_ascii_digit()) {
            number(token).ok_or_else(|| {
                MeaningError::new(&span, format!("`{token}` is not a 32-bit number"))
            })?
        } else if self.eat("(") {
            let mut arguments = vec![self.expression(0)?];
            while self.eat(",") {
                arguments.push(self.expression(0)?);
            }
            self.expect(")")?;
            Form::Call(token, arguments)
        } else {
            Form::Name(token)
        };
        Ok(self.term(span.start, form))
    }
}

fn number(token: &str) -> Option<Form<'static>> {
    let integer = match token.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None if token.contains('.') => return token.parse().ok().map(Form::Real),
        None => token.parse(),
    };
    integer.ok().map(|integer| Form::Integer(integer.into()))
}
