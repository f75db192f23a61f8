//! The receiving half of an end: packets in, verdicts out.

use serde_json::json;
use triptime_datagram::{Arrival, Body};
use triptime_framing::ethernet::Vlan;
use triptime_measure::{Heard, Refusal, Stopwatch, Work};
use triptime_plugin::{Details, Result, Setup};
use triptime_wire::envelope::{Envelope, Label};

use crate::bystander::Bystander;
use crate::open::{Opener, find_pdu};
use crate::service::{Direction, Subscription};
use crate::settings::Settings;
use crate::stages::{DECODE, VERIFY};

pub(crate) struct Inlet {
    pub(crate) opener: Opener,
    /// One at a subscriber; at a publisher, one for each reflector.
    subscriptions: Vec<Box<dyn Subscription>>,
    bystander: Option<Bystander>,
    /// The octets around a PDU, with its tag.
    wrapping_len: usize,
    /// The subscription that the last packet was for.
    pub(crate) last: usize,
    /// The tag of the last accepted frame, if it was a frame.
    vlan: Option<Option<Vlan>>,
}

impl Inlet {
    pub(crate) fn of_subscriber(settings: &Settings, setup: &Setup) -> Result<Self> {
        let bystander = Bystander::new(&settings.untimed, setup.stream);
        Ok(Self { bystander, ..Self::new(settings, setup, [Direction::Out])? })
    }

    pub(crate) fn of_echoes(settings: &Settings, setup: &Setup) -> Result<Self> {
        Self::new(settings, setup, (0..settings.subscribers).map(Direction::Back))
    }

    fn new(
        settings: &Settings,
        setup: &Setup,
        directions: impl IntoIterator<Item = Direction>,
    ) -> Result<Self> {
        Ok(Self {
            opener: Opener::new(settings, &setup.credentials)?,
            subscriptions: directions
                .into_iter()
                .map(|direction| settings.content.subscription(setup.stream, direction))
                .collect(),
            bystander: None,
            wrapping_len: settings.body_around(0),
            last: 0,
            vlan: None,
        })
    }

    pub(crate) fn resume(&mut self) {
        self.subscriptions.iter_mut().for_each(|subscription| subscription.resume());
    }

    /// What to note of a packet. The PDU that completes a message is lent to `on_message`.
    pub(crate) fn receive(
        &mut self,
        arrival: Arrival<'_>,
        watch: &mut Stopwatch<'_>,
        on_message: impl FnOnce(&[u8], &mut Stopwatch<'_>),
    ) -> Option<Heard> {
        let Arrival { mut body, is_background, peer } = arrival;
        let body_len = match &body {
            Body::Frame(frame) => frame.body.len(),
            Body::Datagram(datagram) => datagram.len(),
        };
        let pdu_len = body_len.saturating_sub(self.wrapping_len);
        if is_background {
            let bystander = self.bystander.as_mut()?;
            watch.enter(VERIFY);
            let verified = self.opener.verify(&mut body);
            watch.charge(Work::Verify.on(pdu_len));
            bystander.hear(verified, &body, watch);
            watch.charge(Work::Receive.on(pdu_len));
            return Some(Heard::Other);
        }
        // A frame names its stream in the clear. A datagram may not, but its sender is known.
        self.last = match &body {
            Body::Frame(frame) => {
                let (service, appid) = Envelope::stream_of(frame.body)?;
                self.subscriptions
                    .iter()
                    .position(|subscription| subscription.covers(service, appid))?
            }
            Body::Datagram(_) => peer?,
        };
        let subscription = self.subscriptions.get_mut(self.last)?;

        watch.enter(VERIFY);
        let verified = self.opener.verify(&mut body);
        watch.charge(Work::Verify.on(pdu_len));
        watch.enter(DECODE);
        let found =
            find_pdu(&body, |Label { service, appid, .. }| subscription.covers(service, appid));
        let accepted = verified.and(found).and_then(|found| {
            let Some((label, pdu)) = found else { return Ok(None) };
            Ok(subscription.accept(label, pdu, watch)?.map(|heard| (heard, pdu)))
        });
        watch.charge(Work::Receive.on(pdu_len));
        match accepted {
            Ok(accepted) => {
                let (heard, pdu) = accepted?;
                self.vlan =
                    if let Body::Frame(frame) = &body { Some(frame.header.vlan) } else { None };
                if matches!(heard, Heard::Delivered { .. }) {
                    on_message(pdu, watch);
                }
                Some(heard)
            }
            Err(cause) => Some(refusal(cause, found, &**subscription)),
        }
    }

    pub(crate) fn evidence(&self) -> Details {
        let mut evidence = self.opener.evidence();
        if let [only] = &self.subscriptions[..] {
            evidence.extend(only.evidence());
        }
        if let Some(vlan) = self.vlan {
            evidence.insert("vlan".into(), json!(vlan.map(Vlan::id)));
            evidence.insert("priority".into(), json!(vlan.map(Vlan::priority)));
        }
        evidence.extend(
            self.bystander.iter().map(|bystander| ("background".into(), bystander.evidence())),
        );
        evidence
    }
}

fn refusal(
    cause: Refusal,
    found: Result<Option<(Label, &[u8])>, Refusal>,
    subscription: &dyn Subscription,
) -> Heard {
    let identity = found.ok().flatten().and_then(|(_, pdu)| subscription.claim(pdu));
    Heard::Refused { identity, cause }
}
