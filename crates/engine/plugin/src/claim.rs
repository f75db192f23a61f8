//! The identities that an end sends under, and how its daemon hears whether someone else has them.

use std::fmt;
use std::net::SocketAddr;

use triptime_measure::Nanos;

use crate::{Group, Result};

/// Where other devices' streams can be heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Among an interface's raw frames.
    Ethernet,
    /// At a multicast group's UDP port.
    Group(SocketAddr),
}

/// What a subscriber knows a stream by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamName {
    /// Where it goes.
    pub destination: Group,
    /// Its protocol's Ethertype and its APPID. `None` for a stream that cannot be read, as an
    /// encrypted one cannot, and which may therefore have any.
    pub application: Option<(u16, u16)>,
}

impl fmt::Display for StreamName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.application {
            Some((_, appid)) => write!(f, "APPID {appid:#06x} to {}", self.destination),
            None => write!(f, "a stream to {} that cannot be read", self.destination),
        }
    }
}

/// The streams of one end of a cell, which no other device may have.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Where they are sent.
    pub place: Place,
    /// Those that this end sends.
    pub own: Vec<StreamName>,
    /// Those that the cell's other ends send, which are no one else's.
    pub of_other_ends: Vec<StreamName>,
    /// The longest that a device with the same settings would be silent.
    pub heartbeat: Nanos,
    /// Begins to listen at a place, on an interface.
    pub listen: fn(Place, &str) -> Result<Box<dyn Listener>>,
}

/// Hears the streams at one place, other than this host's own.
pub trait Listener {
    /// Tells `heard` of each packet since the last call. Returns false if it may have missed some.
    fn drain(&mut self, heard: &mut dyn FnMut(StreamName)) -> Result<bool>;
}
