//! Which objects each value of a function may point into, and which objects escape.
//!
//! The analysis is flow-insensitive, and does not follow pointers through memory. An object *escapes*
//! when its address goes where the analysis cannot follow. Only an escaped object can be reached by
//! a pointer that was loaded or that a call returned.

use super::origin::Untracked::{Difference, Encoded, Number, Part, Unknown};
use super::origin::{Origin, parameter};
use super::polynomial::Polynomial;
use bowyer_ir::{
    Binary, Cfg, Function, FunctionId, Inst, Object, Op, Operand, Parameters, Pointees,
    Restrictions, Symbol, Value,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

/// Masks below this keep too few bits of an address to rebuild it, or clear too few to leave its
/// object.
const SMALL_MASK: i32 = 256;

/// What the rest of the program tells about a function's pointers.
#[derive(Clone, Copy)]
pub struct Callers<'a> {
    /// What any call may pass, by position.
    pub params: &'a [Origin],
    /// For each parameter, those that some call gives the same object.
    pub aliases: &'a [Parameters],
    /// The objects that escape in any function.
    pub escaped: &'a FxHashSet<Object>,
}

pub struct PointsTo<'a> {
    function: FunctionId,
    origins: SecondaryMap<Value, Origin>,
    /// The objects that escape in this function, other than by being passed or returned.
    pub escaped: FxHashSet<Object>,
    /// The objects whose addresses this function passes to a call.
    passed: FxHashSet<Object>,
    callers: Option<Callers<'a>>,
}

impl<'a> PointsTo<'a> {
    /// Without `callers`, the parameters are unknown and every global has escaped.
    pub fn new(
        id: FunctionId,
        function: &Function,
        cfg: &Cfg,
        callers: Option<Callers<'a>>,
    ) -> Self {
        let mut analysis = PointsTo {
            function: id,
            origins: SecondaryMap::with_capacity(function.values.len()),
            escaped: FxHashSet::default(),
            passed: FxHashSet::default(),
            callers,
        };
        for (index, &param) in function.params().iter().enumerate() {
            analysis.origins[param] = match callers {
                _ if function.restrict.contains(&param) => Object::Restrict(param).into(),
                Some(callers) => Origin {
                    sources: parameter(index),
                    ..callers.params[index].clone()
                },
                None => Unknown.into(),
            };
        }
        while analysis.sweep(function, cfg) {}
        analysis
    }

    pub fn of(&self, operand: Operand) -> Origin {
        match operand {
            Operand::Value(value) => self.origins[value].clone(),
            Operand::Const(..) | Operand::Address(Symbol::Function(_), _) => Number.into(),
            Operand::Address(Symbol::Global(id), _) => Object::Global(id).into(),
            Operand::Address(Symbol::Frame(id), _) => Object::Frame(self.function, id).into(),
        }
    }

    /// What an access at `base + offset` may touch. The polynomial, which equals that sum or its first
    /// value in a loop, helps where addresses cancel, as in `b + (a - b)`.
    pub fn pointees(&self, [base, offset]: [Operand; 2], polynomial: &Polynomial) -> Pointees {
        let mut origin = self.of(base).plus(&self.of(offset));
        if origin.other == Some(Difference) {
            origin = self.of_polynomial(polynomial).unwrap_or(origin);
        }
        // A value that is newer than the analysis has the default origin.
        let has_unknown = origin.other.is_some() || origin.objects.is_empty();
        Pointees {
            sources: origin.sources,
            aliases: self.aliases_of(origin.sources),
            has_unknown,
            has_escaped: has_unknown || origin.objects.iter().any(|&it| self.has_escaped(it)),
            objects: origin.objects.into_iter().collect(),
            restrictions: Restrictions::default(),
            restrictions_in_loop: None,
        }
    }

    /// Whether this is an unknown pointer plus a distance within some known object. If its terms
    /// were regrouped, it could seem to point into that object.
    pub fn is_misleading(&self, address: [Operand; 2], polynomial: &Polynomial) -> bool {
        let has_objects = |operand| !self.of(operand).objects.is_empty();
        polynomial.factors().any(has_objects)
            && self.pointees(address, polynomial).objects.is_empty()
    }

    /// Whether no function that this one calls can reach the object.
    pub fn is_private(&self, object: Object) -> bool {
        let is_own = match object {
            Object::Frame(owner, _) => owner == self.function,
            _ => matches!(object, Object::Restrict(_)),
        };
        is_own && !self.escaped.contains(&object) && !self.passed.contains(&object)
    }

    fn aliases_of(&self, sources: Parameters) -> Parameters {
        let others = parameter(usize::MAX);
        let Some(callers) = self.callers.filter(|_| sources & others == 0) else {
            return Parameters::MAX;
        };
        let rows = callers.aliases.iter().enumerate();
        let rows = rows.filter(|&(index, _)| sources & parameter(index) != 0);
        rows.fold(sources | others, |all, (_, row)| all | row)
    }

    fn has_escaped(&self, object: Object) -> bool {
        match (object, self.callers) {
            (Object::Global(_) | Object::Frame(..), Some(callers)) => {
                callers.escaped.contains(&object) || self.escaped.contains(&object)
            }
            _ => !self.is_private(object),
        }
    }

