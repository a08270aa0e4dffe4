//! Reads the link that `fpc -Cn` leaves in `ppas.sh`, so that it can be skipped when all of
//! its inputs have been seen before. It is fpc's own command, with the user's own linker.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::cache::{self, Key, Unknowable, Watched};
use crate::process::Command;
use crate::toolchain::{Link, LinkInputs, tool};
use crate::{files, limits, pattern, text};

/// `None` unless the script holds exactly one command. `compiler` gives folder and environment.
pub fn read_script(work: &Path, compiler: Command) -> Option<Link> {
    let script = files::read(&work.join("ppas.sh"), limits::CONFIG).ok()?;
    // fpc follows each command with a test of its status.
    let lines: Vec<_> = script.lines().collect();
    let mut commands = lines.windows(2).filter(|pair| pair[1].starts_with(b"if [ $? != 0 ]"));
    let (Some([line, _]), None) = (commands.next(), commands.next()) else { return None };
    let mut words = shlex::bytes::split(line)?.into_iter().map(|word| text::os_string(&word));
    let command = Command { program: words.next()?.into(), args: words.collect(), ..compiler };
    let product = PathBuf::from(value_of(&command, "-o")?);
    let inputs = inputs(&command, work);
    product.starts_with(work).then_some(Link { command, product, inputs })
}

fn value_of<'a>(command: &'a Command, option: &str) -> Option<&'a OsString> {
    command.args.iter().skip_while(|arg| *arg != option).nth(1)
}

fn inputs(command: &Command, work: &Path) -> Result<LinkInputs, Unknowable> {
    let script_path = value_of(command, "-T").ok_or(Unknowable)?;
    let script = files::read(script_path.as_ref(), limits::CONFIG).map_err(|_| Unknowable)?;
    let work_bytes = work.as_os_str().as_encoded_bytes();
    let mut own = Key::default();
    let mut shared = vec![command.program.clone()];

    let mut args = command.args.iter().map(|arg| arg.as_encoded_bytes());
    let harmless = pattern!(
        r"^(-s|-S|-L\.|-pie|-static|--(gc-sections|eh-frame-hdr|build-id)|--?dynamic-linker=.*)$"
    );
    while let Some(arg) = args.next() {
        own.add(arg);
        match arg {
            b"-b" | b"-m" | b"-e" | b"-z" | b"-o" => {
                _ = own.add(args.next().map(|a| a.replace(work_bytes, "")))
            }
            // Its name holds the compiler's process id.
            b"-T" => _ = args.next(),
            _ if harmless.is_match(arg) => {}
            _ => return Err(Unknowable),
        }
    }

    let Script { mut folders, files, mut libraries } = Script::read(&script)?;
    own.add(script.replace(work_bytes, ""));
    folders.insert(0, command.cwd.clone());
    for file in files {
        if file.starts_with(work) {
            own.add(cache::digest_of_file(&file).map_err(|_| Unknowable)?);
        } else if file.is_absolute() && files::extension(&file) == "o" && !is_searched_for(&file) {
            shared.push(file);
        } else {
            // It was found by a search, so a new file earlier in that search would replace it.
            libraries.extend(file.file_name().map(OsString::from));
            shared.push(command.cwd.join(file));
        }
    }
    let mut stamped = BTreeSet::new();
    for library in libraries {
        for candidate in folders.iter().filter(|f| !f.starts_with(work)).map(|f| f.join(&library)) {
            if leads_elsewhere(&candidate) {
                return Err(Unknowable);
            }
            stamped.extend(named_by_linker_script(&candidate, &folders));
            stamped.insert(candidate);
        }
    }
    let stamped = stamped.into_iter().map(|path| Watched::Stamps(path, 0));
    let shared = shared.into_iter().map(Watched::Contents).chain(stamped).collect();
    Ok(LinkInputs { own: own.digest(), shared })
}

/// A thin archive holds only the names of objects, and a shared library may need others.
fn leads_elsewhere(library: &Path) -> bool {
    let mut magic = [0; 4];
    let mut read = || files::open(library, u64::MAX)?.0.read_exact(&mut magic);
    !tool::is_system(library)
        && read().is_ok()
        && matches!(&magic, b"!<th" | b"\x7FELF")
        && files::extension(library) != "o"
}

/// The C library's start-up objects, which fpc finds along the library path.
fn is_searched_for(object: &Path) -> bool {
    object.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"crt"))
}

#[derive(Default)]
struct Script {
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
    /// The file names that each `-l` may stand for.
    libraries: Vec<OsString>,
}

impl Script {
    fn read(text: &[u8]) -> Result<Script, Unknowable> {
        let mut script = Script::default();
        let mut in_list = false;
        for line in text.lines().map(<[u8]>::trim_ascii) {
            let path = |quoted: &[u8]| PathBuf::from(text::os_string(&quoted.replace("\"", "")));
            match line {
                b"INPUT(" | b"GROUP(" => in_list = true,
                b")" => in_list = false,
                [b'-', b'l', name @ ..] if in_list => script.libraries.extend(library_files(name)),
                [b'-', ..] if in_list => return Err(Unknowable),
                [_, ..] if in_list => script.files.push(path(line)),
                _ if line.starts_with(b"SEARCH_DIR(") && line.ends_with(b")") => {
                    script.folders.push(path(&line["SEARCH_DIR(".len()..line.len() - 1]));
                }
                _ if pattern!(r"\b(INPUT|GROUP|INCLUDE|STARTUP)\b").is_match(line) => {
                    return Err(Unknowable);
                }
                _ => {}
            }
        }
        Ok(script)
    }
}

fn library_files(name: &[u8]) -> Vec<OsString> {
    match name.strip_prefix(b":") {
        Some(exact) => vec![text::os_string(exact)],
        None => [".so", ".a"]
            .map(|end| text::os_string(&[b"lib", name, end.as_bytes()].concat()))
            .into(),
    }
}

/// `libc.so` and its like are short texts that name the real libraries.
fn named_by_linker_script(library: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let text =
        files::read(library, 4096).ok().filter(|text| !text.contains(&0)).unwrap_or_default();
    let names = pattern!(r"-l([\w+-]+)|[^\s(),]+\.(?:so[.\d]*|a|o)\b").captures_iter(&text);
    let names = names.flat_map(|found| match found.get(1) {
        Some(name) => library_files(name.as_bytes()),
        None => vec![text::os_string(&found[0])],
    });
    names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name))).collect()
}
