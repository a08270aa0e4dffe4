//! What a run and a comparison both need: the selected jobs, the resources, and the outputs.

mod arrangement;
mod local;
pub(crate) mod publish;
mod resources;
pub(crate) mod selected;
mod status;

pub(crate) use arrangement::{Arrangement, preview};
pub(crate) use local::run_locally;
pub(crate) use publish::Publisher;
pub(crate) use resources::{Session, run_tasks};
pub(crate) use selected::SelectedJobs;
pub(crate) use status::Status;
