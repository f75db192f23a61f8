//! What a cell asks of TLS.

use anyhow::{Result, ensure};
use triptime_measure::Nanos;
use triptime_pki::KeyKind;
use triptime_transport::keys::{PATTERN, Pattern};
use triptime_transport::{Credentials, Key, Objection, Params, Secrets, Value};

use crate::keys::{
    BACKEND, CA_FILE, CERTIFICATE, CHECK_DATES, CLIENT_KEY, GROUP, KEY_BITS, KEYS, REKEY_EVERY,
    RESUMPTION, SECURITY, SERVER_CERTIFICATE_FILE, SERVER_KEY_FILE, TLS_VERSION, TRUST,
};
use crate::suite::{Exchange, Suite};
use crate::{Negotiated, PemFiles, Role, credentials, with_rustls};

/// Both ends offer exactly this and nothing else.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) suite: Suite,
    /// Such as "1.2".
    pub version: String,
    pub(crate) group: Option<String>,
    /// The server's.
    pub certificate: KeyKind,
    client: KeyKind,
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
    /// Completes and checks a cell's TLS keys. `None` is `security = "none"`.
    pub fn resolve(params: &mut Params, files: &Secrets) -> Result<Option<Self>, Objection> {
        Self::resolve_for(params, files, true)
    }

    /// The same where the server is someone else's.
    pub fn resolve_for_client(
        params: &mut Params,
        files: &Secrets,
    ) -> Result<Option<Self>, Objection> {
        Self::resolve_for(params, files, false)
    }

    /// The keys for that.
    pub fn client_keys() -> Vec<Key> {
        KEYS.into_iter().filter(|key| key.name != SERVER_KEY_FILE.name).collect()
    }

    /// Before that: by default, its certificate is checked against whatever files there are.
    pub fn trust_what_is_given(params: &mut Params, files: &Secrets) {
        match [CA_FILE, SERVER_CERTIFICATE_FILE].map(|key| files.contains_key(key.name)) {
            [_, false] => params.default_to(&TRUST, "chain"),
            [false, true] => params.default_to(&TRUST, "pin"),
            [true, true] => {}
        }
    }

    fn resolve_for(
        params: &mut Params,
        files: &Secrets,
        has_server: bool,
    ) -> Result<Option<Self>, Objection> {
        let Some(suite) = Suite::named(params.get(&SECURITY)?) else {
            KEYS[1..].iter().for_each(|key| params.collapse(key));
            return Ok(None);
        };
        params.default_to(&TLS_VERSION, suite.versions()[0]);
        match suite.exchange() {
            Exchange::StaticRsa | Exchange::StaticDh => params.collapse(&GROUP),
            Exchange::Dhe => params.default_to(&GROUP, "ffdhe2048"),
            Exchange::Ecdhe | Exchange::Any => params.default_to(&GROUP, "secp256r1"),
        }
        let handshakes = params.get::<Pattern>(&PATTERN)? == Pattern::Handshake;
        params.collapse(if handshakes { &REKEY_EVERY } else { &RESUMPTION });

        let own = credentials::inspect(params, files, has_server)?;
        match own.as_ref().filter(|own| own.client != own.kind).map(|own| own.client) {
            Some(KeyKind::Rsa(bits)) => params.set(&CLIENT_KEY, format!("rsa {bits}").as_str()),
            Some(kind) => params.set(&CLIENT_KEY, kind.name()),
            None if params.find::<&str>(&CLIENT_KEY).is_some() => {
                return Err(CLIENT_KEY.invalid(
                    "`client_key` is recorded, not chosen",
                    "give `client_certificate_file`",
                ));
            }
            None => {}
        }
        if let Some(own) = &own {
            adopt(params, &CERTIFICATE, own.kind.name().into())?;
            own.kind
                .rsa_bits()
                .map(|bits| adopt(params, &KEY_BITS, Value::Integer(bits.into())))
                .transpose()?;
        }
        params.default_to(
            &CERTIFICATE,
            if suite.certificate() == "ecdsa" { "ecdsa-p256" } else { "rsa" },
        );
        if params.find(&CERTIFICATE) == Some("rsa") {
            params.default_to(&KEY_BITS, Value::Integer(2048));
        } else {
            params.collapse(&KEY_BITS);
        }
        if let Some(bits) = params.find::<u32>(&KEY_BITS).filter(|bits| !bits.is_multiple_of(256)) {
            return Err(
                KEY_BITS.invalid(format!("RSA cannot have a {bits}-bit key here"), KEY_BITS.help)
            );
        }

        let policy = Self::read(params)?;
        let obstacle = policy.as_ref().and_then(|policy| {
            let of_rustls =
                || with_rustls::obstacle(policy, own.is_some_and(|own| own.has_version_1));
            policy.obstacle().or_else(|| policy.rustls.then(of_rustls)?)
        });
        obstacle.map_or(Ok(policy), |why| Err(Objection::Unsupported(why)))
    }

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

    /// The certificates and keys for a resolved cell: the user's own, or else the run's.
    pub fn credentials(params: &Params, files: &Secrets) -> Result<Credentials> {
        Self::read(params)?.map_or(Ok(Credentials::default()), |policy| {
            credentials::gather(policy.certificate, files)
        })
    }

    /// One end's part of those, for a stack that has TLS of its own.
    pub fn pem_files(&self, role: Role, credentials: &Credentials) -> Result<PemFiles> {
        PemFiles::new(self, role, credentials)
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
    pub fn standing(&self) -> triptime_transport::Standing {
        self.suite.standing()
    }

    /// Fails unless a client's handshake was the one asked for. The `first` of a series cannot be
    /// a resumed one.
    pub fn confirm(&self, found: &Negotiated, first: bool) -> Result<()> {
        ensure!(
            self.resumption || !found.resumed,
            "a handshake that should have been full was resumed"
        );
        ensure!(
            !self.resumption || found.resumed || first,
            "a handshake that should have been resumed was full"
        );
        // Before TLS 1.3, a resumed handshake has no key exchange.
        let exchanged = !found.resumed || self.version == "1.3";
        let group = |group: &Option<String>| {
            group.as_ref().filter(|_| exchanged).map(|it| it.to_lowercase())
        };
        ensure!(
            (self.suite.0, &self.version, group(&self.group), Some(self.certificate))
                == (&found.suite, &found.version, group(&found.group), found.certificate),
            "the handshake settled on something that the cell does not name: {found:?}"
        );
        Ok(())
    }

    /// Both ends' kinds of key.
    pub(crate) fn kinds(&self) -> [KeyKind; 2] {
        [self.certificate, self.client]
    }

    fn obstacle(&self) -> Option<String> {
        let (name, group) = (self.suite.0, self.group.as_deref().unwrap_or_default());
        let group_fits = match self.suite.exchange() {
            Exchange::StaticDh => {
                return Some("static Diffie-Hellman needs a DH key in the certificate, which neither OpenSSL nor rustls supports".into());
            }
            Exchange::Dhe => group.starts_with("ffdhe"),
            Exchange::Ecdhe => !group.starts_with("ffdhe") && !group.contains("MLKEM"),
            Exchange::Any | Exchange::StaticRsa => true,
        };
        if !self.suite.versions().contains(&self.version.as_str()) {
            Some(format!("{name} does not exist in TLS {}", self.version))
        } else if !group_fits {
            Some(format!("{name} cannot use the group {group}"))
        } else if !self.certificate.name().starts_with(self.suite.certificate()) {
            Some(format!("{name} cannot use an {} certificate", self.certificate.name()))
        } else {
            None
        }
    }
}

/// Takes a value from the user's certificate, which the scenario must not contradict.
fn adopt(params: &mut Params, key: &Key, found: Value) -> Result<(), Objection> {
    if let Some(stated) = params.0.get(key.name).filter(|stated| **stated != found) {
        let problem =
            format!("`{}` is {stated}, but the server's certificate has {found}", key.name);
        return Err(key.invalid(problem, format!("leave `{}` out", key.name)));
    }
    params.set(key, found);
    Ok(())
}
