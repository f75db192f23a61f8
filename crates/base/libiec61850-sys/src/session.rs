//! The UDP socket and the key of a routed publisher or receiver.

use std::ffi::c_int;
use std::net::{IpAddr, SocketAddr};

use crate::api::{Handle, Routed};
use crate::{Error, Library, Result, made, text};

const KEY_ID: u32 = 1;

/// How messages are protected, with the key.
#[derive(Clone, Copy)]
pub enum Scheme<'a> {
    /// Not at all.
    None,
    /// HMAC-SHA256, cut to 16 or 32 octets.
    Hmac(usize, &'a [u8]),
    /// AES-GCM.
    Gcm(&'a [u8]),
}

/// A session. It must outlive what uses it.
pub struct Session {
    pub(crate) api: &'static Routed,
    pub(crate) handle: Handle,
}

// SAFETY: the library locks a session's socket and keys.
unsafe impl Send for Session {}

impl Session {
    /// One that sends from an address.
    pub fn sending(from: IpAddr, to: SocketAddr, ttl: u8, scheme: Scheme<'_>) -> Result<Self> {
        let this = Self::new(SocketAddr::new(from, 0), scheme)?;
        this.send_to(to)?;
        // SAFETY: the session is live.
        unsafe {
            check((this.api.RSession_start)(this.handle), "open its socket")?;
            check((this.api.RSession_setMulticastTtl)(this.handle, ttl.into()), "set the TTL")?;
        }
        Ok(this)
    }

    /// One for a receiver, at this host's address or a group's.
    pub fn receiving(at: SocketAddr, scheme: Scheme<'_>) -> Result<Self> {
        let (this, group) = (Self::new(at, scheme)?, text(at.ip().to_string())?);
        if at.ip().is_multicast() {
            // SAFETY: the session is live, and only reads the string.
            let error =
                unsafe { (this.api.RSession_addMulticastGroup)(this.handle, group.as_ptr()) };
            check(error, "join the group")?;
        }
        Ok(this)
    }

    /// Changes where it sends.
    pub fn send_to(&self, to: SocketAddr) -> Result<()> {
        let address = text(to.ip().to_string())?;
        // SAFETY: the session is live, and copies the string.
        check(
            unsafe {
                (self.api.RSession_setRemoteAddress)(self.handle, address.as_ptr(), to.port())
            },
            "take the destination",
        )
    }

    fn new(local: SocketAddr, scheme: Scheme<'_>) -> Result<Self> {
        let (api, address) = (Library::get()?.routed()?, text(local.ip().to_string())?);
        // The library's codes for the cipher and the MAC. It wants a key even for neither.
        let (cipher, mac, key) = match scheme {
            Scheme::None => (0, 0, &[0; 16][..]),
            Scheme::Hmac(octets, key) => (0, if octets == 16 { 2 } else { 3 }, key),
            Scheme::Gcm(key) => (if key.len() == 16 { 1 } else { 2 }, 0, key),
        };
        // SAFETY: the session is checked before it is used, and copies the string and the key.
        unsafe {
            let this = Self { api, handle: made((api.RSession_create)(), "a session")? };
            check(
                (api.RSession_setLocalAddress)(this.handle, address.as_ptr(), local.port()),
                "take the address",
            )?;
            check(
                (api.RSession_addKey)(
                    this.handle,
                    KEY_ID,
                    key.as_ptr(),
                    key.len() as c_int,
                    cipher,
                    mac,
                ),
                "take the key",
            )?;
            check((api.RSession_setActiveKey)(this.handle, KEY_ID), "use the key")?;
            Ok(this)
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: what used it has gone.
        unsafe { (self.api.RSession_destroy)(self.handle) }
    }
}

fn check(error: c_int, what: &str) -> Result<()> {
    if error != 0 {
        return Err(Error::Failed(format!(
            "libiec61850's session could not {what} (error {error})"
        )));
    }
    Ok(())
}
