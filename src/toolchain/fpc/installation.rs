//! Asks the compiler where it looks for things, by building an empty program with `-vt`.

use std::path::{Path, PathBuf};

use super::Fpc;
use crate::process::Command;
use crate::text;

#[derive(Debug, Default)]
pub struct Installation {
    pub unit_folders: Vec<PathBuf>,
    pub library_folders: Vec<PathBuf>,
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
            found.unit_folders.extend(after("Using unit path: "));
            found.library_folders.extend(after("Using library path: "));
        })?;
        Ok(found)
    }
}
