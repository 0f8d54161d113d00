//! Parses the text of a meaning, by precedence climbing. Operators bind as in Rust.

use super::signature::{FUNCTIONS, is_built_in};
use super::syntax::{
    Access, Form, Helper, MeaningError, Operator, Result, Statement, Term, wrong_count,
};
use crate::error::suggest;
use bowyer_model::{BinaryOp, Comparison, UnaryOp};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

/// Bounds the work of parsing one meaning. A helper function's tokens count at each call.
const MAX_TOKENS: usize = 16384;
/// Bounds the depth of every walk over a meaning.
const MAX_DEPTH: usize = 256;

pub struct Parsed<'a> {
    /// There is at least one.
    pub statements: Vec<Statement<'a>>,
    /// The names that they read but do not bind.
    pub names: Vec<&'a str>,
    /// For readers: a line for each statement, and then one that defines each helper that is called.
    pub text: String,
}

pub fn parse<'a>(text: &'a str, helpers: &'a [Helper]) -> Result<Parsed<'a>> {
    let mut expansion = Expansion::default();
    let mut parser = Parser::new(text, helpers, &mut expansion, None)?;
    let statements = parser.statements()?;
    let mut text = parser.written.join(";\n");
    for (index, written) in expansion.called {
        let Helper {
            name, parameters, ..
        } = &helpers[index];
        let body = match &written[..] {
            [value] => value.clone(),
            _ => format!("{{ {} }}", written.join("; ")),
        };
        text += &format!("\nwhere {name}({}) = {body}", parameters.join(", "));
    }
    Ok(Parsed {
        statements,
        names: expansion.names.into_iter().map(|it| it.0).collect(),
        text,
    })
}

/// Checks all that does not depend on the types of a call. It may call the `earlier` helpers.
pub fn check_helper(helper: &Helper, earlier: &[Helper]) -> Result<()> {
    let mut expansion = Expansion::default();
    let mut parser = Parser::new(&helper.text, earlier, &mut expansion, None)?;
    for name in &helper.parameters {
        let term = parser.term_at(0..0, Form::Integer(0))?;
        parser.bound.push((name, term));
    }
    parser.body()?;
    match expansion.names.into_iter().find(|it| it.0 != "lane") {
        Some((name, span)) => Err(
            MeaningError::new(&span, format!("unknown operand `{name}`"))
                .help("a function reads only its own operands, and `lane`"),
        ),
        None => Ok(()),
    }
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

/// Ends with an empty token. `count` is that of all the tokens of the meaning so far.
fn tokens(text: &str, count: &mut usize) -> Result<Vec<Range<usize>>> {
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
        *count += 1;
        if *count > MAX_TOKENS {
            return Err(MeaningError::new(
                &(start..start + length),
                format!("a meaning can have at most {MAX_TOKENS} tokens, with those of each call"),
            ));
        }
        tokens.push(start..start + length);
        rest = rest[length..].trim_start();
    }
    tokens.push(text.len()..text.len());
    Ok(tokens)
}

/// What the parsers of a meaning and of the functions that it calls have in common.
#[derive(Default)]
struct Expansion<'a> {
    tokens: usize,
    terms: usize,
    nesting: usize,
    /// The names that are read but not bound.
    names: Vec<(&'a str, Range<usize>)>,
    /// The statements of each helper that is called, by its index.
    called: BTreeMap<usize, Vec<String>>,
}

struct Parser<'a, 'e> {
    text: &'a str,
    tokens: Vec<Range<usize>>,
    next: usize,
    helpers: &'a [Helper],
    /// The names of `let` and of a function's parameters, the latest last.
    bound: Vec<(&'a str, Rc<Term<'a>>)>,
    /// In a helper function, the outermost call's place in the meaning.
    call: Option<Range<usize>>,
    /// The statements so far, each on one line.
    written: Vec<String>,
    expansion: &'e mut Expansion<'a>,
}

impl<'a, 'e> Parser<'a, 'e> {
    fn new(
        text: &'a str,
        helpers: &'a [Helper],
        expansion: &'e mut Expansion<'a>,
        call: Option<Range<usize>>,
    ) -> Result<Self> {
        Ok(Parser {
            text,
            tokens: tokens(text, &mut expansion.tokens)?,
            next: 0,
            helpers,
            bound: Vec::new(),
            call,
            written: Vec::new(),
            expansion,
        })
    }

