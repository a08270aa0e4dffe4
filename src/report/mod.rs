//! Presents results. Reporters only read the record, whose text is already printable; each
//! adds the escaping of its own format.

mod causes;
pub(crate) mod comparison;
mod console;
pub(crate) mod coverage;
pub(crate) mod github;
pub(crate) mod html;
pub(crate) mod junit;
pub(crate) mod logs;
mod progress;
mod rerun;
pub(crate) mod script;
mod style;
pub(crate) mod summary;

pub(crate) use console::{error, note, print, shown, warn};
pub(crate) use progress::Progress;
pub(crate) use rerun::Rerun;
