//! The built-in toolchains, and the languages, dialects and sample tests that they provide.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::bail;

use super::{BuiltIn, Descriptor, DialectDescriptor, Sample, configured};
use crate::config::{Config, DialectName};
use crate::discover::Dialect;
use crate::files;
use crate::model::Language;

/// Sorted by the name of each language's default toolchain.
pub(crate) fn built_in() -> impl Iterator<Item = &'static Descriptor> {
    let mut registered: Vec<_> = inventory::iter::<BuiltIn>().map(|folder| folder.0).collect();
    registered.sort_by_key(|toolchains| toolchains.first().map(|default| default.name));
    registered.into_iter().flatten()
}

pub(crate) fn descriptor(name: &str) -> Option<&'static Descriptor> {
    built_in().find(|descriptor| descriptor.name == name)
}

/// Every language that tests may be written in. A configured toolchain takes its extensions away
/// from a built-in one.
pub(crate) fn languages(config: &Config) -> anyhow::Result<Vec<Arc<Language>>> {
    let configured = config.toolchains().filter(|(name, _)| descriptor(name).is_none());
    let configured: Vec<_> = configured.map(|(name, table)| table.language(name)).collect();
    let mut languages: Vec<Language> = Vec::new();
    for descriptor in built_in() {
        let language = (descriptor.language)();
        match languages.iter_mut().find(|known| known.name == language.name) {
            Some(known) => known.toolchains.push(descriptor.name.into()),
            None => {
                languages.push(Language { toolchains: vec![descriptor.name.into()], ..language })
            }
        }
    }
    for language in &mut languages {
        let chosen =
            language.toolchains.iter().filter_map(|name| config.toolchain(name)?.extensions());
        if let Some(chosen) = chosen.reduce(|all, more| [all, more].concat()) {
            language.extensions = chosen;
        }
        language
            .extensions
            .retain(|own| !configured.iter().any(|other| other.extensions.contains(own)));
    }
    languages.extend(configured);
    let mut owners = BTreeMap::new();
    for Language { toolchains, extensions, .. } in &languages {
        for extension in extensions {
            if let Some(other) =
                owners.insert(extension, &toolchains[0]).filter(|other| **other != toolchains[0])
            {
                bail!("toolchains {other} and {} both take .{extension} files", toolchains[0]);
            }
        }
    }
    Ok(languages.into_iter().map(Arc::new).collect())
}

pub(crate) fn dialects() -> impl Iterator<Item = &'static DialectDescriptor> {
    built_in().filter_map(|descriptor| descriptor.dialect.as_ref())
}

/// The dialect that was asked for, or else the one whose suite holds `directory`. `None` stands
/// for testtool's own.
pub(crate) fn dialect(asked: Option<DialectName>, directory: &Path) -> Option<Box<dyn Dialect>> {
    dialects().find_map(|dialect| {
        let root = (dialect.root_above)(directory);
        let applies = asked.map_or(root.is_some(), |asked| asked == dialect.name);
        applies.then(|| (dialect.open)(root.unwrap_or(directory)))
    })
}

/// The sample tests in a language.
pub(crate) fn samples(language: &Language) -> impl Iterator<Item = Sample> {
    let own = descriptor(&language.toolchains[0])
        .map_or(configured::SAMPLES, |built_in| built_in.samples);
    own.iter()
        .copied()
        .filter(|(name, _)| language.extensions.contains(&files::extension(name.as_ref())))
}
