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
use triptime_pubsub::{GOOSE, R_GOOSE, R_SV, SV};
use triptime_stream::Connected;
use triptime_transport::Registry;

use crate::probe::Probe;

fn main() -> ExitCode {
    allocations::count_openssls_too();
    triptime::main(Registry {
        transports: &[
            &Probe(GOOSE),
            &Probe(SV),
            &Probe(R_GOOSE),
            &Probe(R_SV),
            &flood::Flood,
            &UDP,
            &Connected(Tcp),
            &triptime_synchrophasor::Synchrophasor,
        ],
        elements: &[&saboteur::Saboteur, &gateways::Gateways],
    })
}
