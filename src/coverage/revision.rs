//! Finds the lines of the compiler that differ from a git revision, for `coverage --diff`.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

use super::map::Map;
use super::store::Store;
use crate::process::{self, Cancel, Command, Limits};
use crate::{files, limits, text};

/// A commit in the repository of the compiler's sources.
pub(crate) struct Revision {
    top: PathBuf,
    commit: String,
}

/// A line with code that is new or changed since the revision.
pub(crate) struct ChangedLine {
    pub path: PathBuf,
    pub number: u32,
    pub text: String,
    pub is_reached: bool,
}

impl Revision {
    pub(crate) fn find(
        name: &OsStr,
        sources: &BTreeSet<PathBuf>,
        cancel: &Cancel,
    ) -> anyhow::Result<Revision> {
        let git = |directory| Command::new("git", directory).arg("rev-parse");
        let answer = |command: Command| process::capture_stdout(&command, cancel);
        // Generated sources may be outside the repository.
        let directories: BTreeSet<_> =
            sources.iter().map(|path| files::directory_of(path)).collect();
        let mut tops = directories.into_iter().map(|path| answer(git(path).arg("--show-toplevel")));
        let first = tops.next().context("the compiler has no sources")?;
        let top = first.or_else(|why| tops.find_map(Result::ok).ok_or(why));
        let top =
            top.map_err(|why| anyhow!("--diff needs the compiler's git repository: {why}"))?;
        let top = dunce::canonicalize(text::os_string(&top))?;
        let commit = [name, "^{commit}".as_ref()].join(OsStr::new(""));
        let commit = answer(git(&top).args(["--verify", "--end-of-options"]).arg(commit));
        let commit = commit
            .ok()
            .with_context(|| format!("{} has no commit `{}`", top.display(), name.display()))?;
        Ok(Revision { commit: text::one_line(commit), top })
    }

    /// `scratch` holds git's output.
    pub(crate) fn changed_lines(
        &self,
        map: &Map,
        store: &Store,
        scratch: &Path,
        cancel: &Cancel,
    ) -> anyhow::Result<Vec<ChangedLine>> {
        let git = |args: &[&OsStr]| {
            let command = Command::new("git", &self.top).args(args).split_streams();
            let finished = process::run(
                &command,
                &Limits { spool: Some(scratch), ..Limits::default() },
                cancel,
            );
            ensure!(
                finished.succeeded(),
                "git {}: {}",
                finished.exit_status,
                text::brief(finished.stderr.start())
            );
            let mut output = Vec::new();
            finished.stdout.reader()?.read_to_end(&mut output)?;
            Ok(output)
        };
        let list = |args: &[&str]| -> anyhow::Result<BTreeSet<_>> {
            let names = git(&Vec::from_iter(args.iter().map(OsStr::new)))?;
            Ok(names.split_str("\0").map(|name| PathBuf::from(text::os_string(name))).collect())
        };
        let differing = ["diff", "-z", "--name-only", "--no-renames", &self.commit];
        let edited = list(&[&differing[..], &["--diff-filter=a", "--"]].concat())?;
        let mut added = list(&[&differing[..], &["--diff-filter=A", "--"]].concat())?;
        added.extend(list(&["ls-files", "-z", "--others", "--exclude-standard"])?);

        let mut changed = Vec::new();
        for path in map.files.keys() {
            let old = match path.strip_prefix(&self.top) {
                Ok(name) if added.contains(name) => Vec::new(),
                Ok(name) if edited.contains(name) => {
                    let blob = [self.commit.as_ref(), name.as_os_str()].join(OsStr::new(":"));
                    git(&["cat-file".as_ref(), "blob".as_ref(), &blob])?
                }
                _ => continue,
            };
            let new = files::read(path, limits::COMPILER_SOURCE)
                .with_context(|| format!("cannot read {}", path.display()))?;
            let [old, new] =
                [&old, &new].map(|text| Vec::from_iter(text.lines().map(<[u8]>::trim_ascii)));
            let changes = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
            let changes = changes.iter().filter(|change| change.tag() != DiffTag::Equal);
            let coverage = store.coverage(map, path)?;
            for index in changes.flat_map(|change| change.new_range()) {
                let number = index as u32 + 1;
                changed.extend(coverage.reach(number).map(|reach| ChangedLine {
                    path: path.clone(),
                    number,
                    text: text::brief(new[index]),
                    is_reached: !map.tests_in(reach).is_empty(),
                }));
            }
        }
        Ok(changed)
    }
}
