//! `fail.log` and baselines.
#![no_main]

use testtool::record::Baseline;
use testtool::report::logs;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for id in logs::failed_ids(bytes).unwrap() {
        assert!(!id.as_str().contains(['\n', '\r', '\x1b']));
    }
    let written = |baseline: Baseline| {
        let mut written = Vec::new();
        baseline.write(&mut written).unwrap();
        written
    };
    if let Ok(baseline) = Baseline::parse(bytes) {
        let entries = |text: &[u8]| text.split(|byte| *byte == b'\n').filter(|l| !matches!(l, [] | [b'#', ..])).count();
        let once = written(baseline);
        assert_eq!(entries(&written(Baseline::parse(&once).unwrap())), entries(&once));
    }
});
