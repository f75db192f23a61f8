//! GOOSE and Sampled Values. The library's streams copy the ones that ours would send.

mod ends;
mod sink;
mod source;

use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use libiec61850_sys::session::Scheme;
use triptime_crypto::Algorithm;
use triptime_datagram::Target;
use triptime_pubsub::{Outline, PubSub};
use triptime_transport::keys::TTL;
use triptime_transport::{
    Endpoint, Evidence, Layer, Objection, Params, Profile, Publisher, Secret, Secrets, Setup, Site,
    Transport, Value,
};
use triptime_wire::envelope::Service;

use crate::{Ends, Shared, refuse};

/// Its buffers hold one frame, and it does not check them all.
const LONGEST_PDU: usize = 1400;

impl Shared for PubSub {
    fn resolve_with(
        &self,
        ends: Ends,
        params: &mut Params,
        files: &Secrets,
    ) -> Result<Profile, Objection> {
        // What the library has no say in is recorded as it will be.
        let fixed = [
            (true, "dialect", Value::from("libiec61850")),
            (ends.publisher, "dscp", Value::Integer(0)),
            (self.service() == Service::Sv, "simulation", Value::Boolean(false)),
        ];
        for (_, name, value) in fixed.into_iter().filter(|(applies, ..)| *applies) {
            params.0.entry(name.into()).and_modify(|it| *it = value);
        }
        let (profile, outline) = (self.resolve(params, files)?, self.outline(params)?);
        let (is_routed, algorithm) =
            (profile.layer != Layer::Ethernet, outline.protection.map(|it| it.algorithm));
        refuse([
            (
                ["sample_bytes", "sv_options"].iter().any(|it| params.0.contains_key(*it)),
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
            (profile.layer == Layer::Ipv6, "is driven over IPv4 only"),
            (
                ends.publisher
                    && !profile.is_multicast
                    && params.find(&TTL).is_some_and(|ttl: u8| ttl != 64),
                "sets only a multicast TTL",
            ),
            (outline.rolls, "is driven with one key only"),
            (profile.has_background, "is driven without background load"),
        ])?;
        if ends.publisher && ends.subscriber {
            params.0.remove("backend");
        }
        Ok(profile)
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

/// All that an end knows of its cell and its site.
struct Place {
    transport: PubSub,
    setup: Setup,
    outline: Outline,
    interface: String,
    /// Its own address, then the other ends'. Empty on Ethernet.
    addresses: Vec<IpAddr>,
    key: Secret,
}

impl Place {
    fn new(transport: PubSub, setup: &Setup, site: &Site) -> Result<Self> {
        let outline = transport.outline(&setup.params)?;
        let addresses = site.addresses().map(|it| [&[it.own], &it.others[..]].concat());
        let key = outline.protection.map(|it| it.symmetric_key(&setup.credentials));
        Ok(Self {
            transport,
            setup: setup.clone(),
            interface: site.interface(0)?.into(),
            addresses: if matches!(outline.target, Target::Frames { .. }) {
                Vec::new()
            } else {
                addresses?
            },
            key: key.transpose()?.unwrap_or(Vec::new().into()),
            outline,
        })
    }

    fn scheme(&self) -> Scheme<'_> {
        match self.outline.protection.map(|it| it.algorithm) {
            None => Scheme::None,
            Some(Algorithm::Hmac(octets)) => Scheme::Hmac(octets, self.key.expose()),
            Some(_) => Scheme::Gcm(self.key.expose()),
        }
    }

    /// Where a publisher's datagrams go, or else a reflector's.
    fn destinations(&self, is_publisher: bool) -> Vec<SocketAddr> {
        let Target::Datagrams { group, port, .. } = self.outline.target else { return Vec::new() };
        let hosts =
            group.filter(|_| is_publisher).map_or(self.addresses[1..].into(), |it| vec![it]);
        hosts.into_iter().map(|host| SocketAddr::new(host, port)).collect()
    }
}
