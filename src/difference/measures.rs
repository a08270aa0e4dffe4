//! Binary size and compile time across two runs.

use super::outliers::times;
use super::{Comparison, Outlier, pair};
use crate::record::Reuse;

const OUTLIERS_SHOWN: usize = 5;

/// New over old, as a geometric mean of the tests' own ratios.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ratio {
    pub value: f64,
    /// It lies beyond what chance and the machine's load explain.
    pub is_significant: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Measures {
    /// Tests that have a binary on both sides, and how many of those are the same.
    pub binaries: usize,
    pub identical: usize,
    pub size: Option<f64>,
    pub size_outliers: Vec<Outlier>,
    pub time: Option<Ratio>,
    /// Some times are from the cache or a saved run, when the machine had another load.
    pub timed_apart: bool,
    pub time_outliers: Vec<Outlier>,
}

impl Measures {
    pub(crate) fn of(comparison: &Comparison) -> Measures {
        let mut measures =
            Measures { timed_apart: !comparison.side_by_side, ..Measures::default() };
        let (mut sizes, mut time_logs) = (Vec::new(), Vec::new());
        for samples in pair(&comparison.old.results, &comparison.new.results).values() {
            let (&[old], &[new]) = (samples.old.as_slice(), samples.new.as_slice()) else {
                continue;
            };
            if let Some((a, b)) = old.binary.as_ref().zip(new.binary.as_ref()) {
                measures.identical += usize::from(a.digest == b.digest);
                sizes.push(Outlier { id: new.id.clone(), old: a.size as f64, new: b.size as f64 });
            }
            if let Some((a, b)) = times(old, new) {
                time_logs.push((b / a).ln());
                measures.timed_apart |= old.reused == Reuse::Build || new.reused == Reuse::Build;
            }
        }
        measures.binaries = sizes.len();
        let total = |of: fn(&Outlier) -> f64| sizes.iter().map(of).sum::<f64>();
        measures.size =
            Some(total(|size| size.new) / total(|size| size.old)).filter(|ratio| ratio.is_finite());
        sizes.retain(|size| size.old != size.new);
        measures.size_outliers = Outlier::largest(sizes, OUTLIERS_SHOWN);
        measures.time = ratio(&time_logs).map(|ratio| Ratio {
            is_significant: ratio.is_significant && !measures.timed_apart,
            ..ratio
        });
        measures.time_outliers = Outlier::largest(comparison.time_outliers.clone(), OUTLIERS_SHOWN);
        measures
    }
}

/// `logs` are the logarithms of the tests' time ratios. The result is significant if it is four
/// standard errors and 5% away from 1, on at least eight tests.
fn ratio(logs: &[f64]) -> Option<Ratio> {
    let count = logs.len() as f64;
    let mean = logs.iter().sum::<f64>() / count;
    let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let noise = (4.0 * (variance / count).sqrt()).max(1.05_f64.ln());
    (!logs.is_empty())
        .then(|| Ratio { value: mean.exp(), is_significant: logs.len() >= 8 && mean.abs() > noise })
}

#[cfg(test)]
mod tests {
    use super::ratio;

    #[test]
    fn a_ratio_is_real_only_beyond_its_noise() {
        let is_significant = |ratios: &[f64], times| {
            ratio(&ratios.repeat(times).iter().map(|r| r.ln()).collect::<Vec<_>>())
                .unwrap()
                .is_significant
        };
        assert!(is_significant(&[1.2, 1.3], 10));
        assert!(!is_significant(&[0.6, 2.4], 10));
        assert!(!is_significant(&[1.02], 1000));
        assert!(!is_significant(&[3.0], 2));
    }
}
