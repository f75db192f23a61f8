//! A pair whose ends are members of a key server, in virtual time.

use std::ops::Range;
use std::sync::LazyLock;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use triptime_gdoi::{Flight, LabAuthority, MemberEvent, Simulation};
use triptime_measure::{Clock, Heard, Instant, Nanos, Refusal};
use triptime_membership::group_key;
use triptime_pki::KeyKind;
use triptime_plugin::{KeyServicePlan, Objection};

use super::{GOOSE, HMAC, Pair, SV, is_delivered, resolve};

const GDOI: [(&str, &str); 3] = [HMAC, ("key_server", "gdoi"), ("gdoi_certificate", "ecdsa-p256")];
const SUBSCRIBER: usize = 1;

static AUTHORITY: LazyLock<LabAuthority> =
    LazyLock::new(|| LabAuthority::new(KeyKind::EcdsaP256).unwrap());

struct Members {
    pair: Pair,
    /// The publisher's member, and then the subscriber's.
    network: Simulation,
    plan: KeyServicePlan,
}

impl Members {
    fn new(values: &[(&str, &str)]) -> Self {
        let pair = Pair::new(SV, &[&GDOI, values].concat());
        let membership = pair.settings.membership.as_ref().unwrap();
        let [server, member] = [LabAuthority::SERVER, LabAuthority::MEMBER]
            .map(|name| AUTHORITY.credentials(name).unwrap());
        let server = Simulation::server_settings(
            server,
            membership.group.key_lifetime,
            membership.group.is_pushed,
        );
        let member = Simulation::member_settings(member).unwrap();
        let network = Simulation::new(server.unwrap(), [member.clone(), member]).unwrap();
        let plan = membership.plan(pair.settings.rollover.unwrap().overlap());
        Self { pair, network, plan }
    }

    /// Sends a message at each multiple of `period` until `end`. Returns when those were due that did
    /// not arrive, in milliseconds. `carries` says whether a GDOI datagram gets through.
    fn lost_until(
        &mut self,
        end: Instant,
        period: Nanos,
        mut carries: impl FnMut(&mut Flight) -> bool,
    ) -> Vec<u64> {
        let mut lost = Vec::new();
        while self.network.now + period < end {
            let due = self.network.now + period;
            self.network.run_until(due, &mut carries).unwrap();
            self.pair.clock.wait(due, None).unwrap();
            self.install_keys();
            let heard = self.pair.hear_change();
            if let Some(Heard::Refused { cause: Refusal::UnknownKey, .. }) = heard {
                self.network.members[SUBSCRIBER].want_key(due);
            }
            lost.extend((!is_delivered(heard)).then_some(due.0 / 1_000_000));
        }
        lost
    }

    fn install_keys(&mut self) {
        for (place, member) in self.network.members.iter_mut().enumerate() {
            while let Some(event) = member.take_event() {
                let MemberEvent::Key(key) = event else { continue };
                let key = group_key(&key, &self.pair.clock);
                match place {
                    SUBSCRIBER => self.pair.inlet.opener.install(key).unwrap(),
                    _ => self.pair.outlet.sealer.install(key).unwrap(),
                }
            }
        }
    }

    fn lost_in_outage(&mut self, outage: &Range<Instant>, period: Nanos) -> Vec<u64> {
        self.lost_until(outage.end + Nanos::seconds(8), period, |flight| {
            !outage.contains(&flight.arrival)
        })
    }
}

#[test]
fn a_hundred_rollovers_by_pull_and_by_push_lose_no_message_even_over_a_lossy_link() {
    for (delivery, loss, seed) in
        ["pull", "push"].into_iter().flat_map(|by| [(by, 0.0, 0), (by, 0.05, 1), (by, 0.05, 2)])
    {
        let mut members = Members::new(&[
            ("rekey_every", "10s"),
            ("key_delivery", delivery),
            ("key_grace", "0s"),
        ]);
        let mut chance = Xoshiro256PlusPlus::seed_from_u64(seed);
        // As in a run, the link loses nothing until the first message.
        let carries =
            |flight: &mut Flight| flight.arrival < Instant::millis(50) || !chance.random_bool(loss);
        let lost = members.lost_until(Instant::seconds(1005), Nanos::millis(50), carries);
        assert_eq!((lost, members.pair.count("keys_used")), (vec![], 101), "{delivery} {loss}");
    }
}

