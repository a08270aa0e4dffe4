//! Tells whether the sources of a run are the same as before, or as on another machine.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Snapshots, Suite};
use crate::cache::{Key, Stamp};
use crate::model::{Job, TestCase};
use crate::{files, limits};

/// Files that compilers include, or that hold expected output.
const SUPPORT_EXTENSIONS: [&str; 9] =
    ["inc", "h", "hh", "hpp", "p", "def", "mod", "stdout", "stderr"];

impl Suite {
    /// Whether a test may depend on the file. Other files may be scratch files of the programs.
    pub fn is_source(&self, path: &Path) -> bool {
        self.language_of(path).is_some()
            || SUPPORT_EXTENSIONS.contains(&files::extension(path).as_str())
    }

    /// A digest of the helpers and data files, which is the same on every machine.
    pub fn digest_of_support(&self, cases: &[&TestCase]) -> String {
        let tests: HashSet<_> = cases.iter().map(|case| &case.path).collect();
        let named: Vec<_> = cases.iter().flat_map(|case| case.named_files()).collect();
        let mut listed = self.list_files();
        listed.retain(|(_, path)| {
            !tests.contains(path)
                && (self.is_source(path) || named.iter().any(|name| path.starts_with(name)))
        });
        let digests: Vec<_> =
            listed.par_iter().map(|(id, path)| (id, contents_digest(path))).collect();
        let mut key = Key::default();
        digests
            .into_iter()
            .for_each(|(id, digest)| _ = key.add(id).add_number(digest.unwrap_or_default()));
        crate::cache::hex(&key.digest())
    }
}

fn contents_digest(path: &Path) -> Option<u64> {
    files::read(path, limits::SOURCE).ok().map(|contents| super::digest(&contents))
}

/// How the files of a run looked when it began.
pub struct SourceStamps {
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// A program may write an include file anew, so those are compared by contents.
    contents: HashMap<PathBuf, Option<u64>>,
    /// The id of each selected test, by the files that only it reads.
    owners: HashMap<PathBuf, String>,
}

/// A file that changed during the run.
pub struct ChangedFile {
    pub path: PathBuf,
    /// The test that it belongs to. `None` for a helper, which any test may use.
    pub test: Option<String>,
}

impl SourceStamps {
    /// `listed` are the files that discovery saw. Sources in folders without a selected test count
    /// only in a whole run, so that running one test does not have to look at all the others.
    pub fn take(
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
        let folders: HashSet<_> = jobs.iter().map(|job| job.case.folder()).collect();
        let helpers = listed.iter().map(|(_, path)| path).filter(|path| {
            let is_near = || is_whole || folders.contains(files::folder_of(path));
            let is_snapshot = matches!(files::extension(path).as_str(), "stdout" | "stderr");
            suite.is_source(path) && !is_snapshot && !owners.contains_key(*path) && is_near()
        });
        let helpers: Vec<_> = helpers.collect();
        let includes = helpers.par_iter().filter(|path| suite.language_of(path).is_none());
        let contents = includes.map(|path| ((*path).clone(), contents_digest(path))).collect();
        let stamped: Vec<_> = owners.keys().chain(helpers).collect();
        let stamps = stamped.into_par_iter().map(|path| (path.clone(), Stamp::of(path))).collect();
        SourceStamps { stamps, contents, owners }
    }

    pub fn changed(&self, suite: &Suite) -> Vec<ChangedFile> {
        let is_other_test = |path: &Path| {
            suite.language_of(path).is_some_and(|language| {
                let id = suite.id_of(path);
                path.exists()
                    && !super::is_package_test(language, &id)
                    && suite.read_file(&id, path, language, &Snapshots::default(), false).is_some()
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
