//! A cell's certificates and keys: the user's own files, or a set that the run makes.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use openssl::pkey::{PKey, Private};
use openssl::x509::X509;
use triptime_pki::{Identity, KeyKind, Profile, Trust, cache, load};
use triptime_settings::{Credentials, Key, Objection, Params, Secret, Secrets};

use crate::keys::{
    CA_FILE, CERTIFICATE, CLIENT_CERTIFICATE_FILE, CLIENT_KEY_FILE, CRL_FILE, KEY_BITS, SECURITY,
    SERVER_CERTIFICATE_FILE, SERVER_KEY_FILE, TRUST,
};
use crate::{Error, Policy, Result, Role};

const CA: &str = "ca.pem";
const CRL: &str = "crl.pem";

/// An end's two scenario keys, and the two names in its credentials.
fn files_of(role: Role) -> ([Key; 2], [&'static str; 2]) {
    match role {
        Role::Server => ([SERVER_CERTIFICATE_FILE, SERVER_KEY_FILE], ["server.pem", "server.key"]),
        Role::Client => ([CLIENT_CERTIFICATE_FILE, CLIENT_KEY_FILE], ["client.pem", "client.key"]),
    }
}

/// What matters of the user's own certificates before a run.
pub(crate) struct Own {
    /// The server's.
    pub(crate) kind: KeyKind,
    pub(crate) client: KeyKind,
    pub(crate) has_version_1: bool,
}

/// Checks that the user's files can be read and belong together. `None` if there are none.
pub(crate) fn inspect(
    params: &Params,
    files: &Secrets,
    has_server: bool,
) -> Result<Option<Own>, Objection> {
    let all = [
        SERVER_CERTIFICATE_FILE,
        SERVER_KEY_FILE,
        CLIENT_CERTIFICATE_FILE,
        CLIENT_KEY_FILE,
        CA_FILE,
        CRL_FILE,
    ];
    let given = all.iter().find(|key| files.contains_key(key.name));
    let Some(given) = given.or((!has_server).then_some(&SECURITY)) else { return Ok(None) };
    let trust: &str = params.get(&TRUST)?;
    let is_needed = [
        has_server || trust.contains("pin"),
        has_server,
        true,
        true,
        trust.contains("chain"),
        false,
    ];
    if let Some((missing, _)) = all
        .iter()
        .zip(is_needed)
        .find(|(key, is_needed)| *is_needed && !files.contains_key(key.name))
    {
        let fix = match has_server {
            true => "give both ends' certificates and keys, and `ca_file` unless trust = \"pin\"",
            false => {
                "give the client's certificate and key, and `ca_file` or the server's certificate"
            }
        };
        return Err(given.invalid(format!("`{}` needs `{}` too", given.name, missing.name), fix));
    }
    let blame = |key: Key| {
        move |why: Error| {
            key.invalid(format!("`{}` cannot be used: {why}", key.name), "check the file")
        }
    };
    let chain_of = |role| {
        let ([certificate, key], _) = files_of(role);
        let Some(file) = files.get(certificate.name) else { return Ok((Vec::new(), None)) };
        let chain =
            load::certificates(file.expose()).map_err(Error::from).map_err(blame(certificate))?;
        files
            .get(key.name)
            .map(|file| matching_key(file.expose(), &chain))
            .transpose()
            .map_err(blame(key))?;
        let kind = chain[0].public_key().ok().and_then(|public| KeyKind::of(&public));
        Ok((
            chain,
            Some(
                kind.ok_or(Error::BadCredentials("its kind is none of those in `certificate`"))
                    .map_err(blame(certificate))?,
            ),
        ))
    };
    let ((server, kind), (client, of_client)) = (chain_of(Role::Server)?, chain_of(Role::Client)?);
    let of_client =
        of_client.ok_or_else(|| given.invalid("the client has no certificate", "add one"))?;
    // Without the server's certificate, it is taken to be like the client's unless the scenario says.
    let stated =
        params.find::<&str>(&CERTIFICATE).or(params.0.contains_key(KEY_BITS.name).then_some("rsa"));
    let stated =
        stated.and_then(|name| KeyKind::named(name, params.find(&KEY_BITS).unwrap_or(2048)));
    let kind = kind.or(stated).unwrap_or(of_client);
    let authorities = files.get(CA_FILE.name).map(|file| load::certificates(file.expose()));
    let authorities =
        authorities.transpose().map_err(Error::from).map_err(blame(CA_FILE))?.unwrap_or_default();
    if let Some(file) = files.get(CRL_FILE.name) {
        let trust = Trust::new(
            [&authorities, server.get(1..).unwrap_or_default(), &client[1..]].concat(),
            &server,
            true,
            true,
        );
        trust
            .and_then(|trust| trust.load_crls(&load::crls(file.expose())?))
            .map_err(Error::from)
            .map_err(blame(CRL_FILE))?;
    }
    Ok(Some(Own {
        kind,
        client: of_client,
        has_version_1: server.iter().chain(&client).any(|certificate| certificate.version() == 0),
    }))
}

pub(crate) fn gather(kind: KeyKind, files: &Secrets) -> Result<Credentials> {
    let ends = [Role::Server, Role::Client]
        .map(files_of)
        .into_iter()
        .flat_map(|(keys, names)| keys.into_iter().zip(names));
    let own = ends.chain([(CA_FILE, CA), (CRL_FILE, CRL)]);
    let given: Secrets =
        own.filter_map(|(key, name)| Some((name.into(), files.get(key.name)?.clone()))).collect();
    let keys = if given.is_empty() { own_certificates(kind)? } else { given };
    Ok(Credentials { keys, ..Credentials::default() })
}

/// This run's set with this kind of key: `ca.pem`, `crl.pem`, and a `.pem` and a `.key` each for
/// `server` and `client`. Cells share it, so that they differ only where they say.
pub fn own_certificates(kind: KeyKind) -> Result<Secrets> {
    static MADE: LazyLock<Mutex<HashMap<KeyKind, Secrets>>> = LazyLock::new(Mutex::default);

    let mut made = MADE.lock().expect("no holder panics");
    let set = made.get(&kind).cloned().map_or_else(|| make(kind), Ok)?;
    made.insert(kind, set.clone());
    Ok(set)
}

fn make(kind: KeyKind) -> Result<Secrets> {
    let profile = |name| Profile::bundled(name).ok_or(Error::BadCredentials("no such profile"));
    let authority = Identity::self_signed(&profile("ca")?, cache::key(kind, "ca")?)?;
    let mut files =
        vec![(CA, authority.certificate.to_pem()?), (CRL, authority.revoke(None, &[])?.to_pem()?)];
    for (role, name) in [(Role::Server, "server"), (Role::Client, "client")] {
        let Identity { certificate, key } =
            authority.issue(&profile(name)?, cache::key(kind, name)?)?;
        files.extend(
            files_of(role)
                .1
                .into_iter()
                .zip([certificate.to_pem()?, key.private_key_to_pem_pkcs8()?]),
        );
    }
    Ok(files.into_iter().map(|(name, content)| (name.into(), content.into())).collect())
}

/// What one end works with.
pub(crate) struct Material {
    pub(crate) chain: Vec<X509>,
    pub(crate) key: PKey<Private>,
    pub(crate) trust: std::sync::Arc<Trust>,
}

impl Material {
    pub(crate) fn new(policy: &Policy, role: Role, credentials: &Credentials) -> Result<Self> {
        let chain_of = |role| {
            Ok::<_, Error>(load::certificates(credentials.key(files_of(role).1[0])?.expose())?)
        };
        let (chain, theirs) = (chain_of(role)?, chain_of(role.other()));
        let theirs = if policy.pin { theirs? } else { theirs.unwrap_or_default() };
        let key = matching_key(credentials.key(files_of(role).1[1])?.expose(), &chain)?;
        let authorities = credentials
            .keys
            .get(CA)
            .map(|file| load::certificates(file.expose()))
            .transpose()?
            .unwrap_or_default();

        // Any of these may have signed a CRL, whether or not the chain is validated.
        let expected = [&theirs, &chain[1..], &authorities].concat();
        let trust = Trust::new(
            if policy.chain { authorities } else { Vec::new() },
            &expected,
            policy.pin,
            policy.check_dates,
        )?;
        if let Some(file) = credentials.keys.get(CRL) {
            trust.load_crls(&load::crls(file.expose())?)?;
        }
        Ok(Self { chain, key, trust: trust.into() })
    }
}

/// One end's certificates, key and CRLs in PEM. What the policy has no use for is empty.
pub struct PemFiles {
    /// Its certificate, and any intermediates.
    pub chain: Vec<u8>,
    /// Its key.
    pub key: Secret,
    /// What the peer's certificate must lead to.
    pub authorities: Vec<u8>,
    /// Their CRLs.
    pub crls: Vec<u8>,
    /// The certificate that the peer must have.
    pub pinned: Vec<u8>,
}

impl PemFiles {
    pub(crate) fn new(policy: &Policy, role: Role, credentials: &Credentials) -> Result<Self> {
        let Material { chain, key, .. } = Material::new(policy, role, credentials)?;
        let pem = |all: &[X509]| {
            Ok::<_, Error>(
                all.iter()
                    .map(|certificate| certificate.to_pem())
                    .collect::<Result<Vec<_>, _>>()?
                    .concat(),
            )
        };
        let certificates =
            |name| Ok::<_, Error>(load::certificates(credentials.key(name)?.expose())?);
        let crls = credentials
            .keys
            .get(CRL)
            .filter(|_| policy.chain)
            .map(|file| load::crls(file.expose()))
            .transpose()?;
        Ok(Self {
            chain: pem(&chain)?,
            key: key.private_key_to_pem_pkcs8()?.into(),
            authorities: if policy.chain { pem(&certificates(CA)?)? } else { Vec::new() },
            crls: crls
                .iter()
                .flatten()
                .map(|crl| crl.to_pem())
                .collect::<Result<Vec<_>, _>>()?
                .concat(),
            pinned: if policy.pin {
                pem(&certificates(files_of(role.other()).1[0])?[..1])?
            } else {
                Vec::new()
            },
        })
    }
}

fn matching_key(octets: &[u8], chain: &[X509]) -> Result<PKey<Private>> {
    let key = load::key(octets)?;
    if !chain[0].public_key()?.public_eq(&key) {
        return Err(Error::BadCredentials("it is not the certificate's key"));
    }
    Ok(key)
}
