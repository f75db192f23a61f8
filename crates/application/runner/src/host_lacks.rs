//! Tells what a host cannot do from what is broken. Only the first lets an optional test be skipped.

/// The runner's own finding that a host cannot do what a cell asks.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct HostLacks(pub(crate) String);

impl HostLacks {
    /// Whether the runner, a daemon or the lab gave that as the cause of a failure.
    pub(crate) fn explains(failure: &anyhow::Error) -> bool {
        failure.is::<Self>()
            || matches!(failure.downcast_ref(), Some(triptime_control::Error::HostLacks(_)))
            || matches!(failure.downcast_ref(), Some(triptime_lab::Error::HostLacks(_)))
    }
}
