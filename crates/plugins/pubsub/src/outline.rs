//! What another stack must know to stand in for one of our ends.

use triptime_crypto::Protection;
use triptime_datagram::Target;
use triptime_measure::{Instant, Stopwatch, VirtualClock};
use triptime_plugin::{Objection, Params, Result, Setup};
use triptime_wire::envelope::{Label, Service};

use crate::service::{Direction, Message, Publication};
use crate::settings::Settings;
use crate::variant::PubSub;

/// A resolved cell, in brief.
#[derive(Clone, Copy)]
pub struct Outline {
    /// Whether each subscriber answers.
    pub is_round_trip: bool,
    /// How many there are.
    pub subscribers: usize,
    /// Where messages go.
    pub target: Target,
    /// With every counter at its widest.
    pub longest_pdu: usize,
    /// `None` for `security = "none"`.
    pub protection: Option<Protection>,
    /// Whether its key changes.
    pub rolls: bool,
}

/// One of a message's frames, as we would send it.
pub struct Specimen {
    /// Its stream.
    pub label: Label,
    /// Its PDU in the first two messages.
    pub pdus: [Vec<u8>; 2],
}

impl PubSub {
    /// What it carries.
    pub fn service(&self) -> Service {
        self.service
    }

    /// Of a resolved cell.
    pub fn outline(&self, params: &Params) -> Result<Outline, Objection> {
        let Settings {
            is_round_trip, subscribers, addressing, content, protection, rollover, ..
        } = Settings::read(self, params)?;
        let (target, longest_pdu) = (addressing.target(), content.longest_pdu());
        Ok(Outline {
            is_round_trip,
            subscribers,
            target,
            longest_pdu,
            protection,
            rolls: rollover.is_some(),
        })
    }

    /// A cell's messages in one direction.
    pub fn publication(&self, setup: &Setup, direction: Direction) -> Result<Box<dyn Publication>> {
        Ok(Settings::read(self, &setup.params)?.content.publication(setup.stream, direction))
    }

    /// One for each frame of such a message.
    pub fn specimens(&self, setup: &Setup, direction: Direction) -> Result<Vec<Specimen>> {
        let (mut out, mut own) =
            (self.publication(setup, Direction::Out)?, self.publication(setup, direction)?);
        let clock = VirtualClock::default();
        let watch = Stopwatch::polling(&clock, Instant::ORIGIN);
        let mut all: Vec<_> = (0..own.frames())
            .map(|frame| Specimen { label: own.label(frame), pdus: Default::default() })
            .collect();
        for message in 0..2 {
            let mut ping = Vec::new();
            out.advance(&watch);
            out.encode(Message::Current, 0, &mut ping);
            if direction == Direction::Out {
                own.advance(&watch)
            } else {
                own.echo(&ping, &watch)
            }
            all.iter_mut().enumerate().for_each(|(frame, specimen)| {
                own.encode(Message::Current, frame, &mut specimen.pdus[message])
            });
        }
        Ok(all)
    }
}
