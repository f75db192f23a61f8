//! Adds the extension to a frame, or verifies and strips it. What is stripped is, to the octet, what
//! was given, but for the reserved bits that the extension takes.

use std::collections::HashMap;
use std::hash::BuildHasher;

use anyhow::Result;
use triptime_crypto::{Protection, Protector, Verifier};
use triptime_measure::{Clock, Nanos, Refusal};
use triptime_transport::Credentials;
use triptime_wire::envelope::{Envelope, Service};
use triptime_wire::ethernet::{self, MTU};
use triptime_wire::extension::{self, Authentication, Extension, KeyId, Layout};
use triptime_wire::goose::Pdu;

use crate::goose::ReplayGuard;

const ADDRESSES: usize = 12;
/// Only a holder of the key can add one.
const MOST_STREAMS: usize = 4096;
/// A legacy device's clock may be anywhere.
const ANY_SKEW: Nanos = Nanos::seconds(200 * 365 * 86_400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Secured,
    Stripped,
    Untouched,
    TooLong,
    Refused(Refusal),
}

pub(super) struct Guard {
    protector: Protector,
    verifier: Verifier,
    /// When its key came into use.
    since: Option<u32>,
    /// By a hash of each GOOSE stream's APPID and reference. Its addresses are not authentic.
    replays: HashMap<u64, ReplayGuard>,
    trailer: Vec<u8>,
}

/// Where the Ethertype of GOOSE or SV stands, behind however many tags.
fn body_at(frame: &[u8]) -> Option<usize> {
    let at = ADDRESSES + ethernet::tags_len(frame.get(ADDRESSES..)?);
    Envelope::stream_of(&frame[at..]).map(|_| at)
}

fn fitting(frame: &[u8], fate: Fate) -> Fate {
    let tag = if ethernet::outer_tag(&frame[ADDRESSES..]).is_some() { 4 } else { 0 };
    if frame.len() > ADDRESSES + tag + 2 + MTU { Fate::TooLong } else { fate }
}

/// Changes a value in a secured frame.
pub(super) fn alter(frame: &mut [u8]) {
    let end =
        body_at(frame).and_then(|at| Some(at + Envelope::decode(&frame[at..]).ok()?.pdu_end()));
    end.into_iter().for_each(|end| frame[end - 1] ^= 1);
}

impl Guard {
    pub(super) fn new(protection: &Protection, keys: &Credentials) -> Result<Self> {
        Ok(Self {
            protector: protection.protector(keys)?,
            verifier: protection.verifier(keys)?,
            since: None,
            replays: HashMap::with_capacity(MOST_STREAMS),
            trailer: Vec::with_capacity(2 * MTU),
        })
    }

    pub(super) fn forget(&mut self) {
        self.replays.clear();
    }

    pub(super) fn secure(&mut self, frame: &mut Vec<u8>, clock: &dyn Clock) -> Result<Fate> {
        let Some(at) = body_at(frame) else { return Ok(fitting(frame, Fate::Untouched)) };
        let Ok(envelope) = Envelope::decode(&frame[at..]) else {
            return Ok(Fate::Refused(Refusal::Malformed));
        };
        let end = at + envelope.pdu_end();
        // Padding, or a redundancy trailer, stays last.
        frame[end..].clone_into(&mut self.trailer);
        frame.truncate(end);
        extension::unannounce(&mut frame[at..]);
        let (iv, tag_len) = (self.protector.next_iv(), self.protector.protection().tag_len());
        let layout = Layout::Mac(Authentication {
            time_of_current_key: *self.since.get_or_insert_with(|| clock.wall().as_secs() as u32),
            time_to_next_key: -1,
            iv: iv.as_ref(),
            key_id: KeyId(1),
        });
        let (covered, tag) = extension::append(frame, at, &layout, tag_len);
        self.protector.protect(covered, covered.len(), &iv, tag)?;
        frame.extend_from_slice(&self.trailer);
        Ok(fitting(frame, Fate::Secured))
    }

    pub(super) fn strip(&mut self, frame: &mut Vec<u8>, clock: &dyn Clock) -> Fate {
        let Some(at) = body_at(frame) else { return fitting(frame, Fate::Untouched) };
        match self.admit(&frame[at..], clock) {
            Ok(end) => {
                let size = extension::unannounce(&mut frame[at..]);
                frame.drain(at + end..at + end + size);
                fitting(frame, Fate::Stripped)
            }
            Err(cause) => Fate::Refused(cause),
        }
    }

