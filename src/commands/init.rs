//! `testtool init`: a configuration and sample tests to start from.

use std::io::{self, Write};
use std::path::Path;

use super::Status;
use super::compilers::Compilers;
use super::project::Project;
use crate::cli::SessionArgs;
use crate::model::Language;
use crate::process::Cancel;
use crate::{config, files, report, toolchain};

const CONFIG: &str = include_str!("samples/testtool.toml");
const SAMPLES: [(&str, &str); 6] = [
    ("pascal/hello.pp", include_str!("samples/hello.pp")),
    ("pascal/rejected.pp", include_str!("samples/rejected.pp")),
    ("mettle/hello.mettle", include_str!("samples/hello.mettle")),
    ("go/hello.go", include_str!("samples/hello.go")),
    ("c/hello.c", include_str!("samples/hello.c")),
    ("rust/hello.rs", include_str!("samples/hello.rs")),
];

pub fn samples(language: &Language) -> impl Iterator<Item = (&'static str, &'static str)> {
    SAMPLES
        .into_iter()
        .filter(|(name, _)| language.extensions.contains(&files::extension(name.as_ref())))
}

pub(super) fn init(cancel: &Cancel) -> anyhow::Result<Status> {
    let is_installed = |name: &&str| which::which(name).is_ok();
    let wanted = [
        ("go", "Go files go to the Go compiler, not to mvm."),
        ("cc", "The preset for C."),
        ("rustc", "The preset for Rust."),
    ];
    let wanted = wanted
        .iter()
        .filter(|(name, _)| is_installed(name) && !(*name == "go" && is_installed(&"mvm")));
    let tables: String =
        wanted.map(|(name, what)| format!("\n# {what}\n[toolchain.{name}]\n")).collect();
    create(config::FILE_NAME.as_ref(), &format!("{CONFIG}{tables}"))?;

    let args = SessionArgs::default();
    let project = Project::of(&args)?;
    fs_err::create_dir_all(project.default_test_root())?;
    let suite = project.suite(&args)?;
    let compilers = Compilers::resolve(&project, &suite, &args)?;
    let setting = compilers.setting(&project, &project.root, cancel);
    let found: Vec<_> = suite
        .languages
        .iter()
        .filter(|language| !toolchain::programs(language, &setting).is_empty())
        .collect();
    for (name, source) in found.iter().flat_map(|language| samples(language)) {
        create(&suite.root.join(name), source)?;
    }
    report::say(match found.is_empty() {
        true => "no compiler was found; `testtool doctor` says how to get one",
        false => "run them with `testtool`; keep logs/, .tmp/ and repro/ out of version control",
    });
    Ok(Status::Passed)
}

fn create(path: &Path, contents: &str) -> io::Result<()> {
    fs_err::create_dir_all(files::folder_of(path))?;
    match fs_err::File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            report::say(format!("kept {}", report::shown(path)))
        }
        created => {
            created?.write_all(contents.as_bytes())?;
            report::say(format!("wrote {}", report::shown(path)));
        }
    }
    Ok(())
}
