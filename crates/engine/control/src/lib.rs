//! The daemon's control API.
//!
//! A caller sends a [`Request`] and reads [`Reply`]s until a final one. Scenario keys go in and
//! result fields come out; no request names a command or a path.
//!
//! A frame is a 4-octet length and a MessagePack value. The first frame each way is the bare
//! [`VERSION`], in every version, so that builds which differ can say so.

mod channel;
mod client;
mod error;
mod message;
mod tls;

pub use channel::Channel;
pub use client::{Client, DaemonAddress, SILENCE};
pub use error::{Error, Result};
pub use message::{
    About, Assignment, Block, Captured, CpuAssignment, EndReport, Enquiry, JobId, Notes, Peer,
    Reply, Request, SoakAssignment,
};
pub use tls::{Caller, TlsIdentity};

/// Raised whenever another build would misread a message or a lab's configuration, or refuse a key
/// that every cell of a transport now has.
pub const VERSION: u32 = 6;
