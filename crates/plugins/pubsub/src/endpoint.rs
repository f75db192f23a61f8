//! The two ends of a cell on their link.

use serde_json::json;
use triptime_datagram::{self as datagram, Addressing, Link};
use triptime_measure::{Heard, Identity, Instant, Stopwatch};
use triptime_plugin::{
    Challenge, Endpoint, Evidence, GroupKey, Interest, Publisher, Result, Role, Setup, Site,
};

use crate::inlet::Inlet;
use crate::outlet::{Outlet, Wire};
use crate::service::Direction;
use crate::settings::Settings;
use crate::stages::ENCODE;
use crate::untimed::UntimedFlows;

impl Wire for Link {
    fn begin(&self, packet: &mut Vec<u8>, sender: datagram::Sender) {
        self.begin(packet, sender);
    }

    fn send(&self, packet: &[u8], sender: datagram::Sender) -> Result<()> {
        self.send(packet, sender)
    }

    fn queue(&self, packet: &[u8]) -> Result<()> {
        self.queue(packet)
    }

    fn flush(&self) -> Result<()> {
        self.flush()
    }

    fn follow(&self, identity: Identity) {
        self.follow(identity);
    }
}

/// The earliest time at which either half has work without input.
fn timer(outlet: Option<&Outlet>, inlet: Option<&Inlet>) -> Option<Instant> {
    let sending =
        outlet.into_iter().flat_map(|outlet| [outlet.next_repeat, outlet.sealer.next_change()]);
    sending.chain([inlet.and_then(|inlet| inlet.opener.next_change())]).flatten().min()
}

/// The publisher. In a round trip it also subscribes to the echoes.
pub(crate) struct Sender {
    link: Link,
    addressing: Addressing,
    rolls: bool,
    outlet: Outlet,
    echoes: Option<Inlet>,
    untimed: Option<UntimedFlows>,
}

impl Sender {
    pub(crate) fn open(settings: &Settings, setup: &Setup, site: &mut Site) -> Result<Self> {
        Ok(Self {
            link: Link::open(&settings.addressing, Role::Publisher, site)?,
            addressing: settings.addressing,
            rolls: settings.rollover.is_some(),
            outlet: Outlet::new(settings, setup, Direction::Out)?,
            echoes: settings
                .is_round_trip
                .then(|| Inlet::of_echoes(settings, setup))
                .transpose()?,
            untimed: UntimedFlows::new(&settings.untimed, setup.stream),
        })
    }
}

impl Endpoint for Sender {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.outlet.sealer.used = None;
        self.echoes.iter_mut().for_each(Inlet::resume);
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        self.outlet.sealer.roll(watch)?;
        if let Some(echoes) = &mut self.echoes {
            echoes.opener.roll(watch)?;
            if let Some(departed) = self.link.departure(watch)? {
                return Ok(Some(departed));
            }
            if let Some(heard) = self
                .link
                .receive(watch, |arrival, watch| echoes.receive(arrival, watch, |_, _| ()))?
            {
                watch.stamp(self.link.arrival());
                return Ok(Some(heard));
            }
        }
        if !self.outlet.repeat(&self.link, watch)?
            && let Some(untimed) = &mut self.untimed
        {
            untimed.poll(&mut self.outlet, &self.link, watch)?;
        }
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        let timers = [
            timer(Some(&self.outlet), self.echoes.as_ref()),
            self.untimed.as_ref().and_then(UntimedFlows::next_due),
        ];
        Interest {
            readable: self.echoes.is_some().then(|| self.link.readable()),
            timer: timers.into_iter().flatten().min(),
        }
    }

    fn park(&mut self) -> Result<u64> {
        self.outlet.next_repeat = None;
        self.untimed.iter_mut().try_for_each(UntimedFlows::park)?;
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        let (Outlet { publication, packet, retransmissions, .. }, mut preamble) =
            (&self.outlet, Vec::new());
        self.link.begin(&mut preamble, datagram::Sender::Own);
        let body = packet.len().saturating_sub(preamble.len());
        let mut details = self.echoes.as_ref().map(Inlet::evidence).unwrap_or_default();
        details.insert("retransmissions".into(), json!(retransmissions));
        details.extend(self.untimed.as_ref().and_then(UntimedFlows::evidence));
        let has_kept_its_key =
            self.rolls && self.outlet.sealer.used.is_some_and(|[first, last]| first == last);
        Evidence {
            wire_bytes: Some((publication.frames() * self.addressing.wire_bytes(body)) as u64),
            fragments: Some(self.addressing.fragments(body) as u64),
            remark: has_kept_its_key.then(|| {
                "The run was shorter than a key's lifetime, so no change of keys was tested".into()
            }),
            ..details.into()
        }
    }

    fn last_heard_from(&self) -> usize {
        self.echoes.as_ref().map_or(0, |echoes| echoes.last)
    }

    fn install(&mut self, key: GroupKey) -> Result<()> {
        self.echoes.iter_mut().try_for_each(|echoes| echoes.opener.install(key.clone()))?;
        self.outlet.sealer.install(key)
    }

    fn forget_keys(&mut self) {
        self.echoes.iter_mut().for_each(|echoes| echoes.opener.forget_keys());
        self.outlet.sealer.forget_keys();
    }
}

