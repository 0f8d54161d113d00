//! One tile with its instruction set, and all that is derived from the two.

use crate::{
    Cluster, DataType, Datapath, Encoding, Grammar, Isa, Name, Opcode, OperandKind, Placement,
    Register, StateFile, StateId, Storage, Table, Tables, Unit, UnitId, UnitType,
};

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
    /// The assembler and the hardware's decoder read this.
    #[doc(hidden)]
    pub encoding: Encoding,
    /// Iteration mapping reads this. It is empty unless the tile can run several compiled streams.
    #[doc(hidden)]
    pub clusters: Table<Cluster>,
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

    /// Whether the unit runs the operation at one of that operation's types.
    pub fn runs(&self, unit: UnitId, opcode: Opcode, data_type: DataType) -> bool {
        self.unit(unit).runs(&self.isa, opcode, data_type)
    }

    /// The units that run the operation at this type.
    pub fn placements(
        &self,
        opcode: Opcode,
        data_type: DataType,
    ) -> impl Iterator<Item = &Placement> + Clone {
        self.tables.placements_at(&self.isa, opcode, data_type)
    }

    pub fn latency(&self, unit: UnitId, opcode: Opcode) -> u16 {
        self.unit(unit).latency_of(&self.isa, opcode)
    }

    pub fn occupancy(&self, unit: UnitId, opcode: Opcode) -> u16 {
        self.unit(unit).occupancy_of(&self.isa, opcode)
    }

    /// The cycles until the operation's write to a destination is visible.
    pub fn destination_latency(&self, unit: UnitId, opcode: Opcode, storage: Storage) -> u16 {
        self.unit(unit)
            .destination_latency(&self.isa, opcode, storage)
    }

    /// The registers that a unit means when it names this state.
    pub fn state_file(&self, state: StateId, unit: UnitId) -> StateFile {
        self.isa.state_file(state, unit)
    }

    /// Every state's registers that the tile has.
    pub fn state_files(&self) -> Vec<StateFile> {
        self.datapath.state_files(&self.isa)
    }

    /// As its `Display` gives it, but with a state's name, as in `acc3_0` for unit 3's or `lc_0`.
    pub fn register_name(&self, register: Register) -> String {
        let Register::State(StateFile { state, owner }, index) = register else {
            return register.to_string();
        };
        let owner = owner.map(|it| it.to_string()).unwrap_or_default();
        format!("{}{owner}_{index}", self.isa.state(state).name)
    }

    /// Whether an immediate, as the operand with this index, is one of the few long ones that a
    /// bundle may have.
    pub fn is_long(&self, opcode: Opcode, data_type: DataType, index: usize, value: u32) -> bool {
        let operation = self.isa.operation(opcode);
        let operand = || operation.meaning.parameters[index].data_type(data_type);
        (self.datapath.immediates).is_some_and(|limit| {
            operation.operands[index] != OperandKind::Label && limit.is_long(operand(), value)
        })
    }
}
