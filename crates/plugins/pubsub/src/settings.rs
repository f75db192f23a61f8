//! The scenario keys of the four transports, and a cell's values for them.

use triptime_crypto::Protection;
use triptime_datagram::Addressing;
use triptime_framing::ethernet::MTU;
use triptime_membership::Membership;
use triptime_plugin::keys::{PATTERN, Pattern, SUBSCRIBERS};
use triptime_plugin::{Flow, Key, Objection, Params, Secrets};
use triptime_wire::envelope::Service;

use crate::content::Content;
use crate::flows::{self, UntimedFlow};
use crate::keys::{FILE_KEYS, SIMULATION, longest_pdu};
use crate::rollover::{ROLLOVER_KEYS, Rollover};
use crate::variant::PubSub;
use crate::wrapping::{self, Wrapping};
use crate::{goose, sv};

pub(crate) fn keys(transport: &PubSub) -> Vec<Key> {
    let (most, session) =
        (longest_pdu(transport), if transport.is_routed() { &wrapping::KEYS[..] } else { &[] });
    let service = match transport.service {
        Service::Goose => goose::keys(most),
        Service::Sv => sv::keys(most),
    };
    let medium = transport.medium.keys();
    [
        &FILE_KEYS[..2],
        &triptime_crypto::KEYS[..],
        &ROLLOVER_KEYS,
        &Membership::keys(),
        &service,
        &[FILE_KEYS[2], SIMULATION],
        session,
        &medium,
        &flows::KEYS,
    ]
    .concat()
}

pub(crate) struct Settings {
    pub(crate) is_round_trip: bool,
    pub(crate) subscribers: usize,
    pub(crate) addressing: Addressing,
    pub(crate) content: Content,
    pub(crate) untimed: Vec<UntimedFlow>,
    pub(crate) wrapping: Wrapping,
    pub(crate) protection: Option<Protection>,
    pub(crate) rollover: Option<Rollover>,
    /// If its keys come from a key server.
    pub(crate) membership: Option<Membership>,
}

impl Settings {
    pub(crate) fn resolve(
        transport: &PubSub,
        params: &mut Params,
        files: &Secrets,
    ) -> Result<Self, Objection> {
        match transport.service {
            Service::Goose => goose::Settings::resolve(params),
            Service::Sv => sv::Settings::resolve(params)?,
        }
        transport.medium.resolve(params)?;
        let keyed = Protection::resolve(params, files).and_then(|protection| {
            Membership::resolve(params, files, protection.is_some())?;
            Rollover::resolve(params, protection.as_ref())
        });
        // `read` comes to protection last, so a mistake in another key is not hidden behind an
        // unsupported combination.
        match keyed {
            Err(invalid @ Objection::Invalid { .. }) => Err(invalid),
            keyed => Self::read(transport, params).and_then(|settings| keyed.map(|_| settings)),
        }
    }

    pub(crate) fn read(transport: &PubSub, params: &Params) -> Result<Self, Objection> {
        let content = match transport.service {
            Service::Goose => {
                Content::Goose(goose::Settings::read(params, !transport.is_routed())?)
            }
            Service::Sv => Content::Sv(sv::Settings::read(params)?),
        };
        let addressing = transport.medium.read(params)?;
        if addressing.is_stamped() && content.frames() > 1 {
            return Err(Objection::Unsupported("timestamps follow a message of one frame".into()));
        }
        let protection = Protection::read(params)?;
        let membership = Membership::read(params, transport.kind(), protection.as_ref())?;
        Ok(Self {
            is_round_trip: params.get::<Pattern>(&PATTERN)? == Pattern::RoundTrip,
            subscribers: params.find(&SUBSCRIBERS).unwrap_or(1),
            addressing,
            content,
            untimed: UntimedFlow::background(params)?,
            wrapping: Wrapping::read(transport.is_routed(), params, protection.as_ref())?,
            protection,
            rollover: Rollover::read(params, membership.as_ref()),
            membership,
        })
    }

    /// What the publisher sends: a flow for each measured stream, and then the untimed flows.
    pub(crate) fn flows(&self) -> Result<Vec<Flow>, Objection> {
        let packet = self.addressing.packet(self.longest_body()?);
        let measured = Flow { repeats: self.content.repeats(), ..Flow::measured(packet) };
        let mut flows = vec![measured; self.content.frames()];
        for untimed in &self.untimed {
            let (packet, streams) = untimed.content.as_ref().map_or((packet, 1), |content| {
                (self.addressing.packet(self.body_around(content.longest_pdu())), content.frames())
            });
            let flow = Flow { packet, timing: untimed.timing, repeats: untimed.repeats() };
            flows.extend(std::iter::repeat_n(flow, streams));
        }
        Ok(flows)
    }

    /// The most octets that a PDU of this length has once it is wrapped and protected.
    pub(crate) fn body_around(&self, pdu_len: usize) -> usize {
        self.wrapping.longest_body(pdu_len, self.protection.as_ref(), self.rollover.is_some())
    }

    /// The most octets from the Ethertype on, which must fit the MTU; or the longest UDP payload.
    pub(crate) fn longest_body(&self) -> Result<usize, Objection> {
        let body = self.body_around(self.content.longest_pdu());
        let carried = body - size_of_val(&triptime_wire::goose::ETHERTYPE);
        if self.wrapping == Wrapping::Envelope && carried > MTU {
            let why = format!(
                "once secured, the frame would carry {carried} octets, and Ethernet takes {MTU}"
            );
            return Err(Objection::Unsupported(why));
        }
        Ok(body)
    }
}
