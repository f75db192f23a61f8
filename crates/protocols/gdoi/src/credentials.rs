//! One side's certificate and key, whom it trusts, and the signatures of both sides.

use openssl::bn::BigNum;
use openssl::ecdsa::EcdsaSig;
use openssl::md::Md;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Public};
use openssl::pkey_ctx::PkeyCtx;
use openssl::stack::Stack;
use openssl::x509::store::{X509Store, X509StoreBuilder};
use openssl::x509::{X509, X509Crl, X509StoreContext};
use triptime_pki::{Identity, KeyKind, Trust, describe};

use crate::cipher::hash;
use crate::{Error, Result};

/// The octets in each of r and s.
const SCALAR_LEN: usize = 32;

/// How a signature is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signing {
    Rsa,
    EcdsaP256,
}

/// What is signed.
#[derive(Clone, Copy)]
pub(crate) enum Signed<'a> {
    /// A hash of main mode. It is signed as it is, and RSA does not name the algorithm (RFC 2409, 5.1).
    Proof(&'a [u8]),
    /// A push. Its SHA-256 hash is signed, with RSA as PKCS #1 has it.
    Push(&'a [u8]),
}

/// What a member or a server authenticates with.
pub struct Credentials {
    identity: Identity,
    pub(crate) signing: Signing,
    /// Its certificate, that certificate's subject and its public key, each in DER.
    pub(crate) certificate: Vec<u8>,
    pub(crate) subject: Vec<u8>,
    pub(crate) public_key: Vec<u8>,
    authorities: X509Store,
    trust: Trust,
}

/// The other side, once its certificate has been validated.
#[derive(Clone)]
pub(crate) struct Peer {
    pub(crate) common_name: String,
    /// In DER.
    pub(crate) certificate: Vec<u8>,
    pub(crate) key: PKey<Public>,
}

impl Credentials {
    /// The other side's certificate must be issued by one of `authorities`, and be valid today.
    pub fn new(identity: Identity, authorities: Vec<X509>) -> Result<Self> {
        let signing = match KeyKind::of(&identity.key) {
            Some(KeyKind::Rsa(_)) => Signing::Rsa,
            Some(KeyKind::EcdsaP256) => Signing::EcdsaP256,
            _ => {
                return Err(Error::BadSetting("GDOI signs with RSA or with ECDSA on P-256".into()));
            }
        };
        if !identity.certificate.public_key()?.public_eq(&identity.key) {
            return Err(Error::BadSetting("the key does not belong to the certificate".into()));
        }
        let mut store = X509StoreBuilder::new()?;
        authorities.iter().try_for_each(|authority| store.add_cert(authority.clone()))?;
        Ok(Self {
            signing,
            certificate: identity.certificate.to_der()?,
            subject: identity.certificate.subject_name().to_der()?,
            public_key: identity.key.public_key_to_der()?,
            authorities: store.build(),
            trust: Trust::new(
                authorities,
                std::slice::from_ref(&identity.certificate),
                false,
                true,
            )?,
            identity,
        })
    }

    /// Replaces the CRLs. A server then gives a revoked member no further key.
    pub fn load_crls(&self, crls: &[X509Crl]) -> Result<()> {
        Ok(self.trust.load_crls(crls)?)
    }

    /// Rises when the CRLs are replaced.
    pub(crate) fn crl_revision(&self) -> u64 {
        self.trust.revision()
    }

    /// The kind of its own key.
    pub fn key_kind(&self) -> KeyKind {
        match self.signing {
            Signing::Rsa => KeyKind::Rsa(self.key_bits()),
            Signing::EcdsaP256 => KeyKind::EcdsaP256,
        }
    }

    pub(crate) fn key_bits(&self) -> u32 {
        self.identity.key.bits()
    }

    /// The octets in the body of a SIG payload.
    pub(crate) fn signature_len(&self) -> usize {
        if self.signing == Signing::Rsa { self.identity.key.size() } else { 2 * SCALAR_LEN }
    }

    /// Validates the other side's certificate, which is in DER.
    pub(crate) fn validate(&self, der: &[u8]) -> Result<Peer> {
        let certificate = X509::from_der(der)
            .map_err(|_| Error::Untrusted("a certificate cannot be read".into()))?;
        let intermediates = Stack::new()?;
        let fault = X509StoreContext::new()?.init(
            &self.authorities,
            &certificate,
            &intermediates,
            |context| Ok((!context.verify_cert()?).then(|| context.error())),
        )?;
        if let Some(fault) = fault {
            let why = format!("{} is not accepted: {fault}", describe(&certificate));
            return Err(Error::Untrusted(why));
        }
        let mut names = certificate.subject_name().entries_by_nid(Nid::COMMONNAME);
        let common_name = names.next().and_then(|entry| entry.data().to_string().ok());
        let peer = Peer {
            common_name: common_name.unwrap_or_default(),
            certificate: der.into(),
            key: certificate.public_key()?,
        };
        self.ensure_not_revoked(&peer)?;
        Ok(peer)
    }

    pub(crate) fn ensure_not_revoked(&self, peer: &Peer) -> Result<()> {
        self.trust.admit(&[&peer.certificate]).map_err(Error::Untrusted)
    }

    /// The body of a SIG payload.
    pub(crate) fn sign(&self, signed: Signed<'_>) -> Result<Vec<u8>> {
        let mut context = PkeyCtx::new(&self.identity.key)?;
        context.sign_init()?;
        let input = match signed {
            Signed::Proof(value) => value.to_vec(),
            Signed::Push(octets) => {
                context.set_signature_md(Md::sha256())?;
                hash(&[octets]).into()
            }
        };
        let mut signature = Vec::new();
        context.sign_to_vec(&input, &mut signature)?;
        if self.signing == Signing::Rsa {
            return Ok(signature);
        }
        let pair = EcdsaSig::from_der(&signature)?;
        let [r, s] = [pair.r(), pair.s()].map(|scalar| scalar.to_vec_padded(SCALAR_LEN as i32));
        Ok([r?, s?].concat())
    }
}

/// Whether `signature` is right under `key`.
pub(crate) fn verifies(key: &PKey<Public>, signed: Signed<'_>, signature: &[u8]) -> Result<bool> {
    let check = |input: &[u8], signature: &[u8], names_its_hash: bool| {
        let mut context = PkeyCtx::new(key)?;
        context.verify_init()?;
        if names_its_hash {
            context.set_signature_md(Md::sha256())?;
        }
        Ok::<_, Error>(context.verify(input, signature).unwrap_or(false))
    };
    match (KeyKind::of(key), signed) {
        (Some(KeyKind::Rsa(_)), Signed::Proof(value)) => check(value, signature, false),
        // Cisco's reference code pads a push's hash without naming the algorithm.
        (Some(KeyKind::Rsa(_)), Signed::Push(octets)) => {
            let digest = hash(&[octets]);
            Ok(check(&digest, signature, true)? || check(&digest, signature, false)?)
        }
        (Some(KeyKind::EcdsaP256), Signed::Proof(octets) | Signed::Push(octets))
            if signature.len() == 2 * SCALAR_LEN =>
        {
            let (r, s) = signature.split_at(SCALAR_LEN);
            let pair =
                EcdsaSig::from_private_components(BigNum::from_slice(r)?, BigNum::from_slice(s)?)?;
            let der = pair.to_der()?;
            // strongSwan signs main mode's hash as it is. One other implementation hashes it again.
            let is_plain_proof = matches!(signed, Signed::Proof(_)) && check(octets, &der, false)?;
            Ok(is_plain_proof || check(&hash(&[octets]), &der, true)?)
        }
        _ => Ok(false),
    }
}
