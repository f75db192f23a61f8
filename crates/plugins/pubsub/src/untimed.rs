//! Sends the flows that are not timed: GOOSE and SV streams under the cell's protection, and
//! forgeries of the measured stream.
//!
//! The publisher's thread sends them, one frame at a time, and a measured message waits its turn.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use triptime_datagram::Sender;
use triptime_measure::{Instant, Nanos, Stopwatch};
use triptime_plugin::{Challenge, Error, Result, Timing};

use crate::flows::{SV_PERIOD, UntimedFlow};
use crate::keys::packet_buffer;
use crate::outlet::{Outlet, Wire};
use crate::seal::Order;
use crate::service::Publication;
use crate::stages::ENCODE;

/// Being behind by this much and by a twentieth of the block, beyond the host's longest stall, is
/// not being able to keep up.
const MOST_LAG: Nanos = Nanos::millis(50);

/// As a switch's queue does, this bounds the wait behind a load that cannot be sent.
const MOST_AHEAD: usize = 256;

/// How far one flow has come.
struct Source {
    name: &'static str,
    /// Without one, it forges the measured stream.
    publication: Option<Box<dyn Publication>>,
    timing: Timing,
    /// When its next frame is due. For a coincident flow, that is a retransmission.
    due: Option<Instant>,
    /// The next frame of the current message.
    frame: usize,
    sent: u64,
}

/// Sends all of a publisher's untimed flows.
pub(crate) struct UntimedFlows {
    sources: Vec<Source>,
    chance: Xoshiro256PlusPlus,
    /// The block's first poll and its last.
    span: Option<[Instant; 2]>,
    /// The longest time between two polls, with a frame due.
    stall: Nanos,
    packet: Vec<u8>,
    /// An attacker has no need to make a new one each time, until the KeyID changes.
    forgery: Vec<u8>,
    forged_under: Option<Option<u32>>,
}

impl UntimedFlows {
    /// `number` is the cell's.
    pub(crate) fn new(flows: &[UntimedFlow], number: u16) -> Option<Self> {
        let source = |flow: &UntimedFlow| Source {
            name: flow.name,
            publication: flow.publication(number),
            timing: flow.timing,
            due: flow.timing.own_rate().map(|_| Instant::ORIGIN),
            frame: 0,
            sent: 0,
        };
        (!flows.is_empty()).then(|| Self {
            sources: flows.iter().map(source).collect(),
            // The same in every cell, so that a cell and its control meet the same traffic.
            chance: Xoshiro256PlusPlus::seed_from_u64(61850),
            span: None,
            stall: Nanos(0),
            packet: packet_buffer(),
            forgery: packet_buffer(),
            forged_under: None,
        })
    }

