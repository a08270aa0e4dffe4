//! Text that results hold. Past a budget it moves to a nameless file, so that memory stays
//! flat however many tests print.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const BUDGET: usize = 6 << 20;

static IN_MEMORY: AtomicUsize = AtomicUsize::new(0);
/// The file lasts as long as some text in it does, so each run of `--watch` starts a new one.
static SPILL: Mutex<Weak<Mutex<File>>> = Mutex::new(Weak::new());

#[derive(Clone, Debug)]
pub(crate) enum SpillableText {
    Held(Box<str>),
    Spilled { file: Arc<Mutex<File>>, offset: u64, length: u32 },
}

impl SpillableText {
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, SpillableText::Held(text) if text.is_empty())
    }

    pub(crate) fn load(&self) -> Cow<'_, str> {
        match *self {
            SpillableText::Held(ref text) => Cow::Borrowed(text),
            SpillableText::Spilled { ref file, offset, length } => locked(file, |file| {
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

fn locked<T>(file: &Mutex<File>, work: impl FnOnce(&mut File) -> T) -> T {
    work(&mut file.lock().unwrap_or_else(PoisonError::into_inner))
}

fn spill(text: &str) -> io::Result<SpillableText> {
    let mut current = SPILL.lock().unwrap_or_else(PoisonError::into_inner);
    let file = match current.upgrade() {
        Some(file) => file,
        None => Arc::new(Mutex::new(tempfile::tempfile()?)),
    };
    *current = Arc::downgrade(&file);
    let offset = locked(&file, |file| {
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(text.as_bytes()).map(|()| offset)
    })?;
    Ok(SpillableText::Spilled {
        file,
        offset,
        length: text.len().try_into().map_err(io::Error::other)?,
    })
}

impl Default for SpillableText {
    fn default() -> SpillableText {
        SpillableText::Held(Box::default())
    }
}

impl From<String> for SpillableText {
    fn from(text: String) -> SpillableText {
        if text.is_empty()
            || IN_MEMORY.fetch_add(text.len(), Ordering::Relaxed) + text.len() <= BUDGET
        {
            return SpillableText::Held(text.into());
        }
        spill(&text).unwrap_or_else(|_| SpillableText::Held(text.into()))
    }
}

impl Serialize for SpillableText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.load())
    }
}

impl<'de> Deserialize<'de> for SpillableText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<SpillableText, D::Error> {
        String::deserialize(deserializer).map(|text| crate::text::printable(text).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spill_file_goes_with_its_last_text() {
        for _ in 0..2 {
            let texts = ["a", "b"].map(|letter| SpillableText::from(letter.repeat(BUDGET + 1)));
            assert!(matches!(texts[0], SpillableText::Spilled { offset: 0, .. }));
            assert_eq!(texts[1].load(), "b".repeat(BUDGET + 1));
        }
    }
}
