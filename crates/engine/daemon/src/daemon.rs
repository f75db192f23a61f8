//! What all connections share.

use std::sync::Arc;

use triptime_plugin::Registry;
use triptime_sys::allowance::Allowance;

use crate::Config;
use crate::jobs::Jobs;
use crate::lookout::Lookout;
use crate::timekeeping::Timekeeper;

pub(crate) struct Daemon {
    pub(crate) config: Config,
    pub(crate) registry: Registry,
    pub(crate) jobs: Jobs,
    pub(crate) timekeeper: Timekeeper,
    pub(crate) lookout: Lookout,
    /// `None` if `allow.rate` is infinite.
    pub(crate) allowance: Option<Arc<Allowance>>,
}
