//! Asks the compiler where it looks for things, by building an empty program with `-vt`.

use std::path::{Path, PathBuf};

use super::Fpc;
use crate::process::Command;
use crate::text;

#[derive(Debug, Default)]
pub struct Installation {
    /// The program that really compiled, as it names itself.
    pub compiler: Option<PathBuf>,
    pub own_folder: Option<PathBuf>,
    pub configs: Vec<PathBuf>,
    pub unit_folders: Vec<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    pub library_folders: Vec<PathBuf>,
    pub object_folders: Vec<PathBuf>,
    /// The linker and the assembler.
    pub utilities: Vec<PathBuf>,
    pub works: bool,
}

impl Installation {
    pub fn probe(
        fpc: &Fpc,
        command: impl FnOnce(&Path) -> Command,
    ) -> std::io::Result<Installation> {
        let (mut cwd, mut probe_folder) = (PathBuf::new(), PathBuf::new());
        let finished = fpc.probe(b"begin end.\n", |folder| {
            let command = command(folder).arg("-vt");
            (cwd, probe_folder) = (command.cwd.clone(), folder.to_owned());
            command
        })?;
        let mut found = Installation { works: finished.succeeded(), ..Installation::default() };
        finished.for_each_line(|line| {
            let after = |prefix: &str| {
                let path = cwd.join(text::os_string(line.strip_prefix(prefix.as_bytes())?));
                // Without the `./` and the final `/`, so that equal paths are spelt alike.
                let path: PathBuf = path.components().collect();
                (!path.starts_with(&probe_folder)).then_some(path)
            };
            found.compiler = found.compiler.take().or(after("Compiler: "));
            found.own_folder = found.own_folder.take().or(after("Using executable path: "));
            found.configs.extend(after("Reading options from file "));
            found.unit_folders.extend(after("Using unit path: "));
            found.include_folders.extend(after("Using include path: "));
            found.library_folders.extend(after("Using library path: "));
            found.object_folders.extend(after("Using object path: "));
            found.utilities.extend(after("Using util ").or(after("Using assembler: ")));
        })?;
        Ok(found)
    }
}
