//! A client's session and a server's, joined without a socket.
#![cfg(test)]

use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::x509::{X509, X509Name};
use triptime_pki::{Identity, KeyKind, Profile};
use triptime_settings::{Kind, Objection, Secrets};
use triptime_tls::{Cause, Context, KEYS, Policy, Role, Session, SessionError, Usage};

const TLS_12: &str = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256";
const TLS_13: &str = "TLS_AES_128_GCM_SHA256";
const EVERY_WAY: [[&str; 2]; 4] =
    [["openssl", TLS_12], ["openssl", TLS_13], ["rustls", TLS_12], ["rustls", TLS_13]];

struct Ends {
    policy: Policy,
    /// The client's, then the server's.
    contexts: [Context; 2],
}

fn ends(values: &[(&str, &str)], files: &Secrets) -> Result<Ends, Objection> {
    let mut params = triptime_testkit::keys::params(&KEYS, values)?;
    let policy = Policy::resolve(
        &mut params,
        files,
        if values.iter().any(|(name, _)| *name == "resumption") {
            Usage::Handshakes
        } else {
            Usage::Data
        },
    )?
    .unwrap();
    let credentials = Policy::credentials(&params, files).unwrap();
    let contexts = [Role::Client, Role::Server]
        .map(|role| Context::new(&policy, role, &credentials, false).unwrap());
    Ok(Ends { policy, contexts })
}

/// Each end's session, what it has received, and what it has yet to send.
struct Link {
    sessions: [Session; 2],
    plain: [Vec<u8>; 2],
    out: [Vec<u8>; 2],
}

impl Link {
    fn connect([client, server]: [&Context; 2]) -> Result<Self, SessionError> {
        let mut link = Self {
            sessions: [client.session()?, server.session()?],
            plain: Default::default(),
            out: Default::default(),
        };
        link.sessions[0].receive(&[], &mut link.plain[0], &mut link.out[0])?;
        // Held until the handshake is over, and then sent with its last flight.
        link.send(0, b"first")?;
        let settled = link.settle();
        assert!(
            settled.is_ok() || link.plain.iter().all(Vec::is_empty),
            "a refused peer's data got through"
        );
        settled.map(|()| link)
    }

    fn send(&mut self, from: usize, octets: &[u8]) -> Result<(), SessionError> {
        self.sessions[from].send(octets, &mut self.out[from])
    }

    fn carry(&mut self, from: usize) -> Result<(), SessionError> {
        let (wire, to) = (std::mem::take(&mut self.out[from]), 1 - from);
        wire.chunks(97).try_for_each(|piece| {
            self.sessions[to].receive(piece, &mut self.plain[to], &mut self.out[to])
        })
    }

    fn settle(&mut self) -> Result<(), SessionError> {
        while self.out.iter().any(|out| !out.is_empty()) {
            self.carry(0).and_then(|()| self.carry(1))?;
        }
        Ok(())
    }
}

impl Ends {
    fn connect(&self) -> Result<Link, SessionError> {
        Link::connect(self.contexts.each_ref())
    }

    /// Connects, checks what was negotiated, and has an altered record refused.
    fn prove(&self) {
        let mut link = self.connect().unwrap_or_else(|fault| panic!("{:?}: {fault}", self.policy));
        self.policy.confirm(&link.sessions[0].negotiated().unwrap(), true).unwrap();
        link.send(1, &[7; 40_000]).and_then(|()| link.settle()).unwrap();
        assert_eq!(link.plain, [&[7; 40_000][..], b"first"]);
        assert!(!link.sessions[0].is_owed());

        link.send(0, b"a trip that must not be changed").unwrap();
        *link.out[0].last_mut().unwrap() ^= 1;
        assert_eq!(link.carry(0).unwrap_err().cause, Cause::BadTag, "{:?}", self.policy);
    }
}

fn choices(name: &str) -> impl Iterator<Item = &'static str> + use<> {
    let Kind::Choice(words) = KEYS.iter().find(|key| key.name == name).unwrap().kind else {
        panic!()
    };
    words.iter().copied().filter(|word| *word != "none")
}

/// How many of the combinations work. Each of the others must be unsupported, with a reason.
fn working(combinations: impl Iterator<Item = Vec<(&'static str, &'static str)>>) -> usize {
    let works = |values: &Vec<_>| match ends(values, &Secrets::new()) {
        Ok(ends) => {
            ends.prove();
            true
        }
        Err(Objection::Unsupported(_)) => false,
        Err(invalid) => panic!("{invalid}"),
    };
    combinations.filter(works).count()
}

