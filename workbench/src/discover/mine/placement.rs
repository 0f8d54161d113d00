//! Chooses the type of unit that is to run a candidate.

use super::candidate::{Candidate, Family};
use crate::discover::pattern::Pattern;
use bowyer_model::{BinaryOp, Expr, Operation, Target, UnitTypeId};

/// Gives it the likeliest type of unit. Returns whether there is one.
pub fn place(candidate: &mut Candidate, tile: &Target) -> bool {
    candidate.definition.units = unit_types(candidate, tile).into_iter().take(1).collect();
    !candidate.definition.units.is_empty()
}

/// The types of the tile's units that could run it, the likeliest first: one that has the logic to share,
/// and then the one of which the tile has most.
pub fn unit_types(candidate: &Candidate, tile: &Target) -> Vec<UnitTypeId> {
    let isa = &tile.isa;
    let count = |id| {
        tile.datapath
            .units
            .iter()
            .filter(|it| it.unit_type == id)
            .count()
    };
    let runs = |id, is_like: &dyn Fn(&Operation) -> bool| {
        isa.operations
            .iter()
            .any(|it| it.unit_types.contains(&id) && is_like(it))
    };
    let loads = |id| isa.operation(isa.roles.load).unit_types.contains(&id);
    let computes = |id| {
        let own = isa.unit_type(id);
        own.has_result && own.has_file && !loads(id) && !isa.can_branch(id)
    };
    let suits = |&id: &UnitTypeId| match candidate.family {
        Family::Access => loads(id),
        Family::Branch => isa.can_branch(id),
        _ => computes(id),
    };
    let has = |expr: fn(Expr) -> bool| {
        move |it: &Operation| it.meaning.nodes.iter().any(|it| expr(it.expr))
    };
    let multiplies = candidate.pattern.as_ref().is_some_and(Pattern::multiplies);
    let shares_logic = |id| match candidate.family {
        Family::CrossLane => runs(id, &has(|it| matches!(it, Expr::Extract(..)))),
        _ => multiplies && runs(id, &has(|it| matches!(it, Expr::Binary(BinaryOp::Mul, ..)))),
    };
    let mut types = Vec::from_iter((0..isa.unit_types.len() as UnitTypeId).filter(suits));
    types.retain(|&id| count(id) > 0);
    types.sort_by_key(|&id| std::cmp::Reverse((shares_logic(id), count(id))));
    types
}
