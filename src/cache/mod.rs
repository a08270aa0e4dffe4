//! The cache of builds and links. It never holds a verdict.
//!
//! An entry is found by its commands and environment. It is valid while everything that those
//! commands were observed to read, look for or list is as it was. Nothing here knows a compiler.

mod entries;
mod input;
mod policy;
mod recorder;
mod store;
mod upkeep;

pub(crate) use entries::{Artifacts, Cache, DEFAULT_SIZE, Settings};
pub(crate) use input::{Aspect, Input};
pub(crate) use policy::{Observing, Policy, Recording};
pub(crate) use recorder::{Recorder, mentions_date_macro};
pub(crate) use upkeep::{Usage, clear, usage};
