//! A command as data: it can be run, shown, hashed or written to a script.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::Environment;
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Command {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    pub environment: Environment,
    /// Added to `environment`. Of two with one name, the later counts.
    pub env: Vec<(OsString, OsString)>,
    /// Without a file, standard input is empty.
    pub stdin: Option<PathBuf>,
    /// If true, standard error has its own pipe. Otherwise it shares the pipe of standard output,
    /// which keeps the order in which the two were written.
    pub split: bool,
}

impl Command {
    pub(crate) fn new(program: impl Into<PathBuf>, cwd: &Path) -> Command {
        let (program, cwd) = (program.into(), cwd.to_owned());
        Command {
            program,
            args: Vec::new(),
            cwd,
            environment: Environment::Inherited,
            env: Vec::new(),
            stdin: None,
            split: false,
        }
    }

    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Command {
        self.args([arg])
    }

    /// An option joined to its value, such as `-FE/some/directory`.
    pub(crate) fn joined_arg(self, option: &str, value: impl AsRef<OsStr>) -> Command {
        let mut arg = OsString::from(option);
        arg.push(value);
        self.arg(arg)
    }

    pub(crate) fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Command {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub(crate) fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Command {
        self.env.push((name.into(), value.into()));
        self
    }

    pub(crate) fn split_streams(self) -> Command {
        Command { split: true, ..self }
    }

    /// The same command, started by an emulator or wrapper.
    pub(crate) fn with_wrapper(mut self, wrapper: &[OsString]) -> Command {
        if let Some((program, args)) = wrapper.split_first() {
            let inner = std::mem::replace(&mut self.program, program.into());
            self.args.splice(..0, args.iter().cloned().chain([inner.into()]));
        }
        self
    }

    /// The program and its arguments, quoted for the shell.
    pub(crate) fn words(&self) -> Vec<u8> {
        let args = self.args.iter().map(OsString::as_os_str);
        text::shell_words([self.program.as_os_str()].into_iter().chain(args))
    }

    /// A line for the shell that does all that running this command does.
    pub(crate) fn shell_line(&self) -> Vec<u8> {
        let mut line = Vec::from(if cfg!(windows) { "cd /d " } else { "cd " });
        line.extend(text::shell_words([&self.cwd]));
        line.extend(b" && ");
        for (index, (name, value)) in self.env.iter().enumerate() {
            let setting = text::shell_words([[name.as_os_str(), value].join(OsStr::new("="))]);
            let (before, after) = match index {
                _ if cfg!(windows) => ("set ", "&& "),
                0 => ("env ", " "),
                _ => ("", " "),
            };
            line.extend([before.as_bytes(), &setting, after.as_bytes()].concat());
        }
        line.extend(self.words());
        if let Some(stdin) = &self.stdin {
            line.extend(b" < ");
            line.extend(text::shell_words([stdin]));
        }
        line
    }

    /// Every variable that the child gets.
    pub(super) fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        let own: std::collections::BTreeMap<_, _> =
            self.env.iter().map(|(name, value)| (&**name, &**value)).collect();
        let inherited =
            self.environment.variables().iter().map(|(name, value)| (&**name, &**value));
        inherited.filter(|(name, _)| self.env.iter().all(|(own, _)| own != name)).chain(own)
    }

    /// The child's standard streams, and the reading ends of its one or two pipes.
    pub(super) fn streams(&self) -> io::Result<(Streams, Vec<io::PipeReader>)> {
        let nothing = Path::new(if cfg!(windows) { "NUL" } else { "/dev/null" });
        let stdin = fs_err::File::open(self.stdin.as_deref().unwrap_or(nothing))?.into_file();
        let (reader, stdout) = io::pipe()?;
        let mut readers = vec![reader];
        let stderr = if self.split {
            let (reader, stderr) = io::pipe()?;
            readers.push(reader);
            stderr
        } else {
            stdout.try_clone()?
        };
        Ok((Streams { stdin, stdout, stderr }, readers))
    }
}

pub(super) struct Streams {
    pub stdin: std::fs::File,
    pub stdout: io::PipeWriter,
    pub stderr: io::PipeWriter,
}
