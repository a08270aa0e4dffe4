//! Headers, annotations and Go comments, in every language and dialect.
#![no_main]

use std::path::Path;

use testtool::config::Config;
use testtool::header::{self, Source};
use testtool::model::{Dialect, Gravity};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for language in Config::none(Path::new(".")).languages() {
        for dialect in [Dialect::Testtool, Dialect::Dotest] {
            let source = Source {
                path: Path::new("suite/t.x"),
                language: &language,
                dialect,
                suite_root: Path::new("suite"),
                rule_flags: Vec::new(),
                stdout_file: None,
                stderr_file: None,
                build_only: false,
            };
            let reading = header::read(bytes, &source);
            let has_error = reading.findings.iter().any(|f| f.gravity == Gravity::Error);
            assert_eq!(reading.spec.is_none(), has_error);
            let tags = reading.spec.map(|spec| spec.tags);
            for shown in reading.findings.iter().map(|f| &f.message).chain(&tags).chain(&reading.parts) {
                assert!(!shown.contains(|c: char| c.is_control() && c != '\t'), "{shown:?}");
            }
        }
    }
});
