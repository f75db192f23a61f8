//! The sending half of an end: messages, retransmissions, forgeries and background, as packets.

use std::mem;

use triptime_datagram::Sender;
use triptime_measure::{Identity, Instant, Nanos, Stopwatch};
use triptime_plugin::{Challenge, Result, Setup};

use crate::keys::packet_buffer;
use crate::seal::{Order, Sealer};
use crate::service::{Direction, Message, Publication};
use crate::settings::Settings;
use crate::stages::ENCODE;

/// A message's further frames share system calls. None waits longer than this for the others, so
/// that the path and the subscriber do not stand idle while slow signatures are made.
const LONGEST_HOLD: Nanos = Nanos::micros(8);

/// Where packets go: a link, or in tests a list.
pub(crate) trait Wire {
    /// Makes `packet` whatever precedes a body.
    fn begin(&self, packet: &mut Vec<u8>, sender: Sender);

    fn send(&self, packet: &[u8], sender: Sender) -> Result<()>;

    /// Sends a packet of our own, at the latest by the next [`Self::flush`].
    fn queue(&self, packet: &[u8]) -> Result<()> {
        self.send(packet, Sender::Own)
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// The next packet is this message's first.
    fn follow(&self, _: Identity) {}
}

pub(crate) struct Outlet {
    pub(crate) publication: Box<dyn Publication>,
    pub(crate) sealer: Sealer,
    pub(crate) next_repeat: Option<Instant>,
    pub(crate) retransmissions: u64,
    /// The last packet.
    pub(crate) packet: Vec<u8>,
    /// The last packet of the message before.
    earlier: Vec<u8>,
}

impl Outlet {
    pub(crate) fn new(settings: &Settings, setup: &Setup, direction: Direction) -> Result<Self> {
        Ok(Self {
            publication: settings.content.publication(setup.stream, direction),
            sealer: Sealer::new(settings, &setup.credentials)?,
            next_repeat: None,
            retransmissions: 0,
            packet: packet_buffer(),
            earlier: packet_buffer(),
        })
    }

    /// Sends the message that the publication has just moved on to. The encode stage must be open.
    pub(crate) fn send(&mut self, wire: &impl Wire, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        mem::swap(&mut self.packet, &mut self.earlier);
        let identity = self.publication.identity(Message::Current);
        wire.follow(identity);
        self.emit(wire, watch).map(|()| identity)
    }

    /// Sends a retransmission, if one is due. Returns whether it did.
    pub(crate) fn repeat(&mut self, wire: &impl Wire, watch: &mut Stopwatch<'_>) -> Result<bool> {
        if self.next_repeat.is_none_or(|due| watch.last() < due) {
            return Ok(false);
        }
        self.publication.repeat();
        self.retransmissions += 1;
        self.emit(wire, watch).map(|()| true)
    }

    /// Sends a packet that a subscriber must refuse.
    pub(crate) fn challenge(
        &mut self,
        challenge: Challenge,
        wire: &impl Wire,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Identity> {
        let mut forged = self.earlier.clone();
        if challenge != Challenge::Replayed {
            wire.begin(&mut forged, Sender::Own);
            let order = Order {
                publication: &*self.publication,
                frame: 0,
                sender: Sender::Own,
                forgery: Some(challenge),
            };
            self.sealer.seal(&mut forged, order, watch)?;
        }
        wire.send(&forged, Sender::Own)?;
        // Not a replay's own identity: its original may still be on the way, and would pass for it.
        Ok(self.publication.identity(Message::Next))
    }

    fn emit(&mut self, wire: &impl Wire, watch: &mut Stopwatch<'_>) -> Result<()> {
        self.seal(0, wire, watch)?;
        watch.hand_over();
        wire.send(&self.packet, Sender::Own)?;

        let (frames, mut batch_began) = (self.publication.frames(), None);
        for frame in 1..frames {
            watch.enter(ENCODE);
            let began = *batch_began.get_or_insert(watch.last());
            self.seal(frame, wire, watch)?;
            watch.pause();
            wire.queue(&self.packet)?;
            if frame + 1 == frames || watch.last() - began >= LONGEST_HOLD {
                wire.flush()?;
                batch_began = None;
            }
        }
        self.next_repeat = self.publication.gap().map(|gap| watch.last() + gap);
        Ok(())
    }

    /// Makes `packet` one of the current message's frames.
    fn seal(&mut self, frame: usize, wire: &impl Wire, watch: &mut Stopwatch<'_>) -> Result<()> {
        wire.begin(&mut self.packet, Sender::Own);
        let order =
            Order { publication: &*self.publication, frame, sender: Sender::Own, forgery: None };
        self.sealer.seal(&mut self.packet, order, watch)
    }
}
