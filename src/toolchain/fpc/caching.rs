//! Works out what an fpc build depends on, before it runs.
//!
//! The compiler's own folders are fingerprinted once in a run. Sources are followed by name:
//! any word in one that matches a file in a searched folder makes that file an input.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::installation::Installation;
use super::{Fpc, link, reach, starts_with};
use crate::cache::{self, Digest, Fingerprints, Inputs, Key, Stamp, Unknowable, Watched};
use crate::memo::Memo;
use crate::model::{BuildReport, BuildStatus, Form};
use crate::toolchain::{Caching, Link, Request, tool};
use crate::{files, lexer, limits, text};

/// Options that change neither where the compiler looks nor which tools it calls.
const NEUTRAL: [&str; 12] =
    ["-O", "-S", "-v", "-g", "-Cr", "-CR", "-Co", "-CO", "-Ci", "-Ct", "-Cg", "-Fc"];
/// Options that read or write files that are not followed here, or that take over the link.
const OPAQUE: [&str; 17] = [
    "-OW", "-Ow", "-FW", "-Fw", "-Fm", "-Fr", "-Fe", "-Fx", "-FE", "-FU", "-o", "-s", "-Cn", "-E",
    "-Xi", "-P", "-T",
];
const SOURCES: [&str; 3] = ["pp", "pas", "p"];
const COMPILED: [&str; 8] = ["ppu", "o", "a", "obj", "lib", "res", "or", "pcp"];

/// What this run has learnt so far.
#[derive(Default)]
pub struct Known {
    compiler: OnceLock<Result<Digest, Unknowable>>,
    views: Memo<Vec<OsString>, Result<Arc<View>, Unknowable>>,
    folders: Memo<PathBuf, Arc<Folder>>,
    /// By the folder of a test and the view.
    ambient: Memo<(PathBuf, Digest), Arc<Vec<PathBuf>>>,
}

/// The world as the compiler sees it under one set of options.
struct View {
    digest: Digest,
    /// Searched folders whose sources are followed.
    source_folders: Vec<Arc<Folder>>,
    include_folders: Vec<PathBuf>,
    /// Units that are there compiled, or that an option names. They may be loaded unasked.
    implicit_units: HashSet<Vec<u8>>,
}

#[derive(Clone, PartialEq)]
struct Folder {
    /// By [`reach::unit_word`].
    sources: BTreeMap<Vec<u8>, BTreeSet<PathBuf>>,
    compiled: BTreeMap<PathBuf, Option<Stamp>>,
}

impl Folder {
    fn read(path: &Path) -> Folder {
        let mut folder = Folder { sources: BTreeMap::new(), compiled: BTreeMap::new() };
        for path in files::entries(path) {
            let extension = files::extension(&path);
            if SOURCES.contains(&extension.as_str()) {
                let word =
                    reach::unit_word(path.file_name().unwrap_or_default().as_encoded_bytes());
                folder.sources.entry(word).or_default().insert(path);
            } else if COMPILED.contains(&extension.as_str()) {
                let stamp = Stamp::of(&path);
                folder.compiled.insert(path, stamp);
            }
        }
        folder
    }

    fn units(&self) -> impl Iterator<Item = Vec<u8>> {
        self.compiled
            .keys()
            .filter(|path| files::extension(path) == "ppu")
            .map(|path| word_of(path))
    }
}

fn word_of(path: &Path) -> Vec<u8> {
    reach::unit_word(path.file_name().unwrap_or_default().as_encoded_bytes())
}

impl Fpc {
    fn defers_links(&self) -> bool {
        cfg!(target_os = "linux") && self.tool.identity.target.os == "linux"
    }

    fn folder(&self, path: &Path, prints: &Fingerprints) -> Arc<Folder> {
        self.known.folders.get(path, || {
            let (folder, path) = (Arc::new(Folder::read(path)), path.to_owned());
            prints.assume(folder.clone(), move || Arc::new(Folder::read(&path)));
            folder
        })
    }

