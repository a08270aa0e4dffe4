//! Nothing that a test's author wrote is dropped.

use crate::support::*;

#[test]
fn unknown_flags_fail_unless_they_are_ignored_by_name() {
    let project = Project::with(&[
        ("a.pp", "{ %AUTHOR=me }\n{ %REVIEWED } begin end."),
        ("b.pp", "{ %FIAL } begin end."),
    ]);
    project.run(&[]).exits(1).says("a.pp, line 1").says("add \"%AUTHOR\" to ignore_flags");
    project.write("testtool.toml", "ignore_flags = ['%AUTHOR', 'rev*']");
    project.run(&[]).exits(1);
    assert_eq!(project.verdicts(), ["a.pp PASS run", "b.pp FAIL header"]);
    project.write("testtool.toml", "ignore_flags = ['*']");
    project.run(&[]).exits(0);
}

#[test]
fn strict_fails_harmless_findings() {
    let project = Project::with(&[("a.pp", "{ %FAIL %NORUN } x")]);
    project.run(&[]).exits(0);
    project.run(&["--strict"]).exits(1).says("%NORUN has no effect");
}

#[test]
fn a_new_target_can_be_declared() {
    let project = Project::with(&[]);
    project.expect(&[], &[("a.pp", "{ %CPU=e2k } x", "FAIL header")]);
    project
        .configured("extra_targets = ['e2k']")
        .expect(&[], &[("a.pp", "{ %CPU=e2k } x", "SKIP skip")]);
}

#[test]
fn a_comment_mark_that_the_toolchain_does_not_declare_is_named() {
    let project = Project::with(&[])
        .configured("[toolchain.sh]\nextensions = ['sh']\nrun = ['fake', '{source}']");
    let cases = [
        ("flag.sh", "#!/bin/sh\n# A test. %RESULT=1", "FAIL header"),
        ("check.sh", "echo bad # CHECK: good", "FAIL header"),
        ("prose.sh", "# 100% sure\necho %s %ENV", "PASS run"),
    ];
    project.expect(&[], &cases).says("set its line_comment");
}

#[test]
fn every_expected_output_file_has_exactly_one_reader() {
    let project = Project::with(&[
        ("rejected.stderr", "x"),
        ("full.pp.stdout", "x"),
        ("two.stdout", ""),
        ("data/in.stdout", ""),
    ])
    .configured(&format!("{SCRIPTS}[[rule]]\nmatch = 'data/*'\nhelper = true"));
    project.test("with_unit.pas", "unit other; interface implementation end.");
    project.test("with_unit.stdout", "");
    let fails = "FAIL header";
    let cases = [
        ("rejected.pp", "{ %FAIL } x", fails),
        ("full.pp", PASSES, fails),
        ("orphan.stdout", "", fails),
        ("two.sh", "", fails),
        ("two.pp", PASSES, fails),
        ("unblessed.sh", "", "PASS run"),
        ("unblessed.pp", "{ %STDOUT } begin end.", fails),
        ("with_unit.sh", "", "PASS run"),
    ];
    project
        .expect(&["--bless"], &cases)
        .says("rename it to full.stdout")
        .says("share its expected output with two.sh");
}

#[test]
fn a_rule_must_match_a_source() {
    let project = Project::with(&[("errors/a.pp", "x"), ("b.pp", PASSES)]);
    project.write("other/c.pp", PASSES);
    project.write("testtool.toml", "[[rule]]\nmatch = 'errors/'\nflags = '%FAIL'");
    project.run(&[]).exits(2).says("\"errors/\" matches no source file");
    project.run(&["lint"]).exits(2);
    project.run(&["--path=other"]).exits(0);
    project.write("testtool.toml", "[[rule]]\nmatch = 'errors/*'\nflags = '%FAIL'");
    project.run(&["testfiles/b.pp"]).exits(0);
}

#[test]
fn later_rules_and_own_flags_make_a_test_of_a_helper() {
    let rules =
        "[[rule]]\nmatch = '*'\nhelper = true\n[[rule]]\nmatch = 'ruled*'\nflags = '%NORUN'";
    let project = Project::with(&[("helper.pp", "{ %AUTHOR } x")]).configured(rules);
    let cases = [
        ("ruled.pp", FAILS, "PASS compile"),
        ("own.pp", "{ %FAIL } begin end.", "FAIL compile"),
        ("typo.pp", "{ %FIAL } begin end.", "FAIL header"),
        ("check.pp", "begin end. // CHECK: a", "FAIL output"),
    ];
    project.expect(&[], &cases);
}

#[test]
fn a_units_own_name_neither_meets_nor_breaks_a_check() {
    let unit = |name: &str, header: &str| {
        format!(
            "{header}\nunit {name}; interface procedure P; implementation procedure P; begin end; end."
        )
    };
    Project::with(&[]).expect(
        &[],
        &[
            ("zebra_v.pp", &unit("zebra_v", "{ %CHECKBIN_HAS=zebra }"), "FAIL checkbin"),
            ("uses_imul.pp", &unit("uses_imul", "{ %CHECKASM }\n// CHECK: IMUL"), "FAIL checkasm"),
            ("no_secret.pp", &unit("no_secret", "{ %CHECKBIN_LACKS=secret }"), "PASS compile"),
            ("named.pp", &unit("named", "{ %CHECKASM }\n// CHECK: NAMED_$$_P"), "PASS compile"),
        ],
    );
}
