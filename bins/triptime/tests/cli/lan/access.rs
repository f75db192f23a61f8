//! Who may control a daemon. The caller is OpenSSL, which the daemon does not use for this.

use std::io::{Read, Write};
use std::net::TcpStream;

use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::ssl::{SslConnector, SslFiletype, SslMethod, SslVersion};
use openssl::x509::X509;
use openssl::x509::extension::SubjectAlternativeName;
use triptime_control::{Client, DaemonAddress, TlsIdentity, VERSION};
use triptime_pki::lab::{RUNNERS, daemon_name};
use triptime_pki::load;

use super::Lan;
use crate::assert_has;
use crate::processes::wait_until;

const ALPHA: &str = "198.18.0.11:7850";

impl Lan {
    /// Whether alpha greets a caller with the certificate and the key that begin so.
    fn greets(&self, files: Option<&str>, version: SslVersion) -> bool {
        let mut builder = SslConnector::builder(SslMethod::tls_client()).unwrap();
        builder.set_ca_file(self.workspace.path("lab/ca.pem")).unwrap();
        builder.set_max_proto_version(Some(version)).unwrap();
        if let Some(files) = files {
            let path = |kind| self.workspace.path(format!("{files}.{kind}"));
            builder.set_certificate_file(path("pem"), SslFiletype::PEM).unwrap();
            builder.set_private_key_file(path("key"), SslFiletype::PEM).unwrap();
        }
        let (stream, greeting) = (TcpStream::connect(ALPHA).unwrap(), [0, 0, 0, 1, VERSION as u8]);
        builder.build().connect(&daemon_name("alpha"), stream).is_ok_and(|mut stream| {
            let mut answer = [0; 5];
            stream.write_all(&greeting).and_then(|()| stream.read_exact(&mut answer)).is_ok()
        })
    }

    #[track_caller]
    fn assert_refuses(&self, files: Option<&str>, version: SslVersion, cause: &str) {
        let before = self.said("alpha").len();
        assert!(!self.greets(files, version), "{files:?} got in");
        wait_until("it says why", || self.said("alpha").len() > before);
        assert_has(self.said("alpha")[before]["cause"].as_str().unwrap(), cause);
    }

    /// A runner's certificate from the lab's own authority, which ends so long from now.
    fn issue(&self, name: &str, seconds: i64) {
        let authority = X509::from_pem(self.read("lab/ca.pem").as_bytes()).unwrap();
        let key = |name| load::key(self.read(&format!("lab/{name}.key")).as_bytes()).unwrap();
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed();
        let mut draft = X509::builder().unwrap();
        draft.set_version(2).unwrap();
        draft.set_issuer_name(authority.subject_name()).unwrap();
        draft.set_pubkey(&key("runner")).unwrap();
        draft.set_not_before(&Asn1Time::from_unix(now - 3600).unwrap()).unwrap();
        draft.set_not_after(&Asn1Time::from_unix(now + seconds).unwrap()).unwrap();
        let names =
            SubjectAlternativeName::new().dns(RUNNERS).build(&draft.x509v3_context(None, None));
        draft.append_extension(names.unwrap()).unwrap();
        draft.sign(&key("ca"), MessageDigest::sha256()).unwrap();
        self.write(
            &format!("{name}.pem"),
            str::from_utf8(&draft.build().to_pem().unwrap()).unwrap(),
        );
        self.write(&format!("{name}.key"), &self.read("lab/runner.key"));
    }
}

#[test]
fn only_a_valid_certificate_of_the_labs_own_gets_in_and_the_log_says_why_another_does_not() {
    let Some(lan) = Lan::new("[[test]]\ntransport = 'udp'") else { return };
    lan.triptime("certs lab alpha --dir other", 0);
    lan.triptime("certs issue relay --dir lab", 0);
    lan.issue("current", 3600);
    lan.issue("expired", -60);
    assert!(
        ["lab/runner", "current"].iter().all(|name| lan.greets(Some(name), SslVersion::TLS1_3))
    );

    lan.assert_refuses(Some("lab/runner"), SslVersion::TLS1_2, "incompatible");
    for (files, cause) in [
        (None, "no certificates"),
        (Some("other/runner"), "invalid peer certificate"),
        (Some("expired"), "expired"),
        (Some("lab/relay"), "neither a runner's nor a daemon's"),
    ] {
        lan.assert_refuses(files, SslVersion::TLS1_3, cause);
    }

    lan.triptime("certs revoke runner --dir lab", 0);
    lan.write("alpha/crl.pem", &lan.read("lab/crl.pem"));
    lan.assert_refuses(Some("lab/runner"), SslVersion::TLS1_3, "Revoked");
    assert_has(&lan.triptime("doctor scenario.toml", 4).stdout, "the daemon of alpha");
}

#[tokio::test]
async fn a_daemon_cannot_control_another_or_pass_for_it() {
    let Some(lan) = Lan::new("") else { return };
    let dial = |name: &str| {
        DaemonAddress::Tls(
            ALPHA.parse().unwrap(),
            TlsIdentity { folder: lan.workspace.path("lab"), name: name.into() },
        )
    };
    let mut as_bravo = Client::connect("alpha", &dial("bravo")).await.unwrap();
    as_bravo.time().await.unwrap();
    assert_has(
        &as_bravo.describe().await.unwrap_err().to_string(),
        "cannot control another daemon",
    );

    let mistaken = Client::connect("bravo", &dial("runner")).await.err().unwrap();
    assert_has(&format!("{mistaken:#}"), "its certificate is not for");
}
