//! Suites in other runners' conventions. Each recipe of the manual has a miniature in
//! `fixtures/recipes/`, in which the tests named `bad_*` must fail.

use crate::support::*;

fn recipe(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("src/recipes/{name}.toml"))).unwrap()
}

fn miniature(name: &str) -> Project {
    let project = Project::with(&[]);
    project.copy(&format!("fixtures/recipes/{name}"), ".");
    project
}

#[track_caller]
fn holds(project: &Project, name: &str, compiler: &str) {
    let ran = project.run(&[&format!("--compiler=mycc={compiler}"), "--strict"]).exits(1);
    assert_eq!(
        project.verdicts(),
        Vec::from_iter(project.read("verdicts.txt").lines()),
        "{}",
        ran.all()
    );
    let manual = std::fs::read_to_string(repository("docs/existing-suites.md")).unwrap();
    assert!(manual.contains(&recipe(name)), "the manual lacks the recipe {name}");
}

#[test]
fn init_proposes_a_recipe_for_expect_comments() {
    let project = miniature("expect-comments");
    project.run(&["init"]).exits(0).says(".lox files in test have `expect:` comments");
    holds(&project, "expect-comments", "fake");
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn init_proposes_a_recipe_for_each_convention_of_compiled_tests() {
    for name in ["expected-files", "dejagnu", "lit"] {
        let project = miniature(name);
        project.run(&["init"]).exits(0).says(".c files in tests have");
        holds(&project, name, "cc");
    }
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn only_the_first_of_several_steps_can_reject_a_test() {
    let project =
        miniature("several-steps").configured(&recipe("several-steps").replace("\"my\"", "\"c\""));
    holds(&project, "several-steps", "cc");
}

#[test]
fn an_expectation_that_nothing_reads_fails_unless_it_is_declared_prose() {
    let project = Project::with(&[("sibling.expect", ""), ("whole.pp.expected", "")]);
    project.test("helper.pp", "unit helper; // expect: 1\ninterface implementation end.");
    let mut cases = [
        ("dg.pp", "begin end. // { dg-do run }", "FAIL header"),
        ("error.pp", "begin end. // expect error", "FAIL header"),
        ("expect.pp", "begin end. // expect: 1", "FAIL header"),
        ("prose.pp", "begin Write('// expect: 1') end. // Expect: 1, we expect: 2", "PASS run"),
        ("run.pp", "(* A test.\n * RUN: true *) begin end.", "FAIL header"),
        ("sibling.pp", PASSES, "FAIL header"),
        ("whole.pp", PASSES, "FAIL header"),
    ];
    project
        .expect(&[], &cases)
        .says("docs/existing-suites.md")
        .says("\"{dir}/{name}.expect\"")
        .omits("remove");
    project.write(
        "testtool.toml",
        "ignore_markers = ['{ dg-', 'expect error', 'expect:', 'RUN:', '.expect', '.expected']",
    );
    cases.iter_mut().for_each(|case| case.2 = "PASS run");
    project.expect(&[], &cases);
}

#[test]
fn a_missing_file_of_expected_output_fails_until_it_is_blessed() {
    let config = format!(
        "{SCRIPTS}expected_output = 'out/{{name}}.txt'\nnormalize = [['\\n\\z', ''], ['{{dir}}.', '']]"
    );
    let project = Project::with(&[("a.sh", "echo a; echo; echo")]).configured(&config);
    project.run(&[]).exits(1).says("--bless creates it");
    project.run(&["--bless"]).exits(0).says("blessed out/a.txt");
    project.run(&[]).exits(0);
    project.test("a.sh", "echo b; echo; echo");
    project.run(&[]).exits(1).says("+b");
}

#[test]
fn rules_add_up_and_their_placeholders_stay_one_word() {
    let rules = "[[rule]]\nmatch = '*'\nflags = '%OPT=-dA'\n[[rule]]\nmatch = 'a*'\nflags = '%OPT=-Fi{root}/inc %ARGS={name}'";
    let project = Project::with(&[]).configured(rules);
    project
        .write("inc/i.inc", "{$if defined(A) and defined(B)} Halt(Length(ParamStr(1))) {$endif}");
    project.expect(
        &[],
        &[("a b.pp", "{ %OPT=-dB %RESULT=3 } program p; begin {$I i.inc} end.", "PASS run")],
    );
}

#[test]
fn standard_error_and_any_exit_code_can_be_expected() {
    let cases = [
        (
            "any.sh",
            "# %RESULT=any %STDERR_HAS=oops %STDERR_LACKS=fine\necho fine; echo oops >&2; exit 9",
            "PASS run",
        ),
        ("crash.sh", "# %RESULT=any\ncrash", "FAIL run"),
        ("has.sh", "# %STDERR_HAS=oops\necho oops", "FAIL output"),
        ("lacks.sh", "# %STDERR_LACKS=oops\necho oops >&2", "FAIL output"),
        ("merged.sh", "# %STDERR_LACKS=oops\necho oops >&2", "FAIL header"),
    ];
    Project::with(&[])
        .configured(&format!("{SCRIPTS}[[rule]]\nmatch = 'merged.sh'\nmerge_stderr = true"))
        .expect(&[], &cases);
}

#[test]
fn pinned_errors_are_compared_from_then_on() {
    let project = Project::with(&[
        ("any.pp", "{ %FAIL }\nbegin\n  x;\nend."),
        ("named.pp", "{ %ERROR=found } begin x end."),
        ("runs.pp", PASSES),
    ]);
    project
        .run(&["--pin-errors"])
        .exits(0)
        .says("any.errors")
        .omits("named.errors")
        .omits("runs.errors");
    assert_eq!(project.read("testfiles/any.errors"), "3: Identifier not found \"x\"\n");
    project.test("any.pp", "{ %FAIL }\nbegin\n        x;\nend.");
    project.run(&[]).exits(0);
    project.test("any.pp", "{ %FAIL }\nbegin\n  y;\nend.");
    project.run(&["--pin-errors"]).exits(1).says("+3: Identifier not found \"y\"");
    project.run(&["--bless"]).exits(0).says("blessed testfiles/any.errors");
    project.run(&[]).exits(0);
    project.test("any.pp", PASSES);
    project.run(&[]).exits(1).says("any.errors is never compared");
}
