//! Mutual TLS over OpenSSL and rustls, without I/O.
//!
//! A cell's keys give a [`Policy`], that gives each end a [`Context`], and that makes a [`Session`]
//! for each connection. A session is handed octets and appends octets; it never sees a socket.

mod context;
mod credentials;
mod error;
mod factory;
mod ffi;
mod keys;
mod policy;
mod resolve;
mod role;
mod schemes;
mod session;
mod suite;
mod with_openssl;
mod with_rustls;

pub use context::{Context, CrlLoader};
pub use credentials::{PemFiles, own_certificates};
pub use error::{Error, Result};
pub use keys::{CRL_FILE, KEYS};
pub use policy::{LONGEST_RECORD, Policy};
pub use resolve::Usage;
pub use role::Role;
pub use session::{Negotiated, Session};

/// Why a session cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct SessionError {
    /// What kind of failure it is.
    pub cause: Cause,
    /// The failure, in words.
    pub text: String,
}

/// The kinds of failure of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A record's tag was wrong.
    BadTag,
    /// The peer's certificate was refused.
    Untrusted,
    /// The peer broke the protocol, sent an alert, or closed the session.
    Broken,
}

impl SessionError {
    /// An error with this cause.
    pub fn new(cause: Cause, text: impl Into<String>) -> Self {
        Self { cause, text: text.into() }
    }
}

/// rustls cannot be asked, so the workspace pins this version and a test holds the two together.
const RUSTLS_VERSION: &str = "0.23.49";

/// The libraries behind the backends, with their versions.
pub fn libraries() -> Vec<(&'static str, String)> {
    vec![("openssl", openssl::version::version().to_owned()), ("rustls", RUSTLS_VERSION.to_owned())]
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_recorded_rustls_version_is_the_pinned_one() {
        let pin = format!("\nrustls = {{ version = \"={}\"", super::RUSTLS_VERSION);
        assert!(include_str!("../../../../Cargo.toml").contains(&pin));
    }
}
