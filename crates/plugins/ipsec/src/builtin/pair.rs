//! Two relays, joined without a socket.

use std::net::Ipv4Addr;

use triptime_plugin::Secrets;

use super::ip;
use super::relay::{Relay, Side};
use crate::association::{SECRET, Schedule};
use crate::engine::Place;

pub(super) const SETS: [&str; 9] = [
    "null-sha1",
    "des-md5",
    "3des-sha1",
    "aes192-sha1",
    "aes256-sha256-esn",
    "aes128gcm16",
    "chacha20poly1305-esn",
    "ah-sha256",
    "aes128-sha1+ah-md5-esn",
];

/// Its keys are the same each time, so that a failure can be repeated.
pub(super) fn schedule(proposal: &str) -> Schedule {
    let secrets = Secrets::from([(SECRET.into(), vec![7; 32].into())]);
    Schedule::new(proposal.parse().expect("a known proposal"), &secrets).expect("a secret")
}

pub(super) fn pair(proposal: &str) -> [Relay; 2] {
    let schedule = schedule(proposal);
    [0, 1].map(|position| {
        let sides = [position as u8, 1 - position as u8];
        let place = Place {
            position,
            interfaces: Default::default(),
            hardware: Default::default(),
            inside: Ipv4Addr::new(10, 0, sides[0], 9),
            gateways: sides.map(|side| Ipv4Addr::new(10, 9, 9, side + 1)),
            subnets: sides.map(|side| (Ipv4Addr::new(10, 0, side, 0), 24)),
        };
        Relay::new(&place, Some(schedule.clone()), None).expect("a valid relay")
    })
}

/// From the first site to the second.
pub(super) fn packet(size: usize, flags: u8, ttl: u8) -> Vec<u8> {
    let mut packet = vec![0x5a; size];
    ip::edit(&mut packet, |header| {
        header.set_version(4);
        header.set_header_length(5);
        header.set_total_length(size as u16);
        header.set_flags(flags);
        header.set_ttl(ttl);
        header.set_source(Ipv4Addr::new(10, 0, 0, 1));
        header.set_destination(Ipv4Addr::new(10, 0, 1, 1));
    });
    packet
}

/// What a relay sends to `to` for these packets.
pub(super) fn relay(relay: &mut Relay, [from, to]: [Side; 2], packets: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut sent = Vec::new();
    for packet in packets {
        let mut keep = |side, parts: &[&[u8]]| {
            sent.extend((side == to).then(|| parts.concat()));
            Ok(())
        };
        relay.take(from, packet, &mut keep).expect("no packet stops a relay");
    }
    sent
}

pub(super) fn seal(near: &mut Relay, size: usize) -> Vec<Vec<u8>> {
    relay(near, [Side::Site, Side::Tunnel], &[packet(size, 0, 64)])
}

pub(super) fn open(far: &mut Relay, packets: &[Vec<u8>]) -> Vec<Vec<u8>> {
    relay(far, [Side::Tunnel, Side::Site], packets)
}
