//! The scenario keys that choose TLS.

use triptime_pki::KeyKind;
use triptime_settings::{Key, Kind};
use triptime_time::Nanos;

use crate::suite;

pub(crate) const SECURITY: Key = Key::new(
    "security",
    Kind::Choice(suite::NAMES),
    "The TLS suite, by its IANA name or OpenSSL's",
)
.also_known_as(|iana, typed| {
    Some(openssl::ssl::cipher_name(iana))
        .is_some_and(|own| own != "(NONE)" && own.eq_ignore_ascii_case(typed))
})
.protecting();
pub(crate) const TLS_VERSION: Key = Key::new(
    "tls_version",
    Kind::Choice(&["1.0", "1.1", "1.2", "1.3"]),
    "By default the newest that the suite has",
)
.also_known_as(|version, typed| {
    let number = typed.trim_start_matches("tls").trim_start_matches(['v', '-']);
    number == version || (typed, version) == ("tlsv1", "1.0")
});
pub(crate) const GROUP: Key = Key::new(
    "group",
    Kind::Choice(&[
        "secp256r1",
        "secp384r1",
        "secp521r1",
        "x25519",
        "x448",
        "ffdhe2048",
        "ffdhe3072",
        "ffdhe4096",
        "X25519MLKEM768",
        "SecP256r1MLKEM768",
        "SecP384r1MLKEM1024",
    ]),
    "The key exchange group. By default secp256r1, and ffdhe2048 for a DHE suite",
)
.also_known_as(|group, typed| {
    matches!(
        (group, typed),
        ("secp256r1", "p-256" | "prime256v1") | ("secp384r1", "p-384") | ("secp521r1", "p-521")
    )
});
pub(crate) const CERTIFICATE: Key = Key::new(
    "certificate",
    Kind::Choice(&KeyKind::NAMES),
    "The kind of key in both ends' certificates and the authority's. By default rsa, unless the suite needs ECDSA",
);
pub(crate) const KEY_BITS: Key = Key::new(
    triptime_settings::names::KEY_BITS,
    Kind::Integer(1024, 8192),
    "The RSA key's length, in steps of 256. By default 2048",
);
pub(crate) const CLIENT_KEY: Key = Key::new(
    "client_key",
    Kind::Text,
    "Recorded, such as \"rsa 1024\", when your own client certificate has another kind of key than the server's",
);
pub(crate) const BACKEND: Key =
    Key::new("backend", Kind::Choice(&["openssl", "rustls"]), "The TLS library at both ends")
        .or("openssl");
pub(crate) const RESUMPTION: Key = Key::new(
    "resumption",
    Kind::Boolean,
    "Whether each handshake resumes its client's last session",
)
.or("false")
.circumstance();
pub(crate) const REKEY_EVERY: Key = Key::new(
    "rekey_every",
    Kind::Time(Nanos::millis(10), Nanos::seconds(86_400), &[]),
    "How often the client renegotiates, or in TLS 1.3 updates the keys",
)
.or_off("never")
.periodic();
pub(crate) const TRUST: Key = Key::new(
    "trust",
    Kind::Choice(&["chain-and-pin", "chain", "pin"]),
    "A peer's certificate must lead to the authority, be exactly the expected one, or both",
)
.or("chain-and-pin");
pub(crate) const CHECK_DATES: Key =
    Key::new("check_dates", Kind::Boolean, "Whether a certificate outside its dates is refused")
        .or("true");

pub(crate) const CA_FILE: Key =
    Key::new("ca_file", Kind::File, "Your own authorities, in PEM or DER");
/// The key that names the CRLs.
pub const CRL_FILE: Key = Key::new(
    "crl_file",
    Kind::File,
    "Their CRLs. A change to this file holds at once, also during a run",
)
.watched();
pub(crate) const SERVER_CERTIFICATE_FILE: Key = Key::new(
    "server_certificate_file",
    Kind::File,
    "Your own server certificate, and after it any intermediates",
);
pub(crate) const SERVER_KEY_FILE: Key =
    Key::new("server_key_file", Kind::File, "Its unencrypted key");
pub(crate) const CLIENT_CERTIFICATE_FILE: Key =
    Key::new("client_certificate_file", Kind::File, "The same for the client");
pub(crate) const CLIENT_KEY_FILE: Key =
    Key::new("client_key_file", Kind::File, "Its unencrypted key");

/// The keys that [`Policy`](crate::Policy) reads.
pub const KEYS: [Key; 17] = Key::of_protection([
    SECURITY,
    TLS_VERSION,
    GROUP,
    CERTIFICATE,
    KEY_BITS,
    CLIENT_KEY,
    BACKEND,
    RESUMPTION,
    REKEY_EVERY,
    TRUST,
    CHECK_DATES,
    CA_FILE,
    CRL_FILE,
    SERVER_CERTIFICATE_FILE,
    SERVER_KEY_FILE,
    CLIENT_CERTIFICATE_FILE,
    CLIENT_KEY_FILE,
]);
