//! What `make` prepares for Free Pascal's own suite, done without writing into its tree.

use std::path::{Path, PathBuf};

use super::DotestPaths;
use super::installation::Installation;
use crate::code_page::CodePage;
use crate::files;
use crate::model::{Placement, Plan, Role};
use crate::toolchain::fpc::compiler::Fpc;

/// Finds the search paths and helper units. The suite compiles with `-n`, which ignores `fpc.cfg`,
/// so the paths from that file must be passed as options.
pub(crate) fn locate(fpc: &Fpc, root: &Path, units: &[PathBuf]) -> Result<DotestPaths, String> {
    let target = &fpc.tool.identity.target;
    let as_installed =
        |directory: &Path| fpc.tool.command(root).joined_arg("-FE", directory).arg("-Cn");
    let mut installed = Installation::probe(fpc, as_installed).map_err(|e| e.to_string())?;
    installed
        .library_directories
        .retain(|directory| !installed.unit_directories.contains(directory));

    let prepared = root.join("tstunits").join(format!("{}-{}", target.cpu, target.os));
    let units = if !units.is_empty() {
        units.to_vec()
    } else if prepared.join("system.ppu").is_file() {
        vec![prepared]
    } else if installed.works {
        installed.unit_directories
    } else {
        return Err("it finds no RTL of its own; name its unit directories with --units".into());
    };
    let objects = root.join("test/cg/obj").join(&target.os).join(&target.cpu);
    // The linker knows the system's libraries, but not where gcc keeps its own.
    let libraries =
        installed.library_directories.iter().rev().filter(|directory| holds_libraries(directory));
    // fpc puts each path of an options file in front of those before it.
    let options = (units.iter().rev().map(|directory| ("-Fu", directory)))
        .chain(libraries.map(|directory| ("-Fl", directory)))
        .chain([("-Fo", &objects)])
        .map(|(option, directory)| {
            [option.as_bytes(), &CodePage::Ansi.encode(directory.as_os_str()), b"\n"].concat()
        });

    let mut helper_sources: Vec<_> = files::entries(&root.join("tstunits")).collect();
    helper_sources.extend(makefile_helpers(root));
    helper_sources.retain(|path| files::extension(path) == "pp" && path.is_file());
    helper_sources.sort();
    helper_sources.dedup();
    let helpers = fpc.tool.scratch.join("tstunits");
    Ok(DotestPaths {
        root: root.into(),
        helpers,
        helper_sources,
        options: options.flatten().collect(),
    })
}

/// Builds the helper units. A failure is ignored: either the helper is for another target, or the
/// tests that use it will fail.
pub(crate) fn setup(fpc: &Fpc, paths: &DotestPaths) -> Plan {
    let options = Placement::Write { to: paths.options_file(), contents: paths.options.clone() };
    let mut plan = Plan { files: vec![options], ..Plan::default() };
    for source in &paths.helper_sources {
        // `-Ur`, so that no test's compile rebuilds them.
        let command = fpc.compile(&paths.helpers, &["-Ur".into()], fpc.tool.run_options().to_vec());
        plan.push(Role::Prepare, command.arg(source));
    }
    plan
}

/// Helpers that `tstunits/Makefile.fpc` builds from other directories.
fn makefile_helpers(root: &Path) -> Vec<PathBuf> {
    let makefile = files::read(&root.join("tstunits/Makefile.fpc"), crate::limits::CONFIG);
    let rule = crate::pattern!(r"(?m)^\w+\$\(PPUEXT\) *: *\.\./(\S+\.pp)");
    let sources = rule.captures_iter(makefile.as_deref().unwrap_or_default());
    sources.map(|found| root.join(crate::text::os_string(&found[1]))).collect()
}

fn holds_libraries(directory: &Path) -> bool {
    files::entries(directory)
        .any(|path| matches!(files::extension(&path).as_str(), "a" | "so" | "o" | "tbd"))
}
