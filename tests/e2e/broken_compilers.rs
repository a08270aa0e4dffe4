//! A pass needs evidence: a compiler that did not do the work earns none.

use crate::support::*;

/// What each broken compiler does when asked to build. `ERROR` prints an error in its real format.
const FAULTS: [(&str, &str); 7] = [
    ("does nothing", "exit 0"),
    ("fails in silence", "exit 1"),
    ("crashes after an error", "ERROR; crash"),
    ("reports a crash after an error", "ERROR; echo goroutine 1 [running]: >&2; exit 1"),
    ("prints garbage and succeeds", "bytes FF 00; echo ~~ %s ok; exit 0"),
    ("prints garbage and fails", "bytes FF 00; echo ~~ %s ok; exit 1"),
    ("reports an error and succeeds", "ERROR; exit 0"),
];

/// One header for each kind of expectation. The source after it is on line 2.
const EXPECTATIONS: [&str; 14] = [
    "",
    "%NORUN",
    "%FAIL",
    "%ERROR=wrong",
    "%FAIL\n//~ ERROR wrong",
    "%NORUN\n//~ WARNING wrong",
    "%RESULT=1",
    "%STDOUT",
    "%STDOUT_HAS=ok",
    "%STDOUT_LACKS=bad",
    "%NORUN %CHECKBIN_LACKS=bad",
    "%NORUN %CHECKASM\n// CHECK-NOT: bad",
    "\n// CHECK-NOT: bad",
    "%RESULT=any %STDERR_HAS=ok",
];

struct Toolchain {
    config: &'static str,
    extension: &'static str,
    source: &'static str,
    /// Commands that answer testtool's questions about the compiler.
    answers: &'static str,
    error: &'static str,
}

/// The ids that pass under each fault.
fn passes(toolchain: &Toolchain) -> Vec<String> {
    let Toolchain { config, extension, source, answers, error } = toolchain;
    let project = Project::with(&[]).configured(&format!("{config}\nprogram = './broken'"));
    for (index, header) in EXPECTATIONS.iter().enumerate() {
        project.test(&format!("t{index}.{extension}"), format!("// {header}\n{source}"));
    }
    project.test("t7.stdout", "");
    match *extension {
        "go" => project.test("p/p_test.go", "package p\nfunc TestA(t *testing.T) {}"),
        "mettle" => {
            project.test("tests.mettle", "@test fn a() {}");
            project.write("version", "//fake echo mettle v1.0; echo target: x86_64-linux");
        }
        _ => {}
    }
    let mut passes = Vec::new();
    for (fault, action) in FAULTS {
        let error =
            error.lines().map(|line| format!("echo '{line}' >&2")).collect::<Vec<_>>().join("; ");
        project.fake("broken", &format!("{answers}\n{}", action.replace("ERROR", &error)));
        project.run(&[]).exits(1);
        let verdicts = project.verdicts();
        assert!(verdicts.len() >= EXPECTATIONS.len(), "{verdicts:?}");
        let passed = verdicts.into_iter().filter(|verdict| verdict.contains(" PASS "));
        passes.extend(passed.map(|verdict| format!("{fault}: {verdict}")));
    }
    passes
}

