//! Finds the faults in a test that show without a compiler.

use crate::model::{HeaderDiagnostic, NamedFile, TestCase};
use crate::report;

/// Each as `file:line: message`, which editors can follow.
pub(crate) fn lint(case: &TestCase) -> Vec<String> {
    let named = case.spec.iter().flat_map(|spec| &spec.named_files);
    let missing = named.filter(|file| !file.path.exists()).map(missing_file);
    let located = |problem: HeaderDiagnostic| {
        format!("{}:{}: {}", report::shown(&case.path), problem.line, problem.message)
    };
    case.problems.iter().cloned().chain(missing).map(located).collect()
}

fn missing_file(NamedFile { path, flag, line }: &NamedFile) -> HeaderDiagnostic {
    let hint =
        if *flag == "STDOUT" { "--bless creates it" } else { "create it or correct the name" };
    HeaderDiagnostic::error(
        *line,
        format!("%{flag} needs {}, which is not there; {hint}", report::shown(path)),
    )
}
