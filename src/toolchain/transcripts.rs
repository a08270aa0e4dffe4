//! The readers of Mettle's and mvm's output, against output recorded from the real tools.

use std::fs;

use crate::judge;
use crate::model::{BuildStatus, HarnessReport, Trace};
use crate::process::{ExitStatus, ProcessOutput};
use crate::toolchain::{go, mettle};

fn repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Reads every transcript of a tool. One without an expectation fails the test.
fn check(
    tool: &str,
    expectations: &[(&str, &str)],
    read: fn(&[&str], i32, ProcessOutput) -> String,
) {
    let directories: Vec<_> =
        fs::read_dir(repository("fixtures/transcripts").join(tool)).unwrap().flatten().collect();
    assert_eq!(directories.len(), expectations.len());
    for (name, expected) in expectations {
        let file = |file_name| {
            fs::read(repository("fixtures/transcripts").join(tool).join(name).join(file_name))
                .unwrap()
        };
        let text = |file_name| String::from_utf8(file(file_name)).unwrap();
        let code = text("exit").trim().parse().unwrap();
        let command = text("cmd");
        let words: Vec<_> =
            command.split_whitespace().skip_while(|word| *word != tool).skip(1).collect();
        let finished =
            ProcessOutput::recorded(ExitStatus::Exited(code), &file("stdout"), &file("stderr"));
        assert_eq!(read(&words, code, finished), *expected, "{name}");
    }
}

fn status(status: &BuildStatus) -> String {
    format!("{status:?}").split('(').next().unwrap().into()
}

fn subtests(report: HarnessReport, finished: &ProcessOutput) -> String {
    let described = judge::harness(&[], report, &finished.exit_status, None, false)
        .into_iter()
        .map(|subtest| {
            let leaks: String = subtest
                .report
                .leaks
                .iter()
                .map(|(bytes, line)| format!(" {bytes}@{}", line.unwrap()))
                .collect();
            let why = subtest
                .outcome
                .reasons
                .first()
                .map(|why| format!(" ({:.36})", why.to_string()))
                .unwrap_or_default();
            format!("{} {}{leaks}{why}", subtest.report.name, subtest.outcome.verdict)
        });
    described.collect::<Vec<_>>().join("; ")
}

fn read_mettle(words: &[&str], code: i32, finished: ProcessOutput) -> String {
    let build = mettle::output::read_build(code, &finished).unwrap();
    let tests = mettle::output::read_tests(&finished).unwrap();
    match words {
        ["--version"] => format!(
            "{:?}",
            mettle::output::read_version(str::from_utf8(finished.stdout.start()).unwrap()).unwrap()
        ),
        ["trace", _, function, args @ ..] => {
            let trace = Trace {
                function: function.to_string(),
                args: args.iter().map(|a| a.to_string()).collect(),
                returns: None,
            };
            mettle::output::read_trace(&trace, &finished)
                .unwrap_or_else(|problem| format!("{problem:.26}"))
        }
        ["test", ..] if tests.completed => subtests(tests, &finished),
        _ if words.contains(&"exec") => {
            judge::exit(&Default::default(), &finished).unwrap().reasons[0].to_string()
        }
        _ => {
            let places = build
                .diagnostics
                .iter()
                .map(|d| format!(" {}{}@{}", d.severity, d.code, d.line.unwrap()));
            status(&build.status) + &places.collect::<String>()
        }
    }
}

