//! Cipher suites. All that matters here can be read from a suite's IANA name.

use triptime_settings::SecurityProperties;

/// The values of `security`.
pub(crate) const NAMES: &[&str] = &[
    "none",
    // TLS 1.3. The last two authenticate without encrypting (RFC 9150).
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_CHACHA20_POLY1305_SHA256",
    "TLS_AES_128_CCM_SHA256",
    "TLS_AES_128_CCM_8_SHA256",
    "TLS_SHA256_SHA256",
    "TLS_SHA384_SHA384",
    // TLS 1.2.
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256",
    "TLS_DHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_DHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_DHE_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_RSA_WITH_AES_256_CBC_SHA256",
    "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_RSA_WITH_NULL_SHA256",
    // From TLS 1.0 on.
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_NULL_SHA",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_NULL_SHA",
    "TLS_DHE_RSA_WITH_AES_128_CBC_SHA",
    "TLS_DHE_RSA_WITH_AES_256_CBC_SHA",
    "TLS_DHE_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_RSA_WITH_AES_128_CBC_SHA",
    "TLS_RSA_WITH_AES_256_CBC_SHA",
    "TLS_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_RSA_WITH_NULL_SHA",
    // Named by IEC 62351-4, and in neither library.
    "TLS_DH_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_DH_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_DH_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_DH_DSS_WITH_AES_256_CBC_SHA",
];

/// The mandatory, recommended and optional suites, as `docs/wire-formats.md` has them.
const STANDARDS: [(&str, &[&str]); 2] = [
    (
        "IEC 62351-3:2023",
        &[
            "TLS_AES_128_GCM_SHA256",
            "TLS_AES_256_GCM_SHA384",
            "TLS_AES_128_CCM_SHA256",
            "TLS_CHACHA20_POLY1305_SHA256",
            "TLS_AES_128_CCM_8_SHA256",
        ],
    ),
    (
        "IEC 62351-4:2018",
        &[
            "TLS_RSA_WITH_AES_128_CBC_SHA256",
            "TLS_DHE_RSA_WITH_AES_128_GCM_SHA256",
            "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
            "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
            "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
            "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
        ],
    ),
];

/// The mandatory ones among those.
const REQUIRED: [&str; 6] = [
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_AES_128_CCM_SHA256",
    "TLS_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_DHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
];

/// How a suite agrees on its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exchange {
    /// TLS 1.3 leaves it to the group.
    Any,
    Ecdhe,
    Dhe,
    StaticRsa,
    StaticDh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Suite(pub(crate) &'static str);

impl Suite {
    /// `None` for "none".
    pub(crate) fn named(name: &str) -> Option<Self> {
        NAMES[1..].iter().find(|known| **known == name).map(|known| Self(known))
    }

    pub(crate) fn exchange(self) -> Exchange {
        match self.0.split('_').nth(1) {
            Some("ECDHE") => Exchange::Ecdhe,
            Some("DHE") => Exchange::Dhe,
            Some("RSA") => Exchange::StaticRsa,
            Some("DH") => Exchange::StaticDh,
            _ => Exchange::Any,
        }
    }

    /// The newest is the default.
    pub(crate) fn versions(self) -> &'static [&'static str] {
        match self.exchange() {
            Exchange::Any => &["1.3"],
            _ if self.0.ends_with("_SHA") => &["1.2", "1.1", "1.0"],
            _ => &["1.2"],
        }
    }

    /// What the name of the certificate's kind must begin with.
    pub(crate) fn certificate(self) -> &'static str {
        match self.exchange() {
            Exchange::Any => "",
            _ if self.0.contains("_ECDSA_") => "ecdsa",
            _ => "rsa",
        }
    }

    pub(crate) fn security_properties(self) -> SecurityProperties {
        let has = |part| self.0.contains(part);
        let tag_bits = match self.0.rsplit('_').next() {
            _ if has("CCM_8") => 64,
            _ if has("GCM") || has("CCM") || has("POLY1305") => 128,
            Some("SHA384") => 384,
            Some("SHA256") => 256,
            _ => 160,
        };
        let key_bits = [("AES_128", 128), ("AES_256", 256), ("CHACHA20", 256), ("3DES", 168)];
        let standard = STANDARDS.iter().find(|(_, suites)| suites.contains(&self.0));
        SecurityProperties {
            standard: standard.map(|&(name, _)| name.into()),
            required: REQUIRED.contains(&self.0),
            key_bits: key_bits.into_iter().find(|(cipher, _)| has(cipher)).map(|(_, bits)| bits),
            tag_bits: Some(tag_bits),
            encrypts: !has("NULL") && !has("TLS_SHA"),
        }
    }

    /// The most that a record adds to its content: a header and a tag, and then the content's type
    /// in TLS 1.3, or else any explicit IV and padding.
    pub(crate) fn record_overhead(self) -> usize {
        const HEADER: usize = 5;
        let has = |part| self.0.contains(part);
        let rest = match self.exchange() {
            Exchange::Any => 1,
            _ if has("GCM") => 8,
            _ if has("3DES") => 8 + 8,
            _ if has("CBC") => 16 + 16,
            _ => 0,
        };
        HEADER + self.security_properties().tag_bits.unwrap_or(0) as usize / 8 + rest
    }

    pub(crate) fn weakness(self) -> Option<&'static str> {
        let marks = [
            ("3DES", "3DES has a 64-bit block"),
            ("NULL", "the suite does not encrypt"),
            ("TLS_SHA", "the suite does not encrypt"),
            ("CCM_8", "the suite's tag has 64 bits"),
        ];
        marks.into_iter().find(|(mark, _)| self.0.contains(mark)).map(|(_, why)| why)
    }
}
