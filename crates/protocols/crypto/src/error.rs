/// Why a cryptographic operation could not be done. A wrong tag is no error, but a verdict.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A key is of the wrong kind, length or format.
    #[error("{0}")]
    BadKey(String),
    /// The credentials lack a key that the scheme needs.
    #[error(transparent)]
    MissingKey(#[from] triptime_settings::MissingCredential),
    /// The scheme has no such operation.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A library or the system's random generator cannot be used.
    #[error("{0}")]
    Unavailable(&'static str),
    /// An algorithm does not reproduce its published vector.
    #[error("{0}")]
    WrongAnswer(String),
    /// A library reported a failure without a cause.
    #[error("{0}")]
    Backend(&'static str),
    /// A call into OpenSSL failed.
    #[error(transparent)]
    OpenSsl(#[from] openssl::error::ErrorStack),
    /// A key or a nonce has the wrong length.
    #[error(transparent)]
    Length(#[from] std::array::TryFromSliceError),
    /// A scenario key has a wrong value.
    #[error(transparent)]
    Objection(#[from] triptime_settings::Objection),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
