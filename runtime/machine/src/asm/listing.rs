//! A whole listing, and how control passes between its bundles.

use super::instruction::{Instruction, Kind, Operand};
use bowyer_ir::{Parameter, ResultArea};
use bowyer_model::{Effect, Grid, Target};

/// The version of the text form, as `.format` gives it.
pub const FORMAT: u32 = 1;

/// The word between an instruction's operands and its destinations.
pub const DESTINATIONS: &str = ">";

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub grid: Grid,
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

    /// Whether it runs on several tiles, or calls the grid.
    pub fn uses_grid(&self, target: &Target) -> bool {
        let calls = |it: &Instruction| it.operation(target).is_some_and(|it| it.calls_grid());
        self.grid.tiles() > 1 || self.instructions().any(calls)
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.bundles.iter().flatten()
    }

    /// The buses that are undefined after `bundle`, though a bundle that may come next reads them.
    pub fn lapsing_buses(&self, bundle: usize, target: &Target) -> Vec<u16> {
        if target.datapath.bus_holds {
            return Vec::new();
        }
        let mut buses: Vec<_> = match self.computes_successor(bundle, target) {
            true => (0..target.datapath.buses).collect(),
            false => (self.successors(bundle, target))
                .flat_map(|next| self.buses_read(next))
                .collect(),
        };
        buses.retain(|&bus| !self.writes_bus(bundle, bus));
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

    /// Whether a computed branch may make any bundle the next after this one.
    pub(crate) fn computes_successor(&self, bundle: usize, target: &Target) -> bool {
        (self.bundles[bundle].iter()).any(|it| it.is_computed_branch(target))
    }

    /// The bundles that may run right after this one, but for the targets of a computed branch.
    pub(crate) fn successors(&self, bundle: usize, target: &Target) -> impl Iterator<Item = usize> {
        let Successor { label, falls, .. } = self.successor(bundle, target);
        let next = label.map(|to| to as usize).into_iter();
        (next.chain(falls.then_some(bundle + 1))).filter(|&next| next < self.bundles.len())
    }

    pub fn successor(&self, bundle: usize, target: &Target) -> Successor {
        let branch = (self.bundles[bundle].iter()).find(|it| it.effect(target) == Effect::Branch);
        let is_taken = branch.map_or(Some(false), |it| it.fixed_direction(target, None));
        let branch = branch.filter(|_| is_taken != Some(false));
        Successor {
            label: branch.and_then(|it| it.branch_target(target)),
            falls: is_taken != Some(true),
            is_computed: branch.is_some_and(|it| it.is_computed_branch(target)),
        }
    }
}

/// Where control may go after a bundle.
#[derive(Clone, Copy)]
pub struct Successor {
    pub label: Option<u32>,
    pub falls: bool,
    pub is_computed: bool,
}
