//! Which files are tests in Free Pascal's own suite.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::discover::Suite;
use crate::{files, limits};

const MAIN_DIRECTORIES: [&str; 5] = ["tbs", "tbf", "webtbs", "webtbf", "test"];

/// The suite's `tests` directory, at or above `directory`.
pub(super) fn root_above(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|above| above.join("utils/dotest.pp").is_file())
}

pub(super) fn is_test(path: &Path, directories: &HashSet<PathBuf>) -> bool {
    is_test_name(path) && directories.contains(files::directory_of(path))
}

pub(super) fn is_test_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b"t") && name.ends_with(b".pp")
}

/// The directories whose tests `make` would run, and any that the user named.
pub(super) fn test_directories(root: &Path, suite: &Suite) -> HashSet<PathBuf> {
    let makefile = files::read(&root.join("Makefile.fpc"), limits::CONFIG).unwrap_or_default();
    let listed = listed_subdirectories(&String::from_utf8_lossy(&makefile));
    let named =
        suite.paths.iter().map(|path| if path.is_dir() { path } else { files::directory_of(path) });
    (MAIN_DIRECTORIES.iter().map(|directory| root.join(directory)))
        .chain(listed.iter().map(|directory| root.join("test").join(directory)))
        .chain(named.chain([suite.root.as_path()]).map(Path::to_owned))
        .collect()
}

/// The words of `TESTSUBDIRS`, in as much of make's language as that variable uses.
fn listed_subdirectories(makefile: &str) -> Vec<String> {
    let joined = makefile.replace("\\\r\n", " ").replace("\\\n", " ");
    let mut variables: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, value) in joined.lines().filter_map(|line| line.split('#').next()?.split_once('=')) {
        let name = name.trim_start_matches("override ").trim_end_matches([':', '+', '?']).trim();
        variables.entry(name).or_default().push(value);
    }
    expand("$(TESTSUBDIRS)", &mut variables)
}

/// Each variable is removed from `variables` when it is expanded, so a circular definition cannot
/// loop for ever.
fn expand(mut text: &str, variables: &mut HashMap<&str, Vec<&str>>) -> Vec<String> {
    let mut words = Vec::new();
    while let Some((before, call)) = text.split_once("$(") {
        words.extend(before.split_whitespace().map(String::from));
        let mut depth = 1;
        let close = call.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        });
        let Some(close) = close else { return words };
        match call[..close].strip_prefix("addprefix ").and_then(|rest| rest.split_once(',')) {
            Some((prefix, list)) => words
                .extend(expand(list, variables).iter().map(|w| format!("{}{w}", prefix.trim()))),
            None => words.extend(expand(
                &variables.remove(&call[..close]).unwrap_or_default().join(" "),
                variables,
            )),
        }
        text = &call[close + 1..];
    }
    words.extend(text.split_whitespace().map(String::from));
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn subdirectories_come_from_the_makefile() {
        let makefile = "U=a \\\n b\nTESTSUBDIRS=cg $(addprefix units/,$(U)) # no\nP:=$(TESTSUBDIRS) p\noverride TESTSUBDIRS+=$(P) z";
        assert_eq!(super::listed_subdirectories(makefile), ["cg", "units/a", "units/b", "p", "z"]);
    }
}