#[test]
fn no_compiler_passes_a_test_without_doing_the_work() {
    let gcc_error = "$SOURCE:2:1: error: wrong";
    let c = |config| Toolchain {
        config,
        extension: "c",
        source: "",
        answers: "on --version :",
        error: gcc_error,
    };
    let toolchains = [
        Toolchain {
            config: "[toolchain.fpc]",
            extension: "pp",
            source: "begin end.",
            answers: "on -i exec fpc $@",
            error: "$SOURCE(2,1) Error: wrong",
        },
        Toolchain {
            config: "[toolchain.mettle]",
            extension: "mettle",
            source: "fn main() {}",
            answers: "on --version obey version",
            error: "error[E0003]: wrong\n --> $SOURCE:2:1",
        },
        Toolchain {
            config: "[toolchain.go]",
            extension: "go",
            source: "package main\nfunc main() {}",
            answers: "on version exec go $@; on env exec go $@; on 'build testing' exec go $@",
            error: "$SOURCE:2:1: wrong",
        },
        Toolchain { extension: "rs", ..c("[toolchain.rustc]") },
        c("[toolchain.cc]"),
        c("[toolchain.my]\nextensions = ['c']\ncompile = ['my', '{source}', '{exe}']"),
        c(
            "[toolchain.my]\nextensions = ['c']\ncompile = ['my', '{source}', '{exe}']\ncompile_only = ['my', '{source}']",
        ),
    ];
    // The broken Go compiler passes questions on to the real one, which Wine lacks.
    for toolchain in
        toolchains.into_iter().filter(|toolchain| !(cfg!(wine) && toolchain.extension == "go"))
    {
        assert_eq!(passes(&toolchain), [""; 0], "{}", toolchain.config);
    }
}

