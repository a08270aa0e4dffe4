//! Stands in for a compiler or an interpreter, the same way on every system.
//!
//! `fake [-OPTION...] SCRIPT [ARG...]` runs the script's commands, which are separated by line
//! breaks or `;`. `#` and `//` start comments. The first one that fails ends it with exit code 1.

use std::io::Write;
use std::path::Path;
use std::process::{Command, exit};
use std::time::Duration;

fn main() {
    let mut args: Vec<_> =
        std::env::args().skip(1).skip_while(|arg| arg.starts_with('-')).collect();
    let script = std::fs::read_to_string(args.remove(0)).unwrap();
    run_lines(script.lines(), &args);
}

fn run_lines<'a>(lines: impl Iterator<Item = &'a str>, args: &[String]) {
    let code =
        lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split("//").next());
    for command in code.flat_map(|line| line.split("; ")) {
        let source = args.iter().rfind(|arg| Path::new(arg).is_file()).map_or("", String::as_str);
        let expand = |word: String| match word.as_str() {
            "$@" => args.to_vec(),
            _ => vec![word.replace("$SOURCE", source)],
        };
        let words: Vec<_> = shlex::split(command).unwrap().into_iter().flat_map(expand).collect();
        if !run(&Vec::from_iter(words.iter().map(String::as_str)), args) {
            exit(1);
        }
    }
}

/// Says whether the command succeeded.
fn run(words: &[&str], args: &[String]) -> bool {
    let sleep = |seconds| std::thread::sleep(Duration::from_secs_f64(seconds));
    match words {
        [] | [":"] => {}
        ["!", command @ ..] => return !run(command, args),
        ["exit", code] => exit(code.parse::<i64>().unwrap() as i32),
        ["crash"] if cfg!(windows) => exit(0xC000_0005_u32.cast_signed()),
        ["crash"] => std::process::abort(),
        ["echo", text @ .., ">>", file] => {
            let mut file = std::fs::File::options().create(true).append(true).open(file).unwrap();
            writeln!(file, "{}", text.join(" ")).unwrap();
        }
        ["echo", text @ .., ">&2"] => eprintln!("{}", text.join(" ")),
        ["echo", text @ ..] => println!("{}", text.join(" ")),
        ["bytes", values @ ..] => {
            let bytes: Vec<_> =
                values.iter().map(|hex| u8::from_str_radix(hex, 16).unwrap()).collect();
            std::io::stdout().write_all(&bytes).and_then(|()| std::io::stdout().flush()).unwrap();
        }
        ["count-to", last] => print!(
            "{}",
            String::from_iter((1..=last.parse().unwrap()).map(|n: u32| format!("{n}\n")))
        ),
        ["has-lines", count, file] => {
            return std::fs::read_to_string(file).unwrap().lines().count().to_string() == *count;
        }
        ["mkdir", path] => return std::fs::create_dir(path).is_ok(),
        ["rmdir", path] => return std::fs::remove_dir(path).is_ok(),
        ["sleep", seconds] => sleep(seconds.parse().unwrap()),
        ["wait-for", path] => {
            while !Path::new(path).exists() {
                sleep(0.01);
            }
        }
        // The arguments begin with `start`. The command is then the last one.
        ["on", start, command @ ..] if args.join(" ").starts_with(start) => {
            exit(i32::from(!run(command, args)))
        }
        ["on", ..] => {}
        // Runs the lines of the source that begin with `//fake`.
        ["obey", source] => {
            let source = std::fs::read_to_string(source).unwrap_or_default();
            run_lines(source.lines().filter_map(|line| line.strip_prefix("//fake ")), args);
        }
        ["exec", words @ ..] => {
            let (variables, command) =
                words.split_at(words.iter().take_while(|word| word.contains('=')).count());
            let variables = variables.iter().filter_map(|variable| variable.split_once('='));
            exit(
                Command::new(command[0])
                    .args(&command[1..])
                    .envs(variables)
                    .status()
                    .unwrap()
                    .code()
                    .unwrap(),
            );
        }
        [unknown, ..] => {
            eprintln!("fake: 1: Syntax error: {unknown}");
            exit(2);
        }
    }
    true
}
