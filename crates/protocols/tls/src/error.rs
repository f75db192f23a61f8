/// Why TLS could not be set up. A session that fails gives a [`SessionError`](crate::SessionError).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A certificate or a key does not suit the policy.
    #[error("{0}")]
    BadCredentials(&'static str),
    /// The credentials lack a file that the policy needs.
    #[error(transparent)]
    MissingCredential(#[from] triptime_settings::MissingCredential),
    /// A handshake did not settle on what the policy names.
    #[error("{0}")]
    NotAsNamed(String),
    /// A certificate, a key or a CRL could not be read or made.
    #[error(transparent)]
    Pki(#[from] triptime_pki::Error),
    /// A call into rustls failed.
    #[error(transparent)]
    Rustls(#[from] rustls::Error),
    /// A call into OpenSSL failed.
    #[error(transparent)]
    OpenSsl(#[from] openssl::error::ErrorStack),
    /// The authorities and CRLs make no verifier.
    #[error(transparent)]
    Verifier(#[from] rustls::client::VerifierBuilderError),
    /// A scenario key has a wrong value.
    #[error(transparent)]
    Objection(#[from] triptime_settings::Objection),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
