//! The syntax tree. Runs such as `a + b + c` and `else if` are lists, so that only real nesting,
//! which the parser limits, makes the tree deep.

use super::lex::Token;
use super::types::{Integer, Qualifiers};
use rustc_hash::FxHashSet;

pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    /// The operator, or the whole of a name or a constant.
    pub at: Token<'a>,
}

pub enum ExprKind<'a> {
    Number(u64, Integer),
    String(Vec<u8>),
    Name,
    /// One of `+ - ~ ! * & sizeof`.
    Prefix(Box<Expr<'a>>),
    /// `++` or `--`.
    Step {
        target: Box<Expr<'a>>,
        is_postfix: bool,
    },
    /// Binary operators, applied from the left.
    Chain(Box<Expr<'a>>, Vec<(Token<'a>, Expr<'a>)>),
    /// Operands of `&&`, or of `||`.
    Logical(Vec<Expr<'a>>),
    Comma(Vec<Expr<'a>>),
    /// `=` or an update.
    Assign(Box<[Expr<'a>; 2]>),
    Conditional(Box<[Expr<'a>; 3]>),
    Index(Box<[Expr<'a>; 2]>),
    /// A call of the function that `at` names.
    Call(Vec<Expr<'a>>),
    Cast(Box<TypeName<'a>>, Box<Expr<'a>>),
    SizeOf(Box<TypeName<'a>>),
}

pub struct TypeName<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: Declarator<'a>,
}

pub struct Specifiers<'a> {
    pub base: Base<'a>,
    pub qualifiers: Qualifiers,
    pub storage: Storage,
}

pub enum Base<'a> {
    Void,
    Integer(Integer),
    Typedef(Token<'a>),
    /// With the constants that it defines.
    Enum(Vec<(Token<'a>, Option<Expr<'a>>)>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Default,
    Static,
    Extern,
    Typedef,
}

pub struct Declarator<'a> {
    /// The name, or where it would stand.
    pub at: Token<'a>,
    pub is_named: bool,
    /// From the base type outwards.
    pub derivations: Vec<Derivation<'a>>,
    /// Present if it declares a function, which returns the derived type.
    pub parameters: Option<Vec<TypeName<'a>>>,
}

pub enum Derivation<'a> {
    Pointer(Qualifiers),
    Array(Qualifiers, Option<Expr<'a>>),
}

pub struct Declaration<'a> {
    pub specifiers: Specifiers<'a>,
    pub items: Vec<(Declarator<'a>, Option<Initialiser<'a>>)>,
}

pub enum Initialiser<'a> {
    Value(Expr<'a>),
    /// Each item follows its designators, such as `[2][0] =`.
    List(Token<'a>, Vec<(Vec<Expr<'a>>, Initialiser<'a>)>),
}

pub enum Statement<'a> {
    Declaration(Declaration<'a>),
    Expr(Expr<'a>),
    Block(Vec<Statement<'a>>),
    If(Vec<(Expr<'a>, Statement<'a>)>, Option<Box<Statement<'a>>>),
    Loop(Box<Loop<'a>>),
    Switch(Expr<'a>, Box<Statement<'a>>),
    /// `case` with its value, or `default`.
    Case(Token<'a>, Option<Expr<'a>>),
    /// `break` or `continue`.
    Leave(Token<'a>),
    Return(Token<'a>, Option<Expr<'a>>),
}

pub struct Loop<'a> {
    pub keyword: Token<'a>,
    pub condition: Option<Expr<'a>>,
    pub step: Option<Expr<'a>>,
    pub body: Statement<'a>,
}

pub enum Item<'a> {
    Declaration(Declaration<'a>),
    Function(FunctionDefinition<'a>),
}

pub struct FunctionDefinition<'a> {
    pub head: TypeName<'a>,
    pub body: Vec<Statement<'a>>,
    /// The names to which the body applies `&`.
    pub addressed: FxHashSet<&'a str>,
}
