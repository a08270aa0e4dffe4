//! Finds the tests that reach one line, for `--reaches`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::map::{self, Map};
use super::run_everything::RunEverything;
use super::source_edits::Source;
use super::store::Store;
use crate::model::Job;
use crate::options::SourceLine;
use crate::text;

/// Keeps the jobs that reach any of `lines`, which are numbered as the sources are now.
pub(crate) fn keep_reaching(
    jobs: &mut Vec<Job>,
    lines: &[SourceLine],
    store: &Store,
) -> anyhow::Result<()> {
    let map = store
        .map()
        .context("--reaches needs a coverage map; record one with `testtool coverage`")?;
    let mut ids = HashSet::new();
    for SourceLine { file, line } in lines {
        let path = source_named(&map, file)?;
        let coverage = store.coverage(&map, path)?;
        let in_map = match Source::load(path, store, &map, &map.recorded) {
            Ok(source) => {
                let (_, now, _) = source.versions();
                let index = now.outline.lines.iter().position(|known| known.number == *line);
                index.and_then(|index| now.code[index])
            }
            Err(RunEverything::Error(error)) => return Err(error),
            // Edits of a source in another language are not followed.
            Err(_) => Some(*line),
        };
        let Some(reach) = in_map.and_then(|line| coverage.reach(line)) else {
            let name = text::path(file);
            bail!("{name}:{line} has no code, or is newer than the coverage map");
        };
        ids.extend(map.tests_in(reach).into_iter().map(|test| &test.id));
    }
    jobs.retain(|job| ids.contains(&map::id_of(job)));
    Ok(())
}

/// `name` is a path, or the end of one.
fn source_named<'a>(map: &'a Map, name: &Path) -> anyhow::Result<&'a PathBuf> {
    let exact = dunce::canonicalize(name).ok().and_then(|path| map.files.get_key_value(&path));
    let mut matches = map.files.keys().filter(|path| path.ends_with(name));
    match (exact, matches.next(), matches.next()) {
        (Some((path, _)), ..) | (_, Some(path), None) => Ok(path),
        (_, Some(one), Some(other)) => {
            bail!(
                "{} may be {} or {}; give more of its path",
                name.display(),
                one.display(),
                other.display()
            )
        }
        (_, None, _) => bail!("the coverage map has no code from a file {}", name.display()),
    }
}