#[test]
fn every_suite_negotiates_in_each_version_that_has_it_or_is_unsupported() {
    let counts = ["openssl", "rustls"].map(|backend| {
        working(choices("security").flat_map(|suite| {
            choices("tls_version").map(move |version| {
                vec![("security", suite), ("tls_version", version), ("backend", backend)]
            })
        }))
    });
    assert_eq!(counts, [7 + 16 + 12 * 3, 3 + 6]);
    let Err(objection) =
        ends(&[("security", "TLS_DH_RSA_WITH_AES_128_GCM_SHA256")], &Secrets::new())
    else {
        panic!()
    };
    assert!(objection.to_string().contains("static Diffie-Hellman"));
}

#[test]
fn every_group_and_certificate_negotiates_or_is_unsupported() {
    let with = |key: &'static str, [backend, suite]: [&'static str; 2]| {
        working(
            choices(key)
                .map(move |value| vec![("security", suite), ("backend", backend), (key, value)]),
        )
    };
    assert_eq!(EVERY_WAY.map(|way| with("group", way)), [5, 11, 3, 3]);
    assert_eq!(with("group", ["openssl", "TLS_DHE_RSA_WITH_AES_128_GCM_SHA256"]), 3);
    assert_eq!(EVERY_WAY.map(|way| with("certificate", way)), [2, 7, 2, 4]);
}

#[test]
fn a_handshake_is_resumed_exactly_when_asked_and_the_other_kind_is_noticed() {
    for [backend, suite] in EVERY_WAY {
        let [full, resuming] = ["false", "true"].map(|resumption| {
            let values = [
                ("security", suite),
                ("backend", backend),
                ("pattern", "handshake"),
                ("resumption", resumption),
            ];
            ends(&values, &Secrets::new()).unwrap()
        });
        let series = |ends: &Ends| {
            [(); 3].map(|()| ends.connect().unwrap().sessions[0].negotiated().unwrap())
        };
        let (of_full, of_resuming) = (series(&full), series(&resuming));
        assert_eq!(of_full.each_ref().map(|found| found.resumed), [false; 3]);
        assert_eq!(
            of_resuming.each_ref().map(|found| found.resumed),
            [false, true, true],
            "{backend} {suite}"
        );
        assert!(resuming.policy.confirm(&of_resuming[2], false).is_ok());
        assert!(
            resuming.policy.confirm(&of_full[2], false).is_err()
                && full.policy.confirm(&of_resuming[2], false).is_err()
        );
    }
}

#[test]
fn renewing_the_keys_with_data_in_flight_both_ways_loses_nothing() {
    for [backend, suite] in [EVERY_WAY[0], EVERY_WAY[1], EVERY_WAY[3]] {
        let ends = ends(
            &[("security", suite), ("backend", backend), ("rekey_every", "1s")],
            &Secrets::new(),
        )
        .unwrap();
        let mut link = ends.connect().unwrap();
        link.plain[1].clear();
        for number in 0..200 {
            link.send(0, &[number]).and_then(|()| link.send(1, &[number])).unwrap();
            if number % 20 == 0 {
                let before = link.out[0].len();
                link.sessions[0].rekey(&mut link.out[0]).unwrap();
                assert!(link.out[0].len() > before, "nothing was sent");
            }
            link.carry(usize::from(number % 2)).unwrap();
        }
        link.settle().unwrap();
        assert_eq!(link.plain, [(); 2].map(|()| Vec::from_iter(0..200)), "{backend} {suite}");
        assert_eq!(link.sessions[0].rekeys(), 10);
    }
}

/// Certificates such as devices come with.
struct Lab {
    authority: Identity,
    client: Identity,
    server: Identity,
}

fn key() -> openssl::pkey::PKey<openssl::pkey::Private> {
    KeyKind::EcdsaP256.generate().unwrap()
}

fn profile(name: &str) -> Profile {
    Profile::bundled(name).unwrap()
}

impl Lab {
    fn new() -> Self {
        let authority = Identity::self_signed(&profile("ca"), key()).unwrap();
        let [client, server] =
            ["client", "server"].map(|name| authority.issue(&profile(name), key()).unwrap());
        Self { authority, client, server }
    }

