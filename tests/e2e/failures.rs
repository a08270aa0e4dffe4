//! Baselines, retries and limits.

use crate::support::*;

#[test]
fn a_baseline_lets_only_known_failures_through() {
    let project =
        Project::with(&[("a.pp", FAILS), ("b.pp", FAILS), ("#c.pp", FAILS), ("d.pp", PASSES)]);
    project.run(&["--baseline=known.txt"]).exits(2).says("known.txt");
    project.write(
        "known.txt",
        "# ours\n\n# about b\nb.pp phase=run  # ticket 7\nold.pp phase=compile\n# the end\n",
    );
    project.run(&["--baseline=known.txt", "--filter=b.pp"]).exits(0).omits("GONE");
    project.run(&["--baseline=known.txt"]).exits(1).says("GONE old.pp");
    project.run(&["--baseline=known.txt", "--update-baseline"]).exits(0);
    let updated = "# ours\n\n./#c.pp phase=run exit=1\na.pp phase=run exit=1\n# about b\nb.pp phase=run exit=1  # ticket 7\n# the end\n";
    assert_eq!(project.read("known.txt"), updated);
    project
        .run(&["--baseline=known.txt", "--fail-fast"])
        .exits(0)
        .says("4 tests, 1 passed, 3 failed, 3 known");

    project.test("a.pp", PASSES);
    project.run(&["--baseline=known.txt"]).exits(0).says("FIXED a.pp");
    project.test("b.pp", "begin Halt(2) end.");
    project.run(&["--baseline=known.txt"]).exits(1).says("FAIL b.pp");
    project.test("b.pp", "x");
    project.run(&["--baseline=known.txt"]).exits(1).says("FAIL b.pp");
    project.run(&["--baseline=known.txt", "--update-baseline", "--filter=a.pp"]).exits(0);
    assert_eq!(project.read("known.txt"), updated.replace("a.pp phase=run exit=1\n", ""));
}

#[test]
fn compiling_only_fixes_only_what_did_not_compile() {
    let project = Project::with(&[
        ("run.pp", FAILS),
        ("build.pp", "x"),
        ("bug.pp", &format!("{{ %XFAIL }} {FAILS}")),
    ]);
    project.run(&["--baseline=known", "--update-baseline"]).exits(0);
    project.test("build.pp", PASSES);
    project.run(&["--norun", "--baseline=known", "--update-baseline"]).exits(0).says("3 passed");
    assert!(project.read("known").ends_with("\n\nrun.pp phase=run exit=1\n"));
    assert_eq!(project.run(&["--list", "--only-failed"]).lines(), ["run.pp"]);
}

#[test]
fn a_pass_on_retry_is_flaky_everywhere() {
    let project = Project::with(&[
        ("once.sh", "! mkdir ../tried"),
        ("always.sh", "echo >> ../tries; exit 1"),
    ])
    .configured(SCRIPTS);
    project
        .run(&["--retries=2", "--junit=j.xml", "--html=p.html"])
        .exits(1)
        .says("once.sh ... PASS (flaky)")
        .says("1 flaky");
    assert_eq!(project.read("tries").len(), 3);
    assert!(project.read("logs/tests.log").contains("[PASS] once.sh phase=run exit=0 (flaky)"));
    assert!(
        project.read("j.xml").contains("<flakyFailure")
            && project.read("p.html").contains(r#""status":"FLAKY""#)
    );
    assert_eq!(project.result("once.sh")["flaky"], true);
}

#[test]
fn repeating_finds_a_rare_failure() {
    let project =
        Project::with(&[("third.sh", "echo >> ../runs; ! has-lines 3 ../runs"), ("sound.sh", "")])
            .configured(SCRIPTS);
    project.run(&["--repeat=5"]).exits(1).says("failed 1 of 5 runs");
    assert_eq!(project.verdicts(), ["sound.sh PASS run", "third.sh FAIL run"]);
}

#[test]
fn a_run_stops_after_enough_failures() {
    let project =
        Project::with(&[("a.sh", "exit 1"), ("b.sh", ""), ("c.sh", "exit 1"), ("d.sh", "exit 1")])
            .configured(SCRIPTS);
    project.run(&["--max-failures=2", "-j1"]).exits(1).says("3 tests, 1 passed, 2 failed");
    assert_eq!(project.record()["state"], "stopped");
}

#[cfg_attr(wine, ignore = "Wine's job objects report no memory")]
#[test]
fn the_memory_limit_has_a_verdict_of_its_own() {
    let takes = |megabytes| {
        format!(
            "var p: Pointer; begin GetMem(p, {megabytes} shl 20); FillChar(p^, {megabytes} shl 20, 1) end."
        )
    };
    let project = Project::with(&[]);
    project
        .expect(
            &["--memory-limit=200M"],
            &[("modest.pp", &takes(20), "PASS run"), ("greedy.pp", &takes(600), "FAIL run-memory")],
        )
        .says("exceeded the memory limit of 200 MiB");
    project.test("greedy.pp", takes(600).replace(" end.", "; repeat until False end."));
    project.tool("fpc", &["-FE.", "testfiles/greedy.pp"]);
    let compiler = Project::with(&[]);
    let hog = format!("{{ %FAIL }}\n//fake exec '{}'", project.root.join("greedy").display());
    compiler.expect(
        &["--memory-limit=50", compiler.fake_fpc()],
        &[("hog.pp", &hog, "FAIL compile-memory")],
    );
}
