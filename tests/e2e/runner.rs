//! The contract that users of the Pascal testtool rely on.

use crate::support::*;

fn path_option(directory: &str) -> String {
    format!("--path={}", repository(directory).display())
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn the_bundled_tests_in_other_languages_pass() {
    let project = Project::with(&[]);
    let config = format!("--config={}", repository("testtool.toml").display());
    project.run(&[&path_option("testfiles"), &config, "--exclude=.pp", "--strict"]).exits(0);
    let verdicts = project.verdicts();
    let passed = |extension: &str| {
        verdicts.iter().filter(|v| v.contains(&format!("{extension} PASS"))).count()
    };
    assert!(passed(".c") > 0 && passed(".rs") > 0 && passed(".go") > 0, "{verdicts:?}");
    project.run(&["lint", &path_option("testfiles"), &config]).exits(0);
}

#[test]
fn the_bundled_pascal_tests_pass() {
    let project = Project::with(&[]);
    let no_assembler = if cfg!(wine) { "--exclude=checkasm" } else { "--exclude=" };
    project.run(&[&path_option("testfiles"), "--filter=.pp", no_assembler, "--strict"]).exits(0);
    assert!(project.verdicts().iter().filter(|verdict| verdict.contains(" PASS ")).count() >= 39);
}

#[cfg(target_os = "linux")]
#[test]
fn every_way_to_end_is_logged_the_same_with_and_without_the_cache() {
    let project = Project::with(&[]);
    let expected = std::fs::read_to_string(repository("fixtures/verdicts/expected.txt")).unwrap();
    let stamp = regex::Regex::new(r"(?m)^\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\] ").unwrap();
    let progress = regex::Regex::new(r"^\[(\d+)/18\] \S+ \.\.\. (PASS|FAIL|SKIP)$").unwrap();
    for extra in ["--no-cache", "-j2", "-j3"] {
        let ran = project.run(&[&path_option("fixtures/verdicts"), extra]).exits(1);
        assert_eq!(stamp.replace_all(&project.read("logs/tests.log"), ""), expected);
        let counters: Vec<_> = ran
            .lines()
            .iter()
            .filter_map(|l| progress.captures(l)?[1].parse::<u32>().ok())
            .collect();
        assert_eq!(counters, (1..=18).collect::<Vec<_>>());
        assert!(
            ran.lines().last().unwrap().starts_with("18 tests, 4 passed, 13 failed, 1 skipped (")
        );
    }
    let failures = project.read("logs/fail.log");
    for wanted in [
        "\n  last words\n",
        "SIGKILL",
        "`absent1`",
        "`absent2`",
        "hit: `present`",
        "\n  typo.pp(2,3) Error",
    ] {
        assert!(failures.contains(wanted), "no {wanted} in {failures}");
    }
    for unwanted in
        ["Free Pascal Compiler", "Copyright", "Target OS", "fixtures/verdicts", "projét", "[PASS]"]
    {
        assert!(!failures.contains(unwanted), "{unwanted} in {failures}");
    }
    assert!(!project.has(".tmp"));
}

#[test]
fn the_printed_command_reruns_the_failure_and_a_green_run_removes_fail_log() {
    let project =
        Project::with(&[("a b.pp", "begin {$ifdef X} Halt(3) {$endif} end."), ("c.pp", PASSES)]);
    let ran = project.run(&["--opt", "-dX -O1", "-q"]).exits(1).omits("c.pp");
    let rerun =
        ran.lines().iter().find_map(|line| line.strip_prefix("    rerun: ")).unwrap().to_owned();
    project.shell(&rerun).exits(1);
    assert_eq!(project.verdicts(), ["a b.pp FAIL run"]);
    project.run(&["-v"]).exits(0).says(" -g- -CX -XX -Xs").says("| Compiling c.pp");
    assert!(!project.has("logs/fail.log"));
}

#[test]
fn the_root_is_found_from_below_and_directories_can_be_moved() {
    let project = Project::with(&[("deep/a.pp", FAILS), ("deep/b.pp", PASSES)]);
    let mut command =
        project.command(&["--log-dir", "../../out", "--temp-dir=../../tmp", "--keep-temp"]);
    Ran::of(command.current_dir(project.root.join("testfiles/deep")).spawn().unwrap()).exits(1);
    let failures = project.read("out/fail.log");
    let kept = std::path::Path::new(
        failures.lines().find_map(|line| line.strip_prefix("  kept in ")).unwrap(),
    );
    assert!(
        kept.starts_with(project.root.join("tmp"))
            && kept.join("a").with_extension(std::env::consts::EXE_EXTENSION).is_file()
    );
    assert_eq!(std::fs::read_dir(kept.parent().unwrap()).unwrap().count(), 1);
    assert_eq!(project.read(".testtool/.gitignore"), "*\n");
    assert_eq!(std::fs::read_dir(project.root.join("testfiles/deep")).unwrap().count(), 2);
    project.run(&["--temp-dir=tmp", "--norun"]).exits(0);
    assert!(kept.is_dir(), "a later run must leave what was kept");
}

#[test]
fn a_patched_copy_keeps_its_name_its_lines_and_its_neighbours() {
    let source = "{ %RESULT=5 }\nprogram p; {$MODE tp} {$unitpath more}\nuses near, far in 'lib/far.pas', other;\n\
        type R = record class var n: Integer; end;\nbegin {$I ../up.inc} if {$I %FILE%} = 'p.pp' then Halt({$I %LINENUM%}) end.";
    let unit = |name| format!("unit {name}; interface implementation end.");
    let project = Project::with(&[
        ("d/p.pp", source),
        ("up.inc", "R.n := 1;"),
        ("d/near.pas", &unit("near")),
    ]);
    project.test("d/lib/far.pas", unit("far"));
    project.test("d/more/other.pas", unit("other"));
    project.test("plain.pp", "function F: Byte; begin Result := 0 end; begin Halt(F) end.");
    project.run(&["--mode=objfpc"]).exits(1);
    assert_eq!(project.verdicts(), ["d/p.pp FAIL compile", "plain.pp PASS run"]);
    project.run(&["--mode=objfpc", "--modeswitch=advancedrecords,nestedprocvars-"]).exits(0);
    assert_eq!(project.read("testfiles/d/p.pp"), source);
    project.run(&["--mode=nosuch"]).exits(2).says("`nosuch`");
    project.run(&["--modeswitch=result,nosuch-"]).exits(2).says("`nosuch`");
}

#[test]
fn a_wrapper_script_is_called_as_given() {
    let project = Project::with(&[("a.pp", "{ %OPT=-O2 } begin end.")]);
    project.fake("wrap", "echo $@ >> calls; exec fpc $@");
    project.run(&["--fpc", "./wrap"]).exits(0);
    project.run(&["--fpc", "./wrap"]).exits(0);
    let calls = project.read("calls");
    assert_eq!(calls.matches(" -g- -CX -XX -Xs -O2 ").count(), 2, "{calls}");
    assert!(!calls.contains("-PB"));
}

#[test]
fn usage_errors_are_exit_2() {
    let project = Project::with(&[("a.pp", PASSES)]);
    for args in [
        "--nosuch",
        "--timeout=x",
        "-j0",
        "--path=nosuch",
        "--fpc=nosuch",
        "--fpc=fake",
        "nosuch.pp",
        "--shard=3/2",
    ] {
        project.run(&[args]).exits(2).says("error");
    }
    assert!(!project.has("logs/tests.log"));
    project.run(&["--help"]).exits(0).says("--only-failed").says("%CHECKBIN_LACKS");
}
