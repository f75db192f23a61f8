//! The member that fetches the keys of one end or box.

use std::collections::VecDeque;
use std::fmt::Write;
use std::net::SocketAddr;
use std::ops::Range;
use std::os::fd::AsFd;

use serde_json::json;
use triptime_gdoi::{MemberEvent, PORT, Step, TrafficKey};
use triptime_measure::{Clock, Event, FaultKind, Instant, Nanos, Outage, Outages, Stopwatch};
use triptime_plugin::{
    Details, ElementBlock, ElementReport, Error, Evidence, Forwarder, GroupKey, Interest,
    KeyHolder, Result, Role, Secrets, Site,
};
use zeroize::Zeroizing;

use crate::{BUFFER, Certificates, Membership, Registrant, Side};

/// A member without a key says so once its server has been silent for this long.
const LONG_SILENCE: Nanos = Nanos::seconds(10);
/// The previous key, the current one and the next.
const KEYS_IN_HAND: usize = 3;
/// Both ends of a key's time are rounded to whole seconds.
const LIFETIME_TOLERANCE: Nanos = Nanos::seconds(1);

/// A key with its times on the wall clock, which is how ends hold it.
pub fn group_key(key: &TrafficKey, clock: &dyn Clock) -> GroupKey {
    let (now, wall) = (clock.now(), clock.wall());
    let [from, until] = [key.from, key.until]
        .map(|at| (wall + now.until(at).into()).saturating_sub(at.until(now).into()));
    GroupKey::new(key.id, from, until, key.expose())
}

pub(crate) struct MemberJob {
    registrant: Registrant,
    holder: Box<dyn KeyHolder>,
    role: Role,
    server: SocketAddr,
    key_lifetime: Nanos,
    buffer: Vec<u8>,
    /// Its holder takes keys only during a block. Until then they wait here.
    is_in_block: bool,
    waiting: VecDeque<GroupKey>,
    has_key: bool,
    last_heard: Instant,
    outages: Outages,
    /// While it is switched off: when it starts again.
    boots_at: Option<Instant>,
    /// When the keys that it has been given ahead come into use.
    changes: VecDeque<Instant>,
    has_changed: bool,
    counts: Counts,
    /// The lines for Wireshark's table and for the list of group keys, if they are to be exported.
    exported: Option<[Zeroizing<String>; 2]>,
}

#[derive(Default)]
struct Counts {
    registrations: u64,
    pulls: u64,
    pushes: u64,
    timeouts: u64,
    keys: u64,
}

impl MemberJob {
    pub(crate) fn open(
        membership: &Membership,
        secrets: &Secrets,
        (role, exports): (Role, bool),
        site: &Site,
        holder: Box<dyn KeyHolder>,
    ) -> Result<Self> {
        let Membership { registration, group, server_name, .. } = membership;
        let addresses = site.addresses()?;
        // The daemon has held only its site's address against its allow-list.
        let server = SocketAddr::new(
            addresses.others[0],
            membership.server.map_or(PORT, |server| server.port()),
        );
        let credentials = Certificates::open(secrets, Side::Member)?;
        let settings = registration.member(group, credentials, server_name, addresses.own);
        Ok(Self {
            registrant: Registrant::open(settings, site.interface(0)?, server)?,
            holder,
            role,
            server,
            key_lifetime: group.key_lifetime,
            buffer: vec![0; BUFFER],
            is_in_block: false,
            waiting: VecDeque::new(),
            has_key: false,
            last_heard: Instant::ORIGIN,
            outages: Outages::default(),
            boots_at: Some(Instant::NEVER),
            changes: VecDeque::new(),
            has_changed: false,
            counts: Counts::default(),
            exported: exports.then(Default::default),
        })
    }

    /// It loses all its keys now, and registers again at `boots_at`.
    fn switch_off_until(&mut self, boots_at: Instant) -> Result<()> {
        self.registrant.restart();
        self.waiting.clear();
        self.changes.clear();
        self.has_key = false;
        self.last_heard = boots_at;
        self.boots_at = Some(boots_at);
        self.holder.forget_keys()
    }

    fn suffer(&mut self, Outage { what, span, .. }: Outage) -> Result<()> {
        match (what, self.role) {
            (FaultKind::SubscriberRestart, Role::Subscriber) => {
                self.switch_off_until(self.boots_at.map_or(span.end, |at| at.max(span.end)))?;
            }
            (FaultKind::KeyServerDown, _) | (FaultKind::LinkDown, Role::Subscriber) => {
                self.registrant.cut_off_until = self.registrant.cut_off_until.max(span.end);
            }
            (FaultKind::SubscriberRestart | FaultKind::LinkDown, Role::Publisher) => {}
        }
        Ok(())
    }

    fn note(&mut self, event: MemberEvent, clock: &dyn Clock) -> Result<()> {
        match event {
            MemberEvent::TimedOut => self.counts.timeouts += 1,
            MemberEvent::Pushed => self.counts.pushes += 1,
            MemberEvent::Completed(step) => {
                self.last_heard = clock.now();
                self.counts.registrations += u64::from(step == Step::Authentication);
                self.counts.pulls += u64::from(step == Step::Pull);
            }
            MemberEvent::Keyed(cookie, key) => {
                if let Some([table, _]) = &mut self.exported {
                    writeln!(
                        table,
                        "{},{}",
                        hex::encode(cookie),
                        *Zeroizing::new(hex::encode(key))
                    )?;
                }
            }
            MemberEvent::Key(key) => self.take_key(&key, clock)?,
        }
        Ok(())
    }

