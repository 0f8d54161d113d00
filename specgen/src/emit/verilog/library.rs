//! The modules that are written by hand, and are the same for every tile.

use super::module::words;
use std::collections::BTreeSet;

macro_rules! modules {
    ($($folder:literal: $($name:literal)*;)*) => {
        &[$($((concat!("tile_", $name), include_str!(concat!($folder, "/", $name, ".v"))),)*)*]
    };
}

/// Each module's name and text.
pub const MODULES: &[(&str, &str)] = modules! {
    "parts": "host" "control" "fetch" "streams" "file" "flag_delay" "access" "load_port" "store_port" "spread" "turns"
        "banked_way" "sram" "copier" "hub" "common_memory";
    "operators": "adder" "adder_word" "counter" "counter_word" "delay" "divider" "divider_lane"
        "float_adder" "float_adder_lane" "float_comparator" "float_comparator_lane"
        "float_divider" "float_divider_lane" "float_multiplier" "float_multiplier_lane"
        "float_root" "float_root_lane" "float_round" "float_unpack" "from_float"
        "from_float_lane" "logic" "multiplier" "multiplier_loop" "multiplier_tree"
        "multiplier_word" "recurrence" "recurrence_steps" "select" "select_word" "shifter"
        "shifter_word" "shuffle" "to_float" "to_float_lane";
};

/// Those that some Verilog instantiates, directly or not.
pub fn needed_by(text: &str) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    let (mut needed, mut open) = (BTreeSet::new(), vec![text]);
    while let Some(text) = open.pop() {
        for word in words(text).filter(|it| it.starts_with("tile_")) {
            let found = MODULES.iter().find(|it| it.0 == word);
            open.extend(found.filter(|it| needed.insert(it.0)).map(|it| it.1));
        }
    }
    MODULES
        .iter()
        .copied()
        .filter(move |it| needed.contains(it.0))
}
