//! Streams with known outages, restarts, wraps, redundancy and reordering between interfaces.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::frames::{ETHERNET, Record, goose, pcapng, samples, with_hsr, with_prp};
use crate::only_stream;

/// What happens to a stream after some frames that all arrive.
#[derive(Clone, Copy, Debug)]
enum Mishap {
    /// So many frames reach neither LAN.
    Outage(u64),
    /// So many frames are lost on one LAN, which matters only if there are two.
    LanOutage(usize, u64),
    /// The publisher is silent for so many whole seconds and a part of one, and counts from the start.
    Restart(u64),
}

#[derive(Clone, Debug)]
struct Network {
    /// `None`, or whether it is HSR and not PRP.
    redundancy: Option<bool>,
    /// How far each LAN is behind the sender.
    lags: [Duration; 2],
    /// How many frames of one interface the file has in a row.
    run: usize,
}

fn networks() -> impl Strategy<Value = Network> {
    let lags = (0..30_000u64, any::<bool>()).prop_map(|(micros, is_a)| {
        if is_a { [micros, 0] } else { [0, micros] }.map(Duration::from_micros)
    });
    (any::<Option<bool>>(), lags, select(&[1, 7, 1023][..]))
        .prop_map(|(redundancy, lags, run)| Network { redundancy, lags, run })
}

fn stories(longest_outage: u64) -> impl Strategy<Value = Vec<(Mishap, u64)>> {
    let mishaps = prop_oneof![
        prop_oneof![1..5u64, 1..longest_outage].prop_map(Mishap::Outage),
        (0..2usize, 1..300u64).prop_map(|(lan, frames)| Mishap::LanOutage(lan, frames)),
        (3..40u64).prop_map(Mishap::Restart),
    ];
    vec((mishaps, 200..500u64), 0..6)
}

/// Sends frames over a network, and keeps count of what was planted.
struct Recording {
    network: Network,
    lans: [Vec<Record>; 2],
    sequence: u16,
    delivered: u64,
    lost: [u64; 2],
    faults: BTreeMap<&'static str, u64>,
}

impl Recording {
    fn new(network: Network) -> Self {
        Self {
            network,
            lans: Default::default(),
            sequence: 65_000,
            delivered: 0,
            lost: [0; 2],
            faults: BTreeMap::new(),
        }
    }

    fn send(&mut self, time: Duration, frame: &[u8], lost_on: Option<usize>) {
        self.sequence = self.sequence.wrapping_add(1);
        self.delivered += 1;
        // A capture's stamps are never exact.
        let time = time + Duration::from_micros(u64::from(self.sequence) * 7919 % 20);
        let Some(is_hsr) = self.network.redundancy else {
            return self.lans[0].push(Record { time, interface: 0, octets: frame.into() });
        };
        for lan in 0..2 {
            let octets =
                if is_hsr { with_hsr } else { with_prp }(frame.into(), lan as u16, self.sequence);
            if lost_on == Some(lan) {
                self.lost[lan] += 1;
            } else {
                self.lans[lan].push(Record {
                    time: time + self.network.lags[lan],
                    interface: lan as u32,
                    octets,
                });
            }
        }
    }

    fn plant(&mut self, fault: &'static str, count: u64) {
        *self.faults.entry(fault).or_default() += count;
    }

    /// Writes the interfaces in runs, as dumpcap does, and checks that exactly what was planted is found.
    fn check(mut self) -> Value {
        let mut runs =
            Vec::from_iter(self.lans.iter().flat_map(|lan| lan.chunks(self.network.run)));
        runs.sort_by_key(|run| run[run.len() - 1].time);
        let stream = only_stream(&pcapng(ETHERNET, &[], &runs.concat()));
        self.faults.retain(|_, count| *count > 0);
        let lost = self.network.redundancy.map(|_| json!({ "A": self.lost[0], "B": self.lost[1] }));
        assert_eq!(
            json!([stream["faults"], stream["frames"], stream["redundancy"]["lost"]]),
            json!([self.faults, self.delivered, lost])
        );
        stream
    }
}

