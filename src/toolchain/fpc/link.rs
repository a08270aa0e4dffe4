//! Reads the link command that `fpc -Cn` writes to `ppas.sh` instead of running it.

use std::path::Path;

use bstr::ByteSlice;

use crate::process::Command;
use crate::{files, limits, pattern, text};

/// `None` unless the script holds exactly one command. The script is removed, and the linker's own
/// script renamed, because their text and name hold the compiler's process id.
pub(super) fn take_script(work: &Path, compile: &Command) -> Option<Command> {
    let script = files::read(&work.join("ppas.sh"), limits::CONFIG).ok()?;
    // fpc follows each command with a test of its status.
    let lines: Vec<_> = script.lines().collect();
    let mut commands = lines.windows(2).filter(|pair| pair[1].starts_with(b"if [ $? != 0 ]"));
    let (Some([line, _]), None) = (commands.next(), commands.next()) else { return None };

    let numbered = pattern!(r"\blink\d+\.res\b");
    if let Some(name) = numbered.find(line) {
        std::fs::rename(work.join(text::os_string(name.as_bytes())), work.join("link.res")).ok()?;
    }
    std::fs::remove_file(work.join("ppas.sh")).ok()?;
    let words = shlex::bytes::split(&numbered.replace_all(line, b"link.res"))?;
    let mut words = words.iter().map(|word| text::os_string(word));
    Some(Command { program: words.next()?.into(), args: words.collect(), ..compile.clone() })
}
