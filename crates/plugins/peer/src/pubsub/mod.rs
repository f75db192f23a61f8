//! GOOSE and Sampled Values. The library's streams copy the ones that ours would send.

mod ends;
mod place;
mod sink;
mod source;

use triptime_crypto::Algorithm;
use triptime_plugin::keys::TTL;
use triptime_plugin::{
    Endpoint, Evidence, Layer, Objection, Params, Planning, Publisher, Result, Secrets, Setup,
    Site, TransportPlan, Value,
};
use triptime_pubsub::PubSub;
use triptime_wire::envelope::Service;

use self::place::Place;
use crate::{LibraryEnds, Shared, refuse};

/// Its buffers hold one frame, and it does not check them all.
const LONGEST_PDU: usize = 1400;

impl Shared for PubSub {
    fn resolve_with(
        &self,
        ends: LibraryEnds,
        params: &mut Params,
        files: &Secrets,
    ) -> Result<TransportPlan, Objection> {
        // What the library has no say in is recorded as it will be.
        let fixed = [
            (true, "dialect", Value::from("libiec61850")),
            (ends.publisher, "dscp", Value::Integer(0)),
            (self.service() == Service::Sv, "simulation", Value::Boolean(false)),
        ];
        for (_, name, value) in fixed.into_iter().filter(|(applies, ..)| *applies) {
            params.0.entry(name.into()).and_modify(|slot| *slot = value);
        }
        let (plan, outline) = (self.resolve(params, files)?, self.outline(params)?);
        let (is_routed, algorithm) = (
            plan.layer != Layer::Ethernet,
            outline.protection.map(|protection| protection.algorithm),
        );
        refuse([
            (
                ["sample_bytes", "sv_options"].iter().any(|name| params.0.contains_key(*name)),
                "is set up here for the ASDUs of 9-2LE alone",
            ),
            (!is_routed && algorithm.is_some(), "protects only routed messages"),
            (
                ends.subscriber && matches!(algorithm, Some(Algorithm::Hmac(_))),
                "refuses every HMAC, its own too",
            ),
            (
                ends.publisher
                    && outline.is_round_trip
                    && matches!(algorithm, Some(Algorithm::Hmac(_))),
                "refuses every HMAC, and so the answers",
            ),
            (
                params.0.get("header_version") == Some(&Value::Integer(1)),
                "sends only header version 2",
            ),
            (outline.longest_pdu > LONGEST_PDU, "is given PDUs of at most 1400 octets"),
            (plan.layer == Layer::Ipv6, "is driven over IPv4 only"),
            (
                ends.publisher
                    && plan.delivery != triptime_plugin::Delivery::Multicast
                    && params.find(&TTL).is_some_and(|ttl: u8| ttl != 64),
                "sets only a multicast TTL",
            ),
            (outline.rolls, "is driven with one key only"),
            (plan.has_background(), "is driven without background load"),
        ])?;
        if ends.publisher && ends.subscriber {
            params.0.remove("backend");
        }
        Ok(plan)
    }

    fn their_publisher(
        &self,
        setup: &Setup,
        site: &Site,
        evidence: Evidence,
    ) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(ends::Sender::open(Place::new(*self, setup, site)?, evidence)?))
    }

    fn their_subscriber(
        &self,
        setup: &Setup,
        site: &Site,
        evidence: Evidence,
    ) -> Result<Box<dyn Endpoint>> {
        Ok(Box::new(ends::Receiver::open(Place::new(*self, setup, site)?, evidence)?))
    }
}
