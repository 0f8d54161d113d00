//! Symbols as the source spells them. C++ mangles a function's scope and types into its symbol.

use super::lexer::unescape_name;
use cpp_demangle::{DemangleOptions, Symbol};
use std::fmt::{self, Write};

/// Nested templates can make a name grow exponentially, so it is cut after this many bytes.
const MAX_NAME_BYTES: usize = 200;

/// Such as `Filter::step`. Any symbol that is not C++'s stays as it is.
pub fn short_name(symbol: &str) -> String {
    match symbol {
        _ if symbol.starts_with("_GLOBAL__") || symbol.starts_with("__cxx_global_var_init") => {
            "static initialisation".into()
        }
        _ if symbol.starts_with("__cxx_global_array_dtor") => "static destruction".into(),
        _ => demangle(symbol, DemangleOptions::new().no_params().no_return_type()),
    }
}

/// Such as `Filter::step(int, short const*)`, which tells overloads apart.
pub fn full_name(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_return_type())
}

fn demangle(symbol: &str, options: DemangleOptions) -> String {
    let mangled = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok());
    let mut name = Bounded(String::new());
    match mangled.flatten() {
        Some(mangled) if mangled.structured_demangle(&mut name, &options).is_ok() => name.0,
        _ if name.0.len() >= MAX_NAME_BYTES => name.0 + "...",
        _ => unescape_name(symbol),
    }
}

/// Takes text until it has [`MAX_NAME_BYTES`] bytes.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() >= MAX_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}
