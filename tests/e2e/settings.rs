//! Options mean the same on the command line, in `testtool.toml` and in a header.

use crate::support::*;

#[test]
fn merge_refuses_shards_that_differ_in_any_setting() {
    let project = Project::with(&[("a.pp", PASSES), ("b.pp", PASSES)]);
    project.run(&["--shard=1/2", "--log-dir=one"]).exits(0);
    for option in [
        "--units=rtl",
        "--mode=objfpc",
        "--modeswitch=result",
        "--opt=-O1",
        "--timeout=99",
        "--retries=1",
        "--strict",
    ] {
        project.run(&["--shard=2/2", "--log-dir=two", option]).exits(0);
        let name = option[2..].split('=').next().unwrap();
        project
            .run(&["merge", "one/results.json", "two/results.json"])
            .exits(2)
            .says(&format!("different options ({name})"));
    }
}

#[test]
fn numbers_in_the_configuration_may_have_quotes_or_none() {
    let project = Project::with(&[("a.pp", PASSES)]);
    for config in ["memory_limit = 512\ntimeout = '20'", "memory_limit = '512M'\ntimeout = 20.0"] {
        project.write("testtool.toml", config);
        project.run(&[]).exits(0);
        let options = &project.record()["options"];
        assert_eq!([&options["memory-limit"], &options["timeout"]], ["536870912", "20"]);
    }
}

#[test]
fn a_table_of_any_toolchain_sets_the_extensions_of_its_language() {
    let project = Project::with(&[("a.gox", "package main\nfunc main() {}"), ("b.go", "")]);
    project.write("testtool.toml", "[toolchain.mvm]\nextensions = ['gox']");
    assert_eq!(project.run(&["--list"]).lines(), ["a.gox"]);
    project.write("testtool.toml", "[toolchain.cc]\n[toolchain.b]\npreset = 'cc'");
    project.run(&["--list"]).exits(2).says("testtool.toml: toolchains b and cc both take .c");
}

#[test]
fn doctor_fails_for_a_named_compiler_that_is_missing() {
    let project = Project::with(&[]);
    for option in ["--mvm=./nosuch", "--go=./nosuch", "--mettle=./nosuch"] {
        project.run(&["doctor", option]).exits(1).says("nosuch was not found");
    }
}

#[test]
fn compare_goes_by_a_whole_word_in_the_name_of_either_compiler() {
    let project = Project::with(&[("a.pp", PASSES), ("b.go", "package main\nfunc main() {}")]);
    project.fake("good", "exec fpc $@");
    project.run(&["compare", "fpc", "./good"]).exits(0).says("new: fpc");
    project.run(&["compare", "./good", "./good"]).exits(2).says("say which toolchain");
}

#[cfg_attr(wine, ignore = "Wine has no C compiler")]
#[test]
fn a_key_overrides_only_its_own_part_of_a_preset() {
    let project = Project::with(&[]).configured("[toolchain.cc]\nrun = ['{exe}', 'extra']");
    let cases = [
        ("args.c", "int main(int count, char **args) { return count - 2; }", "PASS run"),
        ("quoted.c", "// %OPT=\"-DV='1 + 1'\" %RESULT=2\nint main(void) { return V; }", "PASS run"),
    ];
    project.expect(&[], &cases);
}
