//! The arguments that were given, kept so that they can be given again: in the command that
//! reruns a test, and to the shards of a cluster.

use std::ffi::OsString;

use clap::ArgMatches;
use clap::parser::ValueSource;

#[derive(Default)]
pub struct Typed {
    pub subcommand: Option<String>,
    pub positionals: Vec<OsString>,
    /// Each long name with the whole argument, as `--name=value`.
    options: Vec<(String, OsString)>,
}

impl Typed {
    pub(super) fn of(command: &clap::Command, matches: &ArgMatches) -> Typed {
        if let Some((name, matches)) = matches.subcommand()
            && let Some(command) = command.find_subcommand(name)
        {
            return Typed { subcommand: Some(name.into()), ..Typed::of(command, matches) };
        }
        let mut typed = Typed::default();
        for arg in command.get_arguments() {
            let id = arg.get_id().as_str();
            let Ok(Some(values)) = matches.try_get_raw(id) else { continue };
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            for value in values {
                let Some(name) = arg.get_long() else {
                    typed.positionals.push(value.into());
                    continue;
                };
                let mut whole = OsString::from(format!("--{name}"));
                if arg.get_action().takes_values() {
                    whole.extend(["=".as_ref(), value]);
                }
                typed.options.push((name.into(), whole));
            }
        }
        typed
    }

    pub fn options(&self, keep: impl Fn(&str) -> bool) -> impl Iterator<Item = OsString> {
        self.options.iter().filter(move |(name, _)| keep(name)).map(|(_, whole)| whole.clone())
    }
}
