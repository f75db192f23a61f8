//! The traits that transports and path elements implement.
//!
//! A [`Transport`] supplies the two ends of a path, and a [`PathElement`] something between them.
//! Each declares its scenario [`Key`]s. Nothing else in triptime knows one from another.

mod bit_rate;
mod claim;
mod element;
mod emission;
mod endpoint;
mod group_key;
mod key;
pub mod keys;
mod objection;
mod params;
mod plugin;
mod registry;
mod secret;
mod site;
mod standing;
mod traffic;
mod value;

pub use bit_rate::BitRate;
pub use claim::{Claim, Listener, Place, StreamName};
pub use element::{
    Assessment, Duty, Figures, Forwarder, LinkLoss, Passage, PathElement, Post, Stretch, Turn,
};
pub use emission::{Emission, Group, Role, Taken};
pub use endpoint::{Challenge, Endpoint, Evidence, Interest, Publisher};
pub use group_key::{GroupKey, KeySource};
pub use key::{Key, Kind, nearest};
pub use objection::Objection;
pub use params::Params;
pub use plugin::{Device, Layer, Profile, RoundTrips, Setup, Transport};
pub use registry::Registry;
pub use secret::{Credentials, Secret, Secrets};
pub use site::{Addresses, Ground, HostLacks, Junction, Site};
pub use standing::Standing;
pub use traffic::{Flow, Repeats, Traffic};
pub use triptime_wire::packet::{Encapsulation, FRAMING, Packet};
pub use value::{FromValue, Value};