proptest! {
    #![proptest_config(triptime_testkit::seeded())]

    #[test]
    fn sampled_values_show_exactly_what_was_planted(
        (rate, asdus) in select(&[(4000u64, 1u64), (4800, 1), (4800, 2), (12_800, 8), (14_400, 6), (15_360, 8)][..]),
        first_frame in 0..5000u64,
        story in stories(20_000),
        network in networks(),
    ) {
        let mut recording = Recording::new(network);
        // Both in samples. The count is 0 when they are equal.
        let mut now = first_frame * asdus;
        let mut counted_from = 0;
        let send = |recording: &mut Recording, now: &mut u64, counted_from: u64, frames: u64, lost_on| {
            for _ in 0..frames {
                let counts = Vec::from_iter((*now..*now + asdus).map(|sample| ("MU", ((sample - counted_from) % rate) as u16)));
                recording.send(Duration::from_nanos(*now * 1_000_000_000 / rate), &samples(&counts), lost_on);
                *now += asdus;
            }
        };
        send(&mut recording, &mut now, counted_from, 300, None);
        for (mishap, frames_after) in story {
            match mishap {
                Mishap::Outage(frames) => {
                    now += frames * asdus;
                    recording.plant("skipped_samples", frames * asdus);
                }
                Mishap::LanOutage(lan, frames) => send(&mut recording, &mut now, counted_from, frames, Some(lan)),
                // A restart in step with the old count would be an outage, so it is a quarter of a second off.
                Mishap::Restart(seconds) => {
                    counted_from += (now - counted_from).next_multiple_of(rate) + seconds * rate + rate / 4;
                    now = counted_from;
                    recording.plant("restarts", 1);
                }
            }
            send(&mut recording, &mut now, counted_from, frames_after, None);
        }
        prop_assert_eq!(&recording.check()["offered_per_s"], &json!((rate / asdus) as f64));
    }

    #[test]
    fn goose_shows_exactly_what_was_planted(
        first_state in prop_oneof![Just(u32::MAX - 20), 50..1000u32],
        story in stories(400),
        clock_is_lost in any::<bool>(),
        network in networks(),
    ) {
        /// Each state has this many frames, 10 ms apart.
        const FRAMES: u64 = 5;
        struct Publisher { now: Duration, frame: u64, st_num: u32, clock: u64 }
        let send = |recording: &mut Recording, publisher: &mut Publisher, frames: u64, lost_on| {
            for _ in 0..frames {
                let sq_num = (publisher.frame % FRAMES) as u32;
                recording.send(publisher.now, &goose(publisher.st_num, sq_num, publisher.clock), lost_on);
                publisher.now += Duration::from_millis(10);
                publisher.frame += 1;
                if publisher.frame.is_multiple_of(FRAMES) {
                    publisher.st_num = publisher.st_num.checked_add(1).unwrap_or(1);
                    publisher.clock += 1;
                }
            }
        };
        let mut recording = Recording::new(network);
        let mut publisher = Publisher { now: Duration::ZERO, frame: 0, st_num: first_state, clock: 1_000_000 };
        send(&mut recording, &mut publisher, 50, None);
        for (mishap, frames_after) in story {
            match mishap {
                // Whole states are lost, so that the counters can show all of it.
                Mishap::Outage(states) => {
                    let rest_of_state = FRAMES - publisher.frame % FRAMES;
                    send(&mut recording, &mut publisher, rest_of_state, None);
                    let network = Network { redundancy: None, ..recording.network.clone() };
                    send(&mut Recording::new(network), &mut publisher, states * FRAMES, None);
                    recording.plant("skipped_events", states);
                    recording.plant("expiries", (states * FRAMES * 10 >= 2000).into());
                }
                Mishap::LanOutage(lan, frames) => send(&mut recording, &mut publisher, frames, Some(lan)),
                Mishap::Restart(seconds) => {
                    let clock = if clock_is_lost { 5 } else { publisher.clock + seconds };
                    publisher = Publisher { now: publisher.now + Duration::from_secs(seconds), frame: 0, st_num: 1, clock };
                    recording.plant("restarts", 1);
                    recording.plant("expiries", 1);
                }
            }
            send(&mut recording, &mut publisher, frames_after, None);
        }
        recording.check();
    }
}
