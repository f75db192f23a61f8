//! What a reader must know of the lab's network.

use std::collections::BTreeMap;

use triptime_results::{Cell, LINK_LATENESS, Summary};

use crate::view::TestView;
use crate::words::time;

impl TestView<'_> {
    pub(crate) fn network_notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.lateness());
        let lossy = self
            .cells
            .iter()
            .filter(|cell| cell.ledger.link_drops > 0 && cell.throughput_bps.is_none());
        notes.extend(lossy.map(|cell| {
            let it = &cell.ledger;
            let recovered = (it.recovered > 0)
                .then(|| format!("; recovered by a retransmission: {}", it.recovered));
            let (label, recovered) = (self.label(cell), recovered.unwrap_or_default());
            format!(
                "Frames dropped by the link in {label}: {}. Messages lost: {}{recovered}.",
                it.link_drops, it.lost
            )
        }));
        notes.extend(self.gathered("", |cell| {
            (cell.ledger.socket_drops > 0).then(|| {
                "triptime's own buffers overflowed, so some loss is not the path's, in".into()
            })
        }));
        notes.extend(self.gathered("Sent in ", |cell| {
            let fragments = cell.evidence.get("publisher")?.get("fragments")?.as_u64()?;
            (fragments > 1).then(|| format!("{fragments} IP fragments"))
        }));
        notes.extend(self.crowding());
        notes
    }

    fn lateness(&self) -> Option<String> {
        let all: Vec<_> =
            self.cells.iter().filter_map(|cell: &&Cell| cell.metrics.get(LINK_LATENESS)).collect();
        let worst = |pick: fn(&Summary) -> _| time(all.iter().filter_map(|it| pick(it)).max());
        (!all.is_empty()).then(|| {
            format!(
                "The link was emulated. It ran late by at most {} at the median and {} at worst, which is in the latencies.",
                worst(|it| it.p50_ns),
                worst(|it| Some(it.max_ns))
            )
        })
    }

    fn crowding(&self) -> Option<String> {
        let mut threads: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        self.test.cpus.iter().for_each(|(name, &cpu)| threads.entry(cpu).or_default().push(name));
        let crowds: Vec<_> = threads
            .into_values()
            .filter(|names| names.len() > 1)
            .map(|names| names.join(" and "))
            .collect();
        (!crowds.is_empty()).then(|| {
            format!(
                "For want of cores, these shared one and waited for each other: {}.",
                crowds.join("; ")
            )
        })
    }
}
