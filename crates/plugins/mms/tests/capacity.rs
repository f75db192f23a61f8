//! Many associations at once. It has a process to itself, so that the memory is its own.
#![cfg(test)]

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use triptime_measure::{Identity, Stopwatch, VirtualClock};
use triptime_mms::Mms;
use triptime_plugin::{Planning, Secrets};
use triptime_stream::{Connected, Event, Family, Hub, Limits, Progress, Role};
use triptime_tls::{Context, Policy};

const ASSOCIATIONS: usize = 500;

#[test]
fn five_hundred_secured_associations_work_at_once_in_under_200_mb_for_both_ends() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    for backend in ["openssl", "rustls"] {
        let values = [
            ("security", "TLS_AES_128_GCM_SHA256"),
            ("certificate", "ecdsa-p256"),
            ("backend", backend),
            ("pattern", "round-trip"),
            ("size", "8000"),
        ];
        let mut params = triptime_testkit::keys::params(&Connected(Mms).keys(), &values).unwrap();
        let policy = Policy::resolve(&mut params, &Secrets::new(), triptime_tls::Usage::Data)
            .unwrap()
            .unwrap();
        let credentials = Policy::credentials(&params, &Secrets::new()).unwrap();
        let [mut clients, mut server] = [Role::Client, Role::Server].map(|role| {
            let tls = Context::new(&policy, role, &credentials, false).unwrap();
            Hub::new(
                Mms::protocol(&params, role, &credentials).unwrap(),
                Some(tls),
                Limits::default(),
            )
            .unwrap()
        });
        let listener = Hub::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let address = listener.local_addr().unwrap();
        server.listen(Some(listener.into())).unwrap();

        let clock = VirtualClock::default();
        let watch = || Stopwatch::polling(&clock, Default::default());
        let mut collect = |clients: &mut Hub| {
            let (began, mut events) = (Instant::now(), Vec::new());
            while events.len() < ASSOCIATIONS {
                assert!(began.elapsed() < Duration::from_secs(120), "only {} events", events.len());
                assert!(!matches!(server.poll(&mut watch()).unwrap(), Some(Event::Ended(_))));
                events.extend(clients.poll(&mut watch()).unwrap());
            }
            assert_eq!(server.count(), ASSOCIATIONS);
            events
        };

        (0..ASSOCIATIONS)
            .for_each(|_| clients.connect(address.ip(), address, Default::default()).unwrap());
        for (event, number) in collect(&mut clients).into_iter().zip(0..) {
            let Event::Established(id) = event else { panic!("{event:?}") };
            clients.send(id, Identity(number), false, &mut watch()).unwrap();
        }
        let answers = collect(&mut clients);
        assert!(
            (0..ASSOCIATIONS as u64)
                .all(|number| answers.contains(&Event::Message(Progress::Whole(Identity(number)))))
        );
    }
    let peak = triptime_sys::host::field("/proc/self/status", "VmHWM").unwrap();
    println!("peak memory: {peak}");
    assert!(peak.trim_end_matches(" kB").parse::<u64>().unwrap() < 200_000, "{peak}");
}
