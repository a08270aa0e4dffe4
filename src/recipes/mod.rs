//! Proposes a configuration for a tree that already has tests in another runner's conventions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::discover::FOREIGN_EXTENSIONS;
use crate::{files, header, limits, text};

/// Enough to recognise a suite, and quick even in a home directory.
const MOST_FILES: usize = 20_000;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Convention {
    /// With the value for `expected_output`.
    ExpectedFiles(String),
    ExpectComments,
    DejaGnu,
    Lit,
}

pub(crate) struct Proposal {
    /// How many tests follow which convention, and where.
    pub summary: String,
    /// The text of `testtool.toml`.
    pub config: String,
}

/// The recipe for the convention that most files below `root` follow.
pub(crate) fn propose(root: &Path) -> Option<Proposal> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(name.starts_with('.') || ["target", "node_modules"].contains(&&*name))
    };
    let listed = WalkDir::new(root).into_iter().filter_entry(is_wanted).flatten();
    let listed: Vec<_> = listed
        .filter(|entry| entry.file_type().is_file())
        .take(MOST_FILES)
        .map(walkdir::DirEntry::into_path)
        .collect();
    let mut tests: BTreeMap<_, Vec<&PathBuf>> = BTreeMap::new();
    for path in &listed {
        if let Some(convention) = convention_of(path) {
            tests.entry((convention, files::extension(path))).or_default().push(path);
        }
    }
    // A single match is not enough, since that file may be a test runner or a manual.
    let ((convention, extension), tests) = tests
        .into_iter()
        .max_by_key(|(_, tests)| tests.len())
        .filter(|(_, tests)| tests.len() > 1)?;
    let directory = files::directory_of(tests[0])
        .ancestors()
        .find(|directory| tests.iter().all(|test| test.starts_with(directory)))?;
    let directory = Some(text::path(directory.strip_prefix(root).ok()?))
        .filter(|path| !path.is_empty())
        .unwrap_or(".".into());
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let (what, recipe) = match &convention {
        Convention::ExpectedFiles(name) => (
            "files of expected output",
            include_str!("expected-files.toml").replace("\"{source}.expected\"", &quoted(name)),
        ),
        Convention::ExpectComments => {
            ("`expect:` comments", include_str!("expect-comments.toml").into())
        }
        Convention::DejaGnu => ("DejaGnu comments", include_str!("dejagnu.toml").into()),
        Convention::Lit => ("lit's RUN lines", include_str!("lit.toml").into()),
    };
    Some(Proposal {
        summary: format!("{} .{extension} files in {directory} have {what}", tests.len()),
        config: recipe.replace("\"my\"", &quoted(&extension)).replacen(
            "\"tests\"",
            &quoted(&directory),
            1,
        ),
    })
}

fn convention_of(path: &Path) -> Option<Convention> {
    let extension = files::extension(path);
    if ["", "md", "txt", "rst", "html"].contains(&extension.as_str())
        || FOREIGN_EXTENSIONS.contains(&extension.as_str())
    {
        return None;
    }
    let sibling = FOREIGN_EXTENSIONS.iter().find_map(|extension| {
        let names = [
            (path.with_added_extension(extension), "{source}"),
            (path.with_extension(extension), "{dir}/{name}"),
        ];
        names
            .into_iter()
            .find(|(file, _)| file.is_file())
            .map(|(_, start)| format!("{start}.{extension}"))
    });
    sibling.map(Convention::ExpectedFiles).or_else(|| {
        Some(match header::markers(&files::read(path, limits::CONFIG).ok()?).next()?.0 {
            b"RUN:" => Convention::Lit,
            b"{ dg-" => Convention::DejaGnu,
            _ => Convention::ExpectComments,
        })
    })
}
