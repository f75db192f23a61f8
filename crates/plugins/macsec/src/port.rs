//! One end of the secured link, between two interfaces.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::json;
use triptime_framing::ethernet::MAX_FRAME;
use triptime_measure::{Clock, Event, Instant, Nanos, Refusal, Work, WorkTimer};
use triptime_plugin::{
    Challenge, Details, ElementBlock, ElementReport, ElementSetup, Error, Evidence, Forwarder,
    Interest, Result, Secrets, Site,
};
use triptime_sys::clock;
use triptime_sys::packet::Port;
use triptime_sys::ports::Ports;

use crate::channel::{Channels, SECRET_NAME};
use crate::frame::{CHECK_VALUE, OVERHEAD};
use crate::settings::Settings;

/// No more rekeys than this are reported for a block.
const MOST_REKEYS: usize = 1 << 16;

pub(crate) struct SecuredPort {
    /// The plain side's, and then the secured side's.
    ports: Ports,
    /// `None` in the clear.
    channels: Option<Channels>,
    rekey_every: Option<Nanos>,
    is_on_publishers_side: bool,
    frame: Vec<u8>,
    forgery: Vec<u8>,
    /// From which the rekeys are counted, during a block.
    origin: Option<Instant>,
    event: Option<Event>,
    block: BlockState,
}

#[derive(Default)]
struct BlockState {
    challenge: Option<Challenge>,
    /// The thread's processor time when the block began.
    busy_from: Nanos,
    /// The frames that went onto the secured side, and those that came from it and were passed on.
    sent: u64,
    received: u64,
    refused: BTreeMap<Refusal, u64>,
    rekeys: Vec<Instant>,
}

impl SecuredPort {
    pub(crate) fn open(
        ElementSetup { position, params, credentials, .. }: &ElementSetup,
        site: &Site,
    ) -> Result<Self> {
        let settings = Settings::read(params)?;
        let secret =
            credentials.get(SECRET_NAME).ok_or(Error::NotReady("MACsec was given no secret"))?;
        Ok(Self {
            ports: Ports::open([site.interface(*position)?, site.interface(1 - position)?])?,
            channels: settings
                .map(|settings| Channels::new(settings, secret.clone(), *position))
                .transpose()?,
            rekey_every: settings.and_then(|settings| settings.rekey_every),
            is_on_publishers_side: *position == 0,
            frame: Vec::with_capacity(MAX_FRAME + OVERHEAD),
            forgery: Vec::with_capacity(MAX_FRAME + OVERHEAD),
            origin: None,
            event: None,
            block: BlockState::default(),
        })
    }

    fn rekey_if_due(&mut self, clock: &dyn Clock) -> Result<()> {
        let (Some(origin), Some(every), Some(channels)) =
            (self.origin, self.rekey_every, &mut self.channels)
        else {
            return Ok(());
        };
        let now = clock.now();
        if channels.rekey(origin.until(now).0 / every.0)? && self.is_on_publishers_side {
            self.block.rekeys.extend((self.block.rekeys.len() < MOST_REKEYS).then_some(now));
            self.event = Some(Event::Rekey);
        }
        Ok(())
    }

    /// Secures the frame in hand, and sends it with any forgery that the block asks for.
    fn send_secured(&mut self, clock: &dyn Clock) -> Result<()> {
        let [(_, secured), _] = self.ports.directions();
        let challenge = self.block.challenge;
        if challenge == Some(Challenge::Unsigned) {
            secured.send(&self.frame)?;
        }
        let (mut timer, octets) = (WorkTimer::start(clock), self.frame.len());
        timer.charge(Work::Receive.on(0));
        self.channels.iter_mut().try_for_each(|channels| channels.protect(&mut self.frame))?;
        timer.charge(Work::Protect.on(octets));
        timer.charge(Work::Send.on(0));
        // It goes first, since after the genuine frame it would be refused as a replay.
        if challenge == Some(Challenge::Altered) {
            self.frame.clone_into(&mut self.forgery);
            self.forgery[self.frame.len() - CHECK_VALUE - 1] ^= 1;
            secured.send(&self.forgery)?;
        }
        secured.send(&self.frame)?;
        if challenge == Some(Challenge::Replayed) {
            secured.send(&self.frame)?;
        }
        self.block.sent += 1;
        Ok(())
    }

