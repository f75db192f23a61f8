//! Other traffic on the bus: GOOSE and SV streams that the subscriber takes too, under the cell's
//! protection, and forgeries of the measured stream.
//!
//! The publisher's thread sends it, one frame at a time, and a measured message waits its turn.

use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use triptime_datagram::{Body, Sender};
use triptime_measure::{Nanos, Refusal, Stopwatch};
use triptime_transport::{Challenge, Key, Kind, Objection, Params};
use triptime_wire::envelope::Label;

use crate::open::find_pdu;
use crate::outlet::{Outlet, Wire, packet_buffer};
use crate::seal::Order;
use crate::service::{Content, Direction, Publication, Subscription};
use crate::settings::SIMULATION;
use crate::{ENCODE, goose, sv};

const RATE: Kind = Kind::Rate(0.0, 1e6);
const GOOSE: Key = Key::new(
    "background_goose",
    RATE,
    "Events a second of another GOOSE stream that the subscriber takes, at random times",
)
.or("0");
const SV: Key = Key::new(
    "background_sv",
    Kind::Integer(0, sv::MAX_STREAMS as i64),
    "How many 9-2LE streams of 4000 frames a second it takes as well",
)
.or("0");
const BAD_TAGS: Key = Key::new("background_bad_tags", RATE, "Forgeries of the measured stream a second, at random times. The control gets as many frames, and discards them").or("0");

pub(crate) const KEYS: [Key; 3] = [GOOSE, SV, BAD_TAGS];

/// Just over 4000 a second, so that the streams drift through every phase of the measured one.
const SV_PERIOD: Nanos = Nanos(248_467);

/// Being behind by this much and by a twentieth of the block, beyond the host's longest stall, is
/// not being able to keep up.
const MOST_LAG: Nanos = Nanos::millis(50);

/// As a switch's queue does, this bounds the wait behind a load that cannot be sent.
const MOST_AHEAD: usize = 256;

/// A cell's values for the keys.
pub(crate) struct Load {
    goose: f64,
    sv: usize,
    bad_tags: f64,
    simulation: bool,
}

impl Load {
    pub(crate) fn read(params: &Params) -> Result<Self, Objection> {
        Ok(Self {
            goose: params.get(&GOOSE)?,
            sv: params.get(&SV)?,
            bad_tags: params.get(&BAD_TAGS)?,
            simulation: params.get(&SIMULATION)?,
        })
    }

    pub(crate) fn is_none(&self) -> bool {
        self.goose == 0.0 && self.sv == 0 && self.bad_tags == 0.0
    }

    pub(crate) fn has_forgeries(&self) -> bool {
        self.bad_tags > 0.0
    }

    pub(crate) fn frames_a_second(&self) -> f64 {
        self.goose + self.bad_tags + self.sv as f64 * 1e9 / SV_PERIOD.0 as f64
    }

    /// The streams that it has.
    pub(crate) fn publications(&self) -> impl Iterator<Item = Box<dyn Publication>> {
        let all = self.contents().into_iter().zip([self.goose > 0.0, self.sv > 0]);
        all.filter(|(_, has)| *has).map(|(it, _)| it.publication(0, Direction::Background))
    }

    fn contents(&self) -> [Content; 2] {
        [
            Content::Goose(goose::Settings::background(self.simulation)),
            Content::Sv(sv::Settings::background(self.sv, self.simulation)),
        ]
    }
}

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

/// The subscriber's side.
pub(crate) struct Bystander {
    subscriptions: [Box<dyn Subscription>; 2],
    accepted: u64,
    bad_tags: u64,
    discarded: u64,
}

impl Bystander {
    pub(crate) fn new(load: &Load, number: u16) -> Option<Self> {
        let subscriptions =
            load.contents().map(|it| it.subscription(number, Direction::Background));
        (!load.is_none()).then_some(Self { subscriptions, accepted: 0, bad_tags: 0, discarded: 0 })
    }

    pub(crate) fn hear(
        &mut self,
        verified: Result<(), Refusal>,
        body: &Body<'_>,
        watch: &Stopwatch<'_>,
    ) {
        let accepted = verified.and_then(|()| {
            let (label, pdu) = find_pdu(body, |_| true)?.ok_or(Refusal::Malformed)?;
            let Label { service, appid, .. } = label;
            let subscription = self.subscriptions.iter_mut().find(|it| it.covers(service, appid));
            subscription.ok_or(Refusal::Mismatch)?.accept(label, pdu, watch)
        });
        *match accepted {
            Ok(_) => &mut self.accepted,
            Err(Refusal::BadTag) => &mut self.bad_tags,
            Err(_) => &mut self.discarded,
        } += 1;
    }

    pub(crate) fn evidence(&self) -> Value {
        json!({ "accepted": self.accepted, "bad_tags": self.bad_tags, "discarded": self.discarded })
    }
}
