//! Registrations, pulls and pushes that succeed.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::isakmp::exchange::{MAIN_MODE, PULL, PUSH, PUSH_ACKNOWLEDGEMENT};
use crate::{Algorithm, DhGroup, ServerEvent};

#[test]
fn a_member_has_the_current_key_and_the_next_after_ten_datagrams_with_any_group_and_either_kind_of_key()
 {
    let rsa = LabAuthority::new(KeyKind::Rsa(2048)).unwrap();
    let groups = [&DhGroup::ALL[..], &[DhGroup::Modp2048]];
    for (authority, dh_groups) in [&*AUTHORITY, &rsa].into_iter().zip(groups) {
        let [of_server, of_member] = [LabAuthority::SERVER, LabAuthority::MEMBER]
            .map(|name| authority.credentials(name).unwrap());
        for &dh_group in dh_groups {
            let server = ServerSettings { credentials: of_server.clone(), ..server(true) };
            let member = MemberSettings { credentials: of_member.clone(), dh_group, ..member() };
            let mut simulation = Simulation::new(server, [member]).unwrap();
            let exchanges = Vec::from_iter(run(&mut simulation, 1).iter().map(exchange_of));
            assert_eq!(exchanges, [&[MAIN_MODE; 6][..], &[PULL; 4]].concat());
            let [current, next] = &new_keys(&mut simulation.members[0])[..] else {
                panic!("two keys")
            };
            assert_eq!(current.expose(), simulation.server.current_key(0).expose());
            assert_eq!([current.from, next.from], [Instant::millis(8), Instant::millis(10_008)]);

            let exchanges = Vec::from_iter(run(&mut simulation, 11).iter().map(exchange_of));
            assert_eq!(exchanges, [PUSH, PUSH_ACKNOWLEDGEMENT]);
            assert_eq!(next.expose(), simulation.server.current_key(0).expose());
            assert!(simulation.errors.is_empty(), "{:?}", simulation.errors);
        }
    }
}

#[test]
fn no_key_is_on_the_wire_in_the_clear() {
    for algorithm in [Algorithm::HmacSha256, Algorithm::AesGmac128, Algorithm::AesGcm256] {
        let mut server = server(true);
        server.groups[0].algorithm = algorithm;
        let mut simulation =
            Simulation::new(server, [MemberSettings { algorithm, ..member() }]).unwrap();
        let wire =
            Vec::from_iter(run(&mut simulation, 35).into_iter().flat_map(|flight| flight.datagram));
        let keys = new_keys(&mut simulation.members[0]);
        assert_eq!(keys.len(), 5);
        for key in keys {
            assert_eq!(key.expose().len(), algorithm.key_len());
            assert!(key.expose().chunks(8).all(|part| wire.windows(8).all(|seen| seen != part)));
        }
    }
}

#[test]
fn every_member_has_each_of_100_keys_before_its_time_despite_loss() {
    for (is_pushed, loss) in [(false, 0.0), (true, 0.0), (false, 0.05), (true, 0.05)] {
        let mut simulation = Simulation::new(server(is_pushed), vec![member(); 3]).unwrap();
        let mut chance = Xoshiro256PlusPlus::seed_from_u64(21);
        let mut held = vec![Vec::new(); 3];
        for change in 1..=100 {
            let time = Instant(KEY_LIFETIME.0 * change);
            simulation.run_until(time - Nanos(1), |_| !chance.random_bool(loss)).unwrap();
            for (member, held) in simulation.members.iter_mut().zip(&mut held) {
                held.extend(new_keys(member));
                let next = held.last().unwrap();
                assert_eq!(u64::from(next.id), 2 + change);
                assert!((time..time + Nanos::millis(1002)).contains(&next.from), "{:?}", next.from);
            }
        }
    }
}

#[test]
fn a_push_is_made_afresh_for_a_member_that_has_not_acknowledged_it() {
    let mut simulation = Simulation::new(server(true), vec![member(); 2]).unwrap();
    run(&mut simulation, 9);
    let mut pushes = Vec::new();
    let lose_the_first_for_one = |flight: &mut Flight| {
        pushes.extend((exchange_of(flight) == PUSH).then_some((flight.member, flight.arrival)));
        flight.member == 0 || flight.arrival > Instant::millis(10_100)
    };
    simulation.run_until(Instant::seconds(19), lose_the_first_for_one).unwrap();
    assert_eq!(
        pushes,
        [(0, 10_001), (1, 10_001), (1, 10_501)].map(|(to, at)| (to, Instant::millis(at)))
    );
    let events = Vec::from_iter(std::iter::from_fn(|| simulation.server.take_event()));
    assert!(
        events.ends_with(&[ServerEvent::KeyChanged(0, 3), ServerEvent::PushAcknowledged(0, 3)])
    );
}

#[test]
fn a_flood_of_unknown_key_ids_starts_one_pull_a_second() {
    let mut simulation = Simulation::new(server(false), [member()]).unwrap();
    run(&mut simulation, 1);
    let mut datagrams = 0;
    for millisecond in 1000..6000 {
        simulation.members[0].want_key(Instant::millis(millisecond));
        let count = |_: &mut Flight| {
            datagrams += 1;
            true
        };
        simulation.run_until(Instant::millis(millisecond + 1), count).unwrap();
    }
    assert_eq!(datagrams, 5 * 4);
}

#[test]
fn a_member_registers_again_with_a_server_that_has_restarted() {
    let mut simulation = Simulation::new(server(false), [member()]).unwrap();
    run(&mut simulation, 5);
    let mut restarted = server(false);
    restarted.groups[0].first_key_id = 100;
    simulation.server = crate::Server::new(restarted, simulation.now).unwrap();
    run(&mut simulation, 15);
    let ids = Vec::from_iter(new_keys(&mut simulation.members[0]).iter().map(|key| key.id));
    assert_eq!(ids, [2, 3, 101, 102]);
}
