//! Cuts a tile's Verilog into the modules that are synthesised one by one.

use std::collections::{BTreeMap, BTreeSet};

/// It stays a black box.
pub const SRAM: &str = "tile_sram";

/// The name under which every module is synthesised, so that alike units share a cached result.
const OWN_NAME: &str = "subject";

/// These are too small to be worth a run, or gain from the logic round them.
const INLINED: [&str; 10] = [
    "tile_access",
    "tile_delay",
    "tile_flag_delay",
    "tile_float_round",
    "tile_float_unpack",
    "tile_multiplier_loop",
    "tile_multiplier_tree",
    "tile_recurrence",
    "tile_recurrence_steps",
    "tile_spread",
];

/// A module with values for its parameters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Variant {
    pub module: String,
    pub parameters: BTreeMap<String, u64>,
}

/// Each module's text by its name. Comments are left out, since they cite a tile's own file.
pub struct Source(BTreeMap<String, String>);

/// All that Yosys needs for one variant.
pub struct Files {
    /// The module, those that are inlined, and a module `stub` that sets its parameters.
    pub module: String,
    /// The headers of the others that it uses.
    pub ports: String,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
}

impl Source {
    pub fn new(verilog: &str) -> Source {
        let (mut modules, mut text) = (BTreeMap::new(), String::new());
        for line in verilog.lines() {
            let line = line.split("//").next().unwrap_or_default().trim_end();
            if line.starts_with("module ") || !text.is_empty() && !line.is_empty() {
                text.extend([line, "\n"]);
            }
            if line == "endmodule" {
                let name = words(&text).nth(1).unwrap_or_default().to_owned();
                modules.insert(name, std::mem::take(&mut text));
            }
        }
        Source(modules)
    }

    pub fn of(&self, variant: &Variant) -> Files {
        let own = self.0[&variant.module].replacen(&variant.module, OWN_NAME, 1);
        let (mut used, mut open) = (BTreeSet::new(), vec![&own]);
        while let Some(text) = open.pop() {
            for (name, text) in words(text).filter_map(|it| self.0.get_key_value(it)) {
                if used.insert(name) && INLINED.contains(&name.as_str()) {
                    open.push(text);
                }
            }
        }
        let (mut module, mut ports) = (own.clone(), String::new());
        for name in used {
            match self.0[name].split_once("\n);\n") {
                Some((header, _)) if !INLINED.contains(&name.as_str()) => {
                    ports.extend([header, "\n);\nendmodule\n"]);
                }
                _ => module += &self.0[name],
            }
        }
        let values = variant.parameters.iter();
        let values = Vec::from_iter(values.map(|(name, value)| format!(".{name}({value})")));
        let values = values.join(", ");
        module += &format!("module stub;\n  {OWN_NAME} #({values}) it ();\nendmodule\n");
        Files { module, ports }
    }
}
