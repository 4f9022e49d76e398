//! Reads a file of any format. The seeds decide which reader is explored.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| prefixlint::fuzzing::read(bytes));
