//! The `triptime` binary.

use std::process::ExitCode;

use triptime_bare::{Crypto, Ethernet, Tcp};
use triptime_goose::Goose;
use triptime_mms::Mms;
use triptime_stream::Connected;
use triptime_transport::Registry;

/// The one list of plug-ins.
const REGISTRY: Registry = Registry {
    transports: &[&Goose, &Connected(Mms), &Ethernet, &Connected(Tcp), &Crypto],
    elements: &[],
};

fn main() -> ExitCode {
    triptime::main(REGISTRY)
}
