//! Which compilers to call, and how: the command line's word, or else that of `testtool.toml`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::project::Project;
use crate::cli::SessionArgs;
use crate::config::{BUILT_IN, Words};
use crate::discover::Suite;
use crate::process::Cancel;
use crate::toolchain::Setting;
use crate::toolchain::fpc::FpcSetting;
use crate::toolchain::fpc::patch::Patch;

#[derive(Clone)]
pub struct Compilers {
    pub programs: BTreeMap<String, PathBuf>,
    pub options: Vec<OsString>,
    pub runner: Vec<OsString>,
    pub fpc: FpcSetting,
}

pub fn joined(lists: &[Words]) -> Vec<OsString> {
    lists.iter().flat_map(|words| words.0.iter().cloned()).collect()
}

impl Compilers {
    pub fn resolve(
        project: &Project,
        suite: &Suite,
        args: &SessionArgs,
    ) -> anyhow::Result<Compilers> {
        let (build, config) = (&args.build, &project.config);
        let built_in = BUILT_IN.into_iter().zip([&build.fpc, &build.mettle, &build.mvm, &build.go]);
        let mut programs: BTreeMap<_, _> =
            built_in.filter_map(|(name, path)| Some((name.to_owned(), path.clone()?))).collect();
        for (name, path) in &build.compiler {
            if config.toolchain(name).is_none() && !BUILT_IN.contains(&name.as_str()) {
                bail!("--compiler names the toolchain `{name}`, which testtool.toml does not have");
            }
            programs.insert(name.clone(), path.clone());
        }

        let (mut runner, base) = match &build.runner {
            Some(runner) => (runner.0.clone(), std::env::current_dir()?),
            None => (config.runner.0.clone(), config.folder.clone()),
        };
        if let Some(program) = runner.first_mut() {
            let found = which::which_in(&program, std::env::var_os("PATH"), base).ok();
            *program = found
                .with_context(|| format!("the runner {} was not found", program.display()))?
                .into();
        }

        let configured = config.units.iter().map(|folder| config.folder.join(folder)).collect();
        let units: Vec<PathBuf> =
            if build.units.is_empty() { configured } else { build.units.clone() };
        let units = units.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
        let patch = Patch { mode: build.mode.clone(), switches: build.modeswitch.clone() };
        let fpc = FpcSetting { patch, upstream_root: suite.upstream_root.clone(), units };
        let options = if build.opt.is_empty() { config.opt.0.clone() } else { joined(&build.opt) };
        Ok(Compilers { programs, options, runner, fpc })
    }

    pub fn setting<'a>(
        &'a self,
        project: &'a Project,
        scratch: &'a Path,
        cancel: &'a Cancel,
    ) -> Setting<'a> {
        let Compilers { programs, options, runner, fpc } = self;
        Setting {
            root: &project.root,
            config: &project.config,
            scratch,
            programs,
            options,
            runner,
            fpc,
            cancel,
        }
    }
}
