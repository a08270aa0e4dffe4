//! Files as people save them, files that released versions stored, and files that are too large.

use crate::support::*;

fn as_windows_saves(text: &str) -> String {
    format!("\u{FEFF}{}", text.replace('\n', "\r\n"))
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_mark_crlf_tabs_and_letter_case_change_nothing() {
    let project = Project::with(&[("Café.STDOUT", &as_windows_saves("a\n"))])
        .configured(&as_windows_saves("\n\tbaseline = 'known'\n"));
    project.write(
        "known",
        [as_windows_saves("\n\tnaïve.pp\tPHASE=Run \n").as_bytes(), b"# caf\xe9\r\n"].concat(),
    );
    project
        .expect(
            &[],
            &[
                (
                    "Café.PP",
                    &as_windows_saves(
                        "\n{\t%result=2\n}\n// CHECK: a\nbegin WriteLn('a'); Halt(2) end.\n",
                    ),
                    "PASS run",
                ),
                (
                    "error.pp",
                    &as_windows_saves("begin\n\tx; //~ error: not found\t\nend.\n"),
                    "PASS expected-fail",
                ),
                ("naïve.pp", FAILS, "FAIL run"),
            ],
        )
        .exits(0);
}

#[test]
fn an_updated_baseline_keeps_its_line_ends() {
    let project = Project::with(&[("a.pp", FAILS)]);
    project.write("known", "# ours\r\n\r\n");
    project.run(&["--baseline=known", "--update-baseline"]).exits(0);
    assert_eq!(project.read("known"), "# ours\r\n\r\na.pp phase=run exit=1\r\n");
}

#[test]
fn an_option_may_name_a_directory_with_an_apostrophe() {
    let project = Project::with(&[("a.pp", "begin {$I i.inc} end.")]);
    project.write("O'Brien/i.inc", "");
    project.run(&["--opt=-FiO'Brien"]).exits(0);
}

#[test]
fn utf16_is_named_wherever_it_turns_up() {
    let project = Project::with(&[("b.pp", PASSES)]);
    project.test("a.pp", utf16("{ %FAIL } begin end."));
    project.test("b.stdout", utf16(""));
    project.run(&[]).exits(1);
    assert_eq!(project.read("logs/fail.log").matches("saved as UTF-16").count(), 2);
    project.write("wide", utf16("# nothing"));
    for args in [&["--baseline=wide"][..], &["--config=wide"], &["merge", "wide"]] {
        project.run(args).exits(2).says("wide").says("UTF-16");
    }
}

#[test]
fn past_a_limit_the_refusal_names_it() {
    let project = Project::with(&[
        ("header.pp", &format!("{{ %FAIL {} }}", "x ".repeat(40_000))),
        ("output.pp", PASSES),
    ]);
    for (name, size) in
        [("testfiles/source.pp", 17 << 20), ("testfiles/output.stdout", 5 << 30), ("huge", 3 << 30)]
    {
        std::fs::File::create(project.root.join(name)).unwrap().set_len(size).unwrap();
    }
    project
        .run(&[])
        .exits(1)
        .says("limit of 64 KiB")
        .says("limit of 16 MiB")
        .says("limit of 4 GiB");
    project.run(&["--config=huge"]).exits(2).says("limit of 1 MiB");
    project.run(&["--baseline=huge"]).exits(2).says("limit of 64 MiB");
    project.run(&["merge", "huge"]).exits(2).says("limit of 2 GiB");
}

#[test]
fn files_of_format_1_open_whole() {
    let project = Project::with(&[("fails.pp", FAILS), ("passes.pp", PASSES), ("err_a.pp", "x")]);
    let stored =
        |name: &str| std::fs::read_to_string(repository("fixtures/formats/1").join(name)).unwrap();
    ["testtool.toml", "known-failures.txt", "results.json"]
        .iter()
        .for_each(|name| project.write(name, stored(name)));
    project.write("logs/fail.log", stored("fail.log"));
    assert_eq!(project.run(&["--list", "--only-failed"]).lines(), ["fails.pp"]);
    project.run(&["merge", "results.json"]).exits(0);
    assert_eq!(
        project.record(),
        serde_json::from_str::<serde_json::Value>(&stored("results.json")).unwrap()
    );
}
