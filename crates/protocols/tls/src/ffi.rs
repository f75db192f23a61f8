//! The few OpenSSL calls that the `openssl` crate does not wrap safely.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_long};

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::dh::Dh;
use openssl::error::ErrorStack;
use openssl::pkey::Params;
use openssl::ssl::{Ssl, SslContextBuilder, SslRef, SslSession};
use openssl_sys::{DH, SSL, SSL_CTX};

unsafe extern "C" {
    fn DH_new_by_nid(nid: c_int) -> *mut DH;
    fn SSL_CTX_set_timeout(context: *mut SSL_CTX, seconds: c_long) -> c_long;
    fn SSL_key_update(ssl: *mut SSL, kind: c_int) -> c_int;
    fn SSL_renegotiate(ssl: *mut SSL) -> c_int;
}

const KEY_UPDATE_REQUESTED: c_int = 1;

/// The parameters of an RFC 7919 group.
pub(crate) fn named_dh(group: &str) -> Result<Dh<Params>, ErrorStack> {
    // The groups' numbers in `obj_mac.h`.
    let known = [("ffdhe2048", 1126), ("ffdhe3072", 1127), ("ffdhe4096", 1128)];
    let nid = known.iter().find(|(name, _)| *name == group).map_or(0, |&(_, nid)| nid);
    // SAFETY: any number is allowed, and gives null if it names no group.
    let parameters = unsafe { DH_new_by_nid(nid) };
    // SAFETY: a pointer that is not null is a new object, which nobody else owns.
    (!parameters.is_null()).then(|| unsafe { Dh::from_ptr(parameters) }).ok_or_else(ErrorStack::get)
}

pub(crate) fn set_session_lifetime(context: &mut SslContextBuilder, seconds: c_long) {
    // SAFETY: the context is live, and not shared yet.
    unsafe { SSL_CTX_set_timeout(context.as_ptr(), seconds) };
}

/// Has `ssl` offer `session`, which must come from a connection of the same context.
pub(crate) fn offer(ssl: &mut Ssl, session: &SslSession) -> Result<(), ErrorStack> {
    // SAFETY: the only caller keeps each context's sessions apart, as this requires.
    unsafe { ssl.set_session(session) }
}

/// Schedules a key update or a renegotiation, which the next handshake call begins.
pub(crate) fn schedule_rekey(ssl: &SslRef, update: bool) -> Result<(), ErrorStack> {
    // SAFETY: the connection is live, and only its own thread uses it.
    let status = unsafe {
        if update {
            SSL_key_update(ssl.as_ptr(), KEY_UPDATE_REQUESTED)
        } else {
            SSL_renegotiate(ssl.as_ptr())
        }
    };
    if status == 1 { Ok(()) } else { Err(ErrorStack::get()) }
}

pub(crate) fn group_name(ssl: &SslRef) -> Option<String> {
    // SAFETY: the connection is live. The name is null, or a string that lives as long as it does.
    let name = unsafe {
        openssl_sys::SSL_get0_group_name(ssl.as_ptr()).as_ref().map(|name| CStr::from_ptr(name))
    };
    name.map(|name| name.to_string_lossy().into_owned())
}
