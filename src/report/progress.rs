//! The console while tests run: a bar on a terminal, and plain `[N/M]` lines on a pipe.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::print;
use super::style::{self, BAD, FAINT, GOOD, paint};
use crate::options::Verbosity;
use crate::record::{Counts, TestResult};

pub(crate) struct Progress {
    verbosity: Verbosity,
    total: usize,
    counts: Counts,
    bar: Option<ProgressBar>,
    under_way: BTreeMap<usize, String>,
    /// False in a comparison, where a failure matters only if the other side does not share it.
    shows_results: bool,
}

impl Progress {
    pub(crate) fn new(total: usize, verbosity: Verbosity) -> Progress {
        let target = ProgressDrawTarget::stdout_with_hz(15);
        let bar = (std::io::stdout().is_terminal() && !target.is_hidden()).then(|| {
            let coloured =
                anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
            let bar = if coloured { "{bar:24.cyan/blue}" } else { "{bar:24}" };
            let template =
                format!("[{bar}] {{pos}}/{{len}}  {{prefix}}  {{eta}} left\n{{wide_msg}}");
            let style =
                ProgressStyle::with_template(&template).unwrap_or(ProgressStyle::default_bar());
            let bar = ProgressBar::with_draw_target(Some(total as u64), target);
            bar.set_style(style.progress_chars("=> "));
            bar
        });
        let (counts, under_way) = Default::default();
        Progress { verbosity, total, counts, bar, under_way, shows_results: true }
    }

    pub(crate) fn without_results(mut self) -> Progress {
        self.shows_results = false;
        self
    }

    pub(crate) fn has_bar(&self) -> bool {
        self.bar.is_some()
    }

    pub(crate) fn started(&mut self, worker: usize, name: &str) {
        self.under_way.insert(worker, name.into());
        self.redraw();
    }

    /// `expected` is how many results of this job were counted in the total. A harness may report
    /// more.
    pub(crate) fn finished(&mut self, worker: usize, expected: usize, results: &[TestResult]) {
        self.under_way.remove(&worker);
        self.total = (self.total + results.len()).saturating_sub(expected);
        for result in results {
            self.counts.add(result);
            if let Some(lines) = self.lines(result) {
                self.print(&lines);
            }
        }
        self.redraw();
    }

    /// Prints above the bar.
    pub(crate) fn print(&self, lines: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| print(lines)),
            None => print(lines),
        }
    }

    fn lines(&self, result: &TestResult) -> Option<String> {
        let shows_all = match self.verbosity {
            Verbosity::Quiet => false,
            Verbosity::Normal => self.bar.is_none() && self.shows_results,
            Verbosity::Verbose => true,
        };
        if !(shows_all || (result.is_new_failure() && self.shows_results)) {
            return None;
        }
        let mut lines = format!(
            "[{}/{}] {} ... {}",
            self.counts.total,
            self.total,
            result.id,
            style::verdict(result)
        );
        let verbose = self.verbosity == Verbosity::Verbose;
        if (self.bar.is_some() || verbose) && !result.cause.is_empty() {
            _ = write!(lines, "\n    {}: {}", result.phase, result.cause);
        }
        if verbose {
            for command in result.commands.load().lines() {
                _ = write!(lines, "\n    {}", paint(FAINT, format!("$ {command}")));
            }
            lines.push_str(&style::quoted(&result.notes(), usize::MAX));
        }
        Some(lines)
    }

    pub(crate) fn redraw(&self) {
        let Some(bar) = &self.bar else { return };
        let Counts { total, passed, failed, .. } = self.counts;
        let mut counts = paint(GOOD, format!("{passed} passed"));
        if failed > 0 {
            _ = write!(counts, ", {}", paint(BAD, format!("{failed} failed")));
        }
        if total > passed + failed {
            _ = write!(counts, ", {} other", total - passed - failed);
        }
        if anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never {
            counts = anstream::adapter::strip_str(&counts).to_string();
        }
        bar.set_length(self.total as u64);
        bar.set_position(total as u64);
        bar.set_prefix(counts);
        bar.set_message(self.under_way.values().map(String::as_str).collect::<Vec<_>>().join("  "));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
