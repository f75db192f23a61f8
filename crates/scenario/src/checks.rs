//! What must hold across a test's cells.

use triptime_transport::keys::{MESSAGES, Pattern};

use crate::Cell;
use crate::gate::Gating;
use crate::source::{Fault, Span};

impl Gating {
    /// Each restart must have the messages for the highest percentile.
    pub(crate) fn check_counts(&self, cells: &[Cell]) -> Result<(), Fault> {
        let paced = cells.iter().filter(|cell| cell.pattern() != Pattern::Throughput);
        let fewest = paced.filter_map(|cell| cell.params.find::<u64>(&MESSAGES)).min();
        match self.tails.last().zip(fewest) {
            Some((tail, fewest)) if fewest < tail.samples_needed() => Err(Fault::new(
                &self.tails_at,
                format!(
                    "{} needs {} messages, and a cell has {fewest}",
                    tail.key(),
                    tail.samples_needed()
                ),
                "raise `messages`, or give that test `gate = { percentiles = \"p50\" }`",
            )),
            _ => Ok(()),
        }
    }
}

/// A test's cells are open at once and share their sockets, which two sets of hosts could not.
pub(crate) fn check_test(cells: &[Cell], at: &Span) -> Result<(), Fault> {
    let differ = |one: &Cell, other: &Cell| {
        let mut pairs = one.subscribers.iter().zip(&other.subscribers);
        one.host != other.host
            || (one.transport.is_networked()
                && other.transport.is_networked()
                && pairs.any(|(a, b)| a.host != b.host))
    };
    let first = cells.iter().find(|cell| cell.transport.is_networked()).or(cells.first());
    match first.is_some_and(|first| cells.iter().any(|cell| differ(first, cell))) {
        true => Err(Fault::new(
            at,
            "this test's cells are on different hosts",
            "make a test for each set of hosts",
        )),
        false => Ok(()),
    }
}
