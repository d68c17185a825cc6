#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| redraft::internals::fuzz::check_files(input));