    /// With a common name and no extensions, which ends `days` from now.
    fn bare(&self, version: i32, days: i64) -> Identity {
        let (key, mut draft, mut name) =
            (key(), X509::builder().unwrap(), X509Name::builder().unwrap());
        let now = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed();
        name.append_entry_by_text("CN", "relay 7").unwrap();
        draft.set_version(version - 1).unwrap();
        draft
            .set_serial_number(
                &openssl::bn::BigNum::from_u32(0x80).unwrap().to_asn1_integer().unwrap(),
            )
            .unwrap();
        draft.set_subject_name(&name.build()).unwrap();
        draft.set_issuer_name(self.authority.certificate.subject_name()).unwrap();
        draft.set_not_before(&Asn1Time::from_unix(now - 43_200).unwrap()).unwrap();
        draft.set_not_after(&Asn1Time::from_unix(now + days * 86_400 - 60).unwrap()).unwrap();
        draft.set_pubkey(&key).unwrap();
        draft.sign(&self.authority.key, MessageDigest::sha256()).unwrap();
        Identity { certificate: draft.build(), key }
    }

    /// The server's files are DER, and the rest PEM.
    fn files(&self) -> Secrets {
        let files = [
            ("ca_file", self.authority.certificate.to_pem()),
            ("client_certificate_file", self.client.certificate.to_pem()),
            ("client_key_file", self.client.key.private_key_to_pem_pkcs8()),
            ("server_certificate_file", self.server.certificate.to_der()),
            ("server_key_file", self.server.key.private_key_to_der()),
        ];
        files.into_iter().map(|(name, content)| (name.into(), content.unwrap().into())).collect()
    }

    fn with(&self, role: Role, identity: Identity) -> Self {
        let (authority, client, server) =
            (self.authority.clone(), self.client.clone(), self.server.clone());
        if role == Role::Client {
            Self { authority, client: identity, server }
        } else {
            Self { authority, client, server: identity }
        }
    }
}

#[test]
fn odd_certificates_connect_under_an_explicit_policy_or_are_named_with_the_cause() {
    let lab = Lab::new();
    for (role, name) in [(Role::Client, "client"), (Role::Server, "server")] {
        let odd = profile(name).named("relay 7");
        let cases = [
            (lab.bare(3, 1), None),
            (lab.bare(3, 0), Some(("expired", ("check_dates", "false")))),
            (Identity::self_signed(&odd, key()).unwrap(), Some(("", ("trust", "pin")))),
            (
                Identity::self_signed(&profile("ca").named("other"), key())
                    .unwrap()
                    .issue(&odd, key())
                    .unwrap(),
                Some(("issuer", ("trust", "pin"))),
            ),
        ];
        for ((identity, trouble), [backend, suite]) in
            cases.iter().flat_map(|case| EVERY_WAY.map(|way| (case, way)))
        {
            let (files, values) = (
                lab.with(role, identity.clone()).files(),
                [("security", suite), ("backend", backend)],
            );
            let Some((cause, remedy)) = trouble else {
                ends(&values, &files).unwrap().prove();
                continue;
            };
            let fault = ends(&values, &files).unwrap().connect().err().unwrap();
            assert!(
                fault.cause == Cause::Untrusted
                    && fault.text.contains("CN=relay 7")
                    && fault.text.contains(cause),
                "{fault}"
            );
            ends(&[values[0], values[1], *remedy], &files).unwrap().prove();
        }

        let version_1 = lab.with(role, lab.bare(1, 1)).files();
        ends(&[("security", TLS_12)], &version_1).unwrap().prove();
        let objection =
            ends(&[("security", TLS_12), ("backend", "rustls")], &version_1).err().unwrap();
        assert_eq!(
            objection,
            Objection::Unsupported("rustls refuses version 1 certificates".into())
        );

        let expired = ends(
            &[("security", TLS_13), ("trust", "pin")],
            &lab.with(role, lab.bare(3, 0)).files(),
        )
        .unwrap();
        assert_eq!(
            expired.connect().err().unwrap().text,
            "the certificate \"CN=relay 7\" has expired"
        );
    }
}

