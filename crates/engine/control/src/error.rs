/// Why a call to a daemon, or from a caller, failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The daemon has answered that it will not, or could not.
    #[error("{0}")]
    Declined(String),
    /// The daemon has answered that its host cannot do what was asked.
    #[error("{0}")]
    HostLacks(String),
    /// The other side speaks another version of the control API.
    #[error("{0}")]
    OtherVersion(String),
    /// A reply does not belong to its request.
    #[error("{0}")]
    OutOfTurn(String),
    /// The other side closed the connection, or fell silent.
    #[error("{0}")]
    Lost(String),
    /// Connecting or sending took too long.
    #[error("no answer")]
    TimedOut,
    /// A message does not decode.
    #[error("a control message does not decode: {0}")]
    Undecodable(rmp_serde::decode::Error),
    /// A message does not encode.
    #[error(transparent)]
    Unencodable(#[from] rmp_serde::encode::Error),
    /// A certificate is not that of the expected runner or daemon.
    #[error("{0}")]
    BadCertificate(String),
    /// A certificate, a key or a CRL cannot be read.
    #[error(transparent)]
    Credentials(#[from] triptime_pki::Error),
    /// The credentials make no TLS configuration.
    #[error(transparent)]
    Tls(#[from] rustls::Error),
    /// This step failed, for this cause.
    #[error("{0}: {1}")]
    During(String, Box<Error>),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The authorities and CRLs make no verifier.
    #[error(transparent)]
    Verifier(#[from] rustls::client::VerifierBuilderError),
    /// A host's name cannot stand in a certificate.
    #[error(transparent)]
    Name(#[from] rustls::pki_types::InvalidDnsNameError),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Wraps a failure with the step that it stopped.
    pub(crate) fn during<E: Into<Self>>(step: impl Into<String>) -> impl FnOnce(E) -> Self {
        |cause| Self::During(step.into(), Box::new(cause.into()))
    }

    /// The failure itself, without the steps that it stopped.
    pub fn cause(&self) -> &Self {
        if let Self::During(_, cause) = self { cause.cause() } else { self }
    }
}
