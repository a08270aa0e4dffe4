//! Learns what a configured compiler read from the dependency file that it writes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::Configured;
use crate::cache::{self, Digest, Fingerprints, Inputs, Key, Unknowable, Watched};
use crate::config::Placeholder;
use crate::model::BuildReport;
use crate::process::{self, Command};
use crate::toolchain::{Caching, Request, tool};
use crate::{files, limits, pattern, text};

/// How deep a searched folder is listed, for an include such as `<a/b/c.h>`.
const SEARCH_DEPTH: usize = 6;

impl Configured {
    fn installation(&self, prints: &Fingerprints) -> Result<Digest, Unknowable> {
        let compiler = self.tool.fingerprint(prints)?;
        let libraries = self.shared_libraries();
        let own_libraries =
            libraries.iter().map(PathBuf::as_path).filter(|path| !tool::is_system(path));
        let environment = cache::environment::digest(own_libraries)?;
        let mut paths = libraries;
        for query in self.config.input_queries.iter().flatten() {
            let (program, args) = query.split_first().ok_or(Unknowable)?;
            let program = self.program(program.into());
            let command =
                Command { program: program.clone(), ..self.tool.command(&self.tool.root) };
            let answer =
                process::ask(&command.args(args), &self.tool.cancel).map_err(|_| Unknowable)?;
            for path in [program, text::os_string(&answer).into()] {
                match which::which(&path) {
                    Ok(program) if !tool::is_native(&program) => return Err(Unknowable),
                    found => paths.push(found.unwrap_or(path)),
                }
            }
        }
        // An answer may be a whole installation, with manuals that need no watching.
        let parts = |path: &PathBuf| [path.clone(), path.join("bin"), path.join("lib")];
        let mut watched: Vec<_> =
            paths.iter().flat_map(parts).map(|path| Watched::Stamps(path, 1)).collect();
        let declared = self.config.inputs.iter().flatten();
        watched.extend(declared.map(|path| Watched::Stamps(self.base.join(path), usize::MAX)));
        Ok(Key::of((compiler, environment, prints.digest(&watched)?, format!("{:?}", self.config))))
    }

    /// A compiler under development often keeps its substance in libraries.
    fn shared_libraries(&self) -> Vec<PathBuf> {
        let ldd = Command { program: "ldd".into(), ..self.tool.command(&self.tool.root) };
        let listed =
            process::ask(&ldd.arg(&self.tool.real_path), &self.tool.cancel).unwrap_or_default();
        pattern!(r"=> (/.*) \(0x")
            .captures_iter(&listed)
            .map(|found| text::os_string(&found[1]).into())
            .collect()
    }

    fn compile_command(&self, request: &Request) -> Result<Command, Unknowable> {
        let compile = self.compile_templates(request);
        let compile = compile.filter(|c| c.iter().any(|t| t.mentions(Placeholder::Depfile)));
        Ok(self.command(compile.ok_or(Unknowable)?, request, &self.tool.root))
    }
}

