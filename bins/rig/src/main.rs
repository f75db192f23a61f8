//! triptime with test instruments plugged in, for the project's own tests and benchmarks.
//!
//! Everything but the list of plug-ins is the product, so what the instruments see is what users
//! get. None of them is in the product's binary.

mod allocations;
mod flood;
mod gateways;
mod probe;
mod saboteur;
mod slowness;

use std::process::ExitCode;

use triptime_bare::{Tcp, UDP};
use triptime_plugin::{Registry, Transport};
use triptime_pubsub::{GOOSE, R_GOOSE, R_SV, SV};
use triptime_stream::Connected;

use crate::probe::Probe;

const REGISTRY: Registry = Registry {
    calibrations: triptime::REGISTRY.calibrations,
    transports: &[
        Probe(GOOSE).transport(),
        Probe(SV).transport(),
        Probe(R_GOOSE).transport(),
        Probe(R_SV).transport(),
        Transport::of(&flood::Flood),
        Transport::of(&UDP),
        Transport::of(&Connected(Tcp)),
        Transport::of(&triptime_synchrophasor::Synchrophasor),
    ],
    elements: &[&saboteur::Saboteur, &gateways::Gateways],
};

fn main() -> ExitCode {
    allocations::count_openssls_too();
    triptime::main(REGISTRY)
}
