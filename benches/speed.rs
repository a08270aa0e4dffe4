//! Times testtool against LLVM lit running the same commands with the same workers, on
//! generated suites. `make bench` runs it; `docs/performance.md` has the figures.
//!
//! Arguments choose the parts: `10`, `1000`, `changed`, `idle` and `first`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

const ROUNDS: usize = 3;
/// Answers fpc's questions, and otherwise only writes a program of one byte.
const IDLE_COMPILER: &str = r#"
#include <stdio.h>
#include <string.h>
int main(int count, char **args) {
    for (int i = 1; i < count; i++) {
        if (strncmp(args[i], "-FE", 3)) continue;
        char path[4096], *name = strrchr(args[count - 1], '/');
        snprintf(path, sizeof path, "%s%.*s", args[i] + 3, (int) strlen(name) - 3, name);
        return fputc(0, fopen(path, "w")) == EOF;
    }
    if (!strcmp(args[1], "-PB")) return 1;
    puts(!strcmp(args[1], "-iTO") ? "linux" : !strcmp(args[1], "-iTP") ? "x86_64" : "3.2.2");
    return 0;
}"#;

fn main() {
    let asked: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wants = |part: &str| asked.is_empty() || asked.iter().any(|asked| asked == part);
    println!("| Tests | Situation | lit | testtool | Ratio |\n| --- | --- | --- | --- | --- |");
    for count in [10, 1000].into_iter().filter(|count| wants(&count.to_string())) {
        daily_loop(count);
    }
    if wants("changed") {
        edited_compiler(1000);
    }
    if wants("idle") {
        overhead(3000, ROUNDS);
        overhead(50_000, 1);
    }
    if wants("first") {
        first_failure(5000);
    }
}

struct Suite {
    root: tempfile::TempDir,
    count: usize,
}

impl Suite {
    /// Fifty tests to a directory, each with the `RUN` line that makes lit do what testtool does.
    fn generate(count: usize, source: fn(usize) -> String) -> Suite {
        let suite =
            Suite { root: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), count };
        fs::write(suite.root.path().join("testtool.toml"), "ignore_markers = ['RUN:']").unwrap();
        for index in 0..count {
            let source = source(index);
            let compile = "%fpc -FE%t.d -FU%t.d -Tlinux -Px86_64 -g- -CX -XX -Xs -Fd %s";
            let run = match () {
                () if source.contains("%FAIL") => format!("! {compile}"),
                () if source.contains("%NORUN") => compile.into(),
                () => format!("{compile} && %t.d/t{index}"),
            };
            fs::create_dir_all(suite.test(index).parent().unwrap()).unwrap();
            fs::write(suite.test(index), format!("{source}\n// RUN: {run}\n")).unwrap();
            // Made beforehand, so that lit does not pay for a `mkdir` in each test.
            fs::create_dir_all(
                suite.path(&format!("lit-out/f{}/Output/t{index}.pp.tmp.d", index / 50)),
            )
            .unwrap();
        }
        let config = format!(
            "import lit.formats\nconfig.name = 'bench'\nconfig.suffixes = ['.pp']\n\
             config.test_format = lit.formats.ShTest(False)\nconfig.test_exec_root = {:?}\n\
             config.substitutions.append(('%fpc', {:?}))\n",
            suite.path("lit-out"),
            suite.path("bin/ppc"),
        );
        fs::write(suite.path("testfiles/lit.cfg"), config).unwrap();
        fs::create_dir(suite.path("bin")).unwrap();
        suite
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn test(&self, index: usize) -> PathBuf {
        self.path(&format!("testfiles/f{}/t{index}.pp", index / 50))
    }

    fn install_fpc(&self) {
        let real = Command::new("fpc").arg("-PB").output().unwrap().stdout;
        fs::copy(String::from_utf8(real).unwrap().trim(), self.path("bin/ppc")).unwrap();
    }

    fn testtool(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_testtool"));
        command.args(args).current_dir(self.root.path());
        command
    }

    fn time_testtool(&self, args: &[&str]) -> f64 {
        seconds(&mut self.testtool(args))
    }

    fn time_lit(&self) -> f64 {
        let debians = Path::new("/usr/lib/llvm-19/build/utils/lit/lit.py");
        let mut lit = Command::new(if debians.exists() { debians } else { Path::new("lit") });
        seconds(lit.arg("testfiles").current_dir(self.root.path()))
    }

    /// The median of the rounds, by ratio.
    fn row(&self, situation: &str, mut rounds: Vec<(f64, f64)>) {
        rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let (lit, ours) = rounds[rounds.len() / 2];
        println!(
            "| {} | {situation} | {lit:.2} s | {ours:.3} s | {:.2}x |",
            self.count,
            lit / ours
        );
    }
}

fn seconds(command: &mut Command) -> f64 {
    let began = Instant::now();
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stdout));
    began.elapsed().as_secs_f64()
}

fn append(path: &Path, text: &str) {
    fs::write(path, [fs::read(path).unwrap(), text.into()].concat()).unwrap();
}

