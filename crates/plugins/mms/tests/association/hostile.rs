//! Peers that stall, babble or lack a certificate, on loopback. Time-outs pass in skipped time.

use std::io::{Read, Write};
use std::net::TcpStream;

use openssl::ssl::{SslConnector, SslMethod, SslVerifyMode};
use triptime_measure::{Clock, Identity, Nanos, Refusal, Stopwatch, VirtualClock};
use triptime_mms::Client;
use triptime_pki::{Store, load};
use triptime_stream::{Event, Fault, Hub, Limits, Role};
use triptime_wire::data::Value;

use crate::bench::{Pki, Scripted, Served, Socket, TLS_12, TLS_13, Wire};
use crate::pair::protocol;

const LD: &str = "TRIPTIMELD0";

fn associate(served: &mut Served) -> Scripted<Socket> {
    let (client, stream) = served.serve(|address| {
        let Scripted { wire, client, .. } = Scripted::associate(Socket::connect(address, None));
        (client, wire.into_stream())
    });
    Scripted::resume(Socket::plain(stream), client)
}

fn assert_is_served(served: &mut Served, bystander: &mut Scripted<Socket>) {
    let (mut out, mut inbox) = (Vec::new(), Vec::new());
    bystander.client.request(1, &triptime_wire::mms::Request::Identify, &mut out);
    bystander.wire.exchange(&out, &mut inbox);
    served.run_until(|_| bystander.wire.has_input());
    assert!(
        bystander
            .hear(|incoming| Some(matches!(incoming, triptime_mms::Incoming::Response(1, _))))
            .unwrap()
    );
}

fn connection_request() -> Vec<u8> {
    let mut out = Vec::new();
    Client::default().open(&mut out);
    out
}

#[test]
fn a_peer_that_stalls_is_dropped_with_the_cause_and_an_idle_association_goes_on() {
    let mut served = Served::new(None, Limits::default());
    let mut bystander = associate(&mut served);
    let stall = |served: &mut Served, place: &str| {
        // Long enough for the server to have read what there is.
        (0..20).for_each(|_| served.step());
        served.clock.skipped.update(|skipped| skipped + Nanos::seconds(11));
        assert_eq!(served.next_fault(), format!("the peer stalled for 10 s {place}"));
    };

    for opening in [&[][..], &connection_request()[..9], &connection_request()] {
        let mut peer = TcpStream::connect(served.address).unwrap();
        peer.write_all(opening).unwrap();
        stall(&mut served, "before the association was made");
    }
    // Half a TPKT, and a piece that promises more.
    for part in [&[3, 0, 0, 20, 2][..], &[3, 0, 0, 8, 2, 0xf0, 0, 1]] {
        let mut peer = associate(&mut served);
        peer.wire.exchange(part, &mut Vec::new());
        stall(&mut served, "in the middle of a message");
    }
    assert_is_served(&mut served, &mut bystander);

    let mut secured =
        Served::new(Some(Pki::new().context(["openssl", TLS_13], Role::Server)), Limits::default());
    let mut peer = TcpStream::connect(secured.address).unwrap();
    peer.write_all(&[0x16, 3, 1]).unwrap();
    stall(&mut secured, "in the TLS handshake");
}

#[test]
fn garbage_an_endless_pdu_a_half_close_and_one_connection_too_many_are_each_named() {
    let mut served = Served::new(None, Limits { connections: 2, ..Limits::default() });
    let mut bystander = associate(&mut served);
    let piece = [&[3, 0, 0x20, 7, 2, 0xf0, 0][..], &[0; 8192]].concat();
    for (octets, cause) in [
        (b"GET / HTTP/1.1\r\n\r\n".to_vec(), "not MMS: invalid TPKT version"),
        (piece.clone(), "the client did not begin with a connection request"),
        (
            [connection_request(), piece.repeat(9)].concat(),
            "a PDU is larger than the limit of 65000 octets",
        ),
        (connection_request(), "the peer closed before the association was made"),
    ] {
        let mut peer = TcpStream::connect(served.address).unwrap();
        peer.write_all(&octets).and_then(|()| peer.shutdown(std::net::Shutdown::Write)).unwrap();
        assert_eq!(served.next_fault(), cause);
    }
    let _second_and_third = [(); 2].map(|()| TcpStream::connect(served.address).unwrap());
    assert_eq!(served.next_fault(), "a connection past the limit of 2 was closed");
    assert_is_served(&mut served, &mut bystander);
}

