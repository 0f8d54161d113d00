//! Assembly, to run and to schedule again.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| bowyer_fuzz::listing(text));
