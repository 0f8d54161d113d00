//! A meaning as it is written, with its `let` names and helper functions expanded.

use bowyer_model::{BinaryOp, Comparison, UnaryOp};
use std::ops::Range;
use std::rc::Rc;

/// `name = term`, or a term alone.
pub struct Statement<'a> {
    pub target: Option<(&'a str, Range<usize>)>,
    pub term: Rc<Term<'a>>,
}

/// All uses of a `let` name, or of a function's parameter, share one term.
pub struct Term<'a> {
    /// Tells it from the other terms of its meaning.
    pub id: usize,
    pub form: Form<'a>,
    /// Within a helper function, this is the span of the call.
    pub span: Range<usize>,
    pub depth: usize,
}

impl Term<'_> {
    pub fn error(&self, message: impl Into<String>) -> MeaningError {
        MeaningError::new(&self.span, message)
    }
}

pub enum Form<'a> {
    Name(&'a str),
    Integer(i128),
    Real(f32),
    Text(Vec<u8>),
    Call(&'a str, Vec<Rc<Term<'a>>>),
    Prefix(UnaryOp, Rc<Term<'a>>),
    Infix(Operator, [Rc<Term<'a>>; 2]),
    Access(Access<'a>),
}

/// A `load` or a `store`, with the words before it and the guard after it.
pub struct Access<'a> {
    pub is_store: bool,
    pub is_unaligned: bool,
    pub never_faults: bool,
    pub arguments: Vec<Rc<Term<'a>>>,
    pub guard: Option<Rc<Term<'a>>>,
}

impl<'a> Form<'a> {
    pub fn children(&self) -> impl Iterator<Item = &Rc<Term<'a>>> {
        let (children, guard) = match self {
            Form::Call(_, arguments) => (&arguments[..], None),
            Form::Prefix(_, inner) => (std::slice::from_ref(inner), None),
            Form::Infix(_, sides) => (&sides[..], None),
            Form::Access(access) => (&access.arguments[..], access.guard.as_ref()),
            _ => (&[][..], None),
        };
        children.iter().chain(guard)
    }
}

#[derive(Clone, Copy)]
pub enum Operator {
    Binary(BinaryOp),
    Compare(Comparison),
    Index,
}

/// A function that an ISA file defines. Its text is parsed again at each call.
#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub parameters: Vec<String>,
    pub text: String,
}

/// An error in part of a meaning's text.
pub struct MeaningError {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

pub type Result<T> = std::result::Result<T, MeaningError>;

impl MeaningError {
    pub fn new(span: &Range<usize>, message: impl Into<String>) -> MeaningError {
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

pub fn wrong_count(span: &Range<usize>, wanted: usize, given: usize) -> MeaningError {
    let plural = if wanted == 1 { "" } else { "s" };
    let message = format!("this takes {wanted} argument{plural}, not {given}");
    MeaningError::new(span, message)
}

pub fn arguments<'t, 'a, const N: usize>(
    call: &Term,
    given: &'t [Rc<Term<'a>>],
) -> Result<&'t [Rc<Term<'a>>; N]> {
    (given.try_into()).map_err(|_| wrong_count(&call.span, N, given.len()))
}
