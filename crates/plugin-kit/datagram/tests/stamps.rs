//! A transmit stamp that comes after the next packet was sent, as an adapter's can.
#![cfg(test)]

use std::process::Command;

use triptime_datagram::{Link, Medium, Sender};
use triptime_measure::{Clock, Heard, Identity, Nanos, Stopwatch};
use triptime_plugin::{Addresses, Params, Role, Site};
use triptime_sys::clock::SystemClock;
use triptime_testkit::{in_own_network, stdout_of};

#[test]
fn a_late_stamp_is_not_taken_for_the_next_messages() {
    if !in_own_network() {
        return;
    }
    // The kernel stamps a frame as it leaves the queue, which lets one go every 50 ms.
    let setup = "ip link add near up type veth peer name far; ip link set far up
        ip address add 198.18.0.1/24 dev near
        tc qdisc add dev near root tbf rate 160kbit burst 1100 limit 100kb";
    stdout_of(Command::new("sh").args(["-ec", setup]));
    let (own, others) = ([198, 18, 0, 1].into(), vec![[198, 18, 0, 2].into()]);
    let mut site = Site::new(vec!["near".into()], Some(Addresses { own, others }));
    let clock = SystemClock::new().unwrap();
    for medium in [Medium::Ethernet("01-0C-CD-01-01-FE"), Medium::Udp("61850")] {
        let given = [("timestamps", "software"), ("pattern", "round-trip")];
        let mut params = Params(given.map(|(key, value)| (key.into(), value.into())).into());
        params.fill_defaults(&medium.keys());
        let link =
            Link::open(&medium.resolve(&mut params).unwrap(), Role::Publisher, &mut site).unwrap();
        link.resume().unwrap();
        let mut packet = Vec::new();
        link.begin(&mut packet, Sender::Own);
        packet.resize(1000, 0x88);
        let began = clock.now();
        for number in 1..=4 {
            link.follow(Identity(number));
            link.send(&packet, Sender::Own).unwrap();
        }
        let departed = loop {
            assert!(clock.now() - began < Nanos::seconds(20), "no stamp came");
            if let Some(heard) = link.departure(&mut Stopwatch::polling(&clock, began)).unwrap() {
                break heard;
            }
        };
        assert_eq!(departed, Heard::Departed(Identity(4)));
        assert!(clock.now() - began > Nanos::millis(140), "that was an earlier frame's stamp");
        link.park().unwrap();
    }
}
