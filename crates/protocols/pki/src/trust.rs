//! Which peers are accepted.
//!
//! A TLS library validates the chain, and only in a full handshake. The pin, the pinned
//! certificate's dates and the CRL are checked here, in the same way for every library, and after
//! every handshake: resumed ones and renegotiations too.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::RwLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::x509::{X509, X509Crl, X509Ref};
use triptime_wire::ber::Reader;

use crate::{Error, Result};

/// An issuer's encoded name, and a serial number without leading zeros.
type Entry = (Vec<u8>, Vec<u8>);

#[derive(Debug, Default)]
struct Revoked {
    certificates: HashSet<Entry>,
    /// The names of the known authorities that are revoked, or stand under one that is. A peer need
    /// not present those.
    issuers: HashSet<Vec<u8>>,
}

/// One end's policy. No host name is checked: devices are reached by address, and their
/// certificates often have a common name alone.
#[derive(Debug)]
pub struct Trust {
    /// What the peer's chain must lead to. Empty if the pin alone decides.
    pub authorities: Vec<X509>,
    /// Whether an expired certificate, or one not yet valid, is refused.
    pub check_dates: bool,
    pinned: Option<Vec<u8>>,
    /// The expected peer's validity, in Unix seconds.
    expected_dates: RangeInclusive<i64>,
    /// Who may sign a CRL.
    signers: Vec<X509>,
    revoked: RwLock<Revoked>,
    revision: AtomicU64,
}

impl Trust {
    /// `expected` is the chain that the peer should present. With `pin`, its first certificate is
    /// the only one accepted.
    pub fn new(
        authorities: Vec<X509>,
        expected: &[X509],
        pin: bool,
        check_dates: bool,
    ) -> Result<Self> {
        if expected.is_empty() || (!pin && authorities.is_empty()) {
            return Err(Error::AcceptsAnyone);
        }
        Ok(Self {
            signers: [&authorities, &expected[1..]].concat(),
            authorities,
            check_dates,
            pinned: pin.then(|| expected[0].to_der()).transpose()?,
            expected_dates: unix(expected[0].not_before())?..=unix(expected[0].not_after())?,
            revoked: RwLock::default(),
            revision: AtomicU64::new(0),
        })
    }

    /// Replaces the CRLs. A CRL past its next update still counts, as IEC 62351-3 has it.
    pub fn load_crls(&self, crls: &[X509Crl]) -> Result<()> {
        let mut revoked = HashSet::new();
        for crl in crls {
            let signed =
                |by: &X509| by.public_key().and_then(|key| crl.verify(&key)).unwrap_or(false);
            if !self.signers.iter().any(signed) {
                return Err(Error::NotIssued("no known authority has signed the CRL".into()));
            }
            for listed in crl.get_revoked().into_iter().flatten() {
                revoked.insert((
                    crl.issuer_name().to_der()?,
                    listed.serial_number().to_bn()?.to_vec(),
                ));
            }
        }
        let mut issuers = HashSet::new();
        // Each pass reaches one step further down a chain.
        loop {
            let before = issuers.len();
            for signer in &self.signers {
                let own = entry(&signer.to_der()?)?;
                if revoked.contains(&own) || issuers.contains(&own.0) {
                    issuers.insert(signer.subject_name().to_der()?);
                }
            }
            if issuers.len() == before {
                break;
            }
        }
        *self.revoked.write().expect("no holder panics") =
            Revoked { certificates: revoked, issuers };
        self.revision.fetch_add(1, Ordering::Release);
        Ok(())
    }

    /// Rises when the CRLs are replaced. Live connections must then be admitted again.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    /// A time at which the expected peer's certificate is valid, for a library that insists on one.
    pub fn time_of_validity(&self) -> u64 {
        self.expected_dates.start().unsigned_abs() + 1
    }

    /// Judges the certificates that a peer presented, in DER, its own first.
    pub fn admit(&self, presented: &[impl AsRef<[u8]>]) -> Result<(), String> {
        let own = presented.first().ok_or("the peer sent no certificate")?.as_ref();
        let refuse = |der: &[u8], why: &str| {
            Err(X509::from_der(der).map_or_else(
                |_| format!("a certificate {why}"),
                |certificate| format!("{} {why}", describe(&certificate)),
            ))
        };
        if let Some(pinned) = &self.pinned {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
            if own != pinned {
                return refuse(own, "is not the pinned one");
            } else if self.check_dates && now > *self.expected_dates.end() {
                return refuse(own, "has expired");
            } else if self.check_dates && now < *self.expected_dates.start() {
                return refuse(own, "is not valid yet");
            }
        }
        let revoked = self.revoked.read().expect("no holder panics");
        for der in presented.iter().map(AsRef::as_ref) {
            match entry(der) {
                Ok(entry) if revoked.certificates.contains(&entry) => {
                    return refuse(der, "is revoked");
                }
                Ok((issuer, _)) if revoked.issuers.contains(&issuer) => {
                    return refuse(der, "comes from a revoked authority");
                }
                Ok(_) => {}
                Err(_) => return refuse(der, "cannot be read"),
            }
        }
        Ok(())
    }
}

/// Such as `the certificate "CN=relay 7"`.
pub fn describe(certificate: &X509Ref) -> String {
    let parts = certificate.subject_name().entries().map(|entry| {
        let field = entry.object().nid().short_name().unwrap_or("?");
        format!("{field}={}", entry.data().to_string().unwrap_or_default())
    });
    format!("the certificate {:?}", parts.collect::<Vec<_>>().join(", "))
}

/// OpenSSL would also decode the public key, which takes as long as some whole handshakes.
fn entry(certificate: &[u8]) -> triptime_wire::Result<Entry> {
    const SEQUENCE: u8 = 0x30;
    let whole = Reader::new(certificate).required(SEQUENCE)?;
    let mut fields = Reader::new(Reader::new(whole).required(SEQUENCE)?);
    fields.optional(0xa0)?;
    let serial = fields.required(0x02)?.iter().copied().skip_while(|&octet| octet == 0).collect();
    fields.required(SEQUENCE)?;
    let from_issuer = fields.rest();
    fields.required(SEQUENCE)?;
    Ok((from_issuer[..from_issuer.len() - fields.rest().len()].to_vec(), serial))
}

fn unix(time: &Asn1TimeRef) -> Result<i64> {
    let since = Asn1Time::from_unix(0)?.diff(time)?;
    Ok(i64::from(since.days) * 86_400 + i64::from(since.secs))
}
