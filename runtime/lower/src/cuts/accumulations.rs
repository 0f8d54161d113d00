//! Asks for each term of a sum whether one instruction can compute it and add it.

use super::cone::{Arg, Goal};
use super::enumerate::Cuts;
use super::forms::Form;
use super::search::Matcher;
use bowyer_ir::{Accumulations, Binary, Function, Global, GlobalId, Inst, Op, VectorOp};
use cranelift_entity::{EntitySet, PrimaryMap};

/// Only for sums of more than two terms, since the others have one grouping.
pub fn accumulations(
    function: &Function,
    globals: &PrimaryMap<GlobalId, Global>,
    matcher: &mut Matcher,
) -> Accumulations {
    let mut found = Accumulations::default();
    if !matcher.forms().any(Form::ends_in_sum) {
        return found;
    }
    let cuts = Cuts::new(function, globals, matcher);
    let is_sum = |inst: &&Inst| matches!(inst.op.binary(), Some(Binary::Add | Binary::Sub));
    let mut terms = EntitySet::new();
    for sum in function.insts().filter(is_sum) {
        let args = || {
            sum.args
                .iter()
                .filter_map(|arg| arg.as_value())
                .filter(|&it| cuts.uses(it) == 1)
        };
        for inner in args().filter_map(|it| cuts.definition(it)).filter(is_sum) {
            terms.extend(
                inner
                    .args
                    .iter()
                    .filter_map(|arg| arg.as_value())
                    .chain(args()),
            );
        }
    }
    let is_term = |&it: &_| cuts.uses(it) == 1 && cuts.definition(it).filter(is_sum).is_none();
    for term in terms.iter().filter(is_term) {
        let ty = function.values[term];
        for piece in cuts.pieces(term, Goal::Value) {
            for (sign, op) in [Binary::Add, Binary::Sub].into_iter().enumerate() {
                let mut cone = piece.cone.clone();
                let args = [cone.unknown(ty), Arg::Step(cone.steps.len() as u16 - 1)];
                cone.step(
                    if ty.is_scalar() {
                        Op::Binary(op)
                    } else {
                        Op::Vector(VectorOp::Binary(op))
                    },
                    &args,
                    ty,
                );
                if let Some(fused) = matcher.computation(&cone, |it| it.does_more_than_add()) {
                    let entry = found.entry(term).or_default();
                    entry.inputs = piece.leaves.to_vec();
                    entry.latencies[sign] = Some(fused.form.latency.into());
                }
            }
        }
    }
    found
}
