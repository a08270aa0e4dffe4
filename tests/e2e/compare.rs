//! `testtool compare`.

use crate::support::*;

fn under_new(old: &str, new: &str) -> String {
    format!("begin {{$ifdef NEW}} {new} {{$else}} {old} {{$endif}} end.")
}

fn entries(project: &Project) -> Vec<String> {
    project
        .read("logs/compare.log")
        .lines()
        .filter(|line| line.starts_with('['))
        .map(String::from)
        .collect()
}

#[test]
fn each_kind_of_difference_is_named_and_noise_is_not() {
    let project = Project::with(&[("same.pp", PASSES), ("both_fail.pp", FAILS)]);
    project.test("regressed.pp", under_new("", "Halt(2)"));
    project.test("fixed.pp", under_new("x", ""));
    project.test("output.pp", under_new("WriteLn('a')", "WriteLn('b')"));
    project.test("code.pp", under_new("Halt(1)", "Halt(2)"));
    project.test("message.pp", format!("{{ %FAIL }} {}", under_new("x", "y")));
    project.test(
        "address.pp",
        under_new("RunError(9)", "if ParamCount = 7 then WriteLn; RunError(9)"),
    );
    project.test(
        "noise.pp",
        "uses SysUtils; begin WriteLn(ParamStr(0)); WriteLn(GetProcessID, GetTickCount64) end.",
    );
    project.test(
        "flaky.pp",
        format!("uses SysUtils; {}", "begin if CreateDir('../once') then Halt(1) end."),
    );

    let ran = project
        .run(&["compare", "fpc", "fpc", "--new-opt=-dNEW", "--junit=junit.xml", "--html=page.html"])
        .exits(1);
    ran.says("| -a\n    | +b")
        .says("10 tests compared, 1 regressed, 1 fixed, 3 changed, 1 flaky")
        .says("binaries: 4 of 8 identical");
    let expected = [
        "[CHANGED] code.pp",
        "[FIXED] fixed.pp",
        "[FLAKY] flaky.pp",
        "[CHANGED] message.pp",
        "[CHANGED] output.pp",
        "[REGRESSED] regressed.pp",
    ];
    assert_eq!(entries(&project), expected);
    assert_eq!(project.read("junit.xml").matches("<failure").count(), 1);
    assert!(project.read("page.html").contains(r#""status":"REGRESSED""#));

    project.run(&["compare", "fpc", "fpc", "--new-opt=-dNEW", "--filter=output"]).exits(0);
    project
        .run(&["compare", "fpc", "fpc", "--new-opt=-dNEW", "--filter=output", "--strict"])
        .exits(1);
    project.run(&["compare", "fpc", "fpc", "--strict"]).exits(0).says("8 of 8 identical");
    assert!(entries(&project).is_empty());
    project
        .run(&["compare", "fpc", "fpc", "--opt=-Zzz"])
        .exits(2)
        .says("the old side built nothing");
}

#[test]
fn a_saved_run_can_be_either_side() {
    let project = Project::with(&[
        ("gone.pp", PASSES),
        ("skipped.pp", PASSES),
        ("broke.pp", PASSES),
        ("same.pp", PASSES),
    ]);
    project.run(&["--log-dir=old"]).exits(0);
    std::fs::remove_file(project.root.join("testfiles/gone.pp")).unwrap();
    project.test("skipped.pp", "{ %SKIP } begin end.");
    project.test("added.pp", FAILS);
    project.run(&["compare", "old/results.json", "fpc", "--exclude=added"]).exits(0);
    project.run(&["compare", "old/results.json", "fpc"]).exits(1);
    assert_eq!(
        entries(&project),
        ["[ONLY-NEW] added.pp", "[ONLY-OLD] gone.pp", "[SKIPPED] skipped.pp"]
    );
    project
        .run(&["compare", "old/results.json", "fpc", "--strict", "--filter=gone", "--filter=same"])
        .exits(1);
    project.run(&["compare", "old/results.json", "fpc", "--strict", "testfiles/same.pp"]).exits(0);

    project.test("broke.pp", FAILS);
    project.run(&["--log-dir=new"]).exits(1);
    project
        .run(&["compare", "old/results.json", "new/results.json"])
        .exits(1)
        .says("[REGRESSED] broke.pp")
        .says("no difference was confirmed");
    project.run(&["compare", "fpc", "old/results.json"]).exits(0).says("[FIXED] broke.pp");
    project.run(&["compare", "old/results.json", "new/results.json", "--filter=nosuch"]).exits(2);
    project.run(&["--log-dir=short", "--fail-fast", "-j1"]).exits(1);
    project
        .run(&["compare", "old/results.json", "short/results.json"])
        .exits(2)
        .says("ended early");
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn in_a_mixed_suite_the_compilers_name_picks_the_toolchain() {
    let project = Project::with(&[("a.pp", FAILS), ("b.c", "int main(void) { return BROKEN; }")])
        .configured("[toolchain.cc]");
    project.fake("good", "exec cc -DBROKEN=0 $@");
    project.fake("cc-bad", "exec cc -DBROKEN=1 $@");
    project.run(&["compare", "./good", "./cc-bad"]).exits(1).says("1 test compared, 1 regressed");
    project.run(&["compare", "./cc-bad", "./good"]).exits(0).says("[FIXED] b.c");
    project.run(&["compare", "./good", "./good"]).exits(2).says("--toolchain=fpc or cc");
    project.run(&["compare", "./good", "./good", "--toolchain=cc"]).exits(0).says("0 regressed");
}

#[test]
fn a_failure_that_only_the_new_side_has_is_a_regression_even_if_it_is_rare() {
    let sometimes = under_new("", "if CreateDir('../once') then Halt(1)");
    let project = Project::with(&[("a.pp", &format!("uses SysUtils; {sometimes}"))]);
    project.run(&["compare", "fpc", "fpc", "--new-opt=-dNEW"]).exits(1).says("in 1 of 4 runs");
}

#[test]
fn a_side_that_could_not_be_judged_hides_no_regression() {
    let project = Project::with(&[("a.pp", FAILS)]);
    project.run(&["compare", "fpc", "fpc", "--new-opt=-n"]).exits(1).says("[UNJUDGED] a.pp");
}

#[test]
fn two_runs_of_one_source_never_overlap() {
    let project =
        Project::with(&[("a.sh", "mkdir busy; sleep 0.1; rmdir busy")]).configured(SCRIPTS);
    project.run(&["-j4", "--variant=-e", "--variant=-u"]).exits(0);
    project
        .run(&["compare", "fake", "fake", "-j4"])
        .exits(0)
        .says("old: 1 tests, 1 passed")
        .says("new: 1 tests, 1 passed");
}
