//! The library's receiver for one direction of a cell, and what its calls add up to.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use libiec61850_sys::receive::{Inlet, Listener, Received, Receiver};
use libiec61850_sys::session::Session;
use triptime_datagram::Target;
use triptime_measure::{Heard, Identity, Refusal};
use triptime_plugin::Result;
use triptime_pubsub::{Direction, SampleCount};
use triptime_sys::counter;
use triptime_wire::envelope::Service;
use triptime_wire::{goose, sv};

use super::place::Place;
use crate::inbox::lock;

/// Puts one sender's calls together into messages.
#[derive(Clone, Default)]
struct Assembly {
    asdus_a_frame: usize,
    calls_a_message: usize,
    /// The latest message, and its calls so far.
    latest: Option<(Identity, usize)>,
    calls: u64,
}

impl Assembly {
    fn add(&mut self, received: Received) -> Option<Heard> {
        self.calls += 1;
        let (identity, recovered) = match received {
            Received::Goose(st_num, sq_num) => (Identity(st_num.into()), sq_num > 0),
            Received::Asdu(count, words) => {
                let (wraps, smp_cnt) = (
                    words[SampleCount::WRAPS_WORD].cast_unsigned(),
                    count - count % self.asdus_a_frame as u16,
                );
                (SampleCount { wraps, smp_cnt }.into(), false)
            }
            Received::Invalid => {
                return Some(Heard::Refused { identity: None, cause: Refusal::Unexplained });
            }
        };
        let calls =
            self.latest.filter(|(latest, _)| *latest == identity).map_or(1, |(_, calls)| calls + 1);
        self.latest = Some((identity, calls));
        (calls == self.calls_a_message).then_some(Heard::Delivered { identity, recovered })
    }
}

pub(super) struct Sink {
    /// Each stream's APPID and control block, sender by sender.
    streams: Vec<(u16, Vec<u8>)>,
    /// Whether it listens where a publisher sends to, and not where a reflector does.
    is_subscribers: bool,
    blank: Vec<Assembly>,
    assemblies: Arc<Mutex<Vec<Assembly>>>,
    listener: Listener,
    /// During a block, with the counts of UDP as that began.
    running: Option<(Receiver, [u64; 2])>,
    /// Datagrams of the last block that the library read, and made no call for.
    pub(super) discarded: u64,
}

impl Sink {
    /// `on_heard` runs on the library's thread, and is told the index in `directions`.
    pub(super) fn new(
        place: &Place,
        directions: &[Direction],
        on_heard: impl Fn(Heard, usize) + Send + Sync + 'static,
    ) -> Result<Self> {
        let (mut streams, mut blank) = (Vec::new(), Vec::new());
        for &direction in directions {
            let (specimens, mut asdus_a_frame) =
                (place.transport.specimens(&place.setup, direction)?, 1);
            for specimen in &specimens {
                let mut reference = Vec::new();
                match specimen.label.service {
                    Service::Goose => {
                        reference.extend(goose::Pdu::decode(&specimen.pdus[0])?.fields.gocb_ref)
                    }
                    Service::Sv => asdus_a_frame = sv::Pdu::decode(&specimen.pdus[0])?.count(),
                }
                streams.push((specimen.label.appid.0, reference));
            }
            blank.push(Assembly {
                asdus_a_frame,
                calls_a_message: asdus_a_frame * specimens.len(),
                ..Assembly::default()
            });
        }
        let (assemblies, streams_each) =
            (Arc::new(Mutex::new(blank.clone())), streams.len() / directions.len());
        let shared = assemblies.clone();
        let listener = Arc::new(move |stream: usize, received| {
            let sender = stream / streams_each;
            let heard = lock(&shared)[sender].add(received);
            heard.into_iter().for_each(|heard| on_heard(heard, sender));
        });
        Ok(Self {
            streams,
            is_subscribers: directions == [Direction::Out],
            blank,
            assemblies,
            listener,
            running: None,
            discarded: 0,
        })
    }

    /// Its thread runs only during a block, since even an idle one wakes on another cell's core.
    pub(super) fn resume(&mut self, place: &Place) -> Result<()> {
        self.running = None;
        lock(&self.assemblies).clone_from(&self.blank);
        let inlet = match place.outline.target {
            Target::Frames { destination, .. } => {
                Inlet::Ethernet(&place.interface, destination.octets())
            }
            Target::Datagrams { group, port, .. } => {
                let address = group.filter(|_| self.is_subscribers).unwrap_or(place.addresses[0]);
                Inlet::Routed(Session::receiving(SocketAddr::new(address, port), place.scheme())?)
            }
        };
        let receiver = match place.transport.service() {
            Service::Goose => Receiver::goose(inlet, &self.streams, &self.listener),
            Service::Sv => Receiver::samples(
                inlet,
                &Vec::from_iter(self.streams.iter().map(|stream| stream.0)),
                &self.listener,
            ),
        };
        self.running = Some((receiver?, counter::udp()?));
        Ok(())
    }

    /// Returns the datagrams for which its socket had no room. Of frames, there is no such count.
    pub(super) fn park(&mut self) -> Result<u64> {
        let Some((receiver, before)) = self.running.take() else { return Ok(0) };
        drop(receiver);
        let (now, assemblies) = (counter::udp()?, lock(&self.assemblies));
        let decoded: u64 =
            assemblies.iter().map(|assembly| assembly.calls / assembly.asdus_a_frame as u64).sum();
        self.discarded = (now[0] - before[0]).saturating_sub(decoded);
        Ok(now[1] - before[1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delivered(mut assembly: Assembly, calls: &[Received]) -> Vec<(u64, bool)> {
        let heard = calls.iter().filter_map(|&call| assembly.add(call));
        heard
            .filter_map(|heard| {
                if let Heard::Delivered { identity, recovered } = heard {
                    Some((identity.0, recovered))
                } else {
                    None
                }
            })
            .collect()
    }

    #[test]
    fn an_event_is_delivered_once_by_its_first_frame_to_arrive() {
        let calls =
            [(1, 0), (1, 1), (2, 3), (2, 4), (3, 0)].map(|(st, sq)| Received::Goose(st, sq));
        let assembly = Assembly { asdus_a_frame: 1, calls_a_message: 1, ..Assembly::default() };
        assert_eq!(delivered(assembly, &calls), [(1, false), (2, true), (3, false)]);
    }

    #[test]
    fn samples_are_delivered_only_with_every_asdu_of_every_stream() {
        // Two streams of two ASDUs. The second message lacks a frame.
        let calls = [0, 1, 0, 1, 2, 3, 4, 5, 4, 5].map(|count| Received::Asdu(count, [0; 16]));
        let assembly = Assembly { asdus_a_frame: 2, calls_a_message: 4, ..Assembly::default() };
        assert_eq!(delivered(assembly, &calls), [(0, false), (4, false)]);
    }
}
