//! Plans as a script for this system's shell.

use bstr::ByteSlice;

use crate::model::Plan;

pub const FILE_NAME: &str = if cfg!(windows) { "repro.cmd" } else { "repro.sh" };

/// After `setup`, it stops at the first command that fails, with that command's status.
pub fn script(title: &str, setup: &Plan, plan: &Plan) -> Vec<u8> {
    let commands = setup.steps.iter().chain(&plan.steps).map(|step| step.command.shell_line());
    let mut script = Vec::from(if cfg!(windows) {
        "@echo off\r\nsetlocal\r\n".into()
    } else {
        format!("#!/bin/sh\n# {title}\n")
    });
    for (index, command) in commands.enumerate() {
        let stop = if index < setup.steps.len() {
            ""
        } else if cfg!(windows) {
            " || exit /b"
        } else {
            " || exit"
        };
        script.extend(if cfg!(windows) {
            [&command.replace("%", "%%"), stop.as_bytes(), b"\r\n"].concat()
        } else {
            [b"(", &command[..], b")", stop.as_bytes(), b"\n"].concat()
        });
    }
    script
}
