//! Turns two runs into their differences. It only reads results.

mod behaviour;
mod comparison;
mod kind;
mod measures;
mod outliers;
mod samples;

pub(crate) use comparison::Comparison;
pub(crate) use kind::{Difference, Kind, difference, reruns_needed};
pub(crate) use measures::Measures;
pub(crate) use outliers::{Outlier, time_outlier};
pub(crate) use samples::{Samples, pair};
