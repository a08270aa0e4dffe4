//! Whatever a test prints stays text, in every report.

use crate::support::*;

#[cfg(unix)]
const HOSTILE: &str = r"printf '\033[2J\0\357\277\277]]></script><b>&\n::error::a\r::error::b\n##[error]c\n[2026-01-01 00:00:00] [FAIL] fine.sh phase=run exit=1\n| [x](y) ```\n'; exit 1";

#[cfg(unix)]
#[test]
fn hostile_output_stays_text() {
    let project = Project::with(&[("<i>,a:b.sh", HOSTILE), ("fine.sh", "")]).configured(SHELL);
    let mut command = project.command(&["-v", "--junit=j.xml", "--html=p.html"]);
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", "summary.md")
        .env_remove("GITHUB_WORKSPACE");
    let ran = Ran::of(command.spawn().unwrap()).exits(1);

    let commands: Vec<_> =
        ran.stdout.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    let [annotation] = commands[..] else { panic!("{commands:?}") };
    assert!(
        annotation.starts_with("::error file=testfiles/<i>%2Ca%3Ab.sh,line=1,title="),
        "{annotation}"
    );
    for text in [ran.stdout.clone(), project.read("logs/fail.log"), project.read("j.xml")] {
        assert!(
            !text.contains(['\x1b', '\0', '\r', '\u{FFFF}']) && !text.contains("##["),
            "{text}"
        );
    }
    assert_eq!(project.run(&["--list", "--only-failed"]).lines(), ["<i>,a:b.sh"]);

    let xml = project.read("j.xml");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let failure = xml.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().starts_with(r"\x1B[2J\x00\u{ffff}]]></script><b>&"));
    assert_eq!(failure.parent().unwrap().attribute("name"), Some("<i>,a:b.sh"));

    let page = project.read("p.html");
    assert!(
        page.matches("</script>").count() == 2 && !page.contains("<b>") && !page.contains("<i>")
    );
    let summary = project.read("summary.md");
    assert!(
        summary.contains("1 failed") && !summary.contains(['[', '`']) && !summary.contains("<i>"),
        "{summary}"
    );
}

#[test]
fn the_record_has_the_toolchain_commands_and_times() {
    let project = Project::with(&[("a.pp", "begin\nx end.")]);
    let ran = Ran::of(
        project
            .command(&[])
            .env("GITHUB_ACTIONS", "true")
            .env_remove("GITHUB_WORKSPACE")
            .env_remove("GITHUB_STEP_SUMMARY")
            .spawn()
            .unwrap(),
    );
    ran.says("::error file=testfiles/a.pp,line=2,");
    let (record, result) = (project.record(), project.result("a.pp"));
    assert_eq!((&record["format"], &record["toolchains"][0]["name"]), (&1.into(), &"fpc".into()));
    assert!(record["toolchains"][0]["path"].as_str().unwrap().contains("ppc"));
    assert!(
        result["commands"].as_str().unwrap().contains("-Xs") && result["duration_ms"].is_number()
    );
    assert!(result["compiler_output"].as_str().unwrap().contains("Identifier not found"));
}

#[test]
fn a_reproduction_runs_on_its_own() {
    let project = Project::with(&[
        (
            "d/it's.pp",
            "{ %ARGS=$HOME %ENV=K=v } program p; {$mode tp} begin Halt(Length(ParamStr(1))) end.",
        ),
        ("d/other.pp", ""),
    ]);
    project.run(&["--dry-run", "--filter=it"]).exits(0).says("# d/it's.pp\ncd ").says(" K=v");
    assert!(!project.has("logs"));
    project.run(&["repro", "d/"]).exits(2).says("2 tests match");
    project.run(&["repro", "d/it's.pp", "--mode=objfpc"]).exits(0).says("repro/it's/repro.");
    assert!(project.read("repro/it's/it's.pp").contains("{$mode objfpc}"));
    project.run(&["repro", "other", "--out=repro"]).exits(2).says("not empty");
    project.run(&["repro", "it", "--out=plain"]).exits(0);
    project.shell(if cfg!(windows) { "plain\\repro.cmd" } else { "plain/repro.sh" }).exits(5);
}
