//! Images, with and without their checksums repaired.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| bowyer_fuzz::image(bytes));
