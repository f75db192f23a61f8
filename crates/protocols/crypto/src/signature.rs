//! Signing and checking with a parsed key. These paths allocate inside the libraries.

use openssl::bn::{BigNum, BigNumContext};
use openssl::ec::PointConversionForm;
use openssl::ecdsa::EcdsaSig;
use openssl::md::Md;
use openssl::md_ctx::MdCtx;
use openssl::pkey::{PKey, Private, Public};
use openssl::pkey_ctx::PkeyCtx;
use openssl::rsa::Padding;
use openssl::sha::Sha256;
use openssl::sign::RsaPssSaltlen;
use ring::rand::SystemRandom;
use ring::signature::{
    self as ring_signature, EcdsaKeyPair, Ed25519KeyPair, RsaKeyPair, UnparsedPublicKey,
};
use triptime_settings::Secret;
use zeroize::Zeroizing;

use crate::{Algorithm, Backend, Error, Protection, Result, key};

/// The octets in each of ECDSA's r and s.
const SCALAR: usize = 32;

pub(crate) enum Signer {
    RingRsa(Box<RsaKeyPair>, &'static dyn ring_signature::RsaEncoding),
    RingEcdsa(Box<EcdsaKeyPair>),
    RingEd25519(Box<Ed25519KeyPair>),
    OpenSslRsa(PkeyCtx<Private>),
    OpenSslEcdsa(PkeyCtx<Private>),
    OpenSslEd25519(PKey<Private>),
}

impl Signer {
    pub(crate) fn new(protection: &Protection, secret: &Secret) -> Result<Self> {
        let (algorithm, pair) = (protection.algorithm, key::private(secret)?);
        if protection.backend == Backend::Ring {
            return Self::for_ring(algorithm, &pair);
        }
        if algorithm == Algorithm::Ed25519 {
            return Ok(Self::OpenSslEd25519(pair));
        }
        let mut context = PkeyCtx::new(&pair)?;
        context.sign_init()?;
        configure(&mut context, algorithm)?;
        Ok(if algorithm.is_rsa() { Self::OpenSslRsa(context) } else { Self::OpenSslEcdsa(context) })
    }

    fn for_ring(algorithm: Algorithm, pair: &PKey<Private>) -> Result<Self> {
        let der = Zeroizing::new(pair.private_key_to_pkcs8()?);
        let rsa =
            |padding| RsaKeyPair::from_pkcs8(&der).map(|pair| Self::RingRsa(pair.into(), padding));
        let signer = match algorithm {
            Algorithm::RsaPss => rsa(&ring_signature::RSA_PSS_SHA256),
            Algorithm::RsaPkcs1 => rsa(&ring_signature::RSA_PKCS1_SHA256),
            Algorithm::EcdsaP256 => {
                let fixed = &ring_signature::ECDSA_P256_SHA256_FIXED_SIGNING;
                EcdsaKeyPair::from_pkcs8(fixed, &der, &SystemRandom::new())
                    .map(|pair| Self::RingEcdsa(pair.into()))
            }
            _ => Ed25519KeyPair::from_pkcs8_maybe_unchecked(&der)
                .map(|pair| Self::RingEd25519(pair.into())),
        };
        signer.map_err(|why| {
            Error::BadKey(format!("ring refuses the key ({why}); try backend = \"openssl\""))
        })
    }

