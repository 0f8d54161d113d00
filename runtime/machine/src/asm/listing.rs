//! A whole listing, and how control passes between its bundles.

use super::instruction::{Instruction, Kind, Operand};
use bowyer_ir::{Parameter, ResultArea};
use bowyer_model::Target;

/// The version of the text form, as `.format` gives it.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub arguments: Vec<Parameter>,
    /// Bytes from address 0 that are the program's. Array arguments go above.
    pub reserved: u32,
    /// Initial bytes, by address.
    pub data: Vec<(u32, Vec<u8>)>,
    /// The first bytes of common memory. Array arguments go above.
    pub common: Vec<u8>,
    /// Where the return value lies at the end.
    pub result: Option<ResultArea>,
    pub bundles: Vec<Vec<Instruction>>,
    /// Names for people, by ascending bundle. They are printed as comments.
    pub labels: Vec<(u32, String)>,
}

impl Listing {
    /// Puts each bundle in unit order, which is the order of its prints, with the buses last.
    pub fn sort_bundles(&mut self) {
        for bundle in &mut self.bundles {
            bundle.sort_by_key(|instruction| instruction.kind.subunit());
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.bundles.iter().flatten()
    }

    /// The buses that are undefined after `bundle`, though a bundle that may come next reads them.
    pub fn lapsing_buses(&self, bundle: usize, target: &Target) -> Vec<u16> {
        if target.datapath.bus_holds {
            return Vec::new();
        }
        let read = self
            .successors(bundle, target)
            .flat_map(|next| self.buses_read(next));
        let mut buses: Vec<_> = read.filter(|&bus| !self.writes_bus(bundle, bus)).collect();
        buses.sort_unstable();
        buses.dedup();
        buses
    }

    pub fn writes_bus(&self, bundle: usize, bus: u16) -> bool {
        self.bundles[bundle]
            .iter()
            .any(|it| it.kind == Kind::Global { bus })
    }

    pub(crate) fn buses_read(&self, bundle: usize) -> impl Iterator<Item = u16> {
        let operands = self.bundles[bundle].iter().flat_map(|it| &it.operands);
        operands.filter_map(|operand| match operand {
            Operand::Bus(bus) => Some(*bus),
            _ => None,
        })
    }

    /// The bundles that may run right after this one.
    pub(crate) fn successors(&self, bundle: usize, target: &Target) -> impl Iterator<Item = usize> {
        let branch = self.bundles[bundle].iter().find_map(|it| {
            Some((
                it.branch_target(target)? as usize,
                it.fixed_direction(target, None),
            ))
        });
        let (taken, falls) = match branch {
            None | Some((_, Some(false))) => (None, true),
            Some((to, direction)) => (Some(to), direction.is_none()),
        };
        let next = taken.into_iter().chain(falls.then_some(bundle + 1));
        next.filter(|&next| next < self.bundles.len())
    }
}
