//! A tile's sequencers, and the clusters of them that compiled code runs as separate streams.

use crate::{Datapath, Encoding, Grammar, Origins, SlotKind, Table, Tables, Target, UnitId};

/// A set of sequencers, with a bit for each.
pub type Sequencers = u32;

pub const MOST_SEQUENCERS: u16 = 16;

/// An instruction set has at most so many states with a bit for each sequencer.
pub const MOST_FLAGS: usize = 4;

/// Sequencers whose units, with a share of the buses, are a valid tile by themselves.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    pub sequencers: Sequencers,
    /// For each unit and each bus of `datapath`, its number in the whole tile.
    pub units: Table<UnitId>,
    pub buses: Table<u16>,
    pub datapath: Datapath,
    pub tables: Tables,
    pub grammar: Grammar,
    pub encoding: Encoding,
}

impl Datapath {
    pub fn sequencers(&self) -> u16 {
        let last = self.units.iter().map(|it| it.sequencer).max();
        last.unwrap_or(0) + 1
    }

    pub fn all_sequencers(&self) -> Sequencers {
        (1 << self.sequencers()) - 1
    }
}

#[doc(hidden)]
impl Target {
    /// The unit that branches for each sequencer.
    pub fn branch_units(&self) -> Vec<UnitId> {
        let units = (0..).zip(&*self.datapath.units);
        let branching = units.filter(|(_, unit)| unit.branches(&self.isa));
        branching.map(|(id, _)| id).collect()
    }

    /// `None` for a bus, which any stream may drive.
    pub fn sequencer_of(&self, slot: SlotKind) -> Option<u16> {
        match slot {
            SlotKind::Main(unit) | SlotKind::Write(unit) => Some(self.unit(unit).sequencer),
            SlotKind::Global(_) => None,
        }
    }

    /// One of its clusters, as a tile that has no other units.
    pub fn cluster_tile(&self, cluster: &Cluster) -> Target {
        let origin = |&unit: &UnitId| self.origins.units[usize::from(unit)].clone();
        Target {
            name: self.name.clone(),
            isa: self.isa.clone(),
            datapath: cluster.datapath.clone(),
            tables: cluster.tables.clone(),
            grammar: cluster.grammar.clone(),
            encoding: cluster.encoding.clone(),
            clusters: Table::default(),
            origins: Origins {
                units: cluster.units.iter().map(origin).collect(),
                ..self.origins.clone()
            },
        }
    }
}
