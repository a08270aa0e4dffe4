//! End-to-end tests with the real Mettle and mvm. Neither is packaged anywhere, so where one
//! is not on `PATH` its tests are reported as ignored.

mod support;

fn main() {
    let tests: [(&str, &str, fn()); 6] = [
        ("mettle", "programs", mettle::programs),
        ("mettle", "test_functions", mettle::test_functions),
        ("mettle", "traces", mettle::traces),
        ("mettle", "imports_are_cache_inputs", mettle::imports_are_cache_inputs),
        ("mvm", "files", mvm::files),
        ("mvm", "packages", mvm::packages),
    ];
    let trials = tests.map(|(tool, name, test)| {
        let trial =
            libtest_mimic::Trial::test(format!("{name} (needs {tool} on PATH)"), move || {
                test();
                Ok(())
            });
        trial.with_ignored_flag(which::which(tool).is_err())
    });
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials.into()).exit();
}

mod mettle {
    use crate::support::*;

    fn recorded(case: &str) -> String {
        std::fs::read_to_string(
            repository("fixtures/transcripts/mettle").join(case).join("app.mettle"),
        )
        .unwrap()
    }

    pub fn programs() {
        let project = Project::with(&[("helper.mettle", "fn f() -> int32 { return 1; }")]);
        let flagged = |flags: &str, case: &str| format!("// {flags}\n{}", recorded(case));
        project.expect(
            &[],
            &[
                (
                    "result.mettle",
                    &flagged("%RESULT=7 %CHECKBIN_HAS=failed", "run_exit_code"),
                    "PASS run",
                ),
                ("trap.mettle", &recorded("run_null_trap"), "FAIL run"),
                ("rejected.mettle", &flagged("%ERROR=E0004", "error_human"), "PASS expected-fail"),
                (
                    "echoed.mettle",
                    "fn main() -> int32 { return x; } //~ ERROR only here",
                    "FAIL diagnostics",
                ),
                ("ice.mettle", &flagged("%FAIL", "ice_exit_1"), "FAIL compile-crash"),
                ("option.mettle", &flagged("%FAIL %OPT=--nosuch", "error_human"), "FAIL compile"),
                ("object.mettle", &flagged("%NORUN", "error_link"), "PASS compile"),
            ],
        );
        let project = Project::with(&[("v.mettle", &flagged("%OPT=--verify", "verify_ok"))]);
        project.run(&[]).exits(0);
        let mut broken = project.command(&[]);
        Ran::of(
            broken.env("METTLE_VERIFY_BREAK", "constant_and_branch_simplify:bump").spawn().unwrap(),
        )
        .exits(1);
        assert_eq!(project.verdicts(), ["v.mettle FAIL verify"]);
    }

    pub fn test_functions() {
        let both = recorded("test_failures") + "\nfn main() -> int32 { return 0; }";
        let project =
            Project::with(&[("f.mettle", &both), ("leak.mettle", &recorded("test_leak_only"))]);
        project.test("skip.mettle", recorded("test_all_skipped"));
        project.test("broken.mettle", recorded("test_compile_error"));
        project
            .run(&[])
            .exits(1)
            .says("left: 16, right: 15")
            .says("leaked 16 bytes at line 4")
            .says("2 leaks")
            .says("inline_asm");
        assert_eq!(
            project.verdicts(),
            [
                "broken.mettle::broken FAIL compile",
                "f.mettle PASS run",
                "f.mettle::false_condition FAIL run",
                "f.mettle::good PASS run",
                "f.mettle::has_param FAIL run",
                "f.mettle::nonzero FAIL run",
                "f.mettle::wrong_value FAIL run",
                "leak.mettle::drops_two PASS run",
                "skip.mettle::too_deep SKIP skip",
                "skip.mettle::uses_asm SKIP skip",
            ]
        );
        assert_eq!(project.run(&["--list", "--only-failed", "--filter=f.mettle"]).lines().len(), 4);
        project.run(&["--filter=::good"]).exits(0).says("1 tests");
        project.run(&["--filter=leak", "--deny-leaks"]).exits(1);
        assert_eq!(project.verdicts(), ["leak.mettle::drops_two FAIL leak"]);
    }