#[test]
fn mettle() {
    let failures = "false_condition FAIL (assertion failed: condition was fals); good PASS; \
        has_param FAIL (@test function 'has_param' takes 1 p); nonzero FAIL (returned 3; a test must return 0); \
        wrong_value FAIL (assertion failed: left: 16, right: 1)";
    let trap = "FAIL (crashed: runtime guard trap - null d)";
    let endless = "never_ends FAIL (did not finish within 20000000 steps)";
    let crashes = format!(
        "array_overrun {trap}; divide_by_zero FAIL (trapped: integer divide trap); \
        heap_overrun FAIL (trapped: store out of bounds / after); {endless}; null_read {trap}"
    );
    let released = format!(
        "array_overrun FAIL (trapped: load out of bounds / after ); divide_by_zero FAIL (trapped: integer divide trap); \
        heap_overrun FAIL (trapped: store out of bounds / after); {endless}; null_read FAIL (trapped: load out of bounds / after )"
    );
    check(
        "mettle",
        &[
            ("build_bom_crlf_comments", "Accepted"),
            ("compile_only_warning", "Accepted warningE0003@2"),
            ("error_human", "Rejected errorE0004@4 errorE0003@5 note@1"),
            ("error_json", "Rejected errorE0004@4 errorE0003@5"),
            ("error_link", "LinkFailed"),
            ("ice_exit_1", "Crashed"),
            ("run_exit_code", "the program exited with code 7: check 7 failed"),
            ("run_null_release_signal", "the program exited with code 139: before"),
            (
                "run_null_trap",
                "the program exited with code 1: Fatal error: Null pointer dereference",
            ),
            (
                "test_all_skipped",
                "too_deep SKIP (uses 'down'; not interpretable - run); uses_asm SKIP (uses 'inline_asm'; not interpretable)",
            ),
            ("test_colour_forced", "wrong FAIL (assertion failed: left: 1, right: 2)"),
            ("test_compile_error", "Rejected errorE0003@2"),
            ("test_crashes", &crashes),
            ("test_crashes_release", &released),
            ("test_failures", failures),
            ("test_failures_json", failures),
            ("test_filter", "square_small PASS"),
            ("test_filter_no_match", ""),
            ("test_leak_only", "drops_two PASS 16@4 16@5"),
            (
                "test_mixed_summary_opt",
                "extern_gives_zero PASS; leaks_and_fails FAIL 16@16 (returned 2; a test must return 0); \
            prints_nothing PASS; uses_asm SKIP (uses 'inline_asm'; not interpretable)",
            ),
            ("test_no_tests", ""),
            ("test_ok", "plain PASS; square_grows PASS; square_small PASS"),
            ("trace_crashed", "crashed: runtime guard tra"),
            ("trace_ints", "720"),
            ("trace_missing_argument", "error: 'factorial' needs a"),
            ("trace_not_traceable", "not traceable: uses 'inlin"),
            ("trace_pointer_float", "1.14286"),
            ("trace_step_limit", "stopped: exceeded 2000000 "),
            ("trace_trapped", "trapped: load out of bound"),
            ("trace_unknown_function", "error: no function named '"),
            ("usage_missing_file", "Broken"),
            ("usage_unknown_flag", "Refused"),
            ("verify_miscompile", "Miscompiled"),
            ("verify_ok", "Accepted"),
            ("version", r#"Target { os: "linux", cpu: "x86_64", version: "0.16.3" }"#),
        ],
        read_mettle,
    );
}

fn read_mvm(words: &[&str], code: i32, finished: ProcessOutput) -> String {
    let build = go::output::read_mvm(code, &finished);
    let tests = go::harness::read(&finished).unwrap();
    match words {
        ["version"] => format!(
            "{:?}",
            go::output::read_version(str::from_utf8(finished.stdout.start()).unwrap().trim())
                .unwrap()
        ),
        ["test", ..] if tests.completed || !tests.subtests.is_empty() => subtests(tests, &finished),
        _ => {
            status(&build.status)
                + &build
                    .errors()
                    .map(|error| error.line.map_or(" if named".into(), |line| format!(" @{line}")))
                    .collect::<String>()
        }
    }
}

#[test]
fn mvm() {
    let (example, bad) =
        ("Example_wrong FAIL (the example's output is wrong)", "TestBad FAIL (got 6, want 7)");
    let (table, second) = ("TestTable FAIL (it failed)", "TestTable/second FAIL (broken row)");
    check(
        "mvm",
        &[
            ("run_compile_error", "Rejected @5"),
            ("run_goroutine_panic", "Accepted"),
            ("run_invalid_go_accepted", "Accepted"),
            ("run_log_fatal", "Rejected if named"),
            ("run_missing_file", "Refused"),
            ("run_newline_added", "Accepted"),
            ("run_newline_not_added", "Accepted"),
            ("run_os_exit", "Accepted"),
            ("run_panic", "Accepted"),
            ("run_shebang_args", "Accepted"),
            ("run_streams", "Accepted"),
            ("run_syntax_error", "Rejected @2"),
            ("test_compile_error", "Rejected @5"),
            ("test_failures", &format!("{example}; {bad}; {table}; {second}")),
            ("test_no_test_files", "Refused"),
            ("test_panic", "TestBlows FAIL (panic: boom [recovered, repanicked]); TestFirst PASS"),
            ("test_run_no_match", ""),
            ("test_run_pass", ""),
            (
                "test_verbose",
                &format!(
                    "ExampleDouble PASS; {example}; {bad}; TestGood PASS; TestLater SKIP (not ready); \
            {table}; TestTable/first_row PASS; {second}"
                ),
            ),
            ("version", r#"Target { os: "linux", cpu: "x86_64", version: "(devel) go1.26.3" }"#),
        ],
        read_mvm,
    );
}
