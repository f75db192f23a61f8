//! Addressing and sockets of the connectionless transports: raw Ethernet, and UDP.
//!
//! A [`Medium`] declares the keys, an [`Addressing`] is a cell's values for them, and a [`Link`] is
//! one end's use of its site's sockets. A transport that keeps to these runs over either.

mod addressing;
mod ethernet;
mod link;
mod overhearing;
mod packet;
mod stamping;
mod udp;

pub use crate::addressing::{Addressing, Medium, Target};
pub use crate::link::Link;
pub use crate::overhearing::Overhearing;
pub use crate::packet::{Arrival, BACKGROUND_PRIORITY, Body, Sender};
