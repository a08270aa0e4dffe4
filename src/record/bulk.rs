//! Text that results hold. Past a budget it moves to a nameless file, so that memory stays
//! flat however many tests print.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const BUDGET: usize = 6 << 20;

static IN_MEMORY: AtomicUsize = AtomicUsize::new(0);
static SPILL: LazyLock<Option<Mutex<File>>> =
    LazyLock::new(|| tempfile::tempfile().ok().map(Mutex::new));

#[derive(Clone, Debug)]
pub enum Bulk {
    Held(Box<str>),
    Spilled { offset: u64, length: u32 },
}

impl Bulk {
    pub fn is_empty(&self) -> bool {
        matches!(self, Bulk::Held(text) if text.is_empty())
    }

    pub fn load(&self) -> Cow<'_, str> {
        match *self {
            Bulk::Held(ref text) => Cow::Borrowed(text),
            Bulk::Spilled { offset, length } => with_spill(|file| {
                file.seek(SeekFrom::Start(offset))?;
                let mut bytes = vec![0; length as usize];
                file.read_exact(&mut bytes)?;
                String::from_utf8(bytes).map_err(io::Error::other)
            })
            .unwrap_or_else(|error| format!("[this text was lost: {error}]"))
            .into(),
        }
    }
}

fn with_spill<T>(work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
    let file = SPILL.as_ref().and_then(|file| file.lock().ok());
    work(&mut *file.ok_or(io::ErrorKind::NotFound)?)
}

impl Default for Bulk {
    fn default() -> Bulk {
        Bulk::Held(Box::default())
    }
}

impl From<String> for Bulk {
    fn from(text: String) -> Bulk {
        if text.is_empty()
            || IN_MEMORY.fetch_add(text.len(), Ordering::Relaxed) + text.len() <= BUDGET
        {
            return Bulk::Held(text.into());
        }
        let spilled = with_spill(|file| {
            let (offset, length) = (file.seek(SeekFrom::End(0))?, text.len().try_into());
            file.write_all(text.as_bytes())?;
            Ok(Bulk::Spilled { offset, length: length.map_err(io::Error::other)? })
        });
        spilled.unwrap_or_else(|_| Bulk::Held(text.into()))
    }
}

impl Serialize for Bulk {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.load())
    }
}

impl<'de> Deserialize<'de> for Bulk {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Bulk, D::Error> {
        String::deserialize(deserializer).map(|text| crate::text::printable(text).into())
    }
}
