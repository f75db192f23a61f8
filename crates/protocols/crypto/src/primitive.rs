//! Ciphers and hashes by themselves, for comparing with published tables. They protect nothing.

use openssl::cipher::Cipher;
use openssl::cipher_ctx::CipherCtx;
use openssl::sha::{Sha1, Sha256};
use ring::digest;
use serde_json::{Map, json};
use triptime_settings::{Key, Kind, Objection, Params, Value};

use crate::algorithm::{BACKEND, NAMES, SECURITY};
use crate::protection::KEY_BITS;
use crate::{Backend, Error, KEYS, Result, key, sodium};

const PRIMITIVES: [&str; 5] = ["salsa20", "poly1305", "sha1", "sha256", "aes-ctr"];
const ALL_NAMES: [&str; NAMES.len() + PRIMITIVES.len()] = {
    let mut all = [""; NAMES.len() + PRIMITIVES.len()];
    let (schemes, primitives) = all.split_at_mut(NAMES.len());
    schemes.copy_from_slice(&NAMES);
    primitives.copy_from_slice(&PRIMITIVES);
    all
};

/// [`KEYS`], with the primitives among the values of `security`.
pub const COMPUTATION_KEYS: [Key; KEYS.len()] = {
    let mut keys = KEYS;
    keys[0].kind = Kind::Choice(&ALL_NAMES);
    keys[0].help = "A scheme as for the other transports, or from salsa20 on a bare primitive: one pass over the message, with nothing to verify";
    keys
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Function {
    Salsa20,
    Poly1305,
    Sha1,
    Sha256,
    AesCtr,
}

/// A published result: key, nonce and input in hex, and how the output begins.
struct Vector {
    source: &'static str,
    given: [&'static str; 3],
    output: &'static str,
}

/// A cell's primitive.
#[derive(Clone, Copy, Debug)]
pub struct Primitive {
    function: Function,
    backend: Backend,
    key_bits: usize,
}

impl Primitive {
    /// Completes a cell's keys, if its `security` names a primitive.
    pub fn resolve(params: &mut Params) -> Result<Option<Self>, Objection> {
        let Some(function) = Self::function(params) else { return Ok(None) };
        let has_lengths = function == Function::AesCtr;
        let is_kept =
            |key: &Key| key.name == BACKEND.name || (has_lengths && key.name == KEY_BITS.name);
        KEYS[1..].iter().filter(|key| !is_kept(key)).for_each(|key| params.collapse(key));
        if has_lengths {
            params.default_to(&KEY_BITS, Value::Integer(128));
        }
        params.default_to(&BACKEND, Self::backends(function)[0]);
        Self::read(params)
    }

    /// The primitive of a resolved cell.
    pub fn read(params: &Params) -> Result<Option<Self>, Objection> {
        let Some(function) = Self::function(params) else { return Ok(None) };
        let key_bits = params.find(&KEY_BITS).unwrap_or(256);
        if ![128, 256].contains(&key_bits) {
            return Err(KEY_BITS.invalid(
                format!("AES cannot have a {key_bits}-bit key here"),
                "write 128 or 256",
            ));
        }
        let backends = Self::backends(function);
        if !backends.contains(&params.get(&BACKEND)?) {
            let name: &str = params.get(&SECURITY)?;
            return Err(Objection::Unsupported(format!(
                "{name} is taken from {}",
                backends.join(" or ")
            )));
        }
        Ok(Some(Self { function, backend: params.get(&BACKEND)?, key_bits }))
    }

    /// Why this should not be chosen today, if so.
    pub fn weakness(&self) -> Option<String> {
        (self.function == Function::Sha1).then(|| "SHA-1 has collisions".into())
    }

    /// Sets it up under a fresh key, once it has given a published answer.
    pub fn prepare(&self) -> Result<Pass> {
        let Vector { source, given, output } = self.vector();
        let [key, nonce, mut text] = given.map(|text| hex::decode(text).unwrap_or_default());
        let mut trial = Pass::new(*self, &key)?;
        trial.run(&nonce, &mut text)?;
        let found = if matches!(self.function, Function::Salsa20 | Function::AesCtr) {
            &text[..]
        } else {
            &trial.output
        };
        if !hex::encode(found).starts_with(output) {
            return Err(Error::WrongAnswer(format!("it does not give the answer in {source}")));
        }

        let mut key = zeroize::Zeroizing::new(vec![0; self.key_bits / 8]);
        key::randomize(&mut key)?;
        Pass::new(*self, &key)
    }

    /// What an endpoint that has [prepared](Self::prepare) it records.
    pub fn evidence(&self) -> Map<String, serde_json::Value> {
        let backend = format!("{:?}", self.backend).to_lowercase();
        Map::from_iter([("backend".into(), json!(backend))])
    }

    /// The source of the published vector that preparing it has reproduced.
    pub fn known_answer(&self) -> &'static str {
        self.vector().source
    }

    fn function(params: &Params) -> Option<Function> {
        use Function::{AesCtr, Poly1305, Salsa20, Sha1, Sha256};
        let name: &str = params.find(&SECURITY)?;
        let position = PRIMITIVES.iter().position(|known| *known == name)?;
        Some([Salsa20, Poly1305, Sha1, Sha256, AesCtr][position])
    }

    /// The default comes first.
    fn backends(function: Function) -> &'static [&'static str] {
        match function {
            Function::Salsa20 | Function::Poly1305 => &["libsodium"],
            Function::Sha1 | Function::Sha256 => &["openssl", "ring"],
            Function::AesCtr => &["openssl"],
        }
    }

    fn vector(&self) -> Vector {
        const COUNTER: &str = "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff";
        const BLOCK: &str = "6bc1bee22e409f96e93d7e117393172a";
        const ZEROS: &str = "00000000000000000000000000000000";
        let (source, given, output) = match (self.function, self.key_bits) {
            (Function::Salsa20, _) => (
                "eSTREAM, 256-bit set 1, vector 0",
                ["8000000000000000000000000000000000000000000000000000000000000000", ZEROS, ZEROS],
                "e3be8fdd8beca2e3ea8ef9475b29a6e7",
            ),
            (Function::Poly1305, _) => (
                "RFC 8439, 2.5.2",
                [
                    "85d6be7857556d337f4452fe42d506a80103808afb0db2fd4abff6af4149f51b",
                    "",
                    "43727970746f6772617068696320466f72756d2052657365617263682047726f7570",
                ],
                "a8061dc1305136c6c22b8baf0c0127a9",
            ),
            (Function::Sha1, _) => (
                "FIPS 180, \"abc\"",
                ["", "", "616263"],
                "a9993e364706816aba3e25717850c26c9cd0d89d",
            ),
            (Function::Sha256, _) => (
                "FIPS 180, \"abc\"",
                ["", "", "616263"],
                "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
            ),
            (Function::AesCtr, 128) => (
                "SP 800-38A, F.5.1",
                ["2b7e151628aed2a6abf7158809cf4f3c", COUNTER, BLOCK],
                "874d6191b620e3261bef6864990db6ce",
            ),
            (Function::AesCtr, _) => (
                "SP 800-38A, F.5.5",
                [
                    "603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4",
                    COUNTER,
                    BLOCK,
                ],
                "601ec313775789a5b7a7f504bbf3d228",
            ),
        };
        Vector { source, given, output }
    }
}