/// An interpreter leaves no file, so a test that expects only an exit code, or the absence of some
/// text, cannot tell it from a program that ran. Every other expectation can.
#[test]
fn no_interpreter_passes_a_test_that_expects_something_to_happen() {
    let toolchains = [
        Toolchain {
            config: "[toolchain.mvm]",
            extension: "go",
            source: "package main\nfunc main() {}",
            answers: "on version echo v1 go1.26 linux/amd64",
            error: "$SOURCE:2:1: wrong",
        },
        Toolchain {
            config: "[toolchain.my]\nextensions = ['my']\nrun = ['my', '{source}']",
            extension: "my",
            source: "",
            answers: "",
            error: "$SOURCE:2:1: error: wrong",
        },
    ];
    for toolchain in toolchains {
        let mut passes = passes(&toolchain);
        // The garbage has an "ok" in it, so that pass is earned.
        passes.retain(|pass| {
            !(pass.starts_with("prints garbage and succeeds") && pass.contains("t8."))
        });
        let observed_all = ["t0.", "t6.", "t7.", "t9.", "t12."];
        passes.retain(|pass| !observed_all.iter().any(|test| pass.contains(test)));
        assert_eq!(passes, [""; 0], "{}", toolchain.config);
    }
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn a_command_that_only_checks_passes_norun_if_it_can_fail() {
    let config = "[toolchain.my]\nextensions = ['c']\ncompile = ['cc', '-fsyntax-only', '{source}']\nrun = ['true']";
    Project::with(&[])
        .configured(config)
        .expect(&[], &[("a.c", "// %NORUN\nint x;", "PASS compile")]);
    Project::with(&[]).expect(&[], &[("a.pp", "{ %NORUN %OPT=-Cn } begin end.", "PASS compile")]);
}

#[test]
fn a_program_left_by_an_earlier_build_is_not_run() {
    let project = Project::with(&[("a.pp", "{ %OPT=-FEout } begin end.")]);
    project.write("out/keep", "");
    project.run(&[]).exits(0);
    project.run(&[project.fake_fpc()]).exits(1).says("left no executable");
}

#[test]
fn an_error_that_may_not_be_about_the_source_must_be_named() {
    let config =
        "[toolchain.my]\nextensions = ['sh']\nline_comment = '#'\ncompile = ['fake', '{source}']";
    let (passes, fails) = ("PASS expected-fail", "FAIL compile");
    let project = Project::with(&[("h.h", "int f(void) { return in_header; }")]);
    let two_errors = "#include \"h.h\"\nint main(void) { return y; } //~ ERROR 'y' undeclared";
    project
        .configured(&format!("{config}\n[toolchain.cc]"))
        .expect(
            &[],
            &[
                ("unit.pp", "{ %FAIL } uses nosuch; begin end.", fails),
                (
                    "unit_named.pp",
                    "{ %ERROR=\"find unit nosuch\" } uses nosuch; begin end.",
                    passes,
                ),
                ("include.pp", "{ %FAIL } {$I nosuch.inc} begin end.", passes),
                ("warning.pp", "{ %FAIL %OPT=-Sew } {$warning x} begin end.", passes),
                ("own_words.pp", "{ %FAIL } {$error Internal error 1} begin end.", passes),
                ("bare.sh", "# %FAIL\necho 'line 1: bad'; exit 1", fails),
                ("no_line.sh", "# %FAIL\necho 'error: no entry'; exit 1", fails),
                ("no_line_named.sh", "# %ERROR=entry\necho 'error: no entry'; exit 1", passes),
                ("header.c", two_errors, "FAIL diagnostics"),
                ("header_flag.c", &format!("// %ERROR=in_header\n{two_errors}"), passes),
                ("header_mark.c", &format!("{two_errors}\n//~? ERROR in_header"), passes),
                ("wrong_mark.c", "int x = y; //~? ERROR undeclared", "FAIL diagnostics"),
            ],
        )
        .says("name it with %ERROR")
        .says("set diagnostic_pattern");
}

#[test]
fn nothing_excuses_a_test_that_could_not_be_judged() {
    let project = Project::with(&[
        ("bug.pp", "{ %XFAIL } begin Halt(1) end."),
        ("own.pp", "{ %OPT=-O1 } begin end."),
    ]);
    let known = "bug.pp phase=environment\nown.pp phase=compile\n";
    project.write("known", known);
    #[cfg(unix)]
    project.script("emulator.exe", "");
    project.write("emulator.exe", "#!/no/such/interpreter\n");
    for (option, phase) in [
        ("--opt=-n", "environment"),
        ("--runner=./emulator.exe", "environment"),
        ("--opt=-Zzz", "compile"),
    ] {
        project.run(&[option, "--baseline=known"]).exits(1).says("2 new, 0 known");
        assert_eq!(project.verdicts(), ["bug.pp", "own.pp"].map(|id| format!("{id} FAIL {phase}")));
        project
            .run(&[option, "--baseline=known", "--update-baseline"])
            .exits(2)
            .says("was not updated");
        assert_eq!(project.read("known"), known);
    }

    project.test("own.pp", "{ %XFAIL %OPT=-Zzz } begin end.");
    project.run(&["--opt=-O1", "--baseline=known"]).exits(0);
    assert_eq!(project.verdicts(), ["bug.pp XFAIL run", "own.pp FAIL compile"]);
}

#[cfg_attr(wine, ignore = "Wine has no Rust compiler")]
#[test]
fn an_option_that_is_refused_late_is_no_rejection() {
    let project = Project::with(&[]).configured(
        "[toolchain.rustc]\nopt = '-Cprofile-use=nope'\n[toolchain.fpc]\nopt = '-OWall'",
    );
    let cases = [
        ("fail.rs", "// %FAIL\nfn main() {}", "FAIL compile"),
        ("xfail.rs", "// %XFAIL\nfn main() {}", "FAIL compile"),
        ("fail.pp", "{ %FAIL } begin end.", "FAIL compile"),
    ];
    project.expect(&["--baseline=known", "--update-baseline"], &cases).exits(2);
    assert!(cases.iter().all(|(id, ..)| project.result(id)["untried"] == true));
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_whose_library_is_missing_could_not_be_judged() {
    let project = Project::with(&[]).configured("[toolchain.cc]");
    project.write("f.c", "int f(void) { return 0; }");
    project.tool("cc", &["-shared", "-fPIC", "f.c", "-o", "libf.so"]);
    let source = "// %RESULT=127 %OPT=\"-L. -lf\"\nint f(void); int main(void) { return f(); }";
    project.expect(&[], &[("a.c", source, "FAIL environment")]);
}

#[cfg_attr(wine, ignore = "Wine has no Go compiler")]
#[test]
fn a_complaint_of_vet_is_no_rejection() {
    let source = "// %FAIL\npackage p\nimport (\"fmt\"; \"testing\")\nfunc TestA(t *testing.T) { fmt.Printf(\"%d\", \"s\") }";
    let project = Project::with(&[("p/p_test.go", source)]);
    project.run(&["--go=go"]).exits(1).says("expected compilation to fail");
}
