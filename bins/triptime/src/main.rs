//! The `triptime` binary.

use std::process::ExitCode;

use triptime_transport::Registry;

/// The one list of plug-ins.
const REGISTRY: Registry = Registry {
    transports: &[&triptime_goose::Goose, &triptime_bare::Ethernet, &triptime_bare::Crypto],
    elements: &[],
};

fn main() -> ExitCode {
    triptime::main(REGISTRY)
}
