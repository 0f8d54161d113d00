//! One module as the library's gates, and how it is read from what Yosys writes.

use super::source::Variant;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A wire of one bit. The first two are the constants.
pub type Net = u32;
pub const FALSE: Net = 0;
pub const TRUE: Net = 1;

/// Each port's nets, the least significant first.
pub type Ports = BTreeMap<String, Vec<Net>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Module {
    pub nets: Net,
    pub inputs: Ports,
    pub outputs: Ports,
    /// Each has its function's truth table, its inputs and its output.
    pub gates: Vec<(u16, Vec<Net>, Net)>,
    /// Each has its input and its output. All are on the one clock.
    pub flip_flops: Vec<(Net, Net)>,
    pub instances: Vec<Instance>,
}

#[derive(Serialize, Deserialize)]
pub struct Instance {
    pub name: String,
    pub variant: Variant,
    pub ports: Ports,
}

#[derive(Deserialize)]
struct Design {
    modules: BTreeMap<String, Written>,
}

#[derive(Deserialize)]
struct Written {
    attributes: BTreeMap<String, serde::de::IgnoredAny>,
    ports: BTreeMap<String, Port>,
    cells: BTreeMap<String, Cell>,
}

#[derive(Deserialize)]
struct Port {
    direction: String,
    bits: Vec<Bit>,
}

#[derive(Deserialize)]
struct Cell {
    r#type: String,
    /// In binary.
    parameters: BTreeMap<String, String>,
    connections: BTreeMap<String, Vec<Bit>>,
}

/// A net's number, which is at least 2, or a constant as a string.
type Bit = serde_json::Value;

impl Module {
    /// Reads the top module of `write_json`'s output.
    pub fn from_yosys(json: &[u8]) -> Result<Module, String> {
        let design: Design = serde_json::from_slice(json).map_err(|it| it.to_string())?;
        let mut modules = design.modules.into_values();
        let top = modules.find(|it| it.attributes.contains_key("top"));
        let (top, mut module) = (top.ok_or("it has no top module")?, Module::default());
        module.nets = TRUE + 1;
        for (name, port) in top.ports {
            let nets = module.nets_of(&port.bits);
            match port.direction.as_str() {
                "input" => module.inputs.insert(name, nets),
                _ => module.outputs.insert(name, nets),
            };
        }
        for (name, cell) in top.cells {
            module.add(name, cell)?;
        }
        Ok(module)
    }

    fn nets_of(&mut self, bits: &[Bit]) -> Vec<Net> {
        let net = |bit: &Bit| bit.as_u64().map_or(Net::from(bit == "1"), |it| it as Net);
        let nets = Vec::from_iter(bits.iter().map(net));
        self.nets = nets.iter().fold(self.nets, |count, it| count.max(it + 1));
        nets
    }

    fn add(&mut self, name: String, cell: Cell) -> Result<(), String> {
        let ports = cell.connections.into_iter();
        let ports = Ports::from_iter(ports.map(|(name, bits)| (name, self.nets_of(&bits))));
        // The pins are in the order of their names.
        let pins = Vec::from_iter(ports.values().flatten().copied());
        let truth = cell.r#type.strip_prefix("gate").map(str::parse);
        match (cell.r#type.as_str(), truth, &pins[..]) {
            (_, Some(Ok(truth)), [inputs @ .., output]) => {
                self.gates.push((truth, inputs.into(), *output));
            }
            ("$_DFF_P_", _, &[_, input, output]) => self.flip_flops.push((input, output)),
            (module, ..) if module.starts_with("tile_") => {
                let mut parameters = BTreeMap::new();
                for (name, digits) in cell.parameters {
                    let value = u64::from_str_radix(&digits, 2).map_err(|it| it.to_string())?;
                    parameters.insert(name, value);
                }
                let module = module.into();
                self.instances.push(Instance {
                    name,
                    variant: Variant { module, parameters },
                    ports,
                });
            }
            (other, ..) => return Err(format!("it has a cell of the type {other}")),
        }
        Ok(())
    }
}
