//! Which tests run after an edit of the compiler, and in which order.

use super::*;
use crate::watch::Watching;

/// A file, the text to replace, its replacement, and the tests to select or why all must run.
type Case<'a> = (&'a str, &'a str, &'a str, Result<&'a str, &'a str>);

/// Also checks that no test outside the selection fails.
#[track_caller]
fn check_edits(calc: &Calc, cases: &[Case]) {
    for (file, old, new, expected) in cases {
        let before = calc.read(&format!("compiler/{file}"));
        calc.edit(file, old, new);
        calc.rebuild();
        assert_eq!(calc.selected("--changed"), expected.unwrap_or(ALL), "after {new}");
        let ran = calc.run(&["--changed", "--list"]);
        if let Err(why) = expected {
            ran.says("every test runs, because").says(why);
        }
        // Under another configuration, a run neither moves the edit's base nor has our history.
        calc.write(
            "all/testtool.toml",
            format!("path = '../testfiles'\n{}", CONFIG.replace("'compiler/", "'../compiler/")),
        );
        calc.shell(&format!("cd all && '{}'", env!("CARGO_BIN_EXE_testtool"))).says("5 tests");
        for line in calc.read("all/logs/tests.log").lines().filter(|line| line.contains("[FAIL]")) {
            let is_it = |name| line.contains(&format!(" {name}.calc"));
            assert!(expected.unwrap_or(ALL).split(' ').any(is_it), "after {new}: {line}");
        }
        calc.write(&format!("compiler/{file}"), before);
    }
}

#[test]
fn an_edit_in_c_selects_the_tests_that_reach_it() {
    let (global, unreached) =
        (Err("global data, a type or a constant"), Err("no test is known to reach"));
    check_edits(
        &Calc::in_c().recorded(),
        &[
            ("calc.c", "a + b", "a - b", Ok("add")),
            ("calc.c", "b == 0", "b == 2", Ok("div div0")),
            ("calc.c", "        return NO_RESULT;\n", "", Ok("div0")),
            (
                "calc.c",
                "        return NO_RESULT;",
                "        if (a) return 4;\n        return NO_RESULT;",
                Ok("div0"),
            ),
            ("calc.c", "    return (a +", "    a++;\n    return (a +", Ok("div")),
            (
                "calc.c",
                "    return result;",
                "    int more = 1;\n    return result + more;",
                Ok("pow"),
            ),
            ("calc.c", "power(int a, int b)", "power(int b, int a)", Ok("pow")),
            (
                "calc.c",
                "    case 'x':",
                "    case 'n':\n        return 9;\n    case 'x':",
                Ok("add div div0 other"),
            ),
            ("calc.c", "case 'a':", "case 'n':", Ok("add div div0 other")),
            (
                "calc.c",
                "NO_RESULT;\n    }",
                "NO_RESULT;\n    } else if (a == 7) {\n        return 0;\n    }",
                Ok("div div0"),
            ),
            (
                "calc.c",
                "static int evaluate(",
                "int unused(void)\n{\n    return 1;\n}\nstatic int evaluate(",
                Ok("pow"),
            ),
            ("calc.c", "rounding = 0", "rounding = 1", global),
            ("limits.h", "-1", "-2", global),
            ("calc.c", "a ^ b", "a | b", unreached),
            (
                "calc.c",
                "static int power",
                "/* Only a comment. */\nstatic int power",
                Err("no source did"),
            ),
            (
                "calc.c",
                "#include <string.h>",
                "#include \"string.h\"\n#include \"stdlib.h\"",
                Err("an import"),
            ),
            (
                "calc.c",
                "static int power(",
                "__attribute__((constructor)) void init(void) { rounding = 1; }\nstatic int power(",
                Err("initialiser"),
            ),
        ],
    );
}

#[test]
fn an_edit_in_pascal_selects_the_tests_that_reach_it() {
    let (unit, global) = ("operations.pas", Err("global data, a type or a constant"));
    let twice = "function Twice(a: Integer): Integer;\nbegin\n  Result := 2 * a;\nend;\n";
    check_edits(
        &Calc::in_pascal().recorded(),
        &[
            (unit, "Result * a", "Result + a", Ok("pow")),
            (unit, "Exit(NoResult);", "Inc(a);\n      Exit(a);", Ok("div0")),
            (
                unit,
                "    end;\n  Result := (a",
                "    end\n  else\n    Exit(0);\n  Result := (a",
                Ok("div div0"),
            ),
            (unit, "Result * a;", "Result * a;\n  Inc(Result);", Ok("pow")),
            (unit, "i: Integer", "i: Byte", Ok("pow")),
            (unit, "i: Integer;", "i: Integer;\n  unused: Byte;", Ok("pow")),
            (unit, "    'x':", "    'n': Result := 9;\n    'x':", Ok("add div div0 other")),
            (
                unit,
                "function Power(a, b: Integer): Integer;\nvar\n  i: Integer;\nbegin\n  Result := 1;",
                &format!(
                    "{twice}function Power(a, b: Integer): Integer;\nvar\n  i: Integer;\nbegin\n  Result := Twice(1);"
                ),
                Ok("pow"),
            ),
            (
                unit,
                "a + b",
                "a - b",
                Err("an inline routine changed at compiler/operations.pas:18"),
            ),
            (unit, "Integer = 0", "Integer = 1", global),
            ("limits.inc", "-1", "-2", global),
        ],
    );
}

