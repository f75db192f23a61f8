//! What lies between substations, for a kernel without netem or multicast routing: a slow link, and
//! routers.
//!
//! Each is a path element with a packet socket on either side. A `Line` and the forwarding of a
//! packet do no I/O, and are tested in virtual time.

mod history;
mod line;
mod link;
mod link_settings;
mod luck;
mod router;
mod trace;

pub use link::Link;
pub use router::Router;
pub use trace::Trace;
