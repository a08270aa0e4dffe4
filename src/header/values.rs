//! Gives each flag its meaning, for both dialects.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use bstr::ByteSlice;

use super::flags::{Flag, Key};
use crate::model::{
    CompilerOption, Condition, Dialect, Ends, ExpectedDiagnostic, ExpectedText, KnownBug, Passes,
    Place, RunSpec, Severity, Spec, Trace,
};
use crate::{files, text};

/// A spec whose goal is not settled yet.
#[derive(Default)]
pub struct Draft {
    pub spec: Spec,
    pub run: RunSpec,
}

pub struct Context<'a> {
    pub path: &'a Path,
    pub dialect: Dialect,
    /// The folder that holds dotest's `config/`.
    pub suite_root: &'a Path,
}

impl Draft {
    /// Fails when the value is unusable. Flags must come in the order of their keys.
    pub fn apply(&mut self, flag: &Flag, context: &Context) -> Option<()> {
        let Draft { spec, run } = self;
        let value = flag.value.as_slice();
        let path = |name: &[u8]| PathBuf::from(text::os_string(&name.replace("\\", "/")));
        let beside = |name: &[u8]| files::folder_of(context.path).join(path(name));
        let reason =
            |default: &str| if value.is_empty() { default.into() } else { text::brief(value) };
        let mut only_if = |condition| spec.conditions.push(condition);
        match flag.key {
            Key::Fail | Key::NoRun | Key::CheckAsm | Key::Note | Key::DelFiles => {}
            Key::Cpu => only_if(Condition::Cpu(names(value)?)),
            Key::SkipCpu => only_if(Condition::NotCpu(names(value)?)),
            Key::Target => only_if(Condition::Os(names(value)?)),
            Key::SkipTarget => only_if(Condition::NotOs(names(value)?)),
            Key::SkipEmu => only_if(Condition::NotEmulator(names(value)?)),
            Key::Version => only_if(Condition::AtLeast(parsed(value)?)),
            Key::MaxVersion => only_if(Condition::AtMost(parsed(value)?)),
            Key::Skip => only_if(Condition::Never(reason("%SKIP"))),
            Key::Interactive => only_if(Condition::Never("it is interactive".into())),
            Key::Graph => only_if(Condition::Never("it uses graphics".into())),
            Key::KnownCompileError => only_if(Condition::Never(known_bug(value))),
            Key::KnownRunError => {}
            Key::Opt => spec.options.extend(words(value).map(|word| option(word, context.dialect))),
            Key::Precompile => spec.precompile.extend(list(value)?.into_iter().map(path)),
            Key::Timeout => spec.timeout = Some(parsed(value)?),
            Key::CheckbinHas => spec.binary.has.extend(list(value)?.into_iter().map(Vec::from)),
            Key::CheckbinLacks => spec.binary.lacks.extend(list(value)?.into_iter().map(Vec::from)),
            Key::Xfail => {
                spec.known_bugs = vec![KnownBug { reason: reason("known bug"), functions: None }]
            }
            Key::Serial => spec.serial = true,
            Key::Error => spec.diagnostics.push(ExpectedDiagnostic {
                severity: Some(Severity::Error),
                place: Place::Anywhere,
                text: text::one_line(value),
            }),
            Key::ExpectMsgs => {
                spec.diagnostics.extend(names(value)?.into_iter().map(|text| ExpectedDiagnostic {
                    severity: None,
                    place: Place::Anywhere,
                    text,
                }))
            }
            Key::Result => run.ends = Ends::WithCode(parsed(value)?),
            Key::Stdout => {
                run.stdout = Some(ExpectedText::File(context.path.with_extension("stdout")));
            }
            Key::StdoutHas => run.stdout_substrings.has.extend(substrings(flag)?),
            Key::StdoutLacks => run.stdout_substrings.lacks.extend(substrings(flag)?),
            Key::Args => run.args.extend(text::split_words(value).ok()?),
            Key::Stdin => run.stdin = Some(beside(value)),
            Key::Env => {
                let (name, value) =
                    value.split_once_str("=").filter(|(name, _)| !name.is_empty())?;
                run.env.push((text::os_string(name), text::os_string(value)));
            }
            Key::Files => {
                for name in list(value)? {
                    run.files.push((beside(name), inside_folder(&path(name))?));
                }
            }
            Key::ConfigFile => {
                let (from, to) = (words(value).next()?, words(value).last()?);
                let from = context.suite_root.join("config").join(path(from));
                run.files.push((from, inside_folder(&path(to))?));
            }
            Key::Trace => {
                let mut words = words(value).map(text::one_line);
                let function = words.next()?;
                spec.trace =
                    Some(Box::new(Trace { function, args: words.collect(), returns: None }));
            }
            Key::Returns => {
                if let Some(trace) = &mut spec.trace {
                    trace.returns = Some(text::brief(value));
                }
            }
            Key::Recompile => {
                passes(spec).recompile = Some(words(value).map(text::os_string).collect())
            }
            Key::WpoPasses => passes(spec).whole_program_passes = parsed(value)?,
            Key::WpoParas => passes(spec).whole_program_options = text::one_line(value),
            Key::DelOpt => passes(spec).without.extend(words(value).map(text::one_line)),
            Key::NeedLibrary => {
                only_if(Condition::NotOs(vec!["msdos".into(), "go32v2".into()]));
                passes(spec).needs_library = true;
            }
            Key::NeededAfter => passes(spec).needed_after = true,
        }
        Some(())
    }
}

pub fn known_bug(note: &[u8]) -> String {
    format!("it is a known bug {}", text::brief(note)).trim_end().into()
}

fn passes(spec: &mut Spec) -> &mut Passes {
    spec.passes.get_or_insert_default()
}

fn parsed<T: FromStr>(value: &[u8]) -> Option<T> {
    value.trim_ascii().to_str().ok()?.parse().ok()
}

fn words(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn list(value: &[u8]) -> Option<Vec<&[u8]>> {
    let items: Vec<_> = value.split_str(",").filter(|item| !item.is_empty()).collect();
    (!items.is_empty()).then_some(items)
}

fn names(value: &[u8]) -> Option<Vec<String>> {
    Some(list(value)?.into_iter().map(|name| text::brief(name).to_lowercase()).collect())
}

/// Output is full of commas, so quotes keep them.
fn substrings(flag: &Flag) -> Option<Vec<Vec<u8>>> {
    if flag.quoted {
        return Some(vec![flag.value.clone()]);
    }
    Some(list(&flag.value)?.into_iter().map(Vec::from).collect())
}

/// In dotest's headers, `linux,darwin%-Cg` is an option for those systems only.
fn option(word: &[u8], dialect: Dialect) -> CompilerOption {
    let (systems, option) =
        word.split_once_str("%").filter(|_| dialect == Dialect::Dotest).unwrap_or((b"", word));
    CompilerOption { only_on: names(systems).unwrap_or_default(), text: text::os_string(option) }
}

/// The name of a copy. One that would leave the private folder keeps only its last part.
fn inside_folder(name: &Path) -> Option<PathBuf> {
    let stays = name.components().all(|c| matches!(c, Component::Normal(_) | Component::CurDir));
    name.file_name().map(|last| if stays { name.to_owned() } else { last.into() })
}
