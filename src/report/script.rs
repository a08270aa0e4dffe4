//! Plans as a script for this system's shell.

use bstr::ByteSlice;

use crate::code_page::CodePage;
use crate::model::{Plan, Role};
use crate::process::{Environment, LOCALE};
use crate::text;

pub(crate) const FILE_NAME: &str = if cfg!(windows) { "repro.cmd" } else { "repro.sh" };

/// It stops at the first command that must not fail and does, with that command's status.
pub(crate) fn script(title: &str, setup: &Plan, plan: &Plan) -> Vec<u8> {
    let mut script = Vec::from(if cfg!(windows) {
        "@echo off\r\nsetlocal\r\n".into()
    } else {
        let withheld = std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| Environment::Neutral.withholds(name));
        let unset: String = withheld.map(|name| format!("unset {}\n", name.display())).collect();
        format!("#!/bin/sh\n# {title}\n{unset}export {}={}\n", LOCALE.0, LOCALE.1)
    });
    for step in setup.steps.iter().chain(&plan.steps) {
        let command = step.command.shell_line();
        let stop = if step.role == Role::Prepare {
            ""
        } else if cfg!(windows) {
            "\r\nif not %errorlevel% == 0 exit /b %errorlevel%"
        } else {
            " || exit"
        };
        script.extend(if cfg!(windows) {
            [&command.replace("%", "%%"), stop.as_bytes(), b"\r\n"].concat()
        } else {
            [b"(", &command[..], b")", stop.as_bytes(), b"\n"].concat()
        });
    }
    CodePage::Oem.encode(&text::os_string(&script))
}
