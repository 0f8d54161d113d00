//! What a valid instruction set allows, but its writer may not have meant.

use bowyer_model::{DataType, Expr, Meaning, Operation, Target};

/// A message for each operation with a lane index that always lies beyond its vector, and so wraps.
pub fn warnings(target: &Target) -> Vec<String> {
    let operations = target
        .isa
        .operations
        .iter()
        .zip(&*target.origins.operations);
    let warning = |(operation, origin): (&Operation, &_)| {
        let mut types = operation.types.iter();
        let (own, (index, lanes)) =
            types.find_map(|&own| Some((own, wrapping_index(&operation.meaning, own)?)))?;
        Some(format!(
            "warning: {origin}: at the type `{own}`, `{}` reads lane {index} of a vector with {lanes}, \
             which wraps to lane {}\n  help: give the operand its own lanes, as in `8s16 a`, or write \
             `% {lanes}` if the wrap is meant",
            operation.name,
            index % lanes
        ))
    };
    operations.filter_map(warning).collect()
}

/// An index that depends on no operand and is too great, with the number of lanes that it indexes.
fn wrapping_index(meaning: &Meaning, own: DataType) -> Option<(u128, u128)> {
    let unknown = vec![None; meaning.parameters.len()];
    meaning.nodes.iter().find_map(|node| {
        let Expr::Extract(vector, index) = node.expr else {
            return None;
        };
        let lanes = u128::from(meaning.node(vector).lanes.resolve(own));
        let is_known = !meaning.reads_response(index);
        let indices = (0..node.lanes.resolve(own)).filter(|_| is_known);
        let mut indices = indices.filter_map(|k| meaning.lane_of(index, k, own, &unknown).ok()?);
        Some((indices.find(|&it| it >= lanes)?, lanes))
    })
}
