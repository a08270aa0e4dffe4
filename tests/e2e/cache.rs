//! A stale pass is the worst fault there is. Every test here first shows that its builds are
//! reused.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;
use crate::watch::Watching;

/// Runs until `count` builds are reused, with the verdicts of the first run.
#[track_caller]
fn settle(project: &Project, args: &[&str], count: usize) -> Vec<String> {
    project.run(args);
    let first = project.verdicts();
    // An input that changed an instant before a build keeps that build out of the cache.
    let is_reused = |_| project.run(args).stdout.contains(&format!("reused {count} of"));
    assert!((0..6).any(is_reused), "{}", project.run(args).all());
    assert_eq!(project.verdicts(), first);
    first
}

fn unit(name: &str, value: u8) -> String {
    format!(
        "unit {name}; interface function V{name}: Byte; implementation function V{name}: Byte; begin V{name} := {value} end; end."
    )
}

/// A compiler that is a script. Each test is a shell script that writes the program to `$1`.
const SCRIPT: &str = "[toolchain.script]\nextensions = ['sh']\nline_comment = '#'\n\
    compile = ['./compile', '{source}', '{exe}']\nrun = ['sh', '{exe}']\n";

fn with_script(project: Project, more: &str) -> Project {
    project.script("compile", "exec sh \"$@\"");
    project.configured(&format!("{SCRIPT}{more}"))
}

fn copy_of_fpc(project: &Project) {
    project.tool("sh", &["-c", "mkdir -p bin && cp \"$(fpc -PB)\" bin/ppc"]);
}

#[test]
fn builds_are_reused_from_the_third_run_but_programs_always_run() {
    let project = Project::with(&[("rejected.pp", "begin x end. //~ ERROR not found")]);
    project.test("reads.pp", "uses SysUtils; begin if FileExists('stop') then Halt(1) end.");
    project.run(&[]).exits(0).says("reused 0 of 2");
    project.run(&["cache", "info"]).says(": 0 stored");
    project.run(&[]).exits(0).says("reused 0 of 2");
    project.run(&["cache", "info"]).says(": 3 stored");
    project.run(&[]).exits(0).says("reused 2 of 2");
    project.test("stop", "");
    project.run(&[]).exits(1).says("reused 2 of 2");
    project.run(&["--no-cache"]).says("reused 0 of 2");
    project.run(&["--repeat=2"]).says("reused 0 of 2");
    project.run(&["cache", "clear"]).exits(0);
    project.run(&[]).says("reused 0 of 2");
}

