//! Which tests run, and in which order.

use crate::support::*;

fn listed(project: &Project, args: &[&str]) -> String {
    project.run(&[&["--list"], args].concat()).exits(0).lines().join(" ")
}

#[test]
fn filters_match_ids_and_listing_touches_nothing() {
    let unit = "unit u; interface implementation end.";
    let project = Project::with(&[
        ("b/Two.PP", ""),
        ("b/one.pas", ""),
        ("a.pp", ""),
        ("u.pas", unit),
        ("note.txt", ""),
    ]);
    assert_eq!(listed(&project, &["--fpc=nosuch"]), "a.pp b/Two.PP b/one.pas");
    assert_eq!(listed(&project, &["--filter=B\\two", "--filter", "a.pp"]), "a.pp b/Two.PP");
    assert_eq!(listed(&project, &["--exclude=two", "--limit=2"]), "a.pp b/one.pas");
    assert_eq!(listed(&project, &["testfiles/a.pp", "testfiles/b/one.pas"]), "a.pp b/one.pas");
    assert_eq!(listed(&project, &["testfiles/b"]), "b/Two.PP b/one.pas");
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 1);

    project.run(&["--filter=testfiles"]).exits(2).says("matches no test");
    project.run(&["--filter=nosuch", "--allow-empty"]).exits(0);
    project.write("elsewhere/x.pp", PASSES);
    project.run(&["elsewhere/x.pp"]).exits(0).says("x.pp ... PASS");
}

#[test]
fn only_failed_remembers_across_subsets_and_early_stops() {
    let project = Project::with(&[("a.pp", FAILS), ("b.pp", FAILS), ("c.pp", PASSES)]);
    project.run(&["--only-failed"]).exits(0).says("no failed tests");
    project.run(&[]).exits(1);
    project.run(&["--fail-fast", "-j1"]).exits(1).says("stopped early");
    assert_eq!(project.verdicts().len(), 1);
    assert_eq!(listed(&project, &["--only-failed"]), "a.pp b.pp");

    project.test("a.pp", PASSES);
    project.run(&["--filter=a.pp"]).exits(0);
    assert_eq!(listed(&project, &["--only-failed"]), "b.pp");
    project.test("b.pp", PASSES);
    project.run(&["--only-failed"]).exits(0).says("1 tests, 1 passed");
    project.run(&["--only-failed"]).exits(0).says("no failed tests");
}

#[test]
fn only_failed_outlasts_a_skip_and_follows_a_move() {
    let project = Project::with(&[("a.sh", "exit 1"), ("b.sh", "exit 2"), ("c.sh", "exit 3")])
        .configured(SCRIPTS);
    project.run(&[]).exits(1);
    project.test("c.sh", "# %SKIP");
    project.run(&["--filter=c.sh"]).exits(0);
    ["a.sh", "b.sh"]
        .iter()
        .for_each(|name| std::fs::remove_file(project.root.join("testfiles").join(name)).unwrap());
    [("renamed.sh", "exit 1"), ("d/b.sh", "exit 2\n"), ("new.sh", "")]
        .iter()
        .for_each(|(name, source)| project.test(name, source));
    assert_eq!(listed(&project, &["--only-failed"]), "c.sh d/b.sh renamed.sh");
}

#[test]
fn the_pascal_testtools_fail_log_is_read_and_a_damaged_history_is_not() {
    let project = Project::with(&[("d/a.pp", FAILS), ("b.pp", PASSES)]);
    project.run(&["--filter=b.pp"]).exits(0);
    for entry in std::fs::read_dir(project.root.join(".testtool")).unwrap().flatten() {
        if entry.file_name().to_string_lossy().starts_with("history") {
            std::fs::write(entry.path(), "{\"b.pp\":[tr").unwrap();
        }
    }
    let log = "[2026-05-13 22:08:55] [FAIL] d\\a.pp phase=run exit=256\r\n  [2026-05-13 22:08:55] [FAIL] b.pp phase=run exit=1\r\n";
    project.write("logs/fail.log", log);
    assert_eq!(listed(&project, &["--only-failed"]), "d/a.pp");
    project.run(&["--filter=b.pp"]).exits(0);
    assert_eq!(listed(&project, &["--only-failed"]), "d/a.pp");
}

#[test]
fn failures_run_first_then_new_and_edited_tests() {
    let project =
        Project::with(&[("a.sh", ""), ("b.sh", ""), ("z.sh", "exit 1")]).configured(SCRIPTS);
    project.run(&[]).exits(1);
    project.test("b.sh", ":");
    project.test("y.sh", "");
    project
        .run(&["-j1"])
        .says("[1/4] z.sh")
        .says("[2/4] b.sh")
        .says("[3/4] y.sh")
        .says("[4/4] a.sh");
    assert!(project.read("logs/tests.log").lines().next().unwrap().contains("a.sh"));
    project.run(&["--limit=1"]).exits(0).says("[1/1] a.sh");
}

#[test]
fn each_variant_is_a_result_of_its_own() {
    let project = Project::with(&[("a.pp", "begin {$ifopt R+} Halt(1) {$endif} end.")]);
    project.run(&["--variant=-O1", "--variant", "-O4 -Cr"]).exits(1).says(if cfg!(windows) {
        "--id=a.pp \"--variant=-O4 -Cr\""
    } else {
        "--id=a.pp '--variant=-O4 -Cr'"
    });
    assert_eq!(project.verdicts(), ["a.pp [-O1] PASS run", "a.pp [-O4 -Cr] FAIL run"]);
    for variants in [&[][..], &["--variant=-O1", "--variant=-O4 -Cr"]] {
        project.run(&[&["--only-failed"], variants].concat()).exits(1);
        assert_eq!(project.verdicts(), ["a.pp [-O4 -Cr] FAIL run"]);
    }
}

#[test]
fn wildcards_in_a_path_are_expanded() {
    let project =
        Project::with(&[("d/a1.pp", ""), ("d/a22.pp", ""), ("e[1]/a3.pp", ""), ("b.pp", "")]);
    assert_eq!(listed(&project, &["testfiles/*/a?.pp"]), "d/a1.pp e[1]/a3.pp");
    assert_eq!(listed(&project, &["testfiles/e[1]/*.pp"]), "e[1]/a3.pp");
    project.run(&["testfiles/z*.pp"]).exits(2).says("z*.pp");
}
