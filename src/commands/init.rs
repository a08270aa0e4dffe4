//! `testtool init`: a configuration and sample tests to start from.

use std::io::{self, Write};
use std::path::Path;

use crate::config::Config;
use crate::options::SessionArgs;
use crate::process::Cancel;
use crate::project::Project;
use crate::session::Status;
use crate::{config, files, header, recipes, report, toolchain};

pub(super) fn init(cancel: &Cancel) -> anyhow::Result<Status> {
    let is_configured = Path::new(config::FILE_NAME).exists();
    if let Some(proposal) = (!is_configured).then(|| recipes::propose(Path::new("."))).flatten() {
        report::print(proposal.summary);
        create(config::FILE_NAME.as_ref(), &proposal.config)?;
        report::print(format!(
            "set `program` in testtool.toml to your compiler, check its commands, and run `testtool`; {} explains the keys",
            header::EXISTING_SUITES_PAGE
        ));
        return Ok(Status::Passed);
    }
    create(config::FILE_NAME.as_ref(), &format!("{}{}", config::SAMPLE, tables_for_installed()?))?;

    let args = SessionArgs::default();
    let project = Project::of(&args)?;
    fs_err::create_dir_all(project.default_test_root())?;
    let suite = project.suite(&args)?;
    let settings = project.settings(&suite, &args)?;
    let setup = project.setup(&suite, &settings, &project.root, cancel);
    let found: Vec<_> = suite
        .languages
        .iter()
        .filter(|language| !toolchain::programs(language, &setup).is_empty())
        .collect();
    for (name, source) in found.iter().flat_map(|language| toolchain::samples(language)) {
        create(&suite.root.join(name), source)?;
    }
    report::print(match found.is_empty() {
        true => "no compiler was found; `testtool doctor` says how to get one",
        false => "run them with `testtool`; keep logs/, .tmp/ and repro/ out of version control",
    });
    Ok(Status::Passed)
}

/// The tables that turn on installed compilers which are not used by default.
fn tables_for_installed() -> anyhow::Result<String> {
    let is_installed = |name: &str| which::which(name).is_ok();
    let mut tables = String::new();
    for language in toolchain::languages(&Config::default())? {
        let (default, language_name) = (&language.toolchains[0], &language.name);
        let installed = language.toolchains.iter().find(|name| is_installed(name));
        if let Some(name) = installed.filter(|name| *name != default) {
            tables += &format!(
                "\n# {language_name} files go to {name}, not to {default}.\n[toolchain.{name}]\n"
            );
        }
    }
    for (name, _) in config::PRESETS.iter().filter(|(name, _)| is_installed(name)) {
        tables += &format!("\n# The preset for {name}.\n[toolchain.{name}]\n");
    }
    Ok(tables)
}

fn create(path: &Path, contents: &str) -> io::Result<()> {
    fs_err::create_dir_all(files::directory_of(path))?;
    match fs_err::File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            report::print(format!("kept {}", report::shown(path)))
        }
        created => {
            created?.write_all(contents.as_bytes())?;
            report::print(format!("wrote {}", report::shown(path)));
        }
    }
    Ok(())
}