    fn view(&self, options: &[OsString], prints: &Fingerprints) -> Result<View, Unknowable> {
        let no_link: &[OsString] = if self.defers_links() { &["-Cn".into()] } else { &[] };
        let (compiler, installation) = rayon::join(
            || *self.known.compiler.get_or_init(|| self.tool.fingerprint(prints)),
            || Installation::probe(self, |folder| self.compile(folder, no_link, options.to_vec())),
        );
        let mut found = installation.map_err(|_| Unknowable)?;
        let real_compiler =
            found.compiler.as_deref().and_then(|path| dunce::canonicalize(path).ok());
        // A native wrapper hides what it calls, as a script does.
        if !found.works
            || real_compiler.as_ref() != Some(&self.tool.real_path)
            || !found.utilities.iter().all(|utility| tool::is_native(utility))
        {
            return Err(Unknowable);
        }
        let mut key = Key::default();
        key.add((compiler?, &found.utilities));
        key.add(cache::environment::digest(found.configs.iter().map(PathBuf::as_path))?);
        let by_contents = found.configs.iter().chain(&found.utilities).cloned();
        key.add(prints.digest(&by_contents.map(Watched::Contents).collect::<Vec<_>>())?);

        let mut lines: Vec<Vec<u8>> =
            options.iter().map(|o| o.as_encoded_bytes().to_vec()).collect();
        for config in &found.configs {
            let config = files::read(config, limits::CONFIG).map_err(|_| Unknowable)?;
            lines.extend(config.lines().map(|line| line.trim_ascii().to_vec()));
        }
        let mut implicit_units = HashSet::new();
        for line in lines {
            // Where we do not see the link, we do not see what `-k` adds to it.
            if is_opaque(&line) || (line.starts_with(b"-k") && !self.defers_links()) {
                return Err(Unknowable);
            } else if line.starts_with(b"-Fa")
                || (line.starts_with(b"-d") && line.contains_str(":="))
            {
                let names = &line[if line[1] == b'F' { 3 } else { 2 }..];
                implicit_units.extend(lexer::words(names).map(<[u8]>::to_ascii_lowercase));
            }
        }

        for list in [&mut found.unit_folders, &mut found.object_folders, &mut found.library_folders]
        {
            list.retain(|folder| !folder.starts_with(&self.tool.scratch));
            key.add(&*list);
        }
        key.add(&found.include_folders);
        let mut searched =
            BTreeSet::from_iter(found.unit_folders.iter().chain(&found.object_folders));
        searched.extend(found.library_folders.iter().filter(|_| !self.defers_links()));
        let cwd = self.working_folder().to_owned();
        searched.insert(&cwd);
        let folders: Vec<_> = searched.par_iter().map(|path| self.folder(path, prints)).collect();
        let mut source_folders = Vec::new();
        for (path, folder) in searched.into_iter().zip(folders) {
            key.add(&folder.compiled);
            implicit_units.extend(folder.units());
            // Beside a compiler under development lie its own sources, with names like
            // `parser` and `link`. Should a test really use one, `revealed` finds out.
            if Some(path) == found.own_folder.as_ref()
                && *path != cwd
                && folder.units().next().is_none()
            {
                key.add(&folder.sources);
            } else if !folder.sources.is_empty() {
                source_folders.push(folder);
            }
        }
        let include_folders =
            [vec![cwd], found.include_folders, Vec::from_iter(found.own_folder)].concat();
        Ok(View { digest: key.digest(), source_folders, include_folders, implicit_units })
    }

    /// Sources that could stand in for, or be rebuilt into, a unit that nothing names.
    fn ambient_sources(&self, beside: &Folder, view: &View) -> Vec<PathBuf> {
        let compiled_here: HashSet<_> = beside.units().collect();
        let folders = view.source_folders.iter().map(Arc::as_ref).chain([beside]);
        let sources = folders.flat_map(|folder| &folder.sources);
        sources
            .filter(|(word, _)| {
                view.implicit_units.contains(*word) || compiled_here.contains(*word)
            })
            .flat_map(|(_, paths)| paths.iter().cloned())
            .collect()
    }
}

fn is_opaque(option: &[u8]) -> bool {
    OPAQUE.iter().any(|prefix| option.starts_with_str(prefix))
}

