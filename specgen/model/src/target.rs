//! One tile with its instruction set, and all that is derived from the two.

use crate::{Datapath, Grammar, Isa, Name, Opcode, Table, Tables, Unit, UnitId, UnitType};

/// Everything that the compiler and the simulator know about one tile.
///
/// Its fields are public for generated code to fill in. They are no part of the stable API.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    #[doc(hidden)]
    pub name: Name,
    #[doc(hidden)]
    pub isa: Isa,
    /// The tile as declared. The checker and the simulator read this.
    #[doc(hidden)]
    pub datapath: Datapath,
    /// The tile as expanded. The schedulers read this.
    #[doc(hidden)]
    pub tables: Tables,
    /// Instruction selection reads this.
    #[doc(hidden)]
    pub grammar: Grammar,
    #[doc(hidden)]
    pub origins: Origins,
}

/// Where a target's parts were written, for generated files to cite.
#[derive(Clone, Debug)]
pub struct Origins {
    /// The tile's `isa` key, as written.
    pub isa: Name,
    /// By unit, as `file:line`.
    pub units: Table<Name>,
    /// By opcode, as `file:line`.
    pub operations: Table<Name>,
}

/// A tile is the same tile wherever it was written.
impl PartialEq for Origins {
    fn eq(&self, _: &Origins) -> bool {
        true
    }
}

impl Target {
    /// The `name` in the tile's file.
    pub fn name(&self) -> &str {
        &self.name
    }
}

#[doc(hidden)]
impl Target {
    pub fn unit(&self, unit: UnitId) -> &Unit {
        &self.datapath.units[usize::from(unit)]
    }

    pub fn unit_type(&self, unit: UnitId) -> &UnitType {
        self.isa.unit_type(self.unit(unit).unit_type)
    }

    /// Whether the unit's type has the operation.
    pub fn runs(&self, unit: UnitId, opcode: Opcode) -> bool {
        let unit_type = self.unit(unit).unit_type;
        self.isa.operation(opcode).unit_types.contains(&unit_type)
    }
}
