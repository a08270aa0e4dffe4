//! Puts the cache in front of the build, and in front of the link within it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;

use super::{Cancelled, Planned, build};
use crate::cache::{Cache, Digest, Key, Left, Watched};
use crate::model::{BuildStatus, Built, Placement, Substrings};
use crate::record::Reuse;
use crate::toolchain::{Caching, Link};
use crate::{files, judge, scratch};

struct Linked {
    cpu: Duration,
    reused: Reuse,
    /// `None` when what the linker read is not known.
    watched: Option<Vec<Watched>>,
}

impl Planned<'_> {
    pub(super) fn build_or_reuse(
        &self,
        cache: Option<&Cache>,
    ) -> Result<(Built, Reuse), Cancelled> {
        let (steps, _) = self.plan.phases();
        let afresh = || Ok((self.build(steps)?, Reuse::Nothing));
        let Some((cache, caching)) = cache.zip(self.toolchain.caching()) else { return afresh() };
        let request = self.request();
        let Ok(inputs) = caching.inputs(&request, &cache.fingerprints) else { return afresh() };
        let key = self.key(inputs.key.clone());
        let in_time = |built: &Built| self.timeout().is_none_or(|limit| built.longest_step < limit);
        if let Some(built) = cache.restore(&key, self.work, in_time) {
            return Ok((built, Reuse::Build));
        }

        let began = SystemTime::now();
        let deferrer = caching.link_deferrer(&request);
        let mut steps = steps.to_vec();
        if let Some((option, last)) = deferrer.zip(steps.last_mut()) {
            last.command.args.insert(last.command.args.len() - 1, option.into());
        }
        let mut built = self.build(&steps)?;
        let (mut watched, mut reused) = (Some(Vec::new()), Reuse::Nothing);
        if deferrer.is_some() && built.report.status == BuildStatus::Accepted {
            let link = caching.deferred_link(&request).map(|link| self.link(link, cache, began));
            let Some(linked) = link.transpose()?.flatten() else {
                // Only the compiler's own way of linking gives its own account of a failure.
                _ = scratch::empty(self.work).and_then(|()| build::place(&self.plan.files));
                return afresh();
            };
            built.cpu += linked.cpu;
            built.binary = self.binary_built();
            (watched, reused) = (linked.watched, linked.reused);
        }

        let is_about_the_source = match built.report.status {
            BuildStatus::Accepted => built.binary.is_some() || self.plan.products.is_empty(),
            BuildStatus::Rejected => !built.in_precompile,
            _ => false,
        };
        if is_about_the_source
            && let Some(mut watched) = watched
            && let Ok(revealed) = caching.revealed(&request, &inputs, &built.report)
            && let Some(files) = self.worth_keeping(caching)
            && inputs.are_unchanged()
        {
            watched.extend(revealed);
            cache.store(key, &built, Left { folder: self.work, files, watched, began });
        }
        Ok((built, reused))
    }

    /// Adds the plan to the toolchain's part of the key, without the folders of this run.
    fn key(&self, mut key: Key) -> Digest {
        let portable = |bytes: &[u8]| {
            let (work, run) = (self.work.as_os_str(), self.executor.spool.as_os_str());
            bytes.replace(work.as_encoded_bytes(), "\0").replace(run.as_encoded_bytes(), "\x01")
        };
        for step in self.plan.phases().0 {
            key.add(portable(&step.command.shell_line()));
        }
        for placement in &self.plan.files {
            if let Placement::Write { contents, .. } = placement {
                key.add(contents);
            }
        }
        key.add((self.spec.goal.wants_rejection(), self.executor.options.memory_limit)).digest()
    }

    /// `None` when the link fails.
    fn link(
        &self,
        link: Link,
        cache: &Cache,
        began: SystemTime,
    ) -> Result<Option<Linked>, Cancelled> {
        let known = link.inputs.ok().and_then(|inputs| {
            let shared = cache.fingerprints.digest(&inputs.shared).ok()?;
            Some((Key::of((inputs.own, shared, self.executor.options.memory_limit)), inputs.shared))
        });
        let (key, watched) = known.unzip();
        if let Some(cpu) = key.and_then(|key| cache.restore(&key, self.work, |_| true)) {
            return Ok(Some(Linked { cpu, reused: Reuse::Link, watched }));
        }
        let finished = self.spawn(&link.command, false)?;
        if !finished.succeeded() {
            return Ok(None);
        }
        if let Some(key) = key {
            let left =
                Left { folder: self.work, files: vec![link.product], watched: Vec::new(), began };
            cache.store(key, &finished.cpu, left);
        }
        Ok(Some(Linked { cpu: finished.cpu, reused: Reuse::Nothing, watched }))
    }

    /// What the build left that a later step may need. `None` if it cannot be moved elsewhere.
    fn worth_keeping(&self, caching: &dyn Caching) -> Option<Vec<PathBuf>> {
        let product = self.product();
        let lacks = vec![self.work.as_os_str().as_encoded_bytes().to_vec()];
        let our_folder = Substrings { has: Vec::new(), lacks };
        let mut kept = Vec::new();
        for entry in std::fs::read_dir(self.work).ok()? {
            let entry = entry.ok()?;
            let path = entry.path();
            let was_placed =
                self.plan.files.iter().any(|placement| placement.target().starts_with(&path));
            let is_intermediate =
                caching.intermediates().contains(&files::extension(&path).as_str());
            if Some(&path) == product || !(was_placed || is_intermediate) {
                let is_plain = entry.file_type().ok()?.is_file();
                // A program that knows this folder's name would look for it in the next run too.
                let names_folder =
                    || judge::substrings(&our_folder, [""; 2], std::fs::File::open(&path));
                kept.push((is_plain && names_folder().is_empty()).then_some(path)?);
            }
        }
        Some(kept)
    }
}
