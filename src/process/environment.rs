//! The environment variables that a child gets. Verdicts must not depend on the user's locale or
//! debugging settings, so compilers and tests do not inherit those.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::sync::OnceLock;

use crate::pattern;

/// A locale that every system has, with English messages and UTF-8.
pub(crate) const LOCALE: (&str, &str) = ("LANG", "C.UTF-8");

/// What a command starts from, before its own variables are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Environment {
    Inherited,
    /// With a fixed locale, and without the switches that change how a crash is reported.
    Neutral,
    /// As `Neutral`, and without the variables that identify the terminal session. All other
    /// variables are part of the cache key, so this lets a new terminal reuse cached builds.
    Compiler,
    /// For Slurm's commands: without `SQUEUE_*` and `SCANCEL_*`, which can filter out jobs.
    SlurmClient,
}

impl Environment {
    pub(crate) fn withholds(self, name: &OsStr) -> bool {
        let changes_messages = pattern!(
            r"^(LC_\w+|LANGUAGE|RUST_(LIB_)?BACKTRACE|GOTRACEBACK|PPC_ERROR_FILE|CLICOLOR_FORCE|FORCE_COLOR)$"
        );
        match self {
            Environment::Inherited => false,
            Environment::Neutral => changes_messages.is_match(name.as_encoded_bytes()),
            Environment::Compiler => {
                let names_terminal = pattern!(
                    r"(?x) ^(?: _ | PWD | OLDPWD | SHLVL | LINES | COLUMNS | COLORTERM | TERM | TERM_\w+ | WINDOWID | WINDOW | STY
        | GPG_TTY | SSH_(?:CLIENT|CONNECTION|TTY) | XDG_(?:SESSION_ID|ACTIVATION_TOKEN) | DESKTOP_STARTUP_ID
        | (?:TMUX|ZELLIJ|VTE|GNOME_TERMINAL|KONSOLE|KITTY|ALACRITTY|WEZTERM|GHOSTTY|ITERM|WT|VSCODE)(?:_\w+)?
        | (?:SHELL_SESSION_ID|STARSHIP_SESSION_KEY|ATUIN_\w+) )$"
                );
                Environment::Neutral.withholds(name)
                    || names_terminal.is_match(name.as_encoded_bytes())
            }
            Environment::SlurmClient => {
                pattern!(r"^(SQUEUE|SCANCEL)_").is_match(name.as_encoded_bytes())
            }
        }
    }

    pub(crate) fn variables(self) -> &'static BTreeMap<OsString, OsString> {
        static COLLECTED: [OnceLock<BTreeMap<OsString, OsString>>; 4] =
            [const { OnceLock::new() }; 4];
        COLLECTED[self as usize].get_or_init(|| self.collect())
    }

    fn collect(self) -> BTreeMap<OsString, OsString> {
        let locale = matches!(self, Environment::Neutral | Environment::Compiler)
            .then(|| (LOCALE.0.into(), LOCALE.1.into()));
        std::env::vars_os().filter(|(name, _)| !self.withholds(name)).chain(locale).collect()
    }
}
