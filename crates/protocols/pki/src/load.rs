//! Reading PEM or DER.

use openssl::pkey::{PKey, Private};
use openssl::x509::{X509, X509Crl};

use crate::{Error, Result};

/// A file's certificates: at least one.
pub fn certificates(octets: &[u8]) -> Result<Vec<X509>> {
    let pem = X509::stack_from_pem(octets).ok().filter(|all| !all.is_empty());
    pem.or_else(|| Some(vec![X509::from_der(octets).ok()?]))
        .ok_or(Error::Malformed("it holds no certificate in PEM or DER"))
}

/// A file's private key.
pub fn key(octets: &[u8]) -> Result<PKey<Private>> {
    // An empty passphrase keeps OpenSSL from asking for one on the terminal.
    let key = PKey::private_key_from_pem_passphrase(octets, b"")
        .or_else(|_| PKey::private_key_from_der(octets));
    key.ok().ok_or(Error::Malformed("it holds no unencrypted private key in PEM or DER"))
}

/// A file's CRLs: at least one.
pub fn crls(octets: &[u8]) -> Result<Vec<X509Crl>> {
    const BEGIN: &[u8] = b"-----BEGIN X509 CRL-----";
    let starts = octets.windows(BEGIN.len()).enumerate().filter(|(_, window)| *window == BEGIN);
    let mut found: Vec<_> = starts.map(|(start, _)| X509Crl::from_pem(&octets[start..])).collect();
    if found.is_empty() {
        found.push(X509Crl::from_der(octets));
    }
    found
        .into_iter()
        .collect::<Result<_, _>>()
        .ok()
        .ok_or(Error::Malformed("it is not a CRL in PEM or DER"))
}
