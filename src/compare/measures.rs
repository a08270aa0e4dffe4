//! Binary size and compile time across two runs.

use serde::{Deserialize, Serialize};

use super::{Comparison, Samples, pair};
use crate::model::TestId;
use crate::record::{Reuse, TestResult};

const MOVERS_SHOWN: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mover {
    pub id: TestId,
    pub old: f64,
    pub new: f64,
}

impl Mover {
    pub fn largest(mut movers: Vec<Mover>, count: usize) -> Vec<Mover> {
        movers.sort_by(|a, b| (b.new - b.old).abs().total_cmp(&(a.new - a.old).abs()));
        movers.truncate(count);
        movers
    }
}

/// New over old, as a geometric mean of the tests' own ratios.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub value: f64,
    /// It lies beyond what chance and the machine's moods explain.
    pub is_real: bool,
}

#[derive(Debug, Default)]
pub struct Measures {
    /// Tests that have a binary on both sides, and how many of those are the same.
    pub binaries: usize,
    pub identical: usize,
    pub size: Option<f64>,
    pub size_movers: Vec<Mover>,
    pub time: Option<Ratio>,
    /// Some times are from the cache or a saved run, when the machine was in another mood.
    pub timed_apart: bool,
    pub time_movers: Vec<Mover>,
}

impl Measures {
    pub fn of(comparison: &Comparison) -> Measures {
        let mut measures =
            Measures { timed_apart: !comparison.side_by_side, ..Measures::default() };
        let (mut sizes, mut time_logs) = (Vec::new(), Vec::new());
        for samples in pair(&comparison.old.results, &comparison.new.results).values() {
            let (&[old], &[new]) = (samples.old.as_slice(), samples.new.as_slice()) else {
                continue;
            };
            if let Some((a, b)) = old.binary.as_ref().zip(new.binary.as_ref()) {
                measures.identical += usize::from(a.digest == b.digest);
                sizes.push(Mover { id: new.id.clone(), old: a.size as f64, new: b.size as f64 });
            }
            if let Some((a, b)) = times(old, new) {
                time_logs.push((b / a).ln());
                measures.timed_apart |= old.reused == Reuse::Build || new.reused == Reuse::Build;
            }
        }
        measures.binaries = sizes.len();
        let total = |of: fn(&Mover) -> f64| sizes.iter().map(of).sum::<f64>();
        measures.size =
            Some(total(|size| size.new) / total(|size| size.old)).filter(|ratio| ratio.is_finite());
        sizes.retain(|size| size.old != size.new);
        measures.size_movers = Mover::largest(sizes, MOVERS_SHOWN);
        measures.time = ratio(&time_logs)
            .map(|ratio| Ratio { is_real: ratio.is_real && !measures.timed_apart, ..ratio });
        measures.time_movers = Mover::largest(comparison.time_movers.clone(), MOVERS_SHOWN);
        measures
    }
}

/// Only where both compilers got equally far.
fn times(old: &TestResult, new: &TestResult) -> Option<(f64, f64)> {
    let times = old.compile_ms.zip(new.compile_ms).filter(|(a, b)| *a > 0.0 && *b > 0.0);
    times.filter(|_| old.phase == new.phase)
}

/// Real when it is four standard errors and 5% away from 1, on at least eight tests.
fn ratio(logs: &[f64]) -> Option<Ratio> {
    let count = logs.len() as f64;
    let mean = logs.iter().sum::<f64>() / count;
    let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let noise = (4.0 * (variance / count).sqrt()).max(1.05_f64.ln());
    (!logs.is_empty())
        .then(|| Ratio { value: mean.exp(), is_real: logs.len() >= 8 && mean.abs() > noise })
}

/// A test whose every compile on one side took 30% and 20 ms longer than any on the other.
pub fn time_mover(samples: &Samples) -> Option<Mover> {
    let (first_old, first_new) = (samples.old.first()?, samples.new.first()?);
    times(first_old, first_new)?;
    let range = |side: &[&TestResult]| {
        let times = side.iter().filter_map(|result| result.compile_ms);
        times
            .fold((f64::INFINITY, 0.0_f64), |(least, most), time| (least.min(time), most.max(time)))
    };
    let (old, new) = (range(&samples.old), range(&samples.new));
    let clearly_above = |slow: f64, fast: f64| slow > fast * 1.3 && slow > fast + 20.0;
    (clearly_above(new.0, old.1) || clearly_above(old.0, new.1)).then(|| Mover {
        id: first_new.id.clone(),
        old: old.0,
        new: new.0,
    })
}

#[cfg(test)]
mod tests {
    use super::ratio;

    #[test]
    fn a_ratio_is_real_only_beyond_its_noise() {
        let is_real = |ratios: &[f64], times| {
            ratio(&ratios.repeat(times).iter().map(|r| r.ln()).collect::<Vec<_>>()).unwrap().is_real
        };
        assert!(is_real(&[1.2, 1.3], 10));
        assert!(!is_real(&[0.6, 2.4], 10));
        assert!(!is_real(&[1.02], 1000));
        assert!(!is_real(&[3.0], 2));
    }
}