#[test]
fn a_subscriber_that_stops_reading_is_dropped_before_it_costs_much_memory() {
    let mut served = Served::new(None, Limits::default());
    let mut bystander = associate(&mut served);
    let _deaf = served.serve(|address| {
        let mut client = Scripted::associate(Socket::connect(address, None));
        client.write(LD, "LLN0$RP$urcb01$RptEna", Value::Boolean(true)).unwrap();
        client.wire.into_stream()
    });
    served.run_until(|served| {
        served.change(1, 60_000);
        !served.faults.is_empty()
    });
    assert_eq!(served.next_fault(), "the peer has left more than 1048576 octets unread");
    assert_is_served(&mut served, &mut bystander);
}

#[test]
fn a_client_without_a_certificate_gets_no_mms_octet() {
    let pki = Pki::new();
    for way in [["openssl", TLS_12], ["openssl", TLS_13], ["rustls", TLS_12], ["rustls", TLS_13]] {
        let mut served = Served::new(Some(pki.context(way, Role::Server)), Limits::default());
        let answer = served.serve(|address| {
            let mut connector = SslConnector::builder(SslMethod::tls()).unwrap();
            connector.set_verify(SslVerifyMode::NONE);
            let mut answer = Vec::new();
            // In TLS 1.3 a client's handshake ends before the server has looked at it.
            if let Ok(mut stream) =
                connector.build().connect("localhost", TcpStream::connect(address).unwrap())
            {
                stream
                    .write_all(&connection_request())
                    .and_then(|()| stream.read_to_end(&mut answer))
                    .ok();
            }
            answer
        });
        assert!(answer.is_empty(), "{way:?}");
        let cause = served.next_fault();
        assert!(cause.contains("certificate"), "{way:?}: {cause}");
    }
}

#[test]
fn reloading_the_crl_ends_a_revoked_peers_live_association() {
    for backend in ["openssl", "rustls"] {
        let pki = Pki::new();
        let mut served =
            Served::new(Some(pki.context([backend, TLS_13], Role::Server)), Limits::default());
        let _live = served.serve(|address| {
            Scripted::associate(Socket::connect(
                address,
                Some(&pki.context([backend, TLS_13], Role::Client)),
            ))
            .wire
            .into_stream()
        });
        let reload = |served: &mut Served| {
            let crls = load::crls(&std::fs::read(pki.path().join("crl.pem")).unwrap()).unwrap();
            served.hub.tls().unwrap().trust().load_crls(&crls).unwrap();
            served.step();
            served.hub.count()
        };
        assert_eq!(reload(&mut served), 1);
        Store::open(pki.path()).unwrap().revoke("client").unwrap();
        assert_eq!(reload(&mut served), 0);
        assert!(served.next_fault().ends_with("CN=triptime client\" is revoked"));
    }
}

#[test]
fn our_client_gives_up_on_a_server_that_stops_answering() {
    let mut served = Served::new(None, Limits::default());
    let (mut hub, clock) = (
        Hub::new(protocol(&[("pattern", "round-trip")], Role::Client), None, Limits::default())
            .unwrap(),
        VirtualClock::default(),
    );
    let watch = || Stopwatch::polling(&clock, clock.now());
    hub.connect(served.address.ip(), served.address, clock.now()).unwrap();
    served.run_until(|_| hub.poll(&mut watch()).unwrap().is_some());
    hub.send(hub.ready().unwrap(), Identity(7), false, &mut watch()).unwrap();
    clock.advance(Nanos::seconds(10));
    let stalled = Fault::new(Refusal::Broken, "the peer stalled for 10 s before answering");
    assert_eq!(hub.poll(&mut watch()).unwrap(), Some(Event::Ended(Some(stalled))));
}
