//! Adds the extension to a frame, or verifies and strips it. What is stripped is, to the octet, what
//! was given, but for the reserved bits that the extension takes.

use triptime_crypto::{Protection, Protector, Verifier};
use triptime_framing::ethernet::{self, MTU};
use triptime_measure::{Clock, Refusal, Stopwatch};
use triptime_plugin::{Credentials, GroupKey, Result};
use triptime_wire::envelope::{AppId, Envelope, Service};
use triptime_wire::extension::{self, Authentication, Extension, KeyId, Layout};
use triptime_wire::goose::{Fields, Pdu};

use super::redundancy;
use super::streams::Streams;
use crate::keyring::Keyring;
use crate::rollover::{FIRST_ID, Rollover};

const ADDRESSES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Secured,
    Stripped,
    Untouched,
    Refused(Refusal),
}

pub(super) struct Guard {
    protectors: Keyring<Protector>,
    verifiers: Keyring<Verifier>,
    /// With a fixed key, it takes any KeyID.
    is_member: bool,
    /// What it sends as TimeofCurrentKey: the time of its first frame, or of a device's last restart.
    epoch: Option<u32>,
    from_devices: Streams,
    from_network: Streams,
    trailer: Vec<u8>,
}

/// Where the Ethertype of GOOSE or SV stands, behind however many tags.
fn body_at(frame: &[u8]) -> Option<usize> {
    let at = ADDRESSES + ethernet::tags_len(frame.get(ADDRESSES..)?);
    Envelope::stream_of(&frame[at..]).map(|_| at)
}

fn goose_in<'a>(envelope: &Envelope<'a>) -> Option<(AppId, Fields<'a>)> {
    let label = envelope.label().ok().filter(|label| label.service == Service::Goose)?;
    Some((label.appid, Pdu::decode(envelope.pdu()).ok()?.fields))
}

/// Changes a value in a secured frame.
pub(super) fn alter(frame: &mut [u8]) {
    let end =
        body_at(frame).and_then(|at| Some(at + Envelope::decode(&frame[at..]).ok()?.pdu_end()));
    end.into_iter().for_each(|end| frame[end - 1] ^= 1);
}

impl Guard {
    /// With a `rollover`, it refuses all GOOSE and SV until it has been given a key.
    pub(super) fn new(
        protection: &Protection,
        keys: &Credentials,
        rollover: Option<Rollover>,
    ) -> Result<Self> {
        Ok(Self {
            protectors: Keyring::new(rollover, || Ok(protection.protector(keys)?))?,
            verifiers: Keyring::new(rollover, || Ok(protection.verifier(keys)?))?,
            is_member: rollover.is_some(),
            epoch: None,
            from_devices: Streams::new(),
            from_network: Streams::new(),
            trailer: Vec::with_capacity(2 * MTU),
        })
    }

    pub(super) fn install(&mut self, key: GroupKey) -> Result<()> {
        self.protectors.install(key.clone())?;
        self.verifiers.install(key)
    }

    /// Follows the key's changes, if it has any.
    pub(super) fn roll(&mut self, clock: &dyn Clock) -> Result<()> {
        if self.is_member {
            let watch = Stopwatch::polling(clock, clock.now());
            self.protectors.roll(&watch)?;
            self.verifiers.roll(&watch)?;
        }
        Ok(())
    }

    pub(super) fn forget(&mut self) {
        self.from_devices.forget();
        self.from_network.forget();
    }

    pub(super) fn secure(&mut self, frame: &mut Vec<u8>, clock: &dyn Clock) -> Result<Fate> {
        let Some(at) = body_at(frame) else { return Ok(Fate::Untouched) };
        let Ok(envelope) = Envelope::decode(&frame[at..]) else {
            return Ok(Fate::Refused(Refusal::Malformed));
        };
        if !self.protectors.has_key() {
            return Ok(Fate::Refused(Refusal::UnknownKey));
        }
        let seconds = || clock.wall().as_secs() as u32;
        if let Some((appid, fields)) = goose_in(&envelope)
            && self.from_devices.has_restarted(appid, &fields, clock)
        {
            self.epoch = self.epoch.map(|epoch| seconds().max(epoch + 1));
        }
        let end = at + envelope.pdu_end();
        // Padding, or a redundancy trailer, stays last.
        frame[end..].clone_into(&mut self.trailer);
        frame.truncate(end);
        extension::unannounce(&mut frame[at..]);
        let (protector, term) = self.protectors.current();
        let (iv, tag_len) = (protector.next_iv(), protector.protection().tag_len());
        let layout = Layout::Mac(Authentication {
            time_of_current_key: *self.epoch.get_or_insert_with(seconds),
            time_to_next_key: term.left,
            iv: iv.as_ref(),
            key_id: KeyId(term.id),
        });
        let (covered, tag) = extension::append(frame, at, &layout, tag_len);
        protector.protect(covered, covered.len(), &iv, tag)?;
        let added = frame.len() - end;
        frame.extend_from_slice(&self.trailer);
        redundancy::resize(frame, self.trailer.len(), added.cast_signed());
        Ok(Fate::Secured)
    }

