//! Salsa20 and Poly1305 from libsodium.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr;

use libsodium_sys as ffi;
use zeroize::Zeroizing;

use crate::{Error, Result};

/// The octets of XSalsa20's nonce that are sent. Its last eight are zeros.
pub(crate) const NONCE: usize = 16;

const BLOCK: usize = 64;

pub(crate) fn version() -> String {
    // SAFETY: it returns a static C string.
    unsafe { CStr::from_ptr(ffi::sodium_version_string()) }.to_string_lossy().into_owned()
}

/// Fills `octets` from the system's generator.
pub(crate) fn randomize(octets: &mut [u8]) {
    // SAFETY: it writes exactly the given length.
    unsafe { ffi::randombytes_buf(octets.as_mut_ptr().cast(), octets.len()) }
}

/// A key for either algorithm. Having one shows that the library is initialised.
pub(crate) struct Key(Zeroizing<[u8; 32]>);

impl Key {
    pub(crate) fn new(octets: &[u8]) -> Result<Self> {
        // SAFETY: it may be called at any time and from any thread. Without it the library would
        // not pick this processor's fastest code.
        if unsafe { ffi::sodium_init() } < 0 {
            return Err(Error::Unavailable("libsodium did not start"));
        }
        Ok(Self(Zeroizing::new(octets.try_into()?)))
    }

    /// Combines `octets` with Salsa20's stream, from its block `first` on.
    pub(crate) fn salsa20(&self, nonce: [u8; 8], first: u64, octets: &mut [u8]) {
        let (place, length) = (octets.as_mut_ptr(), octets.len() as u64);
        // SAFETY: nonce and key have their fixed sizes, and the text may be changed in place.
        unsafe {
            ffi::crypto_stream_salsa20_xor_ic(
                place,
                place,
                length,
                nonce.as_ptr(),
                first,
                self.0.as_ptr(),
            )
        };
    }

    pub(crate) fn poly1305(&self, message: &[u8]) -> [u8; 16] {
        let (mut tag, length) = ([0; 16], message.len() as u64);
        // SAFETY: tag and key have their fixed sizes, and `message` is read for its own length.
        unsafe {
            ffi::crypto_onetimeauth_poly1305(
                tag.as_mut_ptr(),
                message.as_ptr(),
                length,
                self.0.as_ptr(),
            )
        };
        tag
    }
}

/// One message's XSalsa20 stream. It is taken in the library's two steps, as `crypto_secretbox`
/// takes it, so that the first is not paid twice.
pub(crate) struct KeyStream {
    subkey: Key,
    first_block: Zeroizing<[u8; BLOCK]>,
}

impl KeyStream {
    pub(crate) fn new(key: &Key, nonce: &[u8]) -> Result<Self> {
        let nonce: &[u8; NONCE] = nonce.try_into()?;
        let (mut subkey, mut first_block) = (Key(Zeroizing::default()), Zeroizing::new([0; BLOCK]));
        // SAFETY: all three have their fixed sizes, and null stands for the usual constant.
        unsafe {
            ffi::crypto_core_hsalsa20(
                subkey.0.as_mut_ptr(),
                nonce.as_ptr(),
                key.0.as_ptr(),
                ptr::null(),
            )
        };
        subkey.salsa20([0; 8], 0, &mut *first_block);
        Ok(Self { subkey, first_block })
    }

    /// Poly1305 under the stream's first 32 octets.
    pub(crate) fn tag(&self, message: &[u8]) -> [u8; 16] {
        let mut one_time = Key(Zeroizing::default());
        one_time.0.copy_from_slice(&self.first_block[..BLOCK / 2]);
        one_time.poly1305(message)
    }

    /// Encrypts or decrypts with the rest of the stream.
    pub(crate) fn apply(&self, payload: &mut [u8]) {
        let (head, rest) = payload.split_at_mut(payload.len().min(BLOCK / 2));
        head.iter_mut()
            .zip(&self.first_block[BLOCK / 2..])
            .for_each(|(octet, with)| *octet ^= with);
        self.subkey.salsa20([0; 8], 1, rest);
    }
}
