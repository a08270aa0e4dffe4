#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| testtool::fuzz::tool_output(bytes));
