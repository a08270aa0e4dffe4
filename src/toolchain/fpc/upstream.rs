//! What `make` prepares for Free Pascal's own suite, done without writing into its tree.

use std::path::{Path, PathBuf};

use super::Fpc;
use super::installation::Installation;
use crate::files;
use crate::model::{Placement, Plan, Role};
use crate::process::Command;

pub struct Upstream {
    pub root: PathBuf,
    /// Where the helper units are built for this run.
    pub helpers: PathBuf,
    pub helper_sources: Vec<PathBuf>,
    /// The search paths, as a file of options: there are too many to read on a command line.
    options: Vec<u8>,
}

impl Upstream {
    /// The suite compiles with `-n`, so what `fpc.cfg` would add has to be named.
    pub fn locate(fpc: &Fpc, root: &Path, units: &[PathBuf]) -> Result<Upstream, String> {
        let target = &fpc.tool.identity.target;
        let as_installed = |folder: &Path| fpc.tool.command(root).joined("-FE", folder).arg("-Cn");
        let mut installed = Installation::probe(fpc, as_installed).map_err(|e| e.to_string())?;
        installed.library_folders.retain(|folder| !installed.unit_folders.contains(folder));

        let prepared = root.join("tstunits").join(format!("{}-{}", target.cpu, target.os));
        let units = if !units.is_empty() {
            units.to_vec()
        } else if prepared.join("system.ppu").is_file() {
            vec![prepared]
        } else if installed.works {
            installed.unit_folders
        } else {
            return Err("it finds no RTL of its own; name its unit folders with --units".into());
        };
        let objects = root.join("test/cg/obj").join(&target.os).join(&target.cpu);
        // The linker knows the system's libraries, but not where gcc keeps its own.
        let libraries =
            installed.library_folders.iter().rev().filter(|folder| holds_libraries(folder));
        // fpc puts each path of an options file in front of those before it.
        let options = (units.iter().rev().map(|folder| ("-Fu", folder)))
            .chain(libraries.map(|folder| ("-Fl", folder)))
            .chain([("-Fo", &objects)])
            .map(|(option, folder)| {
                [option.as_bytes(), folder.as_os_str().as_encoded_bytes(), b"\n"].concat()
            });

        let mut helper_sources: Vec<_> = files::entries(&root.join("tstunits")).collect();
        helper_sources.extend(makefile_helpers(root));
        helper_sources.retain(|path| files::extension(path) == "pp" && path.is_file());
        helper_sources.sort();
        helper_sources.dedup();
        let helpers = fpc.tool.scratch.join("tstunits");
        Ok(Upstream {
            root: root.into(),
            helpers,
            helper_sources,
            options: options.flatten().collect(),
        })
    }

    fn options_file(&self) -> PathBuf {
        self.helpers.join("paths.cfg")
    }

    pub fn arguments(&self, command: Command, work: &Path) -> Command {
        command.joined("@", self.options_file()).joined("-Fu", &self.helpers).joined("-FE", work)
    }

    /// A helper that does not build is for another target, or fails the tests that use it.
    pub fn setup(&self, fpc: &Fpc) -> Plan {
        let options = Placement::Write { to: self.options_file(), contents: self.options.clone() };
        let mut plan = Plan { files: vec![options], ..Plan::default() };
        for source in &self.helper_sources {
            // `-Ur`, so that no test takes it upon itself to rebuild them.
            let command =
                fpc.compile(&self.helpers, &["-Ur".into()], fpc.tool.run_options().to_vec());
            plan.push(Role::Prepare, command.arg(source));
        }
        plan
    }
}

/// Helpers that `tstunits/Makefile.fpc` builds from other folders.
fn makefile_helpers(root: &Path) -> Vec<PathBuf> {
    let makefile = files::read(&root.join("tstunits/Makefile.fpc"), crate::limits::CONFIG);
    let rule = crate::pattern!(r"(?m)^\w+\$\(PPUEXT\) *: *\.\./(\S+\.pp)");
    let sources = rule.captures_iter(makefile.as_deref().unwrap_or_default());
    sources.map(|found| root.join(crate::text::os_string(&found[1]))).collect()
}

fn holds_libraries(folder: &Path) -> bool {
    files::entries(folder)
        .any(|path| matches!(files::extension(&path).as_str(), "a" | "so" | "o" | "tbd"))
}