    pub fn traces() {
        let traced = |flags: &str| {
            format!(
                "// {flags}\nfn my_sum(a: int64, b: int64) -> int64 {{ var c: int64 = a + b; return c / b; }}"
            )
        };
        Project::with(&[])
            .expect(
                &["-v"],
                &[
                    ("right.mettle", &traced("%TRACE=\"my_sum 6 2\" %RETURNS=4"), "PASS trace"),
                    ("wrong.mettle", &traced("%TRACE=\"my_sum 6 2\" %RETURNS=5"), "FAIL trace"),
                    ("traps.mettle", &traced("%TRACE=\"my_sum 6 0\""), "FAIL trace"),
                    ("suffix.mettle", &traced("%TRACE=\"sum 6 2\""), "FAIL trace"),
                    ("extra.mettle", &traced("%TRACE=\"my_sum 6 2 1\""), "FAIL trace"),
                    ("junk.mettle", &traced("%TRACE=\"my_sum six 2\""), "FAIL header"),
                ],
            )
            .says("<- c = 8");
    }

    pub fn imports_are_cache_inputs() {
        let helper = |value: u8| format!("export fn value() -> int32 {{ return {value}; }}");
        let project = Project::with(&[(
            "a.mettle",
            "import \"std/io\";\nimport \"helper\";\nfn main() -> int32 { return value(); }",
        )]);
        project.write("helper.mettle", helper(0));
        (0..2).for_each(|_| _ = project.run(&[]).exits(0));
        project.run(&[]).exits(0).says("reused 1 of 1");
        project.tamper("helper.mettle", helper(1));
        project.run(&[]).says("code 1");
        project.test("helper.mettle", helper(2));
        project.run(&[]).says("code 2");
    }
}

mod mvm {
    use crate::support::*;

    pub fn files() {
        let main = |head: &str, body: &str, tail: &str| {
            format!("{head}\npackage main\n\nfunc main() {{\n\t{body}\n}}\n\n{tail}\n")
        };
        Project::with(&[]).expect(
            &[],
            &[
                ("output.go", &main("", "println(1)", "// Output:\n// 1"), "PASS run"),
                ("differs.go", &main("", "println(2)", "// Output:\n// 1"), "FAIL output"),
                ("error.go", &main("", "panic(\"boom\")", "// Error:\n// panic: boom"), "PASS run"),
                ("echoed.go", &main("", "missing() // boom", "// Error:\n// boom"), "FAIL output"),
                ("rejected.go", &main("// %FAIL", "missing()", ""), "PASS expected-fail"),
                ("panic_is_no_rejection.go", &main("// %FAIL", "panic(1)", ""), "FAIL compile"),
                (
                    "rejection_is_no_result.go",
                    &main("// %RESULT=1", "missing()", ""),
                    "FAIL compile",
                ),
                ("deadlock.go", &main("// %TIMEOUT=2", "<-make(chan int)", ""), "FAIL run-timeout"),
                ("no_main.go", "package main", "FAIL header"),
                (
                    "internal.go",
                    &main("// %FAIL", "x := f() + 1; _ = x", "func f() {}"),
                    "FAIL compile-crash",
                ),
                ("no_place.go", &main("// %FAIL", "panic(1, 2)", ""), "FAIL compile"),
                (
                    "named.go",
                    &main("// %ERROR=\"too many\"", "panic(1, 2)", ""),
                    "PASS expected-fail",
                ),
            ],
        );
    }

    pub fn packages() {
        let project = Project::with(&[]);
        project.copy("fixtures/transcripts/mvm/test_panic/calc", "testfiles/calc");
        project.run(&[]).exits(1);
        assert_eq!(
            project.verdicts(),
            [
                "calc::TestBlows FAIL run",
                "calc::TestFirst PASS run",
                "calc::TestNeverRuns FAIL run"
            ]
        );
        project.run(&["--filter=NeverRuns"]).exits(0);
    }
}
