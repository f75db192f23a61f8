//! The `triptime` binary.

use std::process::ExitCode;

use triptime_bare::{Crypto, ETHERNET, Tcp, UDP};
use triptime_ipsec::Ipsec;
use triptime_mms::Mms;
use triptime_network::{Link, Router};
use triptime_pubsub::{GOOSE, R_GOOSE, R_SV, SV};
use triptime_stream::Connected;
use triptime_transport::Registry;

/// The one list of plug-ins.
const REGISTRY: Registry = Registry {
    transports: &[
        &GOOSE,
        &SV,
        &R_GOOSE,
        &R_SV,
        &Connected(Mms),
        &ETHERNET,
        &UDP,
        &Connected(Tcp),
        &Crypto,
    ],
    elements: &[&Link, &Router, &Ipsec],
};

fn main() -> ExitCode {
    triptime::main(REGISTRY)
}
