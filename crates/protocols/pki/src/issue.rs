use std::time::SystemTime;

use openssl::asn1::{Asn1Integer, Asn1IntegerRef, Asn1Time};
use openssl::bn::{BigNum, MsbOption};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, CrlNumber, ExtendedKeyUsage, KeyUsage,
    SubjectAlternativeName, SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509Crl, X509CrlBuilder, X509Name, X509RevokedBuilder};

use crate::profile::Usage;
use crate::{Error, KeyKind, Profile, Result};

const DAY: u64 = 86_400;
const CRL_DAYS: u32 = 365;

/// A certificate with its key.
#[derive(Clone)]
pub struct Identity {
    /// The certificate.
    pub certificate: X509,
    /// Its key.
    pub key: PKey<Private>,
}

impl Identity {
    /// A certificate that signs itself.
    pub fn self_signed(profile: &Profile, key: PKey<Private>) -> Result<Self> {
        let mut draft = draft(profile, &key, None)?;
        draft.sign(&key, digest(&key)?)?;
        Ok(Self { certificate: draft.build(), key })
    }

    /// A certificate that this one signs.
    pub fn issue(&self, profile: &Profile, key: PKey<Private>) -> Result<Self> {
        let mut draft = draft(profile, &key, Some(&self.certificate))?;
        draft.sign(&self.key, digest(&self.key)?)?;
        Ok(Self { certificate: draft.build(), key })
    }

    /// A CRL of `earlier`'s entries and these serial numbers.
    pub fn revoke(
        &self,
        earlier: Option<&X509Crl>,
        serials: &[&Asn1IntegerRef],
    ) -> Result<X509Crl> {
        let mut crl = X509CrlBuilder::new()?;
        crl.set_issuer_name(self.certificate.subject_name())?;
        crl.set_last_update(&*yesterday()?)?;
        crl.set_next_update(&*Asn1Time::days_from_now(CRL_DAYS)?)?;
        let kept = earlier.and_then(|earlier| earlier.get_revoked());
        for entry in kept.into_iter().flatten() {
            crl.add_revoked(entry.to_owned()?)?;
        }
        for serial in serials {
            let mut entry = X509RevokedBuilder::new()?;
            entry.set_serial_number(serial)?;
            entry.set_revocation_date(&*Asn1Time::days_from_now(0)?)?;
            crl.add_revoked(entry.build())?;
        }

        // Entries are only ever added, so their count rises as a CRL number must.
        let number = 1 + kept.map_or(0, |kept| kept.len()) + serials.len();
        crl.append_extension(CrlNumber::new(BigNum::from_u32(number as u32)?)?.build()?)?;
        let holder = X509::builder()?;
        let context = holder.x509v3_context(Some(&self.certificate), None);
        crl.append_extension(AuthorityKeyIdentifier::new().keyid(true).build(&context)?)?;
        crl.sign(&self.key, digest(&self.key)?)?;
        Ok(crl.build()?)
    }
}

fn draft(profile: &Profile, key: &PKey<Private>, issuer: Option<&X509>) -> Result<X509Builder> {
    let (mut draft, subject) = (X509::builder()?, subject(profile)?);
    draft.set_version(2)?;
    draft.set_serial_number(&*serial()?)?;
    draft.set_subject_name(&subject)?;
    draft.set_issuer_name(issuer.map_or(&subject, |issuer| issuer.subject_name()))?;
    draft.set_not_before(&*yesterday()?)?;
    draft.set_not_after(&*Asn1Time::days_from_now(profile.days.into())?)?;
    draft.set_pubkey(key)?;

    let (mut constraints, mut usage, mut purpose) =
        (BasicConstraints::new(), KeyUsage::new(), ExtendedKeyUsage::new());
    if profile.usage == Usage::Authority {
        constraints.ca();
        usage.key_cert_sign().crl_sign();
    } else {
        usage.digital_signature();
        // The static RSA suites encrypt to the server's key.
        if key.rsa().is_ok() {
            usage.key_encipherment();
        }
        if profile.usage != Usage::Client {
            purpose.server_auth();
        }
        if profile.usage != Usage::Server {
            purpose.client_auth();
        }
        draft.append_extension(purpose.build()?)?;
    }
    draft.append_extension(constraints.critical().build()?)?;
    draft.append_extension(usage.critical().build()?)?;

    let context = draft.x509v3_context(issuer.map(|issuer| &**issuer), None);
    let mut extensions = vec![SubjectKeyIdentifier::new().build(&context)?];
    if issuer.is_some() {
        extensions.push(AuthorityKeyIdentifier::new().keyid(true).build(&context)?);
    }
    if !profile.dns_names.is_empty() || !profile.ip_addresses.is_empty() {
        let mut names = SubjectAlternativeName::new();
        profile.dns_names.iter().fold(&mut names, |names, name| names.dns(name));
        profile
            .ip_addresses
            .iter()
            .fold(&mut names, |names, address| names.ip(&address.to_string()));
        extensions.push(names.build(&context)?);
    }
    extensions.into_iter().try_for_each(|extension| draft.append_extension(extension))?;
    Ok(draft)
}

fn subject(profile: &Profile) -> Result<X509Name> {
    let mut name = X509Name::builder()?;
    for (field, text) in [
        (Nid::ORGANIZATIONNAME, profile.organization.as_ref()),
        (Nid::COMMONNAME, Some(&profile.common_name)),
    ] {
        let Some(text) = text else { continue };
        name.append_entry_by_nid(field, text)
            .map_err(|_| Error::BadName(format!("{text:?} must have 1 to 64 characters")))?;
    }
    Ok(name.build())
}

fn serial() -> Result<Asn1Integer> {
    let mut number = BigNum::new()?;
    number.rand(127, MsbOption::ONE, false)?;
    Ok(number.to_asn1_integer()?)
}

fn yesterday() -> Result<Asn1Time> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    Ok(Asn1Time::from_unix(now.saturating_sub(DAY) as _)?)
}

fn digest(key: &PKey<Private>) -> Result<MessageDigest> {
    Ok(KeyKind::of(key).ok_or(Error::Malformed("the signing key is of an unknown kind"))?.digest())
}
