//! What a gateway does whichever engine it has.

use std::ops::Range;

use serde_json::json;
use triptime_measure::{Clock, Event, Instant, Nanos, Refusal};
use triptime_plugin::{
    ElementBlock, ElementReport, ElementSetup, Evidence, Forwarder, Interest, JobNetwork, Result,
    Secrets, Site,
};

use crate::association::Schedule;
use crate::builtin::{Beside, Builtin};
use crate::engine::{Account, Clear, Engine, Place};
use crate::kernel::Kernel;
use crate::settings::{EngineKind, Settings};
use crate::strongswan::Strongswan;
use crate::tamper::Tamper;
use crate::watch::Watch;

/// No more rekeys than this are reported for a block.
const MOST_REKEYS: usize = 1 << 16;

pub(crate) struct Gateway {
    settings: Settings,
    place: Place,
    engine: Box<dyn Engine>,
    /// Its keys, unless it is in the clear or IKE makes them.
    schedule: Option<Schedule>,
    /// Beside an end there is none. Its inside is the only way out, so nothing can pass it by.
    watch: Option<Watch>,
    event: Option<Event>,
    tamper: Option<Tamper>,
    /// From which the rekeys are counted, during a block.
    origin: Option<Instant>,
    generation: u32,
    rekeys: Vec<Instant>,
    /// As the block began.
    before: Account,
}

impl Gateway {
    pub(crate) fn open(
        settings: &Settings,
        element_setup: &ElementSetup,
        site: &Site,
    ) -> Result<Self> {
        let place = match element_setup.beside_end {
            Some(number) => Place::beside(element_setup.position, number, site)?,
            None => Place::read(element_setup.position, site)?,
        };
        let keyed = settings.proposal.filter(|_| settings.ike.is_none());
        let mut schedule = keyed
            .map(|proposal| Schedule::new(proposal, &element_setup.credentials))
            .transpose()?;
        schedule
            .iter_mut()
            .for_each(|schedule| schedule.number = element_setup.beside_end.unwrap_or(0));
        let engine: Box<dyn Engine> =
            match (settings.engine, &schedule, settings.ike.zip(settings.proposal)) {
                _ if element_setup.beside_end.is_some() => {
                    Box::new(Beside::open(&place, schedule.clone(), settings.mtu)?)
                }
                (EngineKind::Builtin, ..) => {
                    Box::new(Builtin::open(&place, schedule.clone(), settings.mtu)?)
                }
                (_, Some(schedule), _) => Box::new(Kernel::open(&place, schedule.clone())?),
                (_, _, Some((ike, proposal))) => {
                    Box::new(Strongswan::open(&place, ike, proposal, &element_setup.credentials)?)
                }
                (_, None, None) => Box::new(Clear),
            };
        Ok(Self {
            settings: *settings,
            watch: element_setup
                .beside_end
                .is_none()
                .then(|| Watch::open(&place, settings.proposal.is_some()))
                .transpose()?,
            event: None,
            place,
            engine,
            schedule,
            tamper: None,
            origin: None,
            generation: 0,
            rekeys: Vec::with_capacity(MOST_REKEYS),
            before: Account::default(),
        })
    }

    fn next_rekey(&self) -> Option<Instant> {
        Some(self.origin? + Nanos(self.settings.rekey_every?.0 * (u64::from(self.generation) + 1)))
    }

    fn rekey_if_due(&mut self, clock: &dyn Clock) -> Result<()> {
        let (Some(origin), Some(every)) = (self.origin, self.settings.rekey_every) else {
            return Ok(());
        };
        let now = clock.now();
        let mut due = (origin.until(now).0 / every.0) as u32;
        // Two hosts' clocks drift apart, so the slower gateway takes up the other's schedule.
        if self.engine.peers_generation() > due {
            due = self.engine.peers_generation();
            self.origin = Some(now - Nanos(every.0 * u64::from(due)));
        }
        if due > self.generation {
            self.generation = due;
            if self.engine.rekey(due)? {
                self.rekeys.extend((self.rekeys.len() < MOST_REKEYS).then_some(now));
                self.event = (self.place.position == 0).then_some(Event::Rekey);
            }
        }
        Ok(())
    }
}