    pub(crate) fn publications(&mut self) -> impl Iterator<Item = &mut Box<dyn Publication>> {
        self.sources.iter_mut().filter_map(|source| source.publication.as_mut())
    }

    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.sources.iter().filter_map(|source| source.due).min()
    }

    /// Sends what fell due before a measured message was taken up. Those frames would be ahead of
    /// it on a bus, so their time is in its latency, though in none of its stages.
    pub(crate) fn send_overdue(
        &mut self,
        outlet: &mut Outlet,
        wire: &impl Wire,
        watch: &mut Stopwatch<'_>,
    ) -> Result<()> {
        let taken_up = watch.last();
        for _ in 0..MOST_AHEAD {
            if self.next_due().is_none_or(|due| due > taken_up) {
                break;
            }
            self.poll(outlet, wire, watch)?;
            watch.redivide();
            watch.enter(ENCODE);
        }
        Ok(())
    }

    /// Sends a new message of each coincident flow, just before a measured one.
    pub(crate) fn send_coincident(
        &mut self,
        outlet: &mut Outlet,
        wire: &impl Wire,
        watch: &mut Stopwatch<'_>,
    ) -> Result<()> {
        for index in (0..self.sources.len()).rev() {
            if let Source { timing: Timing::Coincident, publication: Some(publication), .. } =
                &mut self.sources[index]
            {
                publication.advance(watch);
                self.send_frame(index, outlet, wire, watch)?;
                watch.redivide();
                watch.enter(ENCODE);
            }
        }
        Ok(())
    }

    /// Sends the frame that has been due longest, if any is.
    pub(crate) fn poll(
        &mut self,
        outlet: &mut Outlet,
        wire: &impl Wire,
        watch: &mut Stopwatch<'_>,
    ) -> Result<()> {
        let now = watch.last();
        if self.span.is_none() {
            self.begin_block(now);
        }
        let before = std::mem::replace(&mut self.span.get_or_insert([now; 2])[1], now);
        let dues = self
            .sources
            .iter()
            .enumerate()
            .filter_map(|(index, source)| Some((source.due?, index)));
        let Some((due, index)) = dues.min().filter(|&(due, _)| due <= now) else { return Ok(()) };
        self.stall = self.stall.max(due.max(before).until(now));

        watch.enter(ENCODE);
        match &mut self.sources[index] {
            Source { publication: Some(publication), timing: Timing::Coincident, .. } => {
                publication.repeat()
            }
            Source { publication: Some(publication), frame: 0, .. } => publication.advance(watch),
            _ => {}
        }
        self.send_frame(index, outlet, wire, watch)
    }

    fn begin_block(&mut self, now: Instant) {
        for source in &mut self.sources {
            let phase = Nanos(self.chance.random_range(0..SV_PERIOD.0));
            match source.timing {
                Timing::Periodic(_) => source.due = Some(now + phase),
                Timing::Random(rate) => source.due = Some(now + random_gap(&mut self.chance, rate)),
                Timing::Measured | Timing::Coincident => {}
            }
        }
    }

    /// Sends the next frame of the source at `index`, and sets the time of the one after it.
    fn send_frame(
        &mut self,
        index: usize,
        outlet: &mut Outlet,
        wire: &impl Wire,
        watch: &mut Stopwatch<'_>,
    ) -> Result<()> {
        let source = &mut self.sources[index];
        let sender =
            if source.timing == Timing::Coincident { Sender::Own } else { Sender::Background };
        if let Some(publication) = &source.publication {
            wire.begin(&mut self.packet, sender);
            let order =
                Order { publication: &**publication, frame: source.frame, sender, forgery: None };
            outlet.sealer.seal(&mut self.packet, order, watch)?;
            wire.send(&self.packet, sender)?;
            source.frame = (source.frame + 1) % publication.frames();
        } else {
            let key = outlet.sealer.roll(watch)?;
            if self.forged_under.replace(key) != Some(key) {
                wire.begin(&mut self.forgery, sender);
                let order = Order {
                    publication: &*outlet.publication,
                    frame: 0,
                    sender,
                    forgery: Some(Challenge::WrongKey),
                };
                outlet.sealer.seal(&mut self.forgery, order, watch)?;
            }
            wire.send(&self.forgery, sender)?;
        }
        source.sent += 1;
        if source.frame == 0 {
            source.due = match source.timing {
                Timing::Periodic(period) => source.due.map(|due| due + period),
                Timing::Random(rate) => {
                    source.due.map(|due| due + random_gap(&mut self.chance, rate))
                }
                Timing::Measured | Timing::Coincident => {
                    let gap = source.publication.as_ref().and_then(|publication| publication.gap());
                    gap.map(|gap| watch.last() + gap)
                }
            };
        }
        Ok(())
    }

    /// Ends a block. Fails if the bus was not as busy as the cell says.
    pub(crate) fn park(&mut self) -> Result<()> {
        let coincident =
            self.sources.iter_mut().filter(|source| source.timing == Timing::Coincident);
        coincident.for_each(|source| source.due = None);
        let (Some([first, last]), Some(due)) = (self.span.take(), self.next_due()) else {
            return Ok(());
        };
        let (lag, lasted) = ((due + std::mem::take(&mut self.stall)).until(last), last - first);
        if lag >= MOST_LAG && lag.0 >= lasted.0 / 20 {
            return Err(Error::NotAsNamed(format!(
                "this host could send only {} % of the background load; ask for less",
                100 - lag.0 * 100 / lasted.0
            )));
        }
        Ok(())
    }

    /// The frames that each background flow has sent, if there are such flows.
    pub(crate) fn evidence(&self) -> Option<(String, Value)> {
        let background = self.sources.iter().filter(|source| source.timing.own_rate().is_some());
        let counts = Vec::from_iter(background.map(|source| (source.name, source.sent)));
        (!counts.is_empty()).then(|| ("background".into(), counts.into_iter().collect()))
    }
}

/// The time to the next of `rate` random events a second. It is exponentially distributed.
fn random_gap(chance: &mut Xoshiro256PlusPlus, rate: f64) -> Nanos {
    Nanos((-1e9 / rate * (1.0 - chance.random::<f64>()).ln()) as u64)
}