#[test]
fn everything_runs_when_more_than_the_routines_changed() {
    let calc = Calc::in_c();
    let runs_all = |args: &[&str], why: &str| {
        calc.run(&[&["--changed"], args].concat())
            .exits(0)
            .says(why)
            .says("5 passed")
            .omits("left out");
    };
    runs_all(&[], "there is no coverage map");
    calc.write("lib/prelude", "0");
    calc.write("text/en/messages.txt", "// hello");
    calc.edit(
        "calc.c",
        "#include <stdio.h>",
        "#include <stdio.h>\n#include \"../text/en/messages.txt\"",
    );
    calc.edit(
        "calc.c",
        "    int a, b, expected;",
        "    int a, b, expected;\n    fopen(\"lib/prelude\", \"r\");",
    );
    calc.write("testtool.toml", format!("{CONFIG}cwd = '{{root}}'\n"));
    calc.rebuild();
    calc.run(&["coverage"]).exits(0);
    calc.run(&["--changed"])
        .exits(0)
        .says("no code has changed")
        .says("0 tests, 0 passed, 0 failed, 5 left out");

    // Each of these runs is complete, so the next counts from it.
    calc.write("lib/prelude", "1");
    runs_all(&[], "lib/prelude changed");
    calc.shell("cd compiler && cc -g -O1 -o calc calc.c").exits(0);
    runs_all(&[], "compiler/calc changed, and no source did");
    for (file, contents) in [("text/en/messages.txt", "// goodbye"), ("compiler/new.h", "")] {
        calc.write(file, contents);
        calc.edit("calc.c", "return a + b", "return a + b + 0 * rounding");
        calc.rebuild();
        runs_all(&[], &format!("{file} changed"));
    }
    calc.write("testtool.toml", format!("timeout = 50\n{}", calc.read("testtool.toml")));
    runs_all(&[], "testtool.toml changed");
    assert_eq!(calc.selected("--changed"), "");

    runs_all(&["--norun"], "--norun is not as it was");
    calc.shell("cp compiler/calc another").exits(0);
    runs_all(&["--compiler=calc=./another"], "that of another compiler");
    calc.shell("rm .testtool/coverage-*/files/*").exits(0);
    calc.edit("calc.c", "return a + b", "return b + a");
    calc.rebuild();
    runs_all(&[], "the coverage map is damaged");
}

#[test]
fn the_edit_counts_from_the_last_complete_run_in_the_lines_of_the_map() {
    let calc = Calc::in_c().recorded();
    calc.edit(
        "calc.c",
        "static int divide",
        "static int same(int a)\n{\n    return a;\n}\n\nstatic int divide",
    );
    calc.edit("calc.c", "result *= a", "result *= same(a)");
    assert_eq!(calc.selected("--changed"), "pow");
    calc.run(&[]).exits(0);
    calc.run(&["--changed"])
        .says("calc.c was edited after the compiler was built")
        .says("1 passed");
    calc.rebuild();
    calc.run(&["--filter=d"]).exits(0);
    calc.run(&["--changed"]).exits(0);
    assert_eq!(calc.selected("--changed"), "pow");

    calc.run(&[]).exits(0);
    assert_eq!(calc.selected("--changed"), "");
    calc.edit("calc.c", "return NO_RESULT", "return -1");
    assert_eq!(calc.selected("--changed"), "div0");
    calc.edit("calc.c", "    return a;", "    return a + 0;");
    assert_eq!(calc.selected("--changed"), "div0 pow");
}

#[test]
fn an_or_in_a_condition_affects_the_tests_that_skipped_its_line() {
    let calc = Calc::in_c();
    calc.edit("calc.c", "if (b == 0)", "if (b == 0\n        && a == 7)");
    calc.rebuild();
    let cases =
        [("calc.c", "a == 7", "a == 8", Ok("div0")), ("calc.c", "&& a", "|| a", Ok("div div0"))];
    check_edits(&calc.recorded(), &cases);
}

