//! Go, C, Rust and configured compilers. Mettle and mvm are in `tests/optional_tools.rs`.

use crate::support::*;

fn go_main(body: &str, tail: &str) -> String {
    format!("package main\n\nfunc main() {{\n\t{body}\n}}\n\n{tail}\n")
}

#[cfg_attr(wine, ignore = "Wine has no Go compiler")]
#[test]
fn go_files_follow_their_last_comment() {
    let project = Project::with(&[("lib/helper.go", "package lib")]);
    project
        .expect(
            &["--go=go", "--timeout=120"],
            &[
                ("println.go", &go_main("println(1)", "// Output:\n// 1"), "PASS run"),
                ("differs.go", &go_main("println(2)", "// Output:\n// 1"), "FAIL output"),
                ("unmarked.go", &go_main("println(1)", "// prose"), "FAIL output"),
                ("panics.go", &go_main("panic(\"boom\")", "// Error:\n// panic: boom"), "PASS run"),
                (
                    "rejected.go",
                    &go_main("missing()", "// Error:\n// undefined: missing"),
                    "PASS expected-fail",
                ),
                ("no_error.go", &go_main("", "// Error:\n// boom"), "FAIL run"),
                ("skipped.go", &go_main("missing()", "// skip: not yet"), "SKIP skip"),
                (
                    "annotated.go",
                    &go_main("missing() //~ ERROR undefined", ""),
                    "PASS expected-fail",
                ),
                (
                    "bad_option.go",
                    "// %FAIL %OPT=-nosuch\npackage main\nfunc main() { x }",
                    "FAIL compile",
                ),
                ("no_main.go", "package main", "FAIL header"),
            ],
        )
        .says("| -1\n    | +2");
}

