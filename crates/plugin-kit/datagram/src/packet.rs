//! What is sent and received.

use triptime_framing::ethernet::Frame;
use triptime_plugin::{Key, Kind, names};

/// For a transport that sends as [`Sender::Background`].
pub const BACKGROUND_PRIORITY: Key = Key::new(
    names::BACKGROUND_PRIORITY,
    Kind::Integer(0, 7),
    "The 802.1Q priority of the background load, or over UDP the three highest bits of its DSCP. By default it has that of the measured stream",
);

/// Who a packet seems to come from. Background traffic has a source address or port of its own, so
/// that even a packet which cannot be read is kept out of the measured stream's ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// This end.
    Own,
    /// Some other device.
    Background,
}

/// What a packet holds.
pub enum Body<'a> {
    /// A frame for the cell's destination.
    Frame(Frame<'a>),
    /// A UDP payload, which may be decrypted in place.
    Datagram(&'a mut [u8]),
}

/// A received packet.
pub struct Arrival<'a> {
    /// What it holds.
    pub body: Body<'a>,
    /// Whether it was sent as [`Sender::Background`].
    pub is_background: bool,
    /// Over UDP: which of the site's other ends sent it.
    pub peer: Option<usize>,
}
