//! What a cell asks of TLS.

use triptime_pki::KeyKind;
use triptime_settings::{Objection, Params};
use triptime_time::Nanos;

use crate::keys::{
    BACKEND, CERTIFICATE, CHECK_DATES, CLIENT_KEY, GROUP, KEY_BITS, REKEY_EVERY, RESUMPTION,
    SECURITY, TLS_VERSION, TRUST,
};
use crate::suite::Suite;
use crate::{Error, Negotiated, Result};

/// The most plaintext in one record.
pub const LONGEST_RECORD: usize = 1 << 14;

/// Both ends offer exactly this and nothing else.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) suite: Suite,
    /// Such as "1.2".
    pub version: String,
    pub(crate) group: Option<String>,
    /// The server's.
    pub certificate: KeyKind,
    pub(crate) client: KeyKind,
    pub(crate) rustls: bool,
    pub(crate) chain: bool,
    pub(crate) pin: bool,
    /// Whether a certificate outside its dates is refused.
    pub check_dates: bool,
    /// Whether sessions are resumed.
    pub resumption: bool,
    /// How often the client renews the keys.
    pub rekey_every: Option<Nanos>,
}

impl Policy {
    /// The policy of a resolved cell.
    pub fn read(params: &Params) -> Result<Option<Self>, Objection> {
        let Some(suite) = Suite::named(params.get(&SECURITY)?) else { return Ok(None) };
        let certificate =
            KeyKind::named(params.get(&CERTIFICATE)?, params.find(&KEY_BITS).unwrap_or(0));
        let certificate =
            certificate.ok_or_else(|| CERTIFICATE.invalid("unknown kind", CERTIFICATE.help))?;
        let client = params.find::<&str>(&CLIENT_KEY).and_then(|text| {
            let (name, bits) = text.split_once(' ').unwrap_or((text, "0"));
            KeyKind::named(name, bits.parse().ok()?)
        });
        let trust: &str = params.get(&TRUST)?;
        Ok(Some(Self {
            suite,
            version: params.get::<&str>(&TLS_VERSION)?.into(),
            group: params.find::<&str>(&GROUP).map(Into::into),
            certificate,
            client: client.unwrap_or(certificate),
            rustls: params.find(&BACKEND) == Some("rustls"),
            chain: trust.contains("chain"),
            pin: trust.contains("pin"),
            check_dates: params.get(&CHECK_DATES)?,
            resumption: params.find(&RESUMPTION).unwrap_or(false),
            rekey_every: params.find(&REKEY_EVERY),
        }))
    }

    /// The most octets that so many take once they are in records.
    pub fn sealed_len(&self, plain: usize) -> usize {
        plain + plain.div_ceil(LONGEST_RECORD) * self.suite.record_overhead()
    }

    /// Its suite's IANA name.
    pub fn suite_name(&self) -> &'static str {
        self.suite.0
    }

    /// Why this should not be chosen today, if so.
    pub fn weakness(&self) -> Option<String> {
        let reasons = [
            self.suite.weakness(),
            (self.version.as_str() < "1.2").then_some("TLS before 1.2 is withdrawn"),
            self.kinds()
                .iter()
                .any(|kind| matches!(kind, KeyKind::Rsa(..2048)))
                .then_some("RSA keys under 2048 bits are too short"),
        ];
        Some(reasons.into_iter().flatten().collect::<Vec<_>>().join(" and "))
            .filter(|text| !text.is_empty())
    }

    /// Its suite's.
    pub fn security_properties(&self) -> triptime_settings::SecurityProperties {
        self.suite.security_properties()
    }

    /// Fails unless a client's handshake was the one asked for. The `first` of a series cannot be
    /// a resumed one.
    pub fn confirm(&self, found: &Negotiated, first: bool) -> Result<()> {
        if !self.resumption && found.resumed {
            return Err(Error::NotAsNamed(
                "a handshake that should have been full was resumed".into(),
            ));
        }
        if self.resumption && !found.resumed && !first {
            return Err(Error::NotAsNamed(
                "a handshake that should have been resumed was full".into(),
            ));
        }
        // Before TLS 1.3, a resumed handshake has no key exchange.
        let exchanged = !found.resumed || self.version == "1.3";
        let group = |group: &Option<String>| {
            group.as_ref().filter(|_| exchanged).map(|name| name.to_lowercase())
        };
        if (self.suite.0, &self.version, group(&self.group), Some(self.certificate))
            != (&found.suite, &found.version, group(&found.group), found.certificate)
        {
            return Err(Error::NotAsNamed(format!(
                "the handshake settled on something that the variant does not name: {found:?}"
            )));
        }
        Ok(())
    }

    /// Both ends' kinds of key.
    pub(crate) fn kinds(&self) -> [KeyKind; 2] {
        [self.certificate, self.client]
    }
}
