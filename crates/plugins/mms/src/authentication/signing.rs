//! Authentication by certificate: each side signs the time with RSA PKCS #1 v1.5 and SHA-256.

use std::collections::BTreeSet;
use std::sync::Mutex;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::{Id, PKey, Private};
use openssl::sign::{Signer, Verifier};
use openssl::stack::Stack;
use openssl::x509::store::{X509Store, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509StoreContext};
use triptime_measure::Refusal;
use triptime_pki::{describe, load};
use triptime_plugin::{Error, Result};
use triptime_stream::Fault;
use triptime_wire::iso::acse::Authentication;

use super::untrusted;

/// A time that is further off than this is refused.
const MOST_SKEW_MILLIS: i64 = 10 * 60 * 1000;

/// One end's certificate and key, whom it trusts, and the times that it has used and seen.
pub struct Signing {
    certificate: Vec<u8>,
    key: PKey<Private>,
    trusted: X509Store,
    clock: Box<dyn Fn() -> Timestamp + Send + Sync>,
    /// In milliseconds since 1970. A peer refuses a time that it has seen, so each is later than the last.
    last_signed: Mutex<i64>,
    /// Each time that has been accepted and is not yet too old, with the hash of its certificate.
    seen: Mutex<BTreeSet<(i64, [u8; 32])>>,
}

impl Signing {
    /// Takes files in PEM or DER. `trusted` holds authorities, or the peer's own certificate.
    pub fn new(certificate: &[u8], key: &[u8], trusted: &[u8]) -> Result<Self> {
        let (certificate, key) = (load::certificates(certificate)?.remove(0), load::key(key)?);
        if key.id() != Id::RSA || !certificate.public_key()?.public_eq(&key) {
            return Err(Error::NotReady("it takes an RSA certificate, and that certificate's key"));
        }
        let mut store = X509StoreBuilder::new()?;
        store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        load::certificates(trusted)?.into_iter().try_for_each(|anchor| store.add_cert(anchor))?;
        Ok(Self {
            certificate: certificate.to_der()?,
            key,
            trusted: store.build(),
            clock: Box::new(Timestamp::now),
            last_signed: Mutex::default(),
            seen: Mutex::default(),
        })
    }

    /// This one, with another clock than the system's.
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Box::new(clock), ..self }
    }

    pub(super) fn sign(&self, send: impl FnOnce(Authentication<'_>)) -> Result<(), Fault> {
        let mut last_signed = self.last_signed.lock().expect("no holder panics");
        *last_signed = (*last_signed + 1).max((self.clock)().as_millisecond());
        let time = Timestamp::from_millisecond(*last_signed).unwrap_or(Timestamp::MAX);
        let time = time.strftime("%Y%m%d%H%M%S%.fZ").to_string();
        let signature = Signer::new(MessageDigest::sha256(), &self.key)
            .and_then(|mut signer| signer.sign_oneshot_to_vec(time.as_bytes()))
            .map_err(|why| Fault::new(Refusal::Broken, format!("signing the time: {why}")))?;
        send(Authentication::Certificate {
            certificate: &self.certificate,
            time: time.as_bytes(),
            signature: &signature,
        });
        Ok(())
    }

    pub(super) fn verify(&self, offered: Option<Authentication<'_>>) -> Result<(), Fault> {
        let Some(Authentication::Certificate { certificate: der, time, signature }) = offered
        else {
            return Err(untrusted("the peer did not authenticate with a certificate"));
        };
        let certificate =
            X509::from_der(der).map_err(|_| untrusted("the peer's certificate cannot be read"))?;
        let refuse =
            |why: &str| Err(untrusted(format!("{} is refused: {why}", describe(&certificate))));
        if let Some(why) =
            self.objection(&certificate, time, signature).unwrap_or(Some("it cannot be checked"))
        {
            return refuse(why);
        }
        let Some(signed) = milliseconds(time) else { return refuse("its time cannot be read") };
        let now = (self.clock)().as_millisecond();
        if (now - signed).abs() > MOST_SKEW_MILLIS {
            return refuse("its time is more than 10 minutes off");
        }
        let mut seen = self.seen.lock().expect("no holder panics");
        while seen.first().is_some_and(|&(oldest, _)| now - oldest > MOST_SKEW_MILLIS) {
            seen.pop_first();
        }
        if seen.insert((signed, openssl::sha::sha256(der))) {
            Ok(())
        } else {
            refuse("its time has been used before")
        }
    }

    /// What is wrong with a certificate or with its signature, if anything.
    fn objection(
        &self,
        certificate: &X509,
        time: &[u8],
        signature: &[u8],
    ) -> Result<Option<&'static str>, ErrorStack> {
        let of_chain = X509StoreContext::new()?.init(
            &self.trusted,
            certificate,
            &*Stack::new()?,
            |chain| Ok((!chain.verify_cert()?).then(|| chain.error().error_string())),
        )?;
        let key = certificate.public_key()?;
        let is_signed =
            Verifier::new(MessageDigest::sha256(), &key)?.verify_oneshot(signature, time)?;
        Ok(of_chain.or((!is_signed).then_some("its signature is wrong")))
    }
}

/// Since 1970, of a GeneralizedTime in UTC.
fn milliseconds(time: &[u8]) -> Option<i64> {
    let civil = DateTime::strptime("%Y%m%d%H%M%S%.fZ", time).ok()?;
    Some(Offset::UTC.to_timestamp(civil).ok()?.as_millisecond())
}