    fn take_key(&mut self, key: &TrafficKey, clock: &dyn Clock) -> Result<()> {
        if key.from > clock.now() {
            let (found, named) = (key.from.until(key.until), self.key_lifetime);
            if found.0.abs_diff(named.0) > LIFETIME_TOLERANCE.0 {
                return Err(Error::NotAsNamed(format!(
                    "the key server's keys last for {found:#}, and `rekey_every` is {named:#}"
                )));
            }
            self.changes.push_back(key.from);
        }
        if let Some([_, list]) = self.exported.as_mut().filter(|_| self.role == Role::Publisher) {
            writeln!(list, "{} {}", key.id, *Zeroizing::new(hex::encode(key.expose())))?;
        }
        self.counts.keys += 1;
        self.has_key = true;
        self.waiting.push_back(group_key(key, clock));
        self.waiting.drain(..self.waiting.len().saturating_sub(KEYS_IN_HAND));
        Ok(())
    }

    /// Gives its holder the keys that it has, or else the reason why it has none.
    fn tell_holder(&mut self, now: Instant) -> Result<()> {
        if !self.is_in_block {
            return Ok(());
        }
        self.waiting.drain(..).try_for_each(|key| self.holder.install(key))?;
        if let Some(why) = self.trouble(now) {
            self.holder.disappoint(why);
        }
        Ok(())
    }

    fn trouble(&self, now: Instant) -> Option<String> {
        match &self.registrant.refusal {
            _ if self.has_key => None,
            Some(refusal) => Some(format!("its member got no key: {refusal}")),
            None => (self.last_heard.until(now) >= LONG_SILENCE)
                .then(|| format!("the key server at {} does not answer", self.server)),
        }
    }
}

impl Forwarder for MemberJob {
    fn begin(&mut self, block: ElementBlock, clock: &dyn Clock) -> Result<()> {
        let now = clock.now();
        self.outages = block.timetable.unwrap_or_default().outages(now);
        self.counts = Counts::default();
        self.is_in_block = true;
        if block.afresh {
            self.exported.iter_mut().flatten().for_each(|lines| lines.clear());
        }
        if block.afresh || !self.has_key {
            self.switch_off_until(now)?;
        }
        self.tell_holder(now)
    }

    fn poll(&mut self, clock: &dyn Clock) -> Result<bool> {
        let now = clock.now();
        while let Some(outage) = self.outages.take_begun(now) {
            self.suffer(outage)?;
        }
        self.boots_at.take_if(|boots_at| now >= *boots_at);
        if self.boots_at.is_some() {
            return Ok(false);
        }
        self.has_changed |= self.changes.pop_front_if(|at| now >= *at).is_some();
        if self.holder.has_asked_for_key() {
            self.registrant.want_key(now);
        }
        let (mut watch, mut events) = (Stopwatch::polling(clock, now), Vec::new());
        let has_worked =
            self.registrant.step(&mut self.buffer, &mut watch, |event, _| events.push(event))?;
        events.into_iter().try_for_each(|event| self.note(event, clock))?;
        if has_worked {
            self.tell_holder(now)?;
        }
        Ok(has_worked)
    }

    fn interest(&self) -> Interest<'_> {
        let next_change = self.changes.front().copied().unwrap_or(Instant::NEVER);
        let own = self.boots_at.unwrap_or(self.registrant.next_timer().min(next_change));
        Interest {
            readable: self.boots_at.is_none().then(|| self.registrant.as_fd()),
            timer: Some(own.min(self.outages.next_begins())),
        }
    }

    fn end(&mut self, _: Range<Instant>, _: bool) -> Result<ElementReport> {
        self.is_in_block = false;
        self.outages = Outages::default();
        self.registrant.cut_off_until = Instant::ORIGIN;
        let Counts { registrations, pulls, pushes, timeouts, keys } = self.counts;
        let counts = [
            ("registrations", registrations),
            ("pulls", pulls),
            ("pushes", pushes),
            ("timeouts", timeouts),
            ("keys", keys),
        ];
        Ok(ElementReport {
            counts: Details::from_iter(counts.map(|(name, count)| (name.into(), json!(count)))),
            evidence: Evidence {
                last_error: self.registrant.refusal.clone(),
                ..Evidence::default()
            },
            ..ElementReport::default()
        })
    }

    fn take_event(&mut self) -> Option<Event> {
        (std::mem::take(&mut self.has_changed) && self.role == Role::Publisher)
            .then_some(Event::KeyRollover)
    }

    fn session_keys(&self) -> Result<Secrets> {
        let files = ["ikev1_decryption_table", "group-keys.txt"]
            .into_iter()
            .zip(self.exported.iter().flatten());
        Ok(files.map(|(name, lines)| (name.into(), lines.as_bytes().to_vec().into())).collect())
    }
}
