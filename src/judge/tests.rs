use std::io;
use std::time::Duration;

use super::*;
use crate::model::{
    BuildReport, BuildStatus, Built, Diagnostic, ExpectedDiagnostic, ExpectedExit, Goal,
    HarnessReport, KnownBug, Outcome, Phase, Reason, Severity, Spec, Substrings, SubtestReport,
    SubtestStatus,
};
use crate::process::{ExitStatus, ProcessOutput};

fn summary(outcome: Option<Outcome>) -> String {
    outcome.map_or("go on".into(), |outcome| format!("{} {}", outcome.verdict, outcome.phase))
}

fn built(status: BuildStatus, diagnostics: Vec<Diagnostic>) -> Built {
    Built { report: BuildReport { status, diagnostics }, ..Built::default() }
}

#[test]
fn every_build_status_under_every_goal() {
    use BuildStatus::*;
    let why = String::new;
    let [compile, crash, wanted] = ["FAIL compile", "FAIL compile-crash", "PASS expected-fail"];
    let table = [
        // The verdict under Build, Reject and FailAnyhow.
        (Accepted, ["go on", compile, compile]),
        (Rejected, [compile, wanted, wanted]),
        (Refused(why()), [compile, compile, wanted]),
        (LinkFailed(why()), [compile, compile, wanted]),
        (Unexplained(why()), [compile; 3]),
        (Crashed(why()), [crash; 3]),
        (Broken(why()), ["FAIL environment"; 3]),
        (Miscompiled(why()), ["FAIL verify"; 3]),
        (Recompiled(why()), ["FAIL precompile"; 3]),
        (TimedOut(Duration::ZERO), ["FAIL compile-timeout"; 3]),
        (OutOfMemory(1), ["FAIL compile-memory"; 3]),
    ];
    for (status, expected) in table {
        let verdicts = [Goal::Build, Goal::Reject, Goal::AnyFailure].map(|goal| {
            summary(build(&Spec { goal, ..Spec::default() }, &built(status.clone(), vec![]), "t"))
        });
        assert_eq!(verdicts, expected, "{status:?}");
    }
    let in_unit = Built { in_precompile: true, ..built(Rejected, vec![]) };
    let rejecting = Spec { goal: Goal::Reject, ..Spec::default() };
    assert_eq!(summary(build(&rejecting, &in_unit, "t")), "FAIL precompile");
}

#[test]
fn every_exit_of_a_program() {
    let table = [
        (ExitStatus::Exited(0), 0, "go on"),
        (ExitStatus::Exited(3), 3, "go on"),
        (ExitStatus::Exited(0), 3, "FAIL run"),
        (ExitStatus::Signalled(11), 139, "FAIL run"),
        (ExitStatus::TimedOut(Duration::ZERO), 124, "FAIL run-timeout"),
        (ExitStatus::OutOfMemory(1), 137, "FAIL run-memory"),
        (ExitStatus::NotStarted(String::new()), 127, "FAIL environment"),
    ];
    for (how, code, expected) in table {
        let finished = ProcessOutput::recorded(how.clone(), b"", b"");
        assert_eq!(summary(exit(&ExpectedExit::Code(code), &finished)), expected, "{how:?}");
    }
}

#[test]
fn annotations_and_errors_must_pair_up() {
    let error = |file: &str, line, message: &str| Diagnostic {
        file: file.into(),
        line: Some(line),
        message: message.into(),
        ..Diagnostic::default()
    };
    let wanted = |line, text: &str| ExpectedDiagnostic {
        severity: Some(Severity::Error),
        place: crate::model::Place::Line(line),
        text: text.into(),
    };
    let spec = Spec {
        goal: Goal::Reject,
        diagnostics: vec![wanted(2, "bad"), wanted(2, "bad type")],
        all_errors_annotated: true,
        ..Spec::default()
    };
    let reasons = |errors| {
        build(&spec, &built(BuildStatus::Rejected, errors), "/d/t.pp").unwrap().reasons.len()
    };
    assert_eq!(reasons(vec![error("d/t.pp", 2, "a bad type"), error("t.pp", 2, "bad name")]), 0);
    assert_eq!(reasons(vec![error("t.pp", 2, "bad type")]), 1);
    assert_eq!(reasons(vec![error("t.pp", 2, "bad type"), error("t.pp", 3, "bad")]), 2);
    assert_eq!(reasons(vec![error("t.pp", 2, "bad type"), error("inc/t.pp", 2, "bad")]), 2);
    assert_eq!(reasons(vec![error("./t.pp", 2, "bad type"), error("t.pp", 2, "bad name")]), 0);
}

