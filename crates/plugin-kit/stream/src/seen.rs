//! What an end has seen of its connections, for the evidence.

use serde_json::json;
use triptime_measure::Refusal;
use triptime_plugin::{Details, Evidence};
use triptime_tls::Negotiated;

use crate::{Fault, Hub};

#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) connections: u64,
    pub(crate) resumed: u64,
    pub(crate) negotiated: Option<Negotiated>,
    /// Of one connection.
    pub(crate) handshake_bytes: Option<u64>,
    /// The standing connections' count of octets when their first message went, and their messages.
    pub(crate) traffic: Option<(u64, u64)>,
    /// The octets of each message, from a time when they could still be counted.
    pub(crate) settled_bytes: Option<u64>,
    last_error: Option<String>,
}

impl Seen {
    pub(crate) fn note_fault(&mut self, fault: Fault) {
        // A refusal of our own says more than the alert or the reset that answers the peer's.
        if fault.cause != Refusal::Broken || self.last_error.is_none() {
            self.last_error = Some(fault.text);
        }
    }

    /// Counts a message that is about to be sent.
    pub(crate) fn count_message(&mut self, hub: &Hub) {
        self.traffic.get_or_insert_with(|| (octets(hub), 0)).1 += 1;
    }

    /// On average, for each message on all the standing connections.
    pub(crate) fn bytes_a_message(&self, hub: &Hub) -> Option<u64> {
        let (before, messages) = self.traffic.filter(|_| hub.count() > 0)?;
        Some((octets(hub).checked_sub(before)? + messages / 2) / messages)
    }

    pub(crate) fn evidence(&self, hub: &Hub, is_client: bool, wire_bytes: Option<u64>) -> Evidence {
        let Self { connections, resumed, negotiated, handshake_bytes, last_error, .. } = self;
        let rekeys =
            hub.connections().filter_map(|connection| Some(connection.tls.as_ref()?.rekeys()));
        let certificate = negotiated.as_ref().and_then(|negotiated| negotiated.certificate);
        let fields = [
            ("connections", json!(connections)),
            ("handshake_bytes", json!(handshake_bytes)),
            ("suite", json!(negotiated.as_ref().map(|negotiated| &negotiated.suite))),
            ("tls_version", json!(negotiated.as_ref().map(|negotiated| &negotiated.version))),
            ("group", json!(negotiated.as_ref().and_then(|negotiated| negotiated.group.as_ref()))),
            ("certificate", json!(certificate.map(|kind| kind.name()))),
            ("key_bits", json!(certificate.and_then(|kind| kind.rsa_bits()))),
            ("resumed", json!(negotiated.as_ref().filter(|_| is_client).map(|_| resumed))),
            ("rekeys", json!(rekeys.reduce(|sum, more| sum + more).filter(|_| is_client))),
        ];
        let known = fields.into_iter().filter(|(_, value)| !value.is_null());
        let details = Details::from_iter(known.map(|(name, value)| (name.into(), value)));
        Evidence { wire_bytes, last_error: last_error.clone(), ..details.into() }
    }
}

/// The TCP payload of all its connections so far.
fn octets(hub: &Hub) -> u64 {
    hub.connections().map(|connection| connection.wire_bytes).sum()
}