    /// Fills `tag`, which has the signature's length.
    pub(crate) fn sign(&mut self, message: &[u8], tag: &mut [u8]) -> Result<()> {
        let failed = |_| Error::Backend("ring could not sign");
        match self {
            Self::RingRsa(pair, padding) => {
                pair.sign(*padding, &SystemRandom::new(), message, tag).map_err(failed)?;
            }
            Self::RingEcdsa(pair) => {
                tag.copy_from_slice(
                    pair.sign(&SystemRandom::new(), message).map_err(failed)?.as_ref(),
                );
            }
            Self::RingEd25519(pair) => tag.copy_from_slice(pair.sign(message).as_ref()),
            Self::OpenSslRsa(context) => {
                if context.sign(&digest(message), Some(tag))? != tag.len() {
                    return Err(Error::Backend("short signature"));
                }
            }
            Self::OpenSslEcdsa(context) => {
                let mut der = [0; 2 * SCALAR + 8];
                let length = context.sign(&digest(message), Some(&mut der))?;
                let signature = EcdsaSig::from_der(&der[..length])?;
                for (half, scalar) in tag.chunks_mut(SCALAR).zip([signature.r(), signature.s()]) {
                    half.copy_from_slice(&scalar.to_vec_padded(SCALAR as i32)?);
                }
            }
            Self::OpenSslEd25519(pair) => {
                let mut context = MdCtx::new()?;
                context.digest_sign_init(None, pair)?;
                context.digest_sign(message, Some(tag))?;
            }
        }
        Ok(())
    }
}

pub(crate) enum Checker {
    Ring(UnparsedPublicKey<Vec<u8>>),
    OpenSslRsa(PkeyCtx<Public>),
    OpenSslEcdsa(PkeyCtx<Public>),
    OpenSslEd25519(PKey<Public>),
}

impl Checker {
    pub(crate) fn new(protection: &Protection, secret: &Secret) -> Result<Self> {
        let algorithm = protection.algorithm;
        let public = PKey::public_key_from_der(&key::private(secret)?.public_key_to_der()?)?;
        if protection.backend == Backend::Ring {
            return Self::for_ring(algorithm, &public);
        }
        if algorithm == Algorithm::Ed25519 {
            return Ok(Self::OpenSslEd25519(public));
        }
        let mut context = PkeyCtx::new(&public)?;
        context.verify_init()?;
        configure(&mut context, algorithm)?;
        Ok(if algorithm.is_rsa() { Self::OpenSslRsa(context) } else { Self::OpenSslEcdsa(context) })
    }

    fn for_ring(algorithm: Algorithm, public: &PKey<Public>) -> Result<Self> {
        let rsa = || public.rsa()?.public_key_to_der_pkcs1();
        let (scheme, octets): (&dyn ring_signature::VerificationAlgorithm, _) = match algorithm {
            Algorithm::RsaPss => (&ring_signature::RSA_PSS_2048_8192_SHA256, rsa()?),
            Algorithm::RsaPkcs1 => (&ring_signature::RSA_PKCS1_2048_8192_SHA256, rsa()?),
            Algorithm::EcdsaP256 => {
                let (key, mut scratch) = (public.ec_key()?, BigNumContext::new()?);
                let form = PointConversionForm::UNCOMPRESSED;
                let point = key.public_key().to_bytes(key.group(), form, &mut scratch)?;
                (&ring_signature::ECDSA_P256_SHA256_FIXED, point)
            }
            _ => (&ring_signature::ED25519, public.raw_public_key()?),
        };
        Ok(Self::Ring(UnparsedPublicKey::new(scheme, octets)))
    }

    /// Whether `tag`, which has the signature's length, signs `message`. OpenSSL reports some bad
    /// signatures as errors, and those are refusals like any other.
    pub(crate) fn check(&mut self, message: &[u8], tag: &[u8]) -> bool {
        let verdict = match self {
            Self::Ring(public) => return public.verify(message, tag).is_ok(),
            Self::OpenSslRsa(context) => context.verify(&digest(message), tag),
            Self::OpenSslEcdsa(context) => (|| {
                let (r, s) =
                    (BigNum::from_slice(&tag[..SCALAR])?, BigNum::from_slice(&tag[SCALAR..])?);
                context
                    .verify(&digest(message), &EcdsaSig::from_private_components(r, s)?.to_der()?)
            })(),
            Self::OpenSslEd25519(public) => MdCtx::new().and_then(|mut context| {
                context.digest_verify_init(None, public)?;
                context.digest_verify(message, tag)
            }),
        };
        verdict.unwrap_or(false)
    }
}

fn configure<T>(context: &mut PkeyCtx<T>, algorithm: Algorithm) -> Result<()> {
    context.set_signature_md(Md::sha256())?;
    if algorithm == Algorithm::RsaPss {
        context.set_rsa_padding(Padding::PKCS1_PSS)?;
        context.set_rsa_pss_saltlen(RsaPssSaltlen::DIGEST_LENGTH)?;
    }
    Ok(())
}

/// The one-shot `sha256` looks the algorithm up on every call; this does not.
fn digest(message: &[u8]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    hasher.update(message);
    hasher.finish()
}