    fn peek(&self) -> &'a str {
        self.peek_at(0)
    }

    fn peek_at(&self, ahead: usize) -> &'a str {
        (self.tokens.get(self.next + ahead)).map_or("", |span| &self.text[span.clone()])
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
            "if" => {
                error.help("only a load or a store has a guard; write `select(condition, a, b)`")
            }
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

    fn term(&mut self, start: usize, form: Form<'a>) -> Result<Rc<Term<'a>>> {
        self.term_at(start..self.tokens[self.next - 1].end, form)
    }

    fn term_at(&mut self, span: Range<usize>, form: Form<'a>) -> Result<Rc<Term<'a>>> {
        let depth = 1 + form.children().map(|it| it.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(too_deep(&span));
        }
        self.expansion.terms += 1;
        Ok(Rc::new(Term {
            id: self.expansion.terms,
            form,
            span: self.call.clone().unwrap_or(span),
            depth,
        }))
    }

    /// Statements end with `;`, or with a line that nothing on the next could continue.
    fn statements(&mut self) -> Result<Vec<Statement<'a>>> {
        let (mut statements, first_let) = (Vec::new(), self.bound.len());
        let mut lets = Vec::new();
        loop {
            let first = self.next;
            let is_let = self.peek() == "let" && is_name(self.peek_at(1));
            self.next += usize::from(is_let);
            let mut target = None;
            if is_let || is_name(self.peek()) && self.peek_at(1) == "=" {
                target = Some((self.peek(), self.tokens[self.next].clone()));
                self.next += 1;
                self.expect("=")?;
            }
            let term = self.expression(0)?;
            match target {
                Some((name, span)) if is_let => {
                    self.bound.push((name, term));
                    lets.push(span);
                }
                _ => statements.push(Statement { target, term }),
            }
            self.written.push(self.line_from(first));
            let gap = &self.text[self.tokens[self.next - 1].end..self.tokens[self.next].start];
            if !(self.eat(";") || gap.contains('\n')) || self.peek().is_empty() {
                break;
            }
        }
        self.expect("")?;
        let mut lets = self.bound[first_let..].iter().zip(lets).rev();
        match lets.find(|((_, term), _)| Rc::strong_count(term) == 1) {
            Some(((name, _), span)) => {
                Err(MeaningError::new(&span, format!("`{name}` is never used")))
            }
            None if statements.is_empty() => Err(MeaningError::new(
                &(0..self.text.len()),
                "this gives no value",
            )),
            None => Ok(statements),
        }
    }

    /// The tokens from `first` up to the next, with one space wherever they have any.
    fn line_from(&self, first: usize) -> String {
        let (mut line, mut end) = (String::new(), self.tokens[first].start);
        for token in &self.tokens[first..self.next] {
            line.extend((token.start > end).then_some(' '));
            line += &self.text[token.clone()];
            end = token.end;
        }
        line
    }

    /// A helper function's `let`s and then its value.
    fn body(&mut self) -> Result<Rc<Term<'a>>> {
        let statements = self.statements()?;
        match &statements[..] {
            [Statement { target: None, term }] => Ok(term.clone()),
            _ => Err(MeaningError::new(
                &(0..self.text.len()),
                "a function is one expression, after any `let`",
            )),
        }
    }

    fn expression(&mut self, above: u8) -> Result<Rc<Term<'a>>> {
        let start = self.tokens[self.next].start;
        let mut left = self.prefixed()?;
        while let Some((precedence, operator)) =
            infix(self.peek()).filter(|(precedence, _)| *precedence > above)
        {
            self.next += 1;
            let right = self.expression(precedence)?;
            left = self.term(start, Form::Infix(operator, [left, right]))?;
        }
        Ok(left)
    }

    /// Every recursion of the parser passes through here, where its depth is counted.
    fn prefixed(&mut self) -> Result<Rc<Term<'a>>> {
        let span = self.tokens[self.next].clone();
        self.expansion.nesting += 1;
        if self.expansion.nesting > MAX_DEPTH {
            return Err(too_deep(&span));
        }
        let term = match self.peek() {
            "-" => self.prefix(UnaryOp::Neg),
            "~" => self.prefix(UnaryOp::Not),
            _ => self.indexed(),
        };
        self.expansion.nesting -= 1;
        term
    }

    fn prefix(&mut self, op: UnaryOp) -> Result<Rc<Term<'a>>> {
        let start = self.tokens[self.next].start;
        self.next += 1;
        let is_literal = self.peek().starts_with(|c: char| c.is_ascii_digit());
        let inner = self.prefixed()?;
        let form = match (op, &inner.form) {
            (UnaryOp::Neg, Form::Integer(integer)) if is_literal => Form::Integer(-integer),
            (UnaryOp::Neg, Form::Real(real)) if is_literal => Form::Real(-real),
            _ => Form::Prefix(op, inner),
        };
        self.term(start, form)
    }

    fn indexed(&mut self) -> Result<Rc<Term<'a>>> {
        let start = self.tokens[self.next].start;
        let mut term = self.atom()?;
        while self.eat("[") {
            let index = self.expression(0)?;
            self.expect("]")?;
            term = self.term(start, Form::Infix(Operator::Index, [term, index]))?;
        }
        Ok(term)
    }

    fn atom(&mut self) -> Result<Rc<Term<'a>>> {
        if self.eat("(") {
            let term = self.expression(0)?;
            return self.expect(")").map(|()| term);
        }
        let (token, span) = (self.peek(), self.tokens[self.next].clone());
        if !token.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '"') {
            return Err(self.unexpected("an operand, a number or a function"));
        }
        match (token, self.peek_at(1)) {
            ("load" | "store", "(") => return self.access(),
            ("unaligned" | "nonfaulting", "load" | "store" | "unaligned" | "nonfaulting") => {
                return self.access();
            }
            _ => self.next += 1,
        }
        let form = if token.starts_with('"') {
            let text = token.trim_matches('"').replace("\\n", "\n");
            Form::Text(text.replace("\\t", "\t").into())
        } else if !is_name(token) {
            number(token).ok_or_else(|| {
                MeaningError::new(&span, format!("`{token}` is not a number of up to 64 bits"))
            })?
        } else if self.peek() == "(" {
            return self.call(token, span);
        } else if let Some((_, term)) = self.bound.iter().rfind(|it| it.0 == token) {
            return Ok(term.clone());
        } else {
            self.expansion.names.push((token, span.clone()));
            Form::Name(token)
        };
        self.term(span.start, form)
    }

    fn arguments(&mut self) -> Result<Vec<Rc<Term<'a>>>> {
        self.expect("(")?;
        let mut arguments = vec![self.expression(0)?];
        while self.eat(",") {
            arguments.push(self.expression(0)?);
        }
        self.expect(")").map(|()| arguments)
    }

    fn call(&mut self, name: &'a str, at: Range<usize>) -> Result<Rc<Term<'a>>> {
        let arguments = match name {
            "barrier" => self
                .expect("(")
                .and_then(|()| self.expect(")"))
                .map(|()| Vec::new())?,
            _ => self.arguments()?,
        };
        let span = at.start..self.tokens[self.next - 1].end;
        let Some(index) = self.helpers.iter().rposition(|it| it.name == name) else {
            if is_built_in(name) {
                return self.term(at.start, Form::Call(name, arguments));
            }
            let built_in = FUNCTIONS.iter().map(|it| it.0);
            let known = built_in.chain(self.helpers.iter().map(|it| &*it.name));
            let error = MeaningError::new(&span, format!("unknown function `{name}`"));
            return Err(error.help(suggest(name, known)));
        };
        let (earlier, helper) = (&self.helpers[..index], &self.helpers[index]);
        if helper.parameters.len() != arguments.len() {
            return Err(wrong_count(&span, helper.parameters.len(), arguments.len()));
        }
        let call = self.call.clone().unwrap_or(span.clone());
        let value = Parser::new(&helper.text, earlier, self.expansion, Some(call)).and_then(
            |mut parser| {
                parser.bound = helper
                    .parameters
                    .iter()
                    .map(String::as_str)
                    .zip(arguments)
                    .collect();
                let value = parser.body()?;
                parser.expansion.called.insert(index, parser.written);
                Ok(value)
            },
        );
        value.map_err(|error| MeaningError { span, ..error })
    }

    fn access(&mut self) -> Result<Rc<Term<'a>>> {
        let start = self.tokens[self.next].start;
        let mut is_unaligned = self.eat("unaligned");
        let never_faults = self.eat("nonfaulting");
        is_unaligned |= self.eat("unaligned");
        let is_store = !never_faults && self.eat("store");
        if !is_store {
            self.expect("load")?;
        }
        let access = Access {
            is_store,
            is_unaligned,
            never_faults,
            arguments: self.arguments()?,
            guard: self.eat("if").then(|| self.expression(0)).transpose()?,
        };
        self.term(start, Form::Access(access))
    }
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic())
}

fn too_deep(span: &Range<usize>) -> MeaningError {
    MeaningError::new(
        span,
        format!("a meaning can be at most {MAX_DEPTH} steps deep"),
    )
}

fn number(token: &str) -> Option<Form<'static>> {
    let integer = match token.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None if token.contains('.') => return token.parse().ok().map(Form::Real),
        None => token.parse(),
    };
    integer.ok().map(|integer| Form::Integer(integer.into()))
}
