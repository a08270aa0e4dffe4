//! A stale pass is the worst fault there is. Inputs here change with their size and
//! modification time kept.

use std::fs;

use crate::support::*;

/// Runs twice. The second run reuses `count` builds and says the same.
#[track_caller]
fn settle(project: &Project, args: &[&str], count: usize) -> Vec<String> {
    project.run(args);
    let first = project.verdicts();
    // An input that changed an instant before a build keeps that build out of the store.
    wait_until("the builds are reused", || {
        project.run(args).stdout.contains(&format!("reused {count} of"))
    });
    assert_eq!(project.verdicts(), first);
    first
}

fn unit(name: &str, value: u8) -> String {
    format!(
        "unit {name}; interface function V{name}: Byte; implementation function V{name}: Byte; begin V{name} := {value} end; end."
    )
}

#[test]
fn builds_and_rejections_are_reused_but_programs_always_run() {
    let project = Project::with(&[("rejected.pp", "begin x end. //~ ERROR not found")]);
    project.test("reads.pp", "uses SysUtils; begin if FileExists('stop') then Halt(1) end.");
    assert_eq!(settle(&project, &[], 2), ["reads.pp PASS run", "rejected.pp PASS expected-fail"]);
    project.test("stop", "");
    project.run(&[]).exits(1).says("reused 2 of 2");
    project.run(&["--no-cache"]).says("reused 0 of 2");
    project.run(&["--repeat=2"]).says("reused 0 of 2");
    project.run(&["cache", "info"]).says("3 stored");
    project.run(&["cache", "clear"]).exits(0);
    project.run(&[]).says("reused 0 of 2");
}

