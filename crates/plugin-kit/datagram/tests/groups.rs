//! Multicast sockets, on the loopback interface of a network namespace.
#![cfg(test)]

use std::net::UdpSocket;
use std::time::Duration;

use triptime_datagram::{Body, Link, Medium};
use triptime_measure::{Clock, Nanos, Stopwatch, VirtualClock};
use triptime_plugin::{Addresses, Role, Site};

const MEDIUM: Medium = Medium::Udp("102");

#[test]
fn groups_on_one_port_stay_apart() {
    if !triptime_testkit::in_own_network() {
        return;
    }
    let addresses = Addresses { own: [127, 0, 0, 1].into(), others: vec![[127, 0, 0, 2].into()] };
    let mut site = Site::new(vec!["lo".into()], Some(addresses));
    let mut links = ["239.192.0.1", "239.192.0.2", "unicast"].map(|destination| {
        let mut params =
            triptime_testkit::keys::params(&MEDIUM.keys(), &[("destination", destination)])
                .unwrap();
        Link::open(&MEDIUM.resolve(&mut params).unwrap(), Role::Subscriber, &mut site).unwrap()
    });

    let publisher = UdpSocket::bind("127.0.0.2:0").unwrap();
    for (number, to) in
        (0..).zip(["239.192.0.1:102", "239.192.0.2:102", "127.0.0.1:102", "239.192.0.3:102"])
    {
        publisher.send_to(&[number], to).unwrap();
    }
    std::thread::sleep(Duration::from_millis(100));
    let clock = VirtualClock::stepping(Nanos(1));
    let mut watch = Stopwatch::polling(&clock, clock.now());
    let heard = links.each_mut().map(|link| {
        let first_octet =
            |body: Body<'_>| if let Body::Datagram(octets) = body { Some(octets[0]) } else { None };
        std::iter::from_fn(|| {
            link.receive(&mut watch, |arrival, _| first_octet(arrival.body)).unwrap()
        })
        .collect::<Vec<_>>()
    });
    assert_eq!(heard, [[0], [1], [2]]);

    publisher.send_to(&[4], "127.0.0.1:102").unwrap();
    std::thread::sleep(Duration::from_millis(100));
    let were_work = [(); 2].map(|()| {
        let before = watch.last();
        links[2].receive(&mut watch, |_, _| None::<()>).unwrap();
        watch.last() > before
    });
    assert_eq!(were_work, [true, false], "an ignored packet differs from an empty socket");
}
