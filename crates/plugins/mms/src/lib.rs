//! The MMS transport: an IEC 61850 client and server.
//!
//! Nothing here does I/O. A [`Client`] and a [`Server`] are handed octets and the time, and append
//! octets; `triptime-stream` puts them on TCP or TLS.

mod authentication;
mod client;
mod control;
mod device;
mod framing;
mod ied;
mod measured;
mod model;
mod report_buffer;
mod reporting;
mod server;
mod services;

pub use authentication::{Authenticator, Signing};
pub use client::{Calling, Client, Incoming};
pub use device::MmsClient;
pub use framing::MAX_PDU;
pub use ied::Ied;
pub use measured::Mms;
pub use server::{Server, SharedIed};
