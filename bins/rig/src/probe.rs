//! A real transport, wrapped to plant a delay or a fault in it and to count allocations.

use std::time::Duration;

use serde_json::json;
use triptime_measure::{Heard, Identity, Instant, Nanos, SHORTEST_STALL, Stopwatch};
use triptime_plugin::{
    Challenge, Description, Endpoint, Ends, Error, Evidence, GroupKey, Interest, Key, Kind,
    Objection, Params, Planning, Publisher, Result, Secrets, Setup, Site, Transport, TransportPlan,
};
use triptime_pubsub::PubSub;
use triptime_sys::clock::monotonic;

use crate::allocations;
use crate::slowness::Slowness;

const PLANT_NS: Key =
    Key::new("plant_ns", Kind::Integer(0, 1_000_000_000), "Added to each message").or("0");
const PLANT_SHARE: Key =
    Key::new("plant_share", Kind::Fraction, "Added to each round trip, as a share of its own time")
        .or("0");
const SLOW_CRYPTOGRAPHY: Key = Key::new(
    "slow_cryptography",
    Kind::Time(Nanos(1), Nanos::seconds(1), &[]),
    "Protecting every 50th message takes this much more of the processor",
);
const FAULT: Key = Key::new(
    "defect",
    Kind::Choice(&["none", "verify-nothing", "deaf", "panic", "drop", "burn", "sleep"]),
    "The subscriber ignores tags; or in a measured stretch it breaks, or the publisher panics; or it ignores one message in ten, or works on after each; or the publisher sleeps before each",
)
.or("none");

/// Makes this daemon a different build for a gate. It holds a transport's name, then `key=value`
/// for each key that its cells get in place of the runner's.
const OVERRIDES: &str = "TRIPTIME_RIG_OVERRIDES";

pub(crate) struct Probe(pub(crate) PubSub);

impl Probe {
    fn overridden(&self, setup: &Setup) -> Result<Setup> {
        let (mut setup, overrides) = (setup.clone(), std::env::var(OVERRIDES).unwrap_or_default());
        let mut words = overrides.split_whitespace();
        if words.next() == Some(self.describe().name) {
            for (name, value) in words.filter_map(|word| word.split_once('=')) {
                let key = self
                    .keys()
                    .into_iter()
                    .find(|key| key.name == name)
                    .ok_or(Error::NotReady("no such key"))?;
                setup.params.set(&key, key.check(&value.into())?);
            }
        }
        Ok(setup)
    }

    /// Its parts. The keys and the checks are those of the transport that it watches.
    pub(crate) const fn transport(&'static self) -> Transport {
        Transport { planning: self, ends: self, ..Transport::of(&self.0) }
    }
}

impl Planning for Probe {
    fn describe(&self) -> Description {
        self.0.describe()
    }

    fn keys(&self) -> Vec<Key> {
        [&self.0.keys()[..], &[PLANT_NS, PLANT_SHARE, SLOW_CRYPTOGRAPHY, FAULT]].concat()
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        self.0.resolve(params, files)
    }

    fn prefer_unicast(&self, params: &mut Params) {
        self.0.prefer_unicast(params);
    }
}

impl Ends for Probe {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        let setup = self.overridden(setup)?;
        Ok(Box::new(Probed::new(self.0.publisher(&setup, site)?, &setup.params)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        let mut setup = self.overridden(setup)?;
        if setup.params.find(&FAULT) == Some("verify-nothing") {
            setup.params.0.insert("security".into(), "none".into());
        }
        Ok(Box::new(Probed::new(self.0.subscriber(&setup, site)?, &setup.params)?))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Deaf,
    Panic,
    Drop,
    Burn,
    Sleep,
}

struct Probed<E: ?Sized> {
    plant: Nanos,
    plant_share: f64,
    slow_cryptography: Option<Slowness>,
    /// At a publisher: when it took its last message up.
    taken_up: Option<Instant>,
    has_delivered: bool,
    fault: Fault,
    /// The whole thread's counts as the block began, so that the daemon's loop is counted too.
    allocations_before: [u64; 2],
    /// Those of all blocks since the cell's first stretch.
    allocations: [u64; 2],
    real: Box<E>,
}

impl<E: ?Sized> Probed<E> {
    fn new(real: Box<E>, params: &Params) -> Result<Self> {
        let fault = match params.get(&FAULT)? {
            "deaf" => Fault::Deaf,
            "panic" => Fault::Panic,
            "drop" => Fault::Drop,
            "burn" => Fault::Burn,
            "sleep" => Fault::Sleep,
            _ => Fault::None,
        };
        Ok(Self {
            plant: Nanos(params.get(&PLANT_NS)?),
            plant_share: params.get(&PLANT_SHARE)?,
            slow_cryptography: params
                .find(&SLOW_CRYPTOGRAPHY)
                .filter(|_| params.0.get("security") != Some(&"none".into()))
                .map(Slowness::new),
            taken_up: None,
            has_delivered: false,
            fault,
            allocations_before: Default::default(),
            allocations: Default::default(),
            real,
        })
    }
}

impl<E: Endpoint + ?Sized> Endpoint for Probed<E> {
    fn resume(&mut self, afresh: bool) -> Result<()> {
        if afresh {
            self.allocations = Default::default();
        }
        self.allocations_before = allocations::so_far();
        self.real.resume(afresh)
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if self.fault == Fault::Burn && std::mem::take(&mut self.has_delivered) {
            spin_until(monotonic() + Nanos::micros(100));
        }
        let heard = self.real.poll(watch)?;
        let Some(Heard::Delivered { identity: Identity(number), .. }) = heard else {
            return Ok(heard);
        };
        self.has_delivered = true;
        if !(self.fault != Fault::Deaf || number < 100) {
            return Err(Error::NotReady("a planted error"));
        }
        if let Some(start) = self.taken_up.filter(|_| self.plant_share > 0.0) {
            // Slower code would not make a stall of the host any longer.
            let now = monotonic();
            let own_time = (now - start).min(SHORTEST_STALL);
            spin_until(now + Nanos((own_time.0 as f64 * self.plant_share) as u64));
        }
        Ok(heard.filter(|_| self.fault != Fault::Drop || !number.is_multiple_of(10)))
    }

    fn interest(&self) -> Interest<'_> {
        self.real.interest()
    }

    fn park(&mut self) -> Result<u64> {
        let now = allocations::so_far();
        (0..2).for_each(|by| self.allocations[by] += now[by] - self.allocations_before[by]);
        self.real.park()
    }

    fn evidence(&self) -> Evidence {
        let [by_rust, by_openssl] = self.allocations;
        let mut evidence = self.real.evidence();
        evidence
            .details
            .insert("allocations".into(), json!({ "rust": by_rust, "openssl": by_openssl }));
        evidence
    }

    fn last_heard_from(&self) -> usize {
        self.real.last_heard_from()
    }

    fn install(&mut self, key: GroupKey) -> Result<()> {
        self.real.install(key)
    }
}

impl Publisher for Probed<dyn Publisher> {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.taken_up = Some(watch.last());
        if self.plant > Nanos(0) {
            spin_until(watch.last() + self.plant);
        }
        if self.fault == Fault::Sleep {
            std::thread::sleep(Duration::from_micros(300));
        }
        self.slow_cryptography.iter_mut().try_for_each(Slowness::strike_now_and_then)?;
        let identity = self.real.publish(watch)?;
        assert!(self.fault != Fault::Panic || identity.0 < 100, "a planted panic");
        Ok(identity)
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.real.challenge(challenge, watch)
    }
}

fn spin_until(time: Instant) {
    while monotonic() < time {}
}
