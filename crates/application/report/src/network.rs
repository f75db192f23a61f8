//! What a reader must know of the lab's network.

use std::collections::BTreeMap;

use triptime_measure::Metric;
use triptime_plugin::keys::TIMESTAMPS;
use triptime_results::{Cell, LINK_LATENESS, Summary};

use crate::view::TestView;
use crate::words::{self, time};

impl TestView<'_> {
    pub(crate) fn network_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let lossy = self
            .cells
            .iter()
            .filter(|cell| cell.ledger.link_drops > 0 && cell.throughput_bps.is_none());
        notes.extend(lossy.map(|cell| {
            let ledger = &cell.ledger;
            let recovered = (ledger.recovered > 0)
                .then(|| format!(" A retransmission delivered {}.", ledger.recovered));
            let (label, recovered) = (self.label(cell), recovered.unwrap_or_default());
            format!(
                "In {label}, the link dropped {} frames, and {} messages were lost.{recovered}",
                ledger.link_drops, ledger.lost
            )
        }));
        notes.extend(self.gathered("", |cell| {
            (cell.ledger.socket_drops > 0).then(|| {
                "Frames found no room in triptime's own sockets or their host's queue, so some loss is not the path's, in".into()
            })
        }));
        notes.extend(self.gathered("Messages were sent in IP fragments in", |cell| {
            cell.fragmented.then(String::new)
        }));
        notes.extend(self.gathered(
            "The line was not full, so this host or the offered rate set the throughput in",
            |cell| (cell.throughput_bps.is_some() && cell.line_load? < 0.95).then(String::new),
        ));
        notes.extend(self.gathered(
            "The line was offered more than it can carry, and what its queue held is not in the loss, in",
            |cell| (words::loss(cell).is_some() && cell.line_load? > 1.02).then(String::new),
        ));
        notes.extend(self.cells.iter().filter_map(|cell| {
            let (gap, lost) = (cell.rekeys.iter().map(|rekey| rekey.gap_ns).max()?, cell.rekeys.iter().map(|rekey| rekey.lost).max()?);
            let (label, count) = (self.label(cell), cell.rekeys.len());
            Some(format!("In {label}, the keys changed {count} times. From one change to the next, the longest gap was {gap}, and at most {lost} messages were lost."))
        }));
        notes.extend(self.cells.iter().filter(|cell| cell.ledger.keyless > 0).map(|cell| {
            let (label, count) = (self.label(cell), cell.ledger.keyless);
            format!(
                "In {label}, {count} messages were lost because the subscriber lacked their group key."
            )
        }));
        notes.extend(self.cells.iter().filter(|cell| !cell.ledger.refused.is_empty()).map(
            |cell| {
                let causes: Vec<_> = cell
                    .ledger
                    .refused
                    .iter()
                    .map(|(cause, count)| format!("{count} as \"{}\"", words::spelt(cause)))
                    .collect();
                format!(
                    "In {}, the subscriber refused these frames, counting any retransmissions: {}.",
                    self.label(cell),
                    causes.join(", ")
                )
            },
        ));
        notes.extend(self.gathered("", |cell| {
            let remark = cell.evidence.hosts.values().find_map(|host| host.remark.as_deref())?;
            // In a folder of version 0.1.0, a remark ends with this word already.
            Some(format!("{} in", remark.trim_end_matches(" in")))
        }));
        notes.extend(self.cells.iter().filter_map(|cell| {
            let (error, ledger) = (cell.metric(Metric::ClockError)?, &cell.ledger);
            let suspect = ledger.is_clock_suspect().then(|| {
                format!(" A clock misbehaved during {} messages, and {} seemed to arrive before they were sent.", ledger.clock_suspect, ledger.negative)
            });
            Some(format!(
                "In {}, the two ends have different clocks, so the times are upper bounds. They are too large by at most {} for half of the messages and {} for all.{}",
                self.label(cell), time(error.p50_ns), error.max_ns, suspect.unwrap_or_default()
            ))
        }));
        notes.extend(self.gathered(
            "No timestamp came for any message, so there is no time on the wire, in",
            |cell| {
                let is_asked = cell
                    .params
                    .find::<&str>(&TIMESTAMPS)
                    .is_some_and(|stamps| Some(stamps) != TIMESTAMPS.off);
                (is_asked && cell.ledger.delivered() > 0 && cell.metric(Metric::Wire).is_none())
                    .then(String::new)
            },
        ));
        notes.extend(self.crowding());
        notes.extend(self.gathered(
            "Messages were faster with security than without, which is the host's doing, in",
            |cell| {
                cell.overhead
                    .as_ref()
                    .filter(|overhead| overhead.resolved && overhead.p50_ns < 0)
                    .map(|_| String::new())
            },
        ));
        notes
    }

    pub(crate) fn lateness(&self) -> Option<String> {
        let all: Vec<_> =
            self.cells.iter().filter_map(|cell: &&Cell| cell.metrics.get(LINK_LATENESS)).collect();
        let worst =
            |pick: fn(&Summary) -> _| time(all.iter().filter_map(|summary| pick(summary)).max());
        (!all.is_empty()).then(|| {
            format!(
                "The link was emulated. It ran late by at most {} at the median and {} at worst, which is in the latencies.",
                worst(|summary| summary.p50_ns),
                worst(|summary| Some(summary.max_ns))
            )
        })
    }

    fn crowding(&self) -> Option<String> {
        let mut threads: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        self.test.cpus.iter().for_each(|(name, &cpu)| threads.entry(cpu).or_default().push(name));
        let crowds: Vec<_> = threads
            .into_values()
            .filter(|names| names.len() > 1)
            .map(|names| format!("the {}", names.join(" and the ")))
            .collect();
        (!crowds.is_empty()).then(|| {
            format!(
                "This host has few cores, so {} shared a core. That can add a few microseconds, which a real network would not have.",
                crowds.join(" shared a core, and ")
            )
        })
    }
}
