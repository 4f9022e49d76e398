//! Splits JSON into records.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| prefixlint::fuzzing::split(bytes));
