//! Finds the environment variables that can bear on a build. Taking all of them would make
//! every new terminal miss the cache; taking a fixed list would miss the switch that a
//! developer just added to their compiler.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;

use aho_corasick::AhoCorasick;

use super::Unknowable;
use super::key::{Digest, Key};
use crate::pattern;

/// Digests the variables that are well known, or that one of `files` mentions by name.
pub fn digest<'a>(files: impl IntoIterator<Item = &'a Path>) -> Result<Digest, Unknowable> {
    let well_known = pattern!(
        r"(?i)PATH$|FLAGS$|UNITS$|^(LD|DYLD|LC|GCC|RUST|RUSTC|RUSTUP|PPC)_|^(HOME|LANG|TZ|SDKROOT|SOURCE_DATE_EPOCH|LDEMULATION|GNUTARGET)$"
    );
    let set_by_callers =
        pattern!(r"^(_|PWD|OLDPWD|SHLVL|LINES|COLUMNS|CI|MFLAGS)$|MAKEFLAGS$|^(GITHUB|SLURM)_");
    let (known, others): (Vec<_>, Vec<_>) = std::env::vars_os()
        .filter(|(name, _)| !name.is_empty() && !set_by_callers.is_match(name.as_encoded_bytes()))
        .partition(|(name, _)| well_known.is_match(name.as_encoded_bytes()));

    let mut relevant: BTreeSet<&(OsString, OsString)> = known.iter().collect();
    let names = AhoCorasick::builder()
        .ascii_case_insensitive(cfg!(windows))
        .build(others.iter().map(|(name, _)| name.as_encoded_bytes()))
        .map_err(|_| Unknowable)?;
    for file in files {
        search(file, &names, |index| _ = relevant.insert(&others[index]))
            .map_err(|_| Unknowable)?;
    }
    Ok(Key::of(relevant))
}

fn search(file: &Path, names: &AhoCorasick, mut found: impl FnMut(usize)) -> io::Result<()> {
    let mut file = std::fs::File::open(file)?;
    let mut window = Vec::new();
    while file.by_ref().take(256 * 1024).read_to_end(&mut window)? > 0 {
        names.find_overlapping_iter(&window).for_each(|name| found(name.pattern().as_usize()));
        window.drain(..window.len().saturating_sub(names.max_pattern_len()));
    }
    Ok(())
}
