//! Chooses the results to produce, and groups them into jobs.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{Job, NestedFilter, TestCase, TestId, Work};
use crate::text;

#[derive(Clone, Default)]
pub(crate) struct Selection {
    filters: Vec<String>,
    excludes: Vec<String>,
    /// The values of `--id`. An id without a variant matches every variant.
    pub ids: Vec<String>,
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
    pub(crate) fn new(
        filters: &[std::ffi::OsString],
        excludes: &[std::ffi::OsString],
    ) -> Selection {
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

    /// Whether `--id`, `--filter` and `--exclude` let an id through.
    pub(crate) fn passes(&self, id: &TestId) -> bool {
        let matches_id = |wanted: &String| {
            let is_variant = id
                .as_str()
                .strip_prefix(wanted)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(" ["));
            is_variant || nested_name(wanted, id.as_str()).is_some()
        };
        if !self.ids.is_empty() && !self.ids.iter().any(matches_id) {
            return false;
        } else if self.filters.is_empty() && self.excludes.is_empty() {
            return true;
        }
        let id = folded(id.as_str());
        let kept =
            self.filters.iter().any(|filter| id.contains(filter) || names_subtest(filter, &id));
        (kept || self.filters.is_empty())
            && !self.excludes.iter().any(|exclude| id.contains(exclude))
    }

    /// For a file without test functions, whether it can be selected at all.
    pub(crate) fn may_want(&self, file: &str) -> bool {
        !self.chosen(file, &[None]).is_empty()
    }

    /// In the order of their ids.
    pub(crate) fn jobs(&self, cases: &[Arc<TestCase>]) -> Vec<Job> {
        let mut items = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            let own = case.has_own_result().then_some(None).into_iter();
            let results: Vec<_> =
                own.chain(case.subtests.iter().map(|name| Some(&**name))).collect();
            let chosen = self.chosen(&case.id, &results);
            items.extend(
                chosen.into_iter().map(|(id, subtest, variant)| (id, index, variant, subtest)),
            );
        }
        items.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        items.truncate(self.limit.unwrap_or(usize::MAX));
        items.sort_by(|a, b| (a.1, &a.2).cmp(&(b.1, &b.2)));

        let mut jobs: Vec<Job> = Vec::with_capacity(items.len());
        for (_, index, variant, subtest) in items {
            let case = &cases[index];
            let last = jobs
                .last_mut()
                .filter(|job| Arc::ptr_eq(&job.case, case) && job.variant == variant);
            match (subtest, last.map(|job| &mut job.work)) {
                (Some(subtest), Some(Work::Subtests(names))) => names.push(subtest.into()),
                (subtest, _) => {
                    let work =
                        subtest.map_or(Work::File, |subtest| Work::Subtests(vec![subtest.into()]));
                    jobs.push(Job { case: case.clone(), variant, work, nested: None });
                }
            }
        }
        jobs.iter_mut().for_each(|job| job.nested = self.nested_filter(job));
        jobs
    }

    /// The filter for a job with one test function, if the only `--id` or `--filter` names a
    /// subtest of that function.
    fn nested_filter(&self, job: &Job) -> Option<NestedFilter> {
        let Work::Subtests(names) = &job.work else { return None };
        let [function] = names.as_slice() else { return None };
        let id = job.id(Some(function));
        match (self.ids.as_slice(), self.filters.as_slice()) {
            ([wanted], _) => {
                nested_name(wanted, id.as_str()).map(|name| NestedFilter::Exactly(name.into()))
            }
            ([], [filter]) if !folded(id.as_str()).contains(filter) => {
                let (_, start) = filter.split_once(&format!("{}/", folded(function)))?;
                Some(NestedFilter::StartingWith(start.into()))
            }
            _ => None,
        }
    }

    /// `results` are the file's subtests, and `None` if the file itself is a result.
    fn chosen<'a>(&self, file: &str, results: &[Option<&'a str>]) -> Vec<Item<'a>> {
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
        let mut chosen = Vec::new();
        for variant in variants {
            for &subtest in results {
                let has_failed =
                    |&(failed_subtest, failed_variant): &(Option<&str>, Option<&str>)| {
                        let function = failed_subtest.and_then(|subtest| subtest.split('/').next());
                        // When what failed is not in the source as it is now, the whole file runs.
                        let same_subtest = function == subtest || !results.contains(&function);
                        let same_variant = failed_variant == variant.as_deref()
                            || (failed_variant.is_none() && !self.variants.is_empty());
                        same_subtest && same_variant
                    };
                let id = TestId::new(file, subtest, variant.as_deref());
                if failed.as_ref().is_none_or(|failed| failed.iter().any(has_failed))
                    && self.passes(&id)
                {
                    chosen.push((id, subtest, variant.clone()));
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

/// The `second` of `calc::TestTable/second`, if `id` is that of `calc::TestTable`.
fn nested_name<'a>(wanted: &'a str, id: &str) -> Option<&'a str> {
    let function = id.split(" [").next().filter(|function| function.contains("::"))?;
    wanted.strip_prefix(function)?.strip_prefix('/')?.split(" [").next()
}
