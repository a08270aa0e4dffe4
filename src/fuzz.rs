//! Properties that hold for any bytes. `.fuzz/` drives them with libFuzzer, and the tests below
//! with seeded input.

use std::path::Path;

use crate::config::Config;
use crate::header::{self, Source, Vocabulary};
use crate::judge;
use crate::model::{BuildStatus, Level, Trace, Verdict};
use crate::process::{ExitStatus, ProcessOutput};
use crate::record::Baseline;
use crate::report::logs;
use crate::toolchain::fpc::patch::{Copying, Patch};
use crate::toolchain::{self, fpc, go, mettle};

/// `--mode` and `--modeswitch` keep every line where it is.
pub fn patcher(bytes: &[u8]) {
    let patch = Patch { mode: "objfpc".parse().ok(), switches: vec!["result-".parse().unwrap()] };
    let patched = patch.apply(bytes, "nowhere".as_ref(), Copying::IfChanged).source.unwrap();
    let lines = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count();
    assert_eq!(lines(&patched), lines(bytes));
}

/// Any edit of a compiler's source is mapped only to lines that have code, which here are the even
/// ones.
pub fn edits(bytes: &[u8]) {
    let (old, new) = bytes.split_at(bytes.len() / 2);
    assert!(crate::coverage::lines_of_any_edit(old, new).iter().all(|line| line % 2 == 0));
}

/// A source gives a spec or an error, in printable text, in every language and dialect.
pub fn sources(bytes: &[u8]) {
    let suite_root = Path::new("suite");
    for language in toolchain::languages(&Config::default()).unwrap() {
        let vocabulary = Vocabulary::default();
        let source = Source::new(Path::new("suite/t.x"), &language, suite_root, &vocabulary);
        let others =
            toolchain::dialects().map(|dialect| (dialect.open)(suite_root).read(bytes, &source));
        for parsed in others.chain([header::read(bytes, &source)]) {
            assert_eq!(
                parsed.spec.is_none(),
                parsed.problems.iter().any(|problem| problem.level == Level::Error)
            );
            let tags = parsed.spec.map(|spec| spec.tags());
            for shown in parsed
                .problems
                .iter()
                .map(|problem| &problem.message)
                .chain(&tags)
                .chain(&parsed.subtests)
            {
                assert!(!shown.contains(|c: char| c.is_control() && c != '\t'), "{shown:?}");
            }
        }
    }
}

/// Ids from `fail.log` are printable, and a baseline keeps its entries when it is written again.
pub fn stored_files(bytes: &[u8]) {
    for id in logs::failed_ids(bytes).unwrap() {
        assert!(!id.as_str().contains(['\n', '\r', '\x1b']));
    }
    let written = |baseline: Baseline| {
        let mut written = Vec::new();
        baseline.write(&mut written).unwrap();
        written
    };
    let entries = |text: &[u8]| {
        text.split(|byte| *byte == b'\n').filter(|line| !matches!(line, [] | [b'#', ..])).count()
    };
    if let Ok(baseline) = Baseline::parse(bytes) {
        let once = written(baseline);
        assert_eq!(entries(&written(Baseline::parse(&once).unwrap())), entries(&once));
    }
}

/// Whatever a tool prints, exit 1 is never a success.
pub fn tool_output(bytes: &[u8]) {
    let finished = ProcessOutput::recorded(ExitStatus::Exited(1), bytes, bytes);
    for read in [fpc::output::read_build, mettle::output::read_build, go::output::read_go] {
        assert_ne!(read(1, &finished).unwrap().status, BuildStatus::Accepted);
    }
    for read in [mettle::output::read_tests, go::harness::read] {
        let subtests = judge::harness(
            &["a".into()],
            read(&finished).unwrap(),
            &finished.exit_status,
            None,
            false,
        );
        assert!(subtests.iter().any(|subtest| subtest.outcome.verdict == Verdict::Fail));
    }
    let trace = Trace { function: "f".into(), args: Vec::new(), returns: None };
    assert!(mettle::output::read_trace(&trace, &finished).is_err());
    go::output::read_mvm(1, &finished);
    go::output::mvm_error_text(&finished);
    let (left, right) = bytes.split_at(bytes.len() / 2);
    assert_eq!(judge::difference(left, right).unwrap().is_none(), left == right);
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_property_of_edits_holds_for_seeded_input() {
        let pieces: Vec<_> = "{|}|(|)|;|\n|\n  |f|f(){|fn f(){|func f(){|procedure f;|begin|end;|var|a:b|else|inline;|#if|#else|{$if}|{$else}|class|=|uses|forward;".split('|').collect();
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let words = (0..random.usize(..40)).map(|_| pieces[random.usize(..pieces.len())]);
            super::edits(Vec::from_iter(words).join(" ").as_bytes());
        }
    }
    #[test]
    fn the_properties_hold_for_seeded_input() {
        let pieces: Vec<_> = "{|}|//|{$mode x}|%FAIL|%OPT=|\"|'|~ ERROR |CHECK: |[[|]]|A:|{{|}}|RUN:|\n|\r| |é|\x1b|#|a phase=run|[t] [FAIL] a| exit=1|a.pp(1,1) Error: |--- PASS: a|=== RUN a|test a ... ok|package main|func |Output:".split('|').collect();
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let text: String =
                (0..random.usize(..16)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for property in
                [super::patcher, super::sources, super::stored_files, super::tool_output]
            {
                property(text.as_bytes());
            }
        }
    }
}
