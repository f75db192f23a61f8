//! Message protection over ring, OpenSSL and libsodium. No primitive is written here.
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
    // ring cannot be asked, so the workspace pins this version and a test holds the two together.
    vec![
        ("libsodium", sodium::version()),
        ("openssl", openssl::version::version().to_owned()),
        ("ring", RING_VERSION.to_owned()),
    ]
}

const RING_VERSION: &str = "0.17.14";

#[cfg(test)]
mod tests {
    #[test]
    fn the_recorded_ring_version_is_the_pinned_one() {
        let pin = format!("\nring = \"={}\"\n", super::RING_VERSION);
        assert!(include_str!("../../../../Cargo.toml").contains(&pin));
    }
}
