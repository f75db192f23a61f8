//! The keys and bounds that both services have.

use triptime_framing::ethernet::MTU;
use triptime_plugin::{Key, Kind};
use triptime_scl as scl;
use triptime_wire::envelope;

use crate::variant::PubSub;

pub(crate) const APPID: Key = Key::new(
    "appid",
    Kind::Identifier { max: 0xbffe },
    "The APPID. Further streams, and then the answers of a round trip, take the ones that follow",
);

pub(crate) const SIMULATION: Key =
    Key::new("simulation", Kind::Boolean, "The simulation flag, wherever the message has one")
        .or("true");

/// A routed PDU may be sent in fragments.
pub(crate) const MAX_ROUTED_PDU: usize = 8192;

pub(crate) fn longest_pdu(transport: &PubSub) -> usize {
    if transport.is_routed() { MAX_ROUTED_PDU } else { MTU - envelope::HEADER }
}

/// A buffer that no packet outgrows.
pub(crate) fn packet_buffer() -> Vec<u8> {
    Vec::with_capacity(MAX_ROUTED_PDU + 1024)
}

pub(crate) const IDENTITY: Key = Key::new(
    "identity",
    Kind::Choice(&["own", "test"]),
    "Whether a control block keeps its address, APPID and names, or gets others of the same length. By default it keeps them only in the throwaway lab",
);

pub(crate) const FILE_KEYS: [Key; 3] = [scl::KEYS[0], scl::KEYS[1], IDENTITY];
