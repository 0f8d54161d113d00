//! Which object each value can point into.
//!
//! The IR does not tell pointers from integers. As in C, an object's address plus any other value
//! stays in that object; but a difference may cancel an address, so it forgets what it was made of.

use super::linear::Linear;
use bowyer_ir::{Binary, Cfg, Function, Inst, Object, Op, Operand, Parameter, Symbol, Value};
use cranelift_entity::{EntityRef, SecondaryMap};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Holds no address.
    Number,
    /// If it is an address, then of this object.
    Within(Object),
    /// May hold the bits of an address, shifted or masked, so that scaling can restore it.
    Mangled,
    /// May hold a difference of addresses, which adding another can undo.
    Mixed,
}

const ANY: Origin = Origin::Within(Object::Unknown);

pub struct Origins(SecondaryMap<Value, Option<Origin>>);

impl Origins {
    /// `declared` holds the program's parameters, if only its start runs this function.
    pub fn new(function: &Function, cfg: &Cfg, declared: Option<&[Parameter]>) -> Self {
        let mut origins = Origins(SecondaryMap::new());
        for (index, &param) in function.params().iter().enumerate() {
            let number = param.index() as u32;
            origins.0[param] = Some(match declared.map(|declared| &declared[index]) {
                _ if function.restrict.contains(&param) => Origin::Within(Object::Restrict(number)),
                Some(Parameter::Pointer { common: false, .. }) => {
                    Origin::Within(Object::Array(number))
                }
                _ => Origin::Within(Object::Passed),
            });
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for data in cfg.order.iter().map(|&block| &function.blocks[block]) {
                for inst in &data.insts {
                    for &result in &inst.results {
                        changed |= origins.widen(result, origins.of_result(inst));
                    }
                }
                for edge in data.terminator.edges() {
                    for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                        changed |= origins.widen(param, origins.of(arg));
                    }
                }
            }
        }
        origins
    }

    pub fn object(&self, address: &Linear) -> Object {
        let terms = |wanted: fn(i32) -> bool| {
            let terms = address.terms.iter().filter(move |term| wanted(term.1));
            terms.map(|term| self.of(term.0))
        };
        let added = terms(|factor| factor == 1);
        let scaled = terms(|factor| factor != 1 && factor != -1).map(Origin::scaled);
        let sum = added.chain(scaled).fold(Origin::Number, Origin::plus);
        match terms(|factor| factor == -1).fold(sum, Origin::minus) {
            Origin::Within(object) => object,
            _ => Object::Unknown,
        }
    }

    fn widen(&mut self, value: Value, origin: Origin) -> bool {
        let wider = Some(self.0[value].map_or(origin, |known| known.or(origin)));
        std::mem::replace(&mut self.0[value], wider) != wider
    }

    fn of(&self, operand: Operand) -> Origin {
        match operand {
            Operand::Value(value) => self.0[value].unwrap_or(Origin::Mixed),
            Operand::Const(..) | Operand::Address(Symbol::Function(_), _) => Origin::Number,
            Operand::Address(Symbol::Global(id), _) => {
                Origin::Within(Object::Global(id.index() as u32))
            }
            Operand::Address(Symbol::Frame(id), _) => {
                Origin::Within(Object::Frame(id.index() as u32))
            }
        }
    }

    fn of_result(&self, inst: &Inst) -> Origin {
        use Binary::*;
        let arg = |index: usize| self.of(inst.args[index]);
        let constant = || inst.args[1].as_const().map(|bits| bits as i32);
        match inst.op {
            Op::Copy => arg(0),
            Op::Select => arg(1).or(arg(2)),
            Op::Binary(Add) => arg(0).plus(arg(1)),
            Op::Binary(Sub) => arg(0).minus(arg(1)),
            Op::Binary(Mul | Xor) if constant() == Some(-1) => Origin::Number.minus(arg(0)),
            Op::Binary(Mul) => arg(0).scaled().or(arg(1).scaled()),
            Op::Binary(Shl) => arg(0).scaled(),
            Op::Binary(MinS | MinU | MaxS | MaxU) => arg(0).or(arg(1)),
            Op::Binary(And) if constant().is_some_and(|mask| (0..256).contains(&mask)) => {
                Origin::Number
            }
            Op::Binary(op) if op.is_comparison() => Origin::Number,
            Op::Load(access) if access.bytes < 4 => Origin::Number,
            Op::Load(_) | Op::Call | Op::Alloca | Op::StackSave | Op::Tile(_) => ANY,
            _ if inst.args.iter().all(|&arg| self.of(arg) == Origin::Number) => Origin::Number,
            _ => Origin::Mangled,
        }
    }
}

impl Origin {
    /// Whether it surely is an address, so that whatever is added to it is an offset.
    fn is_address(self) -> bool {
        matches!(self, Origin::Within(o) if o != Object::Unknown && o != Object::Passed)
    }

    fn plus(self, other: Origin) -> Origin {
        match (self, other) {
            (Origin::Mixed, _) | (_, Origin::Mixed) => Origin::Mixed,
            (only, Origin::Number) | (Origin::Number, only) => only,
            _ => match (self.is_address(), other.is_address()) {
                (true, true) => Origin::Mixed,
                (true, false) => self,
                (false, true) => other,
                (false, false) => self.or(other),
            },
        }
    }

    fn minus(self, other: Origin) -> Origin {
        match other {
            Origin::Number => self,
            _ if self == other && self.is_address() => Origin::Number,
            _ => Origin::Mixed,
        }
    }

    fn scaled(self) -> Origin {
        match self {
            Origin::Mangled => self,
            _ => Origin::Number,
        }
    }

    /// Of a value that may be either.
    fn or(self, other: Origin) -> Origin {
        use Object::{Array, Passed};
        use Origin::*;
        match (self, other) {
            _ if self == other => self,
            (Mixed, _) | (_, Mixed) => Mixed,
            (Mangled, _) | (_, Mangled) => Mangled,
            (Number | Within(Passed | Array(_)), Number | Within(Passed | Array(_))) => {
                Within(Passed)
            }
            _ => ANY,
        }
    }
}
