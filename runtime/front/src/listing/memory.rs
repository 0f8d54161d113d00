//! The memory that a listing owns, and the words of it that can be variables instead.

use super::flow::{Flow, Input, Operation, Statement, Variable};
use crate::tile_code::DEFAULT_RESERVED;
use bowyer_ir::Parameter;
use bowyer_machine::asm::{Listing, argument_registers};
use bowyer_model::{DataType, Effect, Isa, Target, Width};
use std::collections::{BTreeMap, BTreeSet};

/// What the listing reserves, and whatever else it plainly uses. New spills must go above.
pub fn owned_bytes(flow: &Flow, listing: &Listing, tile: &Target, isa: &Isa) -> u32 {
    let memory = tile.datapath.memory;
    let data = listing
        .data
        .iter()
        .map(|(address, bytes)| address + bytes.len() as u32);
    let mut owned = data.fold(listing.reserved, u32::max);
    for access in accesses(flow, isa) {
        let end = match fixed_bytes(access, isa) {
            Some((address, size)) => address.checked_add(size).filter(|&end| end <= memory),
            // Bach's listings reserve nothing, and address their variables from `local_base`.
            None => (listing.reserved == 0).then_some(DEFAULT_RESERVED.min(memory / 2)),
        };
        let is_kept = |&end: &u32| tile.datapath.reserved.overlaps(u64::from(end) - 1, 1);
        owned = owned.max(end.filter(|end| !is_kept(end)).unwrap_or(0));
    }
    owned
}

/// The new tile may pass more arguments in memory, on top of bytes that the listing counts on.
pub fn restore_under_arguments(
    flow: &mut Flow,
    listing: &Listing,
    owned: u32,
    tile: &Target,
    target: &Target,
) {
    let in_memory = |tile: &Target| {
        let count = tile.isa.hidden_arguments.len() + listing.arguments.len();
        4 * (count - argument_registers(tile).take(count).count()) as u32
    };
    let image = Image::new(listing);
    let stores = (in_memory(tile)..in_memory(target).min(owned))
        .step_by(4)
        .map(|address| {
            let value = Input::Immediate(image.read(address, 4) as u32);
            Statement::word_access(tile.isa.roles.store, Some(value), address, None)
        });
    flow.nodes[Flow::START].statements.extend(stores);
}

/// Makes a variable of each word that is only ever accessed whole and by its number.
///
/// That is right only if no computed address reaches one, which is for the caller to prove. `None`
/// if there is nothing to promote, or if that proof is sure to fail.
pub fn promote(
    flow: &Flow,
    listing: &Listing,
    owned: u32,
    tile: &Target,
    isa: &Isa,
) -> Option<(Flow, Slots)> {
    let has_arrays = listing
        .arguments
        .iter()
        .any(Parameter::lies_in_local_memory);
    if !has_arrays && accesses(flow, isa).any(|access| fixed_bytes(access, isa).is_none()) {
        return None;
    }
    let (mut promoted, image) = (flow.clone(), Image::new(listing));
    let mut variables = BTreeMap::new();
    let mut first_values = Vec::new();
    for (address, size) in slots(flow, owned, isa) {
        let is_kept = tile.datapath.reserved.overlaps(address.into(), size.into());
        if !is_kept && let Ok(value) = u32::try_from(image.read(address, size)) {
            let to = promoted.variables.push(());
            variables.insert((address, size), to);
            first_values.push(Statement::Move {
                to,
                from: Input::Immediate(value),
            });
        }
    }
    for statement in promoted
        .nodes
        .values_mut()
        .flat_map(|node| &mut node.statements)
    {
        if let Statement::Operation { to, operation } = statement
            && let Some(&slot) = fixed_bytes(operation, isa).and_then(|bytes| variables.get(&bytes))
        {
            *statement = match (*to, operation.operands[0]) {
                (Some(to), _) => Statement::Move {
                    to,
                    from: Input::Variable(slot),
                },
                (None, Input::Variable(from)) if operation.data_type != DataType::Word => {
                    Statement::Narrow {
                        to: slot,
                        from,
                        width: Width::Scalar,
                    }
                }
                (None, from) => Statement::Move { to: slot, from },
            };
        }
    }
    promoted.drop_needless_narrowing(isa);
    promoted.nodes[Flow::START]
        .statements
        .splice(0..0, first_values);
    (!variables.is_empty()).then_some((promoted, Slots(variables)))
}

/// The promoted words, by address and size.
pub struct Slots(BTreeMap<(u32, u32), Variable>);

impl Slots {
    pub fn overlap(&self, address: u32, size: u32) -> bool {
        let last = self
            .0
            .range(..(address.saturating_add(size), 0))
            .next_back();
        last.is_some_and(|(&(start, length), _)| start + length > address)
    }
}

/// The address and size of each aligned word that no access of another shape touches.
fn slots(flow: &Flow, owned: u32, isa: &Isa) -> Vec<(u32, u32)> {
    let is_whole = |access: &Operation| {
        matches!(
            access.data_type,
            DataType::S32 | DataType::U32 | DataType::Word
        )
    };
    let shapes: BTreeSet<_> = accesses(flow, isa)
        .filter_map(|access| Some((fixed_bytes(access, isa)?, is_whole(access))))
        .filter(|&((address, size), _)| address.is_multiple_of(size) && address < owned)
        .collect();
    let stands_alone = |&(address, size): &(u32, u32)| {
        // No access is longer than 16 bytes.
        let near =
            ((address.saturating_sub(15), 0), false)..((address.saturating_add(size), 0), false);
        shapes.range(near).all(|&((start, length), whole)| {
            start.saturating_add(length) <= address || whole && (start, length) == (address, size)
        })
    };
    let inside = |&(address, size): &(u32, u32)| size <= owned - address;
    shapes
        .iter()
        .map(|&(bytes, _)| bytes)
        .filter(inside)
        .filter(stands_alone)
        .collect()
}

fn accesses<'a>(flow: &'a Flow, isa: &'a Isa) -> impl Iterator<Item = &'a Operation> {
    flow.operations().filter(|it| {
        matches!(
            isa.operation(it.opcode).effect(),
            Effect::Load | Effect::Store
        )
    })
}

/// The address and size of a plain load or store whose base and offset are immediates.
fn fixed_bytes(access: &Operation, isa: &Isa) -> Option<(u32, u32)> {
    let is_plain = [isa.roles.load, isa.roles.store].contains(&access.opcode);
    let [base, offset] = access.operands.last_chunk().filter(|_| is_plain)?;
    Some((
        base.immediate()?.wrapping_add(offset.immediate()?),
        access.data_type.bytes(),
    ))
}

/// Memory at the start, as far as it is not zero.
struct Image(Vec<u8>);

impl Image {
    fn new(listing: &Listing) -> Self {
        let mut image = Vec::new();
        for (address, bytes) in &listing.data {
            let start = *address as usize;
            image.resize(image.len().max(start + bytes.len()), 0);
            image[start..][..bytes.len()].copy_from_slice(bytes);
        }
        Image(image)
    }

    fn read(&self, address: u32, size: u32) -> u128 {
        let bytes = self.0.iter().skip(address as usize).take(size as usize);
        bytes.rfold(0, |bits, &byte| bits << 8 | u128::from(byte))
    }
}
