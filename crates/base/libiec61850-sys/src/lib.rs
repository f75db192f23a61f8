//! The part of libiec61850 1.6's C interface that triptime uses, and safe handles over it.
//!
//! The library is GPL, and is neither linked nor shipped: a user's own build is loaded at run time.
//! Only `api` declares anything. Listeners run on the library's threads, which inherit the core of
//! the thread that starts them.
//!
//! What is made once for a cell is never freed, since each cell has processes of its own.
#![allow(unsafe_code)]

mod api;
pub mod client;
mod error;
mod load;
pub mod publish;
pub mod receive;
pub mod server;
pub mod session;
pub mod tls;

use std::ffi::CString;

use crate::api::Handle;
pub use crate::error::{Error, Result};
pub use crate::load::{Library, Missing, PATH_VARIABLE, silence};

fn text(text: impl Into<Vec<u8>>) -> Result<CString> {
    Ok(CString::new(text)?)
}

/// The library answers every failure to make something with null.
fn made(handle: Handle, what: &str) -> Result<Handle> {
    if handle.is_null() {
        return Err(Error::Failed(format!("libiec61850 could not make {what}")));
    }
    Ok(handle)
}
