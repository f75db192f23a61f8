//! A bump in the wire: IEC 62351-6 for a device that lacks it.
//!
//! `guard` works on frames, with `streams` for their replay checks and `redundancy` for their HSR tags
//! and PRP trailers. This module puts it between two interfaces, and `member` gets it keys from a key server.

mod guard;
mod member;
mod redundancy;
mod streams;

use std::net::IpAddr;
use std::ops::Range;

use serde_json::json;
use triptime_crypto::{KEY_FILE, Protection};
use triptime_measure::{Clock, Instant, Nanos, Refusal, Work, WorkTimer};
use triptime_plugin::{
    Arrangement, Challenge, Details, ElementBlock, ElementPlan, ElementReport, ElementSetup,
    Encapsulation, Error, Evidence, Forwarder, GroupKey, HostRole, Interest, Key, KeyHolder, Kind,
    Objection, Params, PathElement, Reach, Result, Role, Secrets, Site, TransportPlan,
};
use triptime_sys::clock;
use triptime_sys::ports::Ports;
use triptime_sys::sending::is_too_long;
use triptime_wire::{goose, sv};

use self::guard::{Fate, Guard};
use crate::keys::packet_buffer;
use crate::rollover::Rollover;
use crate::wrapping::Wrapping;

const BUMP: Key = Key {
    default: None,
    ..Key::new(
        "bump",
        Kind::Choice(&["hmac-sha256-80", "hmac-sha256-128", "hmac-sha256-256", "aes-gmac-64", "aes-gmac-128", "none"]),
        "Puts a bump in the wire beside each end, which adds this MAC to plain GOOSE and SV, or verifies and strips it. It is compared with a path that has no bumps",
    )
    .protecting()
};

/// The octets before the PDU in a frame with a VLAN tag.
const BEFORE_PDU: usize = 26;

/// A pair of them as a path element.
pub struct Bump;

/// As a transport would have it for `security`, with a key if there is one.
fn scheme(params: &Params, key: &Secrets) -> Result<Option<(Protection, Params)>, Objection> {
    let mut own = params.only(&triptime_crypto::KEYS[1..2]);
    own.set(&triptime_crypto::KEYS[0], params.find(&BUMP).unwrap_or("none"));
    own.fill_defaults(&triptime_crypto::KEYS);
    Ok(Protection::resolve(&mut own, key)?.map(|protection| (protection, own)))
}

impl PathElement for Bump {
    fn name(&self) -> &'static str {
        "bump"
    }

    fn keys(&self) -> Vec<Key> {
        vec![BUMP]
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<ElementPlan, Objection> {
        Ok(scheme(params, &Secrets::new())?.map_or_else(ElementPlan::default, |(protection, _)| {
            let body = |protection| Wrapping::Envelope.longest_body(0, protection, false);
            ElementPlan {
                encapsulation: Some(Encapsulation::adding(body(Some(&protection)) - body(None))),
                hosts: vec![HostRole::Relay; 2],
                arrangement: Arrangement::Enclosing,
                reach: Reach::OwnHost,
                challenges: &[Challenge::Altered, Challenge::Unsigned],
                security_properties: Some(protection.security_properties()),
                schemes: Some(vec![protection.scheme()]),
                ..ElementPlan::default()
            }
        }))
    }

    fn obstacle(&self, transport: &TransportPlan) -> Option<String> {
        let is_goose_or_sv =
            [goose::ETHERTYPE, sv::ETHERTYPE].map(Some).contains(&transport.ethertype);
        (!is_goose_or_sv || transport.security_properties.is_some()).then(|| {
            "a bump is for GOOSE and SV on Ethernet that have no protection of their own".into()
        })
    }

    fn credentials(&self, params: &Params, _: &Secrets) -> Result<Secrets> {
        let Some((_, own)) = scheme(params, &Secrets::new())? else { return Ok(Secrets::new()) };
        let fresh = Protection::credentials(&own, &Secrets::new())?.keys.into_values();
        Ok(fresh.map(|key| (KEY_FILE.name.into(), key)).collect())
    }

    fn open(
        &self,
        ElementSetup { position, params, credentials, .. }: &ElementSetup,
        site: &mut Site,
    ) -> Result<Box<dyn Forwarder>> {
        let membership = member::read(params)?;
        let rollover = membership.and_then(|membership| Rollover::read(params, Some(&membership)));
        if !credentials.contains_key(KEY_FILE.name) && rollover.is_none() {
            return Err(Error::Unsupported("a bump needs a `key_file`".into()));
        }
        let (protection, own) = scheme(params, credentials)?
            .ok_or_else(|| Error::Unsupported("a bump needs a MAC".into()))?;
        let keys = Protection::credentials(&own, credentials)?;
        let ports = Ports::open([site.interface(*position)?, site.interface(1 - position)?])?;
        ports.hear_everything()?;
        Ok(Box::new(Running {
            ports,
            guard: Guard::new(&protection, &keys, rollover)?,
            has_met_unknown_key: false,
            keys: keys.keys,
            is_first: *position == 0,
            frames: [(); 2].map(|()| packet_buffer()),
            challenge: None,
            element_report: ElementReport::default(),
            counts: Counts::default(),
            busy_from: Nanos(0),
        }))
    }

    fn member_keys(&self) -> Vec<Key> {
        member::keys()
    }

    fn resolve_member(&self, element_setup: &mut ElementSetup) -> Result<IpAddr, Objection> {
        member::resolve(element_setup)
    }

    fn open_member(
        &self,
        ElementSetup { params, credentials, .. }: &ElementSetup,
        site: &mut Site,
        holder: Box<dyn KeyHolder>,
    ) -> Result<Box<dyn Forwarder>> {
        let membership = member::read(params)?.ok_or(Error::NotReady("this bump is no member"))?;
        membership.open_member(
            &membership.secrets(credentials)?,
            (Role::Subscriber, false),
            site,
            holder,
        )
    }
}

