//! Sockets, clocks and thread placement on Linux.
//!
//! The product's system calls that need `unsafe` are all here, each behind a safe interface.
#![allow(unsafe_code)]

pub mod account;
pub mod adapter;
pub mod batch;
pub mod clock;
pub mod counter;
pub mod cpu;
pub mod filter;
pub mod host;
pub mod packet;
pub mod ports;
mod ring;
pub mod stamp;
pub mod udp;

/// A packet that a full queue or a link that is down has dropped is no error. The ledger will show
/// it as lost.
pub fn forgive(sent: std::io::Result<usize>) -> std::io::Result<()> {
    use libc::{EAGAIN, EHOSTUNREACH, ENETDOWN, ENETUNREACH, ENOBUFS};
    match sent.as_ref().map_err(std::io::Error::raw_os_error) {
        Err(Some(EAGAIN | ENOBUFS | ENETDOWN | ENETUNREACH | EHOSTUNREACH)) => Ok(()),
        _ => sent.map(drop),
    }
}
