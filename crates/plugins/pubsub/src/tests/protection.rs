//! What holds for all four transports.

use triptime_plugin::{Challenge, Objection, Planning, Secrets};

use super::{ADDRESSES, ALL, GOOSE, HMAC, Pair, PubSub, R_GOOSE, R_SV, SV, is_delivered, resolve};

type Values = Vec<(&'static str, &'static str)>;

/// Each transport with a scheme of each kind, in each layout that it has.
fn secured() -> impl Iterator<Item = (PubSub, Values)> {
    let schemes = [
        "hmac-sha256-80",
        "hmac-sha256-256",
        "aes-gmac-64",
        "salsa20-poly1305",
        "ed25519",
        "aes-gcm",
        "salsa20-poly1305-encrypt",
    ];
    let layouts = [vec![], vec![("header_version", "1")], vec![("dialect", "libiec61850")]];
    let all = ALL.into_iter().flat_map(move |transport| {
        let layouts = layouts[..if transport.is_routed() { 3 } else { 1 }].to_vec();
        layouts.into_iter().flat_map(move |layout| {
            schemes.map(|scheme| (transport, [&layout[..], &[("security", scheme)]].concat()))
        })
    });
    let supported: Vec<_> =
        all.filter(|(transport, values)| resolve(*transport, values).is_ok()).collect();
    assert_eq!(supported.len(), 2 * 5 + 2 * (7 + 2 + 2));
    supported.into_iter()
}

#[test]
fn each_forgery_is_refused_for_its_own_cause_and_changes_no_state() {
    for (transport, values) in secured() {
        let mut pair = Pair::new(transport, &values);
        assert!(is_delivered(pair.hear_change()) && is_delivered(pair.hear_change()));
        for challenge in
            [Challenge::Altered, Challenge::WrongKey, Challenge::Unsigned, Challenge::Replayed]
        {
            let packet = pair.forge(challenge);
            assert_eq!(
                pair.cause(&packet),
                Some(challenge.answer()),
                "{} {values:?}",
                transport.name
            );
        }
        assert!(is_delivered(pair.hear_change()), "{} {values:?}", transport.name);
    }
}

#[test]
fn no_bit_after_the_addresses_can_be_changed_and_none_cut_off() {
    for (transport, values) in secured().filter(|(transport, values)| {
        transport.name.ends_with("goose") || !values.contains(&("security", "ed25519"))
    }) {
        let mut pair = Pair::new(transport, &values);
        let (genuine, from) = (pair.change(), if transport.is_routed() { 0 } else { ADDRESSES });
        for bit in from * 8..genuine.len() * 8 {
            let mut packet = genuine.clone();
            packet[bit / 8] ^= 1 << (bit % 8);
            let is_cut_too = is_delivered(pair.hear(&genuine[..bit / 8]));
            assert!(
                !is_delivered(pair.hear(&packet)) && !is_cut_too,
                "{} {values:?}, bit {bit}",
                transport.name
            );
        }
        assert!(is_delivered(pair.hear(&genuine)));
    }
}

#[test]
fn the_longest_frame_is_known_beforehand() {
    for (transport, values) in secured() {
        let mut pair = Pair::new(transport, &values);
        let profile = transport.resolve(&mut pair.setup.params, &Secrets::new()).unwrap();
        // Ethernet's header with a tag; or its header, IP's and UDP's.
        let headers = if transport.is_routed() { 14 + 20 + 8 } else { 4 };
        assert_eq!(
            profile.flows[0].packet.frames(None, 0),
            [headers + pair.change().len()],
            "{} {values:?}",
            transport.name
        );
    }
}

#[test]
fn a_subscriber_of_one_dialect_refuses_the_others_tags() {
    let mut theirs = Pair::new(R_GOOSE, &[HMAC, ("dialect", "libiec61850")]);
    let mut ours = Pair::new(R_GOOSE, &[HMAC]);
    ours.inlet = crate::inlet::Inlet::of_subscriber(&ours.settings, &theirs.setup).unwrap();
    assert_eq!(ours.cause(&theirs.change()), Some(triptime_measure::Refusal::BadTag));
}

#[test]
fn what_a_layout_has_no_room_for_is_unsupported() {
    let why = |transport, values: &[_]| match resolve(transport, values) {
        Err(Objection::Unsupported(why)) => why,
        other => panic!("{other:?}"),
    };
    // HMAC-SHA256-128's extension takes 37 octets.
    assert!(resolve(GOOSE, &[HMAC, ("size", "1455")]).is_ok());
    assert!(why(GOOSE, &[HMAC, ("size", "1456")]).contains("1501 octets"));
    assert!(why(SV, &[HMAC, ("size", "1455"), ("rekey_every", "1s")]).contains("1505 octets"));
    assert!(resolve(R_SV, &[HMAC, ("size", "4000")]).is_ok());
    assert!(why(SV, &[("security", "aes-gcm")]).contains("only routed"));
    assert!(why(R_SV, &[("security", "aes-gmac-128"), ("header_version", "1")]).contains("no IV"));
    assert!(why(R_GOOSE, &[("security", "rsa-pss")]).contains("255 octets"));
    assert!(
        why(R_GOOSE, &[("security", "ed25519"), ("rekey_every", "1s")]).contains("no group key")
    );
    assert!(why(SV, &[("sv_profile", "61869-9"), ("size", "120")]).contains("195 octets"));
}

#[test]
fn the_spdu_number_wraps_to_zero_with_nothing_refused() {
    for transport in [R_GOOSE, R_SV] {
        let mut pair = Pair::new(transport, &[HMAC]);
        pair.outlet.sealer.numbers[0] = u32::MAX - 1;
        for number in [u32::MAX - 1, u32::MAX, 0, 1] {
            let packet = pair.change();
            // It follows the transport header, the session's identifiers and the SPDU's length.
            assert_eq!(packet[10..14], number.to_be_bytes());
            assert!(is_delivered(pair.hear(&packet)));
        }
    }
}
