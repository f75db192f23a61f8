//! Mutual TLS over OpenSSL and rustls, without I/O.
//!
//! A cell's keys give a [`Policy`], that gives each end a [`Context`], and that makes a [`Session`]
//! for each connection. A session is handed octets and appends octets; it never sees a socket.

mod context;
mod credentials;
mod factory;
mod ffi;
mod keys;
mod policy;
mod resolve;
mod role;
mod session;
mod suite;
mod with_openssl;
mod with_rustls;

use triptime_measure::Refusal;

pub use context::Context;
pub use credentials::PemFiles;
pub use keys::KEYS;
pub use policy::Policy;
pub use role::Role;
pub use session::{Negotiated, Session};

/// Why a connection cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Fault {
    /// How the ledger counts it.
    pub cause: Refusal,
    /// In words.
    pub text: String,
}

impl Fault {
    /// A fault with this cause.
    pub fn new(cause: Refusal, text: impl Into<String>) -> Self {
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
        assert!(include_str!("../../../Cargo.toml").contains(&pin));
    }
}
