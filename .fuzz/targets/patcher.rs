//! `--mode` and `--modeswitch` keep every line where it is.
#![no_main]

use testtool::toolchain::fpc::patch::Patch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let patch = Patch { mode: "objfpc".parse().ok(), switches: vec!["result-".parse().unwrap()] };
    let patched = patch.apply(bytes, "nowhere".as_ref(), false).source.unwrap();
    let lines = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count();
    assert_eq!(lines(&patched), lines(bytes));
});
