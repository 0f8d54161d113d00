//! Which accesses may touch the same bytes.
//!
//! An address made by adding integers to an object's stays within that object, as in C. A frame
//! object or a `restrict` parameter is *private* if the function never lets its address out of
//! sight: then no unknown pointer and no call can reach it.

use super::Context;
use bowyer_ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// How many operations deep an address is taken apart.
const DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    Symbol(Symbol),
    Restrict(Value),
}

/// What a value may point into.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Origin {
    #[default]
    Unvisited,
    /// An integer, or a pointer from outside.
    Foreign,
    /// May hold such a pointer negated, which cancels an object's address that is added to it.
    Negated,
    Within(Object),
    Mixed,
}

impl Origin {
    fn is_in_no_object(self) -> bool {
        matches!(self, Origin::Foreign | Origin::Negated)
    }
}

/// The bytes that an access touches.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Region {
    /// The address is the sum of these, each times its factor, and of `offset`.
    terms: SmallVec<[(Operand, i32); 2]>,
    offset: i32,
    pub bytes: u8,
    object: Option<Object>,
}

pub struct Aliases {
    origins: SecondaryMap<Value, Origin>,
    binaries: SecondaryMap<Value, Option<(Binary, Operand, Operand)>>,
    escaped: FxHashSet<Object>,
}

