//! The receiving half of a stream: frames in, verdicts out.

use serde_json::json;
use triptime_crypto::Verifier;
use triptime_measure::{Heard, Identity, Nanos, Refusal, Stopwatch};
use triptime_transport::Evidence;
use triptime_wire::envelope::Envelope;
use triptime_wire::ethernet::{Frame, Vlan};
use triptime_wire::extension::{Extension, Layout};
use triptime_wire::goose::{Counter, ETHERTYPE, Pdu};

use crate::replay::{Accepted, ReplayGuard};
use crate::settings::Settings;
use crate::stream::{KEY_ID, Stream};
use crate::{DECODE, VERIFY};

pub(crate) struct Subscription {
    stream: Stream,
    verifier: Option<Verifier>,
    guard: ReplayGuard,
    /// The tag of the last accepted frame.
    vlan: Option<Vlan>,
    tags_verified: u64,
    expiries: u64,
    restarts: u64,
}

impl Subscription {
    pub(crate) fn new(settings: &Settings, stream: Stream, verifier: Option<Verifier>) -> Self {
        let guard = ReplayGuard::new(settings.max_skew);
        Self { stream, verifier, guard, vlan: None, tags_verified: 0, expiries: 0, restarts: 0 }
    }

    /// Forgets the last frame's promise: a parked publisher is silent on purpose.
    pub(crate) fn resume(&mut self) {
        self.guard.expire(Nanos::NEVER);
    }

    /// What to note of a frame, and its PDU if that is a new state. Other streams' frames and
    /// retransmissions of the known state yield nothing.
    pub(crate) fn receive<'a>(
        &mut self,
        frame: Frame<'a>,
        watch: &mut Stopwatch<'_>,
    ) -> Option<(Heard, Option<Pdu<'a>>)> {
        if !Envelope::matches(frame.body, ETHERTYPE, self.stream.appid) {
            return None;
        }
        match self.accept(frame, watch) {
            Ok((Accepted::Repeat, _)) => None,
            Ok((Accepted::Change | Accepted::Restart, pdu)) => {
                let recovered = pdu.fields.sq_num != Counter(0);
                Some((Heard::Delivered { identity: identity(&pdu), recovered }, Some(pdu)))
            }
            Err(cause) => {
                let claimed = Envelope::decode(frame.body).and_then(|it| Pdu::decode(it.pdu()));
                Some((
                    Heard::Refused { identity: claimed.ok().as_ref().map(identity), cause },
                    None,
                ))
            }
        }
    }

    fn accept<'a>(
        &mut self,
        frame: Frame<'a>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<(Accepted, Pdu<'a>), Refusal> {
        watch.enter(VERIFY);
        let envelope = Envelope::decode(frame.body).map_err(|_| Refusal::Malformed)?;
        if let Some(verifier) = &mut self.verifier {
            verify(verifier, &envelope)?;
            self.tags_verified += 1;
        }

        watch.enter(DECODE);
        let pdu = Pdu::decode(envelope.pdu()).map_err(|_| Refusal::Malformed)?;
        pdu.decode_values().map_err(|_| Refusal::Malformed)?;
        if !self.stream.describes(&pdu.fields) || envelope.simulation() != self.stream.simulation {
            return Err(Refusal::Mismatch);
        }
        self.expiries += u64::from(self.guard.expire(watch.last()));
        let accepted = self.guard.judge(&pdu.fields, watch.last(), watch.wall())?;
        self.restarts += u64::from(accepted == Accepted::Restart);
        self.vlan = frame.header.vlan;
        Ok((accepted, pdu))
    }

    pub(crate) fn evidence(&self) -> Evidence {
        let mut evidence =
            self.verifier.as_ref().map(|it| it.protection().evidence()).unwrap_or_default();
        evidence.extend([
            ("tags_verified".into(), json!(self.tags_verified)),
            ("expiries".into(), json!(self.expiries)),
            ("restarts".into(), json!(self.restarts)),
            ("vlan".into(), json!(self.vlan.map(Vlan::id))),
            ("priority".into(), json!(self.vlan.map(Vlan::priority))),
        ]);
        evidence
    }
}

fn identity(pdu: &Pdu<'_>) -> Identity {
    Identity(pdu.fields.st_num.0.into())
}

fn verify(verifier: &mut Verifier, envelope: &Envelope<'_>) -> Result<(), Refusal> {
    let extension = Extension::decode(envelope).map_err(|_| Refusal::Malformed)?;
    let Extension { layout, covered, tag } = extension.ok_or(Refusal::Unsigned)?;
    let iv = match (layout, verifier.protection().algorithm.is_mac()) {
        (Layout::Mac(fields), true) if fields.key_id == KEY_ID => fields.iv,
        (Layout::Signature, false) => &[],
        _ => return Err(Refusal::UnknownKey),
    };
    verifier.verify(covered, iv, tag).then_some(()).ok_or(Refusal::BadTag)
}
