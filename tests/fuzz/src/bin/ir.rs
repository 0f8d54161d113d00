//! The text form of the IR.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| bowyer_fuzz::program("ir", text));
