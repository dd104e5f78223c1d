//! The checks are an example of the formats crate, so that every build of the tests compiles them.
#![no_main]

#[expect(dead_code, reason = "the example's `main`")]
#[path = "../../crates/formats/examples/fuzz_input.rs"]
mod fuzz_input;

libfuzzer_sys::fuzz_target!(|data: &[u8]| fuzz_input::check(data));
