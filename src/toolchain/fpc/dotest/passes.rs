//! The flags of Free Pascal's suite that change how a test is compiled, or how many times.

use std::ffi::OsString;

use bstr::ByteSlice;

use crate::model::Spec;
use crate::text;

/// What the flags of one test ask for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passes {
    /// Compile again with these options.
    pub recompile: Option<Vec<OsString>>,
    pub whole_program_passes: u8,
    pub whole_program_options: String,
    /// Run-wide options to leave out. A final `*` matches any suffix.
    pub without: Vec<String>,
    pub needs_library: bool,
    pub needed_after: bool,
}

impl Passes {
    pub(crate) fn of(spec: &Spec) -> Passes {
        let value = |name| spec.flag(name).map(|flag| flag.value.as_slice());
        let text = |name| text::brief(value(name).unwrap_or_default());
        Passes {
            recompile: value("RECOMPILE")
                .map(|options| options.fields().map(text::os_string).collect()),
            whole_program_passes: text("WPOPASSES").parse().unwrap_or_default(),
            whole_program_options: text("WPOPARAS"),
            without: text("DELOPT").split_whitespace().map(String::from).collect(),
            needs_library: value("NEEDLIBRARY").is_some(),
            needed_after: value("NEEDEDAFTER").is_some(),
        }
    }
}
