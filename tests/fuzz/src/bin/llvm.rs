//! LLVM's textual IR.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| bowyer_fuzz::program("ll", text));
