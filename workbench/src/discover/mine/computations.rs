//! Candidates that compute: fused operators, widening and saturating work on narrow lanes, sums, tests
//! for branches, and addresses.

use super::candidate::{Candidate, Family};
use super::limits::{most_registers, vector_bits};
use crate::discover::pattern::{Constants, Element, Pattern, Role, in_narrow_lanes, translate};
use bowyer_model::{DataType, Target};
use bowyer_runtime::inspect::dataflow::{Arg, Cone, Goal, Mode, Range, Shape, Type};
use bowyer_runtime::inspect::{Fragment, HotCode, Phase};
use std::collections::{BTreeMap, HashMap};

/// A constant becomes an immediate if other values have this share of a pattern's promise.
const LEAST_VARIETY: f64 = 0.15;

/// One pattern in one program.
struct Sighting {
    pattern: Pattern,
    family: Family,
    types: Vec<DataType>,
    program: usize,
    promise: f64,
}

pub fn candidates(hot: &[(usize, Vec<HotCode>)], tile: &Target) -> Vec<Candidate> {
    let registers = most_registers(tile);
    let usual = registers.min(usize::from(tile.isa.read_ports).max(3));
    let (mut groups, mut places) = (Vec::<Vec<Sighting>>::new(), HashMap::new());
    for (program, code) in hot
        .iter()
        .flat_map(|(id, all)| all.iter().map(move |it| (*id, it)))
    {
        for fragment in code.fragments.iter().filter(|it| it.saving > 0.0) {
            for (pattern, family, lanes) in patterns(fragment, code.phase, tile) {
                if pattern.registers() > registers {
                    continue;
                }
                let pattern = pattern.with_values_as_operands(usual);
                let place = *places
                    .entry(pattern.without_constants())
                    .or_insert(groups.len());
                groups.resize_with(groups.len().max(place + 1), Vec::new);
                groups[place].push(Sighting {
                    types: types(&pattern, &lanes, tile),
                    pattern,
                    family,
                    program,
                    promise: fragment.saving,
                });
            }
        }
    }
    groups.iter().map(|it| generalised(it)).collect()
}

/// The patterns that a fragment suggests, each with the numbers of lanes that it should have.
fn patterns(fragment: &Fragment, phase: Phase, tile: &Target) -> Vec<(Pattern, Family, Vec<u32>)> {
    let as_it_is =
        |cone, role, family| translate(cone, role).map(|(it, lanes)| (it, family, vec![lanes]));
    let lanes = |it: &Pattern| Some(vector_bits(tile)? / u32::from(it.element.bits()));
    let narrow = |cone, role, family| {
        let pattern = in_narrow_lanes(cone, role, result_range(cone))?;
        let lanes = vec![lanes(&pattern)?];
        Some((pattern, family, lanes))
    };
    let found = match (&fragment.shape, phase) {
        (Shape::Computation(cone), Phase::Legal) => [
            match cone.goal {
                Goal::Branch { if_zero } => {
                    as_it_is(cone, Role::Branch { if_zero }, Family::Branch)
                }
                _ => as_it_is(cone, Role::Value, Family::Fused),
            },
            None,
        ],
        (Shape::Computation(cone), Phase::Scalar) if !matches!(cone.goal, Goal::Branch { .. }) => {
            let mut whole =
                as_it_is(cone, Role::Value, Family::Costly).filter(|_| fragment.has_costly_step);
            // The vectoriser may use it too, if no operand or result has 64 bits.
            let is_word = |ty| matches!(ty, Type::I32 | Type::F32);
            if let Some((pattern, _, counts)) = &mut whole
                && is_word(cone.result_type())
                && cone.leaves.iter().all(|it| is_word(it.ty))
            {
                counts.extend(lanes(pattern));
            }
            [whole, narrow(cone, Role::Value, Family::Widening)]
        }
        (Shape::Term(cone), Phase::Scalar) => [narrow(cone, Role::Sum, Family::Reduction), None],
        (
            &Shape::Access {
                is_store,
                mode: Mode::Indexed(ref cone),
                ..
            },
            Phase::Legal,
        ) => {
            let found = as_it_is(cone, Role::Address { is_store }, Family::Access);
            [found.filter(|it| it.0.element == Element::Int(32)), None]
        }
        _ => [None, None],
    };
    found.into_iter().flatten().collect()
}

fn types(pattern: &Pattern, lanes: &[u32], tile: &Target) -> Vec<DataType> {
    match pattern.role {
        Role::Address { .. } => {
            let loaded = tile
                .isa
                .operation(tile.isa.roles.load)
                .types
                .iter()
                .copied();
            loaded
                .filter(|it| matches!(it, DataType::Int { lanes: 1, .. }))
                .collect()
        }
        _ => lanes.iter().map(|&it| pattern.data_type(it)).collect(),
    }
}

/// What the cone can give, from the ranges of its leaves.
fn result_range(cone: &Cone) -> Option<Range> {
    let mut ranges: Vec<Range> = Vec::new();
    for step in &cone.steps {
        let of = |position: usize| match step.args[position] {
            Arg::Leaf(index) => cone.leaves[usize::from(index)].range,
            Arg::Step(index) => ranges[usize::from(index)],
            Arg::Constant(ty, bits) => Range::constant(ty, bits),
        };
        ranges.push(Range::of_result(&step.op, step.ty, of));
    }
    ranges.pop()
}

/// One candidate for patterns that differ only in their constants. Those in which they differ much
/// become immediates, and the rest keep their commonest values.
fn generalised(group: &[Sighting]) -> Candidate {
    let mut weights = BTreeMap::<Constants, f64>::new();
    for sighting in group {
        *weights.entry(sighting.pattern.constants()).or_default() += sighting.promise;
    }
    let weight = |it: &&Sighting| weights[&it.pattern.constants()];
    let commonest =
        (group.iter().max_by(|a, b| weight(a).total_cmp(&weight(b)))).expect("no group is empty");
    let (usual, total) = (commonest.pattern.constants(), weights.values().sum::<f64>());
    let varies = |place: usize| {
        let others = weights
            .iter()
            .filter(|it| it.0.get(place) != usual.get(place));
        others.map(|it| it.1).sum::<f64>() >= LEAST_VARIETY * total
    };
    let pattern = commonest.pattern.with_immediates(varies);
    let mut candidate = Candidate {
        definition: pattern.define(commonest.types.clone()),
        family: commonest.family,
        pattern: Some(pattern),
        promise: BTreeMap::new(),
    };
    for sighting in group {
        let constants = sighting.pattern.constants();
        if (0..usual.len()).all(|it| varies(it) || constants.get(it) == usual.get(it)) {
            candidate.definition.add_types(&sighting.types);
            *candidate.promise.entry(sighting.program).or_default() += sighting.promise;
        }
    }
    candidate
}
