//! Tells whether the sources of a run are the same as before, or as on another machine.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::suite::{is_package_test, source_digest};
use super::{Suite, is_snapshot};
use crate::digest::{self, DigestBuilder};
use crate::model::{Job, TestCase};
use crate::stamp::Stamp;
use crate::{files, limits};

/// A digest of the helpers and data files, which is the same on every machine.
pub(crate) fn digest_of_support_files(suite: &Suite, cases: &[&TestCase]) -> String {
    let tests: HashSet<_> = cases.iter().map(|case| &case.path).collect();
    let named: Vec<_> = cases.iter().flat_map(|case| case.named_files()).collect();
    let mut listed = suite.list_files();
    listed.retain(|(_, path)| {
        !tests.contains(path)
            && (suite.is_source(path) || named.iter().any(|name| path.starts_with(name)))
    });
    let digests: Vec<_> = listed.par_iter().map(|(id, path)| (id, contents_digest(path))).collect();
    let mut key = DigestBuilder::default();
    digests
        .into_iter()
        .for_each(|(id, digest)| _ = key.add(id).add_number(digest.unwrap_or_default()));
    digest::hex(&key.digest())
}

fn contents_digest(path: &Path) -> Option<u64> {
    files::read(path, limits::SOURCE).ok().map(|contents| source_digest(&contents))
}

/// How the files of a run looked when it began.
pub(crate) struct SourceStamps {
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// Digests of include files and other support files. A test program may rewrite one unchanged,
    /// so they are compared by contents.
    contents: HashMap<PathBuf, Option<u64>>,
    /// Maps the source and the named files of each selected test to that test's id.
    owners: HashMap<PathBuf, String>,
}

/// A file that changed during the run.
pub(crate) struct ChangedFile {
    pub path: PathBuf,
    /// The test that it belongs to. `None` for a helper, which any test may use.
    pub test: Option<String>,
}

impl SourceStamps {
    /// `listed` are the files that discovery saw. Sources in directories without a selected test
    /// count only in a whole run, so that running one test does not have to look at all the others.
    pub(crate) fn take(
        suite: &Suite,
        jobs: &[Job],
        listed: &[(String, PathBuf)],
        is_whole: bool,
    ) -> SourceStamps {
        let mut owners = HashMap::new();
        for case in jobs.iter().map(|job| &job.case) {
            let own = case.named_files().into_iter().chain([case.path.clone()]);
            owners.extend(own.filter(|path| !path.is_dir()).map(|path| (path, case.id.clone())));
        }
        let directories: HashSet<_> = jobs.iter().map(|job| job.case.directory()).collect();
        let helpers = listed.iter().map(|(_, path)| path).filter(|path| {
            let is_near = || is_whole || directories.contains(files::directory_of(path));
            suite.is_source(path) && !is_snapshot(path) && !owners.contains_key(*path) && is_near()
        });
        let helpers: Vec<_> = helpers.collect();
        let includes = helpers.par_iter().filter(|path| suite.language_of(path).is_none());
        let contents = includes.map(|path| ((*path).clone(), contents_digest(path))).collect();
        let stamped: Vec<_> = owners.keys().chain(helpers).collect();
        let stamps = stamped.into_par_iter().map(|path| (path.clone(), Stamp::of(path))).collect();
        SourceStamps { stamps, contents, owners }
    }

    pub(crate) fn changed(&self, suite: &Suite) -> Vec<ChangedFile> {
        let is_other_test = |path: &Path| {
            suite.language_of(path).is_some_and(|language| {
                let id = suite.id_of(path);
                path.exists()
                    && !is_package_test(language, &id)
                    && suite.read_alone(path, language).is_some()
            })
        };
        let touched = self.stamps.par_iter().filter(|(path, stamp)| Stamp::of(path) != *stamp);
        let changed = touched.filter_map(|(path, _)| {
            let test = self.owners.get(path).cloned();
            let is_same =
                self.contents.get(path).is_some_and(|digest| *digest == contents_digest(path));
            (test.is_some() || !(is_same || is_other_test(path)))
                .then(|| ChangedFile { path: path.clone(), test })
        });
        changed.collect()
    }
}
