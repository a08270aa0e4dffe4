//! Works out what a side of a comparison is: a saved run, or a compiler for some language.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};

use crate::config::Words;
use crate::model::{Job, Language};
use crate::process::Cancel;
use crate::project::Project;
use crate::record::{Record, State};
use crate::session::SelectedJobs;
use crate::{files, toolchain};

/// Whether a side is a saved run: its name ends in `.json`, or it is a file that is not executable.
pub(crate) fn is_saved(side: &Path) -> bool {
    files::extension(side) == "json"
        || (side.is_file()
            && which::which(Path::new(".").join(side)).is_err()
            && which::which(side).is_err())
}

pub(super) fn load(path: &Path, options: &[Words]) -> anyhow::Result<Record> {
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

/// What to do with saved results that match the filters, but whose test no longer exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Vanished {
    Keep,
    Drop,
}

/// Keeps the saved results that the selected jobs would give.
pub(super) fn narrow(saved: &mut Record, selected: &SelectedJobs, vanished: Vanished) {
    let mut jobs: HashMap<&str, Vec<(&Job, bool)>> = HashMap::new();
    for (job, is_ours) in selected
        .jobs
        .iter()
        .map(|job| (job, true))
        .chain(selected.elsewhere.iter().map(|job| (job, false)))
    {
        jobs.entry(&job.case.id).or_default().push((job, is_ours));
    }
    saved.results.retain(|result| {
        let producing_job = jobs
            .get(result.file.as_str())
            .into_iter()
            .flatten()
            .find(|(job, _)| job.yields(&result.id));
        producing_job.map_or(
            vanished == Vanished::Keep && selected.selection.passes(&result.id),
            |(_, is_ours)| *is_ours,
        )
    });
}

/// The language whose compilers are being compared: the one that was asked for, the only one among
/// the selected tests, or the one whose toolchain recognises a compiler.
pub(super) fn language_of<'a>(
    compilers: &[&Path],
    asked: Option<&str>,
    selected: &[&Language],
    project: &'a Project,
    cancel: &Cancel,
) -> anyhow::Result<&'a Language> {
    let recognises = |name: &String, compiler: &Path| match toolchain::descriptor(name) {
        Some(built_in) => (built_in.recognises)(compiler, cancel),
        None => {
            let usual = project.config.toolchain(name).and_then(|table| {
                table.program.as_deref().or(table.main_program().map(Path::new))?.file_name()
            });
            toolchain::is_named(compiler, name) || compiler.file_name() == usual
        }
    };
    let is_recognised = |language: &&&Language| {
        language
            .toolchains
            .iter()
            .any(|name| compilers.iter().any(|compiler| recognises(name, compiler)))
    };
    let name = match (asked, selected) {
        (Some(name), _) => name,
        (None, []) => &project.languages[0].toolchains[0],
        (None, [only]) => &only.toolchains[0],
        _ if let [only] = selected.iter().filter(is_recognised).collect::<Vec<_>>()[..] => {
            &only.toolchains[0]
        }
        _ => {
            let names: Vec<_> = selected
                .iter()
                .flat_map(|language| &language.toolchains)
                .map(String::as_str)
                .collect();
            bail!(
                "say which toolchain {} is for: --toolchain={}",
                compilers[compilers.len() - 1].display(),
                names.join(" or ")
            )
        }
    };
    let has_it = |language: &&Language| language.toolchains.iter().any(|own| own == name);
    project
        .languages
        .iter()
        .map(AsRef::as_ref)
        .find(has_it)
        .with_context(|| format!("there is no toolchain `{name}`"))
}

/// Each side may use another of the language's toolchains.
pub(super) fn toolchain_of<'a>(language: &'a Language, program: &Path, cancel: &Cancel) -> &'a str {
    let recognises = |name: &&String| {
        toolchain::descriptor(name).is_some_and(|built_in| (built_in.recognises)(program, cancel))
    };
    language.toolchains[1..].iter().find(recognises).unwrap_or(&language.toolchains[0])
}
