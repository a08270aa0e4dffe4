//! What compilers and test harnesses print.
#![no_main]

use testtool::judge;
use testtool::model::{BuildStatus, Trace, Verdict};
use testtool::process::{Ending, Finished};
use testtool::toolchain::{fpc, go, mettle};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let finished = Finished::recorded(Ending::Exited(1), bytes, bytes);
    for read in [fpc::output::read_build, mettle::output::read_build, go::output::read_go] {
        assert_ne!(read(1, &finished).unwrap().status, BuildStatus::Accepted);
    }
    for read in [mettle::output::read_tests, go::harness::read] {
        let parts = judge::harness(&["a".into()], read(&finished).unwrap(), &finished.ending, None, false);
        assert!(parts.iter().any(|part| part.outcome.verdict == Verdict::Fail));
    }
    let trace = Trace { function: "f".into(), args: Vec::new(), returns: None };
    assert!(mettle::output::read_trace(&trace, &finished).is_err());
    go::output::read_mvm(1, &finished);
    go::output::mvm_error_text(&finished);
    let (left, right) = bytes.split_at(bytes.len() / 2);
    assert_eq!(judge::difference(left, right).unwrap().is_none(), left == right);
});
