//! The arguments that were given, kept so that they can be given again: in the command that
//! reruns a test, and to the shards of a cluster.

use std::ffi::OsString;

use clap::ArgMatches;
use clap::parser::ValueSource;

use super::SETTINGS_GROUP;

#[derive(Default)]
pub(crate) struct RawArgs {
    pub subcommand: Option<String>,
    pub positionals: Vec<OsString>,
    /// Each long name with the whole argument, as `--name=value`.
    options: Vec<(String, OsString)>,
    /// The long names of the options in `RunSettings`.
    settings: Vec<String>,
}

impl RawArgs {
    pub(crate) fn of(command: &clap::Command, matches: &ArgMatches) -> RawArgs {
        if let Some((name, matches)) = matches.subcommand()
            && let Some(command) = command.find_subcommand(name)
        {
            return RawArgs { subcommand: Some(name.into()), ..RawArgs::of(command, matches) };
        }
        let mut raw_args = RawArgs::default();
        let settings = command.get_groups().find(|group| group.get_id() == SETTINGS_GROUP);
        for arg in command.get_arguments() {
            let id = arg.get_id().as_str();
            let Ok(Some(values)) = matches.try_get_raw(id) else { continue };
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            for value in values {
                let Some(name) = arg.get_long() else {
                    raw_args.positionals.push(value.into());
                    continue;
                };
                let mut whole = OsString::from(format!("--{name}"));
                if arg.get_action().takes_values() {
                    whole.extend(["=".as_ref(), value]);
                }
                raw_args.options.push((name.into(), whole));
                if settings.is_some_and(|group| group.get_args().any(|member| member == id)) {
                    raw_args.settings.push(name.into());
                }
            }
        }
        raw_args
    }

    /// Whether the option with this long name can change a verdict.
    pub(crate) fn is_setting(&self, name: &str) -> bool {
        self.settings.iter().any(|setting| setting == name)
    }

    /// The options whose long name `keep` accepts.
    pub(crate) fn options(&self, keep: impl Fn(&str) -> bool) -> impl Iterator<Item = OsString> {
        self.options.iter().filter(move |(name, _)| keep(name)).map(|(_, whole)| whole.clone())
    }
}
