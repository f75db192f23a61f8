//! OpenSSL's HMAC with a context that is keyed once.
//!
//! The `openssl` crate offers HMAC only with a new context for each message. That takes ten times
//! as long as the MAC itself, and would be charged to OpenSSL.
#![allow(unsafe_code)]

use std::ptr::{self, NonNull};

use openssl::error::ErrorStack;
use openssl_sys as ffi;

pub(crate) struct HmacSha256(NonNull<ffi::HMAC_CTX>);

impl HmacSha256 {
    pub(crate) fn new(key: &[u8]) -> Result<Self, ErrorStack> {
        openssl::init();
        // SAFETY: it takes no arguments, and the result is checked for null.
        let mut this =
            Self(NonNull::new(unsafe { ffi::HMAC_CTX_new() }).ok_or_else(ErrorStack::get)?);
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
                ffi::EVP_sha256(),
                ptr::null_mut(),
            )
        })
    }

    pub(crate) fn tag(&mut self, message: &[u8], tag: &mut [u8; 32]) -> Result<(), ErrorStack> {
        let context = self.0.as_ptr();
        // SAFETY: the context is live and keyed, and a null key and digest mean "as before".
        // `message` is read for its own length, and SHA-256 writes the 32 octets of `tag`.
        unsafe {
            check(ffi::HMAC_Init_ex(context, ptr::null(), 0, ptr::null(), ptr::null_mut()))?;
            check(ffi::HMAC_Update(context, message.as_ptr(), message.len()))?;
            check(ffi::HMAC_Final(context, tag.as_mut_ptr(), ptr::null_mut()))
        }
    }
}

impl Drop for HmacSha256 {
    fn drop(&mut self) {
        // SAFETY: the context is ours alone and is not used again. OpenSSL zeroes the key.
        unsafe { ffi::HMAC_CTX_free(self.0.as_ptr()) }
    }
}

fn check(status: std::ffi::c_int) -> Result<(), ErrorStack> {
    if status == 1 { Ok(()) } else { Err(ErrorStack::get()) }
}
