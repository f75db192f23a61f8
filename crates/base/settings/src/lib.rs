//! Settings that people type: a [`Key`] says what values it takes, and [`Params`] holds checked ones.
//!
//! A library describes its settings with these types, and knows nothing of the files that they come from.

mod bit_rate;
mod key;
pub mod names;
mod objection;
mod params;
mod scheme;
mod secret;
mod security_properties;
mod value;

pub use bit_rate::BitRate;
pub use key::{Key, Kind, nearest, variant};
pub use objection::Objection;
pub use params::Params;
pub use scheme::Scheme;
pub use secret::{Credentials, MissingCredential, Secret, Secrets};
pub use security_properties::SecurityProperties;
pub use value::{FromValue, Value};
