//! What a key server and its members authenticate with.

use std::sync::Arc;

use triptime_gdoi::{Credentials, LabAuthority};
use triptime_pki::{Identity, KeyKind, load};
use triptime_plugin::{Error, Key, Kind, Objection, Result, Secrets};

const CA_FILE: Key = Key::new(
    "ca_file",
    Kind::File,
    "With key_server_address: the authority that has issued the key server's certificate, in PEM or DER",
)
.qualifying()
.circumstance();
const MEMBER_CERTIFICATE_FILE: Key = Key::new(
    "member_certificate_file",
    Kind::File,
    "With key_server_address: the certificate that each end's member shows",
)
.qualifying()
.circumstance();
const MEMBER_KEY_FILE: Key =
    Key::new("member_key_file", Kind::File, "The unencrypted key of member_certificate_file")
        .qualifying()
        .circumstance();

/// What the authority's certificate is called among a cell's secrets.
const AUTHORITY: &str = "gdoi-ca.pem";

/// Whose certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The key server's.
    Server,
    /// Every member's.
    Member,
}

impl Side {
    /// What its certificate and its key are called among a cell's secrets.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Server => ["gdoi-server.pem", "gdoi-server.key"],
            Self::Member => ["gdoi-member.pem", "gdoi-member.key"],
        }
    }
}

/// Makes and reads the certificates among a cell's secrets.
pub struct Certificates;

impl Certificates {
    /// The keys that name a user's own.
    pub(crate) const FILES: [Key; 3] = [CA_FILE, MEMBER_CERTIFICATE_FILE, MEMBER_KEY_FILE];

    /// Makes an authority, and both sides' certificates, for one cell.
    pub fn issue(kind: KeyKind) -> Result<Secrets> {
        let authority = LabAuthority::new(kind)?;
        let mut secrets =
            Secrets::from([(AUTHORITY.into(), authority.identity.certificate.to_pem()?.into())]);
        for (side, name) in
            [(Side::Server, LabAuthority::SERVER), (Side::Member, LabAuthority::MEMBER)]
        {
            let Identity { certificate, key } = authority.issue(name)?;
            let contents = [certificate.to_pem()?, key.private_key_to_pem_pkcs8()?];
            secrets
                .extend(side.names().map(String::from).into_iter().zip(contents.map(Into::into)));
        }
        Ok(secrets)
    }

    /// Takes a member's from the content of [`Self::FILES`]. Also returns the kind of its key.
    pub(crate) fn of_files(files: &Secrets) -> Result<(Secrets, KeyKind), Objection> {
        let content = |key: &Key| {
            let problem = format!("a member of your own key server needs `{}`", key.name);
            files
                .get(key.name)
                .ok_or_else(|| key.invalid(problem, "docs/group-keys.md has the steps"))
        };
        let unusable = |key: &Key, why: &dyn ToString| {
            key.invalid(format!("`{}` cannot be used: {}", key.name, why.to_string()), key.help)
        };
        let mut secrets = Secrets::new();
        let [certificate, private_key] = Side::Member.names();
        for (key, name) in Self::FILES.iter().zip([AUTHORITY, certificate, private_key]) {
            secrets.insert(name.into(), content(key)?.clone());
        }
        for key in [CA_FILE, MEMBER_CERTIFICATE_FILE] {
            load::certificates(content(&key)?.expose()).map_err(|why| unusable(&key, &why))?;
        }
        let credentials =
            Self::open(&secrets, Side::Member).map_err(|why| unusable(&MEMBER_KEY_FILE, &why))?;
        Ok((secrets, credentials.key_kind()))
    }

    /// One side's credentials.
    pub fn open(secrets: &Secrets, side: Side) -> Result<Arc<Credentials>> {
        let [certificate, key] = side.names();
        let [authority, certificate, key] = [AUTHORITY, certificate, key].map(|name| {
            secrets.get(name).ok_or(Error::NotReady("the variant has no certificates for GDOI"))
        });
        let certificate = load::certificates(certificate?.expose())?.swap_remove(0);
        let identity = Identity { certificate, key: load::key(key?.expose())? };
        Ok(Credentials::new(identity, load::certificates(authority?.expose())?)?.into())
    }
}