#[test]
fn one_wrong_line_in_a_long_text_is_one_hunk() {
    let old: String = (0..10_000).map(|n| format!("line {n}\n")).collect();
    for new in [old.replace("line 7\n", "a much longer line\n"), old.replace("line 7\n", "")] {
        let diff = difference(old.as_bytes(), new.as_bytes()).unwrap().unwrap().unified;
        assert!(
            diff.matches("@@ -").count() == 1 && diff.ends_with("were not compared ...]"),
            "{diff}"
        );
    }
}

#[test]
fn long_streams_are_checked_to_their_end() {
    let long = "line\n".repeat(200_000);
    let (old, new) = (long.clone() + "old\n", long + "new\n");
    let diff = difference(old.as_bytes(), io::BufReader::new(new.as_bytes())).unwrap().unwrap();
    assert_eq!(diff.unified, "@@ -199998,4 +199998,4 @@\n line\n line\n line\n-old\n+new");
    assert_eq!(difference(old.as_bytes(), old.as_bytes()).unwrap(), None);

    let straddling = "x".repeat(256 * 1024 - 2) + "needle";
    let wanted =
        Substrings { has: vec![b"needle".into()], lacks: vec![b"xne".into(), b"hay".into()] };
    let reasons = substrings(&wanted, ["HAS", "LACKS"], Ok(straddling.as_bytes()));
    assert_eq!(reasons, [Reason::TextFound { flag: "LACKS", text: "xne".into() }]);
    assert_eq!(
        substrings(&wanted, ["HAS", "LACKS"], Err::<&[u8], _>(io::Error::other("gone"))).len(),
        1
    );
}

#[test]
fn a_harness_that_ends_badly_never_leaves_only_passes() {
    let verdicts = |statuses: &[SubtestStatus], completed, code| {
        let names = ["a", "b"].map(String::from);
        let subtests = names.iter().zip(statuses).map(|(name, &status)| SubtestReport {
            name: name.clone(),
            status,
            ..SubtestReport::default()
        });
        let report = HarnessReport { subtests: subtests.collect(), completed, transcript: None };
        let judged = harness(&names, report, &ExitStatus::Exited(code), None, false);
        judged
            .iter()
            .map(|subtest| subtest.outcome.verdict.to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    use SubtestStatus::*;
    assert_eq!(verdicts(&[Passed, Passed], true, 0), "PASS PASS");
    assert_eq!(verdicts(&[Passed, Failed], true, 1), "PASS FAIL");
    assert_eq!(verdicts(&[Passed], true, 0), "PASS SKIP");
    assert_eq!(verdicts(&[Passed], false, 0), "PASS FAIL");
    assert_eq!(verdicts(&[Passed, Started], false, 2), "PASS FAIL");
    assert_eq!(verdicts(&[Passed, Passed], true, 1), "FAIL FAIL");
    assert_eq!(verdicts(&[], false, 0), "FAIL FAIL");
}

#[test]
fn a_known_bug_covers_only_what_the_compiler_did_with_the_test() {
    let known_bugs = vec![KnownBug { reason: "bug".into(), functions: None }];
    let spec = Spec { known_bugs, ..Spec::default() };
    let table = [
        (Outcome::pass(Phase::Run, 0), "FAIL unexpected-pass"),
        (
            Outcome::fail(Phase::CompileCrash, 1, Reason::CompilerCrashed(String::new())),
            "XFAIL compile-crash",
        ),
        (Outcome::environment(1, String::new()), "FAIL environment"),
        (Outcome::fail(Phase::Compile, 1, Reason::Refused(String::new())), "FAIL compile"),
        (Outcome::skip(String::new()), "SKIP skip"),
    ];
    for (outcome, expected) in table {
        let mut subtests = [Subtest { report: SubtestReport::default(), outcome }];
        super::known_bugs(&spec, &[], &mut subtests);
        assert_eq!(summary(Some(subtests[0].outcome.clone())), expected);
    }
}