#[test]
fn a_pin_refuses_another_certificate_from_the_same_authority() {
    let lab = Lab::new();
    for [backend, suite] in EVERY_WAY {
        for (trust, refused) in [("chain-and-pin", true), ("pin", true), ("chain", false)] {
            let values = [("security", suite), ("backend", backend), ("trust", trust)];
            let [expected, other] = [lab.files(), lab.with(Role::Client, lab.bare(3, 1)).files()]
                .map(|files| ends(&values, &files).unwrap());
            let fault = Link::connect([&other.contexts[0], &expected.contexts[1]])
                .err()
                .map(|fault| fault.text);
            assert_eq!(
                fault.as_deref(),
                refused.then_some("the certificate \"CN=relay 7\" is not the pinned one")
            );
        }
    }
}

#[test]
fn a_revoked_peer_is_refused_as_such_on_resumption_too() {
    for ([backend, suite], (role, judge)) in
        EVERY_WAY.into_iter().flat_map(|way| [(way, (Role::Client, 1)), (way, (Role::Server, 0))])
    {
        let lab = Lab::new();
        let victim = lab.bare(3, 1);
        let crl = lab.authority.revoke(None, &[victim.certificate.serial_number()]).unwrap();
        let mut files = lab.with(role, victim).files();
        let values = [
            ("security", suite),
            ("backend", backend),
            ("pattern", "handshake"),
            ("resumption", "true"),
        ];
        let revoked =
            SessionError::new(Cause::Untrusted, "the certificate \"CN=relay 7\" is revoked");

        let later = ends(&values, &files).unwrap();
        later.connect().unwrap();
        assert!(later.connect().unwrap().sessions[0].negotiated().unwrap().resumed);
        later.contexts[judge].trust().load_crls(std::slice::from_ref(&crl)).unwrap();
        assert_eq!(later.connect().err(), Some(revoked.clone()), "{backend} {suite}");

        files.insert("crl_file".into(), crl.to_der().unwrap().into());
        assert_eq!(ends(&values, &files).unwrap().connect().err(), Some(revoked));
    }
}

#[test]
fn files_that_do_not_belong_together_are_invalid() {
    let (lab, other) = (Lab::new(), Lab::new());
    let foreign_crl = other.authority.revoke(None, &[]).unwrap().to_pem().unwrap();
    let changes = [
        ("client_key_file", other.files()["client_key_file"].clone(), "not the certificate's key"),
        ("crl_file", foreign_crl.into(), "no known authority"),
        ("ca_file", b"hello".to_vec().into(), "no certificate"),
    ];
    for (name, content, cause) in changes {
        let mut files = lab.files();
        files.insert(name.into(), content);
        let objection = ends(&[("security", TLS_13)], &files).err().unwrap();
        assert!(
            matches!(&objection, Objection::Invalid { key, problem, .. } if *key == name && problem.contains(cause)),
            "{objection}"
        );
    }
}

#[test]
fn a_revoked_intermediate_is_refused_though_the_peer_does_not_present_it() {
    let lab = Lab::new();
    let middle = lab.authority.issue(&profile("ca").named("middle"), key()).unwrap();
    let mut files =
        lab.with(Role::Client, middle.issue(&profile("client"), key()).unwrap()).files();
    let both =
        [&lab.authority, &middle].map(|authority| authority.certificate.to_pem().unwrap()).concat();
    files.insert("ca_file".into(), both.into());
    ends(&[("security", TLS_13)], &files).unwrap().prove();

    let crl = lab.authority.revoke(None, &[middle.certificate.serial_number()]).unwrap();
    files.insert("crl_file".into(), crl.to_pem().unwrap().into());
    let fault = ends(&[("security", TLS_13)], &files).unwrap().connect().err().unwrap();
    assert!(fault.text.ends_with("comes from a revoked authority"), "{fault}");
}

#[test]
fn a_client_with_another_kind_of_key_connects_and_a_short_one_is_weak() {
    let lab = Lab::new();
    for (kind, suite) in
        [(KeyKind::Rsa(1024), TLS_12), (KeyKind::EcdsaP384, TLS_12), (KeyKind::MlDsa44, TLS_13)]
    {
        let client = lab.authority.issue(&profile("client"), kind.generate().unwrap()).unwrap();
        let ends = ends(&[("security", suite)], &lab.with(Role::Client, client).files()).unwrap();
        ends.prove();
        assert_eq!(ends.policy.weakness().is_some(), kind == KeyKind::Rsa(1024));
    }
}