#[test]
fn an_outage_that_the_answer_calls_safe_loses_nothing_whenever_it_begins() {
    for (delivery, begins) in ["pull", "push"]
        .into_iter()
        .flat_map(|by| (5990..12_000).step_by(273).chain(6000..6012).map(move |at| (by, at)))
    {
        let mut members =
            Members::new(&[("rekey_every", "6s"), ("key_delivery", delivery), ("key_grace", "0s")]);
        let outage = Instant::millis(begins)..Instant::millis(begins) + members.plan.rides_out;
        assert_eq!(members.plan.rides_out, Nanos::seconds(4));
        assert_eq!(
            members.lost_in_outage(&outage, Nanos::millis(20)),
            [0; 0],
            "{delivery} from {begins} ms"
        );
    }
}

/// The built binary's tests run this outage with real frames.
#[test]
fn a_longer_outage_loses_the_messages_from_the_last_keys_end_until_the_members_ask_again() {
    let outage = Instant::millis(1000)..Instant::millis(7700);
    let lost = |grace| {
        let mut members = Members::new(&[("rekey_every", "2s"), ("key_grace", grace)]);
        (members.lost_in_outage(&outage, Nanos::millis(250)), members.plan.accepted_for)
    };
    // The last key in hand ends at 4 s, and its overlap at 5.5 s. The members ask again at 8 s.
    assert_eq!(lost("0s"), (Vec::from_iter((5750..=8000).step_by(250)), Nanos::millis(2500)));
    assert_eq!(lost("1s").0, Vec::from_iter((6750..=8000).step_by(250)));
    assert_eq!(lost("3600s").0, [0; 0]);
}

#[test]
fn after_an_outage_the_old_key_is_taken_only_for_the_overlap_once_there_is_a_new_one() {
    let mut members = Members::new(&[("rekey_every", "2s")]);
    members.lost_until(Instant::seconds(20), Nanos::millis(250), |flight| {
        flight.arrival < Instant::seconds(1)
    });
    let held_back = members.pair.change();
    members.lost_until(Instant::seconds(24), Nanos::millis(250), |_| true);
    assert_eq!(members.pair.cause(&held_back), Some(Refusal::RetiredKey));
}

#[test]
fn a_subscriber_that_has_forgotten_its_keys_takes_nothing() {
    let mut members = Members::new(&[("rekey_every", "2s")]);
    members.lost_until(Instant::seconds(3), Nanos::millis(250), |_| true);
    members.pair.inlet.opener.forget_keys();
    let genuine = members.pair.change();
    assert_eq!(members.pair.cause(&genuine), Some(Refusal::UnknownKey));
}

#[test]
fn what_gdoi_cannot_do_is_refused_by_the_key_at_fault() {
    let objection = |values: &[(&str, &str)]| match resolve(
        GOOSE,
        &[&GDOI[..], &[("rekey_every", "5s")], values].concat(),
    ) {
        Err(Objection::Invalid { key, .. }) => key,
        Err(Objection::Unsupported(_)) => "unsupported",
        Ok(_) => "",
    };
    for (key, value) in [
        ("rekey_every", "1s"),
        ("rekey_every", "2500ms"),
        ("rekey_every", "never"),
        ("key_overlap", "1s"),
        ("gdoi_oid", "goose"),
        ("gdoi_selector", "30 0"),
        ("key_server_name", "other"),
    ] {
        assert_eq!(objection(&[(key, value)]), key, "{value}");
    }
    assert_eq!(objection(&[("key_server_address", "192.0.2.5")]), "ca_file");
    for security in ["hmac-sha256-80", "aes-gmac-64", "ecdsa-p256"] {
        assert_eq!(objection(&[("security", security)]), "unsupported", "{security}");
    }
    assert_eq!(
        objection(&[
            ("gdoi_selector", "0x30:03 02-01-01"),
            ("gdoi_oid", "1.2.840.10070.61850.8.1.1")
        ]),
        ""
    );
}
