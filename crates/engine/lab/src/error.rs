/// Why a lab could not be started.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This host does not allow the namespaces. The text says what to change.
    #[error("{0}")]
    HostLacks(String),
    /// The holder or a daemon did not come up, or a step in building the lab failed.
    #[error("{0}")]
    Broken(String),
    /// The kernel refused a change to the lab's network.
    #[error(transparent)]
    Netlink(#[from] rtnetlink::Error),
    /// A system call failed.
    #[error(transparent)]
    System(#[from] nix::Error),
    /// The lab's plan did not pass from the runner to the holder.
    #[error(transparent)]
    Plan(#[from] serde_json::Error),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Wraps a failure with the step that it stopped.
    pub(crate) fn step<E: std::fmt::Display>(step: impl Into<String>) -> impl FnOnce(E) -> Self {
        |cause| Self::Broken(format!("{}: {cause}", step.into()))
    }
}