impl Publisher for Sender {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        if let Some(untimed) = &mut self.untimed {
            untimed.send_overdue(&mut self.outlet, &self.link, watch)?;
        }
        self.outlet.publication.advance(watch);
        self.outlet.send(&self.link, watch)
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.outlet.challenge(challenge, &self.link, watch)
    }
}

/// The subscriber. In a round trip it also publishes the echoes.
pub(crate) struct Receiver {
    link: Link,
    inlet: Inlet,
    echoes: Option<Outlet>,
}

impl Receiver {
    pub(crate) fn open(settings: &Settings, setup: &Setup, site: &mut Site) -> Result<Self> {
        let echoes = || Outlet::new(settings, setup, Direction::Back(setup.subscriber));
        Ok(Self {
            link: Link::open(&settings.addressing, Role::Subscriber, site)?,
            inlet: Inlet::of_subscriber(settings, setup)?,
            echoes: settings.is_round_trip.then(echoes).transpose()?,
        })
    }
}

impl Endpoint for Receiver {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.inlet.resume();
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        self.inlet.opener.roll(watch)?;
        if let Some(departed) = self.link.departure(watch)? {
            return Ok(Some(departed));
        }
        let copy = |pdu: &[u8], watch: &mut Stopwatch<'_>| {
            if let Some(echoes) = &mut self.echoes {
                watch.enter(ENCODE);
                echoes.publication.echo(pdu, watch);
            }
        };
        let heard =
            self.link.receive(watch, |arrival, watch| self.inlet.receive(arrival, watch, copy))?;
        watch.stamp(self.link.arrival());
        match (&mut self.echoes, heard) {
            (Some(echoes), Some(Heard::Delivered { .. })) => drop(echoes.send(&self.link, watch)?),
            (Some(echoes), None | Some(Heard::Other)) => {
                echoes.sealer.roll(watch)?;
                echoes.repeat(&self.link, watch)?;
            }
            _ => {}
        }
        Ok(heard)
    }

    fn interest(&self) -> Interest<'_> {
        Interest {
            readable: Some(self.link.readable()),
            timer: timer(self.echoes.as_ref(), Some(&self.inlet)),
        }
    }

    fn park(&mut self) -> Result<u64> {
        self.echoes.iter_mut().for_each(|echoes| echoes.next_repeat = None);
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        self.inlet.evidence().into()
    }

    fn install(&mut self, key: GroupKey) -> Result<()> {
        self.echoes.iter_mut().try_for_each(|echoes| echoes.sealer.install(key.clone()))?;
        self.inlet.opener.install(key)
    }

    fn forget_keys(&mut self) {
        self.echoes.iter_mut().for_each(|echoes| echoes.sealer.forget_keys());
        self.inlet.opener.forget_keys();
    }
}
