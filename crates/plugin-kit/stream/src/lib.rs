//! Endpoints for any protocol over TCP or TLS.
//!
//! A protocol supplies a [`Dialogue`] for each connection, which does no I/O. A [`Hub`] puts
//! dialogues on sockets, behind TLS if the cell has it, and holds peers to its [`Limits`].
//! [`Connected`] makes a whole transport of that, with all four patterns.

mod arrivals;
mod calibration;
mod connection;
mod dialogue;
mod end;
mod fault;
mod hub;
mod revocation;
mod seen;
mod transport;

pub use calibration::TlsCalibration;
pub use connection::Limits;
pub use dialogue::{Dialogue, Phase, Progress, Protocol, Step};
pub use fault::Fault;
pub use hub::{ConnectionId, Event, Hub};
pub use transport::{
    Connected, Family, PORT, USUAL_SIZE, handshakes, other_handshakes, prefer_few_crowds,
    tls_usage, visit,
};
use triptime_measure::Stage;
pub use triptime_tls::Role;

/// The stage in which a dialogue composes what it sends.
pub const ENCODE: Stage = Stage(0);
const PROTECT: Stage = Stage(1);
const VERIFY: Stage = Stage(2);
const DECODE: Stage = Stage(3);
