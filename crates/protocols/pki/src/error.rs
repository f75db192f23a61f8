/// Why a certificate, a key or a CRL could not be read, made or stored.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The octets are not what was asked for.
    #[error("{0}")]
    Malformed(&'static str),
    /// The file at this path cannot be used, for this cause.
    #[error("cannot read {0}: {1}")]
    Unreadable(std::path::PathBuf, Box<Error>),
    /// A name cannot stand in a certificate, or cannot name a file.
    #[error("{0}")]
    BadName(String),
    /// A file exists already, and is never overwritten.
    #[error("{0}")]
    Exists(String),
    /// No known authority has signed a certificate or a CRL.
    #[error("{0}")]
    NotIssued(String),
    /// A policy names no peer, or has neither an authority nor a pin.
    #[error("this policy would accept anyone")]
    AcceptsAnyone,
    /// A certificate profile has a mistake.
    #[error(transparent)]
    Profile(#[from] triptime_files::Error),
    /// The operating system refused a step.
    #[error("{doing}: {cause}")]
    Failed {
        /// What was being done.
        doing: String,
        /// The system's own error.
        cause: std::io::Error,
    },
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A call into OpenSSL failed.
    #[error(transparent)]
    OpenSsl(#[from] openssl::error::ErrorStack),
    /// A certificate or a CRL is not valid DER.
    #[error(transparent)]
    Der(#[from] triptime_wire::Error),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Wraps an error of the operating system with what was being done.
    pub(crate) fn io<E: Into<std::io::Error>>(doing: impl Into<String>) -> impl FnOnce(E) -> Self {
        |cause| Self::Failed { doing: doing.into(), cause: cause.into() }
    }
}
