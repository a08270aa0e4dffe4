//! Tests whose size or compile time differs between the two sides.

use serde::{Deserialize, Serialize};

use super::Samples;
use crate::model::TestId;
use crate::record::TestResult;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outlier {
    pub id: TestId,
    pub old: f64,
    pub new: f64,
}

impl Outlier {
    pub(crate) fn largest(mut outliers: Vec<Outlier>, count: usize) -> Vec<Outlier> {
        outliers.sort_by(|a, b| (b.new - b.old).abs().total_cmp(&(a.new - a.old).abs()));
        outliers.truncate(count);
        outliers
    }
}

/// The two compile times, if both sides have one and ended in the same phase.
pub(super) fn times(old: &TestResult, new: &TestResult) -> Option<(f64, f64)> {
    let times = old.compile_ms.zip(new.compile_ms).filter(|(a, b)| *a > 0.0 && *b > 0.0);
    times.filter(|_| old.phase == new.phase)
}

/// A test whose every compile on one side took 30% and 20 ms longer than any on the other.
pub(crate) fn time_outlier(samples: &Samples) -> Option<Outlier> {
    let (first_old, first_new) = (samples.old.first()?, samples.new.first()?);
    times(first_old, first_new)?;
    let range = |side: &[&TestResult]| {
        let times = side.iter().filter_map(|result| result.compile_ms);
        times
            .fold((f64::INFINITY, 0.0_f64), |(least, most), time| (least.min(time), most.max(time)))
    };
    let (old, new) = (range(&samples.old), range(&samples.new));
    let clearly_above = |slow: f64, fast: f64| slow > fast * 1.3 && slow > fast + 20.0;
    (clearly_above(new.0, old.1) || clearly_above(old.0, new.1)).then(|| Outlier {
        id: first_new.id.clone(),
        old: old.0,
        new: new.0,
    })
}
