//! `--shard` and `testtool merge`.

use crate::support::*;

fn suite() -> Project {
    let project = Project::with(&[]).configured(SCRIPTS);
    (0..7)
        .for_each(|n| project.test(&format!("t{n}.sh"), format!("exit {}", u8::from(n % 3 == 0))));
    project
}

fn without_times(log: &str) -> String {
    regex::Regex::new(r"(?m)^\[[^]]*\]").unwrap().replace_all(log, "").into()
}

#[test]
fn shards_from_different_machines_merge_into_the_whole_run() {
    let whole = suite();
    whole.run(&[]).exits(1);
    let merged = suite();
    for index in 1..=9 {
        let machine = suite();
        // A history of its own, which must not move any test.
        machine.run(&[&format!("--limit={index}")]);
        machine.write("timings.json", whole.read("logs/results.json"));
        machine.run(&[&format!("--shard={index}/9"), "--timings=timings.json"]);
        merged.write(&format!("{index}.json"), machine.read("logs/results.json"));
    }
    let files: Vec<_> = (1..=9).rev().map(|index| format!("{index}.json")).collect();
    let merge = |more: &[&str]| {
        merged.run(
            &[&["merge"], &files.iter().map(String::as_str).collect::<Vec<_>>()[..], more].concat(),
        )
    };
    merge(&["--junit=j.xml", "--html=p.html"]).exits(1).says("7 tests, 4 passed, 3 failed");
    for log in ["logs/tests.log", "logs/fail.log"] {
        assert_eq!(without_times(&merged.read(log)), without_times(&whole.read(log)));
    }
    assert_eq!(merged.run(&["--list", "--only-failed"]).lines(), ["t0.sh", "t3.sh", "t6.sh"]);
    merge(&["--baseline=known", "--update-baseline"]).exits(0);
    merge(&["--baseline=known"]).exits(0);
}

#[test]
fn a_merge_names_the_shard_that_does_not_fit() {
    let project = suite();
    let shard = |name: &str, args: &[&str]| {
        project.run(&[args, &["--log-dir=out"]].concat());
        project.write(name, project.read("out/results.json"));
    };
    shard("one", &["--shard=1/2"]);
    shard("two", &["--shard=2/2"]);
    shard("third", &["--shard=2/3"]);
    shard("filtered", &["--shard=2/2", "--exclude=t5"]);
    shard("options", &["--shard=2/2", "--opt=-e"]);
    project.fake("other", "exec fake $@");
    shard("compiler", &["--shard=2/2", "--compiler=fake=./other"]);
    project.test("helper.inc", "");
    shard("helper", &["--shard=2/2"]);
    std::fs::remove_file(project.root.join("testfiles/helper.inc")).unwrap();
    project.test("t1.sh", "# edited");
    shard("edited", &["--shard=2/2"]);
    project.write("interrupted", project.read("two").replace("\"complete\"", "\"interrupted\""));
    project.write("cut", &project.read("two")[..300]);
    project.write("newer", project.read("two").replace("\"format\":1", "\"format\":2"));

    project.run(&["merge", "one"]).exits(2).says("missing shard 2/2");
    project.run(&["merge", "one", "two", "two"]).exits(2).says("shard 2/2 is given twice");
    let cases = [
        ("third", "one of 3 shards"),
        ("filtered", "different suite, selection"),
        ("edited", "different suite"),
        ("helper", "different suite"),
        ("options", "different options (opt)"),
        ("compiler", "different compiler"),
        ("interrupted", "was interrupted"),
        ("cut", "EOF"),
        ("newer", "needs a newer testtool"),
    ];
    for (name, why) in cases {
        project.run(&["merge", "one", name]).exits(2).says(name).says(why);
    }
    assert!(!project.has("logs/tests.log"));
    project.run(&["merge", "two", "one"]).exits(1);
}
