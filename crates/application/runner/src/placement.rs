//! Which core each thread runs on. It is settled once for each test.
//!
//! Two runs that spin on one core would ruin each other's figures, so a run claims its cores. A
//! claim is an abstract socket address: it leaves no file, and ends with its process.

use std::collections::BTreeMap;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
pub(crate) use triptime_results::{PUBLISHER, SUBSCRIBER};
use triptime_sys::cpu;

use crate::interrupt::Interrupt;
use crate::progress::Progress;

/// After waiting this long for another run, a test shares its cores and says so.
const WAIT_LIMIT: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_millis(250);

/// The logical processors of one physical core.
type Core = Vec<usize>;

/// The threads of a test, besides the publisher's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threads {
    /// The most subscribers in a cell.
    pub(crate) subscribers: usize,
    pub(crate) has_elements: bool,
}

pub(crate) struct Placement {
    pub(crate) publisher: usize,
    /// Of every path element.
    pub(crate) elements: usize,
    /// Subscribers take these in turn.
    subscribers: Vec<usize>,
    threads: Threads,
    /// If not, the kernel places the threads.
    pub(crate) is_pinned: bool,
    /// Whether another run holds these cores.
    pub(crate) shared: bool,
    /// Whether bookkeeping has a core that no measured thread has.
    pub(crate) has_spare: bool,
    claims: Vec<UnixDatagram>,
}

impl Placement {
    /// For streams that run side by side, and may outnumber the cores.
    pub(crate) fn anywhere() -> Self {
        let (publisher, elements, subscribers, claims) = Default::default();
        let threads = Threads { subscribers: 0, has_elements: false };
        Self {
            publisher,
            elements,
            subscribers,
            threads,
            is_pinned: false,
            shared: false,
            has_spare: true,
            claims,
        }
    }

    /// For a test on named hosts, which takes no core of this one.
    pub(crate) fn elsewhere() -> Self {
        Self { is_pinned: true, ..Self::anywhere() }
    }

    /// Claims a core for each end and one for the path elements, as far as there are enough, and
    /// moves the runner, and so the labs it starts, off them.
    pub(crate) async fn claim(
        cores: &[Core],
        threads: Threads,
        progress: &Progress,
        interrupt: &Interrupt,
    ) -> Result<Self> {
        let (began, mut told) = (Instant::now(), false);
        let (claims, chosen): (Vec<_>, Vec<_>) = loop {
            let wanted =
                cores.len().min(1 + threads.subscribers + usize::from(threads.has_elements));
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
                progress.warn(&format!(
                    "another triptime run is measuring on these cores; waiting for it for up to {} s, and then sharing them",
                    WAIT_LIMIT.as_secs()
                ));
            }
            tokio::time::sleep(RETRY.mul_f64(rand::random())).await;
        };

        let (placement, housekeeping) = Self::divide(cores, &chosen, threads, claims)?;
        cpu::confine(&housekeeping)?;
        Ok(placement)
    }

    /// Also returns the processors for bookkeeping: spare cores if there are any, and otherwise the
    /// publisher's, which is free between messages.
    fn divide(
        cores: &[Core],
        chosen: &[&Core],
        threads: Threads,
        claims: Vec<UnixDatagram>,
    ) -> Result<(Self, Vec<usize>)> {
        let (subscribers, others) =
            chosen.split_at(threads.subscribers.min(chosen.len().saturating_sub(1)));
        let (publisher, elements) =
            others.first().zip(others.last()).context("no processor is available")?;
        let spare: Vec<_> =
            cores.iter().filter(|core| !chosen.contains(core)).flatten().copied().collect();
        let placement = Self {
            publisher: publisher[0],
            elements: elements[0],
            subscribers: subscribers.iter().map(|core| core[0]).collect(),
            threads,
            is_pinned: true,
            shared: claims.is_empty(),
            has_spare: !spare.is_empty(),
            claims,
        };
        Ok((placement, if spare.is_empty() { publisher.to_vec() } else { spare }))
    }

    /// The processor of the subscriber with this index.
    pub(crate) fn subscriber(&self, index: usize) -> usize {
        index
            .checked_rem(self.subscribers.len())
            .map_or(self.publisher, |core| self.subscribers[core])
    }

    /// It holds for the whole test, so that cells with and without elements wait alike.
    pub(crate) fn publisher_shares_core(&self) -> bool {
        self.threads.has_elements && self.elements == self.publisher
    }

    /// Whether each subscriber has a core to itself. A container's CPU quota can rule that out too.
    pub(crate) fn can_spin(&self, parallelism: usize) -> bool {
        self.claims.len().min(parallelism) > self.threads.subscribers
    }

    /// Each thread's processor, by its name.
    pub(crate) fn describe(&self) -> BTreeMap<String, usize> {
        let Threads { subscribers, has_elements } = self.threads;
        let name = |index| {
            if subscribers == 1 { SUBSCRIBER.into() } else { format!("{SUBSCRIBER}-{}", index + 1) }
        };
        let subscribers = (0..subscribers).map(|index| (name(index), self.subscriber(index)));
        let elements = has_elements.then(|| (PATH.into(), self.elements));
        let is_here = !self.claims.is_empty() || self.shared;
        subscribers
            .chain(elements)
            .chain(is_here.then(|| (PUBLISHER.into(), self.publisher)))
            .collect()
    }
}

fn claim(core: &Core) -> Option<UnixDatagram> {
    let address = SocketAddr::from_abstract_name(format!("triptime/cpu/{}", core[0])).ok()?;
    UnixDatagram::bind_addr(&address).ok()
}

/// Stands for all path elements, which share one core.
pub(crate) const PATH: &str = "path";

#[cfg(test)]
mod tests {
    use super::*;

    /// With so many cores of two processors each: the publisher's, the elements', two subscribers',
    /// and bookkeeping's.
    fn divide(count: usize, subscribers: usize, has_elements: bool) -> ([usize; 4], Vec<usize>) {
        let cores: Vec<_> = (0..count).map(|core| vec![core, core + 10]).collect();
        let chosen: Vec<_> =
            cores.iter().rev().take(1 + subscribers + usize::from(has_elements)).collect();
        let (placement, rest) =
            Placement::divide(&cores, &chosen, Threads { subscribers, has_elements }, Vec::new())
                .unwrap();
        (
            [
                placement.publisher,
                placement.elements,
                placement.subscriber(0),
                placement.subscriber(1),
            ],
            rest,
        )
    }

    #[test]
    fn housekeeping_keeps_off_the_subscribers_core_and_its_sibling() {
        assert_eq!(divide(3, 1, false), ([1, 1, 2, 2], vec![0, 10]));
        assert_eq!(divide(2, 1, false), ([0, 0, 1, 1], vec![0, 10]));
    }

    #[test]
    fn subscribers_get_cores_before_path_elements_do() {
        assert_eq!(divide(5, 2, true), ([2, 1, 4, 3], vec![0, 10]));
        assert_eq!(divide(3, 2, true), ([0, 0, 2, 1], vec![0, 10]));
        assert_eq!(divide(2, 2, true), ([0, 0, 1, 1], vec![0, 10]));
        assert_eq!(divide(1, 2, true), ([0, 0, 0, 0], vec![0, 10]));
    }
}
