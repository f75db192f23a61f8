//! What all connections share.

use triptime_transport::Registry;

use crate::Config;
use crate::jobs::Jobs;
use crate::timekeeping::Timekeeper;

pub(crate) struct Daemon {
    pub(crate) config: Config,
    pub(crate) registry: Registry,
    pub(crate) jobs: Jobs,
    pub(crate) timekeeper: Timekeeper,
}