impl Aliases {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut aliases = Self {
            origins: SecondaryMap::new(),
            binaries: SecondaryMap::new(),
            escaped: FxHashSet::default(),
        };
        for &param in function.params() {
            let is_restrict = function.restrict.contains(&param);
            aliases.origins[param] = if is_restrict {
                Origin::Within(Object::Restrict(param))
            } else {
                Origin::Foreign
            };
        }
        // Origins only rise, by at most three steps each.
        while cfg.order.iter().fold(false, |changed, &block| {
            aliases.propagate(function, block) | changed
        }) {}
        aliases
    }

    /// Of a load or a store.
    pub fn region(&self, inst: &Inst) -> Option<Region> {
        let ((Op::Load(access), &[base, offset]) | (Op::Store(access), &[_, base, offset])) =
            (&inst.op, &inst.args[..])
        else {
            return None;
        };
        let object = match sum(self.origin(base), self.origin(offset)) {
            Origin::Within(object) => Some(object),
            _ => None,
        };
        let mut region = Region {
            terms: SmallVec::new(),
            offset: 0,
            bytes: access.bytes,
            object,
        };
        self.expand(base, 1, DEPTH, &mut region);
        self.expand(offset, 1, DEPTH, &mut region);
        region.terms.sort_unstable();
        Some(region)
    }

    pub fn may_overlap(&self, a: &Region, b: &Region) -> bool {
        if a.terms == b.terms {
            let distance = b.offset.wrapping_sub(a.offset);
            return -i32::from(b.bytes) < distance && distance < a.bytes.into();
        }
        match (a.object, b.object) {
            (Some(one), Some(other)) => one == other,
            _ => !self.is_private(a) && !self.is_private(b),
        }
    }

    /// Whether a call, or another operation that does not show what it writes, may change it.
    pub fn is_exposed(&self, region: &Region, context: &Context) -> bool {
        let is_constant = matches!(region.object, Some(Object::Symbol(Symbol::Global(id))) if context.globals[id].constant);
        !is_constant && !self.is_private(region)
    }

    fn is_private(&self, region: &Region) -> bool {
        region.object.is_some_and(|object| {
            !matches!(object, Object::Symbol(Symbol::Global(_))) && !self.escaped.contains(&object)
        })
    }

    fn origin(&self, operand: Operand) -> Origin {
        match operand {
            Operand::Value(value) => self.origins[value],
            Operand::Const(..) => Origin::Foreign,
            Operand::Address(symbol, _) => Origin::Within(Object::Symbol(symbol)),
        }
    }

    /// Returns whether the origin of a block parameter changed.
    fn propagate(&mut self, function: &Function, block: Block) -> bool {
        let data = &function.blocks[block];
        for inst in &data.insts {
            let of = |index: usize| self.origin(inst.args[index]);
            let (origin, followed) = match inst.op {
                Op::Binary(op) if op.is_comparison() => (Origin::Foreign, 0..0),
                Op::Binary(Binary::Add) | Op::Load(_) => (sum(of(0), of(1)), 0..2),
                Op::Store(_) => (sum(of(1), of(2)), 1..3),
                Op::Binary(Binary::Sub) if inst.args[1].as_const().is_some() => (of(0), 0..1),
                Op::Binary(Binary::Sub) => (sum(of(0), negated(of(1))), 0..0),
                Op::Binary(Binary::Xor | Binary::Mul) if inst.args[1] == Operand::i32(-1) => {
                    (negated(of(0)), 0..0)
                }
                Op::Select => (either(of(1), of(2)), 1..3),
                Op::Call => (Origin::Foreign, 0..0),
                _ if inst
                    .args
                    .iter()
                    .all(|&arg| self.origin(arg).is_in_no_object()) =>
                {
                    (Origin::Foreign, 0..0)
                }
                _ => (Origin::Mixed, 0..0),
            };
            if !matches!(inst.op, Op::Binary(op) if op.is_comparison()) {
                for (index, &arg) in inst.args.iter().enumerate() {
                    self.flow(
                        arg,
                        if followed.contains(&index) {
                            origin
                        } else {
                            Origin::Mixed
                        },
                    );
                }
            }
            for &result in &inst.results {
                self.origins[result] = if matches!(inst.op, Op::Load(_)) {
                    Origin::Foreign
                } else {
                    origin
                };
                if let Op::Binary(op) = inst.op {
                    self.binaries[result] = Some((op, inst.args[0], inst.args[1]));
                }
            }
        }
        let mut changed = false;
        for edge in data.terminator.edges() {
            for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                let origin = either(self.origins[param], self.origin(arg));
                changed |= std::mem::replace(&mut self.origins[param], origin) != origin;
                self.flow(arg, origin);
            }
        }
        changed
    }

    /// An object escapes when its address goes where it is no longer known as that object's.
    fn flow(&mut self, from: Operand, to: Origin) {
        if let (Origin::Within(object), Origin::Mixed) = (self.origin(from), to) {
            self.escaped.insert(object);
        }
    }

    fn expand(&self, operand: Operand, factor: i32, depth: u32, region: &mut Region) {
        let binary = operand
            .as_value()
            .filter(|_| depth > 0)
            .and_then(|value| self.binaries[value]);
        let mut deeper =
            |operand, by: i32| self.expand(operand, factor.wrapping_mul(by), depth - 1, region);
        let (term, constant) = match (operand, binary) {
            (_, Some((op @ (Binary::Add | Binary::Sub), a, b))) => {
                deeper(a, 1);
                return deeper(b, if op == Binary::Add { 1 } else { -1 });
            }
            (_, Some((Binary::Mul, a, Operand::Const(_, by)))) => return deeper(a, by as i32),
            (_, Some((Binary::Shl, a, Operand::Const(_, by)))) => {
                return deeper(a, 1i32.wrapping_shl(by as u32));
            }
            (Operand::Const(_, bits), _) => (None, bits as i32),
            (Operand::Address(symbol, offset), _) => (Some(Operand::Address(symbol, 0)), offset),
            _ => (Some(operand), 0),
        };
        region.terms.extend(term.map(|term| (term, factor)));
        region.offset = region.offset.wrapping_add(constant.wrapping_mul(factor));
    }
}

fn sum(a: Origin, b: Origin) -> Origin {
    match (a, b) {
        (Origin::Foreign, other) | (other, Origin::Foreign) => other,
        (Origin::Negated, Origin::Negated) => Origin::Negated,
        _ => Origin::Mixed,
    }
}

fn negated(origin: Origin) -> Origin {
    if origin.is_in_no_object() {
        Origin::Negated
    } else {
        Origin::Mixed
    }
}

fn either(a: Origin, b: Origin) -> Origin {
    if a == b || a == Origin::Unvisited {
        b
    } else if a.is_in_no_object() && b.is_in_no_object() {
        Origin::Negated
    } else {
        Origin::Mixed
    }
}
