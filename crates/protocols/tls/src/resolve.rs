//! From a cell's keys and files to its policy and its credentials.

use triptime_pki::KeyKind;
use triptime_settings::{Credentials, Key, Objection, Params, Secrets, Value};

use crate::keys::{
    CA_FILE, CERTIFICATE, CLIENT_KEY, GROUP, KEY_BITS, KEYS, REKEY_EVERY, RESUMPTION, SECURITY,
    SERVER_CERTIFICATE_FILE, SERVER_KEY_FILE, TLS_VERSION, TRUST,
};
use crate::policy::Policy;
use crate::suite::{Exchange, Suite};
use crate::{PemFiles, Result, Role, credentials, with_rustls};

/// What sessions are opened for. It decides which of their settings apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Many short sessions, which may be resumed.
    Handshakes,
    /// One long session, whose keys may be renewed.
    Data,
    /// Long sessions that are cut off and set up again. Both settings apply.
    Reconnecting,
}

impl Policy {
    /// Completes and checks a cell's TLS keys. `None` is `security = "none"`.
    pub fn resolve(
        params: &mut Params,
        files: &Secrets,
        usage: Usage,
    ) -> Result<Option<Self>, Objection> {
        Self::resolve_for(params, files, usage, true)
    }

    /// Completes and checks a client's TLS keys, where the server is someone else's.
    pub fn resolve_for_client(
        params: &mut Params,
        files: &Secrets,
        usage: Usage,
    ) -> Result<Option<Self>, Objection> {
        Self::resolve_for(params, files, usage, false)
    }

    /// The keys of such a client.
    pub fn client_keys() -> Vec<Key> {
        KEYS.into_iter().filter(|key| key.name != SERVER_KEY_FILE.name).collect()
    }

    /// Before a client's keys are resolved: by default, the server's certificate is checked against whatever files there are.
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
        usage: Usage,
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
        match usage {
            Usage::Handshakes => params.collapse(&REKEY_EVERY),
            Usage::Data => params.collapse(&RESUMPTION),
            Usage::Reconnecting => {}
        }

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
