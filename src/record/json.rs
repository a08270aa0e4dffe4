//! Reads and writes the JSON files of a run.

use std::io::{self, BufRead, Write};
use std::path::Path;

use anyhow::Context;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{files, limits, text};

pub(crate) fn load_json<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let load = || -> anyhow::Result<T> {
        let mut reader =
            io::BufReader::with_capacity(1 << 16, files::open(path, limits::RECORD)?.0);
        let start = reader.fill_buf()?;
        anyhow::ensure!(!text::is_utf16(start), "it is saved as UTF-16; save it as UTF-8");
        text::skip_bom(&mut reader)?;
        Ok(serde_json::from_reader(reader)?)
    };
    load().with_context(|| format!("cannot read {} as the results of a run", path.display()))
}

pub(crate) fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
