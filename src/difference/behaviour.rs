//! Finds what changed about a test whose verdict did not.

use super::Samples;
use crate::judge;
use crate::model::Phase;
use crate::record::TestResult;
use crate::toolchain::runtime;

/// A diff of the two sides. It ignores lines that vary between the runs of one side.
pub(super) fn diff(samples: &Samples) -> Option<String> {
    let aspects: [fn(&TestResult) -> String; 3] = [exit_status, diagnostics, output];
    let (mut old, mut new) = (String::new(), String::new());
    for aspect in aspects {
        let runs =
            |side: &[&TestResult]| side.iter().map(|result| aspect(result)).collect::<Vec<_>>();
        let (old_runs, new_runs) = (runs(&samples.old), runs(&samples.new));
        // If even the number of lines varies between runs, this aspect is not compared.
        let (Some(old_noise), Some(new_noise)) = (noise(&old_runs), noise(&new_runs)) else {
            continue;
        };
        let is_noise =
            |index| [&old_noise, &new_noise].iter().any(|noise| noise.get(index) == Some(&true));
        for (text, first) in [(&mut old, &old_runs[0]), (&mut new, &new_runs[0])] {
            let lines = first.split_inclusive('\n').enumerate();
            text.extend(lines.map(|(index, line)| {
                if is_noise(index) { "[varies from run to run]\n" } else { line }
            }));
        }
    }
    (old != new).then(|| format!("--- old\n+++ new\n{}", judge::unified_diff(&old, &new, 0)))
}

/// For each line, whether the runs disagree on it.
fn noise(runs: &[String]) -> Option<Vec<bool>> {
    let mut noise = vec![false; runs[0].lines().count()];
    for run in &runs[1..] {
        if run.lines().count() != noise.len() {
            return None;
        }
        noise
            .iter_mut()
            .zip(runs[0].lines().zip(run.lines()))
            .for_each(|(noise, (a, b))| *noise |= a != b);
    }
    Some(noise)
}

fn exit_status(result: &TestResult) -> String {
    format!("phase={} exit={}\n", result.phase, result.exit)
}

fn diagnostics(result: &TestResult) -> String {
    // A crash leaves no diagnostics, so its message is compared instead.
    match result.phase {
        Phase::CompileCrash => format!("{}\n", result.cause),
        _ => result.diagnostics.load().into(),
    }
}

/// Without backtraces and the addresses in them, which move with any change to the code.
fn output(result: &TestResult) -> String {
    if matches!(result.phase, Phase::RunTimeout | Phase::RunMemory) {
        return String::new();
    }
    runtime::without_addresses(&result.output.load())
}
