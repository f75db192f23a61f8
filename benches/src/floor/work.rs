//! What is compared, and what is found.

use triptime_measure::{Distribution, MAX_STAGES, Percentile};
use triptime_runner::TurnResult;

use super::steps::Kind;

/// A row of the table.
pub(crate) struct Work {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) wait: &'static str,
    /// The most that ours may take of the bare loop's time, and the least that the library's of ours.
    pub(crate) limits: [f64; 2],
    pub(crate) targets: [&'static str; 2],
}

pub(crate) const WORKS: [Work; 5] = [
    Work {
        name: "GOOSE with HMAC, spinning",
        kind: Kind::Frames,
        wait: "spin",
        limits: [1.10, 8.0],
        targets: ["at most 1.10x", "at least 8x"],
    },
    Work {
        name: "GOOSE with HMAC, blocking",
        kind: Kind::Frames,
        wait: "block",
        limits: [1.05, 1.0],
        targets: ["at most 1.05x", "at least 1x"],
    },
    Work {
        name: "R-GOOSE with AES-GCM, spinning",
        kind: Kind::Datagrams,
        wait: "spin",
        limits: [1.15, 6.0],
        targets: ["at most 1.15x", "at least 6x"],
    },
    Work {
        name: "MMS report, TLS with AES-GCM, spinning",
        kind: Kind::Records,
        wait: "spin",
        limits: [1.1, 200.0],
        targets: ["at most 1.10x", "at least 200x"],
    },
    Work {
        name: "MMS association, ECDHE-RSA-2048",
        kind: Kind::Handshakes,
        wait: "spin",
        limits: [1.3, 15.0],
        targets: ["at most 1.3x", "at least 15x"],
    },
];

/// All of a player's turns.
#[derive(Default)]
pub(crate) struct Series {
    pub(crate) medians: Vec<f64>,
    pub(crate) cpu: Vec<f64>,
    pub(crate) stages: [Vec<f64>; MAX_STAGES],
    pub(crate) all: Distribution,
}

impl Series {
    pub(crate) fn add(&mut self, TurnResult { latency, stages, cpu }: TurnResult) {
        self.medians.extend(latency.percentile(Percentile::P50).map(|time| time.0 as f64));
        self.cpu.push((cpu.publisher_ns + cpu.subscriber_ns).0 as f64);
        self.stages.iter_mut().zip(stages).for_each(|(all, median)| all.push(median.0 as f64));
        self.all.merge(&latency);
    }
}

/// A row's players.
#[derive(Clone, Copy)]
pub(crate) struct Cast<T> {
    pub(crate) bare: T,
    pub(crate) ours: T,
    pub(crate) blocking: T,
    pub(crate) theirs: T,
}
