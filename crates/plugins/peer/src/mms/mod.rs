//! MMS. The library's server has the variables that our client asks for, and its client asks for ours.

mod calling;
mod hello;
mod interceptor;
mod place;
mod serving;

use triptime_mms::Mms;
use triptime_plugin::keys::{CLIENTS, PATTERN, Pattern};
use triptime_plugin::{
    Endpoint, Evidence, Objection, Params, Planning, Publisher, Result, Secrets, Setup, Site,
    TransportPlan,
};
use triptime_stream::{Connected, Family, Role};
use triptime_tls::Policy;

use self::calling::Calling;
use self::place::{Place, suite_number};
use self::serving::Serving;
use crate::{LibraryEnds, Shared, refuse};

/// It holds a string's length in 15 bits, and a few reports in its buffer.
const LONGEST_PDU: usize = 16_384;

impl Shared for Connected<Mms> {
    fn resolve_with(
        &self,
        ends: LibraryEnds,
        params: &mut Params,
        files: &Secrets,
    ) -> Result<TransportPlan, Objection> {
        let (plan, pattern) = (self.resolve(params, files)?, params.get::<Pattern>(&PATTERN)?);
        refuse([
            (
                ends.publisher && pattern == Pattern::Throughput,
                "drops the reports that it cannot send, so it has no top rate",
            ),
            (
                !Mms::is_basic(params),
                "is timed without commands, buffers, segments and authentication",
            ),
            (
                params.get::<usize>(&CLIENTS)? > 1
                    && (ends.publisher || matches!(pattern, Pattern::OneWay | Pattern::Throughput)),
                "has several clients only as the server of our own, for handshakes and Reads",
            ),
            (params.0.contains_key("port"), "is given the standard ports"),
            (params.find(&Mms::SIZE) > Some(LONGEST_PDU), "is given PDUs of at most 16384 octets"),
        ])?;
        let Some(policy) = Policy::read(params)? else { return Ok(plan) };
        let group = params.0.get("group").map(ToString::to_string).unwrap_or_default();
        refuse([
            (policy.version.as_str() < "1.2", "has no TLS before 1.2"),
            (suite_number(&policy).is_none(), "does not have this suite"),
            (
                !["rsa", "ecdsa"].iter().any(|kind| policy.certificate.name().starts_with(kind)),
                "has only RSA and ECDSA certificates",
            ),
            (
                policy.certificate.rsa_bits().is_some_and(|bits| bits < 2048),
                "refuses RSA keys under 2048 bits",
            ),
            (group.contains("MLKEM"), "has no post-quantum group"),
            (policy.resumption, "does not say whether it has resumed a session"),
            (policy.rekey_every.is_some(), "does not say when it has renewed its keys"),
        ])?;
        if ends.publisher && ends.subscriber {
            // It cannot be told a group. The evidence has the one that it chose.
            params.0.retain(|name, _| name != "group" && name != "backend");
        }
        Ok(plan)
    }

    fn their_publisher(
        &self,
        setup: &Setup,
        site: &Site,
        evidence: Evidence,
    ) -> Result<Box<dyn Publisher>> {
        let place = Place::new(setup, site, true, evidence)?;
        Ok(if place.role == Role::Server {
            Box::new(Serving::new(place))
        } else {
            Box::new(Calling::new(place)?)
        })
    }

    fn their_subscriber(
        &self,
        setup: &Setup,
        site: &Site,
        evidence: Evidence,
    ) -> Result<Box<dyn Endpoint>> {
        let place = Place::new(setup, site, false, evidence)?;
        Ok(if place.role == Role::Server {
            Box::new(Serving::new(place))
        } else {
            Box::new(Calling::new(place)?)
        })
    }
}
