//! `CHECK` lines mean what they mean to LLVM's FileCheck.

use std::process::{Command, Stdio};

use fastrand::Rng;

use crate::support::*;

const WORDS: [&str; 5] = ["a", "b", "ab", "r1", "r22"];
const PATTERNS: [&str; 16] = [
    "a",
    "b",
    "ab",
    "r1",
    "a b",
    "b  a",
    "{{r[0-9]+}}",
    "{{^}}a",
    "b{{$}}",
    "a{{.*}}b",
    "a{{[^r]*}}r",
    "{{a b}}",
    "[[R]]",
    "[[R:r[0-9]+]]",
    "[[S:[ab]+]] [[S]]",
    "[[R]] [[R:r[0-9]+]]",
];
const KINDS: [&str; 12] = [
    "",
    "",
    "",
    "-NEXT",
    "-SAME",
    "-NOT",
    "-DAG",
    "-DAG",
    "-LABEL",
    "-EMPTY",
    "-COUNT-2",
    "{LITERAL}",
];

fn pick(random: &mut Rng, from: &[&'static str]) -> &'static str {
    from[random.usize(..from.len())]
}

fn text(random: &mut Rng) -> String {
    let mut text = String::from("r1\n");
    for _ in 0..random.usize(4..24) {
        text += pick(random, &WORDS);
        text += pick(random, &[" ", " ", " \t", "\n", "\n", "\n\n"]);
    }
    text
}

/// The first check defines `R`, which FileCheck would otherwise miss only when it gets to a use.
fn checks(random: &mut Rng) -> String {
    let mut lines = String::from("# CHECK: [[R:r[0-9]+]]\n");
    for _ in 0..random.usize(1..5) {
        let (kind, pattern) = (pick(random, &KINDS), pick(random, &PATTERNS));
        let pattern = match kind {
            "-EMPTY" => "",
            // testtool refuses a definition there.
            "-NOT" if pattern.contains(':') => "[[R]]",
            _ => pattern,
        };
        lines += &format!("# CHECK{kind}: {pattern}\n");
    }
    lines
}

#[test]
fn generated_checks_get_the_verdicts_of_filecheck() {
    let versions =
        (14..40).map(|version| format!("FileCheck-{version}")).chain(["FileCheck".into()]);
    let filecheck =
        versions.rev().find_map(|name| which::which(name).ok()).expect("FileCheck is installed");
    let config =
        "[toolchain.cat]\nextensions = ['check']\nline_comment = '#'\nrun = ['cat', '{name}.txt']";
    let (project, mut random) = (Project::with(&[]).configured(config), Rng::with_seed(16));
    let count = std::env::var("TESTTOOL_CHECKS").map_or(600, |count| count.parse().unwrap());
    for index in 0..count {
        project.test(&format!("{index}.txt"), text(&mut random));
        project.test(&format!("{index}.check"), checks(&mut random));
    }
    project.run(&["-q"]).exits(1);
    let verdicts = project.verdicts();
    for verdict in &verdicts {
        let (index, _) = verdict.split_once('.').unwrap();
        let [checks, input] =
            ["check", "txt"].map(|extension| format!("testfiles/{index}.{extension}"));
        let mut theirs = Command::new(&filecheck);
        theirs
            .args([&checks, "--input-file", &input])
            .current_dir(&project.root)
            .stderr(Stdio::null());
        assert_eq!(
            verdict.contains("PASS"),
            theirs.status().unwrap().success(),
            "{verdict}\n{}{:?}",
            project.read(&checks),
            project.read(&input)
        );
    }
    let passes = verdicts.iter().filter(|verdict| verdict.contains("PASS")).count();
    assert!(
        verdicts.len() == count && (count / 10..count / 10 * 9).contains(&passes),
        "{passes} passed"
    );
}

#[test]
fn a_mismatch_shows_where_the_search_started_and_the_nearest_line() {
    let source = "# CHECK: start\n# CHECK: mov eax, [[@LINE+3]]\necho start; echo push rbp; echo mov eax, 4; echo ret";
    let project = Project::with(&[("a.sh", source)]).configured(SCRIPTS);
    project
        .run(&[])
        .exits(1)
        .says("the search started in     1 | start")
        .says("nearest line     3 | mov eax, 4");
    project.test("a.sh", source.replace("+3", "+2"));
    project.run(&[]).exits(0);
}
