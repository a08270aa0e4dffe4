//! Asks the compiler where it looks for things, by building an empty program with `-vt`.

use std::path::{Path, PathBuf};

use crate::code_page::CodePage;
use crate::process::Command;
use crate::toolchain::fpc::compiler::Fpc;

#[derive(Debug, Default)]
pub(super) struct Installation {
    pub unit_directories: Vec<PathBuf>,
    pub library_directories: Vec<PathBuf>,
    pub works: bool,
}

impl Installation {
    pub(super) fn probe(
        fpc: &Fpc,
        command: impl FnOnce(&Path) -> Command,
    ) -> std::io::Result<Installation> {
        let (mut cwd, mut probe_directory) = (PathBuf::new(), PathBuf::new());
        let finished = fpc.probe(b"begin end.\n", |directory| {
            let command = command(directory).arg("-vt");
            (cwd, probe_directory) = (command.cwd.clone(), directory.to_owned());
            command
        })?;
        let mut found = Installation { works: finished.succeeded(), ..Installation::default() };
        finished.for_each_line(|line| {
            let after = |prefix: &str| {
                let path =
                    cwd.join(CodePage::Console.decode(line.strip_prefix(prefix.as_bytes())?));
                // Without the `./` and the final `/`, so that equal paths are spelt alike.
                let path: PathBuf = path.components().collect();
                (!path.starts_with(&probe_directory)).then_some(path)
            };
            found.unit_directories.extend(after("Using unit path: "));
            found.library_directories.extend(after("Using library path: "));
        })?;
        Ok(found)
    }
}
