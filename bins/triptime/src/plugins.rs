//! The one list of plug-ins.

use triptime_bare::{Crypto, ETHERNET, Tcp, UDP};
use triptime_ipsec::Ipsec;
use triptime_mms::{Mms, MmsClient};
use triptime_network::{Link, Router};
use triptime_peer::Stacked;
use triptime_pubsub::{Bump, GOOSE, PingPong, R_GOOSE, R_SV, SV};
use triptime_stream::Connected;
use triptime_transport::Registry;

/// The product's transports and path elements.
pub const REGISTRY: Registry = Registry {
    transports: &[
        &Stacked(GOOSE),
        &Stacked(SV),
        &Stacked(R_GOOSE),
        &Stacked(R_SV),
        &Stacked(Connected(Mms)),
        &ETHERNET,
        &UDP,
        &Connected(Tcp),
        &Crypto,
        &PingPong,
        &MmsClient,
    ],
    elements: &[&Link, &Router, &Ipsec, &Bump],
};
