//! Certificates, CRLs and the policy that accepts a peer.

pub mod cache;
mod error;
mod issue;
mod key;
pub mod lab;
pub mod load;
mod profile;
mod store;
mod trust;

pub use error::{Error, Result};
pub use issue::Identity;
pub use key::KeyKind;
pub use profile::Profile;
pub use store::Store;
pub use trust::{Trust, describe};