#[cfg_attr(wine, ignore = "Wine has no Go compiler")]
#[test]
fn each_go_test_function_is_a_result() {
    let project = Project::with(&[])
        .configured("timeout = 120\n[toolchain.go]\ntest_args = '-bench=. -benchtime=1x'");
    for name in ["calc.go", "calc_test.go"] {
        project.test(
            &format!("calc/{name}"),
            std::fs::read(repository("fixtures/transcripts/mvm/test_verbose/calc").join(name))
                .unwrap(),
        );
    }
    let package =
        |body: &str| format!("package p\nimport (\"os\"; \"testing\")\nvar _ = os.Exit\n{body}");
    project.test("dies/d_test.go", package("func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { os.Exit(3) }\nfunc TestC(t *testing.T) {}"));
    project.test(
        "idle/i_test.go",
        package("func TestMain(m *testing.M) { os.Exit(0) }\nfunc TestA(t *testing.T) {}"),
    );
    project.test("broken/b_test.go", package("func TestA(t *testing.T) { missing() }"));
    project.test(
        "fast/f_test.go",
        package("func TestA(t *testing.T) {}\nfunc BenchmarkB(b *testing.B) {}"),
    );
    project.run(&[]).exits(1).says("got 6, want 7").says("not ready").says("ns/op");
    assert_eq!(
        project.verdicts(),
        [
            "broken::TestA FAIL compile",
            "calc::ExampleDouble PASS run",
            "calc::Example_wrong FAIL run",
            "calc::TestBad FAIL run",
            "calc::TestGood PASS run",
            "calc::TestLater SKIP skip",
            "calc::TestTable FAIL run",
            "calc::TestTable/first_row PASS run",
            "calc::TestTable/second FAIL run",
            "dies::TestA PASS run",
            "dies::TestB FAIL run",
            "dies::TestC FAIL run",
            "fast::BenchmarkB PASS run",
            "fast::TestA PASS run",
            "idle::TestA FAIL run",
        ]
    );
    let failed = project.run(&["--list", "--only-failed", "--filter=calc"]);
    assert_eq!(failed.lines(), ["calc::Example_wrong", "calc::TestBad", "calc::TestTable"]);
    project.run(&["--filter=calc::testgood"]).exits(0).says("1 tests, 1 passed");
    project.run(&["--filter=calc::testtable/SEC"]).exits(1);
    assert_eq!(project.verdicts(), ["calc::TestTable/second FAIL run"]);
    project.run(&["--id=calc::TestTable/first_row"]).exits(0).says("1 tests, 1 passed");
    project.run(&["--list", "--only-failed"]).says("calc::TestTable");
    project.run(&["--id=calc::TestTable/first"]).exits(1).says("no subtest of that name");
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn the_presets_tell_a_rejection_from_other_failures() {
    Project::with(&[]).configured("[toolchain.cc]\n[toolchain.rustc]").expect(&[], &[
        ("rejected.c", "/* %FAIL */ int main(void) { return x; } // internal compiler error", "PASS expected-fail"),
        ("option.c", "// %FAIL %OPT=-fnosuch\nint main(void) { return x; }", "FAIL compile"),
        ("no_main.c", "// %FAIL\nint f(void) { return 0; }", "FAIL compile"),
        ("object.c", "// %NORUN\nint f(void) { return 0; }", "PASS compile"),
        ("unlinked.c", "int f(void); int main(void) { return f(); }", "FAIL compile"),
        ("result.c", "// %RESULT=3 %CHECKBIN_HAS=marker\nchar m[] = \"marker\"; int main(void) { return 3; }", "PASS run"),
        ("rejected.rs", "// %FAIL\nfn main() { x }", "PASS expected-fail"),
        ("option.rs", "// %FAIL %OPT=--nosuch\nfn main() { x }", "FAIL compile"),
        ("a.b-c.rs", "// %RESULT=101\nfn main() { panic!() }", "PASS run"),
    ]).says("linking failed: undefined reference");
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn any_compiler_can_be_described() {
    let config = r#"
        path = "suite"
        timeout = 60
        opt = "-DFROM_FILE=4"
        [toolchain.mycc]
        extensions = ["cx"]
        compile = ["cc", "-x", "c", "{opts}", "-o", "{exe}", "{source}"]
        run = ["{exe}", "; exit 9", "{{name}}"]
        env = { GREETING = "hi" }
        [[rule]]
        match = "err_*.cx"
        flags = "%FAIL"
        [[rule]]
        match = "lib/**"
        helper = true
    "#;
    let project = Project::with(&[]).configured(config);
    project.write("suite/lib/helper.cx", "");
    project.write("suite/d/err_rule.cx", "syntax error");
    project.write("suite/err_own.cx", "// %RESULT=4\nint main(void) { return FROM_FILE; }");
    project.write("suite/args.cx", "#include <stdlib.h>\nint main(int n, char **v) { return n != 3 || v[2][0] != '{' || !getenv(\"GREETING\"); }");
    project.run(&[]).exits(0).says("reused 0 of 3");
    assert_eq!(
        project.verdicts(),
        ["args.cx PASS run", "d/err_rule.cx PASS expected-fail", "err_own.cx PASS run"]
    );
    project.run(&["--opt=-DFROM_FILE=5"]).exits(1).says("code 5 (expected 4)");
    project.write("other.toml", "\n\n[toolchain.x]\nrun = ['{exee}']");
    project
        .run(&["--config=other.toml"])
        .exits(2)
        .says("other.toml: line 4: unknown placeholder {exee}");
}

#[test]
fn an_interpreter_needs_no_compile_step() {
    let config = format!(
        "{SCRIPTS}reject_codes = [2]\ncrash_pattern = '^ICE'\ndiagnostic_pattern = ': (?<line>\\d+): Syntax error'"
    );
    Project::with(&[]).configured(&config).expect(
        &[],
        &[
            ("rejected.sh", "# %FAIL\nif", "PASS expected-fail"),
            ("only_fails.sh", "# %FAIL\nexit 1", "FAIL compile"),
            ("no_error.sh", "# %FAIL\nexit 2", "FAIL compile"),
            (
                "traceback.sh",
                "# %RESULT=2\necho 'Traceback (most recent call last):'; exit 2",
                "PASS run",
            ),
            ("crashes.sh", "# %FAIL\necho ICE; exit 2", "FAIL compile-crash"),
            ("own_code.sh", "#!/bin/sh\n# %RESULT=2\nexit 2", "PASS run"),
            ("norun.sh", "# %NORUN\n", "SKIP skip"),
            ("no_binary.sh", "# %CHECKBIN_LACKS=x\n", "FAIL header"),
        ],
    );
}

#[test]
fn a_runner_starts_the_built_programs() {
    let project = Project::with(&[(
        "a.pp",
        "{ %ARGS=own } uses SysUtils; begin if GetEnvironmentVariable('VIA') + ParamStr(1) <> 'a bown' then Halt(1) end.",
    )]);
    project.write("testfiles/the emulator", "exec 'VIA=a b' $@");
    project.run(&[]).exits(1);
    project.run(&["--runner=fake 'the emulator'"]).exits(0);
    project.run(&["--runner=nosuch"]).exits(2).says("nosuch was not found");
}

#[test]
fn a_missing_toolchain_stops_the_run_unless_it_is_optional() {
    let project =
        Project::with(&[("a.pp", PASSES), ("b.mettle", "fn main() -> int32 { return 0; }")]);
    let missing = "[toolchain.mettle]\nprogram = 'nosuch-mettle'\n";
    project.write("testtool.toml", missing);
    project.run(&[]).exits(2).says("nosuch-mettle was not found; build it").omits("PASS");
    project.run(&["--filter=a.pp"]).exits(0);
    project.write("testtool.toml", format!("{missing}optional = true"));
    project.run(&[]).exits(0).says("optional toolchain: nosuch-mettle was not found");
    assert_eq!(project.verdicts(), ["a.pp PASS run", "b.mettle SKIP skip"]);
    project.run(&["--mettle=named"]).exits(2);
    project.run(&["--filter=b.mettle"]).exits(2).says("no selected test can run");
}
