//! `coverage`, `--changed` and `--reaches`, with small compilers of our own.

mod changed;
mod recording;

use crate::support::*;

const TESTS: [(&str, &str); 5] = [
    ("add.calc", "add 2 3 5"),
    ("div.calc", "div 7 2 3"),
    ("div0.calc", "div 7 0 -1"),
    ("other.calc", "nop 1 1 0"),
    ("pow.calc", "pow 2 3 8"),
];
const ALL: &str = "add div div0 other pow";
const CONFIG: &str = "[toolchain.calc]\nextensions = ['calc']\nline_comment = '#'\n\
    compile = ['compiler/calc', '{opts}', '{source}', '{exe}']\nrun = ['sh', '{exe}']\n";

/// A project whose compiler is built from `compiler/`.
struct Calc {
    project: Project,
    build: &'static str,
}

impl std::ops::Deref for Calc {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Calc {
    fn new(fixture: &str, build: &'static str) -> Calc {
        let calc = Calc { project: Project::with(&TESTS).configured(CONFIG), build };
        calc.copy(&format!("fixtures/compilers/{fixture}"), "compiler");
        calc.rebuild();
        calc
    }

    fn in_c() -> Calc {
        Calc::new("c", "cc -g -fPIE -pie -o calc calc.c")
    }

    fn in_pascal() -> Calc {
        Calc::new("pascal", "fpc -B -gw2 -O- calc.pas")
    }

    fn recorded(self) -> Calc {
        self.run(&["coverage"]).exits(0);
        self
    }

    fn rebuild(&self) {
        self.shell(&format!("cd compiler && {}", self.build)).exits(0);
    }

    /// Replaces text that stands once in a source of the compiler.
    #[track_caller]
    fn edit(&self, file: &str, old: &str, new: &str) {
        let name = format!("compiler/{file}");
        assert_eq!(self.read(&name).matches(old).count(), 1, "{old}");
        self.write(&name, self.read(&name).replace(old, new));
    }

    /// `FILE:LINE` for the line with this text.
    fn line(&self, file: &str, text: &str) -> String {
        let source = self.read(&format!("compiler/{file}"));
        format!("{file}:{}", source.lines().position(|line| line.contains(text)).unwrap() + 1)
    }

    /// The names of the tests that an option selects.
    #[track_caller]
    fn selected(&self, option: &str) -> String {
        self.run(&["--list", option]).exits(0).lines().join(" ").replace(".calc", "")
    }

    #[track_caller]
    fn reaching(&self, file: &str, text: &str) -> String {
        self.selected(&format!("--reaches={}", self.line(file, text)))
    }
}
