//! The compiler that the user named is the one tested, the same way on every machine.

#[cfg(unix)]
use std::fs;

use crate::support::*;

#[cfg(unix)]
fn run_with(project: &Project, args: &[&str], variables: &[(&str, &str)]) -> Ran {
    Ran::of(project.command(args).envs(variables.iter().copied()).spawn().unwrap())
}

#[cfg(target_os = "linux")]
#[test]
fn options_that_select_a_target_also_decide_conditions() {
    let project = Project::with(&[]);
    let cases = [
        ("linux.pp", "{ %TARGET=linux } begin end.", "SKIP skip"),
        ("windows.pp", "{ %TARGET=win64 %NORUN } begin end.", "FAIL environment"),
        ("own.pp", "{ %TARGET=linux %OPT=-Tlinux } begin end.", "PASS run"),
    ];
    project.expect(&["--opt=-Twin64"], &cases);
}

#[cfg(unix)]
#[test]
fn options_that_select_a_compiler_take_effect() {
    let project = Project::with(&[("a.pp", "begin {$ifdef OTHER} Halt(9) {$endif} end.")]);
    let real = std::process::Command::new("fpc").arg("-PB").output().unwrap().stdout;
    let real = std::path::PathBuf::from(String::from_utf8(real).unwrap().trim());
    let name = real.file_name().unwrap().to_str().unwrap();
    for script in [format!("bin/{name}-other"), format!("other/{name}")] {
        project.script(&script, &format!("exec {} -dOTHER \"$@\"", real.display()));
    }
    let path = format!("{}:{}", project.root.join("bin").display(), std::env::var("PATH").unwrap());
    for option in ["--opt=-Vother", "--opt=-Xpother", "--variant=-Vother"] {
        run_with(&project, &[option], &[("PATH", &path)]).exits(1).says("code 9");
    }
    project
        .run(&[&format!("--fpc={}", real.display()), "--opt=-Vother"])
        .exits(1)
        .says("only the fpc driver");
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn a_cross_compiler_is_asked_for_its_target() {
    let project = Project::with(&[]).configured("[toolchain.cc]\nprogram = './cross'");
    project.fake("cross", "on -dumpmachine echo riscv64-unknown-elf\nexec cc $@");
    project
        .expect(&[], &[("a.c", "// %CPU=riscv64 %TARGET=embedded %NORUN\n#error", "FAIL compile")]);
}

#[cfg(target_os = "linux")]
#[test]
fn fpcs_message_language_and_format_change_no_verdict() {
    let project = Project::with(&[]);
    project.write(
        "other.msg",
        "general_i_error=01013_I_Fehler:\nsym_e_id_not_found=05000_E_Unbekannt \"$1\"\n",
    );
    let cases = [("a.pp", "begin x end. //~ ERROR not found", "PASS expected-fail")];
    for options in [
        "--opt=-vr",
        "--opt=-vs",
        "--opt=-va",
        "--opt=-v0",
        "--opt=-Feerrors",
        "--opt=-Frother.msg",
    ] {
        project.expect(&[options], &cases);
    }
    run_with(&project, &["--no-cache"], &[("PPC_ERROR_FILE", "other.msg")]).exits(0);
    project.write("fpc.cfg", "#INCLUDE /etc/fpc.cfg\n-Frother.msg\n-vrs\n");
    project.expect(&[], &cases);
}

#[cfg(unix)]
#[test]
fn the_users_locale_and_backtrace_setting_reach_no_test() {
    let project = Project::with(&[
        ("a.sh", "env | grep -E '^(LC_|LANG|RUST_BACK)'"),
        ("a.stdout", "LANG=C.UTF-8\n"),
    ])
    .configured(SHELL);
    project.test("own.sh", "# %ENV=LC_ALL=C %STDOUT_HAS=C\necho $LC_ALL");
    run_with(
        &project,
        &[],
        &[("LANG", "C"), ("LC_ALL", "POSIX"), ("LANGUAGE", "fr"), ("RUST_BACKTRACE", "1")],
    )
    .exits(0);
}

#[cfg(unix)]
#[test]
fn what_is_blessed_passes_in_a_checkout_with_any_path() {
    let project = Project::with(&[
        ("panic.rs", "// %RESULT=101\nfn main() { panic!() }"),
        ("panic.stderr", ""),
    ])
    .configured("[toolchain.cc]\n[toolchain.rustc]");
    for (index, printed) in
        ["__FILE__", r#""a\r\r\n""#, r#""\xff\xfe hi""#, r#""\xef\xbb\xbf\xef\xbb\xbf""#]
            .iter()
            .enumerate()
    {
        project.test(
            &format!("{index}.c"),
            format!("// %STDOUT\n#include <stdio.h>\nint main(void) {{ puts({printed}); }}"),
        );
    }
    project.test("d/p.pp", "program p; {$mode tp} uses u; begin {$I i.inc} end.");
    project.test("d/u.pp", "unit u; interface implementation end.");
    project.test("d/i.inc", "");
    project.run(&["--bless"]).exits(0);
    assert_eq!(project.read("testfiles/0.stdout"), "$ROOT/testfiles/0.c\n");
    let mut here = project.root.clone();
    // The second is the longest in which fpc can search the test's directory.
    for name in
        ["a:b".to_owned(), "l".repeat(241 - project.root.parent().unwrap().as_os_str().len())]
    {
        let moved = project.root.with_file_name(name);
        fs::rename(&here, &moved).unwrap();
        for args in [&[][..], &["--mode=objfpc", "--filter=p.pp"]] {
            Ran::of(project.command(args).current_dir(&moved).spawn().unwrap()).exits(0);
        }
        here = moved;
    }
}

#[test]
fn a_tests_own_name_is_hidden_from_its_checks() {
    let main = "\nint main(void) {}";
    let prints_name =
        "\n#include <stdio.h>\nint main(int n, char **v) { puts(__FILE__); puts(*v); }";
    Project::with(&[]).configured("[toolchain.cc]").expect(
        &[],
        &[
            ("uses_imul.c", &format!("// %CHECKASM\n// CHECK: imul{main}"), "FAIL checkasm"),
            ("uses_imul.pp", "{ %CHECKASM }\n// CHECK: imul\nbegin end.", "FAIL checkasm"),
            ("no_div.pp", "{ %CHECKASM }\n// CHECK-NOT: div\nbegin end.", "PASS run"),
            ("has_helper.c", &format!("// %CHECKBIN_HAS=helper{main}"), "FAIL checkbin"),
            ("memcpy/none.c", &format!("// %OPT=-g %CHECKBIN_LACKS=memcpy{main}"), "PASS run"),
            ("success.c", &format!("// CHECK: success{prints_name}"), "FAIL output"),
            ("spelt_out.c", &format!("// CHECK: spelt_out.c{prints_name}"), "PASS run"),
            ("hello.pp", "// CHECK: hello\nbegin Write('hello') end.", "PASS run"),
        ],
    );
}

#[test]
fn a_run_is_not_green_if_its_compiler_or_sources_changed() {
    let project = Project::with(&[("b.sh", ""), ("h.inc", "same\n")])
        .configured(&format!("{SCRIPTS}program = './shell'"));
    project.fake("shell", "exec fake $@");
    let (changed, passed) = ("FAIL environment", "PASS run");
    let cases = [
        (
            if cfg!(windows) { "echo >> ../shell.bat" } else { "echo >> ../shell" },
            [changed, changed],
        ),
        ("echo >> b.sh", [passed, changed]),
        ("echo >> scratch.txt", [passed, passed]),
        ("echo other >> h.inc", [changed, changed]),
    ];
    for (action, [a, b]) in cases {
        project.expect(&["-j1"], &[("a.sh", action, a), ("b.sh", "", b)]);
    }
}

#[cfg_attr(wine, ignore = "Wine has no Rust compiler")]
#[test]
fn rust_tests_choose_their_edition_and_expect_notes() {
    let wanted = "PASS expected-fail";
    Project::with(&[]).configured("[toolchain.rustc]\nopt = '--edition=2018'").expect(
        &[],
        &[
            ("edition.rs", "// %OPT=\"--edition 2024\"\nfn main() { let gen = 1; } //~ ERROR reserved", wanted),
            ("note.rs", "#[deny(unused)] //~ NOTE lint level\nfn main() { let x = 1; } //~ ERROR unused", wanted),
            ("no_line.rs", "// %ERROR=panic_handler\n#![no_std]\nfn main() {}", wanted),
            ("unannotated.rs", "#![no_std]\nfn main() { let _: u8 = \"\"; } //~ ERROR mismatched", "FAIL diagnostics"),
            ("option.rs", "// %FAIL %OPT=-Copt-level=9\nfn main() {}", "FAIL compile"),
        ],
    )
    .omits("$message_type");
}

#[cfg_attr(wine, ignore = "Wine has no Go compiler")]
#[test]
fn go_results_come_from_its_events_and_all_its_errors_count() {
    let project = Project::with(&[]).configured("timeout = 120\n[toolchain.go]");
    let file =
        |header: &str, body: &str| format!("// {header}\npackage p\nimport \"testing\"\n{body}");
    project.test("p/a_test.go", file("%XFAIL", "func TestBug(t *testing.T) { t.Fail() }"));
    project.test("p/b_test.go", file("", "func TestNew(t *testing.T) { t.Fail() }"));
    project.test(
        "p/c_test.go",
        file(
            "",
            r#"func TestLog(t *testing.T) { t.Log("\n=== RUN   TestX\n--- FAIL: TestX (0.00s)") }"#,
        ),
    );
    project.test("q/q_test.go", file("", "func FuzzSeed(f *testing.F) { f.Add(1); f.Fuzz(func(t *testing.T, n int) { t.Fail() }) }"));
    let errors: String = (0..12).map(|n| format!("_ = x{n} //~ ERROR undefined\n")).collect();
    project
        .test("many.go", format!("// %OPT=-gcflags=-N\npackage main\nfunc main() {{\n{errors}}}"));
    project.run(&[]).exits(1);
    let expected = [
        "many.go PASS expected-fail",
        "p::TestBug XFAIL run",
        "p::TestLog PASS run",
        "p::TestNew FAIL run",
        "q::FuzzSeed FAIL run",
        "q::FuzzSeed/seed#0 FAIL run",
    ];
    assert_eq!(project.verdicts(), expected);
}

#[cfg(unix)]
#[test]
fn gos_own_cache_does_not_hide_a_rebuilt_compiler() {
    let project = Project::with(&[("a.go", "package main\nfunc main() {}")]);
    let copy_of_go = r#"R=$(go env GOROOT); T=$(go env GOTOOLDIR); mkdir -p root/pkg/tool tools
        for e in "$R"/* "$R"/pkg/*; do [ -e "root${e#"$R"}" ] || ln -s "$e" "root${e#"$R"}"; done
        ln -s "$T"/* tools; ln -s ../../../tools "root/pkg/tool/${T##*/}"; ln -s "$T/compile" real"#;
    project.tool("sh", &["-ec", copy_of_go]);
    let [root, cache] = ["root", "cache"].map(|name| project.root.join(name).display().to_string());
    let run = || {
        run_with(&project, &["--go=go", "--timeout=300"], &[("GOROOT", &root), ("GOCACHE", &cache)])
    };
    run().exits(0);
    fs::remove_file(project.root.join("tools/compile")).unwrap();
    let real = project.root.join("real");
    project.script("tools/compile", &format!("[ $1 = -V=full ] && exec bash -c 'exec -a compile \"$0\" -V=full' '{}'\necho internal compiler error; exit 2", real.display()));
    run().exits(1).says("compile-crash");
}