#[test]
fn random_changes_to_any_input_give_the_verdicts_of_a_fresh_run() {
    let project = Project::with(&[])
        .configured("[toolchain.fpc]\nopt = '-Fulib -Fiinc'\n[toolchain.cc]\nopt = '-Iinc'");
    project.test("include.pp", "begin Halt({$I outer.inc}) end.");
    project.test("outer.inc", "{$I Inner}");
    project.test("unit.pp", "uses near; begin Halt(Vnear) end.");
    project.test("far.pp", "uses distant; begin Halt(Vdistant) end.");
    project.test("pre.pp", "{ %PRECOMPILE=near.pas } uses near; begin Halt(Vnear) end.");
    project.test("define.pp", "begin {$ifdef D1} Halt(1) {$endif} end.");
    project.test("absent.pp", "{ %FAIL } begin {$I optional.inc} end.");
    project.test("header.c", "#include \"value.h\"\nint main(void) { return VALUE; }");
    type Contents = fn(u8) -> String;
    // Each file, its contents for a value, and whether it may be missing.
    let inputs: [(&str, Contents, bool); 12] = [
        ("testfiles/own.pp", |v| format!("begin Halt({v}) end."), false),
        ("inc/inner.inc", |v| v.to_string(), false),
        ("testfiles/inner.inc", |v| v.to_string(), true),
        ("testfiles/near.pas", |v| unit("near", v), false),
        ("near.pp", |v| unit("near", v), true),
        ("lib/distant.pas", |v| unit("distant", v), false),
        ("testfiles/DISTANT.PP", |v| unit("distant", v), true),
        ("inc/optional.inc", |v| format!("Halt({v})"), true),
        ("fpc.cfg", |v| format!("#INCLUDE /etc/fpc.cfg\n-dD{v}\n"), true),
        ("inc/value.h", |v| format!("#define VALUE {v}"), false),
        ("testfiles/value.h", |v| format!("#define VALUE {v}"), true),
        (
            "testfiles/fpintres.pp",
            |v| format!("unit fpintres; interface implementation begin ExitCode := {v} end."),
            true,
        ),
    ];
    inputs
        .iter()
        .filter(|(.., optional)| !optional)
        .for_each(|(name, contents, _)| project.write(name, contents(0)));
    settle(&project, &[], 8);

    let outcome = |args: &[&str]| {
        project.run(args);
        let exits = project.record()["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|r| r["exit"].clone())
            .collect::<Vec<_>>();
        (project.verdicts(), exits)
    };
    let mut random = fastrand::Rng::with_seed(5);
    let mut order: Vec<_> = inputs.iter().chain(&inputs).chain(&inputs).collect();
    random.shuffle(&mut order);
    for (name, contents, optional) in order {
        let path = project.root.join(name);
        match fs::read_to_string(&path) {
            Ok(_) if *optional && random.bool() => fs::remove_file(path).unwrap(),
            Ok(now) => project.tamper(name, contents(u8::from(now == contents(0)))),
            Err(_) => project.write(name, contents(1)),
        }
        let fresh = outcome(&["--no-cache"]);
        assert_eq!(outcome(&[]), fresh, "after a change to {name}");
    }
}

#[test]
fn compiled_units_objects_and_libraries_are_inputs() {
    let project = Project::with(&[("a.pp", "uses built; begin Halt(Vbuilt + Native) end.")]);
    let rebuild = |pascal: u8, c: u8| {
        let declaration =
            "interface {$linklib native} function Native: Byte; cdecl; external name 'native';";
        project.write("src/built.pas", unit("built", pascal).replace("interface", declaration));
        project.write("src/native.c", format!("char native(void) {{ return {c}; }}"));
        project.tool("sh", &["-c", "mkdir -p units libs && cc -c -o src/n.o src/native.c && ar rcD libs/libnative.a src/n.o"]);
    };
    let args = ["--opt=-Fuunits -Fllibs"];
    rebuild(0, 0);
    project.tool("fpc", &["-FUunits", "src/built.pas"]);
    assert_eq!(settle(&project, &args, 1), ["a.pp PASS run"]);
    rebuild(1, 2);
    project.run(&args).says("code 2");
    settle(&project, &args, 1);
    project.tool("fpc", &["-B", "-FUsrc", "src/built.pas"]);
    project.tamper("units/built.o", fs::read(project.root.join("src/built.o")).unwrap());
    project.run(&args).says("code 3");
}

#[test]
fn a_rebuilt_compiler_compiles_again_and_reuses_an_identical_link() {
    let project =
        Project::with(&[("a.pp", "uses SysUtils; begin WriteLn(IntToStr(1)); Halt(1) end.")]);
    project.tool("sh", &["-c", "mkdir bin && cp \"$(fpc -PB)\" bin/ppc && echo 1 >> bin/ppc"]);
    settle(&project, &["--fpc=bin/ppc"], 1);
    let mut compiler = fs::read(project.root.join("bin/ppc")).unwrap();
    *compiler.last_mut().unwrap() = b'2';
    project.tamper("bin/ppc", compiler);
    let program = |option: &str, reuse: &str| {
        project.run(&["--fpc=bin/ppc", "--keep-temp", option]).says(reuse);
        fs::read(std::path::Path::new(project.result("a.pp")["kept"].as_str().unwrap()).join("a"))
            .unwrap()
    };
    assert!(
        program("-j1", "reused 0 of 1 build, and 1 link")
            == program("--no-cache", "reused 0 of 1 build\n")
    );
}

#[test]
fn the_linker_and_the_environment_are_inputs() {
    let project = Project::with(&[("a.pp", "{ %OPT=-FDbin } begin end.")]);
    project.write("bin/keep", "");
    settle(&project, &[], 1);
    let with = |name, value| Ran::of(project.command(&[]).env(name, value).spawn().unwrap());
    with("SOME_TERMINAL_SESSION", "7").says("reused 1 of");
    with("FPCDIR", "/nosuch").says("reused 0 of");
    for linker in ["bin/ld", "bin/ld.bfd"] {
        project.tool("sh", &["-c", &format!("cp \"$(which false)\" {linker}")]);
    }
    project.run(&[]).exits(1).says("environment");
}

#[test]
fn what_cannot_be_known_or_went_wrong_is_never_stored() {
    let project = Project::with(&[("data.pas", &unit("data", 0))]).configured("[toolchain.cc]");
    let cases = [
        ("date.pp", "begin WriteLn({$I %DATE%}) end.", "PASS run"),
        ("in.pp", "uses data in 'data.pas'; begin end.", "PASS run"),
        ("link.pp", "procedure P; external name 'nowhere'; begin P end.", "FAIL compile"),
        ("option.pp", "{ %OPT=-Zzz } begin end.", "FAIL compile"),
        ("time.c", "int main(void) { return !__TIME__[0]; }", "PASS run"),
    ];
    project.expect(&[], &cases);
    project.expect(&[], &cases).says("reused 0 of 5");
}

/// Each case: the configuration, a shell line that sets up a passing test, and one that breaks it.
#[test]
fn indirect_inputs_are_watched_or_rule_the_cache_out() {
    let (cc, rustc) = ("[toolchain.cc]", "[toolchain.rustc]");
    let custom = |more: &str| {
        format!(
            "[toolchain.c]\nextensions = ['c']\ncompile = ['cc', '{{source}}', '-MF', '{{depfile}}', '-o', '{{exe}}', {more}"
        )
    };
    let uses_v = r#"printf '#include "v.h"\nint main(void) { return V; }' > testfiles/t.c"#;
    let thin = "echo \"char f(void) { return $v; }\" > f.c && cc -c f.c";
    let cases = [
        (cc.into(), format!("{uses_v}; echo '#define V 0' > testfiles/v.h; cc testfiles/v.h"), "echo '#define V 1' > testfiles/v.h; cc testfiles/v.h".into()),
        (custom("'-MMD', '-isystem', 'inc']"), format!("{uses_v}; mkdir inc; echo '#define V 0' > inc/v.h"), "echo '#define V 1' > inc/v.h".into()),
        (cc.into(), r#"printf 'int main(void) {\n#if __has_include("../x.h")\nreturn 1;\n#endif\n}' > testfiles/t.c"#.into(), "touch x.h".into()),
        (rustc.into(), r#"printf '// %%FAIL\nfn main() { include_str!("../x.txt"); }' > testfiles/t.rs"#.into(), "touch x.txt".into()),
        (
            String::new(),
            "cd testfiles; echo 'unit u; interface const V = {$ifdef OK} 0 {$else} 1 {$endif}; implementation end.' > u.pas; fpc -dOK u.pas; \
             echo 'uses u; begin Halt(V) end.' > t.pp".into(),
            "touch -d 2001-01-01 testfiles/u.pas".into(),
        ),
        (
            "opt = '-Fl.'".into(),
            format!("v=0; {thin} && ar rcT libf.a f.o; echo '{{$linklib f}} function f: Byte; cdecl; external; begin Halt(f) end.' > testfiles/t.pp"),
            format!("v=1; {thin}"),
        ),
    ];
    for (config, set_up, change) in cases {
        let project = Project::with(&[]).configured(&config);
        project.tool("sh", &["-ec", &set_up]);
        (0..2).for_each(|_| _ = project.run(&[]).exits(0));
        project.tool("sh", &["-ec", &change]);
        project.run(&[]).exits(1);
    }

    let project = Project::with(&[]).configured(&custom(r#"'-MD', '-DTMP="{tmp}"']"#));
    project
        .test("t.c", "#include <stdio.h>\nint main(void) { return !fopen(TMP \"/made\", \"w\"); }");
    (0..3).for_each(|_| _ = project.run(&[]).exits(0));
}

#[test]
fn a_damaged_store_is_a_miss_and_a_full_one_is_trimmed() {
    let project = Project::with(&[("a.pp", "{ %RESULT=3 } begin Halt(3) end.")]);
    for part in ["files", "entries"] {
        settle(&project, &[], 1);
        for entry in
            fs::read_dir(project.root.join(".testtool/cache").join(part)).unwrap().flatten()
        {
            let mut bytes = fs::read(entry.path()).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(entry.path(), bytes).unwrap();
        }
        project.run(&[]).exits(0).says("reused 0 of 1 build\n");
    }

    project.write("testtool.toml", "cache_size = '200K'");
    for n in 0..12 {
        project.test("b.pp", format!("begin WriteLn({n}) end."));
        project.run(&[]).exits(0);
        assert_eq!(project.result("a.pp")["reused"], "build", "what is in use must stay");
    }
    let sizes = fs::read_dir(project.root.join(".testtool/cache/files"))
        .unwrap()
        .flatten()
        .map(|f| f.metadata().unwrap().len());
    assert!(sizes.sum::<u64>() <= 200 * 1024);
}
