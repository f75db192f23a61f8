//! Which core each thread runs on. It is settled once for each test.
//!
//! Two runs that spin on one core would ruin each other's figures, so a run claims its cores. A
//! claim is an abstract socket address: it leaves no file, and ends with its process.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use triptime_sys::cpu;

use crate::interrupt::Interrupt;
use crate::progress::Progress;

/// After waiting this long for another run, a test shares its cores and says so.
const WAIT_LIMIT: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_millis(250);

/// The logical processors of one physical core.
type Core = Vec<usize>;

pub(crate) struct Placement {
    pub(crate) publisher: usize,
    pub(crate) subscriber: usize,
    /// Whether another run holds these cores.
    pub(crate) shared: bool,
    claims: Vec<UnixDatagram>,
}

impl Placement {
    /// Claims a core for each end, and moves the runner, and so the labs it starts, off them.
    pub(crate) async fn claim(
        cores: &[Core],
        progress: &Progress,
        interrupt: &Interrupt,
    ) -> Result<Self> {
        let (began, mut told) = (Instant::now(), false);
        let (claims, chosen): (Vec<_>, Vec<_>) = loop {
            let wanted = cores.len().min(2);
            // From the top, since the kernel gives its own chores to the first cores.
            let free = cores.iter().rev().filter_map(|core| Some((claim(core)?, core)));
            let claimed: Vec<_> = free.take(wanted).collect();
            if claimed.len() == wanted {
                break claimed.into_iter().unzip();
            }
            drop(claimed);
            if began.elapsed() > WAIT_LIMIT || interrupt.is_set() {
                break (Vec::new(), cores.iter().rev().take(wanted).collect());
            }
            if !std::mem::replace(&mut told, true) {
                progress.warn("another triptime run is measuring on these cores; waiting for it");
            }
            tokio::time::sleep(RETRY.mul_f64(rand::random())).await;
        };

        let (subscriber, publisher) =
            chosen.first().zip(chosen.last()).context("no processor is available")?;
        cpu::confine(&housekeeping(cores, publisher, subscriber))?;
        Ok(Self {
            publisher: publisher[0],
            subscriber: subscriber[0],
            shared: claims.is_empty(),
            claims,
        })
    }

    /// Whether the subscriber has a core to itself. A container's CPU quota can rule that out too.
    pub(crate) fn can_spin(&self, parallelism: usize) -> bool {
        self.claims.len() == 2 && parallelism >= 2
    }
}

fn claim(core: &Core) -> Option<UnixDatagram> {
    let address = SocketAddr::from_abstract_name(format!("triptime/cpu/{}", core[0])).ok()?;
    UnixDatagram::bind_addr(&address).ok()
}

/// Spare cores if there are any. Otherwise the publisher's, which is free between messages.
fn housekeeping(cores: &[Core], publisher: &Core, subscriber: &Core) -> Vec<usize> {
    let spare = cores.iter().filter(|core| ![publisher, subscriber].contains(core));
    let spare: Vec<_> = spare.flatten().copied().collect();
    if spare.is_empty() { publisher.clone() } else { spare }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn housekeeping_keeps_off_the_subscribers_core_and_its_sibling() {
        let cores = [vec![0, 3], vec![1, 4], vec![2, 5]];
        assert_eq!(housekeeping(&cores, &cores[1], &cores[2]), [0, 3]);
        assert_eq!(housekeeping(&cores[1..], &cores[1], &cores[2]), [1, 4]);
    }
}
