/// Why libiec61850 could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The library is not installed, or lacks a function.
    #[error(transparent)]
    Missing(#[from] crate::Missing),
    /// It does not take a certificate, key or CRL.
    #[error("{0}")]
    Unreadable(String),
    /// One of its functions reported a failure.
    #[error("{0}")]
    Failed(String),
    /// A text has a zero octet, which C cannot hold.
    #[error(transparent)]
    Text(#[from] std::ffi::NulError),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
