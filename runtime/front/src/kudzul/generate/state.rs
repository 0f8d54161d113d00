//! What the generator keeps while it walks a program, and what its methods pass to each other.

use crate::kudzul::lex::Token;
use crate::kudzul::scopes::Scopes;
use crate::kudzul::types::{CType, Integer, Shape};
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::*;
use bowyer_model::Isa;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::rc::Rc;

pub struct Generator<'a> {
    pub source: &'a Source,
    pub isa: &'a Isa,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The globals declared `common`, laid out.
    pub common: Vec<u8>,
    /// What every file can declare.
    pub externals: FxHashMap<&'a str, Entity>,
    /// The functions that any file defines.
    pub own_functions: FxHashSet<&'a str>,
    pub defined: FxHashSet<Symbol>,
    pub first_uses: BTreeMap<Symbol, (&'a Source, Token<'a>)>,
    pub initialised: SecondaryMap<GlobalId, bool>,
    /// In source order.
    pub definitions: Vec<(FunctionId, Rc<Signature>, &'a Source, Token<'a>)>,
    pub scopes: Scopes<'a, Entity>,
    /// Outside functions, a scratch one in which constants are evaluated.
    pub builder: Builder,
    pub body: Body<'a>,
}

/// What a name stands for.
#[derive(Clone)]
pub enum Entity {
    Type(CType),
    Constant(i32),
    /// A local variable, or one in common memory.
    Place(Place),
    Global(GlobalId, CType),
    Function(FunctionId, Rc<Signature>),
}

#[derive(PartialEq)]
pub struct Signature {
    pub parameters: Vec<CType>,
    pub result: CType,
}

/// The state of the function being generated.
#[derive(Default)]
pub struct Body<'a> {
    /// `None` outside functions.
    pub result: Option<CType>,
    pub addressed: FxHashSet<&'a str>,
    pub enclosing: Vec<Enclosing>,
    /// Where values from common memory arrive.
    pub fetch_buffer: Option<FrameId>,
    /// The local variables that are `restrict` pointers. An index is a bit of a [`RestrictSet`].
    pub restricted: Vec<(Value, RestrictScope)>,
    /// Those in whose scope the current statement lies.
    pub open_restrict: RestrictSet,
}

/// A computed value. Those of narrow types are kept extended to 32 bits.
#[derive(Clone)]
pub struct Typed {
    pub operand: Operand,
    pub ty: CType,
}

impl Typed {
    pub fn new(operand: Operand, ty: impl Into<CType>) -> Self {
        Self {
            operand,
            ty: ty.into(),
        }
    }

    pub fn int(number: i32) -> Self {
        Self::new(Operand::i32(number), Integer::INT)
    }

    pub fn void() -> Self {
        Self::new(Operand::ZERO, Shape::Void)
    }
}

/// A loop or a `switch` around the current statement.
pub struct Enclosing {
    pub after: Block,
    pub kind: Kind,
}

pub enum Kind {
    /// The block that `continue` goes to, once there is one.
    Loop(Option<Block>),
    Switch {
        ty: Type,
        cases: BTreeMap<Option<u64>, Block>,
    },
}

/// An lvalue.
#[derive(Clone)]
pub struct Place {
    pub home: Home,
    pub ty: CType,
}

#[derive(Clone, Copy)]
pub enum Home {
    Variable(Value),
    /// Base and offset stay apart, since an access adds them for nothing.
    Memory(Operand, Operand),
}

impl Place {
    pub fn variable(variable: Value, ty: CType) -> Self {
        Self {
            home: Home::Variable(variable),
            ty,
        }
    }

    pub fn at(address: Operand, ty: CType) -> Self {
        Self {
            home: Home::Memory(address, Operand::ZERO),
            ty,
        }
    }

    pub fn as_variable(&self) -> Option<Value> {
        match self.home {
            Home::Variable(variable) => Some(variable),
            Home::Memory(..) => None,
        }
    }

    /// What lies `offset` bytes into a whole object.
    pub fn part(&self, offset: Operand, ty: CType) -> Self {
        match self.home {
            Home::Memory(base, _) => Self {
                home: Home::Memory(base, offset),
                ty,
            },
            home => Self { home, ty },
        }
    }
}

impl<'a> Generator<'a> {
    pub fn lookup(&mut self, name: Token<'a>) -> Result<Entity> {
        let Some(entity) = self.scopes.get(name.text) else {
            return Err(self
                .error(name, format!("`{}` is not declared", name.text))
                .suggest(name.text, self.scopes.names()));
        };
        if let Some(symbol) = entity.symbol() {
            self.first_uses.entry(symbol).or_insert((self.source, name));
        }
        Ok(entity.clone())
    }

    /// Checks and types some code, but leaves it out of the program.
    pub fn unevaluated<T>(&mut self, generate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let block = self.builder.switch_to(None);
        let result = generate(self);
        self.builder.switch_to(block);
        result
    }

    pub fn check_count(&self, name: Token, expected: usize, given: usize) -> Result<()> {
        let noun = if expected == 1 {
            "argument"
        } else {
            "arguments"
        };
        let cause = || format!("`{}` takes {expected} {noun}, not {given}", name.text);
        if given == expected {
            Ok(())
        } else {
            Err(self.error(name, cause()))
        }
    }

    pub fn locate(&mut self, at: Token) {
        self.builder.location.line = at.line;
    }

    pub fn error(&self, at: Token, message: impl Into<String>) -> Error {
        self.source.error_in(at.site, message)
    }
}

impl Entity {
    pub fn symbol(&self) -> Option<Symbol> {
        match *self {
            Entity::Global(id, _) => Some(Symbol::Global(id)),
            Entity::Function(id, _) => Some(Symbol::Function(id)),
            _ => None,
        }
    }
}
