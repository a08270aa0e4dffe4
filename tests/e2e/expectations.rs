//! Tests that say which error, which output and which known bug.

use crate::support::*;

const WITH_C: &str = "[toolchain.cc]";

fn c_printing(header: &str, text: &str) -> String {
    format!(
        "// {header}\n#include <stdio.h>\nint main(void) {{ fputs(\"{text}\", stdout); return 0; }}"
    )
}

#[test]
fn diagnostics_are_matched_by_line_and_text() {
    let (wanted, mismatch) = ("PASS expected-fail", "FAIL diagnostics");
    let ran = Project::with(&[]).configured(WITH_C).expect(
        &[],
        &[
            (
                "exact.pp",
                "begin\n a; //~ ERROR not found \"a\"\n b;\n//~^ ERROR 5000\nend.",
                wanted,
            ),
            ("both_ways.pp", "begin\n a;\n WriteLn; //~ ERROR not found\nend.", mismatch),
            ("accepted.pp", "begin end. //~ ERROR anything", "FAIL compile"),
            ("short.pp", "{ %ERROR=\"not found\" } begin a; b end.", wanted),
            ("short_wrong.pp", "{ %ERROR=Incompatible } begin a end.", mismatch),
            ("summary.pp", "{ %ERROR=aborted } begin a end.", mismatch),
            (
                "hint.pp",
                "procedure P(n: Byte); begin end; //~ HINT not used\nbegin P(1) end.",
                "PASS run",
            ),
            ("no_warning.pp", "begin end. //~ WARNING anything", mismatch),
            ("exact.c", "int main(void) {\n return a; //~ ERROR undeclared\n}", wanted),
            (
                "echoed.c",
                "int main(void) {\n return a; //~ ERROR only in this comment\n}",
                mismatch,
            ),
            (
                "warning.c",
                "// %OPT=-Wall\nint main(void) { int n; } //~ WARNING -Wunused-variable",
                "PASS run",
            ),
        ],
    );
    let ran =
        ran.says("both_ways.pp:2: unexpected error: Identifier not found \"a\"").says("2 | a;");
    ran.says("both_ways.pp:3: expected error \"not found\" was not reported");
}

#[test]
fn output_is_compared_with_the_files_beside_the_test() {
    let project = Project::with(&[
        (
            "same.stdout",
            if cfg!(windows) {
                "\u{FEFF}a\n$TMP\\same.exe\n"
            } else {
                "\u{FEFF}a\r\n$TMP/same\r\n"
            },
        ),
        ("other.stdout", "a\nb\n"),
    ])
    .configured(WITH_C);
    project.test("quiet.stderr", "");
    project.test("unended.stdout", "x\n");
    let ran = project.expect(
        &[],
        &[
            (
                "same.pp",
                "begin WriteLn('a'); WriteLn(ParamStr(0)); Write(StdErr, 'apart') end.",
                "PASS run",
            ),
            ("other.pp", "begin WriteLn('a'); WriteLn('c') end.", "FAIL output"),
            ("quiet.pp", "begin Write(StdErr, 'noise') end.", "FAIL output"),
            ("unblessed.pp", "{ %STDOUT } begin end.", "FAIL output"),
            (
                "has.pp",
                "{ %STDOUT_HAS=\"a, b\" %STDOUT_LACKS=x,y } begin Write('a, b') end.",
                "PASS run",
            ),
            (
                "has_not.pp",
                "{ %STDOUT_HAS=\"a, b\" } begin Write(' b a'); Write(StdErr, 'a, b') end.",
                "FAIL output",
            ),
            ("c_has.c", &c_printing("%STDOUT_HAS=x", "x\\r\\n"), "PASS run"),
            ("unended.pp", "begin Write('x') end.", "FAIL output"),
            ("c_lacks.c", &c_printing("%STDOUT_LACKS=x,y", "y"), "FAIL output"),
        ],
    );
    ran.says("| -b\n    | +c")
        .says("No newline at end")
        .says("unended.stdout; the lines shown differ only in spaces")
        .says("--bless creates it");
    let coloured = Ran::of(
        project.command(&["--filter=other.pp"]).env("CLICOLOR_FORCE", "1").spawn().unwrap(),
    );
    coloured.says("\x1b[32m+c");
    Ran::of(
        project
            .command(&["--filter=other.pp", "--no-color"])
            .env("CLICOLOR_FORCE", "1")
            .spawn()
            .unwrap(),
    )
    .omits("\x1b");
}

