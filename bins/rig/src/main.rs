//! triptime with test instruments plugged in, for the project's own tests and benchmarks.
//!
//! Everything but the list of plug-ins is the product, so what the instruments see is what users
//! get. None of them is in the product's binary.

mod allocations;
mod probe;
mod saboteur;

use std::process::ExitCode;

use triptime_transport::Registry;

fn main() -> ExitCode {
    allocations::count_openssls_too();
    triptime::main(Registry {
        transports: &[&probe::ProbedGoose],
        elements: &[&saboteur::Saboteur],
    })
}
