//! Reads the paths and program names that users type, as their shell would.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use crate::files;

/// The usual file systems of Windows and macOS ignore letter case.
const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// Looks in `base` for a name with a directory in it, and else on `PATH`. On Windows a bare name is
/// looked for in `base` first, as cmd does.
pub(crate) fn find_program(name: impl AsRef<OsStr>, base: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let directories =
        cfg!(windows).then(|| base.to_owned()).into_iter().chain(std::env::split_paths(&path));
    which::which_in(name, std::env::join_paths(directories).ok(), base).ok()
}

/// Expands `*` and `?`, which Windows' shells leave to the program. A pattern that matches nothing
/// stays as it is.
pub(crate) fn expand(paths: &[PathBuf]) -> Vec<PathBuf> {
    let options = glob::MatchOptions { case_sensitive: !IGNORES_CASE, ..Default::default() };
    let matches = |path: &PathBuf| {
        let pattern = path.to_str().filter(|text| text.contains(['*', '?']) && !path.exists())?;
        let found: Vec<_> =
            glob::glob_with(&pattern.replace('[', "[[]"), options).ok()?.flatten().collect();
        (!found.is_empty()).then_some(found)
    };
    paths.iter().flat_map(|path| matches(path).unwrap_or_else(|| vec![path.clone()])).collect()
}

/// The path in lower case where the file system ignores case, for use in comparisons.
pub(crate) fn folded(path: &Path) -> PathBuf {
    if IGNORES_CASE { path.to_string_lossy().to_lowercase().into() } else { path.into() }
}

/// An absolute path, with each name in the letter case that its directory lists.
pub(crate) fn as_listed(path: &Path) -> PathBuf {
    if !IGNORES_CASE {
        return path.into();
    }
    path.components().fold(PathBuf::new(), |directory, part| {
        let typed = directory.join(part);
        let Component::Normal(_) = part else { return typed };
        let wanted = folded(&typed);
        let same = files::entries(&directory).filter(|listed| folded(listed) == wanted);
        same.max_by_key(|listed| *listed == typed).unwrap_or(typed)
    })
}
