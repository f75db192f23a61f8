//! Who gets no key, and what is not taken.

use std::net::SocketAddr;

use super::*;
use crate::isakmp::exchange::PUSH;
use crate::isakmp::{Chain, Message, payload};
use crate::main_mode::{Proposed, Side};
use crate::proposal::Suite;
use crate::{
    Algorithm, Credentials, DhGroup, Error, HALF_OPEN_FOR, MOST_HALF_OPEN, Server, Stream,
    credentials,
};

const SUITE: Suite = Suite {
    cipher_key_len: 16,
    signing: credentials::Signing::EcdsaP256,
    dh_group: DhGroup::Ecp256,
};

/// What both sides have said of a registration that yields no key.
fn refusal(server: ServerSettings, member: MemberSettings) -> String {
    let mut simulation = Simulation::new(server, [member]).unwrap();
    run(&mut simulation, 4);
    assert!(new_keys(&mut simulation.members[0]).is_empty());
    Vec::from_iter(simulation.errors.iter().map(Error::to_string)).join("; ")
}

fn trusting_the_authority(identity: triptime_pki::Identity) -> std::sync::Arc<Credentials> {
    Credentials::new(identity, vec![AUTHORITY.identity.certificate.clone()]).unwrap().into()
}

#[test]
fn each_refusal_reaches_the_member_once_and_names_its_cause() {
    let foreign = LabAuthority::new(KeyKind::EcdsaP256).unwrap();
    let foreign = |name| trusting_the_authority(foreign.issue(name).unwrap());
    let named = |name| AUTHORITY.credentials(name).unwrap();
    let other_stream = Stream::new("1.2.3", vec![1]).unwrap();
    let cases = [
        (
            server(false),
            MemberSettings { credentials: foreign("member"), ..member() },
            "does not accept the certificate",
        ),
        (
            server(false),
            MemberSettings { credentials: named("intruder"), ..member() },
            "\"intruder\" is not among the members",
        ),
        (
            server(false),
            MemberSettings { stream: other_stream, ..member() },
            "the selector \"01\", which no group has",
        ),
        (
            server(false),
            MemberSettings { algorithm: Algorithm::AesGmac128, ..member() },
            "has another algorithm",
        ),
        (
            ServerSettings { dh_groups: vec![DhGroup::Modp4096], ..server(false) },
            member(),
            "does not take this Diffie-Hellman group",
        ),
        (
            ServerSettings { credentials: foreign("key-server"), ..server(false) },
            member(),
            "is not accepted",
        ),
        (
            ServerSettings { credentials: named("member"), ..server(false) },
            member(),
            "is for \"member\", and not for \"key-server\"",
        ),
    ];
    for (server, member, cause) in cases {
        let said = refusal(server, member);
        assert_eq!(said.matches(cause).count(), 1, "{said}");
    }
}

/// Sends a datagram to the server, and returns its answer.
fn ask(server: &mut Server, datagram: &[u8]) -> (Result<(), Error>, Vec<u8>) {
    let taken = server.receive(datagram, Simulation::address_of(0), Instant::ORIGIN);
    (taken, server.take_datagram().unwrap().1)
}

#[test]
fn a_member_without_a_certificate_or_without_its_key_is_refused() {
    let genuine = AUTHORITY.credentials(LabAuthority::MEMBER).unwrap();
    let certificate = [&[4], &genuine.certificate[..]].concat();
    let identity = || Chain::of(payload::IDENTITY, &[9, 0, 0, 0]);
    for (payloads, cause) in [
        (identity(), "sent no certificate"),
        (
            identity().and(payload::CERTIFICATE, &certificate),
            "the signature of \"member\" does not verify",
        ),
    ] {
        let mut server = Server::new(server(false), Instant::ORIGIN).unwrap();
        let (proposed, first) = Proposed::begin(SUITE).unwrap();
        let (offered, third) =
            proposed.offer_key(Message::decode(&ask(&mut server, &first).1).unwrap()).unwrap();
        let fourth = ask(&mut server, &third).1;
        let mut keyed = offered.derive(Side::Member, Message::decode(&fourth).unwrap()).unwrap();
        let (taken, answer) =
            ask(&mut server, &keyed.seal(&payloads.and(payload::SIGNATURE, &[1; 64])).unwrap());
        assert!(taken.unwrap_err().to_string().contains(cause));
        let notification =
            keyed.association.read_refusal(Message::decode(&answer).unwrap()).unwrap();
        assert_eq!((notification.0, server.take_event()), (24, None));
    }
}

