//! How Kudzul-C differs from C: the names that it predefines, and the error for what it lacks.

use super::types::Integer;
use bowyer_ir::diagnostics::{Error, Source};

/// What the standard headers would define, since none is read.
pub const STANDARD_TYPES: [(&str, Integer); 13] = [
    ("bool", Integer::BOOL),
    ("int8_t", Integer::new(true, 8)),
    ("int16_t", Integer::new(true, 16)),
    ("int32_t", Integer::new(true, 32)),
    ("int64_t", Integer::new(true, 64)),
    ("uint8_t", Integer::new(false, 8)),
    ("uint16_t", Integer::new(false, 16)),
    ("uint32_t", Integer::new(false, 32)),
    ("uint64_t", Integer::new(false, 64)),
    ("size_t", Integer::UNSIGNED),
    ("ptrdiff_t", Integer::INT),
    ("intptr_t", Integer::INT),
    ("uintptr_t", Integer::UNSIGNED),
];
pub const STANDARD_CONSTANTS: [(&str, i32); 3] = [("false", 0), ("true", 1), ("NULL", 0)];

pub fn unsupported(source: &Source, site: &str, feature: &str) -> Error {
    let error = source.error_in(site, format!("Kudzul-C has no {feature}"));
    error.help("a file whose name ends in .c is compiled as full C")
}
