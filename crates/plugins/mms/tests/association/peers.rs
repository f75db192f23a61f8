//! Two other stacks, each as client and as server, in the clear and over mutual TLS.

use std::io::{BufRead, BufReader, Read};
use std::net::Ipv4Addr;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use triptime_stream::{Limits, Role};
use triptime_testkit::python_peer;
use triptime_wire::data::Value;
use triptime_wire::mms::report::trigger::{DATA_CHANGE, INTERROGATION};
use triptime_wire::mms::{Class, Name, Request, Response, Type};

use crate::bench::{Pki, Scripted, Served, Socket, TLS_12, TLS_13};

const PEERS: [&str; 2] = ["mms_libiec61850.py", "mms_iec61850.py"];
const WAYS: [Option<[&str; 2]>; 5] = [
    None,
    Some(["openssl", TLS_12]),
    Some(["openssl", TLS_13]),
    Some(["rustls", TLS_12]),
    Some(["rustls", TLS_13]),
];

#[test]
fn other_clients_browse_read_write_and_take_reports() {
    let pki = Pki::new();
    for (script, way) in PEERS.into_iter().flat_map(|script| WAYS.map(|way| (script, way))) {
        let Some(mut python) = python_peer(script) else { return };
        let mut served =
            Served::new(way.map(|way| pki.context(way, Role::Server)), Limits::default());
        python.arg("client").arg(served.address.port().to_string()).args(way.map(|_| pki.path()));
        let mut peer = python.stdout(Stdio::piped()).spawn().unwrap();
        let (mut count, mut changed) = (0, Instant::now());
        served.run_until(|served| {
            if changed.elapsed() > Duration::from_millis(20) {
                (count, changed) = (count + 1, Instant::now());
                // Large enough to be cut into pieces.
                served.change(count, 10_000);
            }
            peer.try_wait().unwrap().is_some()
        });

        let mut found = String::new();
        peer.stdout.take().unwrap().read_to_string(&mut found).unwrap();
        let expected = json!({
            "device": "TRIPTIMELD0",
            "nodes": ["GGIO1", "LLN0", "LPHD1"],
            "members": ["TRIPTIMELD0/GGIO1.IntIn1.stVal[ST]", "TRIPTIMELD0/GGIO1.Payload.stVal[ST]"],
            "attributes": 3,
            "setting": 4711,
            "reasons": ["change", "gi", "integrity"],
            "steps": [0, 1, 2, 3, 4],
        });
        assert_eq!(
            serde_json::from_str::<Json>(&found).ok(),
            Some(expected),
            "{script} {way:?}: {:?}",
            served.faults
        );
    }
}

#[test]
fn our_client_browses_reads_writes_and_takes_reports_from_other_servers() {
    const LD: &str = "PEERLD0";
    let pki = Pki::new();
    for (script, way) in PEERS.into_iter().flat_map(|script| WAYS.map(|way| (script, way))) {
        let Some(mut python) = python_peer(script) else { return };
        println!("{script} {way:?}");
        let mut peer = python
            .arg("server")
            .args(way.map(|_| pki.path()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let port: u16 = BufReader::new(peer.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
            .parse()
            .unwrap();
        let tls = way.map(|way| pki.context(way, Role::Client));
        let mut client =
            Scripted::associate(Socket::connect((Ipv4Addr::LOCALHOST, port).into(), tls.as_ref()));

        assert_eq!(
            [client.names(Class::DOMAIN, ""), client.names(Class::LIST, LD)],
            [[LD], ["LLN0$Events"]]
        );
        let setting = "GGIO1$SP$SetPt1$setVal";
        assert!(client.names(Class::VARIABLE, LD).contains(&setting.into()));
        let described = Request::VariableAttributes(Name { domain: LD, item: setting });
        assert!(client.response(described, |response| Some(
            response == Response::VariableAttributes(Type::Integer(32))
        )));
        assert_eq!(client.write(LD, setting, Value::Integer(4711)), Ok(()));
        assert_eq!(client.read(LD, setting), Ok(Value::Integer(4711)));

        for attribute in ["Resv", "RptEna", "GI"] {
            assert_eq!(
                client.write(LD, &format!("LLN0$RP$urcb01${attribute}"), Value::Boolean(true)),
                Ok(())
            );
        }
        while client.reports.len() < 6 {
            client.hear(|_| Some(()));
        }
        for reason in [DATA_CHANGE, INTERROGATION] {
            assert!(
                client.reports.iter().any(|report| report.reason.unwrap() & reason != 0),
                "{:?}",
                client.reports
            );
        }
        assert!(client.reports.iter().all(|report| matches!(report.first, Value::Integer(_))));
        assert!(client.reports.is_sorted_by(|a, b| a.sequence.unwrap() + 1 == b.sequence.unwrap()));
        client.conclude();
        drop(peer.stdin.take());
        peer.wait().unwrap();
    }
}
