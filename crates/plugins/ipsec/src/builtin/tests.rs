use pnet::packet::ipv4::Ipv4Flags::DontFragment;
use proptest::prelude::*;

use super::ip;
use super::pair::{SETS, open, packet, pair, relay, seal};
use super::relay::Side;
use crate::engine::Refusals;

#[test]
fn every_size_gets_through_two_hops_older_and_no_frame_outgrows_the_mtu() {
    for set in SETS {
        let [mut near, mut far] = pair(set);
        for size in (20..60).chain(1380..=1500) {
            let outer = seal(&mut near, size);
            assert!(
                outer.iter().all(|fragment| fragment.len() <= 1500) && outer.len() <= 2,
                "{set}"
            );
            assert_eq!(open(&mut far, &outer), [packet(size, 0, 62)], "{set}, {size}");
        }
    }
}

#[test]
fn a_packet_that_may_not_be_cut_is_answered_with_the_largest_size_that_fits() {
    for (set, mtu) in
        [("aes128gcm16", 1446), ("aes128-sha1", 1438), ("ah-sha1", 1456), ("3des-md5+ah-md5", 1422)]
    {
        let [mut near, _] = pair(set);
        assert_eq!(
            relay(&mut near, [Side::Site, Side::Tunnel], &[packet(mtu, DontFragment, 64)]).len(),
            1
        );
        let answer =
            relay(&mut near, [Side::Site, Side::Site], &[packet(mtu + 1, DontFragment, 64)])
                .remove(0);
        assert_eq!(
            (&answer[20..22], &answer[26..28]),
            (&[3, 4][..], &(mtu as u16).to_be_bytes()[..]),
            "{set}"
        );
    }
}

#[test]
fn altered_and_replayed_packets_are_dropped_and_counted_and_leave_no_mark() {
    for set in SETS {
        let [mut near, mut far] = pair(set);
        let (early, genuine) = (seal(&mut near, 40), seal(&mut near, 40));
        for bit in 20 * 8..genuine[0].len() * 8 {
            let mut altered = genuine.clone();
            altered[0][bit / 8] ^= 1 << (bit % 8);
            assert_eq!(open(&mut far, &altered), [[0; 0]; 0], "{set}, bit {bit}");
        }
        let before = far.account().refusals;
        assert!(before.altered > 400, "{set}: {before:?}");
        assert_eq!(
            [&genuine, &early, &genuine, &early].map(|packet| open(&mut far, packet).len()),
            [1, 1, 0, 0],
            "{set}"
        );
        assert_eq!(far.account().refusals, Refusals { replayed: before.replayed + 2, ..before });
    }
}

#[test]
fn nothing_comes_out_that_was_not_protected_in_full() {
    let [mut near, mut far] = pair("aes128-sha1+ah-sha1");
    let mut without_ah = seal(&mut near, 40).remove(0);
    without_ah.drain(20..44);
    let length = without_ah.len() as u16;
    ip::edit(&mut without_ah, |header| {
        header.set_next_level_protocol(pnet::packet::ip::IpNextHeaderProtocols::Esp);
        header.set_total_length(length);
    });
    assert_eq!(open(&mut far, &[without_ah, packet(40, 0, 64)]).len(), 0);
    assert_eq!(far.account().evidence["discarded"], 2);
}

#[test]
fn either_gateway_may_rekey_first_and_an_old_association_is_retired() {
    for set in SETS {
        let [mut near, mut far] = pair(set);
        let (first, second) = (seal(&mut near, 40), seal(&mut near, 40));
        near.rekey(1).unwrap();
        let ahead = seal(&mut near, 40);
        assert_eq!(open(&mut far, &ahead).len(), 1);
        far.rekey(1).unwrap();
        assert_eq!(
            [&first, &ahead].map(|packet| open(&mut far, packet).len()),
            [1, 0],
            "the window survives"
        );
        far.rekey(16).unwrap();
        assert_eq!((open(&mut far, &first).len(), far.account().refusals.unknown), (0, 0));
        far.rekey(17).unwrap();
        assert_eq!(
            (open(&mut far, &second).len(), far.account().refusals.unknown),
            (0, 1),
            "{set}"
        );
    }
}

#[test]
fn extended_numbers_carry_past_32_bits_with_the_high_half_authenticated() {
    for set in ["aes128gcm16-esn", "aes128-sha1-esn", "ah-sha1-esn"] {
        let [mut near, mut far] = pair(set);
        let from_the_first_epoch = seal(&mut near, 40);
        let (sender, receiver) =
            (near.associations.as_mut().unwrap(), far.associations.as_mut().unwrap());
        for bundle in [&mut sender.outbound, &mut receiver.inbound[0]] {
            let sequences = bundle
                .esp
                .iter_mut()
                .map(|esp| &mut esp.sequence)
                .chain(bundle.ah.iter_mut().map(|ah| &mut ah.sequence));
            sequences.for_each(|sequence| sequence.highest = u64::from(u32::MAX) - 2);
        }
        assert_eq!(
            (open(&mut far, &from_the_first_epoch).len(), far.account().refusals.altered),
            (0, 1),
            "{set}"
        );
        let across: Vec<_> = (0..5).flat_map(|_| seal(&mut near, 40)).collect();
        assert_eq!(open(&mut far, &across).len(), 5, "{set}");
    }
}

#[test]
fn a_lost_fragment_costs_its_own_packet_alone() {
    let [mut near, mut far] = pair("aes128gcm16");
    let [first, second, third] = [(); 3].map(|()| seal(&mut near, 1500));
    assert_eq!(
        open(&mut far, &[&first[..1], &second[1..], &third].concat()),
        [packet(1500, 0, 62)]
    );
    assert_eq!(far.account().refusals, Refusals::default());
}

proptest! {
    #![proptest_config(triptime_testkit::seeded())]

    #[test]
    fn a_packet_of_any_claimed_length_is_dropped_without_a_panic(set in prop::sample::select(&SETS[..]), length in 0..130u16, fragment in 0..4u16) {
        let [mut near, mut far] = pair(set);
        let mut outer = seal(&mut near, 100);
        ip::edit(&mut outer[0], |header| {
            header.set_total_length(length);
            header.set_fragment_offset(fragment);
        });
        prop_assert!(open(&mut far, &outer).is_empty());
    }
}
