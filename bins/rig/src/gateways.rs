//! The product's gateways, with unlike engines at the two sites, or with a fault planted in one.

use std::ops::Range;

use serde_json::json;
use triptime_ipsec::Ipsec;
use triptime_measure::{Clock, Instant, Nanos};
use triptime_plugin::{
    ElementBlock, ElementPlan, ElementReport, ElementSetup, Forwarder, Interest, Key, Kind,
    Objection, Params, PathElement, Result, Secrets, Site, TransportPlan,
};
use triptime_sys::packet::Port;

use crate::allocations;
use crate::slowness::Slowness;

const FAR_ENGINE: Key = Key::new(
    "far_engine",
    Kind::Choice(&["builtin", "kernel"]),
    "What the subscriber's gateway runs",
);
const FAULT: Key = Key::new(
    "gateway_fault",
    Kind::Choice(&["leak", "never-rekey", "slow"]),
    "The near gateway also passes its 100th packet on in the clear; the far one never rekeys; or the near one works 4 ms longer on every 50th packet",
);

pub(crate) struct Gateways;

/// The keys as the subscriber's gateway gets them.
fn far(params: &Params) -> Params {
    let mut far = params.clone();
    far.0.extend(
        params.0.get(FAR_ENGINE.name).map(|engine| ("tunnel_engine".into(), engine.clone())),
    );
    if params.find(&FAULT) == Some("never-rekey") {
        far.0.remove("rekey_every");
    }
    far
}

impl PathElement for Gateways {
    fn name(&self) -> &'static str {
        Ipsec.name()
    }

    fn keys(&self) -> Vec<Key> {
        [Ipsec.keys(), vec![FAR_ENGINE, FAULT]].concat()
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<ElementPlan, Objection> {
        let mut plan = Ipsec.resolve(params, files)?;
        plan.hosts.pop();
        plan.hosts.extend(Ipsec.resolve(&mut far(params), files)?.hosts.pop());
        Ok(plan)
    }

    fn obstacle(&self, transport: &TransportPlan) -> Option<String> {
        Ipsec.obstacle(transport)
    }

    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Secrets> {
        Ipsec.credentials(params, files)
    }

    fn open(&self, element_setup: &ElementSetup, site: &mut Site) -> Result<Box<dyn Forwarder>> {
        let is_near = element_setup.position == 0;
        let params =
            if is_near { element_setup.params.clone() } else { far(&element_setup.params) };
        let leak = match is_near && params.find(&FAULT) == Some("leak") {
            true => Some([Port::open(site.interface(0)?)?, Port::open(site.interface(1)?)?]),
            false => None,
        };
        let slow = match is_near && params.find(&FAULT) == Some("slow") {
            true => Some((Port::open(site.interface(0)?)?, Slowness::new(Nanos::millis(4)))),
            false => None,
        };
        let gateway = Ipsec.open(&ElementSetup { params, ..element_setup.clone() }, site)?;
        Ok(Box::new(Watched { gateway, leak, slow, packets: 0, allocations: 0 }))
    }
}

struct Watched {
    gateway: Box<dyn Forwarder>,
    /// From the site, and into the tunnel.
    leak: Option<[Port; 2]>,
    /// A tap on the site's side, which shows each packet before the gateway takes it.
    slow: Option<(Port, Slowness)>,
    packets: u64,
    allocations: u64,
}

impl Forwarder for Watched {
    fn begin(&mut self, turn: ElementBlock, clock: &dyn Clock) -> Result<()> {
        self.allocations = 0;
        self.gateway.begin(turn, clock)
    }

    fn poll(&mut self, clock: &dyn Clock) -> Result<bool> {
        let mut frame = Vec::new();
        if let Some([from, to]) = &self.leak
            && from.receive(|arrival| arrival.encode(&mut frame)).is_some()
        {
            self.packets += 1;
            if self.packets == 100 {
                to.send(&frame)?;
            }
        }
        let mut has_seen_one = false;
        if let Some((tap, slowness)) = &mut self.slow {
            while tap.receive(|_| ()).is_some() {
                slowness.strike_now_and_then()?;
                has_seen_one = true;
            }
        }
        let before: u64 = allocations::so_far().iter().sum();
        let has_worked = self.gateway.poll(clock)?;
        self.allocations += allocations::so_far().iter().sum::<u64>() - before;
        Ok(has_worked || has_seen_one)
    }

    fn wanted_since(&mut self, clock: &dyn Clock) -> Option<Instant> {
        self.gateway.wanted_since(clock)
    }

    fn interest(&self) -> Interest<'_> {
        self.gateway.interest()
    }

    fn end(&mut self, timed: Range<Instant>, discard: bool) -> Result<ElementReport> {
        let mut element_report = self.gateway.end(timed, discard)?;
        element_report.counts.insert("allocations".into(), json!(self.allocations));
        Ok(element_report)
    }

    fn session_keys(&self) -> Result<Secrets> {
        self.gateway.session_keys()
    }
}
