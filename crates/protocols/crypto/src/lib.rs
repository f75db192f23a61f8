//! Message protection over OpenSSL, ring, RustCrypto and libsodium. No primitive is written here.
//!
//! A [`Protection`] is what a cell's keys ask for. It makes a [`Protector`] and a [`Verifier`],
//! which expand their key once, off the measured path. The symmetric schemes then never allocate.

mod algorithm;
mod error;
mod key;
mod keychain;
mod openssl_hmac;
pub mod packet;
mod primitive;
mod protection;
mod rustcrypto;
mod signature;
mod sodium;
mod symmetric;
mod tagging;

pub use algorithm::{Algorithm, Backend};
pub use error::{Error, Result};
pub use key::randomize;
pub use keychain::Keychain;
pub use primitive::{COMPUTATION_KEYS, Pass, Primitive};
pub use protection::{KEY_FILE, KEYS, Protection};
pub use tagging::{Iv, Protector, Rekey, Verifier};

/// The libraries behind the backends, with their versions.
pub fn libraries() -> Vec<(&'static str, String)> {
    vec![
        ("libsodium", sodium::version()),
        ("openssl", openssl::version::version().to_owned()),
        ("ring", RING_VERSION.to_owned()),
        (
            "rustcrypto",
            RUSTCRYPTO_VERSIONS.map(|(name, version)| format!("{name} {version}")).join(", "),
        ),
    ]
}

// These libraries cannot be asked for their versions, so a test holds them to the lock file.
const RING_VERSION: &str = "0.17.14";
const RUSTCRYPTO_VERSIONS: [(&str, &str); 3] =
    [("aes-gcm", "0.11.1"), ("hmac", "0.13.0"), ("sha2", "0.11.3")];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recorded_versions_are_the_locked_ones() {
        for (name, version) in RUSTCRYPTO_VERSIONS.into_iter().chain([("ring", RING_VERSION)]) {
            let entry = format!("name = \"{name}\"\nversion = \"{version}\"");
            assert!(include_str!("../../../../Cargo.lock").contains(&entry), "{entry}");
        }
    }
}