    /// Returns where its PDU ends.
    fn admit(&mut self, body: &[u8], clock: &dyn Clock) -> Result<usize, Refusal> {
        let envelope = Envelope::decode(body).map_err(|_| Refusal::Malformed)?;
        let extension = Extension::decode(&envelope).map_err(|_| Refusal::Malformed)?;
        let Extension { layout: Layout::Mac(key), covered, tag } =
            extension.ok_or(Refusal::Unsigned)?
        else {
            return Err(Refusal::UnknownKey);
        };
        if !self.verifier.verify(covered, key.iv, tag) {
            return Err(Refusal::BadTag);
        }
        if let (Some((Service::Goose, appid)), Ok(Pdu { fields, .. })) =
            (Envelope::stream_of(body), Pdu::decode(envelope.pdu()))
        {
            let stream =
                self.replays.hasher().hash_one((appid.0, fields.gocb_ref, fields.simulation));
            if self.replays.len() == MOST_STREAMS && !self.replays.contains_key(&stream) {
                return Err(Refusal::Mismatch);
            }
            let guard = self.replays.entry(stream).or_insert_with(|| ReplayGuard::new(ANY_SKEW));
            guard.judge(&fields, clock.now(), clock.wall())?;
        }
        Ok(envelope.pdu_end())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use triptime_measure::VirtualClock;
    use triptime_transport::{Params, Secrets};
    use triptime_wire::envelope::{self, AppId, Label};
    use triptime_wire::goose::{Counter, Fields};
    use triptime_wire::time::UtcTime;

    use super::*;

    fn guard(name: &str) -> Guard {
        let params = Params([("bump".into(), name.into())].into());
        let (protection, own) = super::super::scheme(&params, &Secrets::new()).unwrap().unwrap();
        Guard::new(&protection, &Protection::credentials(&own, &Secrets::new()).unwrap()).unwrap()
    }

    fn frame(tags: &[u8], st_num: u32, values: usize, trailer: &[u8]) -> Vec<u8> {
        let fields = Fields {
            gocb_ref: b"A/LLN0$GO$g",
            time_allowed_to_live: 1000,
            dat_set: b"A/LLN0$d",
            go_id: None,
            t: UtcTime::new(Default::default(), 0),
            st_num: Counter(st_num),
            sq_num: Counter(0),
            simulation: false,
            conf_rev: 1,
            nds_com: false,
            num_dat_set_entries: values as u32,
        };
        let (mut frame, label) = (
            [&[1; ADDRESSES], tags].concat(),
            Label {
                service: Service::Goose,
                appid: AppId(7),
                simulation: st_num.is_multiple_of(2),
            },
        );
        envelope::encode(&mut frame, label, |out| {
            fields.encode(out, |out| out.extend([0x83, 1, 0].repeat(values)))
        });
        [&frame, trailer].concat()
    }

    /// None, 802.1Q, two in a row, and HSR's.
    const TAGS: [&[u8]; 4] = [
        &[],
        &[0x81, 0, 0x80, 5],
        &[0x88, 0xa8, 0, 1, 0x81, 0, 0x80, 5],
        &[0x89, 0x2f, 0, 0, 0, 9],
    ];

    proptest! {
        #![proptest_config(triptime_testkit::seeded())]

        #[test]
        fn a_frame_crosses_a_pair_unchanged_and_with_any_covered_bit_changed_it_does_not(
            name in prop::sample::select(&["hmac-sha256-80", "aes-gmac-128"][..]),
            tags in prop::sample::select(&TAGS[..]),
            (st_num, values) in (1..u32::MAX, 1..400usize),
            trailer in prop::collection::vec(any::<u8>(), 0..20),
            (place, bit) in (any::<prop::sample::Index>(), 0..8u8),
        ) {
            let (mut guard, clock, plain) = (guard(name), VirtualClock::default(), frame(tags, st_num, values, &trailer));
            let mut secured = plain.clone();
            prop_assert_eq!(guard.secure(&mut secured, &clock).unwrap(), Fate::Secured);
            let (mut altered, from) = (secured.clone(), ADDRESSES + tags.len() + 2);
            altered[from + place.index(secured.len() - trailer.len() - from)] ^= 1 << bit;
            prop_assert!(matches!(guard.strip(&mut altered, &clock), Fate::Refused(_)));
            prop_assert_eq!(guard.strip(&mut plain.clone(), &clock), Fate::Refused(Refusal::Unsigned));
            prop_assert_eq!(guard.strip(&mut secured, &clock), Fate::Stripped);
            prop_assert_eq!(secured, plain);
        }
    }

    #[test]
    fn a_replay_is_refused_a_frame_past_the_mtu_is_dropped_and_others_pass() {
        let (mut guard, clock) = (guard("hmac-sha256-128"), VirtualClock::default());
        let [mut old, mut new] = [1, 2].map(|it| frame(&[], it, 1, &[]));
        [&mut old, &mut new].into_iter().for_each(|it| drop(guard.secure(it, &clock)));
        assert_eq!(
            [&mut new, &mut old].map(|it| guard.strip(it, &clock)),
            [Fate::Stripped, Fate::Refused(Refusal::Stale)]
        );
        assert_eq!(guard.secure(&mut frame(&[], 3, 470, &[]), &clock).unwrap(), Fate::TooLong);

        let mut other = [&[1; ADDRESSES][..], &[0x08, 0x06, 1, 2, 3]].concat();
        assert_eq!(
            [guard.secure(&mut other, &clock).unwrap(), guard.strip(&mut other, &clock)],
            [Fate::Untouched; 2]
        );
        assert_eq!(other.len(), 17);
    }
}