#[test]
fn a_check_sees_the_middle_of_long_output() {
    let long = |header: &str, middle: &str| {
        format!(
            "{header} var i: LongInt; begin for i := 1 to 200000 do if i = 100000 then WriteLn('{middle}') else WriteLn(i) end."
        )
    };
    let expected: String = (1..=200_000).map(|i| format!("{i}\n")).collect();
    let project = Project::with(&[("same.stdout", &expected), ("differs.stdout", &expected)]);
    project
        .expect(
            &[],
            &[
                ("same.pp", &long("", "100000"), "PASS run"),
                ("differs.pp", &long("", "100001"), "FAIL output"),
                ("lacks.pp", &long("{ %STDOUT_LACKS=needle }", "needle"), "FAIL output"),
                ("not.pp", &long("// CHECK-NOT: needle\n", "needle"), "FAIL output"),
            ],
        )
        .says("@@ -99997,");
}

#[test]
fn blessing_writes_only_what_a_sound_run_printed() {
    let project = Project::with(&[
        ("stale.stdout", "old\n"),
        ("fine.stdout", "new\r\n"),
        ("crash.stdout", "old\n"),
    ])
    .configured(WITH_C);
    project.test("slow.stdout", "old\n");
    project.test("crlf.stdout", "old\r\n");
    let prints = "begin WriteLn('new') end.";
    let ran = project.expect(
        &["--bless"],
        &[
            ("stale.pp", prints, "PASS run"),
            ("fine.pp", prints, "PASS run"),
            ("plain.pp", prints, "PASS run"),
            ("wrong.pp", &format!("{{ %STDOUT %STDOUT_HAS=ok }} {prints}"), "FAIL output"),
            ("asks.pp", &format!("{{ %STDOUT }} {prints}"), "PASS run"),
            ("crlf.pp", prints, "PASS run"),
            ("crash.pp", "begin WriteLn('new'); RunError(216) end.", "FAIL run"),
            (
                "slow.pp",
                "{ %TIMEOUT=2 } uses SysUtils; begin Sleep(600000) end.",
                "FAIL run-timeout",
            ),
        ],
    );
    ran.says("blessed testfiles/stale.stdout")
        .says("blessed testfiles/asks.stdout")
        .omits("fine.stdout");
    let contents = ["stale", "asks", "fine", "crash", "slow", "crlf"]
        .map(|name| project.read(&format!("testfiles/{name}.stdout")));
    assert_eq!(contents, ["new\n", "new\n", "new\r\n", "old\n", "old\n", "new\r\n"]);
    assert!(!project.has("testfiles/plain.stdout") && !project.has("testfiles/wrong.stdout"));

    project.test("stale.pp", "begin {$ifdef A} Write('a') {$endif} end.");
    project
        .run(&["--bless", "--filter=stale", "--variant=-dA", "--variant=-dB"])
        .exits(1)
        .says("1 passed, 1 failed");
}

#[test]
fn check_lines_match_output_or_assembly() {
    let pascal = |header, checks| {
        format!(
            "{{ {header} }}\n{checks}\nprocedure Marker; begin WriteLn(12345) end; begin Marker; Write('end') end."
        )
    };
    let c = |header, checks| {
        format!(
            "// {header}\n{checks}\nint marker(void) {{ return 12345; }}\nint main(void) {{ return 0; }}"
        )
    };
    Project::with(&[]).configured(WITH_C).expect(
        &[],
        &[
            ("output.pp", &pascal("", "// CHECK: {{^1[0-9]+$}}\n// CHECK-NEXT: end"), "PASS run"),
            ("order.pp", &pascal("", "// CHECK: end\n// CHECK: 12345"), "FAIL output"),
            ("asm.pp", &pascal("%CHECKASM", "// CHECK: MARKER\n// CHECK: 12345"), "PASS run"),
            ("asm_not.pp", &pascal("%CHECKASM %NORUN", "// CHECK-NOT: 12345"), "FAIL checkasm"),
            (
                "asm_echo.pp",
                &pascal("%CHECKASM %OPT=-al", "// CHECK: WriteLn(12345)"),
                "FAIL checkasm",
            ),
            ("asm.c", &c("%CHECKASM", "// CHECK: marker:\n// CHECK: 12345"), "PASS run"),
            ("asm_wrong.c", &c("%CHECKASM", "// CHECK: 54321"), "FAIL checkasm"),
            ("output.c", &c("", "// CHECK: 12345"), "FAIL output"),
        ],
    );
}

