//! All the tries of one station, and what they say of each path.

use triptime_measure::{Distribution, Nanos};
use triptime_results::{DeadlineOutcome, Split};

use crate::burst::Burst;
use crate::last_place;
use crate::network::Network;
use crate::window::Window;

/// What the tries have found for one subscription. Each try counts with its slowest message.
pub(crate) struct PathTimes {
    pub(crate) times: Distribution,
    pub(crate) late: u64,
    pub(crate) lost: u64,
    /// The slowest of all, and the number of its try.
    pub(crate) worst: Option<(Split, u64)>,
}

pub(crate) struct Sweep {
    pub(crate) window: Window,
    pub(crate) step: Nanos,
    /// One for each subscription.
    pub(crate) paths: Vec<PathTimes>,
}

impl Sweep {
    /// Plays every try, unless `is_decided` says before that the rest are not needed.
    pub(crate) fn of(
        network: &Network<'_>,
        is_decided: impl Fn(&Self) -> bool,
    ) -> Result<Self, String> {
        let window = Window::of(network)?;
        let blank = |_| PathTimes { times: Distribution::coarse(), late: 0, lost: 0, worst: None };
        let paths = network.last_hops.iter().map(blank).collect();
        let mut sweep = Self { step: window.step(network), window, paths };
        for number in 0..sweep.window.tries {
            if is_decided(&sweep) {
                break;
            }
            let burst = sweep.burst(network, number);
            for (subscription, slowest) in last_place::slowest(network, &sweep.window, &burst) {
                let path = &mut sweep.paths[subscription];
                let Some(split) = slowest else {
                    path.lost += 1;
                    continue;
                };
                path.times.record(split.total());
                path.late += u64::from(split.total() > network.plan.deadline);
                if path.worst.is_none_or(|(worst, _)| split.total() > worst.total()) {
                    path.worst = Some((split, number));
                }
            }
        }
        Ok(sweep)
    }

    /// Plays the try with this number.
    pub(crate) fn burst(&self, network: &Network<'_>, number: u64) -> Burst {
        let event = self.window.event(number, self.window.tries);
        Burst::play(network, &self.window, event, network.ranks(number))
    }

    /// What the tries so far say of a subscription whose flow is sent.
    pub(crate) fn outcome(&self, network: &Network<'_>, subscription: usize) -> DeadlineOutcome {
        let path = &self.paths[subscription];
        if path.late + path.lost > 0 || network.overload(subscription).is_some() {
            DeadlineOutcome::Missed
        } else if self.window.is_cut_short || path.times.max() + self.step > network.plan.deadline {
            DeadlineOutcome::Undecided
        } else {
            DeadlineOutcome::Met
        }
    }
}
