//! Group keys by GDOI (RFC 6407), with the policies for IEC 61850 of RFC 8052.
//!
//! A [`Server`] and a [`Member`] are handed the time and datagrams, and do no I/O. A member registers
//! in ten datagrams: six of IKEv1's main mode, and four of GROUPKEY-PULL. After that it pulls each new
//! key, or the server pushes it.
//!
//! | Module | Job |
//! |---|---|
//! | `isakmp`, `proposal`, `policy`, `stream` | The octets of messages and payloads |
//! | `cipher`, `key_exchange`, `credentials` | Calls into OpenSSL |
//! | `main_mode`, `association`, `pull`, `push` | Both sides of each exchange, without timers |
//! | `member`, `server`, `group` | Who is admitted, what is repeated, and when keys change |
//! | `lab`, `simulation` | Throwaway certificates; a server and its members in virtual time |
//!
//! No input makes it panic. A datagram that is dropped changes no state, unless it is answered with a refusal.

mod association;
mod cipher;
mod credentials;
mod error;
#[doc(hidden)]
pub mod fuzzing;
mod group;
mod isakmp;
mod key_exchange;
mod lab;
mod main_mode;
mod member;
mod policy;
mod proposal;
mod pull;
mod push;
mod server;
mod simulation;
mod stream;
#[cfg(test)]
mod tests;

pub use credentials::Credentials;
pub use error::{Error, Notification, Result};
pub use group::GroupSettings;
pub use key_exchange::DhGroup;
pub use lab::LabAuthority;
pub use member::{Member, MemberEvent, MemberSettings, Step};
pub use policy::{Algorithm, TrafficKey};
pub use server::{HALF_OPEN_FOR, MOST_HALF_OPEN, Server, ServerEvent, ServerSettings};
pub use simulation::{Flight, Simulation};
pub use stream::{Destination, Stream};

/// The UDP port of a key server.
pub const PORT: u16 = 848;
