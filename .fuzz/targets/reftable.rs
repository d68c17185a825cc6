#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| redraft::internals::fuzz::reftable(input));
