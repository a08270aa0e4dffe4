//! Text in `testtool.toml` with `{placeholders}`, such as one argument of a command.

use std::ffi::OsString;
use std::path::Path;

use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Placeholder {
    Source,
    Rel,
    Dir,
    Name,
    Root,
    Program,
    Opts,
    Exe,
    Asm,
    Depfile,
    Tmp,
}

impl Placeholder {
    fn named(name: &str) -> Option<Placeholder> {
        let parsed: Result<_, serde::de::value::Error> =
            Placeholder::deserialize(name.into_deserializer());
        parsed.ok()
    }

    /// `None` for those that have a value only while the test is built.
    pub(crate) fn of_source(self, source: &Path, root: &Path) -> Option<OsString> {
        Some(match self {
            Placeholder::Source => source.into(),
            Placeholder::Rel => source.strip_prefix(root).unwrap_or(source).into(),
            Placeholder::Dir => files::directory_of(source).into(),
            Placeholder::Name => source.file_stem().unwrap_or_default().into(),
            Placeholder::Root => root.into(),
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Placeholder(Placeholder),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Piece>);

impl Template {
    /// Parses a regex or a flag's value. A word in braces that is not a placeholder stays as text.
    pub(crate) fn lenient(written: &str) -> Template {
        let (mut pieces, mut rest) = (Vec::new(), 0);
        for found in crate::pattern!(r"\{\{[a-z]+\}\}|\{[a-z]+\}").find_iter(written.as_bytes()) {
            let inside = &written[found.start() + 1..found.end() - 1];
            let piece = match Placeholder::named(inside.trim_matches(['{', '}'])) {
                Some(_) if inside.starts_with('{') => Piece::Text(inside.into()),
                Some(placeholder) => Piece::Placeholder(placeholder),
                None => continue,
            };
            pieces.extend([Piece::Text(written[rest..found.start()].into()), piece]);
            rest = found.end();
        }
        pieces.push(Piece::Text(written[rest..].into()));
        Template(pieces)
    }

    pub(crate) fn mentions(&self, placeholder: Placeholder) -> bool {
        self.0.contains(&Piece::Placeholder(placeholder))
    }

    /// Fails unless it can be filled before the test is built.
    pub(crate) fn check_is_about_source(&self) -> Result<(), &'static str> {
        let is_late = |piece: &Piece| matches!(piece, Piece::Placeholder(placeholder) if placeholder.of_source(Path::new(""), Path::new("")).is_none());
        if self.0.iter().any(is_late) {
            Err("only {source}, {rel}, {dir}, {name} and {root} have a value here")
        } else {
            Ok(())
        }
    }

    /// The text, if there is no placeholder in it.
    pub(crate) fn literal(&self) -> Option<&str> {
        if let [Piece::Text(text)] = self.0.as_slice() { Some(text) } else { None }
    }

    pub(crate) fn fill(&self, value_of: impl Fn(Placeholder) -> OsString) -> OsString {
        let filled = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.into(),
            Piece::Placeholder(placeholder) => value_of(*placeholder),
        });
        filled.collect()
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    /// `{{name}}` stands for the text `{name}`.
    fn try_from(written: String) -> Result<Template, String> {
        let (mut pieces, mut rest) = (Vec::new(), 0);
        for found in crate::pattern!(r"\{\{\w+\}\}|\{\w+\}").find_iter(written.as_bytes()) {
            pieces.push(Piece::Text(written[rest..found.start()].into()));
            let inside = &written[found.start() + 1..found.end() - 1];
            let unknown = || {
                format!(
                    "unknown placeholder {{{inside}}}; there are {{source}}, {{rel}}, {{dir}}, {{name}}, {{root}}, {{program}}, {{opts}}, {{exe}}, {{asm}}, {{depfile}} and {{tmp}}"
                )
            };
            pieces.push(if inside.starts_with('{') {
                Piece::Text(inside.into())
            } else {
                Piece::Placeholder(Placeholder::named(inside).ok_or_else(unknown)?)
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

/// The path of a file that belongs to a test.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PathTemplate(pub Template);

impl TryFrom<String> for PathTemplate {
    type Error = String;

    fn try_from(written: String) -> Result<PathTemplate, String> {
        let template = Template::try_from(written)?;
        template.check_is_about_source()?;
        Ok(PathTemplate(template))
    }
}

/// One command, or a list of commands to run in order.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Commands(pub Vec<Vec<Template>>);

impl TryFrom<toml::Value> for Commands {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Commands, String> {
        let commands = if value.get(0).is_some_and(toml::Value::is_array) {
            value.try_into()
        } else {
            value.try_into().map(|command| vec![command])
        };
        commands.map(Commands).map_err(|error| error.message().into())
    }
}
