//! The real GOOSE transport, wrapped to plant a delay or a fault in it and to count allocations.

use anyhow::Result;
use serde_json::json;
use triptime_goose::Goose;
use triptime_measure::{Heard, Identity, Nanos, Stopwatch};
use triptime_sys::clock::monotonic;
use triptime_transport::keys::Pattern;
use triptime_transport::{
    Challenge, Credentials, Endpoint, Evidence, Interest, Key, Kind, Objection, Params, Profile,
    Publisher, Secrets, Setup, Site, Transport,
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

pub(crate) struct ProbedGoose;

impl Transport for ProbedGoose {
    fn name(&self) -> &'static str {
        Goose.name()
    }

    fn summary(&self) -> &'static str {
        "GOOSE under test"
    }

    fn keys(&self) -> Vec<Key> {
        [&Goose.keys()[..], &[PLANT_NS, FAULT]].concat()
    }

    fn patterns(&self) -> &'static [Pattern] {
        Goose.patterns()
    }

    fn stages(&self, pattern: Pattern) -> &'static [&'static str] {
        Goose.stages(pattern)
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<Profile, Objection> {
        Goose.resolve(params, files)
    }

    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        Goose.credentials(params, files)
    }

    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(Probed::new(Goose.publisher(setup, site)?, &setup.params)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        let mut setup = setup.clone();
        if setup.params.find(&FAULT) == Some("verify-nothing") {
            setup.params.0.insert("security".into(), "none".into());
        }
        Ok(Box::new(Probed::new(Goose.subscriber(&setup, site)?, &setup.params)?))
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
