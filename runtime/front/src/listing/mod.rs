//! The postpass: from a listing back to the IR, so that it can be scheduled again.
//!
//! The steps follow the XIMD parallelizer's. [`timing`] replays the bundles' latencies to give a graph
//! of plain statements, each of which is an operation or one of its [`parts`].
//! [`memory`] turns spill slots into variables, where [`provenance`] proves that
//! safe. [`procedures`] finds calls and returns among the jumps, [`ssa`] builds the IR, and
//! [`retarget`] puts the operations in the new tile's terms. Loops need no step: the IR finds its own.

mod flow;
mod liveness;
mod memory;
mod parts;
mod procedures;
mod provenance;
mod retarget;
mod ssa;
mod timing;

use crate::options::Options;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::{Element, Program};
use bowyer_machine::asm::{self, Listing};
use bowyer_model::{Behaviour, Expr, Operation, Target};
use flow::Flow;
use parts::Parts;

pub fn read(source: &Source, options: &Options, target: &Target) -> Result<Program> {
    let (listing, tile) = read_for_own_tile(source, options, target)?;
    refuse_unfollowed(&listing, tile, source)?;
    if listing
        .result
        .as_ref()
        .is_some_and(|area| !area.address.is_multiple_of(4))
    {
        return Err(Error::new(
            "a listing can be scheduled again only if its `.result` is a multiple of 4",
        ));
    }
    let kept = target.datapath.reserved;
    if kept != tile.datapath.reserved && kept.overlaps(0, listing.reserved.into()) {
        let cause = format!(
            "the listing's data takes the first {} bytes of memory, and `{}` reserves some of those",
            listing.reserved, target.name
        );
        return Err(Error::new(cause).help("compile the program from its source"));
    }
    let parts = Parts::new(&tile.isa);
    let (mut flow, isa) = (timing::remove_timing(&listing, tile, &parts)?, &parts.isa);
    let reserved = memory::owned_bytes(&flow, &listing, tile, isa);
    memory::restore_under_arguments(&mut flow, &listing, reserved, tile, target);

    let recover = |mut flow: Flow| {
        procedures::recover(&mut flow, isa);
        let (functions, entry) = ssa::functions(&flow, isa);
        Program {
            functions,
            entry,
            globals: Default::default(),
            parameters: listing.arguments.clone(),
            result: (listing.result.as_ref()).map_or(Element::INT, |area| area.ty.clone()),
            reserved,
            data: listing.data.clone(),
            common: listing.common.clone(),
            files: vec![source.path().display().to_string()],
        }
    };
    // Pointers pass through the slots, so the proof is made of the program with its slots promoted.
    // It carries over: the two agree up to the first computed access to a slot, and there is none.
    let promoted =
        memory::promote(&flow, &listing, reserved, tile, isa).and_then(|(flow, slots)| {
            Some(recover(flow)).filter(|program| provenance::avoids(&slots, program, isa))
        });
    let mut program = promoted.unwrap_or_else(|| recover(flow));
    retarget::retarget(&mut program, isa, tile.datapath.memory, &target.isa, source)?;
    Ok(program)
}

/// Addresses of code may then be anywhere in the listing's data, and moving the code would make them wrong.
fn refuse_unfollowed(listing: &Listing, tile: &Target, source: &Source) -> Result<()> {
    if listing.grid.tiles() > 1 {
        let error =
            source.error_on_line(1, "a listing for several tiles cannot be scheduled again");
        return Err(error.help("start it with `1 1`, and give `--tiles`"));
    }
    for instruction in listing.instructions() {
        let Some(operation @ Operation { name, meaning, .. }) = instruction.operation(tile) else {
            continue;
        };
        let cause = if instruction.is_computed_branch(tile) {
            "branches to a computed address"
        } else if operation.steers_streams() || operation.draws_ticket() {
            "is for several streams"
        } else if operation.calls_grid() {
            "calls the grid"
        } else if meaning
            .nodes
            .iter()
            .any(|it| it.expr == Expr::ReturnAddress)
        {
            "gives an address of code"
        } else if matches!(meaning.action, Behaviour::Host { .. }) && meaning.results.len() > 1 {
            "has several results of one request to the host"
        } else {
            continue;
        };
        let message = format!("`{name}` {cause}, so this listing cannot be scheduled again");
        let error = source.error_on_line(instruction.location.line, message);
        return Err(error.help("compile the program from its source"));
    }
    Ok(())
}

/// Tiles with the same units may differ in their latencies, so a guess could give wrong code.
fn read_for_own_tile<'t>(
    source: &Source,
    options: &Options<'t>,
    target: &'t Target,
) -> Result<(Listing, &'t Target)> {
    let ask = |cause: String| {
        Error::new(cause).help("name the tile that it was written for with `--from TILE`")
    };
    let stamp = asm::stamp_in(source).filter(|_| options.listing_tile.is_none());
    let known = if options.listing_tile.is_some() {
        options.listing_tile.as_slice()
    } else {
        options.known_tiles
    };
    let mut fitting = Vec::new();
    for (index, &tile) in known.iter().chain([&target]).enumerate() {
        let is_candidate = index < known.len()
            || options.listing_tile.is_none() && (stamp.is_some() || fitting.is_empty());
        if is_candidate
            && asm::is_for(source, tile)?
            && stamp.is_none_or(|stamp| stamp == asm::stamp(tile))
        {
            fitting.push(tile);
        }
    }
    let Some((first, others)) = fitting.split_first() else {
        return Err(ask(match options.listing_tile {
            Some(tile) => format!(
                "the listing is for a tile with other units than `{}`",
                tile.name
            ),
            None => "the listing is for neither the target nor a built-in tile".to_owned(),
        }));
    };
    if let Some(other) = others
        .iter()
        .find(|other| asm::stamp(other) != asm::stamp(first))
    {
        return Err(ask(format!(
            "both `{}` and `{}` have the listing's units",
            first.name, other.name
        )));
    }
    // These run a listing alike, though their links may not all allow it.
    let read = |&tile| asm::read_legal(source, tile).map(|listing| (listing, tile));
    read(first).or_else(|error| others.iter().find_map(|tile| read(tile).ok()).ok_or(error))
}
