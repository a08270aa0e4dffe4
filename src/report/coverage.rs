//! Presents a coverage map: by file, as an lcov tracefile, and for the lines of a change.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::style::{BAD, GOOD, paint};
use super::summary::section;
use super::{print, shown};
use crate::coverage::{ChangedLine, Changes, Map, RunEverything, Store};
use crate::record::Counts;
use crate::text;

/// The lines with code in each source, and how many tests reach each.
pub(crate) struct LineCounts<'a>(Vec<(&'a PathBuf, Vec<(u32, usize)>)>);

fn reached(lines: &[(u32, usize)]) -> usize {
    lines.iter().filter(|(_, tests)| *tests > 0).count()
}

impl<'a> LineCounts<'a> {
    pub(crate) fn of(map: &'a Map, store: &Store) -> anyhow::Result<LineCounts<'a>> {
        let of_file = |path: &'a PathBuf| Ok((path, store.coverage(map, path)?.counts(map)));
        map.files.keys().map(of_file).collect::<anyhow::Result<_>>().map(LineCounts)
    }

    pub(crate) fn print_by_file(&self) {
        let first = self.0.first().map_or(Path::new(""), |(path, _)| path);
        let holds_all = |top: &&Path| self.0.iter().all(|(path, _)| path.starts_with(top));
        let top = first.ancestors().skip(1).find(holds_all).unwrap_or(first);
        let heading = format!("{:>8} {:>8} {:>6}  file in {}", "reached", "lines", "", shown(top));
        let rows = self.0.iter().map(|(path, lines)| {
            let (reached, name) =
                (reached(lines), text::path(path.strip_prefix(top).unwrap_or(path)));
            format!("{reached:>8} {:>8} {:>6}  {name}", lines.len(), share(reached, lines.len()))
        });
        section([heading].into_iter().chain(rows));
    }

    pub(crate) fn total(&self) -> String {
        let reached = self.0.iter().map(|(_, lines)| reached(lines)).sum();
        let all = self.0.iter().map(|(_, lines)| lines.len()).sum();
        let (lines, files) = (text::count(all, "line"), text::count(self.0.len(), "file"));
        format!(
            "the tests reach {reached} of {lines} with code ({}), in {files}",
            share(reached, all)
        )
    }

    pub(crate) fn write_lcov(&self, out: &mut dyn Write) -> io::Result<()> {
        for (path, lines) in &self.0 {
            writeln!(out, "TN:\nSF:{}", text::path(path))?;
            lines.iter().try_for_each(|(line, tests)| writeln!(out, "DA:{line},{tests}"))?;
            writeln!(out, "LF:{}\nLH:{}\nend_of_record", lines.len(), reached(lines))?;
        }
        Ok(())
    }
}

/// A percentage, rounded down so that 100% means every line.
fn share(part: usize, all: usize) -> String {
    let per_thousand = part * 1000 / all.max(1);
    format!("{}.{}%", per_thousand / 10, per_thousand % 10)
}

pub(crate) fn print_unreached(changed: &[ChangedLine], revision: &str) {
    let unreached: Vec<_> = changed.iter().filter(|line| !line.is_reached).collect();
    section(
        unreached
            .iter()
            .map(|line| format!("{}:{}: {}", shown(&line.path), line.number, line.text)),
    );
    let lines = text::count(changed.len(), "line");
    let (missed, reached) = (unreached.len(), changed.len() - unreached.len());
    let summary = format!(
        "{lines} with code changed since {revision}: {reached} reached, {missed} not reached"
    );
    print(paint(if missed > 0 { BAD } else { GOOD }, summary));
}

pub(crate) fn why_everything_runs(why: &RunEverything) -> String {
    let why = match why {
        RunEverything::NoMap => {
            "there is no coverage map; record one with `testtool coverage`".into()
        }
        RunEverything::OtherCompiler => "the coverage map is that of another compiler".into(),
        RunEverything::OtherOption(name) => format!(
            "--{} is not as it was when the coverage map was recorded",
            text::one_line(name)
        ),
        RunEverything::Configuration => "testtool.toml changed".into(),
        RunEverything::File(path) => format!("{} changed", shown(path)),
        RunEverything::Line(path, line, what) => {
            format!("{what} changed at {}:{line}", shown(path))
        }
        RunEverything::Program(path) => {
            format!("{} changed, and no source did, apart from comments", shown(path))
        }
        RunEverything::Unreached => "no test is known to reach any changed line".into(),
        RunEverything::Error(error) => text::one_line(format!("{error:#}")),
    };
    format!("every test runs, because {why}")
}

/// The counts are of tests that reach the edit, that failed or were edited, and that the map lacks.
pub(crate) fn why_these_run([reaching, urgent, unknown]: [usize; 3], changes: &Changes) -> String {
    let groups = [
        (reaching, "reaching the edit"),
        (urgent, "new, edited or failing"),
        (unknown, "newer than the coverage map"),
    ];
    let groups = groups.iter().filter(|(count, _)| *count > 0);
    match Vec::from_iter(groups.map(|(count, what)| format!("{count} {what}"))).join(", ") {
        none if none.is_empty() && changes.is_reached() => {
            "the tests that reach the edit are all outside the selection".into()
        }
        none if none.is_empty() => "no code has changed since the last complete run".into(),
        list => format!("--changed selects {list}"),
    }
}

pub(crate) fn reaching_done(counts: &Counts) -> String {
    let new = counts.failed - counts.known;
    let line = format!("the tests that reach the edit are done: {counts}");
    paint(if new > 0 { BAD } else { GOOD }, line)
}
