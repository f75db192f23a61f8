//! What a processor file calls the records and the handshakes of a policy.

use triptime_pki::KeyKind;
use triptime_settings::{Params, Scheme, Secrets, Value};
use triptime_time::Work;

use crate::keys::{BACKEND, CERTIFICATE, GROUP, KEY_BITS, KEYS, RESUMPTION, SECURITY, TLS_VERSION};
use crate::suite::{self, Suite};
use crate::{Policy, Result, Usage};

impl Policy {
    /// The schemes whose time decides that of a cell with this usage.
    pub fn schemes(&self, usage: Usage) -> Vec<Scheme> {
        let renegotiates = self.rekey_every.is_some() && self.version != "1.3";
        match usage {
            Usage::Handshakes => vec![self.handshake()],
            Usage::Data if !renegotiates => vec![self.records()],
            Usage::Data | Usage::Reconnecting => vec![self.records(), self.handshake()],
        }
    }

    /// The policy of one of those schemes, with the resolved keys that give it. It is `None` for a
    /// scheme that is not TLS.
    pub fn of_scheme(scheme: &Scheme) -> Result<Option<(Self, Params)>> {
        if scheme.keys.find(&SECURITY).and_then(Suite::named).is_none() {
            return Ok(None);
        }
        let mut params = scheme.keys.clone();
        params.fill_defaults(&KEYS);
        Ok(Self::resolve(&mut params, &Secrets::new(), Usage::Handshakes)?
            .map(|policy| (policy, params)))
    }

    /// The records and the full and resumed handshake of each suite that works, with its default
    /// certificate. TLS 1.3 is also given a handshake with ECDSA.
    pub fn usual_schemes() -> Vec<Scheme> {
        let mut all = Vec::new();
        for policy in suite::NAMES.iter().filter_map(|name| Self::with_defaults(name)) {
            let resumed = Self { resumption: true, ..policy.clone() };
            all.extend([policy.records(), policy.handshake(), resumed.handshake()]);
            if let Some(certificate) =
                KeyKind::named("ecdsa-p256", 0).filter(|_| policy.version == "1.3")
            {
                all.push(Self { certificate, ..policy }.handshake());
            }
        }
        all
    }

    fn with_defaults(suite: &str) -> Option<Self> {
        Some(Self::of_scheme(&Scheme::new(&SECURITY, suite)).ok()??.0)
    }

    fn records(&self) -> Scheme {
        let scheme = Scheme::new(&SECURITY, self.suite.0)
            .with(&TLS_VERSION, self.version.as_str(), false)
            .with(&BACKEND, if self.rustls { "rustls" } else { "openssl" }, false);
        if self.rustls { scheme } else { scheme.also_in_openssl(&BACKEND) }
    }

    fn handshake(&self) -> Scheme {
        let usual = Self::with_defaults(self.suite.0).unwrap_or_else(|| self.clone());
        let mut scheme = Scheme { works: [Work::Client, Work::Server], ..self.records() }
            .with(
                &CERTIFICATE,
                self.certificate.name(),
                self.certificate.name() != usual.certificate.name(),
            )
            .with(&RESUMPTION, Value::Boolean(self.resumption), self.resumption);
        if let Some(bits) = self.certificate.rsa_bits() {
            scheme = scheme.with(&KEY_BITS, Value::Integer(bits.into()), bits != 2048);
        }
        match &self.group {
            Some(group) => scheme.with(&GROUP, group.as_str(), self.group != usual.group),
            None => scheme,
        }
    }
}