#[test]
fn random_changes_to_any_input_give_the_verdicts_of_a_fresh_run() {
    let project = with_script(
        Project::with(&[]),
        "[toolchain.fpc]\nopt = '-Fulib -Fiinc'\n[toolchain.cc]\nopt = '-Iinc'",
    );
    project.test("include.pp", "begin Halt({$I outer.inc}) end.");
    project.test("outer.inc", "{$R+,I Inner}");
    project.test("unit.pp", "uses near; begin Halt(Vnear) end.");
    project.test("far.pp", "uses distant; begin Halt(Vdistant) end.");
    project.test("pre.pp", "{ %PRECOMPILE=near.pas } uses near; begin Halt(Vnear) end.");
    project.test("define.pp", "begin {$ifdef D1} Halt(1) {$endif} end.");
    project.test("header.c", "#include \"value.h\"\nint main(void) { return VALUE; }");
    project.test("reads.sh", "echo exit $(cat data/first || cat data/second || echo 7) > \"$1\"");
    project.test("lists.sh", "set -- \"$1\" data/*; echo exit $# > \"$1\"");
    project.test("calls.sh", "echo exit $(sh inc/backend || echo 7) > \"$1\"");
    type Contents = fn(u8) -> String;
    // Each file, its contents for a value, and whether it is there at first. Most others shadow
    // one.
    let inputs: [(&str, Contents, bool); 14] = [
        ("testfiles/own.pp", |v| format!("begin Halt({v}) end."), true),
        ("inc/inner.inc", |v| v.to_string(), true),
        ("testfiles/inner.inc", |v| v.to_string(), false),
        ("testfiles/near.pas", |v| unit("near", v), true),
        ("near.pp", |v| unit("near", v), false),
        ("lib/distant.pas", |v| unit("distant", v), true),
        ("testfiles/DISTANT.PP", |v| unit("distant", v), false),
        ("fpc.cfg", |v| format!("#INCLUDE /etc/fpc.cfg\n-dD{v}\n"), false),
        ("inc/value.h", |v| format!("#define VALUE {v}"), true),
        ("testfiles/value.h", |v| format!("#define VALUE {v}"), false),
        (
            "testfiles/fpintres.pp",
            |v| format!("unit fpintres; interface implementation begin ExitCode := {v} end."),
            false,
        ),
        ("data/first", |v| v.to_string(), false),
        ("data/second", |v| v.to_string(), true),
        ("inc/backend", |v| format!("echo {v}"), true),
    ];
    for (index, (name, contents, is_there)) in inputs.iter().enumerate() {
        (0..4).for_each(|value| project.write(&format!("spare/{index}-{value}"), contents(value)));
        if *is_there {
            project.write(name, contents(0));
        }
    }
    settle(&project, &[], 10);

    let outcome = |args: &[&str]| {
        project.run(args);
        let record = project.record();
        let results = record["results"].as_array().unwrap();
        let exits: Vec<_> = results.iter().map(|result| result["exit"].clone()).collect();
        (
            (project.verdicts(), exits),
            results.iter().filter(|result| result["reused"] == "build").count(),
        )
    };
    let (mut random, mut hits, mut changed_verdicts) = (fastrand::Rng::with_seed(5), 0, 0);
    let mut order: Vec<_> = (0..3 * inputs.len()).map(|round| round % inputs.len()).collect();
    random.shuffle(&mut order);
    let (rounds, mut before) = (order.len(), outcome(&["--no-cache"]).0);
    for index in order {
        let ((name, contents, _), value) = (inputs[index], random.u8(0..4));
        let (path, spare) = (project.root.join(name), project.root.join("spare/new"));
        let change =
            if path.is_file() && !path.is_symlink() { random.u8(0..5) } else { random.u8(3..5) };
        match change {
            0 => project.write(name, contents(value)),
            1 => project.tamper(name, contents(value)),
            2 => fs::remove_file(&path).unwrap(),
            3 => fs::write(&spare, contents(value)).unwrap(),
            _ => symlink(project.root.join(format!("spare/{index}-{value}")), &spare).unwrap(),
        }
        if change >= 3 {
            fs::rename(spare, path).unwrap();
        }
        let (fresh, (cached, reused)) = (outcome(&["--no-cache"]).0, outcome(&[]));
        assert_eq!(cached, fresh, "after change {change} to {name}");
        hits += reused;
        changed_verdicts += usize::from(std::mem::replace(&mut before, fresh) != cached);
    }
    assert!(
        hits > 4 * rounds && changed_verdicts > rounds / 3,
        "{hits} hits, {changed_verdicts} changes"
    );
}

