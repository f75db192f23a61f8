//! One end's TLS configuration.

use std::ffi::c_int;
use std::ptr;

use crate::api::Handle;
use crate::{Error, Library, Result, made, text};

/// What an end offers and accepts. Files are PEM, and one that is empty is left out.
pub struct Offer<'a> {
    /// TLS 1.3, or else 1.2.
    pub is_1_3: bool,
    /// The one suite, by its IANA number.
    pub suite: u16,
    /// Its certificate, and any intermediates.
    pub chain: &'a [u8],
    /// Its key.
    pub key: &'a [u8],
    /// What the peer's certificate must lead to.
    pub authorities: &'a [u8],
    /// Their CRLs.
    pub crls: &'a [u8],
    /// The certificate that the peer must have.
    pub pinned: &'a [u8],
    /// Whether a certificate outside its dates is refused.
    pub check_dates: bool,
}

/// A configuration that never resumes a session.
#[derive(Clone, Copy)]
pub struct Tls(Handle);

impl Tls {
    /// Hands the library an offer.
    pub fn new(offer: &Offer<'_>) -> Result<Self> {
        let (api, version) = (Library::get()?.secure()?, if offer.is_1_3 { 7 } else { 6 });
        // SAFETY: the configuration is checked before it is used. It parses each file during the
        // call, and PEM must end in a zero that its length counts.
        unsafe {
            let handle = made((api.TLSConfiguration_create)(), "a TLS configuration")?;
            (api.TLSConfiguration_setMinTlsVersion)(handle, version);
            (api.TLSConfiguration_setMaxTlsVersion)(handle, version);
            (api.TLSConfiguration_clearCipherSuiteList)(handle);
            (api.TLSConfiguration_addCipherSuite)(handle, offer.suite.into());
            (api.TLSConfiguration_enableSessionResumption)(handle, false);
            (api.TLSConfiguration_setChainValidation)(handle, !offer.authorities.is_empty());
            (api.TLSConfiguration_setAllowOnlyKnownCertificates)(handle, !offer.pinned.is_empty());
            (api.TLSConfiguration_setTimeValidation)(handle, offer.check_dates);

            let give = |what: &str, pem: &[u8], take: &dyn Fn(*const u8, c_int) -> bool| {
                let file = text(pem)?.into_bytes_with_nul();
                if !pem.is_empty() && !take(file.as_ptr(), file.len() as c_int) {
                    return Err(Error::Unreadable(format!("libiec61850 cannot read {what}")));
                }
                Ok(())
            };
            give("its key", offer.key, &|pem, len| {
                (api.TLSConfiguration_setOwnKey)(handle, pem, len, ptr::null())
            })?;
            for (what, pem, take) in [
                ("its certificate", offer.chain, api.TLSConfiguration_setOwnCertificate),
                ("the authorities", offer.authorities, api.TLSConfiguration_addCACertificate),
                ("the CRLs", offer.crls, api.TLSConfiguration_addCRL),
                (
                    "the peer's certificate",
                    offer.pinned,
                    api.TLSConfiguration_addAllowedCertificate,
                ),
            ] {
                give(what, pem, &|pem, len| take(handle, pem, len))?;
            }
            Ok(Self(handle))
        }
    }

    /// Null means none.
    pub(crate) fn or_null(this: Option<Self>) -> Handle {
        this.map_or(ptr::null_mut(), |tls| tls.0)
    }
}
