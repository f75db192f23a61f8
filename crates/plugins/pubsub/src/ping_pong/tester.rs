//! Sends each ping, and knows its pong.
//!
//! A pong carries nothing of ours but one boolean, so only one ping is out at a time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::json;
use triptime_datagram::{Body, Link};
use triptime_measure::{Heard, Identity, Instant, Refusal, Stopwatch};
use triptime_plugin::{
    Challenge, Endpoint, Evidence, Interest, Publisher, Result, Role, Setup, Site,
};
use triptime_wire::data::{Data, Items};
use triptime_wire::envelope::Service;
use triptime_wire::goose::Pdu;

use super::plan::Plan;
use crate::open::{Opener, find_pdu};
use crate::outlet::Outlet;
use crate::service::{Direction, Message, Publication};
use crate::stages::{DECODE, VERIFY};
use crate::untimed::UntimedFlows;

/// The last message of each APPID. Cells take turns, and to the device they are one publisher.
#[derive(Default)]
struct Counters(RefCell<HashMap<u16, Identity>>);

#[derive(Clone, Copy)]
struct Awaited {
    identity: Identity,
    until: Instant,
    is_forged: bool,
}

pub(super) struct Tester {
    plan: Plan,
    link: Link,
    outlet: Outlet,
    untimed: Option<UntimedFlows>,
    pongs: Link,
    opener: Opener,
    counters: Rc<Counters>,
    /// What the device last published.
    copy: bool,
    /// That is only assumed, until a frame of the block has been heard.
    is_assumed: bool,
    awaited: Option<Awaited>,
    /// Frames of the pong's control block, and whether any lacked the boolean.
    heard: (u64, bool),
    was_answered: bool,
}

impl Tester {
    pub(super) fn open(plan: Plan, setup: &Setup, site: &mut Site) -> Result<Self> {
        // To the device, all cells are one publisher.
        let setup = &Setup { stream: 0, ..setup.clone() };
        Ok(Self {
            link: Link::open(&plan.ping.addressing, Role::Publisher, site)?,
            outlet: Outlet::new(&plan.ping, setup, Direction::Out)?,
            untimed: UntimedFlows::new(&plan.ping.untimed, setup.stream),
            pongs: Link::open(&plan.pong.1, Role::Subscriber, site)?,
            opener: Opener::new(&plan.ping, &setup.credentials)?,
            counters: site.shared(|_| Ok(Counters::default()))?,
            copy: false,
            is_assumed: true,
            awaited: None,
            heard: (0, false),
            was_answered: false,
            plan,
        })
    }

    fn publications(&mut self) -> impl Iterator<Item = &mut Box<dyn Publication>> {
        let untimed = self.untimed.iter_mut().flat_map(UntimedFlows::publications);
        [&mut self.outlet.publication].into_iter().chain(untimed)
    }

    fn hear(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let Self { plan: Plan { pong: (name, _, member), .. }, pongs, opener, heard, .. } = self;
        let found = pongs.receive(watch, |mut arrival, watch| {
            let is_pong = |body: &Body<'_>| {
                let (_, pdu) = find_pdu(body, |label| label.service == Service::Goose).ok()??;
                let pdu =
                    Pdu::decode(pdu).ok().filter(|pdu| pdu.fields.gocb_ref == name.as_bytes())?;
                Some((first_boolean(pdu.values(), *member), pdu.fields.sq_num))
            };
            let (value, sq_num) = is_pong(&arrival.body)?;
            *heard = (heard.0 + 1, heard.1 || value.is_none());
            watch.enter(VERIFY);
            let verified = opener.verify(&mut arrival.body);
            watch.enter(DECODE);
            Some(verified.and(value.ok_or(Refusal::Mismatch)).map(|value| (value, sq_num)))
        })?;
        let (value, sq_num) = match found {
            Some(Ok(found)) => found,
            Some(Err(cause)) => return Ok(Some(Heard::Refused { identity: None, cause })),
            None => return Ok(None),
        };
        // A retransmission of what it had before is no answer. Some devices begin a state at 1.
        let is_old = std::mem::take(&mut self.is_assumed) && sq_num.0 > 1;
        let has_changed = std::mem::replace(&mut self.copy, value) != value && !is_old;
        let answered =
            self.awaited.take_if(|awaited| has_changed && value == is_odd(awaited.identity));
        self.was_answered |= answered.is_some();
        watch.stamp(self.pongs.arrival());
        Ok(answered
            .map(|awaited| Heard::Delivered { identity: awaited.identity, recovered: false }))
    }
}

