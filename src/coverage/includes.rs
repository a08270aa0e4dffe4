//! Finds the files that a compiler's sources include. One that has only macros or text is not named
//! by the debug information, and may be far from the other sources.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::{files, limits, pattern, text};

/// How far above a source to look for the directory that its include paths start from.
const LEVELS_UP: usize = 4;

/// Adds what `sources` include, directly or not. The build's search paths are not known, so each
/// name is tried in the directories above its source, and in their `include`.
pub(super) fn add_included(sources: &mut BTreeSet<PathBuf>, is_wanted: impl Fn(&Path) -> bool) {
    let include = pattern!(
        r#"(?x) (?: \#\s*(?:include|embed)\s*["<] | include(?:_str|_bytes)?!\s*\(\s*" | \.incbin\s+\\?" | //go:embed\s+
            | (?i:\{\$(?:i|include)\s+'?) ) ([^\s"'>}\\]+)"#
    );
    let (mut pending, mut tried) = (Vec::from_iter(sources.clone()), BTreeSet::new());
    while let Some(source) = pending.pop() {
        let contents = files::read(&source, limits::COMPILER_SOURCE).unwrap_or_default();
        for name in include.captures_iter(&contents).map(|found| text::os_string(&found[1])) {
            if !tried.insert((files::directory_of(&source).to_owned(), name.clone())) {
                continue;
            }
            let above = source.ancestors().skip(1).take(LEVELS_UP);
            let candidates =
                above.flat_map(|top| [top.join(&name), top.join("include").join(&name)]);
            let found = candidates
                .filter(|path| path.is_file())
                .filter_map(|path| dunce::canonicalize(path).ok());
            pending.extend(found.filter(|path| is_wanted(path) && sources.insert(path.clone())));
        }
    }
}