impl Caching for Configured {
    fn inputs(&self, request: &Request, prints: &Fingerprints) -> Result<Inputs, Unknowable> {
        let command = self.compile_command(request)?;
        // What the linker, a plug-in or a file of options brings is in no dependency file.
        let hides_inputs = pattern!(
            r"^(-[lLBT]|-W[lap],|-X|-MM|@|--?(extern|sysroot|specs)|-f(plugin|profile|use-ld|sanitize)|-C ?link|link-arg|linker=)|=native$"
        );
        if command.program != self.tool.program
            || command.args.iter().any(|arg| hides_inputs.is_match(arg.as_encoded_bytes()))
        {
            return Err(Unknowable);
        }
        let mut inputs = Inputs::default();
        inputs.key.add((*self.installation.get_or_init(|| self.installation(prints)))?);
        // A file that appears in a searched folder may hide one that the last build found.
        let mut searched = vec![request.job.case.folder().to_owned()];
        for variable in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"] {
            searched.extend(std::env::var_os(variable).iter().flat_map(std::env::split_paths));
        }
        for arg in &command.args {
            let bytes = arg.as_encoded_bytes();
            let option = pattern!(r"^(-I|-i(system|quote|dirafter)|-[^=]*=)").find(bytes);
            let path = command
                .cwd
                .join(text::os_string(&bytes[option.map_or(0, |option| option.end())..]));
            if path.starts_with(request.work) {
                continue;
            } else if path.is_dir() {
                searched.push(path);
            } else if let Some(contents) = inputs.read(&path)? {
                // A second source has dependencies of its own, and there is one file for them.
                let is_other_source = path != request.job.case.path && !contents.contains(&0);
                if is_other_source && !matches!(files::extension(&path).as_str(), "h" | "hpp") {
                    return Err(Unknowable);
                }
            }
        }
        if searched.iter().any(|folder| {
            self.has_precompiled_header.get(folder, || has_precompiled_header(folder))
        }) {
            return Err(Unknowable);
        }
        let searched = searched.into_iter().map(|folder| Watched::Names(folder, SEARCH_DEPTH));
        inputs.key.add(prints.digest(&searched.collect::<Vec<_>>())?);
        Ok(inputs)
    }

    fn intermediates(&self) -> &'static [&'static str] {
        &["d"]
    }

    fn revealed(
        &self,
        request: &Request,
        _: &Inputs,
        report: &BuildReport,
    ) -> Result<Vec<Watched>, Unknowable> {
        // No dependency file lists what was not there.
        let missing = pattern!(
            r"(?i)no such file|file not found|(could ?n.?t|cannot|can't) (read|open|find (crate|file))"
        );
        if report.errors().any(|error| missing.is_match(error.message.as_bytes())) {
            return Err(Unknowable);
        }
        let cwd = self.compile_command(request)?.cwd;
        let depfile = self.value(Placeholder::Depfile, request);
        let depfile = files::read(depfile.as_ref(), limits::SOURCE).map_err(|_| Unknowable)?;
        let read: BTreeSet<_> =
            prerequisites(&depfile)?.into_iter().map(|path| cwd.join(path)).collect();
        let mut watched = BTreeSet::from([Watched::Names("/usr/local/include".into(), 2)]);
        for path in read {
            if path.starts_with(request.work) || (!tool::is_system(&path) && reads_more(&path)?) {
                return Err(Unknowable);
            }
            let depth = if tool::is_system(&path) { 1 } else { SEARCH_DEPTH };
            watched.insert(Watched::Names(files::folder_of(&path).into(), depth));
            watched.insert(Watched::Contents(path));
        }
        Ok(watched.into_iter().collect())
    }
}

/// The compiler reads it in place of a header, and then lists neither.
fn has_precompiled_header(folder: &Path) -> bool {
    let mut entries = WalkDir::new(folder).max_depth(SEARCH_DEPTH).into_iter().flatten();
    entries.any(|entry| matches!(files::extension(entry.path()).as_str(), "gch" | "pch"))
}

/// The clock, a file that need not exist or that only the assembler opens, or a library that the source asks for.
fn reads_more(path: &Path) -> Result<bool, Unknowable> {
    let source = files::read(path, limits::SOURCE).map_err(|_| Unknowable)?;
    Ok(pattern!(r"__(DATE|TIME|TIMESTAMP)__|__has_(include|embed)|\.incbin|\.include|#\[link\b")
        .is_match(&source))
}

/// The files to the right of the colons in a Makefile rule.
fn prerequisites(depfile: &[u8]) -> Result<Vec<PathBuf>, Unknowable> {
    // rustc lists the variables that `env!` read.
    if depfile.contains_str("# env-dep:") {
        return Err(Unknowable);
    }
    let joined = depfile.replace("\\\r\n", " ").replace("\\\n", " ");
    let rules = joined.lines().filter_map(|line| Some(line.split_once_str(": ")?.1));
    let words = rules.flat_map(|rule| pattern!(r"(?:\\ |\S)+").find_iter(rule));
    let unescaped = words
        .map(|word| word.as_bytes().replace("\\ ", " ").replace("\\#", "#").replace("$$", "$"));
    let paths: Vec<PathBuf> = unescaped.map(|word| text::os_string(&word).into()).collect();
    if paths.is_empty() { Err(Unknowable) } else { Ok(paths) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_makefile_rule_gives_its_prerequisites() {
        let rule = b"C:\\t\\a.exe: a.c my\\ dir/b.h \\\n  c$$.h\n\na.c:\n";
        assert_eq!(prerequisites(rule).unwrap(), ["a.c", "my dir/b.h", "c$.h"].map(PathBuf::from));
        assert_eq!(prerequisites(b"a: a.rs\n# env-dep:HOME=/\n"), Err(Unknowable));
    }
}