struct Running {
    /// The legacy side's, then the secured side's.
    ports: Ports,
    guard: Guard,
    has_met_unknown_key: bool,
    keys: Secrets,
    is_first: bool,
    /// The one that is passing, and a forgery.
    frames: [Vec<u8>; 2],
    challenge: Option<Challenge>,
    element_report: ElementReport,
    counts: Counts,
    busy_from: Nanos,
}

/// What became of the frames that were not refused.
#[derive(Clone, Copy, Default)]
struct Counts {
    secured: u64,
    stripped: u64,
    untouched: u64,
    too_long: u64,
    /// The octets that securing has added.
    added: u64,
}

impl Forwarder for Running {
    fn begin(&mut self, turn: ElementBlock, _: &dyn Clock) -> Result<()> {
        (self.challenge, self.busy_from) =
            (turn.challenge.filter(|_| self.is_first), clock::thread_time()?);
        (self.element_report, self.counts) = Default::default();
        // Each cell of a test is another publisher, which may have the same name.
        self.guard.forget();
        Ok(self.ports.take_drops().map(drop)?)
    }

    fn poll(&mut self, clock: &dyn Clock) -> Result<bool> {
        let ([frame, forgery], mut has_worked) = (&mut self.frames, false);
        for (is_legacy, (from, to)) in [true, false].into_iter().zip(self.ports.directions()) {
            frame.clear();
            let copied = from.receive(|arrival| {
                arrival.encode(frame);
                arrival.is_cut
            });
            let Some(is_cut) = copied else { continue };
            has_worked = true;
            if is_cut {
                self.counts.too_long += 1;
                continue;
            }
            let (before, challenge) = (frame.len(), self.challenge.filter(|_| is_legacy));
            challenge.inspect(|_| frame.clone_into(forgery));
            self.guard.roll(clock)?;
            let mut timer = WorkTimer::start(clock);
            timer.charge(Work::Receive.on(0));
            let fate = if is_legacy {
                self.guard.secure(frame, clock)?
            } else {
                self.guard.strip(frame, clock)
            };
            if fate != Fate::Untouched {
                let work = if is_legacy { Work::Protect } else { Work::Verify };
                timer.charge(work.on(before.min(frame.len()).saturating_sub(BEFORE_PDU)));
            }
            timer.charge(Work::Send.on(0));
            if let Some(challenge) = challenge.filter(|_| fate == Fate::Secured) {
                if challenge == Challenge::Altered {
                    frame.clone_into(forgery);
                    guard::alter(forgery);
                }
                to.send(forgery)?;
            }
            let count = match fate {
                Fate::Secured => &mut self.counts.secured,
                Fate::Stripped => &mut self.counts.stripped,
                Fate::Untouched => &mut self.counts.untouched,
                Fate::Refused(cause) => {
                    self.has_met_unknown_key |= cause == Refusal::UnknownKey;
                    *self.element_report.refused.entry(cause).or_default() += 1;
                    continue;
                }
            };
            match to.send(frame) {
                Err(error) if is_too_long(&error) => self.counts.too_long += 1,
                sent => {
                    sent?;
                    *count += 1;
                    self.counts.added += frame.len().saturating_sub(before) as u64;
                }
            }
        }
        Ok(has_worked)
    }

    fn wanted_since(&mut self, clock: &dyn Clock) -> Option<Instant> {
        self.ports.take_first_arrival(clock)
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: Some(self.ports.readable()), timer: None }
    }

    fn end(&mut self, _: Range<Instant>, discard: bool) -> Result<ElementReport> {
        let Counts { secured, stripped, untouched, too_long, added } = self.counts;
        let counts = [
            ("secured", secured),
            ("stripped", stripped),
            ("untouched", untouched),
            ("too_long", too_long),
        ];
        let counts = Details::from_iter(counts.map(|(name, count)| (name.into(), json!(count))));
        let last_error =
            (too_long > 0).then(|| "once secured, a frame would exceed the MTU".into());
        let evidence = Evidence { last_error, ..Evidence::default() };
        let own_drops = self.ports.take_drops()?;
        discard.then(|| self.ports.flush()).transpose()?;
        self.challenge = None;
        Ok(ElementReport {
            own_drops,
            work: clock::thread_time()? - self.busy_from,
            added_bytes: (self.is_first && secured > 0).then(|| added as f64 / secured as f64),
            counts,
            evidence,
            ..self.element_report.clone()
        })
    }

    /// It rolls now too, so that keys do not pile up while no frame comes.
    fn install(&mut self, key: GroupKey, clock: &dyn Clock) -> Result<()> {
        self.guard.install(key)?;
        self.guard.roll(clock)
    }

    fn has_met_unknown_key(&mut self) -> bool {
        std::mem::take(&mut self.has_met_unknown_key)
    }

    fn session_keys(&self) -> Result<Secrets> {
        Ok(self.keys.clone())
    }
}
