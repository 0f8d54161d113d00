//! Candidates for the modes of loads and stores.

use super::candidate::{Candidate, Family};
use crate::discover::definition::Definition;
use bowyer_model::Target;
use bowyer_runtime::inspect::dataflow::{Mode, Shape};
use bowyer_runtime::inspect::{Fragment, HotCode, Phase};

pub fn candidates(code: &HotCode, program: usize, tile: &Target) -> Vec<Candidate> {
    // Legalisation takes apart the accesses that the tile lacks, and pointers step only after it.
    let is_shown = |mode: &Mode| match mode {
        Mode::Unaligned => code.phase == Phase::Vectorised,
        _ => code.phase == Phase::Legal,
    };
    let candidate = |fragment: &Fragment| match &fragment.shape {
        Shape::Access { is_store, mode, .. } if is_shown(mode) => Some(Candidate::new(
            access(*is_store, mode, tile)?,
            Family::Access,
            program,
            fragment.saving,
        )),
        _ => None,
    };
    code.fragments.iter().filter_map(candidate).collect()
}

fn access(is_store: bool, mode: &Mode, tile: &Target) -> Option<Definition> {
    let (name, summary, last, meaning): (_, _, &[_], _) = match (is_store, mode) {
        (false, Mode::Stepping) => (
            "load_step",
            "Loads, and then steps the address.",
            &["address step"],
            "load(base); base = base + step",
        ),
        (true, Mode::Stepping) => (
            "store_step",
            "Stores, and then steps the address.",
            &["address step"],
            "store(base, value); base = base + step",
        ),
        (false, Mode::Unaligned) => (
            "load_unaligned",
            "Loads from any address.",
            &["address offset"],
            "unaligned load(base + offset)",
        ),
        (true, Mode::Unaligned) => (
            "store_unaligned",
            "Stores to any address.",
            &["address offset"],
            "unaligned store(base + offset, value)",
        ),
        (false, Mode::Speculative | Mode::Guarded) => (
            "load_nonfaulting",
            "Loads, or gives 0 if the address is bad.",
            &["address offset"],
            "nonfaulting load(base + offset)",
        ),
        (true, Mode::Guarded) => (
            "store_if",
            "Stores if the guard is not 0.",
            &["address offset", "scalar u32 guard"],
            "store(base + offset, value) if guard",
        ),
        _ => return None,
    };
    let (roles, first) = (
        tile.isa.roles,
        &["value", "address base"][usize::from(!is_store)..],
    );
    let role = tile
        .isa
        .operation(if is_store { roles.store } else { roles.load });
    Some(
        Definition::new(name, summary, role.types.to_vec(), meaning)
            .with_operands(&[first, last].concat()),
    )
}