    /// `None` unless the sum is sure to lie in known objects.
    fn of_polynomial(&self, polynomial: &Polynomial) -> Option<Origin> {
        let pointers = polynomial.summands().filter(|&it| !self.of(it).is_number());
        // In `q + (e - u) + 2 * (v - u)` it is `q` that counts, whatever `e` points into.
        let is_ambiguous = pointers.count() > 1;
        let mut sum = Origin::from(Number);
        for (monomial, coefficient) in &polynomial.terms {
            let origin = self.of(monomial[0]);
            let may_cancel = *coefficient == -1 || *coefficient < 0 && is_ambiguous;
            sum = match (monomial.len(), coefficient) {
                (1, 1) => sum.plus(&origin),
                (1, _) if may_cancel && !origin.is_number() => return None,
                _ => sum,
            };
        }
        sum.other.is_none().then_some(sum)
    }

    /// Returns whether the origin of a parameter that the sweep had already passed has grown.
    fn sweep(&mut self, function: &Function, cfg: &Cfg) -> bool {
        let mut has_grown = false;
        for &block in &cfg.order {
            let data = &function.blocks[block];
            for inst in &data.insts {
                let origin = self.evaluate(inst);
                inst.results
                    .iter()
                    .for_each(|&it| _ = self.add(it, &origin));
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    has_grown |=
                        self.add(param, &self.of(arg)) && cfg.rank(edge.to) <= cfg.rank(block);
                }
            }
        }
        has_grown
    }

    /// Returns whether the value's origin has grown.
    fn add(&mut self, value: Value, origin: &Origin) -> bool {
        let union = self.origins[value].union(origin);
        let old = std::mem::replace(&mut self.origins[value], union);
        let kept = &self.origins[value].objects;
        let lost = old.objects.iter().chain(&origin.objects);
        self.escaped.extend(lost.filter(|it| !kept.contains(it)));
        old != self.origins[value]
    }

    /// The origin of the results. Notes the objects that escape.
    fn evaluate(&mut self, inst: &Inst) -> Origin {
        if let Some(parts) = inst.memory_op() {
            let [base, offset] = parts.address.map(|operand| self.of(operand));
            self.escape_except(&parts.address, &base.plus(&offset));
            self.escape_except(parts.stored.as_slice(), &Origin::default());
            return if parts.access.bytes < 4 {
                Part
            } else {
                Unknown
            }
            .into();
        } else if inst.op == Op::Call {
            for &arg in &inst.args {
                self.passed.extend(self.of(arg).objects);
            }
            return Unknown.into();
        } else if let Some(origin) = self.without_escape(inst) {
            return origin;
        }
        let origin = self.of_result(inst);
        self.escape_except(&inst.args, &origin);
        origin
    }

    fn escape_except(&mut self, operands: &[Operand], kept: &Origin) {
        for &operand in operands {
            let objects = self.of(operand).objects.into_iter();
            self.escaped
                .extend(objects.filter(|it| !kept.objects.contains(it)));
        }
    }

    /// The origin of a result that does not reveal the address of an operand's object.
    fn without_escape(&self, inst: &Inst) -> Option<Origin> {
        match (&inst.op, &inst.args[..]) {
            (Op::Binary(Binary::Sub), &[a, b]) => {
                let (a, b) = (self.of(a), self.of(b));
                a.is_in_same_object(&b).then(|| a.minus(&b))
            }
            (Op::Binary(Binary::And), &[_, Operand::Const(_, mask)]) => {
                (mask < SMALL_MASK as u64).then(|| Part.into())
            }
            (Op::Binary(op), _) => op.is_comparison().then(|| Number.into()),
            _ => None,
        }
    }

    fn of_result(&self, inst: &Inst) -> Origin {
        use Binary::*;
        let arg = |index: usize| self.of(inst.args[index]);
        let constant = inst
            .args
            .get(1)
            .and_then(|it| it.as_const())
            .map(|it| it as i32);
        let any = |test: fn(&Origin) -> bool| inst.args.iter().any(|&it| test(&self.of(it)));
        match (&inst.op, constant) {
            (Op::Copy, _) | (Op::Binary(Mul), Some(1)) | (Op::Binary(Shl), Some(0)) => arg(0),
            (Op::Select, _) => arg(1).union(&arg(2)),
            (Op::Binary(MinS | MinU | MaxS | MaxU), _) => arg(0).union(&arg(1)),
            (Op::Binary(Add), _) => arg(0).plus(&arg(1)),
            (Op::Binary(Sub), _) => arg(0).minus(&arg(1)),
            (Op::Binary(Mul | Xor), Some(-1)) => Origin::from(Number).minus(&arg(0)),
            (Op::Binary(Mul), Some(_)) => arg(0).scaled(constant),
            (Op::Binary(Shl), Some(count)) => arg(0).scaled(1i32.checked_shl(count as u32)),
            (Op::Binary(Shl), None) if arg(0).is_number() => arg(0).scaled(None),
            (Op::Binary(And), Some(mask)) if (-SMALL_MASK..0).contains(&mask) => arg(0),
            // `q + (p - q) * flag` and `q + ((p - q) & mask)` choose between two pointers.
            (Op::Binary(Mul | And), None) if any(|it| it.other == Some(Difference)) => {
                Difference.into()
            }
            (Op::Binary(Mul), None) if !any(|it| !it.objects.is_empty()) => {
                arg(0).scaled(None).union(&arg(1).scaled(None))
            }
            (Op::Alloca | Op::StackSave | Op::Tile(_), _) => Unknown.into(),
            _ if any(|it| !it.is_number()) => Encoded.into(),
            _ if any(|it| it.other == Some(Part)) => Part.into(),
            _ => Number.into(),
        }
    }
}