impl Caching for Fpc {
    fn inputs(&self, request: &Request, prints: &Fingerprints) -> Result<Inputs, Unknowable> {
        let Request { job, spec, .. } = *request;
        let mut options = self.tool.options(request);
        if spec.passes.is_some()
            || !request.prerequisites.is_empty()
            || job.case.form == Form::Library
            || options.iter().any(|option| is_opaque(option.as_encoded_bytes()))
            || !self.tool.is_native
        {
            return Err(Unknowable);
        }
        options.retain(|option| !NEUTRAL.iter().any(|prefix| starts_with(option, prefix)));
        options.extend((!spec.assembly.is_empty()).then(|| "-a".into()));
        let view = self.known.views.get(&options, || self.view(&options, prints).map(Arc::new))?;
        let here = job.case.folder();
        let beside = self.folder(here, prints);
        let ambient = (here.to_owned(), view.digest);
        let ambient =
            self.known.ambient.get(&ambient, || Arc::new(self.ambient_sources(&beside, &view)));
        // The suite's helper units are built anew for each run, so their users are too.
        let helpers = self.upstream.iter().flat_map(|upstream| &upstream.helper_sources);
        let helpers: Vec<_> = helpers.map(|path| word_of(path)).collect();

        let mut inputs = Inputs::default();
        inputs.key.add((view.digest, &beside.compiled, &helpers));
        let mut pending = vec![job.case.path.clone()];
        pending.extend(spec.precompile.iter().map(|unit| here.join(unit)));
        pending.extend(ambient.iter().cloned());
        // A unit outside the searched folders would bring its own folder into the search.
        if spec.precompile.iter().any(|unit| unit.components().count() > 1) {
            return Err(Unknowable);
        }
        let mut include_folders = BTreeSet::from_iter(view.include_folders.iter().cloned());
        let mut includes = BTreeSet::new();
        while let Some(path) = pending.pop() {
            let Some(source) = inputs.read(&path)? else { continue };
            let (named, lowered) = (reach::includes(&source)?, source.to_ascii_lowercase());
            // fpc also tries the first eight letters of a unit's name.
            let words =
                lexer::words(&lowered).flat_map(|word| [Some(word), word.get(..8)]).flatten();
            for word in words {
                if helpers.iter().any(|helper| helper == word) {
                    return Err(Unknowable);
                }
                let folders = view.source_folders.iter().chain([&beside]);
                pending.extend(
                    folders.filter_map(|folder| folder.sources.get(word)).flatten().cloned(),
                );
            }
            let new_folder = include_folders.insert(files::folder_of(&path).to_owned());
            if new_folder || !named.is_empty() {
                includes.extend(named);
                let names = includes.iter().flat_map(|name| include_spellings(name));
                pending.extend(
                    names.flat_map(|name| include_folders.iter().map(move |f| f.join(&name))),
                );
            }
        }
        if !ambient.is_empty() {
            // fpc goes by the time of a source to choose between it and its compiled unit.
            let stamps: Vec<_> =
                inputs.files().filter(|path| *path != job.case.path).map(Stamp::of).collect();
            inputs.key.add(stamps);
        }
        Ok(inputs)
    }

    /// Nothing is added here. It checks that the compiler stayed within what was foreseen.
    fn revealed(
        &self,
        request: &Request,
        inputs: &Inputs,
        report: &BuildReport,
    ) -> Result<Vec<Watched>, Unknowable> {
        let foreseen: HashSet<_> = inputs.files().map(word_of).collect();
        let compiled: Vec<_> = Folder::read(request.work).units().collect();
        // A rejection names the file at fault. Other notes may point into the RTL's sources.
        let at_fault = report
            .errors()
            .filter(|error| !error.file.is_empty() && report.status == BuildStatus::Rejected);
        let mut read = compiled
            .into_iter()
            .chain(at_fault.map(|error| reach::unit_word(error.file_name().as_bytes())));
        if read.all(|word| foreseen.contains(&word)) { Ok(Vec::new()) } else { Err(Unknowable) }
    }

    fn intermediates(&self) -> &'static [&'static str] {
        &["o", "a", "ppu", "res", "sh"]
    }

    fn link_deferrer(&self, request: &Request) -> Option<&'static str> {
        (self.defers_links() && request.job.case.form == Form::Program).then_some("-Cn")
    }

    fn deferred_link(&self, request: &Request) -> Option<Link> {
        link::read_script(request.work, self.tool.command(self.working_folder()))
    }
}

/// fpc tries a name as written, in lower and in upper case, and with its usual extensions.
fn include_spellings(name: &[u8]) -> Vec<OsString> {
    let (folder, file) = name.split_at(name.rfind_byte(b'/').map_or(0, |slash| slash + 1));
    let mut spellings = BTreeSet::new();
    for extension in ["", ".inc", ".pp", ".pas"] {
        let file = [file.strip_suffix(b".").unwrap_or(file), extension.as_bytes()].concat();
        for file in [file.to_ascii_lowercase(), file.to_ascii_uppercase(), file] {
            spellings.insert([folder, &file].concat());
            spellings.insert([&folder.to_ascii_lowercase(), &file[..]].concat());
            spellings.insert([&folder.to_ascii_uppercase(), &file[..]].concat());
        }
    }
    spellings.iter().map(|spelling| text::os_string(spelling)).collect()
}
