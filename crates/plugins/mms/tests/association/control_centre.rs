//! Commands, buffered reports and a password with libiec61850, each way, in the clear and over mutual TLS.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value as Json, json};
use triptime_measure::{Clock, Identity, Nanos, Stopwatch};
use triptime_mms::SharedIed;
use triptime_stream::{ConnectionId, Event, Hub, Limits, Progress, Role};
use triptime_sys::clock::SystemClock;
use triptime_testkit::python_peer;
use triptime_tls::Context;

use crate::authentication::password;
use crate::bench::{LIMIT, Pki, Served, TLS_12, TLS_13};
use crate::commands::MODELS;
use crate::pair::{PASSWORD, message, protocol};

const SCRIPT: &str = "control_centre_libiec61850.py";
const WAYS: [Option<[&str; 2]>; 3] = [None, Some(["openssl", TLS_12]), Some(["rustls", TLS_13])];

#[test]
fn libiec61850_operates_our_controls_in_every_model_and_resumes_our_buffered_reports() {
    let pki = Pki::new();
    for way in WAYS {
        let Some(mut python) = python_peer(SCRIPT) else { return };
        let device = SharedIed { authenticator: password(PASSWORD).into(), ..SharedIed::default() };
        let mut served =
            Served::of(device, way.map(|way| pki.context(way, Role::Server)), Limits::default());
        (1..=20).for_each(|count| served.change(count, 100));
        python.arg("client").arg(served.address.port().to_string()).args(way.map(|_| pki.path()));
        let mut peer = python.stdout(Stdio::piped()).spawn().unwrap();
        served.run_until(|_| peer.try_wait().unwrap().is_some());

        let mut found = String::new();
        peer.stdout.take().unwrap().read_to_string(&mut found).unwrap();
        let commands = [(1, 0), (2, 0), (3, 1), (4, 1)]
            .map(|(model, terminations)| json!({ "model": model, "on": true, "terminations": terminations }));
        let expected = json!({ "commands": commands, "counters": Vec::from_iter(1..=10) });
        assert_eq!(
            serde_json::from_str::<Json>(&found).ok(),
            Some(expected),
            "{way:?}: {:?}",
            served.faults
        );
    }
}

struct TheirServer {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    address: SocketAddr,
}

impl TheirServer {
    fn start(pki: Option<&Pki>) -> Option<Self> {
        let mut python = python_peer(SCRIPT)?;
        python.arg("server").args(pki.map(Pki::path)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = python.spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let port: u16 = lines.next().unwrap().unwrap().parse().unwrap();
        Some(Self { process, lines, address: (Ipv4Addr::LOCALHOST, port).into() })
    }

    /// Has it report each count up to this one. Returns the commands that it has carried out.
    fn count_to(&mut self, count: u64) -> Json {
        writeln!(self.process.stdin.as_ref().unwrap(), "{count}").unwrap();
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for TheirServer {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}

/// A cell's own client.
struct OurClient {
    hub: Hub,
    clock: SystemClock,
}

impl OurClient {
    fn new(values: &[(&str, &str)], tls: Option<Context>) -> Self {
        let protocol =
            protocol(&[values, &[("authentication", "password")]].concat(), Role::Client);
        Self {
            hub: Hub::new(protocol, tls, Limits::default()).unwrap(),
            clock: SystemClock::new().unwrap(),
        }
    }

    fn connect(&mut self, to: SocketAddr) -> ConnectionId {
        self.hub.connect(to.ip(), to, self.clock.now()).unwrap();
        let Event::Established(id) = self.next_event() else { panic!("it is not associated") };
        id
    }

    fn next_event(&mut self) -> Event {
        let began = std::time::Instant::now();
        loop {
            assert!(began.elapsed() < LIMIT);
            match self.hub.poll(&mut Stopwatch::polling(&self.clock, self.clock.now())).unwrap() {
                Some(Event::Ended(Some(fault))) => panic!("{fault}"),
                Some(Event::Message(Progress::Part)) => {}
                Some(event) => return event,
                None => self
                    .clock
                    .wait(self.clock.now() + Nanos::millis(1), self.hub.interest().readable)
                    .unwrap(),
            }
        }
    }

    fn next_message(&mut self) -> Identity {
        match self.next_event() {
            Event::Message(Progress::Whole(identity) | Progress::WholeAfterOverflow(identity)) => {
                identity
            }
            other => panic!("{other:?}"),
        }
    }

    fn leave(&mut self, id: ConnectionId) {
        self.hub.leave(id, &mut Stopwatch::polling(&self.clock, self.clock.now())).unwrap();
        assert_eq!(self.next_event(), Event::Ended(None));
    }
}

#[test]
fn our_client_operates_libiec61850s_controls_in_every_model_and_resumes_its_buffered_reports() {
    let pki = Pki::new();
    for way in WAYS {
        let Some(mut server) = TheirServer::start(way.map(|_| &pki)) else { return };
        let tls = || way.map(|way| pki.context(way, Role::Client));
        for model in MODELS {
            let mut client =
                OurClient::new(&[("pattern", "round-trip"), ("command", model)], tls());
            let id = client.connect(server.address);
            for identity in [1, 2].map(message) {
                let mut watch = Stopwatch::publishing(&client.clock, client.clock.now());
                client.hub.send(id, identity, false, &mut watch).unwrap();
                assert_eq!(client.next_message(), identity, "{model}");
            }
            client.leave(id);
        }
        let operated = Vec::from_iter((1..=4).flat_map(|object| [(object, true), (object, false)]));
        assert_eq!(server.count_to(0), json!(operated));

        let mut client = OurClient::new(&[("reporting", "buffered")], tls());
        for counts in [1..=5, 6..=12] {
            server.count_to(*counts.end());
            let id = client.connect(server.address);
            counts.for_each(|count| assert_eq!(client.next_message(), Identity(count)));
            client.leave(id);
        }
    }
}