impl Forwarder for Gateway {
    fn begin(&mut self, turn: ElementBlock, clock: &dyn Clock) -> Result<()> {
        self.origin = Some(clock.now() - turn.active);
        self.rekey_if_due(clock)?;
        self.rekeys.clear();
        self.event = None;
        let challenge = turn.challenge.filter(|_| self.place.position == 0);
        self.engine.challenge(challenge);
        if let Some(watch) = &mut self.watch {
            self.tamper =
                challenge.map(|challenge| Tamper::open(challenge, &self.place)).transpose()?;
            watch.begin()?;
        }
        // Last, so that none of the above counts as the engine's work.
        self.before = self.engine.account()?;
        Ok(())
    }

    fn poll(&mut self, clock: &dyn Clock) -> Result<bool> {
        self.rekey_if_due(clock)?;
        if self.tamper.as_mut().map(Tamper::poll).transpose()? == Some(true) {
            self.tamper = None;
        }
        self.engine.poll(clock)
    }

    fn wanted_since(&mut self, clock: &dyn Clock) -> Option<Instant> {
        self.engine.wanted_since(clock)
    }

    fn interest(&self) -> Interest<'_> {
        match (&self.tamper, self.engine.readable()) {
            (None, readable) => Interest { readable, timer: self.next_rekey() },
            (Some(tamper), None) => {
                Interest { readable: Some(tamper.readable()), timer: self.next_rekey() }
            }
            // A proof is short and untimed, so the two are simply polled without pause.
            (Some(_), readable) => Interest { readable, timer: Some(Instant::ORIGIN) },
        }
    }

    fn end(&mut self, timed: Range<Instant>, _: bool) -> Result<ElementReport> {
        (self.origin, self.tamper) = (None, None);
        let (Account { refusals, overlooks_unknown, own_drops, work, sent, mut evidence }, before) =
            (self.engine.account()?, self.before.refusals);
        let refused = [
            (Refusal::BadTag, refusals.altered - before.altered),
            (Refusal::Stale, refusals.replayed - before.replayed),
            (Refusal::UnknownKey, refusals.unknown - before.unknown),
        ];
        evidence
            .insert("engine".into(), json!(format!("{:?}", self.settings.engine).to_lowercase()));
        let unknown = Some(refusals.unknown).filter(|_| !overlooks_unknown);
        let counts = json!({ "altered": refusals.altered, "replayed": refusals.replayed, "unknown_spi": unknown });
        evidence.insert("refused".into(), counts);
        let is_first = self.place.position == 0;
        self.rekeys.retain(|time| is_first && timed.contains(time));
        let has_kept_its_keys =
            is_first && self.settings.rekey_every.is_some() && self.rekeys.is_empty();
        let remark =
            has_kept_its_keys.then(|| "The run was over before the tunnel was rekeyed".into());

        let mut element_report = ElementReport {
            own_drops: own_drops - self.before.own_drops,
            work: work - self.before.work,
            refused: refused.into_iter().filter(|&(_, count)| count > 0).collect(),
            rekeys: self.rekeys.clone(),
            evidence: Evidence { remark, ..evidence.into() },
            ..ElementReport::default()
        };
        let [packets, added] =
            [0, 1].map(|counter| (sent[counter] - self.before.sent[counter]) as f64);
        element_report.added_bytes =
            (is_first && packets > 0.0).then(|| (added / packets * 10.0).round() / 10.0);
        self.watch.iter().try_for_each(|watch| watch.end(&mut element_report, is_first))?;
        Ok(element_report)
    }

    fn inside(&self) -> Option<JobNetwork> {
        self.engine.inside()
    }

    fn take_event(&mut self) -> Option<Event> {
        self.event.take()
    }

    fn session_keys(&self) -> Result<Secrets> {
        let exporter = self.schedule.as_ref().filter(|_| self.place.position == 0);
        exporter.map_or(Ok(Secrets::new()), |schedule| {
            schedule.export(&self.place, self.generation + 1)
        })
    }
}
