//! The two ends of a cell, on the library.

use std::sync::{Arc, Mutex};

use triptime_measure::{Heard, Identity, Instant, Nanos, Stopwatch};
use triptime_plugin::{Challenge, Endpoint, Error, Evidence, Interest, Publisher, Result};
use triptime_pubsub::{Direction, Message, Publication};
use triptime_sys::counter;

use super::place::Place;
use super::sink::Sink;
use super::source::Source;
use crate::inbox::{Inbox, lock};

/// The publisher. In a round trip it also subscribes to the echoes.
pub(super) struct Sender {
    place: Place,
    evidence: Evidence,
    /// Ours counts the messages and spaces their retransmissions, which the library leaves to its user.
    script: Box<dyn Publication>,
    next_repeat: Option<Instant>,
    source: Source,
    echoes: Option<(Sink, Arc<Inbox>)>,
    last_from: usize,
    /// The octets that the interface had sent as the block began.
    octets_before: u64,
}

impl Sender {
    pub(super) fn open(place: Place, evidence: Evidence) -> Result<Self> {
        let echoes = place.outline.is_round_trip.then(|| {
            let (inbox, directions) = (
                Arc::new(Inbox::new(true)?),
                Vec::from_iter((0..place.outline.subscribers).map(Direction::Back)),
            );
            let shared = inbox.clone();
            Ok::<_, Error>((
                Sink::new(&place, &directions, move |heard, from| {
                    shared.element_setup(heard, from)
                })?,
                inbox,
            ))
        });
        Ok(Self {
            script: place.transport.publication(&place.setup, Direction::Out)?,
            source: Source::open(&place, Direction::Out)?,
            echoes: echoes.transpose()?,
            place,
            evidence,
            next_repeat: None,
            last_from: 0,
            octets_before: 0,
        })
    }

    fn send(&mut self, is_new: bool, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        let (identity, gap) = (self.script.identity(Message::Current), self.script.gap());
        watch.hand_over();
        self.source.send(identity, is_new, gap.unwrap_or_default())?;
        self.next_repeat = gap.map(|gap| watch.last() + gap);
        Ok(identity)
    }

    fn octets_sent(&self) -> Result<u64> {
        Ok(counter::traffic(&self.place.interface)?[1][0])
    }
}

impl Endpoint for Sender {
    fn resume(&mut self, _: bool) -> Result<()> {
        if let Some((sink, inbox)) = &mut self.echoes {
            inbox.clear();
            sink.resume(&self.place)?;
        }
        (self.source.sent, self.octets_before) = (0, self.octets_sent()?);
        Ok(())
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if let Some((heard, from)) = self.echoes.as_ref().and_then(|(_, inbox)| inbox.take(watch)) {
            self.last_from = from;
            return Ok(Some(heard));
        }
        if self.next_repeat.is_some_and(|due| due <= watch.last()) {
            self.script.repeat();
            self.send(false, watch)?;
        }
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        let of_echoes = self.echoes.as_ref().map(|(_, inbox)| inbox.interest()).unwrap_or_default();
        Interest { timer: of_echoes.timer.or(self.next_repeat), ..of_echoes }
    }

    fn park(&mut self) -> Result<u64> {
        self.next_repeat = None;
        let octets = (self.octets_sent()? - self.octets_before) * self.source.packets();
        let each = (octets + self.source.sent / 2).checked_div(self.source.sent);
        self.evidence.wire_bytes = each;
        self.evidence.fragments = Some(1);
        self.echoes.as_mut().map_or(Ok(0), |(sink, _)| sink.park())
    }

    fn evidence(&self) -> Evidence {
        self.evidence.clone()
    }

    fn last_heard_from(&self) -> usize {
        self.last_from
    }
}

impl Publisher for Sender {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.script.advance(watch);
        self.send(true, watch)
    }

    fn challenge(&mut self, _: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.script.advance(watch);
        self.next_repeat = None;
        let identity = self.script.identity(Message::Current);
        self.source.send_altered(&self.place, identity).map(|()| identity)
    }
}

/// The subscriber. In a round trip it answers within the library's call, and never retransmits.
pub(super) struct Receiver {
    place: Place,
    evidence: Evidence,
    sink: Sink,
    inbox: Arc<Inbox>,
}

impl Receiver {
    pub(super) fn open(place: Place, evidence: Evidence) -> Result<Self> {
        let echoes = place
            .outline
            .is_round_trip
            .then(|| Source::open(&place, Direction::Back(place.setup.subscriber)));
        let (echoes, inbox) = (echoes.transpose()?.map(Mutex::new), Arc::new(Inbox::new(false)?));
        let shared = inbox.clone();
        let sink = Sink::new(&place, &[Direction::Out], move |heard, _| match (&echoes, heard) {
            // One that cannot be sent shows as lost.
            (Some(echoes), Heard::Delivered { identity, .. }) => {
                _ = lock(echoes).send(identity, true, Nanos::seconds(1))
            }
            _ => shared.element_setup(heard, 0),
        })?;
        Ok(Self { place, evidence, sink, inbox })
    }
}

impl Endpoint for Receiver {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.inbox.clear();
        self.sink.resume(&self.place)
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        Ok(self.inbox.take(watch).map(|(heard, _)| heard))
    }

    fn interest(&self) -> Interest<'_> {
        self.inbox.interest()
    }

    fn park(&mut self) -> Result<u64> {
        self.sink.park()
    }

    fn discarded(&self) -> u64 {
        self.sink.discarded
    }

    fn evidence(&self) -> Evidence {
        self.evidence.clone()
    }
}
