//! The traits that transports and path elements implement.
//!
//! A [`Transport`] supplies the two ends of a path, and a [`PathElement`] something between them.
//! Each declares its scenario [`Key`]s. Nothing else in triptime knows one from another.

mod element;
mod endpoint;
mod key;
pub mod keys;
mod params;
mod plugin;
mod registry;
mod secret;
mod site;

pub use element::{Forwarder, PathElement};
pub use endpoint::{Challenge, Endpoint, Evidence, Interest, Publisher};
pub use key::{Key, Kind, nearest};
pub use params::{FromValue, Objection, Params, Value};
pub use plugin::{Profile, Setup, Transport};
pub use registry::Registry;
pub use secret::{Credentials, Secret, Secrets};
pub use site::{Addresses, Site};
