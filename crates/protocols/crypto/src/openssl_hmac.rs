//! OpenSSL's HMAC with a context that is keyed once.
//!
//! The `openssl` crate offers HMAC only with a new context for each message. That takes ten times
//! as long as the MAC itself, and would be charged to OpenSSL.
#![allow(unsafe_code)]

use std::ptr::{self, NonNull};

use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl_sys as ffi;

pub(crate) struct Hmac(NonNull<ffi::HMAC_CTX>, MessageDigest);

impl Hmac {
    /// `digest` must give at most 32 octets.
    pub(crate) fn new(digest: MessageDigest, key: &[u8]) -> Result<Self, ErrorStack> {
        assert!(digest.size() <= 32);
        openssl::init();
        // SAFETY: it takes no arguments, and the result is checked for null.
        let context = NonNull::new(unsafe { ffi::HMAC_CTX_new() }).ok_or_else(ErrorStack::get)?;
        let mut this = Self(context, digest);
        this.rekey(key)?;
        Ok(this)
    }

    pub(crate) fn rekey(&mut self, key: &[u8]) -> Result<(), ErrorStack> {
        let (context, length) = (self.0.as_ptr(), key.len() as _);
        // SAFETY: the context is live, and OpenSSL copies `length` octets of `key` during the call.
        check(unsafe {
            ffi::HMAC_Init_ex(
                context,
                key.as_ptr().cast(),
                length,
                self.1.as_ptr(),
                ptr::null_mut(),
            )
        })
    }

    /// Over `parts`, one after the other.
    pub(crate) fn tag(&mut self, parts: &[&[u8]], tag: &mut [u8; 32]) -> Result<(), ErrorStack> {
        let context = self.0.as_ptr();
        // SAFETY: the context is live and keyed, and a null key and digest mean "as before". Each
        // part is read for its own length, and the digest writes at most the 32 octets of `tag`.
        unsafe {
            check(ffi::HMAC_Init_ex(context, ptr::null(), 0, ptr::null(), ptr::null_mut()))?;
            for part in parts {
                check(ffi::HMAC_Update(context, part.as_ptr(), part.len()))?;
            }
            check(ffi::HMAC_Final(context, tag.as_mut_ptr(), ptr::null_mut()))
        }
    }
}

impl Drop for Hmac {
    fn drop(&mut self) {
        // SAFETY: the context is ours alone and is not used again. OpenSSL zeroes the key.
        unsafe { ffi::HMAC_CTX_free(self.0.as_ptr()) }
    }
}

fn check(status: std::ffi::c_int) -> Result<(), ErrorStack> {
    if status == 1 { Ok(()) } else { Err(ErrorStack::get()) }
}
