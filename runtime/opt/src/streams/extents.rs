//! Where a call's accesses lie, in terms of its arguments. That lets calls work on one array side by side.

use crate::analysis::Context;
use crate::analysis::mod_ref::ModRef;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::summaries::Summaries;
use bowyer_ir::{Function, Inst, Op, Operand, Program, Symbol};

/// The instructions that are looked at for one call, through all its callees.
const BUDGET: usize = 1000;
/// A call with more parts than this counts as one.
const MOST_PARTS: usize = 16;
const MOST_BYTES: i64 = 1 << 28;

/// Some accesses of a call.
pub struct Part {
    pub mod_ref: ModRef,
    pub extent: Option<Extent>,
}

pub struct Extent {
    pub low: Polynomial,
    pub bytes: i64,
}

/// Together they have all that the call may touch.
pub fn of_call(
    program: &Program,
    summaries: &Summaries,
    caller: &Context,
    call: &Inst,
) -> Vec<Part> {
    let mut finder = Finder {
        program,
        summaries,
        budget: BUDGET,
    };
    finder.parts(caller, call)
}

struct Finder<'a> {
    program: &'a Program,
    summaries: &'a Summaries,
    budget: usize,
}

impl Finder<'_> {
    fn parts(&mut self, caller: &Context, call: &Inst) -> Vec<Part> {
        self.split(caller, call).unwrap_or_else(|| {
            let mod_ref = caller.mod_ref(call).clone();
            vec![Part {
                mod_ref,
                extent: None,
            }]
        })
    }

    fn split(&mut self, caller: &Context, call: &Inst) -> Option<Vec<Part>> {
        let (program, whole, id) = (self.program, caller.mod_ref(call), call.callee()?);
        let (outer, function) = (&program.functions[caller.id], &program.functions[id]);
        if whole.may_recurse || whole.is_unbounded() || program.is_mismatched_call(outer, call) {
            return None;
        }
        self.budget = self.budget.checked_sub(function.insts().count())?;
        let context = Context::new(caller.settings, caller.globals, id, Some(self.summaries));
        let (forms, dependences) = (context.forms(function), context.dependences(function));
        let arguments = Vec::from_iter(call.args[1..].iter().map(|&it| caller.forms(outer).of(it)));
        let mut all = Vec::new();
        for inst in function.insts() {
            let parts = match inst.memory_op() {
                Some(access) => vec![Part {
                    mod_ref: ModRef::of_access(&access, &dependences.points_to),
                    extent: Some(Extent {
                        low: forms.address(access.address),
                        bytes: access.access.bytes.into(),
                    }),
                }],
                None if inst.op == Op::Call => self.parts(&context, inst),
                None => continue,
            };
            for Part { mod_ref, extent } in parts {
                let extent = extent.and_then(|it| it.for_caller(function, &context, &arguments));
                add(&mut all, Part { mod_ref, extent });
            }
        }
        (all.len() <= MOST_PARTS).then_some(all)
    }
}

/// Joins it to a part that lies at a known distance from it, or to the one of which nothing is known.
fn add(all: &mut Vec<Part>, part: Part) {
    for known in all.iter_mut() {
        known.extent = match (&known.extent, &part.extent) {
            (None, None) => None,
            (Some(own), Some(other)) if known.mod_ref.may_write() == part.mod_ref.may_write() => {
                let Some(hull) = own.hull(other) else {
                    continue;
                };
                Some(hull)
            }
            _ => continue,
        };
        return known.mod_ref.add(&part.mod_ref);
    }
    all.push(part);
}

impl Extent {
    /// Parameters become the arguments, and the function's other values count by their ranges.
    fn for_caller(
        self,
        function: &Function,
        context: &Context,
        arguments: &[Polynomial],
    ) -> Option<Extent> {
        let outside = |factor: Operand| match factor {
            Operand::Address(Symbol::Global(_), _) => Some(Polynomial::of(factor)),
            _ => Some(
                arguments[function
                    .params()
                    .iter()
                    .position(|&it| factor == it.into())?]
                .clone(),
            ),
        };
        let (mut low, mut bytes) = (Polynomial::constant(self.low.constant), self.bytes);
        for (monomial, scale) in &self.low.terms {
            let one = Polynomial::constant(1);
            let product =
                (monomial.iter()).try_fold(one, |all, &it| Some(all.product(&outside(it)?)));
            if let Some(term) = product {
                low = low.plus(&term, *scale);
                continue;
            }
            let [factor] = monomial[..] else { return None };
            let range = context.ranges(function).of(factor, &function.values);
            let [first, last] = [range.min, range.max].map(|it| it * i64::from(*scale));
            low = low.offset(first.min(last) as i32);
            bytes = bytes.saturating_add((last - first).abs());
        }
        (bytes < MOST_BYTES).then_some(Extent { low, bytes })
    }

    fn hull(&self, other: &Extent) -> Option<Extent> {
        let gap = other.low.clone().plus(&self.low, -1).as_constant()?;
        let bytes = self.bytes.max(i64::from(gap) + other.bytes) - i64::from(gap.min(0));
        (bytes < MOST_BYTES).then(|| Extent {
            low: self.low.clone().offset(gap.min(0)),
            bytes,
        })
    }
}