    /// Verifies the frame in hand, and passes it on unless it is refused.
    fn send_plain(&mut self, clock: &dyn Clock) -> Result<()> {
        let mut timer = WorkTimer::start(clock);
        timer.charge(Work::Receive.on(0));
        let verified =
            self.channels.iter_mut().try_for_each(|channels| channels.verify(&mut self.frame));
        timer.charge(Work::Verify.on(self.frame.len()));
        match verified {
            Ok(()) => {
                timer.charge(Work::Send.on(0));
                let [_, (_, plain)] = self.ports.directions();
                plain.send(&self.frame)?;
                self.block.received += 1;
            }
            Err(cause) => *self.block.refused.entry(cause).or_default() += 1,
        }
        Ok(())
    }
}

/// Copies the next frame that is waiting at `port`. Returns whether there was one.
fn receive(port: &Port, frame: &mut Vec<u8>) -> bool {
    frame.clear();
    port.receive(|arrival| arrival.encode(frame)).is_some()
}

impl Forwarder for SecuredPort {
    fn begin(&mut self, block: ElementBlock, clock: &dyn Clock) -> Result<()> {
        self.origin = Some(clock.now() - block.active);
        self.rekey_if_due(clock)?;
        self.event = None;
        self.ports.take_drops()?;
        self.block = BlockState {
            challenge: block.challenge.filter(|_| self.is_on_publishers_side),
            rekeys: Vec::with_capacity(self.rekey_every.map_or(0, |_| MOST_REKEYS)),
            busy_from: clock::thread_time()?,
            ..BlockState::default()
        };
        Ok(())
    }

    fn poll(&mut self, clock: &dyn Clock) -> Result<bool> {
        self.rekey_if_due(clock)?;
        let has_plain = receive(self.ports.directions()[0].0, &mut self.frame);
        if has_plain {
            self.send_secured(clock)?;
        }
        let has_secured = receive(self.ports.directions()[1].0, &mut self.frame);
        if has_secured {
            self.send_plain(clock)?;
        }
        Ok(has_plain || has_secured || self.event.is_some())
    }

    fn wanted_since(&mut self, clock: &dyn Clock) -> Option<Instant> {
        self.ports.take_first_arrival(clock)
    }

    fn interest(&self) -> Interest<'_> {
        let next_rekey = || {
            Some(
                self.origin?
                    + Nanos(self.rekey_every?.0 * (self.channels.as_ref()?.generation() + 1)),
            )
        };
        Interest { readable: Some(self.ports.readable()), timer: next_rekey() }
    }

    fn take_event(&mut self) -> Option<Event> {
        self.event.take()
    }

    fn end(&mut self, timed: Range<Instant>, discard: bool) -> Result<ElementReport> {
        let BlockState { busy_from, sent, received, refused, mut rekeys, .. } =
            std::mem::take(&mut self.block);
        self.origin = None;
        let own_drops = self.ports.take_drops()?;
        if discard {
            self.ports.flush()?;
        }
        rekeys.retain(|time| timed.contains(time));
        let has_kept_its_key =
            self.is_on_publishers_side && self.rekey_every.is_some() && rekeys.is_empty();
        let remark =
            has_kept_its_key.then(|| "The run was over before MACsec changed its key".into());
        Ok(ElementReport {
            own_drops,
            refused,
            rekeys,
            work: clock::thread_time()? - busy_from,
            added_bytes: (self.is_on_publishers_side && self.channels.is_some() && sent > 0)
                .then_some(OVERHEAD as f64),
            counts: Details::from_iter([
                ("sent".into(), json!(sent)),
                ("received".into(), json!(received)),
            ]),
            evidence: Evidence { remark, ..Evidence::default() },
            ..ElementReport::default()
        })
    }

    fn session_keys(&self) -> Result<Secrets> {
        let exported = self.channels.as_ref().map(Channels::exported_keys).transpose()?;
        Ok(exported.map(|keys| ("macsec-keys.txt".into(), keys)).into_iter().collect())
    }
}
