/// Why a daemon could not start, or could not do what a caller asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Its configuration has a mistake, or lacks something that was needed.
    #[error("{0}")]
    Configuration(String),
    /// Its configuration does not allow what was asked, or not for this caller.
    #[error("{0}")]
    Forbidden(String),
    /// Another device has a stream's identity, or the daemon could not hear whether one has.
    #[error("{0}")]
    IdentityInUse(String),
    /// It is serving another runner, or has as many jobs as it takes.
    #[error("{0}")]
    Busy(String),
    /// A request names something that does not exist, or comes at the wrong time.
    #[error("{0}")]
    BadRequest(String),
    /// The job that was asked for is not running.
    #[error("its part is not running")]
    JobEnded,
    /// A measurement could not go on.
    #[error("{0}")]
    Broken(String),
    /// This step failed, for this cause.
    #[error("{0}: {1}")]
    During(String, Box<Error>),
    /// A transport or a path element failed.
    #[error("{0}")]
    PlugIn(triptime_plugin::Error),
    /// A call to another daemon failed, or the caller's connection did.
    #[error(transparent)]
    Control(#[from] triptime_control::Error),
    /// A scenario key has a wrong value.
    #[error(transparent)]
    Objection(#[from] triptime_plugin::Objection),
    /// The configuration is not valid TOML.
    #[error(transparent)]
    File(#[from] triptime_files::Error),
    /// A soak's duration or interval is out of range.
    #[error(transparent)]
    Calendar(#[from] triptime_logbook::BadCalendar),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Its `name` is none that a host can have.
    #[error(transparent)]
    Name(#[from] triptime_pki::Error),
    /// A system call failed.
    #[error(transparent)]
    System(#[from] nix::Error),
    /// The wall clock is before 1970.
    #[error(transparent)]
    Clock(#[from] std::time::SystemTimeError),
    /// One of its tasks panicked.
    #[error(transparent)]
    Task(#[from] tokio::task::JoinError),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<triptime_plugin::Error> for Error {
    fn from(cause: triptime_plugin::Error) -> Self {
        Self::PlugIn(cause)
    }
}

impl Error {
    /// Wraps a failure with the step that it stopped.
    pub(crate) fn during<E: Into<Self>>(step: impl Into<String>) -> impl FnOnce(E) -> Self {
        |cause| Self::During(step.into(), Box::new(cause.into()))
    }

    /// Whether this host cannot do what was asked, though nothing is broken.
    pub(crate) fn is_lack_of_host(&self) -> bool {
        matches!(self, Self::PlugIn(triptime_plugin::Error::HostLacks(_)))
    }
}
