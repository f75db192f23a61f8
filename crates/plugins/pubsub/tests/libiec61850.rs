//! Our endpoints against libiec61850's, on the loopback interface of a network namespace.
#![cfg(test)]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use triptime_measure::{Clock, Heard, Identity, Nanos, Stopwatch};
use triptime_plugin::{Addresses, Ends, Keying, Planning, Secrets, Setup, Site};
use triptime_pubsub::{GOOSE, PubSub, R_GOOSE, R_SV, SV};
use triptime_sys::clock::SystemClock;
use triptime_testkit::{in_own_network, python_peer};

const SCRIPT: &str = "pubsub_libiec61850.py";
const KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

#[derive(Clone, Copy)]
struct Case(PubSub, &'static str, &'static str);

/// With `hmac`, also the datagrams that the library sends and does not accept.
fn cases(hmac: bool) -> Vec<Case> {
    let mut schemes = vec![("none", KEY), ("aes-gcm", &KEY[..32]), ("aes-gcm", KEY)];
    schemes
        .extend([("hmac-sha256-128", KEY), ("hmac-sha256-256", KEY)].into_iter().filter(|_| hmac));
    let routed = [R_GOOSE, R_SV].into_iter().flat_map(|transport| {
        schemes.iter().map(move |&(security, key)| Case(transport, security, key))
    });
    [GOOSE, SV].map(|transport| Case(transport, "none", KEY)).into_iter().chain(routed).collect()
}

impl Case {
    fn is_goose(self) -> bool {
        self.0.describe().name.ends_with("goose")
    }

    /// Starts the library's end.
    fn start(self, role: &str) -> (Child, BufReader<ChildStdout>) {
        let mut python = python_peer(SCRIPT).unwrap();
        python
            .args([role, self.0.describe().name, self.1, self.2])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let (mut peer, mut line) = (python.spawn().unwrap(), String::new());
        let mut output = BufReader::new(peer.stdout.take().unwrap());
        output.read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n");
        (peer, output)
    }

    fn setup(self) -> (Setup, Site) {
        let Self(transport, security, key) = self;
        // The library cannot flag Sampled Values as simulated.
        let mut values = vec![
            ("security", security),
            ("simulation", if self.is_goose() { "true" } else { "false" }),
        ];
        if transport.describe().name.starts_with("r-") {
            values.extend([("dialect", "libiec61850"), ("destination", "unicast")]);
        }
        values.extend(self.is_goose().then_some(("data_set", "boolean")));
        let mut params = triptime_testkit::keys::params(&transport.keys(), &values).unwrap();
        let files = Secrets::from([("key_file".into(), key.as_bytes().to_vec().into())]);
        transport.resolve(&mut params, &files).unwrap();
        let credentials = transport.credentials(&params, &files).unwrap();
        let addresses =
            Addresses { own: [127, 0, 0, 1].into(), others: vec![[127, 0, 0, 2].into()] };
        (
            Setup { stream: 0, subscriber: 0, params, credentials, export_keys: false, view: None },
            Site::new(vec!["lo".into()], Some(addresses)),
        )
    }
}

#[test]
fn we_receive_what_it_publishes_and_verify_its_hmac() {
    if python_peer(SCRIPT).is_none() || !in_own_network() {
        return;
    }
    let clock = SystemClock::new().unwrap();
    for case in cases(true) {
        let (mut peer, _output) = case.start("publish");
        let (setup, mut site) = case.setup();
        let mut subscriber = case.0.subscriber(&setup, &mut site).unwrap();
        subscriber.resume(true).unwrap();
        writeln!(peer.stdin.take().unwrap()).unwrap();
        assert!(peer.wait().unwrap().success());

        let (mut heard, give_up) = (Vec::new(), clock.now() + Nanos::seconds(5));
        while heard.len() < 5 && clock.now() < give_up {
            heard.extend(subscriber.poll(&mut Stopwatch::polling(&clock, clock.now())).unwrap());
        }
        let identities = (u64::from(case.is_goose())..).take(5).map(Identity);
        let expected: Vec<_> =
            identities.map(|identity| Heard::Delivered { identity, recovered: false }).collect();
        assert_eq!(heard, expected, "{} {}", case.0.describe().name, case.1);
        assert_eq!(
            subscriber.evidence().details["tags_verified"],
            if case.1 == "none" { 0 } else { 5 }
        );
    }
}

#[test]
fn it_receives_what_we_publish() {
    if python_peer(SCRIPT).is_none() || !in_own_network() {
        return;
    }
    let clock = SystemClock::new().unwrap();
    for case in cases(false) {
        let (mut peer, mut output) = case.start("subscribe");
        let (setup, mut site) = case.setup();
        let mut publisher = case.0.publisher(&setup, &mut site).unwrap();
        publisher.resume(true).unwrap();
        for _ in 0..3 {
            publisher.publish(&mut Stopwatch::publishing(&clock, clock.now())).unwrap();
        }
        let mut printed = String::new();
        drop(peer.stdin.take());
        output.read_to_string(&mut printed).unwrap();
        assert!(peer.wait().unwrap().success());

        let expected = [(1, "{true}", 0), (2, "{false}", 44_383), (3, "{true}", 88_492)].map(|(number, values, current)| match case.is_goose() {
            true => json!({ "st_num": number, "sq_num": 0, "simulation": true, "valid": true, "values": values }),
            false => json!({ "sv_id": "TTMU000000", "smp_cnt": number - 1, "conf_rev": 1, "size": 64, "first": current }),
        });
        assert_eq!(
            serde_json::from_str::<Value>(&printed).unwrap(),
            json!(expected),
            "{} {}",
            case.0.describe().name,
            case.1
        );
    }
}
