//! Sends each ping, and knows its pong.
//!
//! A pong carries nothing of ours but one boolean, so only one ping is out at a time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use serde_json::json;
use triptime_datagram::{Body, Link};
use triptime_measure::{Heard, Identity, Nanos, Refusal, Stopwatch};
use triptime_plugin::{Challenge, Endpoint, Evidence, Interest, Publisher, Role, Setup, Site};
use triptime_wire::data::{Data, Items};
use triptime_wire::envelope::Service;
use triptime_wire::goose::{Counter, Pdu};

use super::plan::Plan;
use crate::background::Generator;
use crate::content::Content;
use crate::goose;
use crate::open::{Opener, find_pdu};
use crate::outlet::Outlet;
use crate::service::{Direction, Message};
use crate::stages::{DECODE, ENCODE, VERIFY};

/// The last stNum of each APPID. Cells take turns, and to the device they are one publisher.
#[derive(Default)]
struct Counters(RefCell<HashMap<u16, u32>>);

#[derive(Clone, Copy)]
struct Awaited {
    identity: Identity,
    until: Nanos,
    is_forged: bool,
}

pub(super) struct Tester {
    plan: Plan,
    /// The ping's, then those that coincide with it.
    outlets: Vec<(Outlet, Link)>,
    background: Option<Generator>,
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
        let mut outlets = Vec::new();
        for settings in plan.streams() {
            let link = Link::open(&settings.addressing, Role::Publisher, site)?;
            outlets.push((Outlet::new(settings, setup, Direction::Out)?, link));
        }
        Ok(Self {
            outlets,
            background: Generator::new(&plan.ping.background, 0),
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

    fn hear(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let Self { plan: Plan { pong: (name, _, member), .. }, pongs, opener, heard, .. } = self;
        let found = pongs.receive(|mut arrival| {
            let is_pong = |body: &Body<'_>| {
                let (_, pdu) = find_pdu(body, |it| it.service == Service::Goose).ok()??;
                let pdu =
                    Pdu::decode(pdu).ok().filter(|it| it.fields.gocb_ref == name.as_bytes())?;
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
        let answered = self.awaited.take_if(|it| has_changed && value == is_odd(it.identity));
        self.was_answered |= answered.is_some();
        watch.stamp(self.pongs.arrival());
        Ok(answered.map(|it| Heard::Delivered { identity: it.identity, recovered: false }))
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
        for ((outlet, _), settings) in self.outlets.iter_mut().zip(self.plan.streams()) {
            let Content::Goose(settings) = &settings.content else { continue };
            let mut publishing = goose::Publishing::new(settings, 0, Direction::Out);
            let last = self.counters.0.borrow().get(&outlet.publication.label(0).appid.0).copied();
            publishing.st_num = Counter(last.unwrap_or(0));
            outlet.publication = Box::new(publishing);
        }
        // It should have followed the last ping, whichever cell sent that.
        let last = self.outlets[0].0.publication.identity(Message::Current);
        (self.awaited, self.copy, self.is_assumed) = (None, is_odd(last), true);
        self.outlets[0].1.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if let Some(heard) = self.outlets[0].1.departure(watch)? {
            return Ok(Some(heard));
        }
        if let Some(heard) = self.hear(watch)? {
            return Ok(Some(heard));
        }
        if let Some(Awaited { identity, is_forged: true, .. }) =
            self.awaited.take_if(|it| watch.last() >= it.until)
        {
            return Ok(Some(Heard::Refused {
                identity: Some(identity),
                cause: Refusal::Unexplained,
            }));
        }
        for (outlet, link) in &mut self.outlets {
            outlet.repeat(link, watch)?;
        }
        let (outlet, link) = &mut self.outlets[0];
        self.background.as_mut().map(|it| it.poll(outlet, link, watch)).transpose()?;
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        let others = [
            self.awaited.map(|it| it.until),
            self.background.as_ref().and_then(Generator::next_due),
        ];
        let timers = self.outlets.iter().map(|(outlet, _)| outlet.next_repeat).chain(others);
        Interest { readable: Some(self.pongs.readable()), timer: timers.flatten().min() }
    }

    fn park(&mut self) -> Result<u64> {
        for (Outlet { publication, next_repeat, .. }, _) in &mut self.outlets {
            let st_num = publication.identity(Message::Current).0 as u32;
            self.counters.0.borrow_mut().insert(publication.label(0).appid.0, st_num);
            *next_repeat = None;
        }
        self.background.iter_mut().try_for_each(Generator::park)?;
        self.outlets[0].1.park()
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
        details.extend(
            self.background.iter().map(|background| ("background".into(), background.evidence())),
        );
        Evidence {
            wire_bytes: Some(self.outlets[0].0.packet.len() as u64),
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
        let (until, mut identity) = (watch.last() + self.plan.patience, Identity(0));
        for (outlet, link) in self.outlets.iter_mut().rev() {
            watch.enter(ENCODE);
            outlet.publication.advance(watch);
            identity = outlet.send(link, watch)?;
        }
        self.awaited = Some(Awaited { identity, until, is_forged: false });
        Ok(identity)
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        let (outlet, link) = &mut self.outlets[0];
        let identity = outlet.challenge(challenge, link, watch)?;
        self.awaited =
            Some(Awaited { identity, until: watch.last() + self.plan.patience, is_forged: true });
        Ok(identity)
    }
}