/// The mix of Unleashed Pascal's suite: 18% must be rejected, and 12% use SysUtils.
fn pascal(index: usize) -> String {
    let (header, uses, check) = match index % 17 {
        0..=2 => ("{ %FAIL }", "", "missing".to_owned()),
        3..=4 => ("", "uses SysUtils;", format!("if IntToStr(Sum({index})) = '' then Halt(1)")),
        _ => ("", "", format!("if Sum({index}) <> {} then Halt(1)", index * (index + 1) / 2)),
    };
    format!(
        "{header}\nprogram t{index};\n{{$mode objfpc}}\n{uses}\nfunction Sum(n: Integer): Int64;\nvar i: Integer;\n\
         begin\n  Result := 0;\n  for i := 1 to n do Inc(Result, i);\nend;\nbegin\n  {check};\nend."
    )
}

fn daily_loop(count: usize) {
    let suite = Suite::generate(count, pascal);
    suite.install_fpc();
    let run = || suite.time_testtool(&["--fpc=bin/ppc"]);
    // Other bytes, the same code.
    let rebuild = || append(&suite.path("bin/ppc"), "rebuilt");
    let mut rounds: [Vec<_>; 4] = Default::default();
    for _ in 0..ROUNDS {
        _ = fs::remove_dir_all(suite.path(".testtool"));
        let cold = run();
        let lit = suite.time_lit();
        rebuild();
        run();
        rebuild();
        let rebuilt = run();
        run();
        append(&suite.test(5), "// edited\n");
        let edited = run();

        fs::copy(suite.path("bin/ppc"), suite.path("bin/ppc-old")).unwrap();
        (0..2).for_each(|_| _ = suite.time_testtool(&["--fpc=bin/ppc-old"]));
        rebuild();
        let compared = suite.time_testtool(&["compare", "bin/ppc-old", "bin/ppc"]);
        let times =
            [(lit, cold), (lit, rebuilt), (lit, edited), (lit + suite.time_lit(), compared)];
        rounds.iter_mut().zip(times).for_each(|(rounds, time)| rounds.push(time));
    }
    let situations = [
        "A first run",
        "Compiler rebuilt, generated code unchanged",
        "Same compiler, one test edited",
        "`compare` with a compiler seen before, against two lit runs",
    ];
    situations.into_iter().zip(rounds).for_each(|(situation, rounds)| suite.row(situation, rounds));
}

/// One test in 21 has a `case` statement.
fn pascal_with_cases(index: usize) -> String {
    let case = if index.is_multiple_of(21) { "case n of 0: Exit(0) end;" } else { "" };
    pascal(index).replace("Result := 0;", &format!("Result := 0; {case}"))
}

/// Builds fpc from its source package, and edits how it parses a `case` statement.
fn edited_compiler(count: usize) {
    let suite = Suite::generate(count, pascal_with_cases);
    let shell =
        |line: &str| seconds(Command::new("sh").args(["-ec", line]).current_dir(suite.root.path()));
    shell(
        r#"cp -r "/usr/share/fpcsrc/$(fpc -iV)/compiler" .; cd compiler; mkdir units; fpc -FEunits utils/msg2inc.pp
        units/msg2inc "$(dirname "$(realpath "$(fpc -PB)")")/msg/errore.msg" msg msg"#,
    );
    let build = || {
        shell(
            "cd compiler; fpc -gw2 -O2 -dx86_64 -Fux86_64 -Fux86 -Fusystems -Fix86_64 -Fix86 -FUunits -o../bin/ppc pp.pas",
        )
    };
    build();
    let plain = suite.time_testtool(&["--fpc=bin/ppc"]);
    let recording = suite.time_testtool(&["coverage", "--fpc=bin/ppc"]);
    let round = |_| {
        let (parser, statement) = (suite.path("compiler/pstatmnt.pas"), "consume(_CASE);");
        let edited = fs::read_to_string(&parser)
            .unwrap()
            .replace(statement, &format!("{statement} blockid:=0;"));
        fs::write(parser, edited).unwrap();
        build();
        (suite.time_lit(), suite.time_testtool(&["--changed", "--fpc=bin/ppc"]))
    };
    suite.row(
        "Compiler edited where one test in 21 reaches it, with `--changed`",
        (0..ROUNDS).map(round).collect(),
    );
    println!(
        "| {count} | `coverage`, which takes {:.1} times as long as a first run | | {recording:.3} s | |",
        recording / plain
    );
}

fn overhead(count: usize, rounds: usize) {
    let suite = Suite::generate(count, |_| "{ %NORUN }\nbegin end.".into());
    fs::write(suite.path("idle.c"), IDLE_COMPILER).unwrap();
    seconds(
        Command::new("cc").args(["-O2", "-o", "bin/ppc", "idle.c"]).current_dir(suite.root.path()),
    );
    let rounds = (0..rounds).map(|_| (suite.time_lit(), suite.time_testtool(&["--fpc=bin/ppc"])));
    suite.row("A compiler that does nothing", rounds.collect());
}

fn first_failure(count: usize) {
    let suite = Suite::generate(count, pascal);
    suite.install_fpc();
    fs::write(suite.test(count - 1), "begin Halt(1) end.").unwrap();
    suite.testtool(&["--fpc=bin/ppc"]).output().unwrap();
    append(&suite.path("bin/ppc"), "rebuilt");

    let began = Instant::now();
    let mut child =
        suite.testtool(&["--fpc=bin/ppc", "--fail-fast"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("... FAIL")));
    let shown = began.elapsed().as_secs_f64();
    child.wait().unwrap();
    println!("| {count} | Compiler rebuilt; last run's failure is on screen | | {shown:.3} s | |");
}