/// A primitive that is ready to run.
pub struct Pass {
    engine: Engine,
    output: [u8; 32],
}

enum Engine {
    Salsa20(sodium::Key),
    Poly1305(sodium::Key),
    RingHash(&'static digest::Algorithm),
    OpenSslSha1,
    OpenSslSha256,
    AesCtr(CipherCtx),
}

impl Pass {
    fn new(primitive: Primitive, key: &[u8]) -> Result<Self> {
        let engine = match (primitive.function, primitive.backend) {
            (Function::Salsa20, _) => Engine::Salsa20(sodium::Key::new(key)?),
            (Function::Poly1305, _) => Engine::Poly1305(sodium::Key::new(key)?),
            (Function::Sha1, Backend::Ring) => Engine::RingHash(&digest::SHA1_FOR_LEGACY_USE_ONLY),
            (Function::Sha256, Backend::Ring) => Engine::RingHash(&digest::SHA256),
            (Function::Sha1, _) => Engine::OpenSslSha1,
            (Function::Sha256, _) => Engine::OpenSslSha256,
            (Function::AesCtr, _) => {
                let aes =
                    if key.len() == 16 { Cipher::aes_128_ctr() } else { Cipher::aes_256_ctr() };
                let mut context = CipherCtx::new()?;
                context.encrypt_init(Some(aes), Some(key), None)?;
                Engine::AesCtr(context)
            }
        };
        Ok(Self { engine, output: [0; 32] })
    }

    /// Goes over `message` once. A cipher works in place, and takes a `nonce` of 16 octets.
    pub fn run(&mut self, nonce: &[u8], message: &mut [u8]) -> Result<()> {
        let mut keep = |output: &[u8]| self.output[..output.len()].copy_from_slice(output);
        match &mut self.engine {
            Engine::Salsa20(key) => key.salsa20(nonce[..8].try_into()?, 0, message),
            Engine::Poly1305(key) => keep(&key.poly1305(message)),
            Engine::RingHash(algorithm) => keep(digest::digest(algorithm, message).as_ref()),
            // The one-shot functions look the algorithm up on every call.
            Engine::OpenSslSha1 => {
                let mut hasher = Sha1::new();
                hasher.update(message);
                keep(&hasher.finish());
            }
            Engine::OpenSslSha256 => {
                let mut hasher = Sha256::new();
                hasher.update(message);
                keep(&hasher.finish());
            }
            Engine::AesCtr(context) => {
                context.encrypt_init(None, None, Some(nonce))?;
                context.cipher_update_inplace(message, message.len())?;
            }
        }
        Ok(())
    }
}