#[test]
fn programs_get_the_inputs_that_they_ask_for() {
    let flags = "%ARGS=\"a 'b c'\" %STDIN=in.txt %ENV=K=v=w %FILES=in.txt,data/x";
    let pascal = "uses SysUtils; var s: string; begin ReadLn(s); if not (DeleteFile('in.txt') and FileExists('data/x')) \
        or (s + ParamStr(2) + GetEnvironmentVariable('K') <> 'inb cv=w') then Halt(1) end.";
    let c = "#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **v) { return n != 3 || getchar() != 'i' || !getenv(\"K\") || remove(\"data/x\"); }";
    let project = Project::with(&[("in.txt", "in\n"), ("data/x", "")]).configured(WITH_C);
    for _ in 0..2 {
        project.expect(
            &[],
            &[
                ("given.pp", &format!("{{ {flags} }} {pascal}"), "PASS run"),
                ("given.c", &format!("// {flags}\n{c}"), "PASS run"),
                ("no_args.c", &format!("// %STDIN=in.txt\n{c}"), "FAIL run"),
                ("no_file.pp", "{ %FILES=nosuch } begin end.", "FAIL header"),
                ("no_input.pp", "{ %STDIN=nosuch } begin end.", "FAIL header"),
            ],
        );
    }
}

#[test]
fn known_bugs_and_conditions() {
    let project = Project::with(&[]).configured(WITH_C);
    let skip = "SKIP skip";
    let failing = |header: &str| format!("{{ {header} }} {FAILS}");
    project
        .expect(
            &[],
            &[
                ("xfail.pp", &failing("%XFAIL=\"bug 1\""), "XFAIL run"),
                ("xfail.c", "// %XFAIL\nsyntax error", "XFAIL compile"),
                ("skip.pp", &failing("%SKIP=\"not today\""), skip),
                ("target.pp", &failing("%TARGET=os2"), skip),
                ("skiptarget.pp", &failing("%SKIPTARGET=Linux,darwin,windows"), skip),
                ("skipcpu.c", "// %SKIPCPU=x86_64,aarch64\nx", skip),
                ("version.pp", &failing("%VERSION=3.10"), skip),
                ("maxversion.c", "// %MAXVERSION=2.95\nx", skip),
            ],
        )
        .exits(0)
        .says("not today");
    assert!(
        project.read("logs/tests.log").contains("[XFAIL] xfail.pp phase=run exit=1 (%XFAIL=bug 1)")
    );
    Project::with(&[]).configured(WITH_C).expect(
        &[],
        &[
            ("fixed.pp", "{ %XFAIL=\"bug 1\" } begin end.", "FAIL unexpected-pass"),
            ("fixed.c", "// %XFAIL\nint main(void) { return 0; }", "FAIL unexpected-pass"),
            (
                "applies.pp",
                &failing("%VERSION=3 %MAXVERSION=3.10 %TARGET=linux,darwin,windows %SKIPCPU=z80"),
                "FAIL run",
            ),
        ],
    );
}

#[test]
fn a_serial_test_runs_alone() {
    let project = Project::with(&[]).configured(SCRIPTS);
    for n in 0..9 {
        // A serial test fails if it cannot take every other test's directory.
        let (flag, taken) = if n % 3 == 0 { ("%SERIAL", 0..9) } else { ("", n..n + 1) };
        let each = |command: &str| {
            String::from_iter(taken.clone().map(|n| format!("{command} ../on.{n}\n")))
        };
        project.test(
            &format!("{n}.sh"),
            format!("# {flag}\n{}sleep 0.05\n{}", each("mkdir"), each("rmdir")),
        );
    }
    project.run(&["-j8"]).exits(0);
}

#[test]
fn lint_finds_faults_without_a_compiler() {
    let project = Project::with(&[("gone.stdout", ""), ("fine.pp", PASSES), ("fine.stdout", "")]);
    project.test(
        "a.pp",
        "{ %NORUN %FAIL\n %TIMOUT=1 %OPT=-O1 -Cr\n %PRECOMPILE=u.pas }\nbegin { %CPU=arm } end.",
    );
    project.test("b.pp", "{ %FILES=nosuch } begin end.");
    project.test("c.go", "// %RESULT=x\npackage main\nfunc main() {}");
    project.write("testtool.toml", "[toolchain.fpc]\nprogram = 'nosuch'");
    let ran = project.run(&["lint"]).exits(1).omits("fine");
    let places: Vec<_> = ran
        .lines()
        .iter()
        .filter_map(|line| line.strip_prefix("testfiles/")?.split(": ").next())
        .collect();
    assert_eq!(
        places,
        ["a.pp:1", "a.pp:2", "a.pp:2", "a.pp:4", "b.pp:1", "c.go:1", "gone.stdout:1"]
    );
}
