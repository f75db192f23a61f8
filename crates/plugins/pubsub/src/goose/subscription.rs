use serde_json::json;
use triptime_measure::{Heard, Identity, Instant, Refusal, Stopwatch};
use triptime_plugin::Details;
use triptime_wire::envelope::{AppId, Label, Service};
use triptime_wire::goose::{Counter, Pdu};

use super::Settings;
use super::replay::{Accepted, ReplayGuard};
use super::stream::ControlBlock;
use crate::service::{Direction, Subscription};

pub(crate) struct Subscribing {
    stream: ControlBlock,
    guard: ReplayGuard,
    expiries: u64,
    restarts: u64,
}

impl Subscribing {
    pub(crate) fn new(settings: &Settings, number: u16, direction: Direction) -> Self {
        let (stream, guard) =
            (ControlBlock::new(settings, number, direction), ReplayGuard::new(settings.max_skew));
        Self { stream, guard, expiries: 0, restarts: 0 }
    }
}

impl Subscription for Subscribing {
    fn covers(&self, service: Service, appid: AppId) -> bool {
        (service, appid) == (Service::Goose, self.stream.label.appid)
    }

    fn accept(
        &mut self,
        label: Label,
        pdu: &[u8],
        watch: &Stopwatch<'_>,
    ) -> Result<Option<Heard>, Refusal> {
        let pdu = Pdu::decode(pdu).map_err(|_| Refusal::Malformed)?;
        pdu.decode_values().map_err(|_| Refusal::Malformed)?;
        if !self.stream.describes(label, &pdu.fields) {
            return Err(Refusal::Mismatch);
        }
        self.expiries += u64::from(self.guard.expire(watch.last()));
        let accepted = self.guard.judge(&pdu.fields, watch.last(), watch.wall())?;
        self.restarts += u64::from(accepted == Accepted::Restart);
        let recovered = pdu.fields.sq_num != Counter(0);
        Ok((accepted != Accepted::Repeat)
            .then(|| Heard::Delivered { identity: identity(&pdu), recovered }))
    }

    fn claim(&self, pdu: &[u8]) -> Option<Identity> {
        Pdu::decode(pdu).ok().as_ref().map(identity)
    }

    fn resume(&mut self) {
        self.guard.expire(Instant::NEVER);
    }

    fn evidence(&self) -> Details {
        Details::from_iter([
            ("expiries".into(), json!(self.expiries)),
            ("restarts".into(), json!(self.restarts)),
        ])
    }
}

fn identity(pdu: &Pdu<'_>) -> Identity {
    Identity(pdu.fields.st_num.0.into())
}
