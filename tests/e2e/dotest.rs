//! The rules of Free Pascal's own suite, on a miniature of it.

use crate::support::*;

fn copy_of_the_miniature() -> Project {
    let project = Project::with(&[]);
    project.copy("fixtures/dotest", "tests");
    project
}

// The miniature's libraries and conditions are written for Linux.
#[cfg(target_os = "linux")]
#[test]
fn every_rule_holds_with_any_number_of_workers_and_nothing_is_written() {
    let project = copy_of_the_miniature();
    for workers in ["-j1", "-j8"] {
        project.run(&["--path=tests", "--opt=-dRUNWIDE", workers]).exits(1).says("dialect dotest");
        assert_eq!(
            project.verdicts(),
            project.read("tests/expected.txt").lines().collect::<Vec<_>>()
        );
    }
    assert!(
        files_below(&repository("fixtures/dotest")) == files_below(&project.root.join("tests"))
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_test_alone_gets_what_earlier_tests_would_have_left() {
    let project = copy_of_the_miniature();
    project.run(&["--path=tests/webtbs", "--filter=b.pp"]).exits(0);
    assert_eq!(
        project.verdicts(),
        ["tw1b.pp PASS run", "tw2b.pp PASS run", "tw3b.pp PASS run", "tw4b.pp PASS run"]
    );
    for shard in ["--shard=1/4", "--shard=2/4", "--shard=3/4", "--shard=4/4"] {
        let listed = project.run(&["--path=tests/webtbs", "--list", shard]);
        assert!(
            matches!(listed.lines()[..], [a, b] if a.replace("a.pp", "b.pp") == b),
            "{}",
            listed.stdout
        );
    }
}

#[test]
fn the_dialect_and_the_units_can_be_chosen() {
    let project = copy_of_the_miniature();
    project
        .run(&["--path=tests/tbs", "--filter=tno_config", "--dialect=testtool"])
        .exits(0)
        .omits("dialect dotest");
    project.test("tfail.pp", "{%fail%}\nx");
    project.run(&["--dialect=dotest"]).exits(0);
    project
        .run(&["--dialect=dotest", "--units=testfiles"])
        .exits(1)
        .says("Can't find unit system; name");

    // Once `make` has built an RTL there, it is the one that counts.
    let [cpu, os] = ["cpu", "os"]
        .map(|key| project.record()["toolchains"][0][key].as_str().unwrap().to_owned());
    project.write(&format!("tests/tstunits/{cpu}-{os}/system.ppu"), "not a unit");
    project.run(&["--path=tests/tbf", "--filter=tfail.pp"]).exits(1).says("environment");
}
