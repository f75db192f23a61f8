//! What a subscriber does with the untimed flows.

use serde_json::{Value, json};
use triptime_datagram::Body;
use triptime_measure::{Refusal, Stopwatch};
use triptime_plugin::Result;
use triptime_wire::envelope::Label;

use crate::flows::UntimedFlow;
use crate::open::find_pdu;
use crate::service::Subscription;

/// Verifies and decodes the untimed flows at a subscriber, and counts what became of them.
pub(crate) struct Bystander {
    subscriptions: Vec<Box<dyn Subscription>>,
    accepted: u64,
    bad_tags: u64,
    discarded: u64,
}

impl Bystander {
    pub(crate) fn new(flows: &[UntimedFlow], number: u16) -> Option<Self> {
        let subscribe = |flow: &UntimedFlow| {
            Some(flow.content.as_ref()?.subscription(number, flow.direction()))
        };
        let subscriptions = flows.iter().filter_map(subscribe).collect();
        (!flows.is_empty()).then_some(Self {
            subscriptions,
            accepted: 0,
            bad_tags: 0,
            discarded: 0,
        })
    }

    pub(crate) fn hear(
        &mut self,
        verified: Result<(), Refusal>,
        body: &Body<'_>,
        watch: &Stopwatch<'_>,
    ) {
        let accepted = verified.and_then(|()| {
            let (label, pdu) = find_pdu(body, |_| true)?.ok_or(Refusal::Malformed)?;
            let Label { service, appid, .. } = label;
            let subscription = self
                .subscriptions
                .iter_mut()
                .find(|subscription| subscription.covers(service, appid));
            subscription.ok_or(Refusal::Mismatch)?.accept(label, pdu, watch)
        });
        *match accepted {
            Ok(_) => &mut self.accepted,
            Err(Refusal::BadTag) => &mut self.bad_tags,
            Err(_) => &mut self.discarded,
        } += 1;
    }

    pub(crate) fn evidence(&self) -> Value {
        json!({ "accepted": self.accepted, "bad_tags": self.bad_tags, "discarded": self.discarded })
    }
}
