//! Divides jobs among machines. The division depends on nothing but the sorted selection
//! and the timings that every machine is given.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

use rayon::prelude::*;

use crate::discover::Suite;
use crate::model::Job;
use crate::record::Record;

/// The shard of each job, counting from 1.
pub(crate) fn assign(
    jobs: &[Job],
    suite: &Suite,
    timings: Option<&Record>,
    count: usize,
) -> Vec<usize> {
    let results = timings.iter().flat_map(|record| &record.results);
    let known: HashMap<_, _> =
        results.map(|result| (&result.id, (result.duration_ms * 1e3) as u32)).collect();
    let typical =
        known.values().map(|micros| u64::from(*micros)).sum::<u64>() / known.len().max(1) as u64;
    let cost = |job: &Job| {
        job.ids().iter().map(|id| known.get(id).map_or(typical, |m| u64::from(*m)).max(1)).sum()
    };

    let needs = |job: &Job| {
        suite.prerequisites(&job.case).into_iter().map(|earlier| earlier.case.id).collect()
    };
    let needs: Vec<Vec<String>> = jobs.par_iter().map(needs).collect();
    let groups =
        groups(jobs.iter().map(|job| job.case.id.as_str()).zip(needs.iter().map(Vec::as_slice)));
    divide(&groups, &jobs.iter().map(cost).collect::<Vec<_>>(), count)
}

/// For each job, the index of the first job in its group. A group must run on one shard: it is the
/// tests that prerequisites connect, with all their variants.
fn groups<'a>(jobs: impl Iterator<Item = (&'a str, &'a [String])> + Clone) -> Vec<usize> {
    let mut leaders: HashMap<&str, &str> = HashMap::new();
    let leader = |leaders: &HashMap<&'a str, &'a str>, mut file: &'a str| {
        while let Some(next) = leaders.get(file).filter(|next| **next != file) {
            file = next;
        }
        file
    };
    for (file, needed) in
        jobs.clone().flat_map(|(file, needs)| needs.iter().map(move |needed| (file, needed)))
    {
        let (a, b) = (leader(&leaders, file), leader(&leaders, needed));
        leaders.extend([(a, b), (b, b)]);
    }
    let mut firsts = HashMap::new();
    // Variants of one source stay together too, since two shards could run them at once in one
    // directory.
    let group = |(index, (file, _)): (usize, (&'a str, _))| {
        *firsts.entry(leader(&leaders, file)).or_insert(index)
    };
    jobs.enumerate().map(group).collect()
}

/// The costliest group first, each to the shard that has least so far.
fn divide(groups: &[usize], costs: &[u64], count: usize) -> Vec<usize> {
    let mut totals: BTreeMap<usize, u64> = BTreeMap::new();
    groups.iter().zip(costs).for_each(|(group, cost)| *totals.entry(*group).or_default() += cost);
    let mut by_cost: Vec<_> = totals.into_iter().collect();
    by_cost.sort_by_key(|&(_, cost)| Reverse(cost));

    let mut loads: BinaryHeap<_> = (1..=count).map(|shard| Reverse((0, shard))).collect();
    let mut shards = vec![0; groups.len()];
    for (group, cost) in by_cost {
        if let Some(mut lightest) = loads.peek_mut() {
            shards[group] = lightest.0.1;
            lightest.0.0 += cost;
        }
    }
    groups.iter().map(|group| shards[*group]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn shards_partition_any_suite_evenly_and_keep_dependants_together(
            tests in prop::collection::vec((1..1000_u64, prop::option::weighted(0.1, 0..80_usize)), 0..80),
            count in 1..20_usize,
        ) {
            let files: Vec<_> = (0..tests.len()).map(|index| index.to_string()).collect();
            let needs: Vec<Vec<_>> = tests.iter().map(|(_, need)| need.iter().map(usize::to_string).collect()).collect();
            let costs: Vec<_> = tests.iter().map(|(cost, _)| *cost).collect();
            let groups = groups(files.iter().map(String::as_str).zip(needs.iter().map(Vec::as_slice)));
            let shards = divide(&groups, &costs, count);

            prop_assert_eq!(shards.len(), tests.len());
            prop_assert!(shards.iter().all(|shard| (1..=count).contains(shard)));
            for (index, (_, need)) in tests.iter().enumerate() {
                prop_assert!(need.and_then(|need| shards.get(need)).is_none_or(|shard| *shard == shards[index]));
            }
            let load = |of: &[usize], which| of.iter().zip(&costs).filter(|(o, _)| **o == which).map(|(_, c)| c).sum::<u64>();
            let largest_group = groups.iter().map(|group| load(&groups, *group)).max().unwrap_or(0);
            let loads: Vec<_> = (1..=count).map(|shard| load(&shards, shard)).collect();
            prop_assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= largest_group);
        }
    }
}
