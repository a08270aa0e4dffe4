//! The dialect of Free Pascal's own suite, whose usual runner is `dotest`: which files are tests,
//! how their headers read, and what `make` prepares for them.

mod flags;
mod header;
mod installation;
mod layout;
mod passes;
mod paths;
mod prerequisites;
mod setup;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::DialectName;
use crate::discover::{Dialect, Suite};
use crate::header::{ParsedTest, Source};
use crate::memo::Memo;
use crate::model::{Prerequisite, TestCase};
use crate::toolchain::DialectDescriptor;
use prerequisites::Neighbours;

pub(super) use passes::Passes;
pub(super) use paths::DotestPaths;
pub(super) use setup::{locate, setup};

pub(super) const DIALECT: DialectDescriptor = DialectDescriptor {
    name: DialectName::Dotest,
    flags: flags::OWN_FLAGS,
    root_above: layout::root_above,
    open: |root| Box::new(Dotest { root: root.into(), neighbours: Memo::default() }),
};

struct Dotest {
    /// The suite's `tests` directory.
    root: PathBuf,
    neighbours: Memo<PathBuf, Arc<Neighbours>>,
}

impl Dialect for Dotest {
    fn name(&self) -> DialectName {
        DIALECT.name
    }

    fn title(&self) -> &'static str {
        "the rules of Free Pascal's own suite"
    }

    fn root(&self) -> &Path {
        &self.root
    }

    fn test_filter(&self, suite: &Suite) -> Box<dyn Fn(&Path) -> bool> {
        let directories = layout::test_directories(&self.root, suite);
        Box::new(move |path| layout::is_test(path, &directories))
    }

    fn read(&self, bytes: &[u8], source: &Source) -> ParsedTest {
        header::read(bytes, source)
    }

    fn prerequisites(&self, suite: &Suite, case: &TestCase) -> Vec<Prerequisite> {
        let neighbours = self
            .neighbours
            .get(case.directory(), || Arc::new(prerequisites::list(case.directory())));
        prerequisites::prerequisites(suite, case, &neighbours)
    }
}
