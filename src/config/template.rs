//! One argument of a configured command, with its `{placeholders}`.

use std::ffi::OsString;

use serde::Deserialize;
use serde::de::IntoDeserializer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Placeholder {
    Source,
    Exe,
    Opts,
    Asm,
    Depfile,
    Tmp,
    Dir,
    Name,
    Root,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Hole(Placeholder),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Piece>);

impl Template {
    pub(crate) fn mentions(&self, placeholder: Placeholder) -> bool {
        self.0.contains(&Piece::Hole(placeholder))
    }

    /// The text, if there is no placeholder in it.
    pub(crate) fn literal(&self) -> Option<&str> {
        if let [Piece::Text(text)] = self.0.as_slice() { Some(text) } else { None }
    }

    pub(crate) fn fill(&self, value_of: impl Fn(Placeholder) -> OsString) -> OsString {
        let filled = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.into(),
            Piece::Hole(placeholder) => value_of(*placeholder),
        });
        filled.collect()
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    /// `{{name}}` stands for the text `{name}`.
    fn try_from(written: String) -> Result<Template, String> {
        let mut pieces = Vec::new();
        let mut rest = 0;
        for found in crate::pattern!(r"\{\{\w+\}\}|\{\w+\}").find_iter(written.as_bytes()) {
            pieces.push(Piece::Text(written[rest..found.start()].into()));
            let inside = &written[found.start() + 1..found.end() - 1];
            pieces.push(if inside.starts_with('{') {
                Piece::Text(inside.into())
            } else {
                Piece::Hole(Placeholder::deserialize(inside.into_deserializer()).map_err(
                    |_: serde::de::value::Error| {
                        format!(
                            "unknown placeholder {{{inside}}}; there are {{source}}, {{exe}}, \
                             {{opts}}, {{asm}}, {{depfile}}, {{tmp}}, {{dir}}, {{name}} and {{root}}"
                        )
                    },
                )?)
            });
            rest = found.end();
        }
        pieces.push(Piece::Text(written[rest..].into()));
        let template = Template(pieces);
        if template.mentions(Placeholder::Opts) && written != "{opts}" {
            return Err("{opts} must be an argument of its own".into());
        }
        Ok(template)
    }
}
