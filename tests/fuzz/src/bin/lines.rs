//! The three formats of plain lines: arrays, profiles and x86-64 sequences.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| bowyer_fuzz::lines(text));
