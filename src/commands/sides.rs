//! Works out what a side of a comparison is: a saved run, or a compiler for some language.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::choose::Chosen;
use super::project::Project;
use crate::config::Words;
use crate::files;
use crate::model::{Job, Language, LanguageKind};
use crate::process::{self, Cancel, Command};
use crate::record::{Record, State};

/// By its name, or by not being a program.
pub fn is_saved(side: &Path) -> bool {
    files::extension(side) == "json"
        || (side.is_file()
            && which::which(Path::new(".").join(side)).is_err()
            && which::which(side).is_err())
}

pub fn load(path: &Path, options: &[Words]) -> anyhow::Result<Record> {
    ensure!(
        options.is_empty(),
        "{} is a saved run, so it cannot take other options",
        path.display()
    );
    let record = Record::load(path)?;
    ensure!(
        record.state == State::Complete,
        "{} is of a run that ended early, so it would hide regressions",
        path.display()
    );
    Ok(record)
}

/// Keeps the saved results that the chosen jobs would give, and with `vanished` those that
/// the filters let through and no job would give.
pub fn narrow(saved: &mut Record, chosen: &Chosen, vanished: bool) {
    let mut jobs: HashMap<&str, Vec<(&Job, bool)>> = HashMap::new();
    for (job, is_ours) in chosen
        .jobs
        .iter()
        .map(|job| (job, true))
        .chain(chosen.elsewhere.iter().map(|job| (job, false)))
    {
        jobs.entry(&job.case.id).or_default().push((job, is_ours));
    }
    saved.results.retain(|result| {
        let giver = jobs
            .get(result.file.as_str())
            .into_iter()
            .flatten()
            .find(|(job, _)| job.yields(&result.id));
        giver.map_or(vanished && chosen.selection.passes(&result.id), |(_, is_ours)| *is_ours)
    });
}

/// The language whose compiler is being compared: as asked, by the compiler's name, or the only one.
pub fn language_of<'a>(
    compiler: &Path,
    asked: Option<&str>,
    selected: &[&Language],
    all: &'a [std::sync::Arc<Language>],
    project: &Project,
) -> anyhow::Result<&'a Language> {
    let stem = compiler.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named = |language: &Language| {
        let program = project
            .config
            .toolchain(&language.name)
            .and_then(|config| Path::new(config.main_program()?).file_stem()?.to_str());
        let aliases: &[&str] = match language.kind {
            LanguageKind::Pascal => &["ppc"],
            LanguageKind::Go => &["mvm"],
            _ => &[],
        };
        aliases
            .iter()
            .copied()
            .chain([language.name.as_str()])
            .chain(program)
            .any(|name| stem.starts_with(name))
    };
    let by_name: Vec<_> = selected.iter().copied().filter(|language| is_named(language)).collect();
    let name = match (asked, selected, by_name.as_slice()) {
        (Some("mvm"), ..) => "go",
        (Some(name), ..) => name,
        (None, [only], _) | (None, _, [only]) => &only.name,
        (None, [], _) => "fpc",
        _ => {
            let names: Vec<_> = selected.iter().map(|language| language.name.as_str()).collect();
            bail!(
                "say which toolchain {} is for: --toolchain={}",
                compiler.display(),
                names.join(" or ")
            )
        }
    };
    all.iter()
        .find(|language| language.name == name)
        .map(AsRef::as_ref)
        .with_context(|| format!("there is no toolchain `{name}`"))
}

/// Either side of a Go comparison may be mvm or the real compiler.
pub fn toolchain_of(language: &Language, program: &Path, cancel: &Cancel) -> String {
    let is_real_go = || {
        let program = which::which(program).unwrap_or_default();
        process::ask(&Command::new(program, Path::new(".")).arg("version"), cancel)
            .is_ok_and(|answer| answer.starts_with(b"go version"))
    };
    if language.kind == LanguageKind::Go && !is_real_go() {
        "mvm".into()
    } else {
        language.name.clone()
    }
}