/// An odd state has the boolean set.
fn is_odd(identity: Identity) -> bool {
    identity.0 % 2 == 1
}

fn first_boolean(mut items: Items<'_>, member: usize) -> Option<bool> {
    match items.nth(member)?.ok()? {
        Data::Boolean(value) => Some(value),
        Data::Structure(inner) | Data::Array(inner) => first_boolean(inner, 0),
        _ => None,
    }
}

impl Endpoint for Tester {
    fn resume(&mut self, _: bool) -> Result<()> {
        let counters = self.counters.clone();
        for publication in self.publications() {
            if let Some(&last) = counters.0.borrow().get(&publication.label(0).appid.0) {
                publication.continue_from(last);
            }
        }
        // It should have followed the last ping, whichever cell sent that.
        let last = self.outlet.publication.identity(Message::Current);
        (self.awaited, self.copy, self.is_assumed) = (None, is_odd(last), true);
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if let Some(heard) = self.link.departure(watch)? {
            return Ok(Some(heard));
        }
        if let Some(heard) = self.hear(watch)? {
            return Ok(Some(heard));
        }
        if let Some(Awaited { identity, is_forged: true, .. }) =
            self.awaited.take_if(|awaited| watch.last() >= awaited.until)
        {
            return Ok(Some(Heard::Refused {
                identity: Some(identity),
                cause: Refusal::Unexplained,
            }));
        }
        self.outlet.repeat(&self.link, watch)?;
        if let Some(untimed) = &mut self.untimed {
            untimed.poll(&mut self.outlet, &self.link, watch)?;
        }
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        let timers = [
            self.outlet.next_repeat,
            self.awaited.map(|awaited| awaited.until),
            self.untimed.as_ref().and_then(UntimedFlows::next_due),
        ];
        Interest {
            readable: Some(self.pongs.readable()),
            timer: timers.into_iter().flatten().min(),
        }
    }

    fn park(&mut self) -> Result<u64> {
        let counters = self.counters.clone();
        for publication in self.publications() {
            let last = publication.identity(Message::Current);
            counters.0.borrow_mut().insert(publication.label(0).appid.0, last);
        }
        self.outlet.next_repeat = None;
        self.untimed.iter_mut().try_for_each(UntimedFlows::park)?;
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        let (name, _, member) = &self.plan.pong;
        let trouble = match self.heard {
            (0, _) => format!("no frame of {name} came to `pong_destination`"),
            (_, true) => format!("member {} of {name} is no boolean", member + 1),
            _ => format!(
                "{name} is heard, and does not follow the ping; check the device's subscription, and that it takes simulated GOOSE"
            ),
        };
        let mut details = self.opener.evidence();
        details.insert("pong_frames".into(), json!(self.heard.0));
        details.extend(self.untimed.as_ref().and_then(UntimedFlows::evidence));
        Evidence {
            wire_bytes: Some(self.outlet.packet.len() as u64),
            last_error: (!self.was_answered).then_some(trouble),
            ..details.into()
        }
    }
}

impl Publisher for Tester {
    fn is_ready(&self) -> bool {
        self.awaited.is_none()
    }

    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        let until = watch.last() + self.plan.patience;
        if let Some(untimed) = &mut self.untimed {
            untimed.send_coincident(&mut self.outlet, &self.link, watch)?;
        }
        self.outlet.publication.advance(watch);
        let identity = self.outlet.send(&self.link, watch)?;
        self.awaited = Some(Awaited { identity, until, is_forged: false });
        Ok(identity)
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        let identity = self.outlet.challenge(challenge, &self.link, watch)?;
        self.awaited =
            Some(Awaited { identity, until: watch.last() + self.plan.patience, is_forged: true });
        Ok(identity)
    }
}
