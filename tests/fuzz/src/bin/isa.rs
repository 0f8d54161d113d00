//! Instruction set files.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| bowyer_fuzz::isa(text));
