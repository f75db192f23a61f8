//! The traits that transports and path elements implement.
//!
//! A [`Transport`] supplies the two ends of a path, and a [`PathElement`] something between them.
//! Each declares its scenario [`Key`]s. Nothing else in triptime knows one from another.

mod calibration;
mod claim;
mod element;
mod emission;
mod endpoint;
mod error;
mod evidence;
mod flow;
mod group_key;
mod key_service;
pub mod keys;
mod registry;
pub mod relay_view;
mod site;
pub mod station;
mod transport;

pub use calibration::{Calibration, Rehearsal};
pub use claim::{Claim, Listener, Place, StreamName};
pub use element::{
    Arrangement, Assessment, ElementBlock, ElementPlan, ElementReport, ElementSetup, Figures,
    Forwarder, HostRole, LinkLoss, PathElement, Reach, Tail,
};
pub use emission::{Emission, Group, Role, TakenNumbers};
pub use endpoint::{Challenge, Endpoint, Interest, Publisher, Renewal};
pub use error::{Error, Result};
pub use evidence::{Details, Evidence, LoadedLibrary};
pub use flow::{Flow, PacketRate, Repeats, Timing};
pub use group_key::{GroupKey, KeySource};
pub use key_service::{KeyHolder, KeyRole, KeyServicePlan};
pub use registry::Registry;
pub use site::{Addresses, JobNetwork, RouterLinks, Site};
pub use transport::{
    Delivery, Description, Ends, Implementation, Keying, Layer, LiveSafety, Planning, RoundTrips,
    Setup, Transport, TransportPlan,
};
pub use triptime_framing::packet::{Encapsulation, FRAMING, Packet};
pub use triptime_settings::{
    BitRate, Credentials, FromValue, Key, Kind, Objection, Params, Scheme, Secret, Secrets,
    SecurityProperties, Value, names, nearest, variant,
};