#[test]
fn a_member_that_is_revoked_gets_no_further_key_even_by_listening_to_the_pushes_for_others() {
    let (settings, identity) = (server(true), AUTHORITY.issue(LabAuthority::MEMBER).unwrap());
    let crl = AUTHORITY.identity.revoke(None, &[identity.certificate.serial_number()]).unwrap();
    let revoked = MemberSettings { credentials: trusting_the_authority(identity), ..member() };
    let mut simulation = Simulation::new(settings.clone(), [revoked.clone(), member()]).unwrap();
    run(&mut simulation, 5);
    settings.credentials.load_crls(&[crl]).unwrap();
    let pushes = Vec::from_iter(
        run(&mut simulation, 45).into_iter().filter(|flight| exchange_of(flight) == PUSH),
    );
    assert_eq!(pushes.len(), 3);
    pushes.into_iter().for_each(|push| simulation.deliver(&Flight { member: 0, ..push }));
    assert_eq!(
        Vec::from_iter(simulation.members.iter_mut().map(|member| new_keys(member).len())),
        [2, 6]
    );
    assert!(refusal(settings, revoked).contains("is revoked"));
}

#[test]
fn a_replayed_push_and_one_that_a_member_has_forged_are_refused() {
    let (settings, insider) = (server(true), member());
    let mut simulation = Simulation::new(settings, [member(), insider.clone()]).unwrap();
    let push =
        run(&mut simulation, 11).into_iter().find(|flight| exchange_of(flight) == PUSH).unwrap();
    new_keys(&mut simulation.members[0]);
    simulation.deliver(&push);

    // Every member knows the push key. Only the signature keeps one from posing as the server.
    let chosen = [TrafficKey { id: 99, ..simulation.server.current_key(0).clone() }];
    let push_key = &simulation.members[1].pushes.as_ref().unwrap().key;
    let forged = push_key.push(9, (&insider.stream, &chosen), &insider.credentials, simulation.now);
    simulation.deliver(&Flight { datagram: forged.unwrap(), ..push });
    assert!(matches!(
        simulation.errors[..],
        [Error::Replayed, Error::NotAuthentic("a push's signature")]
    ));
    assert!(
        new_keys(&mut simulation.members[0]).is_empty()
            && simulation.members[0].take_datagram().is_none()
    );
}

#[test]
fn half_open_exchanges_are_bounded_in_number_and_time_and_keep_no_member_out() {
    let mut simulation = Simulation::new(server(false), [member()]).unwrap();
    for port in 1..=2 * MOST_HALF_OPEN {
        let forged_source = SocketAddr::from(([192, 0, 2, 1], port as u16));
        let first = Proposed::begin(SUITE).unwrap().1;
        simulation.server.receive(&first, forged_source, Instant::ORIGIN).unwrap();
    }
    assert_eq!(simulation.server.half_open(), MOST_HALF_OPEN);
    run(&mut simulation, 1);
    assert_eq!(new_keys(&mut simulation.members[0]).len(), 2);
    simulation.run_until(Instant::ORIGIN + HALF_OPEN_FOR, |_| true).unwrap();
    simulation.server.advance(simulation.now).unwrap();
    assert_eq!(simulation.server.half_open(), 0);
}
