//! A real transport, wrapped to plant a delay or a fault in it and to count allocations.

use anyhow::Result;
use serde_json::json;
use triptime_measure::{Heard, Identity, Nanos, Stopwatch};
use triptime_pubsub::PubSub;
use triptime_sys::clock::monotonic;
use triptime_transport::keys::Pattern;
use triptime_transport::{
    Challenge, Credentials, Endpoint, Evidence, GroupKey, Interest, Key, KeySource, Kind,
    Objection, Params, Profile, Publisher, Secrets, Setup, Site, Transport,
};

use crate::allocations;

const PLANT_NS: Key =
    Key::new("plant_ns", Kind::Integer(0, 1_000_000_000), "Added to each message").or("0");
const FAULT: Key = Key::new(
    "fault",
    Kind::Choice(&["none", "verify-nothing", "deaf", "panic"]),
    "The subscriber ignores tags; or in the continuous run it breaks, or the publisher panics",
)
.or("none");

pub(crate) struct Probe(pub(crate) PubSub);

impl Transport for Probe {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn summary(&self) -> &'static str {
        self.0.summary()
    }

    fn keys(&self) -> Vec<Key> {
        [&self.0.keys()[..], &[PLANT_NS, FAULT]].concat()
    }

    fn patterns(&self) -> &'static [Pattern] {
        self.0.patterns()
    }

    fn stages(&self, pattern: Pattern) -> &'static [&'static str] {
        self.0.stages(pattern)
    }

    fn prefer_unicast(&self, params: &mut Params) {
        self.0.prefer_unicast(params);
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<Profile, Objection> {
        self.0.resolve(params, files)
    }

    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        self.0.credentials(params, files)
    }

    fn key_source(&self, params: &Params) -> Result<Option<Box<dyn KeySource>>> {
        self.0.key_source(params)
    }

    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(Probed::new(self.0.publisher(setup, site)?, &setup.params)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        let mut setup = setup.clone();
        if setup.params.find(&FAULT) == Some("verify-nothing") {
            setup.params.0.insert("security".into(), "none".into());
        }
        Ok(Box::new(Probed::new(self.0.subscriber(&setup, site)?, &setup.params)?))
    }
}

struct Probed<E: ?Sized> {
    plant: Nanos,
    panics: bool,
    breaks: bool,
    /// The whole thread's counts as the block began and ended, so the daemon's loop is in them.
    allocations: [[u64; 2]; 2],
    real: Box<E>,
}

impl<E: ?Sized> Probed<E> {
    fn new(real: Box<E>, params: &Params) -> Result<Self> {
        let (plant, panics) = (Nanos(params.get(&PLANT_NS)?), params.find(&FAULT) == Some("panic"));
        Ok(Self {
            plant,
            panics,
            breaks: params.find(&FAULT) == Some("deaf"),
            allocations: Default::default(),
            real,
        })
    }
}

impl<E: Endpoint + ?Sized> Endpoint for Probed<E> {
    fn resume(&mut self, afresh: bool) -> Result<()> {
        self.allocations[0] = allocations::so_far();
        self.real.resume(afresh)
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let heard = self.real.poll(watch)?;
        let far_enough = matches!(heard, Some(Heard::Delivered { identity: Identity(100..), .. }));
        anyhow::ensure!(!(self.breaks && far_enough), "a planted error");
        Ok(heard)
    }

    fn interest(&self) -> Interest<'_> {
        self.real.interest()
    }

    fn park(&mut self) -> Result<u64> {
        self.allocations[1] = allocations::so_far();
        self.real.park()
    }

    fn evidence(&self) -> Evidence {
        let [by_rust, by_openssl] =
            [0, 1].map(|by| self.allocations[1][by] - self.allocations[0][by]);
        let mut evidence = self.real.evidence();
        evidence.insert("allocations".into(), json!({ "rust": by_rust, "openssl": by_openssl }));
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
        while self.plant > Nanos(0) && monotonic() < watch.last() + self.plant {}
        let identity = self.real.publish(watch)?;
        assert!(!self.panics || identity.0 < 100, "a planted panic");
        Ok(identity)
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.real.challenge(challenge, watch)
    }
}
