//! Finds the toolchains that a run needs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::bail;
use rayon::prelude::*;

use super::configured::Configured;
use super::{Setup, Toolchain, descriptor};
use crate::model::{Identity, Language};
use crate::paths;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unavailable {
    #[error("{program} was not found; {how_to_get}")]
    Missing { program: String, how_to_get: String, optional: bool },
    #[error("{name} does not work: {why}")]
    Broken { name: String, why: String },
}

/// Finds the toolchain for a language, and checks that it answers.
pub(crate) fn open(language: &Language, setup: &Setup) -> Result<Box<dyn Toolchain>, Unavailable> {
    let name = toolchain_name(language, setup);
    let program = locate(name, setup)?;
    let opened = match descriptor(name) {
        Some(built_in) => (built_in.open)(program, setup),
        None => Configured::open(name, program, setup).map(|opened| Box::new(opened) as _),
    };
    opened.map_err(|why| Unavailable::Broken { name: name.into(), why })
}

/// The program that the run names for a language, which may be only a driver.
pub(crate) fn program(language: &Language, setup: &Setup) -> Option<PathBuf> {
    locate(toolchain_name(language, setup), setup).ok()
}

/// The files that change when a language's compiler is rebuilt.
pub(crate) fn programs(language: &Language, setup: &Setup) -> Vec<PathBuf> {
    let name = toolchain_name(language, setup);
    let Ok(program) = locate(name, setup) else { return Vec::new() };
    let behind = descriptor(name).and_then(|built_in| built_in.real_compiler?(&program, setup));
    behind.into_iter().chain([program]).collect()
}

/// Of a language's toolchains: the one named on the command line; else one with a table in
/// `testtool.toml`, an installed one first; else the default.
fn toolchain_name<'a>(language: &'a Language, setup: &Setup) -> &'a str {
    let names = || language.toolchains.iter().map(String::as_str);
    let configured = || names().filter(|name| setup.config.toolchain(name).is_some());
    let named = names().rfind(|name| setup.settings.program(name).is_some());
    named
        .or_else(|| configured().find(|name| locate(name, setup).is_ok()))
        .or_else(|| configured().next_back())
        .unwrap_or(&language.toolchains[0])
}

fn locate(name: &str, setup: &Setup) -> Result<PathBuf, Unavailable> {
    let config = setup.config.toolchain(name);
    let named = setup.settings.program(name);
    let configured = config.and_then(|c| c.program.as_deref().or(c.main_program().map(Path::new)));
    let (program, base) = match named {
        Some(program) => (program, std::env::current_dir().unwrap_or_default()),
        None => (configured.unwrap_or(name.as_ref()), setup.config.directory.clone()),
    };
    paths::find_program(program, &base).ok_or_else(|| {
        let install = descriptor(name).map(|built_in| built_in.install);
        let install = install
            .or(config.and_then(|c| c.install.as_deref()))
            .unwrap_or("install it or correct its path");
        let how_to_get =
            if named.is_some() { "check the path, and that it is executable" } else { install };
        Unavailable::Missing {
            program: program.display().to_string(),
            how_to_get: how_to_get.into(),
            optional: named.is_none() && config.is_some_and(|config| config.optional),
        }
    })
}

/// The toolchain for each language. For an optional one that is missing, the `Err` is the reason to
/// skip its tests.
pub(crate) struct Toolchains(BTreeMap<Vec<String>, Result<Box<dyn Toolchain>, String>>);

impl Toolchains {
    pub(crate) fn open(languages: &[&Language], setup: &Setup) -> anyhow::Result<Toolchains> {
        let opened: Vec<_> = languages.par_iter().map(|language| open(language, setup)).collect();
        let mut toolchains = BTreeMap::new();
        for (language, opened) in languages.iter().zip(opened) {
            let toolchain = match opened {
                Err(missing @ Unavailable::Missing { optional: true, .. }) => {
                    Err(missing.to_string())
                }
                opened => Ok(opened?),
            };
            toolchains.insert(language.toolchains.clone(), toolchain);
        }
        let toolchains = Toolchains(toolchains);
        if !languages.is_empty() && toolchains.ready().next().is_none() {
            bail!("no selected test can run: {}", toolchains.missing().join("; and "));
        }
        Ok(toolchains)
    }

    pub(crate) fn of(&self, language: &Language) -> Result<&dyn Toolchain, &str> {
        match self.0.get(&language.toolchains) {
            Some(toolchain) => toolchain.as_deref().map_err(String::as_str),
            None => Err("its toolchain was not opened"),
        }
    }

    pub(crate) fn ready(&self) -> impl Iterator<Item = &dyn Toolchain> {
        self.0.values().filter_map(|toolchain| toolchain.as_deref().ok())
    }

    pub(crate) fn missing(&self) -> Vec<String> {
        self.0.values().filter_map(|toolchain| toolchain.as_ref().err().cloned()).collect()
    }

    pub(crate) fn identities(&self) -> Vec<Identity> {
        self.ready().map(|toolchain| toolchain.tool().identity.clone()).collect()
    }
}