    pub(super) fn strip(&mut self, frame: &mut Vec<u8>, clock: &dyn Clock) -> Fate {
        let Some(at) = body_at(frame) else { return Fate::Untouched };
        match self.admit(&frame[at..], clock) {
            Ok(end) => {
                let size = extension::unannounce(&mut frame[at..]);
                frame.drain(at + end..at + end + size);
                let trailer_len = frame.len() - (at + end);
                redundancy::resize(frame, trailer_len, -size.cast_signed());
                Fate::Stripped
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
        let key_id = if self.is_member { key.key_id.0 } else { FIRST_ID };
        if !self.verifiers.find(key_id)?.verify(covered, key.iv, tag) {
            return Err(Refusal::BadTag);
        }
        if let Some((appid, fields)) = goose_in(&envelope) {
            self.from_network.admit(appid, &fields, key.time_of_current_key, clock)?;
        }
        Ok(envelope.pdu_end())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use triptime_measure::{Nanos, VirtualClock};
    use triptime_plugin::{Params, Secrets};
    use triptime_wire::envelope::{self, Label};
    use triptime_wire::goose::Counter;
    use triptime_wire::time::UtcTime;

    use super::*;

    fn guard(name: &str) -> Guard {
        let params = Params([("bump".into(), name.into())].into());
        let (protection, own) = super::super::scheme(&params, &Secrets::new()).unwrap().unwrap();
        Guard::new(&protection, &Protection::credentials(&own, &Secrets::new()).unwrap(), None)
            .unwrap()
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
    fn a_device_that_restarts_with_its_clock_set_back_is_heard_again_and_no_recorded_frame_is() {
        let (mut pair, clock) = (guard("hmac-sha256-128"), VirtualClock::default());
        // Every frame has the same time, and promises the next within a second.
        let mut send = |st_num| {
            let mut secured = frame(&[], st_num, 1, &[]);
            pair.secure(&mut secured, &clock).unwrap();
            (pair.strip(&mut secured.clone(), &clock), secured)
        };
        let [(_, older), (_, trip)] = [7, 9].map(&mut send);
        let (too_soon, early) = send(1);
        assert_eq!(too_soon, Fate::Refused(Refusal::Stale));
        clock.advance(Nanos::seconds(2));
        let [(first, restart), (second, _)] = [1, 3].map(&mut send);
        assert_eq!([first, second], [Fate::Stripped; 2]);

        clock.advance(Nanos::seconds(2));
        for mut recorded in [older, trip, early, restart] {
            assert_eq!(pair.strip(&mut recorded, &clock), Fate::Refused(Refusal::Stale));
        }
    }

    #[test]
    fn tshark_finds_the_sizes_of_hsr_and_prp_right_once_a_frame_is_secured() {
        let Some(tshark) = triptime_testkit::tshark::Tshark::find() else { return };
        let (mut guard, clock) = (guard("hmac-sha256-128"), VirtualClock::default());
        // Either size counts from behind the Ethertype, or from where that would be.
        let [high, low] = (frame(&[], 1, 1, &[]).len() as u16 - 14 + 6).to_be_bytes();
        let hsr = frame(&[0x81, 0, 0x80, 5, 0x89, 0x2f, 0x10 | high, low, 0, 9], 1, 1, &[]);
        let prp = frame(&[], 3, 1, &[0, 9, 0xa0 | high, low, 0x88, 0xfb]);
        for (protocol, plain) in [("hsr", hsr), ("prp", prp)] {
            let mut secured = plain.clone();
            guard.secure(&mut secured, &clock).unwrap();
            let size = secured.len() - 14 - if protocol == "hsr" { 4 } else { 0 };
            let lines = tshark.details_of_frame(&secured, protocol).join("\n");
            assert!(lines.contains(&format!("LSDU size: {size} [correct]")), "{lines}");
            assert_eq!((guard.strip(&mut secured, &clock), secured), (Fate::Stripped, plain));
        }
    }

    #[test]
    fn a_replay_is_refused_and_other_frames_pass() {
        let (mut guard, clock) = (guard("hmac-sha256-128"), VirtualClock::default());
        let [mut old, mut new] = [1, 2].map(|st_num| frame(&[], st_num, 1, &[]));
        [&mut old, &mut new].into_iter().for_each(|secured| drop(guard.secure(secured, &clock)));
        assert_eq!(
            [&mut new, &mut old].map(|secured| guard.strip(secured, &clock)),
            [Fate::Stripped, Fate::Refused(Refusal::Stale)]
        );

        let mut other = [&[1; ADDRESSES][..], &[0x08, 0x06, 1, 2, 3]].concat();
        assert_eq!(
            [guard.secure(&mut other, &clock).unwrap(), guard.strip(&mut other, &clock)],
            [Fate::Untouched; 2]
        );
        assert_eq!(other.len(), 17);
    }
}
