//! Lists and strings that can be static, so that a built-in tile needs no loading.

use std::borrow::Cow;

/// Borrowed in generated code, owned when loaded from YAML.
pub type Table<T> = Cow<'static, [T]>;
/// Borrowed in generated code, owned when loaded from YAML.
pub type Name = Cow<'static, str>;
