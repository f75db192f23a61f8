//! The daemon's control API.
//!
//! A caller sends a [`Request`] and reads [`Reply`]s until a final one. Scenario keys go in and
//! result fields come out; no request names a command or a path.
//!
//! A frame is a 4-octet length and a MessagePack value. The first frame each way is the bare
//! [`VERSION`], in every version, so that builds which differ can say so.

mod channel;
mod client;
mod message;

pub use channel::Channel;
pub use client::{Client, SILENCE};
pub use message::{Block, Captured, EndReport, Notes, Placing, Reply, Request, Role};

/// Raised whenever a message changes in a way that another build would misread.
pub const VERSION: u32 = 2;