/// Each case: the configuration, a shell line that sets up a passing test, and one that breaks it.
#[test]
fn indirect_inputs_are_observed() {
    let uses_v = r#"printf '#include "v.h"\nint main(void) { return V; }' > testfiles/t.c"#;
    let object = "echo \"char f(void) { return $v; }\" > f.c && cc -c f.c";
    let script = |body: &str| format!("echo '{body}' > testfiles/t.sh");
    let cases = [
        ("[toolchain.cc]", format!("{uses_v}; echo '#define V 0' > testfiles/v.h; cc testfiles/v.h"), "echo '#define V 1' > v.h; cc v.h -o testfiles/v.h.gch".into()),
        ("[toolchain.cc]", r#"printf 'int main(void) {\n#if __has_include("../x.h")\nreturn 1;\n#endif\n}' > testfiles/t.c"#.into(), "touch x.h".into()),
        ("[toolchain.cc]\nopt = 'f.o'", format!("v=0; {object}; echo 'char f(); int main() {{ return f(); }}' > testfiles/t.c"), format!("v=1; {object}")),
        ("[toolchain.rustc]", r#"touch x.txt; echo 'fn main() { assert_eq!(include_str!("../x.txt"), ""); }' > testfiles/t.rs"#.into(), "echo > x.txt".into()),
        (
            "",
            "cd testfiles; echo 'unit u; interface const V = {$ifdef OK} 0 {$else} 1 {$endif}; implementation end.' > u.pas; fpc -dOK u.pas; \
             echo 'uses u; begin Halt(V) end.' > t.pp".into(),
            "touch -d 2001-01-01 testfiles/u.pas".into(),
        ),
        (
            "[toolchain.fpc]\nopt = '-Fl.'",
            format!("v=0; {object} && ar rcT libf.a f.o; echo '{{$linklib f}} function f: Byte; cdecl; external; begin Halt(f) end.' > testfiles/t.pp"),
            format!("v=1; {object}"),
        ),
        ("", format!("mkdir a b; echo true > a/p; echo false > b/p; ln -s a d; {}", script("cd d; cp p \"$1\"")), "ln -sfn b d".into()),
        ("", format!("ln -s /bin/true i; echo \"#!$(pwd | sed 's|/[^/]*$||')/i\" > b; mv i ..; chmod +x b; {}", script("./b; echo exit $? > \"$1\"")), "ln -sf /bin/false ../i".into()),
        ("", format!("touch b; {}", script("test -x b; echo exit $((1 - $?)) > \"$1\"")), "chmod +x b".into()),
    ];
    for (config, set_up, change) in cases {
        let project = with_script(Project::with(&[]), config);
        project.tool("sh", &["-ec", &set_up]);
        settle(&project, &[], 1);
        project.run(&[]).exits(0);
        project.tool("sh", &["-ec", &change]);
        project.run(&[]).exits(1);
    }
}

#[test]
fn editing_one_test_rebuilds_no_other() {
    let project = Project::with(&[("top.pp", PASSES), ("d/a.pp", PASSES), ("d/b.pp", PASSES)]);
    project.write("notes.txt", "");
    settle(&project, &[], 3);
    project.test("top.pp", "begin WriteLn end.");
    project.write("notes.txt", "edited");
    project.run(&[]).exits(0).says("reused 2 of 3");
}

#[test]
fn the_whole_environment_counts_apart_from_the_terminals_own() {
    let project = with_script(
        Project::with(&[("a.sh", "echo exit ${WINDOWID:-${NEW_PASS:-0}} > \"$1\"")]),
        "",
    );
    settle(&project, &[], 1);
    let with = |name, args| Ran::of(project.command(args).env(name, "7").spawn().unwrap());
    with("WINDOWID", &[]).exits(0).says("reused 1 of");
    with("WINDOWID", &["--no-cache"]).exits(0);
    with("NEW_PASS", &[]).exits(1).says("code 7");
}

#[test]
fn in_doubt_nothing_is_stored() {
    let doubts = [
        ("outside", "echo > out.txt"),
        ("leaves", "echo > \"$TMPDIR/../out.txt\""),
        ("own_path", "echo \"# $1\" > \"$1\""),
        ("link", "ln -s /etc \"$TMPDIR/l\"; rm \"$TMPDIR/l\""),
        ("uptime", "cat /proc/uptime"),
        ("clock", "# __TIME__"),
        ("io_uring", "./calls ring"),
        ("socket", "./calls socket"),
    ];
    let calls = "#include <unistd.h>\n#include <sys/socket.h>\nint main(int n, char **v) { *v[1] == 'r' ? syscall(425, 0, 0) : socket(AF_INET, SOCK_STREAM, 0); }";
    for (name, doubt) in doubts {
        let project = with_script(
            Project::with(&[("sound.sh", "echo > /dev/null; mktemp; echo true > \"$1\"")]),
            "",
        );
        project.write("calls.c", calls);
        project.tool("cc", &["calls.c", "-o", "calls"]);
        project.test("doubt.sh", format!("{doubt}\necho true >> \"$1\""));
        settle(&project, &[], 1);
        project.run(&[]).exits(0);
        assert!(project.result("doubt.sh")["reused"].is_null(), "{name}");
    }

    let project = Project::with(&[
        ("date.pp", "begin WriteLn({$I %date%}) end."),
        ("sound.pp", "{ %TIMEOUT=9 } begin end."),
    ]);
    project.test("link.pp", "procedure P; external name 'nowhere'; begin P end.");
    settle(&project, &[], 1);
    assert_eq!(project.result("sound.pp")["reused"], "build");
}

#[test]
fn a_build_whose_input_changed_under_it_is_not_stored() {
    let waits = "v=$(cat value); if [ -e hold ]; then echo $$ > \"$TMPDIR/read\"; while [ -e hold ]; do sleep 0.01; done; fi";
    let project =
        with_script(Project::with(&[("a.sh", &format!("{waits}\necho exit $v > \"$1\""))]), "");
    project.write("value", "0");
    project.run(&[]).exits(0);
    project.write("hold", "");
    let runner = project.command(&[]).spawn().unwrap();
    let runs = || fs::read_dir(project.root.join(".tmp")).into_iter().flatten().flatten();
    wait_until("the value is read", || runs().any(|run| run.path().join("W0/read").exists()));
    project.write("value", "1");
    fs::remove_file(project.root.join("hold")).unwrap();
    Ran::of(runner).exits(0);
    project.run(&["cache", "info"]).says(": 0 stored");
    project.run(&[]).exits(1);
}

#[test]
fn observing_changes_no_verdict() {
    let project = with_script(Project::with(&[]), "");
    project.write("leaks.c", "int main(void) { return 0; }");
    project.tool("cc", &["-fsanitize=address", "leaks.c", "-o", "sanitized"]);
    let many_signals = "for i in $(seq 100); do true & [ -f compile ] || echo false >> \"$1\"; done; echo >> \"$1\"";
    let cases = [
        ("sanitizer.sh", "./sanitized; echo exit $? > \"$1\"", "PASS run"),
        ("signals.sh", many_signals, "PASS run"),
        ("crash.sh", "kill -SEGV $$", "FAIL compile-crash"),
        ("hang.sh", "# %TIMEOUT=0.3\nsleep 600", "FAIL compile-timeout"),
        ("program.sh", "echo 'grep -q \"^TracerPid:.0\" /proc/self/status' > \"$1\"", "PASS run"),
    ];
    project.expect(&[], &cases);
    settle(&project, &[], 2);
}

#[test]
fn where_nothing_can_be_observed_it_says_why_and_builds_afresh() {
    let project = with_script(Project::with(&[]), "");
    project.write("inner/testfiles/a.pp", PASSES);
    let inner = "cd inner; for i in 1 2 3; do \"$0\" | grep -q 'reused 0 of 1' || exit 9; done; \"$0\" cache info; \"$0\" doctor";
    project.write(
        "inner.sh",
        format!(
            "sh -c '{}' '{}' > said 2>&1",
            inner.replace('\'', "\""),
            env!("CARGO_BIN_EXE_testtool")
        ),
    );
    project.write("deny.c", DENY_PTRACE);
    project.tool("cc", &["deny.c", "-o", "deny"]);
    project.tool("./deny", &["/bin/sh", "inner.sh"]);
    assert_eq!(project.read("said").matches("builds are not cached: observing").count(), 2);
}

const DENY_PTRACE: &str = "#include <linux/filter.h>\n#include <linux/seccomp.h>\n#include <sys/prctl.h>\n#include <sys/syscall.h>\n#include <unistd.h>
int main(int n, char **v) {
    struct sock_filter f[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
    struct sock_fprog p = { 4, f };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &p) || execv(v[1], v + 1);
}";

#[test]
fn a_rebuilt_compiler_compiles_again_and_reuses_an_identical_link() {
    let project =
        Project::with(&[("a.pp", "uses SysUtils; begin WriteLn(IntToStr(1)); Halt(1) end.")]);
    copy_of_fpc(&project);
    settle(&project, &["--fpc=bin/ppc"], 1);
    project.tool("sh", &["-c", "echo >> bin/ppc"]);
    let program = |option: &str, reuse: &str| {
        project.run(&["--fpc=bin/ppc", "--keep-temp", option]).says(reuse);
        fs::read(std::path::Path::new(project.result("a.pp")["kept"].as_str().unwrap()).join("a"))
            .unwrap()
    };
    let linked = program("-v", "reused 0 of 1 build, and 1 link");
    let commands = project.result("a.pp")["commands"].as_str().unwrap().to_owned();
    assert!(
        commands.lines().next().unwrap().contains(" -Cn ")
            && commands.lines().nth(1).unwrap().contains("/ld"),
        "{commands}"
    );
    assert!(linked == program("--no-cache", "reused 0 of 1 build\n"));
}

#[test]
fn a_link_is_deferred_only_if_the_compilers_own_gives_the_same_program() {
    let project = Project::with(&[]);
    (0..4).for_each(|n| project.test(&format!("t{n}.pp"), PASSES));
    copy_of_fpc(&project);
    settle(&project, &["--fpc=bin/ppc"], 4);
    let wrapper = |after_real_link: &str| {
        let source = format!(
            "#include <string.h>\n#include <stdlib.h>\n#include <unistd.h>\nint main(int n, char **v) {{ char **a = calloc(n + 2, sizeof *a); int real = n > 9;\n\
             for (int i = 0; i < n; i++) real &= !!strcmp(a[i] = v[i], \"-Cn\");\nif (real) a[n] = a[n - 1], a[n - 1] = \"{after_real_link}\"; return execv(\"bin/ppc\", a); }}"
        );
        project.write("wrap.c", source);
        project.tool("cc", &["wrap.c", "-o", "wrap"]);
    };
    wrapper("-XPnosuch-");
    (0..3).for_each(|_| _ = project.run(&["--fpc=./wrap"]).exits(1).says("0 passed"));
    wrapper("-Xs-");
    (0..2).for_each(|_| _ = project.run(&["--fpc=./wrap", "-v"]).exits(0).omits("-Cn"));
}

#[test]
fn watching_follows_what_the_builds_read() {
    let project =
        with_script(Project::with(&[("a.sh", "cp backend \"$1\"")]), "inputs = ['notes']");
    project.write("backend", "exit 0");
    project.write("notes/a", "");
    let watching = Watching::start(&project, &[]);
    watching.until("watching");
    project.write("backend", "exit 3");
    watching.until("code 3");
    watching.until("watching");
    project.write("notes/a", "edited");
    watching.until("code 3");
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

    project.write("testtool.toml", "cache_size = '600K'");
    project.test("b.pp", PASSES);
    settle(&project, &[], 2);
    for n in 0..24 {
        project.test("b.pp", format!("begin WriteLn({n}) end."));
        project.run(&[]).exits(0);
        assert_eq!(project.result("a.pp")["reused"], "build", "what is in use must stay");
    }
    let files = fs::read_dir(project.root.join(".testtool/cache/files")).unwrap().flatten();
    assert!(files.map(|file| file.metadata().unwrap().len()).sum::<u64>() <= 600 * 1024);
}

#[test]
fn restored_files_with_equal_contents_stay_separate() {
    let build = r#"echo 'echo x > "$0.out"; test -s "$0.in"' > "$1"; : > "$1.in"; : > "$1.out""#;
    let project = with_script(Project::with(&[("a.sh", build)]), "");
    project.run(&[]).exits(1);
    (0..4).for_each(|_| _ = project.run(&[]).exits(1));
    project.test("a.sh", build.replace("echo x > \"$0.out\"; ", ""));
    assert_eq!(settle(&project, &[], 1), ["a.sh FAIL run"]);
}

#[test]
fn another_stack_limit_or_umask_is_another_build() {
    let project = with_script(Project::with(&[("a.sh", "echo : > \"$1\"")]), "");
    settle(&project, &[], 1);
    for setting in ["ulimit -s 4001", "umask 073"] {
        let script = format!("{setting}; \"$0\" | grep 'reused 0 of 1'");
        project.tool("sh", &["-c", &script, env!("CARGO_BIN_EXE_testtool")]);
    }
    project.tool("sh", &["-c", "\"$0\" | grep 'reused 1 of 1'", env!("CARGO_BIN_EXE_testtool")]);
}
