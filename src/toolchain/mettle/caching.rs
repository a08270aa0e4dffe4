//! Works out what a Mettle build depends on: the compiler, its library, and what is imported.

use std::path::Path;

use bstr::ByteSlice;

use super::Mettle;
use crate::cache::{Digest, Fingerprints, Inputs, Key, Unknowable, Watched};
use crate::lexer::{self, Kind};
use crate::model::BuildReport;
use crate::toolchain::{Caching, Request, tool};
use crate::{files, text};

/// Options that name no file and read none.
const SELF_CONTAINED: [&str; 8] = ["-O", "--release", "--safe", "--verify", "-g", "-d", "-s", "-r"];

impl Mettle {
    fn installation(&self, prints: &Fingerprints) -> Result<Digest, Unknowable> {
        let homes = [self.homes_of("stdlib"), self.homes_of("runtime")].concat();
        let mut watched: Vec<_> = homes.into_iter().map(|home| Watched::Stamps(home, 8)).collect();
        for linker in ["ld", "gcc"].into_iter().flat_map(which::which) {
            if !tool::is_native(&linker) {
                return Err(Unknowable);
            }
            watched.push(Watched::Contents(linker));
        }
        Ok(Key::of((self.tool.fingerprint(prints)?, &watched, prints.digest(&watched)?)))
    }

    /// Every place where an import may be found, outside the standard library.
    fn candidates(
        &self,
        name: &[u8],
        importer: &Path,
        inputs: &mut Inputs,
    ) -> Result<Vec<std::path::PathBuf>, Unknowable> {
        let folder = files::folder_of(importer);
        let package = name.split_str("/").next().unwrap_or_default();
        for above in folder.ancestors() {
            // A package root, which is not followed. The file may be UTF-16.
            let deps = above.join("mettle.deps");
            inputs.read(&deps)?;
            let names =
                files::read(&deps, crate::limits::CONFIG).unwrap_or_default().replace("\0", "");
            if lexer::words(&names).any(|word| lexer::words(package).next() == Some(word)) {
                return Err(Unknowable);
            }
        }
        let spellings = ["", ".mettle", ".linux.mettle"]
            .map(|end| text::os_string(&[name, end.as_bytes()].concat()));
        Ok([folder, &self.tool.root]
            .iter()
            .flat_map(|base| spellings.iter().map(|s| base.join(s)))
            .collect())
    }
}

impl Caching for Mettle {
    fn inputs(&self, request: &Request, prints: &Fingerprints) -> Result<Inputs, Unknowable> {
        if !self
            .tool
            .options(request)
            .iter()
            .all(|option| SELF_CONTAINED.iter().any(|o| option == o))
        {
            return Err(Unknowable);
        }
        let mut inputs = Inputs::default();
        inputs.key.add((*self.installation.get_or_init(|| self.installation(prints)))?);
        let mut pending = vec![request.job.case.path.clone()];
        while let Some(path) = pending.pop() {
            let Some(source) = inputs.read(&path)? else { continue };
            let mut previous: &[u8] = b"";
            for token in lexer::tokens(&source, &request.job.case.language.syntax)
                .filter(|t| !t.is_comment())
            {
                let imports = matches!(previous, b"import" | b"import_str" | b"from");
                previous = token.body;
                if !imports || token.kind != Kind::String {
                    continue;
                }
                let name = token.body.replace("\"", "");
                if name.contains(&b'\\') || (name.starts_with(b"std/") && name.contains_str("..")) {
                    return Err(Unknowable);
                }
                pending.extend(self.candidates(&name, &path, &mut inputs)?);
            }
        }
        Ok(inputs)
    }

    fn intermediates(&self) -> &'static [&'static str] {
        &["o"]
    }

    fn revealed(
        &self,
        _: &Request,
        _: &Inputs,
        _: &BuildReport,
    ) -> Result<Vec<Watched>, Unknowable> {
        Ok(Vec::new())
    }
}
