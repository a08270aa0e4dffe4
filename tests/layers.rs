//! Imports follow the layers, and no files import one another in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// A module may import only those before it.
const LAYERS: &str = "limits text code_page clock memo threads files paths digest stamp lexer scratch process model \
    header config options cache discover toolchain judge record difference coverage select shard execute pool \
    report lint recipes watch project session cluster compare cli commands";

type Module = Vec<String>;

/// The code of each module, without comments and tests.
fn sources() -> BTreeMap<Module, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let mut sources = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&root).unwrap();
        let name = path.file_stem().unwrap_or_default().to_str().unwrap();
        let is_test = ["tests", "transcripts", "manual", "fuzz"].contains(&name);
        if path.extension().is_none_or(|extension| extension != "rs")
            || is_test
            || path.iter().any(|part| part == "samples")
            || name == "main"
        {
            continue;
        }
        let path = path.with_extension("");
        let parts = path
            .iter()
            .map(|part| part.to_str().unwrap())
            .filter(|part| !["mod", "lib"].contains(part));
        let module = parts.map(|part| part.replace("unix", "system")).collect();
        let code = std::fs::read_to_string(entry.path()).unwrap().replace('\r', "");
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        sources.insert(module, comment.replace_all(code, "").into_owned());
    }
    sources
}

// Braces do not nest in this crate's imports.
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^use ([\w:]+)(?:\{([^}]*)\})?;").unwrap());
static EXPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^pub\S* use ([\w:]+)(?:\{([^}]*)\})?;").unwrap());

/// The paths in the `use` items that `item` matches.
fn uses(code: &str, item: &Regex) -> Vec<String> {
    let paths = item.captures_iter(code).flat_map(|found| {
        let names = found.get(2).map_or("", |names| names.as_str()).split(',').map(str::trim);
        let names: Vec<_> =
            names.filter(|name| !name.is_empty() || found.get(2).is_none()).collect();
        names.into_iter().map(move |name| format!("{}{name}", &found[1]).replace("::self", ""))
    });
    paths.collect()
}

/// The module that defines what `path` names in `from`, through any re-exports.
fn resolve(sources: &BTreeMap<Module, String>, from: &Module, path: &str) -> Module {
    let mut module = from.clone();
    for name in path.split("::") {
        let child = [&module[..], &[name.into()]].concat();
        match name {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            _ if sources.contains_key(&child) => module = child,
            _ => {
                let exports = uses(&sources[&module], &EXPORT);
                let export = exports.iter().find(|export| export.ends_with(&format!("::{name}")));
                return export.map_or(module.clone(), |export| resolve(sources, &module, export));
            }
        }
    }
    module
}

fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let (path, export) =
        (Regex::new(r"\b\w+(::\w+)+").unwrap(), Regex::new(r"(?m)^(pub\S* )?use [^;]*;").unwrap());
    let of = |(module, code): (&Module, &String)| {
        let used = uses(code, &IMPORT);
        let body = export.replace_all(code, "");
        let in_full = path.find_iter(&body).map(|found| {
            let (first, rest) = found.as_str().split_once("::").unwrap();
            let import = used.iter().find(|import| import.ends_with(&format!("::{first}")));
            format!("{}::{rest}", import.map_or(first, String::as_str))
        });
        let targets = in_full.chain(used.clone()).map(|path| resolve(&sources, module, &path));
        (module.clone(), targets.filter(|target| target != module && !target.is_empty()).collect())
    };
    sources.iter().filter(|(module, _)| !module.is_empty()).map(of).collect()
}

#[test]
fn a_module_imports_only_lower_layers() {
    let layer = |module: &Module| {
        LAYERS
            .split_whitespace()
            .position(|name| name == module[0])
            .unwrap_or_else(|| panic!("add {} to LAYERS", module[0]))
    };
    let imports = imports();
    assert!(imports[&vec!["pool".to_owned()]].contains(&vec!["execute".into(), "attempts".into()]));
    let pairs = imports
        .iter()
        .flat_map(|(module, targets)| targets.iter().map(move |target| (module, target)));
    let upward: Vec<_> = pairs.filter(|(module, target)| layer(target) > layer(module)).collect();
    assert_eq!(upward, []);
}

#[test]
fn no_files_import_in_a_circle() {
    let mut rest = imports();
    let is_outside_circles = |rest: &BTreeMap<_, BTreeSet<_>>, module: &Module| {
        rest[module].iter().all(|target| !rest.contains_key(target))
            || rest.values().all(|targets| !targets.contains(module))
    };
    while let Some(module) = rest.keys().find(|module| is_outside_circles(&rest, module)).cloned() {
        rest.remove(&module);
    }
    let names: Vec<_> = rest.keys().map(|module| module.join("::")).collect();
    assert_eq!(names, [""; 0]);
}
