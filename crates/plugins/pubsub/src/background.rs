//! Other traffic on the bus: GOOSE and SV streams that the subscriber takes too, under the cell's
//! protection, and forgeries of the measured stream.
//!
//! The publisher's thread sends it, one frame at a time, and a measured message waits its turn.

use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use triptime_datagram::Sender;
use triptime_measure::{Nanos, Stopwatch};
use triptime_plugin::Challenge;

use crate::keys::packet_buffer;
use crate::load::{Load, SV_PERIOD};
use crate::outlet::{Outlet, Wire};
use crate::seal::Order;
use crate::service::{Direction, Publication};
use crate::stages::ENCODE;

/// Being behind by this much and by a twentieth of the block, beyond the host's longest stall, is
/// not being able to keep up.
const MOST_LAG: Nanos = Nanos::millis(50);

/// As a switch's queue does, this bounds the wait behind a load that cannot be sent.
const MOST_AHEAD: usize = 256;

/// One kind of frame, and its timing.
struct Source {
    /// `None` for forgeries.
    publication: Option<Box<dyn Publication>>,
    /// The mean gap, if the times are random.
    mean_gap: Option<f64>,
    name: &'static str,
    due: Nanos,
    /// The next frame of the current message.
    frame: usize,
    sent: u64,
}

/// The publisher's side.
pub(crate) struct Generator {
    sources: Vec<Source>,
    chance: Xoshiro256PlusPlus,
    /// The block's first poll and its last.
    span: Option<[Nanos; 2]>,
    /// The longest time between two polls, with a frame due.
    stall: Nanos,
    packet: Vec<u8>,
    /// An attacker has no need to make a new one each time, until the KeyID changes.
    forgery: Vec<u8>,
    forged_under: Option<Option<u32>>,
}

impl Generator {
    pub(crate) fn new(load: &Load, number: u16) -> Option<Self> {
        let [goose, sv] =
            load.contents().map(|it| Some(it.publication(number, Direction::Background)));
        let source = |name, publication, mean_gap| Source {
            publication,
            mean_gap,
            name,
            due: Nanos(0),
            frame: 0,
            sent: 0,
        };
        let sources = [
            (load.goose > 0.0).then(|| source("goose", goose, Some(1e9 / load.goose))),
            (load.sv > 0).then(|| source("sv", sv, None)),
            (load.bad_tags > 0.0).then(|| source("bad_tags", None, Some(1e9 / load.bad_tags))),
        ];
        (!load.is_none()).then(|| Self {
            sources: sources.into_iter().flatten().collect(),
            // The same in every cell, so that a cell and its control meet the same traffic.
            chance: Xoshiro256PlusPlus::seed_from_u64(61850),
            span: None,
            stall: Nanos(0),
            packet: packet_buffer(),
            forgery: packet_buffer(),
            forged_under: None,
        })
    }

    pub(crate) fn next_due(&self) -> Option<Nanos> {
        self.sources.iter().map(|source| source.due).min()
    }

    /// Sends what fell due before a measured message was taken up. Those frames would be ahead of
    /// it on a bus, so their time is in its latency, though in none of its stages.
    pub(crate) fn go_first(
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

    /// Sends the frame that has been due longest, if any is.
    pub(crate) fn poll(
        &mut self,
        outlet: &mut Outlet,
        wire: &impl Wire,
        watch: &mut Stopwatch<'_>,
    ) -> Result<()> {
        let now = watch.last();
        if self.span.is_none() {
            for source in &mut self.sources {
                let phase = Nanos(self.chance.random_range(0..SV_PERIOD.0));
                source.due =
                    now + source.mean_gap.map_or(phase, |mean| random_gap(&mut self.chance, mean));
            }
        }
        let before = std::mem::replace(&mut self.span.get_or_insert([now; 2])[1], now);
        self.stall = self.stall.max(self.next_due().unwrap_or(now).max(before).until(now));
        let Some(source) =
            self.sources.iter_mut().min_by_key(|it| it.due).filter(|it| it.due <= now)
        else {
            return Ok(());
        };

        watch.enter(ENCODE);
        let sender = Sender::Background;
        if let Some(publication) = &mut source.publication {
            if source.frame == 0 {
                publication.advance(watch);
            }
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
            source.due +=
                source.mean_gap.map_or(SV_PERIOD, |mean| random_gap(&mut self.chance, mean));
        }
        Ok(())
    }

    /// Fails if the bus was not as busy as the cell says.
    pub(crate) fn park(&mut self) -> Result<()> {
        let (Some([first, last]), Some(due)) = (self.span.take(), self.next_due()) else {
            return Ok(());
        };
        let (lag, lasted) = ((due + std::mem::take(&mut self.stall)).until(last), last - first);
        ensure!(
            lag < MOST_LAG || lag.0 < lasted.0 / 20,
            "this host could send only {} % of the background load; ask for less",
            100 - lag.0 * 100 / lasted.0
        );
        Ok(())
    }

    /// The frames sent, by kind.
    pub(crate) fn evidence(&self) -> Value {
        self.sources.iter().map(|source| (source.name, source.sent)).collect()
    }
}

/// Exponentially distributed.
fn random_gap(chance: &mut Xoshiro256PlusPlus, mean: f64) -> Nanos {
    Nanos((-mean * (1.0 - chance.random::<f64>()).ln()) as u64)
}
