//! Bach's IL.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| bowyer_fuzz::program("il", text));
