//! The built-in instruction sets, as text.
//!
//! A package can hold only files from its own folder. This folder is therefore a crate, which
//! brings the YAML beside it to `bowyer-specgen` however Bowyer is installed.

/// Each name that a tile's `isa` key may give, with its file's text.
pub const BUILT_IN: &[(&str, &str)] = &[
    ("black-arrow-0.5", include_str!("black-arrow-0.5.yaml")),
    ("dsp-1.0", include_str!("dsp-1.0.yaml")),
    ("grid-1.0", include_str!("grid-1.0.yaml")),
    ("ximd-1.0", include_str!("ximd-1.0.yaml")),
];