#[test]
fn a_routine_newer_than_the_map_counts_as_its_calls_in_every_file() {
    let calc = Calc::new("c", "cc -g -o calc *.c");
    calc.write("compiler/more.c", "int negate(int a)\n{\n    return -a;\n}\n");
    calc.edit("calc.c", "static int rounding", "int negate(int);\nstatic int rounding");
    calc.edit("calc.c", "NO_RESULT", "negate(1)");
    calc.rebuild();
    let calc = calc.recorded();
    calc.edit("more.c", "int negate(", "int same(int a)\n{\n    return a;\n}\nint negate(");
    calc.edit("more.c", "-a;", "-same(a);");
    calc.edit("calc.c", "int negate(int);", "int negate(int);\nint same(int);");
    calc.edit("calc.c", "a + b", "same(a) + b");
    calc.rebuild();
    assert_eq!(calc.selected("--changed"), "add div0");
    calc.run(&[]).exits(0);
    check_edits(&calc, &[("more.c", "return a;", "return a + 1;", Ok("add div0"))]);
}

#[test]
fn the_compiler_may_be_inside_the_test_directory() {
    let calc = Calc::in_c();
    calc.write("testtool.toml", format!("path = '.'\n{CONFIG}"));
    let calc = calc.recorded();
    calc.edit("calc.c", "a + b", "b + a");
    calc.rebuild();
    assert_eq!(calc.selected("--changed"), "testfiles/add");
    calc.write("compiler/new.h", "");
    calc.run(&["--changed"]).says("every test runs, because compiler/new.h changed");
}

#[test]
fn the_line_ends_of_a_source_do_not_change_the_selection() {
    for line_end in ["\r\n", "\r"] {
        let calc = Calc::in_c();
        calc.write("compiler/calc.c", calc.read("compiler/calc.c").replace('\n', line_end));
        calc.rebuild();
        check_edits(&calc.recorded(), &[("calc.c", "result *= a", "result += a", Ok("pow"))]);
    }
}

#[test]
fn new_edited_and_failing_tests_run_too() {
    let calc = Calc::in_c();
    calc.test("known.calc", "add 1 1 3");
    calc.test("failing.calc", "add 1 1 4");
    calc.test("pow.stdout", "");
    calc.write("known.txt", "known.calc phase=run exit=1");
    calc.write("testtool.toml", format!("baseline = 'known.txt'\n{CONFIG}"));
    calc.run(&["coverage"]).exits(1);
    calc.run(&["--norun"]).exits(0);
    assert_eq!(calc.selected("--changed"), "failing");
    calc.test("new.calc", "div 4 2 2");
    calc.test("other.calc", "nop 2 2 0");
    calc.test("pow.stdout", "8");
    assert_eq!(calc.selected("--changed"), "failing new other pow");

    // The map still does not know what these reach.
    calc.run(&[]).exits(1);
    assert_eq!(calc.selected("--changed"), "failing new other pow");
    calc.write("known.txt", "known.calc phase=run exit=2");
    assert_eq!(calc.selected("--changed"), "failing known new other pow");
}

#[test]
fn a_plain_run_starts_with_the_rarest_line_and_runs_every_test() {
    let calc = Calc::in_c().recorded();
    calc.edit("calc.c", "b == 0", "0 == b");
    calc.edit("calc.c", "return NO_RESULT", "return 0");
    calc.rebuild();
    let ran = calc.run(&["-j1"]).exits(1).says("5 tests, 4 passed, 1 failed (");
    let done = "the tests that reach the edit are done: 2 tests, 1 passed, 1 failed";
    assert_eq!(ran.lines()[2..5], ["[1/5] div0.calc ... FAIL", "[2/5] div.calc ... PASS", done]);
}

#[test]
fn every_report_says_how_many_were_left_out() {
    let calc = Calc::in_c().recorded();
    calc.edit("calc.c", "a + b", "a - b");
    calc.rebuild();
    let mut command = calc.command(&["--changed", "--junit=junit.xml", "--html=page.html"]);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md");
    let notice = "--changed left out 4 tests by a heuristic";
    Ran::of(command.spawn().unwrap()).exits(1).says("1 failed, 4 left out").says(notice);
    for report in ["logs/tests.log", "junit.xml", "page.html", "summary.md"] {
        assert!(calc.read(report).contains(notice), "{report}");
    }
    assert_eq!(
        (calc.record()["left_out"].as_u64(), calc.record().get("whole_suite")),
        (Some(4), None)
    );
    calc.run(&["--changed", "--filter=pow"])
        .says("outside the selection")
        .omits("no code has changed");
    calc.run(&["--changed", "--baseline=known.txt", "--update-baseline"]).exits(2);
    assert!(!calc.has("known.txt"));
}

#[test]
fn watch_selects_anew_after_each_build() {
    let calc = Calc::in_c().recorded();
    let watching = Watching::start(&calc, &["--changed"]);
    watching.until("watching");
    calc.edit("calc.c", "result *= a", "result += a");
    calc.rebuild();
    watching.until("1 tests, 0 passed, 1 failed, 4 left out");
}
