//! Chooses the results to produce, and groups them into jobs.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{Job, TestCase, TestId, Work};
use crate::text;

#[derive(Clone, Default)]
pub struct Selection {
    filters: Vec<String>,
    excludes: Vec<String>,
    pub limit: Option<usize>,
    pub variants: Vec<Arc<str>>,
    /// For `--only-failed`.
    pub only: Option<BTreeSet<TestId>>,
}

/// One chosen result: its id, its test function and its variant.
type Item<'a> = (TestId, Option<&'a str>, Option<Arc<str>>);

/// Filters ignore letter case, and take `\` for `/`.
fn folded(text: &str) -> String {
    text.to_lowercase().replace('\\', "/")
}

impl Selection {
    pub fn new(filters: &[std::ffi::OsString], excludes: &[std::ffi::OsString]) -> Selection {
        let fold =
            |written: &std::ffi::OsString| folded(&text::one_line(written.as_encoded_bytes()));
        // An empty `--exclude=$UNSET` excludes nothing, as in the Pascal testtool.
        let excludes = excludes.iter().filter(|exclude| !exclude.is_empty());
        Selection {
            filters: filters.iter().map(fold).collect(),
            excludes: excludes.map(fold).collect(),
            ..Selection::default()
        }
    }

    /// Whether `--filter` and `--exclude` let an id through.
    pub fn passes(&self, id: &TestId) -> bool {
        if self.filters.is_empty() && self.excludes.is_empty() {
            return true;
        }
        let id = folded(id.as_str());
        let kept =
            self.filters.iter().any(|filter| id.contains(filter) || names_subtest(filter, &id));
        (kept || self.filters.is_empty())
            && !self.excludes.iter().any(|exclude| id.contains(exclude))
    }

    /// For a file without test functions, whether it can be selected at all.
    pub fn may_want(&self, file: &str) -> bool {
        !self.chosen(file, &[], true).is_empty()
    }

    /// In the order of their ids.
    pub fn jobs(&self, cases: &[Arc<TestCase>]) -> Vec<Job> {
        let mut items = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            let chosen = self.chosen(&case.id, &case.parts, case.has_own_result());
            items.extend(chosen.into_iter().map(|(id, part, variant)| (id, index, variant, part)));
        }
        items.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        items.truncate(self.limit.unwrap_or(usize::MAX));
        items.sort_by(|a, b| (a.1, &a.2).cmp(&(b.1, &b.2)));

        let mut jobs: Vec<Job> = Vec::with_capacity(items.len());
        for (_, index, variant, part) in items {
            let case = &cases[index];
            let last = jobs
                .last_mut()
                .filter(|job| Arc::ptr_eq(&job.case, case) && job.variant == variant);
            match (part, last.map(|job| &mut job.work)) {
                (Some(part), Some(Work::Parts(names))) => names.push(part.into()),
                (part, _) => {
                    let work = part.map_or(Work::File, |part| Work::Parts(vec![part.into()]));
                    jobs.push(Job { case: case.clone(), variant, work });
                }
            }
        }
        jobs
    }

    fn chosen<'a>(&self, file: &str, parts: &'a [String], own_result: bool) -> Vec<Item<'a>> {
        let failed: Option<Vec<_>> = self.only.as_ref().map(|only| {
            let from_here = only.range(TestId::new(file, None, None)..);
            from_here
                .take_while(|id| id.as_str().starts_with(file))
                .filter_map(|id| id.within(file))
                .collect()
        });
        let variants: BTreeSet<Option<Arc<str>>> = match &failed {
            _ if !self.variants.is_empty() => self.variants.iter().cloned().map(Some).collect(),
            // A failure names its variant, so `--only-failed` needs no `--variant`.
            Some(failed) => failed.iter().map(|(_, variant)| variant.map(Arc::from)).collect(),
            None => [None].into(),
        };
        let all_parts = || {
            own_result
                .then_some(None)
                .into_iter()
                .chain(parts.iter().map(|part| Some(part.as_str())))
        };
        let mut chosen = Vec::new();
        for variant in variants {
            for part in all_parts() {
                let has_failed = |&(failed_part, failed_variant): &(Option<&str>, Option<&str>)| {
                    let function = failed_part.and_then(|part| part.split('/').next());
                    // When what failed is not in the source as it is now, the whole file runs.
                    let same_part = function == part || all_parts().all(|part| part != function);
                    let same_variant = failed_variant == variant.as_deref()
                        || (failed_variant.is_none() && !self.variants.is_empty());
                    same_part && same_variant
                };
                let id = TestId::new(file, part, variant.as_deref());
                if failed.as_ref().is_none_or(|failed| failed.iter().any(has_failed))
                    && self.passes(&id)
                {
                    chosen.push((id, part, variant.clone()));
                }
            }
        }
        chosen
    }
}

/// Subtests are known only once they run, so `calc::TestTable/second` selects `calc::TestTable`.
fn names_subtest(filter: &str, id: &str) -> bool {
    let Some((_, function)) = id.split(" [").next().and_then(|id| id.rsplit_once("::")) else {
        return false;
    };
    let wanted = format!("{function}/");
    filter.find(&wanted).is_some_and(|at| id.contains(&filter[..at + function.len()]))
}
