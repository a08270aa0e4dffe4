//! Finds the toolchains that a run needs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::bail;
use rayon::prelude::*;

use super::configured::Configured;
use super::fpc::{self, Fpc, FpcSetting};
use super::go::{Go, Mvm};
use super::mettle::Mettle;
use super::{Identity, Tool, Toolchain};
use crate::config::Config;
use crate::model::{Language, LanguageKind};
use crate::process::Cancel;

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub root: &'a Path,
    pub config: &'a Config,
    /// A folder for what all of a toolchain's tests share.
    pub scratch: &'a Path,
    /// Compilers named on the command line, by toolchain.
    pub programs: &'a BTreeMap<String, PathBuf>,
    pub options: &'a [OsString],
    pub runner: &'a [OsString],
    pub fpc: &'a FpcSetting,
    pub cancel: &'a Cancel,
}

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("{program} was not found; {how_to_get}")]
    Missing { program: String, how_to_get: String, optional: bool },
    #[error("{name} does not work: {why}")]
    Broken { name: String, why: String },
}

pub fn open(language: &Language, setting: &Setting) -> Result<Box<dyn Toolchain>, Unavailable> {
    let name = toolchain_name(language, setting);
    let program = locate(name, setting)?;
    let tool = |program| Tool::new(name, program, setting).map_err(|error| error.to_string());
    let opened = || -> Result<Box<dyn Toolchain>, String> {
        Ok(match (language.kind, setting.config.toolchain(name)) {
            (LanguageKind::Pascal, _) => Box::new(Fpc::open(program, tool, setting)?),
            (LanguageKind::Mettle, _) => Box::new(Mettle::open(tool(program)?)?),
            (LanguageKind::Go, _) if name == "go" => Box::new(Go::open(tool(program)?)?),
            (LanguageKind::Go, _) => Box::new(Mvm::open(tool(program)?)?),
            (LanguageKind::Configured, config) => {
                let config = config.cloned().unwrap_or_default();
                Box::new(Configured::open(tool(program)?, config, &setting.config.folder)?)
            }
        })
    };
    opened().map_err(|why| Unavailable::Broken { name: name.into(), why })
}

/// The files that change when a language's compiler is rebuilt.
pub fn programs(language: &Language, setting: &Setting) -> Vec<PathBuf> {
    let Ok(program) = locate(toolchain_name(language, setting), setting) else { return Vec::new() };
    let is_driver = language.kind == LanguageKind::Pascal;
    let behind = is_driver.then(|| fpc::compiler_behind(&program, setting));
    behind.flatten().into_iter().chain([program]).collect()
}

/// Go files go to mvm, unless the user chose Go or configured it where mvm is not to be had.
fn toolchain_name<'a>(language: &'a Language, setting: &Setting) -> &'a str {
    let configured = |name| setting.config.toolchain(name).is_some();
    match language.kind {
        LanguageKind::Go if setting.programs.contains_key("go") => "go",
        LanguageKind::Go if setting.programs.contains_key("mvm") || !configured("go") => "mvm",
        LanguageKind::Go if configured("mvm") && locate("mvm", setting).is_ok() => "mvm",
        _ => &language.name,
    }
}

fn locate(name: &str, setting: &Setting) -> Result<PathBuf, Unavailable> {
    let config = setting.config.toolchain(name);
    let named = setting.programs.get(name);
    let configured = config.and_then(|c| c.program.as_deref().or(c.main_program().map(Path::new)));
    let (program, base) = match named {
        Some(program) => (program.as_path(), std::env::current_dir().unwrap_or_default()),
        None => (configured.unwrap_or(name.as_ref()), setting.config.folder.clone()),
    };
    which::which_in(program, std::env::var_os("PATH"), base).map_err(|_| {
        let install = match name {
            "fpc" => "install Free Pascal (Debian: apt install fp-compiler) or give --fpc=PATH",
            "mettle" => "build it from github.com/suidvandiewereld/Mettle or give --mettle=PATH",
            "mvm" => "build it from github.com/mvm-sh/mvm, give --mvm=PATH, or use Go with --go=go",
            "go" => "install Go (Debian: apt install golang-go) or give --go=PATH",
            _ => config.and_then(|c| c.install.as_deref()).unwrap_or("install it or mend its path"),
        };
        let how_to_get =
            if named.is_some() { "check the path, and that it is executable" } else { install };
        Unavailable::Missing {
            program: program.display().to_string(),
            how_to_get: how_to_get.into(),
            optional: named.is_none() && config.is_some_and(|config| config.optional),
        }
    })
}

/// By language. An optional toolchain that is missing stands here as the reason to skip.
pub struct Toolchains(BTreeMap<String, Result<Box<dyn Toolchain>, String>>);

impl Toolchains {
    pub fn open(languages: &[&Language], setting: &Setting) -> anyhow::Result<Toolchains> {
        let opened: Vec<_> = languages.par_iter().map(|language| open(language, setting)).collect();
        let mut toolchains = BTreeMap::new();
        for (language, opened) in languages.iter().zip(opened) {
            let toolchain = match opened {
                Err(missing @ Unavailable::Missing { optional: true, .. }) => {
                    Err(missing.to_string())
                }
                opened => Ok(opened?),
            };
            toolchains.insert(language.name.clone(), toolchain);
        }
        let toolchains = Toolchains(toolchains);
        if !languages.is_empty() && toolchains.ready().next().is_none() {
            bail!("no selected test can run: {}", toolchains.missing().join("; and "));
        }
        Ok(toolchains)
    }

    pub fn of(&self, language: &Language) -> Result<&dyn Toolchain, &str> {
        match self.0.get(&language.name) {
            Some(toolchain) => toolchain.as_deref().map_err(String::as_str),
            None => Err("its toolchain was not opened"),
        }
    }

    pub fn ready(&self) -> impl Iterator<Item = &dyn Toolchain> {
        self.0.values().filter_map(|toolchain| toolchain.as_deref().ok())
    }

    pub fn missing(&self) -> Vec<String> {
        self.0.values().filter_map(|toolchain| toolchain.as_ref().err().cloned()).collect()
    }

    pub fn identities(&self) -> Vec<Identity> {
        self.ready().map(|toolchain| toolchain.tool().identity.clone()).collect()
    }
}
