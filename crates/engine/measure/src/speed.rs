//! A fixed piece of work, whose time shows how fast the host is at the moment.
//!
//! Stored runs are compared by it, so the work must never change.

use std::hint::black_box;

use crate::{Clock, Nanos};

/// Independent chains keep the core's arithmetic units busy, as cryptography does. The work then
/// slows down with the core's clock, and also when a sibling thread takes a share of those units.
const CHAINS: usize = 8;
const STEPS: u64 = 2000;
/// The middle one of so many tries is taken, so that an interrupt does not count.
const TRIES: usize = 3;

/// How long the calling thread takes for the fixed work.
pub fn time_fixed_work(clock: &dyn Clock) -> Nanos {
    let mut times = [Nanos(0); TRIES].map(|_| {
        let began = clock.now();
        let mut chains = black_box([1u64; CHAINS]);
        for step in 0..STEPS {
            for chain in &mut chains {
                // The barrier keeps the compiler from turning the chains into vectors or a formula.
                *chain = black_box(chain.rotate_left(7).wrapping_add(step));
            }
        }
        black_box(chains);
        clock.now() - began
    });
    times.sort();
    times[TRIES / 2]
}
